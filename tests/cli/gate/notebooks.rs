//! Jupyter notebooks: their cells in every report, and the gate on them.

use serde_json::{Value, json};

use super::{CLOCK, FIXED, NOTHING, STAMP, agent, stamped_agent};
use crate::support::{Scratch, assert_refused, utf16};

/// As Jupyter saves it: a title, a cell of magics, and then `cells`.
fn notebook(cells: &[&str]) -> String {
    let code = |source: &&str| {
        json!({
            "cell_type": "code",
            "outputs": [{"output_type": "stream", "text": [agent(CLOCK)]}],
            "source": source.split_inclusive('\n').collect::<Vec<_>>(),
        })
    };
    let title = json!({"cell_type": "markdown", "source": [agent(CLOCK)]});
    let magics = "%pip install anthropic\nif True:\n    !echo it's ready\nfiles = !ls";
    let cells = [&[magics], cells].concat();
    let cells: Vec<_> = [title].into_iter().chain(cells.iter().map(code)).collect();
    let metadata = json!({"kernelspec": {"language": "python"}});
    let notebook = json!({"cells": cells, "metadata": metadata, "nbformat": 4});
    serde_json::to_string_pretty(&notebook).unwrap()
}

/// The clock is on line 4 of cell 3, and is sent on line 9 of cell 4.
fn two_cells() -> String {
    notebook(&[STAMP, &agent("stamp()")])
}

fn with(notebook: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("desk.ipynb", notebook);
    scratch
}

fn cell_and_line(place: &Value) -> (u64, u64) {
    let number = |field: &str| place[field].as_u64().unwrap();
    (number("cell"), number("line"))
}

#[test]
fn a_value_is_followed_from_cell_to_cell() {
    let scratch = with(&two_cells());
    let report = scratch.run(&["check", "--format", "json"]).json();
    assert_eq!(report["summary"]["skipped"], json!([]));
    let [finding] = &report["findings"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!(finding["path"], "desk.ipynb");
    assert_eq!(cell_and_line(finding), (3, 4));
    let call = finding["related"].as_array().unwrap().last().unwrap();
    assert_eq!(cell_and_line(call), (4, 9));
    insta::assert_snapshot!(scratch.run(&["check"]).stdout);
}

#[test]
fn the_map_names_cells() {
    let scratch = with(&two_cells());
    let map = scratch.run(&["map", "--format", "json"]).json();
    assert_eq!(cell_and_line(&map["calls"][0]), (4, 9));
    let text = scratch.run(&["map"]).stdout;
    assert!(text.starts_with("desk.ipynb:cell 4:9 "), "{text}");
    assert!(text.contains("desk.ipynb:cell 3:4  ◀"), "{text}");
}

#[test]
fn a_code_host_is_given_the_place_in_the_json() {
    let pretty = notebook(&[&agent(r#"f"\"Ahoy\" é 🚢 {datetime.now()}""#)]);
    let on_one_line = serde_json::from_str::<Value>(&pretty).unwrap().to_string();
    let ascii = pretty
        .replace('é', r"\u00e9")
        .replace('🚢', r"\ud83d\udea2");
    for saved in [pretty, on_one_line, ascii] {
        let report = with(&saved).run(&["check", "--format", "sarif"]).json();
        let result = &report["runs"][0]["results"][0];
        let region = &result["locations"][0]["physicalLocation"]["region"];
        let index = |field: &str| region[field].as_u64().unwrap() as usize - 1;
        let line = saved.lines().nth(index("startLine")).unwrap();
        let rest: String = line.chars().skip(index("startColumn")).take(16).collect();
        assert_eq!(rest, "datetime.now()}\\");
        let message = result["message"]["text"].as_str().unwrap();
        assert!(message.contains("line 8 of cell 3"), "{message}");
    }
}

#[test]
fn timed_code_is_read_and_other_languages_are_not() {
    let call = format!(
        "anthropic.Anthropic().messages.create(model='claude-sonnet-4-5', system={CLOCK}, messages=[])"
    );
    for (cell, calls) in [
        (format!("%%time\n{call}"), 1),
        (format!("%time reply = {call}"), 1),
        (format!("%%writefile app.py\n{call}"), 0),
        (format!("!python -c {call}"), 0),
    ] {
        let scratch = with(&notebook(&["import anthropic\ndef other(): pass", &cell]));
        let summary = &scratch.run(&["check", "--format", "json"]).json()["summary"];
        assert_eq!(summary["model_calls"], calls, "{cell}");
        assert_eq!(summary["skipped"], json!([]), "{cell}");
    }
}

#[test]
fn a_notebook_imports_the_modules_beside_it() {
    let scratch = with(&notebook(&[&stamped_agent()]));
    let findings = scratch.write("clock.py", STAMP).findings(&["desk.ipynb"]);
    assert_eq!(findings[0]["path"], "clock.py");
    assert_eq!(findings[0]["cell"], Value::Null);
    assert_eq!(findings[0]["related"][0]["cell"], 3);
}

#[test]
fn a_comment_suppresses_in_its_own_cell_only() {
    let comment = "  # prefixlint: ignore[clock-in-prefix] a nightly job\n";
    let stamp = STAMP.trim_end().to_owned() + comment;
    let scratch = with(&notebook(&[&stamp, &agent("stamp()")]));
    assert_eq!(scratch.tags(&[]), NOTHING);

    let decoy = format!("\n\n\nother = 1{comment}");
    let findings = with(&notebook(&[STAMP, &agent("stamp()"), &decoy])).findings(&[]);
    assert_eq!(findings[0]["rule"], "clock-in-prefix");
    assert_eq!(findings[1]["rule"], "unused-suppression");
    assert_eq!(cell_and_line(&findings[1]), (5, 4));
}

#[test]
fn the_hook_fails_only_on_what_a_commit_brings() {
    let scratch = Scratch::repository_of(&[("desk.ipynb", &notebook(&[&agent(FIXED)]))]);
    let staged = |cells: &[&str]| {
        scratch.write("desk.ipynb", notebook(cells)).stage();
        // The cells are counted in what is staged, not in the work tree.
        scratch.write("desk.ipynb", notebook(&[]));
        scratch.findings(&["--staged"])
    };
    let reworded = staged(&["", &agent(&FIXED.replace("harbour", "marina"))]);
    assert_eq!(reworded[0]["rule"], "prefix-edited");
    assert_eq!(cell_and_line(&reworded[0]), (4, 8));

    let broken = staged(&[&agent(CLOCK)]);
    assert_eq!(broken[0]["rule"], "clock-in-prefix");
    assert_eq!(cell_and_line(&broken[0]), (3, 8));

    scratch.git(&["commit", "-qm", "Tell the time"]);
    assert!(staged(&["print('a new cell')", &agent(CLOCK)]).is_empty());
}

#[test]
fn a_baseline_outlives_a_new_cell() {
    let scratch = with(&two_cells());
    scratch.run(&["check", "--write-baseline", "known.json"]);
    scratch.write("desk.ipynb", notebook(&["a = 1", STAMP, &agent("stamp()")]));
    assert_eq!(scratch.tags(&["--baseline", "known.json"]), NOTHING);
}

#[test]
fn a_fix_changes_nothing_else_in_the_file() {
    let saved = |names: &str| {
        let system = format!(r#""é 🚢\n" + ", ".join({names})"#);
        let saved = notebook(&[&agent(&system)]).replace('🚢', r"\ud83d\udea2");
        saved.replace('\n', "\r\n")
    };
    let scratch = with(&saved("names"));
    assert_eq!(scratch.run(&["check", "--fix"]).status, 0);
    assert_eq!(scratch.read("desk.ipynb"), saved("sorted(names)"));
}

#[test]
fn other_ways_to_save_it_read_the_same() {
    let as_text = |source: &str| json!({"cell_type": "code", "source": source});
    let windows = STAMP.replace('\n', "\r\n");
    let empty = json!({"cell_type": "code"});
    let cells = [
        as_text(""),
        empty,
        as_text(&windows),
        as_text(&agent("stamp()")),
    ];
    for saved in [
        json!({"cells": cells}).to_string().into_bytes(),
        two_cells().replace("\"python\"", "\"Coconut\"").into(),
        utf16(&two_cells(), u16::to_le_bytes),
    ] {
        let findings = Scratch::new().write("desk.ipynb", saved).findings(&[]);
        assert_eq!(cell_and_line(&findings[0]), (3, 4));
    }
}

#[test]
fn what_cannot_be_read_is_said_and_fails_only_when_named() {
    for (saved, reason) in [
        (two_cells().replace("\"python\"", "\"R\""), "language is R"),
        (two_cells()[..900].to_owned(), "not a valid notebook: EOF"),
        (r#"{"nbformat": 3, "worksheets": []}"#.into(), "format 3"),
        ("{}".into(), "no `cells`"),
    ] {
        let scratch = with(&saved);
        let walked = scratch.run(&["check"]);
        assert!(
            walked.status == 0 && walked.stdout.contains(reason),
            "{walked:?}"
        );
        assert_refused(scratch.run(&["check", "desk.ipynb"]), reason);
    }
}

#[test]
fn checkpoints_and_new_notebooks_give_nothing() {
    let scratch = with("");
    scratch.write(".ipynb_checkpoints/desk-checkpoint.ipynb", two_cells());
    let report = scratch.run(&["check", "--format", "json"]).json();
    assert_eq!(report["findings"], json!([]));
    assert_eq!(report["summary"]["skipped"], json!([]));
}

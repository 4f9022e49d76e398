//! `--baseline` and `--write-baseline`

use super::{
    CLOCK, FIXED, NOTHING, STAMP, agent, assert_refused, clock_recording, function, recording,
    stamped_agent,
};
use crate::support::{Scratch, fixture, utf16};

/// A repository with two old faults, which the baseline in its config lists.
fn adopted() -> Scratch {
    let scratch = Scratch::repository_of(&[
        ("desk/agent.py", &agent(CLOCK)),
        ("logs/day.jsonl", &clock_recording(3)),
        ("prefixlint.toml", "baseline = 'known.json'"),
    ]);
    assert_eq!(
        scratch
            .run(&["check", "--write-baseline", "known.json"])
            .status,
        0
    );
    scratch.commit();
    scratch
}

fn is_stale(scratch: &Scratch, arguments: &[&str]) -> bool {
    let run = scratch.run(&[&["check"], arguments].concat());
    assert_eq!(run.status, 0, "{run:?}");
    run.stdout.contains("stale")
}

/// Users commit this file, so a fingerprint that changes here makes their old findings new.
#[test]
fn the_file_is_the_same_in_every_release() {
    let stored = std::fs::read_to_string(fixture("baseline/version-1.json")).unwrap();
    let scratch = adopted();
    let added_since = regex::Regex::new(r#",\s*("application": "\w+"|"analysis": 2)"#).unwrap();
    assert_eq!(
        added_since.replace_all(&scratch.read("known.json"), ""),
        stored
    );
    scratch.write("known.json", stored);
    assert!(!is_stale(&scratch, &[]));
}

#[test]
fn listed_findings_pass_and_a_twin_fails() {
    let scratch = adopted();
    let run = scratch.run(&["check"]);
    assert!(
        run.status == 0 && run.stdout.contains("Left out 2 findings"),
        "{run:?}"
    );
    assert_eq!(scratch.faults(&["--no-baseline"]).len(), 2);
    assert_eq!(
        scratch.faults(&["--isolated", "--baseline", "known.json"]),
        NOTHING
    );
    assert_eq!(scratch.run_in("desk", &["check"]).status, 0);

    scratch.write("a.py", agent(CLOCK));
    assert_eq!(scratch.faults(&[]), ["a.py:8"]);
    assert_eq!(scratch.faults(&["a.py"]), ["a.py:8"]);
    assert_eq!(scratch.new_faults(), ["a.py:8"]);
}

#[test]
fn an_entry_outlives_moves_and_renames() {
    let scratch = adopted();
    scratch.git(&["mv", "desk", "office"]);
    scratch.write("office/agent.py", format!("\n\n{}", agent(CLOCK)));
    scratch.write("logs/day.jsonl", clock_recording(5));
    assert!(!is_stale(&scratch, &[]));
}

#[test]
fn a_diff_and_a_baseline_do_not_each_excuse_one_twin() {
    let scratch = adopted();
    let twice = format!("f\"Opened {{datetime.now()}}.\"\n    system += {CLOCK}");
    scratch.write("desk/agent.py", agent(&twice));
    assert_eq!(scratch.new_faults(), ["desk/agent.py:8"]);
}

#[test]
fn an_entry_does_not_excuse_one_more_call() {
    let scratch = adopted();
    scratch
        .write("clock.py", STAMP)
        .write("first.py", stamped_agent());
    scratch.run(&["check", "--write-baseline", "known.json"]);
    scratch.commit();
    scratch.write("second.py", stamped_agent());
    assert_eq!(scratch.faults(&[]), ["clock.py:4"]);
    assert_eq!(scratch.new_faults(), ["clock.py:4"]);
}

#[test]
fn a_finding_that_a_recording_confirms_is_known_by_each_part() {
    let log = |turns| {
        recording(turns, |turn| {
            format!("You run the harbour desk. It is 2026-03-10T09:14:{turn:02}Z.")
        })
    };
    let scratch =
        Scratch::repository_of(&[("agent.py", &agent(CLOCK)), ("logs/day.jsonl", &log(3))]);
    assert_eq!(scratch.faults(&[]), ["agent.py:8"]);
    scratch.write("logs/day.jsonl", log(4));
    assert_eq!(scratch.new_faults(), NOTHING);
    scratch.write("agent.py", agent(CLOCK) + "# edited\n");
    assert_eq!(scratch.new_faults(), NOTHING);

    scratch.run(&["check", "--write-baseline", "known.json"]);
    for path in [".", "logs", "agent.py"] {
        assert!(!is_stale(&scratch, &[path, "--baseline", "known.json"]));
    }
    scratch.commit();
    scratch.write("logs/day.jsonl", log(5));
    scratch.write("agent.py", agent(FIXED) + &function("greet", FIXED));
    assert_eq!(scratch.new_faults(), NOTHING);
    assert_eq!(scratch.faults(&["--baseline", "known.json"]), NOTHING);
}

#[test]
fn a_missing_breakpoint_that_source_and_a_recording_show_is_known_by_either() {
    for (listed, checked) in [
        (".", "harbour_desk"),
        (".", "logs"),
        ("harbour_desk", "."),
        ("logs", "."),
    ] {
        let demo = Scratch::copy_of(&fixture("demo"));
        demo.run(&["check", listed, "--write-baseline", "known.json"]);
        assert!(demo.read("known.json").contains("missing-breakpoint"));
        let left = demo.tags(&[checked, "--baseline", "known.json"]);
        assert!(
            !left.concat().contains("missing-breakpoint"),
            "{listed} {checked}"
        );
    }
}

#[test]
fn only_a_whole_run_calls_an_entry_stale() {
    let scratch = adopted();
    assert!(!is_stale(&scratch, &["logs"]));
    scratch.write("hello.py", "print(1)").stage();
    assert!(!is_stale(&scratch, &["--staged"]));

    scratch.write("desk/agent.py", agent(FIXED));
    assert!(is_stale(&scratch, &[]));
    assert!(
        scratch
            .run(&["check"])
            .stdout
            .contains("clock-in-prefix in desk/agent.py")
    );
    scratch.run(&["check", "--write-baseline", "known.json"]);
    assert!(!is_stale(&scratch, &[]));
}

#[test]
fn a_baseline_of_one_folder_is_whole_there() {
    let scratch = adopted();
    scratch.run(&["check", "desk", "--write-baseline", "desk.json"]);
    scratch.write("desk/agent.py", agent(FIXED));
    assert!(is_stale(&scratch, &["desk", "--baseline", "desk.json"]));
}

#[test]
fn rewriting_for_some_paths_keeps_the_rest() {
    let scratch = adopted();
    let before = scratch.read("known.json");
    scratch.run(&["check", "logs", "--write-baseline", "known.json"]);
    assert_eq!(scratch.read("known.json"), before);
    scratch.run_in("desk", &["check", "--write-baseline", "../known.json"]);
    assert_eq!(scratch.read("known.json"), before);
}

#[test]
fn a_baseline_saved_on_windows_reads_the_same() {
    let scratch = adopted();
    let text = scratch.read("known.json").replace('\n', "\r\n");
    let bytes = utf16(&text, u16::to_le_bytes);
    assert_eq!(scratch.write("known.json", bytes).faults(&[]), NOTHING);
}

#[test]
fn other_files_are_neither_read_nor_replaced() {
    let scratch = adopted();
    scratch.write("newer.json", r#"{"version": 2, "entries": {}}"#);
    assert_refused(
        scratch.run(&["check", "--baseline", "newer.json"]),
        "newer prefixlint",
    );
    assert_refused(
        scratch.run(&["check", "--baseline", "lost.json"]),
        "--write-baseline lost.json",
    );
    scratch.write(
        "report.json",
        scratch.run(&["check", "--format", "json"]).stdout,
    );
    for name in ["desk/agent.py", "newer.json", "report.json"] {
        let before = scratch.read(name);
        assert_refused(
            scratch.run(&["check", "--write-baseline", name]),
            "will not replace",
        );
        assert_eq!(scratch.read(name), before);
    }
}

#[test]
fn a_run_with_many_findings_mentions_baselines() {
    let scratch = Scratch::new();
    let mentions = || scratch.run(&["check"]).stdout.contains("--write-baseline");
    scratch.write("agent.py", agent(CLOCK));
    assert!(!mentions());
    for number in 0..10 {
        scratch.write(format!("agent_{number}.py"), agent(CLOCK));
    }
    assert!(mentions());
}

#[test]
fn an_entry_of_an_earlier_analysis_excuses_its_finding_at_any_severity() {
    let scratch = Scratch::new();
    scratch
        .write("agent.py", agent(CLOCK))
        .run(&["check", "--write-baseline", "known.json"]);
    let milder = scratch.read("known.json").replace("error", "note");
    assert_eq!(
        scratch
            .write("known.json", &milder)
            .faults(&["--baseline", "known.json"]),
        ["agent.py:8"]
    );
    let earlier = milder.replace(",\n      \"analysis\": 2", "");
    assert_eq!(
        scratch
            .write("known.json", earlier)
            .faults(&["--baseline", "known.json"]),
        NOTHING
    );
}

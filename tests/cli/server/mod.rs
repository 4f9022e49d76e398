//! `prefixlint server`

mod actions;
mod editor;
mod laws;
mod protocol;
mod workspace;

use serde_json::{Value, json};

use crate::support::{Scratch, fixture};
use editor::{Editor, applied, codes, underlined, uri};

const CLOCK_RULE: [&str; 1] = ["clock-in-prefix"];
const NOTHING: [&str; 0] = [];
/// Its `opening` is sent by `DESK`.
const CALM: &str = "def opening(names: set[str]):\n    return 'You run the harbour desk.'\n";
const DESK: &str = r#"import anthropic
from helper import opening

def answer(question, names: set[str]):
    return anthropic.Anthropic().messages.create(
        model="claude-sonnet-4-5",
        system=[{"type": "text", "text": opening(names) + open("rules.md").read(),
                 "cache_control": {"type": "ephemeral"}}],
        messages=[{"role": "user", "content": question}],
    )
"#;

/// A `helper.py` that returns this on its fourth line.
fn helper(result: &str) -> String {
    format!("from datetime import datetime\n\ndef opening(names: set[str]):\n    return {result}\n")
}

fn clock() -> String {
    helper("f'🚢 It is {datetime.now()}.'")
}

fn project(helper: &str) -> Scratch {
    let scratch = Scratch::new();
    let rules = "Boats over twelve metres moor on the outer pontoon.\n".repeat(150);
    scratch
        .write("desk.py", DESK)
        .write("helper.py", helper)
        .write("rules.md", rules);
    scratch
}

#[test]
fn unsaved_text_is_checked_with_the_files_around_it() {
    let scratch = project(CALM);
    let mut editor = Editor::on(scratch.path());
    assert_eq!(codes(&editor.open("helper.py", CALM)), NOTHING);

    let found = editor.edit("helper.py", &clock());
    assert_eq!(codes(&found), CLOCK_RULE);
    assert_eq!(found[0]["severity"], 1);
    assert_eq!(underlined(&clock(), &found[0]), "datetime.now()");
    let call = &found[0]["relatedInformation"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()["location"];
    assert_eq!(call["uri"], editor.uri("desk.py"));
    assert_eq!(
        underlined(DESK, call),
        "anthropic.Anthropic().messages.create("
    );
    insta::assert_snapshot!(found[0]["message"].as_str().unwrap());

    editor.close("helper.py");
    editor.expect("helper.py", &NOTHING);
    assert_eq!(scratch.read("helper.py"), CALM);
}

#[test]
fn an_edit_at_the_call_changes_what_a_closed_file_shows() {
    let scratch = project(&clock());
    let mut editor = Editor::on(scratch.path());
    editor.expect("helper.py", &CLOCK_RULE);
    editor.open("desk.py", &DESK.replace("opening(names) + ", ""));
    assert_eq!(codes(&editor.diagnostics("helper.py")), NOTHING);
    editor.edit("desk.py", DESK);
    assert_eq!(codes(&editor.diagnostics("helper.py")), CLOCK_RULE);
}

#[test]
fn a_file_that_was_never_saved_is_checked() {
    let scratch = project(&clock());
    std::fs::remove_file(scratch.path().join("desk.py")).unwrap();
    let mut editor = Editor::on(scratch.path());
    assert_eq!(codes(&editor.open("helper.py", &clock())), NOTHING);
    editor.open("desk.py", DESK);
    assert_eq!(codes(&editor.diagnostics("helper.py")), CLOCK_RULE);
    editor.close("desk.py");
    editor.expect("helper.py", &NOTHING);
}

#[test]
fn a_client_without_related_places_is_told_the_call_in_words() {
    let scratch = project(&clock());
    let parameters = json!({"rootUri": uri(scratch.path()), "capabilities": {}});
    let mut editor = Editor::start(scratch.path(), &["--stdio"]).initialize(parameters);
    let found = editor.open("helper.py", &clock());
    let message = found[0]["message"].as_str().unwrap();
    assert!(
        message.ends_with("desk.py:5:12: sent to the model here (Anthropic)"),
        "{message}"
    );
    editor.open("desk.py", DESK);
    assert_eq!(
        editor.hover("desk.py", 4, 20)["contents"]["kind"],
        "plaintext"
    );
}

#[test]
fn hover_shows_the_map_of_the_text_as_typed() {
    let scratch = project(CALM);
    let mut editor = Editor::on(scratch.path());
    editor.open("desk.py", DESK);
    editor.open("helper.py", &clock());
    let hover = editor.hover("desk.py", 4, 36);
    insta::assert_snapshot!(hover["contents"]["value"].as_str().unwrap());
    for (line, character) in [(4, 6), (0, 9), (900, 900)] {
        assert_eq!(editor.hover("desk.py", line, character), Value::Null);
    }
}

#[test]
fn half_typed_code_ends_where_whole_code_does() {
    let scratch = project(&clock());
    let mut editor = Editor::on(scratch.path());
    editor.open("desk.py", "");
    for end in (0..DESK.len()).step_by(7) {
        editor.edit("desk.py", &DESK[..end]);
    }
    for end in 0..DESK.len() {
        editor.start_typing("desk.py", &DESK[..end]);
    }
    assert!(editor.edit("desk.py", DESK).is_empty());
    assert_eq!(codes(&editor.diagnostics("helper.py")), CLOCK_RULE);
    let is_complaint = |message: &Value| message["method"] == "window/showMessage";
    assert!(!editor.received.iter().any(is_complaint));
}

#[test]
fn each_source_fixture_shows_what_check_reports() {
    let scratch = Scratch::new();
    let mut editor = Editor::on(scratch.path());
    let mut compared = 0;
    for rule in fixture("rules").read_dir().unwrap() {
        let folder = rule.unwrap().path().join("source/bad");
        if !folder.is_dir() {
            continue;
        }
        let copy = Scratch::copy_of(&folder);
        let added = json!([{"uri": uri(copy.path()), "name": ""}]);
        let event = json!({"event": {"added": added, "removed": []}});
        editor.notify("workspace/didChangeWorkspaceFolders", event);
        let findings = copy.findings(&[]);
        let path = copy.path().join(findings[0]["path"].as_str().unwrap());
        let here = findings
            .iter()
            .filter(|it| it["path"] == findings[0]["path"]);
        let rules: Vec<_> = here.map(|it| it["rule"].as_str().unwrap()).collect();
        editor.expect(path.to_str().unwrap(), &rules);

        let event = json!({"event": {"added": [], "removed": added}});
        editor.notify("workspace/didChangeWorkspaceFolders", event);
        editor.expect(path.to_str().unwrap(), &NOTHING);
        compared += 1;
    }
    assert!(compared > 10);
}

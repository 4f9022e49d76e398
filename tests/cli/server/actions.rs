//! Quick fixes, and ignoring with a reason.

use super::*;

/// Applies the action on the file's first diagnostic whose title starts so, and gives the new text.
fn act(editor: &mut Editor, path: &str, text: &str, title: &str) -> String {
    let found = editor.open(path, text);
    let actions = editor.actions(path, &found[0]["range"], Value::Null);
    let action = actions
        .iter()
        .find(|it| it["title"].as_str().unwrap().starts_with(title));
    let edited = applied(text, action.unwrap_or_else(|| panic!("{actions:?}")));
    let left = editor.edit(path, &edited);
    let is_amiss = |it: &Value| {
        it["code"] == found[0]["code"] || !it["tags"].is_null() || it["code"].is_null()
    };
    assert!(!left.iter().any(is_amiss), "{edited}\n{left:#?}");
    edited
}

#[test]
fn a_quick_fix_removes_its_finding() {
    let scratch = project(CALM);
    let saved = |names| helper(&format!("'🚢é'.join({names})")).replace('\n', "\r\n");
    let mut editor = Editor::on(scratch.path());
    let fixed = act(
        &mut editor,
        "helper.py",
        &saved("names"),
        "Fix unordered-in-prefix",
    );
    assert_eq!(fixed, saved("sorted(names)"));
}

#[test]
fn fixing_all_applies_only_safe_fixes_and_only_on_request() {
    let scratch = project(CALM);
    let text = helper("', '.join(names) + str(list(set(load())))");
    let mut editor = Editor::on(scratch.path());
    let range = editor.open("helper.py", &text)[0]["range"].clone();
    let offered = editor.actions("helper.py", &range, Value::Null);
    assert!(offered.iter().all(|it| it["kind"] == "quickfix"));
    let doubtful = offered
        .iter()
        .find(|it| it["title"].as_str().unwrap().contains("could change"));
    assert_eq!(doubtful.unwrap()["isPreferred"], false);

    let all = editor.actions("helper.py", &range, json!(["source.fixAll"]));
    assert_eq!(all.len(), 1);
    assert_eq!(
        applied(&text, &all[0]),
        text.replace("(names) +", "(sorted(names)) +")
    );
}

#[test]
fn the_comment_never_lands_in_a_prompt() {
    let scratch = project(CALM);
    let comment = "    # prefixlint: ignore[clock-in-prefix] TODO: say why\n";
    for result in [
        "str(datetime.now())",
        "f'''You run\n# the desk.\n\nIt is {datetime.now()}.\n'''",
        "'It is ' + \\\n        str(datetime.now())",
    ] {
        let text = helper(result);
        let ignored = act(
            &mut Editor::on(scratch.path()),
            "helper.py",
            &text,
            "Ignore",
        );
        assert_eq!(
            ignored,
            text.replace("    return", &format!("{comment}    return"))
        );
    }
}

#[test]
fn each_language_gets_its_own_comment() {
    for (rule, path) in [
        ("random-in-prefix", "src/options.ts"),
        ("tool-order-changed", "shelf.go"),
        ("unordered-in-prefix", "src/lib.rs"),
    ] {
        let scratch = Scratch::copy_of(&fixture(&format!("rules/{rule}/source/bad")));
        let mut editor = Editor::on(scratch.path());
        let ignored = act(&mut editor, path, &scratch.read(path), "Ignore");
        assert!(
            ignored.contains(&format!("// prefixlint: ignore[{rule}] ")),
            "{ignored}"
        );
    }
}

#[test]
fn a_notebook_that_is_open_as_json_is_edited_as_json() {
    let scratch = Scratch::new();
    let code = clock() + &DESK.replace("from helper import opening", "");
    let lines: Vec<_> = code.split_inclusive('\n').collect();
    let notebook = format!(
        "{:#}",
        json!({"cells": [{"cell_type": "code", "source": lines}]})
    );
    let mut editor = Editor::on(scratch.path());
    let found = editor.open("desk.ipynb", &notebook);
    assert_eq!(underlined(&notebook, &found[0]), "datetime.now()");
    editor.close("desk.ipynb");
    act(&mut editor, "desk.ipynb", &notebook, "Ignore");
}

#[test]
fn no_edit_is_offered_for_text_that_has_changed() {
    let scratch = project(CALM);
    let mut editor = Editor::on(scratch.path());
    let range = editor.open("helper.py", &helper("''.join(names)"))[0]["range"].clone();
    editor.start_typing("helper.py", &helper("'Ahoy'"));
    assert!(editor.actions("helper.py", &range, Value::Null).is_empty());
}

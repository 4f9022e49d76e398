//! A server that has followed some edits shows what a new one would.

use proptest::prelude::*;

use super::*;
use crate::support::programs::seeded;
use crate::support::projects::{Project, edited_projects, one_in_each_language};

/// Each file's diagnostics, and the actions at each.
fn shown(editor: &mut Editor, project: &Project) -> Vec<Value> {
    let mut shown = Vec::new();
    for (path, _) in &project.files {
        for diagnostic in editor.diagnostics(path) {
            let mut actions = editor.actions(path, &diagnostic["range"], Value::Null);
            actions.iter_mut().for_each(without_versions);
            shown.extend(actions);
            shown.push(diagnostic);
        }
    }
    shown
}

fn without_versions(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.remove("version");
            fields.values_mut().for_each(without_versions);
        }
        Value::Array(items) => items.iter_mut().for_each(without_versions),
        _ => {}
    }
}

fn opened(scratch: &Scratch, project: &Project) -> Editor {
    let mut editor = Editor::on(scratch.path());
    for (path, code) in &project.files {
        editor.open(path, code);
    }
    editor
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn edits_leave_nothing_stale((which, edits) in edited_projects()) {
        for mut project in one_in_each_language(which) {
            let scratch = Scratch::new();
            project.write(&scratch);
            let mut editor = opened(&scratch, &project);
            for edit in &edits {
                let (path, code) = project.apply(edit);
                editor.edit(path, code);
                let expected = shown(&mut opened(&scratch, &project), &project);
                prop_assert_eq!(shown(&mut editor, &project), expected, "{}", &project.title);
            }
        }
    }
}

#[test]
fn a_map_moves_with_its_lines() {
    let scratch = project(&clock());
    let mut editor = Editor::on(scratch.path());
    editor.open("desk.py", DESK);
    editor.edit("desk.py", &format!("# The desk.\n\n{DESK}"));
    let map = editor.hover("desk.py", 6, 40)["contents"]["value"].to_string();
    assert!(
        map.contains("desk.py:7") && map.contains("desk.py:6") && map.contains("helper.py:4"),
        "{map}"
    );
}

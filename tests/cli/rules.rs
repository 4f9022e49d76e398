//! Each `fixtures/rules/<rule>/<kind>/` holds a `bad` and a `good` file or folder. The first must give
//! the rule, with the report in its snapshot; the second must not, and must pass.

use std::path::{Path, PathBuf};

use crate::support::{Scratch, fixture};

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
}

fn name(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

/// Each rule's id, kind of input, and a copy of its example of this name.
fn examples(wanted: &str) -> Vec<(String, String, Scratch)> {
    let mut examples = Vec::new();
    for rule in entries(&fixture("rules")) {
        for kind in entries(&rule) {
            // An example that needs a git history is driven by the gate's tests.
            if name(&kind) != "diff" {
                let example = entries(&kind)
                    .into_iter()
                    .find(|path| name(path) == wanted)
                    .unwrap();
                examples.push((
                    name(&rule).to_owned(),
                    name(&kind).to_owned(),
                    Scratch::copy_of(&example),
                ));
            }
        }
    }
    examples
}

#[test]
fn bad_examples_are_reported() {
    for (rule, kind, scratch) in examples("bad") {
        let report = scratch.run(&["check"]).stdout;
        assert!(
            report.contains(&format!("[{rule}]")),
            "{rule}/{kind}: {report}"
        );
        insta::assert_snapshot!(format!("{rule}.{kind}"), report);
    }
}

#[test]
fn good_examples_pass() {
    for (rule, kind, scratch) in examples("good") {
        let run = scratch.run(&["check"]);
        assert!(
            run.status == 0 && !run.stdout.contains(&format!("[{rule}]")),
            "{rule}/{kind}: {run:?}"
        );
    }
}

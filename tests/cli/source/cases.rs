//! Runs the small projects in `fixtures/source/`, whose comments say what must be found.

use std::collections::BTreeSet;

use crate::support::projects::Project;
use crate::support::{Scratch, tag};

/// The findings that a project's comments name.
fn expected_in(project: &Project) -> BTreeSet<String> {
    let mut expected = BTreeSet::new();
    for (path, code) in &project.files {
        for (line, text) in (1..).zip(code.lines()) {
            let comment = text.rsplit_once(" <- ").map(|(_, findings)| findings);
            let findings = comment.into_iter().flat_map(|it| it.split(", "));
            expected.extend(findings.map(|finding| format!("{path}:{line} {finding}")));
        }
    }
    expected
}

fn check(language: &str) {
    let projects = Project::all_in(language);
    assert!(!projects.is_empty());
    for project in projects {
        let (scratch, expected) = (Scratch::new(), expected_in(&project));
        project.write(&scratch);
        let found = scratch.findings(&[]).into_iter().map(|finding| {
            let (path, line) = (finding["path"].as_str().unwrap(), &finding["line"]);
            let layer = finding["layer"].as_str().unwrap_or_default();
            format!("{path}:{line} {} {layer}", tag(&finding))
                .trim()
                .to_owned()
        });
        // Few of these programs bother with markers, so that note counts only where one is expected.
        let is_about_markers = expected
            .iter()
            .any(|it| it.contains("[missing-breakpoint]"));
        let found = found.filter(|it| is_about_markers || !it.contains("note[missing-breakpoint]"));
        assert_eq!(
            found.collect::<BTreeSet<_>>(),
            expected,
            "{}",
            project.title
        );
    }
}

#[test]
fn python() {
    check("python");
}

#[test]
fn typescript() {
    check("typescript");
}

#[test]
fn go() {
    check("go");
}

#[test]
fn rust() {
    check("rust");
}

//! Runs the small projects in `fixtures/source/`, whose comments say what must be found.

use std::collections::BTreeSet;

use crate::support::{Scratch, fixture, tag};

/// Writes a section's fenced files, and returns the findings that their comments name.
fn write_project(section: &str, scratch: &Scratch) -> BTreeSet<String> {
    let mut expected = BTreeSet::new();
    for fenced in section.split("```").skip(1).step_by(2) {
        let (heading, code) = fenced.split_once('\n').unwrap();
        let (_language, path) = heading.trim().split_once(' ').unwrap();
        scratch.write(path, code);
        for (line, text) in (1..).zip(code.lines()) {
            let comment = text.rsplit_once(" <- ").map(|(_, findings)| findings);
            let findings = comment.into_iter().flat_map(|it| it.split(", "));
            expected.extend(findings.map(|finding| format!("{path}:{line} {finding}")));
        }
    }
    expected
}

fn check(language: &str) {
    let cases = std::fs::read_to_string(fixture(&format!("source/{language}.md"))).unwrap();
    let sections: Vec<&str> = cases.split("\n## ").skip(1).collect();
    assert!(!sections.is_empty());
    for section in sections {
        let scratch = Scratch::new();
        let expected = write_project(section, &scratch);
        let found = scratch.findings(&[]).into_iter().map(|finding| {
            let (path, line) = (finding["path"].as_str().unwrap(), &finding["line"]);
            let layer = finding["layer"].as_str().unwrap_or_default();
            format!("{path}:{line} {} {layer}", tag(&finding))
                .trim()
                .to_owned()
        });
        // Few of these programs bother with markers, so that note counts only where one is expected.
        let is_about_markers = section.contains("[missing-breakpoint]");
        let found = found.filter(|it| is_about_markers || !it.contains("note[missing-breakpoint]"));
        assert_eq!(
            found.collect::<BTreeSet<_>>(),
            expected,
            "{}",
            section.lines().next().unwrap()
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

//! Writes the comment that suppresses a finding.

use std::path::Path;

use itertools::Itertools;

use super::suppression::MARKER;
use crate::finding::{Edit, Finding};
use crate::source;

const OPENERS: [&str; 2] = ["#", "//"];
/// How far above a finding its string or statement may start.
const MOST_LINES: usize = 2000;
const REASON: &str = "TODO: say why";

/// A line to insert into `code`: the nearest above the finding that is a comment there, and covers
/// it. In a prompt that spans lines, the line just above would be sent to the model.
pub(crate) fn ignore_comment(path: &Path, code: &str, finding: &Finding) -> Option<Edit> {
    let is_opener = |opener: &&str| !source::comments(path, &format!("{opener} a\n")).is_empty();
    let opener = OPENERS.into_iter().find(is_opener)?;
    let offset = finding.location.offset_in(code);
    let line_starts = code[..offset]
        .rmatch_indices('\n')
        .map(|(at, _)| at + 1)
        .chain([0]);
    let is_continued = |start: usize| code[..start].trim_end_matches(['\r', '\n']).ends_with('\\');
    let line_starts = line_starts
        .take(MOST_LINES)
        .filter(|&start| !is_continued(start));
    let indent = |start: usize| {
        let line = &code[start..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    };

    // One parse tries all the lines at once, each with an empty comment above it.
    let (mut trial, mut copied, mut candidates) = (String::new(), 0, Vec::new());
    for start in line_starts.sorted() {
        trial += &code[copied..start];
        trial += indent(start);
        candidates.push((trial.len(), start));
        trial += &format!("{opener}\n");
        copied = start;
    }
    let offset = trial.len() + offset - copied;
    trial += &code[copied..];
    let comments = source::comments(path, &trial);
    let mut covering = comments
        .iter()
        .rev()
        .filter(|it| it.covers.contains(&offset));
    let start = covering.find_map(|comment| {
        let place = candidates.binary_search_by_key(&comment.range.start, |(at, _)| *at);
        Some(candidates[place.ok()?].1)
    })?;

    let (indent, rule) = (indent(start), finding.rule);
    let ending = if code.contains("\r\n") { "\r\n" } else { "\n" };
    Some(Edit {
        range: start..start,
        text: format!("{indent}{opener} {MARKER} ignore[{rule}] {REASON}{ending}"),
    })
}

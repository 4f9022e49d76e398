//! The answers to hover and code action requests.

use std::path::Path;
use std::sync::Arc;

use gen_lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, Hover, MarkupContent, MarkupKind, Position,
    WorkspaceEdit,
};
use itertools::Itertools;

use super::client::Capabilities;
use super::diagnostics::{File, Shown};
use crate::finding::Edit;
use crate::gate::{fix, ignore_comment};
use crate::report::markdown::fence;
use crate::rules::Rule;
use crate::text::humanize::count;

pub(super) const QUICK_FIX: &str = "quickfix";
pub(super) const FIX_ALL: &str = "source.fixAll.prefixlint";
/// A wrapper may send dozens of requests.
const MOST_MAPS: usize = 3;

pub(super) fn hover(file: &File, at: Position, client: Capabilities) -> Option<Hover> {
    let maps = file.maps.iter();
    let maps = maps.filter(|(range, _)| (range.start..=range.end).contains(&at));
    let innermost = maps.max_set_by_key(|(range, _)| range.start);
    let range = innermost.first()?.0;
    let maps = innermost
        .iter()
        .map(|(_, map)| map.text())
        .unique()
        .collect_vec();
    let mut text = maps.iter().take(MOST_MAPS).join("\n\n");
    if let more @ 1.. = maps.len().saturating_sub(MOST_MAPS) {
        let more = count(more, "more request");
        text += &format!("\n\n… and {more}, which `prefixlint map` lists.");
    }
    let (kind, value) = match (client.shows_markdown, fence(&text, 3)) {
        (true, fence) => (
            MarkupKind::Markdown,
            format!("{fence}text\n{text}\n{fence}"),
        ),
        (false, _) => (MarkupKind::PlainText, text),
    };
    Some(Hover {
        contents: MarkupContent { kind, value }.into(),
        range: Some(range),
    })
}

pub(super) fn code_actions(
    path: &Path,
    file: &File,
    asked: &CodeActionParams,
    client: Capabilities,
) -> Vec<CodeAction> {
    let only = asked.context.only.as_ref();
    let is_asked_for = |kind: &str| {
        let covers = |asked: &CodeActionKind| format!("{kind}.").starts_with(&format!("{asked}."));
        only.map_or(kind == QUICK_FIX, |only| only.iter().any(covers))
    };
    let action = |kind: &str, title: String, edits: &[Edit]| {
        let edits = edits.iter().map(|edit| file.document.text_edit(edit));
        let edits = edits
            .collect::<Option<Vec<_>>>()
            .filter(|it| !it.is_empty())?;
        Some(CodeAction {
            title,
            kind: Some(kind.to_owned().into()),
            edit: Some(WorkspaceEdit {
                changes: Some([(asked.text_document.uri.clone(), edits)].into()),
                ..WorkspaceEdit::default()
            }),
            ..CodeAction::default()
        })
    };
    let quick_fix = |shown: &Shown, title, edits: &[Edit], is_preferred| {
        Some(CodeAction {
            diagnostics: Some(vec![shown.diagnostic(client.shows_related)]),
            is_preferred: Some(is_preferred),
            ..action(QUICK_FIX, title, edits)?
        })
    };
    let lines = asked.range.start.line..=asked.range.end.line;
    let is_here =
        |shown: &&Arc<Shown>| is_asked_for(QUICK_FIX) && lines.contains(&shown.range().start.line);
    let here = file.findings.iter().filter(is_here);
    let fixes = here.clone().filter_map(|shown| {
        let (rule, fix) = (shown.finding.rule, shown.finding.fix.as_ref()?);
        let caution = if fix.safe {
            ""
        } else {
            " (could change behaviour)"
        };
        quick_fix(
            shown,
            format!("Fix {rule}: {}{caution}", fix.title),
            &fix.edits,
            fix.safe,
        )
    });
    let ignorable = here.filter(|shown| shown.finding.rule != Rule::UnusedSuppression);
    let ignores = ignorable.filter_map(|shown| {
        let comment = ignore_comment(path, file.document.code(), &shown.finding)?;
        let title = format!("Ignore {} here, with a reason", shown.finding.rule);
        quick_fix(shown, title, &[comment], false)
    });
    let fix_all = is_asked_for(FIX_ALL).then(|| {
        let fixes = file
            .findings
            .iter()
            .filter_map(|it| it.finding.fix.as_ref());
        let safe = fixes.filter(|fix| fix.safe).map(|fix| &fix.edits[..]);
        let (edits, _) = fix::without_overlaps(&safe.collect_vec());
        action(
            FIX_ALL,
            "Apply all of prefixlint's safe fixes".to_owned(),
            &edits,
        )
    });
    // One expression can spoil two layers, and so be two findings with one fix.
    let all = fixes.chain(ignores).chain(fix_all.flatten());
    all.dedup_by(|one, other| one.edit == other.edit).collect()
}

//! Applies the safe fixes to the files on disk.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use crate::finding::{Edit, Finding};
use crate::notebook::{Notebook, is_notebook};
use crate::os::atomic;
use crate::outcome::Skipped;
use crate::{source, text};

const CHANGED: &str = "it changed while it was being checked";

#[derive(Default)]
pub(crate) struct Fixed {
    pub findings: usize,
    /// The files that were left as they were, and why.
    pub failures: Vec<Skipped>,
}

/// Fixes that overlap another are left for the next round.
pub(crate) fn apply(findings: &[Finding]) -> Fixed {
    let by_file = findings
        .iter()
        .flat_map(Finding::parts)
        .filter_map(|finding| Some((&finding.location.path, finding.fix.as_ref()?)))
        .filter(|(_, fix)| fix.safe && !fix.edits.is_empty())
        .map(|(path, fix)| (path, fix.edits.as_slice()))
        .into_group_map();
    let mut fixed = Fixed::default();
    for (path, fixes) in by_file.into_iter().sorted_by_key(|(path, _)| *path) {
        match fix_file(path, &fixes) {
            Ok(findings) => fixed.findings += findings,
            Err(error) => {
                let reason = format!("not fixed: {error:#}");
                fixed.failures.push(Skipped::failure(path, reason));
            }
        }
    }
    fixed
}

fn fix_file(path: &Path, fixes: &[&[Edit]]) -> Result<usize> {
    let bytes = fs::read(path)?;
    let original = text::read(bytes.as_slice())?;
    if encode_like(&bytes, &original) != bytes {
        bail!("it is not valid UTF-8 or UTF-16, so writing it back would damage it");
    }
    let (edits, findings) = without_overlaps(fixes);
    let notebook = is_notebook(path).then(|| Notebook::parse(&original));
    let notebook = notebook.transpose()?;
    let code = notebook.as_ref().map_or(&original, |it| &it.code);
    let mut edited = edit(code, &edits).context(CHANGED)?;
    if source::parses(path, code) && !source::parses(path, &edited) {
        bail!("the result would not parse");
    }
    if let Some(notebook) = &notebook {
        let in_file = edits.iter().map(|edit| notebook.edit_in_file(edit));
        let in_file = in_file.collect::<Option<Vec<_>>>().context(CHANGED)?;
        edited = edit(&original, &in_file).context(CHANGED)?;
    }
    atomic::write(path, &encode_like(&bytes, &edited))?;
    Ok(findings)
}

/// The edits that can be made together, and how many findings they remove.
pub(crate) fn without_overlaps(fixes: &[&[Edit]]) -> (Vec<Edit>, usize) {
    let same = |a: &Edit, b: &Edit| a.range == b.range && a.text == b.text;
    let touch = |a: &Edit, b: &Edit| a.range.start <= b.range.end && b.range.start <= a.range.end;
    let (mut chosen, mut findings) = (Vec::<Edit>::new(), 0);
    for fix in fixes {
        // One expression can spoil two layers, and so be two findings with one fix.
        let is_made = fix
            .iter()
            .all(|edit| chosen.iter().any(|other| same(edit, other)));
        let collides = fix
            .iter()
            .any(|edit| chosen.iter().any(|other| touch(edit, other)));
        if !collides {
            chosen.extend_from_slice(fix);
        }
        findings += usize::from(is_made || !collides);
    }
    (chosen, findings)
}

fn edit(original: &str, edits: &[Edit]) -> Option<String> {
    let (mut edited, mut copied) = (String::new(), 0);
    for edit in edits.iter().sorted_by_key(|edit| edit.range.start) {
        edited += original.get(copied..edit.range.start)?;
        edited += &edit.text;
        copied = edit.range.end;
    }
    Some(edited + original.get(copied..)?)
}

/// The text in the encoding of `model`, with its byte-order mark.
fn encode_like(model: &[u8], text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match model {
        [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [0xef, 0xbb, 0xbf, ..] => marked.into_bytes(),
        _ => text.into(),
    }
}

//! Reads the source files that a run is about, and passes over those that nobody means to check.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::lang::Language;
use super::memo::Memo;
use super::resolve::Module;
use crate::input::{self, InputFile, Project};
use crate::outcome::Skipped;
use crate::text;

/// A file this large was not written by hand.
const LARGEST_FILE: usize = 4 << 20;

/// Whether a file of this name is in a language that prefixlint reads.
pub(crate) fn is_source(path: &Path) -> bool {
    Language::of(path).is_some()
}

fn is_skipped_by_name(path: &Path) -> bool {
    input::omitted_by_name(path).is_some()
}

/// Whether a walk leaves this file unread: it is a test, or nobody wrote it by hand.
pub(crate) fn is_passed_over(path: &Path, text: &str) -> bool {
    input::omitted_source(path, text).is_some()
}

/// A file as it was read: a module, the reason that it is skipped, or nothing if it is passed over.
type Read = Option<Result<Arc<Module>, (String, bool)>>;

/// The files that the two sides of a diff share, so that each is read and parsed once.
#[derive(Default)]
pub(crate) struct Parsed(Memo<PathBuf, Read>);

#[derive(Clone, Copy)]
pub(crate) struct Sharing<'a> {
    pub parsed: &'a Parsed,
    /// The files that differ, in order.
    pub changed: &'a [PathBuf],
}

pub(super) fn read(
    project: &Project,
    files: &[InputFile],
    sharing: Option<Sharing>,
) -> (Vec<Arc<Module>>, Vec<Skipped>) {
    let wanted = files
        .par_iter()
        .filter(|file| file.named || !(file.in_tests || is_skipped_by_name(&file.path)));
    let read = wanted.filter_map(|file| {
        let read =
            match sharing.filter(|sharing| sharing.changed.binary_search(&file.path).is_err()) {
                Some(sharing) => sharing.parsed.0.get(&file.path, || read_one(project, file)),
                None => read_one(project, file),
            };
        Some(read?.map_err(|(reason, fatal)| Skipped {
            fatal,
            ..Skipped::warning(&file.path, reason)
        }))
    });
    read.collect::<Vec<_>>().into_iter().partition_result()
}

fn read_one(project: &Project, file: &InputFile) -> Read {
    let text: Arc<str> = match project.store.open(&file.path).and_then(text::read_as) {
        Ok(text) => text,
        Err(error) => {
            // A damaged notebook, or one in another language, is no reason to fail a walk.
            let is_fatal = file.named || error.kind() != std::io::ErrorKind::InvalidData;
            return Some(Err((error.to_string(), is_fatal)));
        }
    };
    if text.len() > LARGEST_FILE {
        return Some(Err((
            format!("source of more than {} MB is not read", LARGEST_FILE >> 20),
            file.named,
        )));
    }
    if !file.named && is_passed_over(&file.path, &text) {
        return None;
    }
    if text.bytes().take(64).any(|byte| byte == 0) {
        let reason = "it is not UTF-8 text, and has no byte-order mark that says what it is";
        return Some(Err((reason.to_owned(), file.named)));
    }
    Module::new(&file.path, text).map(Arc::new).map(Ok)
}

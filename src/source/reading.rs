//! Reads the source files that a run is about, and passes over those that nobody means to check.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::lang::Language;
use super::memo::Memo;
use super::resolve::Module;
use crate::input::{self, InputFile, Project, Store};
use crate::outcome::Skipped;
use crate::text;

/// A file this large was not written by hand.
const LARGEST_FILE: usize = 4 << 20;

/// Whether a file of this name is in a language that prefixlint reads.
pub(crate) fn is_source(path: &Path) -> bool {
    Language::of(path).is_some()
}

pub(crate) fn is_same_language(one: &Path, other: &Path) -> bool {
    let [one, other] = [one, other].map(|path| Language::of(path).map(|it| it.table));
    one == other
}

/// Whether a survey opens this file, for all that its name and folder say.
pub(crate) fn is_read(file: &InputFile) -> bool {
    is_source(&file.path)
        && (file.named || !file.in_tests && input::omitted_by_name(&file.path).is_none())
}

/// Whether a walk leaves this file unread: it is a test, or nobody wrote it by hand.
pub(crate) fn is_passed_over(path: &Path, text: &str) -> bool {
    input::omitted_source(path, text).is_some()
}

/// A file as it was read: a module, the reason that it is skipped, or nothing if it is passed over.
type Read = Option<Result<Arc<Module>, (String, bool)>>;

/// The files that several surveys share, so that each is read and parsed once.
#[derive(Default)]
pub(crate) struct Parsed(Memo<PathBuf, Read>);

impl Parsed {
    /// A file's text when it was read.
    pub(crate) fn text(&self, path: &Path) -> Option<String> {
        Some(self.0.known(path)??.ok()?.text().to_string())
    }

    /// Has a file read again, since it has changed.
    pub(crate) fn forget(&mut self, path: &Path) {
        self.0.forget(path);
    }
}

/// The `changed` files, which are in order, are not taken from `parsed`.
pub(super) fn read(
    project: &Project,
    files: &[InputFile],
    parsed: Option<&Parsed>,
    changed: &[PathBuf],
) -> (Vec<Arc<Module>>, Vec<Skipped>) {
    let wanted = files.par_iter().filter(|file| is_read(file));
    let read = wanted.filter_map(|file| {
        let read = match parsed.filter(|_| changed.binary_search(&file.path).is_err()) {
            Some(parsed) => parsed.0.get(&file.path, || read_one(project.store, file)),
            None => read_one(project.store, file),
        };
        Some(read?.map_err(|(reason, fatal)| Skipped {
            fatal,
            ..Skipped::warning(&file.path, reason)
        }))
    });
    let (modules, skipped) = read.collect::<Vec<_>>().into_iter().partition_result();
    (without_test_modules(modules, files), skipped)
}

/// Only the file that declares such a module says that it is a test.
fn without_test_modules(mut modules: Vec<Arc<Module>>, files: &[InputFile]) -> Vec<Arc<Module>> {
    let declared = |module: &Arc<Module>| {
        let tests = (module.language.test_modules)(&module.path, module.text());
        // Asking notes the declaration, so that an edit of it is seen to matter.
        let noted = tests.into_iter().filter(|it| module.holds(it.declaration));
        noted.map(|it| it.path).collect_vec()
    };
    let tests: FxHashSet<PathBuf> = modules.par_iter().flat_map_iter(declared).collect();
    let is_test = |path: &Path| {
        path.with_extension("")
            .ancestors()
            .any(|it| tests.contains(it))
    };
    let is_named = |path: &Path| files.iter().any(|it| it.named && it.path == path);
    modules.retain(|it| tests.is_empty() || !is_test(&it.path) || is_named(&it.path));
    modules
}

fn read_one(store: &dyn Store, file: &InputFile) -> Read {
    let text: Arc<str> = match store.open(&file.path).and_then(text::read_as) {
        Ok(text) => text,
        Err(error) => {
            // A damaged notebook, or one in another language, is no reason to fail a walk.
            let is_fatal = file.named || error.kind() != std::io::ErrorKind::InvalidData;
            return Some(Err((error.to_string(), is_fatal)));
        }
    };
    module_of(&file.path, text, file.named)
}

/// A file that the user has named is never passed over.
pub(super) fn module_of(path: &Path, text: Arc<str>, is_named: bool) -> Read {
    if text.len() > LARGEST_FILE {
        return Some(Err((
            format!("source of more than {} MB is not read", LARGEST_FILE >> 20),
            is_named,
        )));
    }
    if !is_named && is_passed_over(path, &text) {
        return None;
    }
    if text.bytes().take(64).any(|byte| byte == 0) {
        let reason = "it is not UTF-8 text, and has no byte-order mark that says what it is";
        return Some(Err((reason.to_owned(), is_named)));
    }
    Module::new(path, text).map(Arc::new).map(Ok)
}

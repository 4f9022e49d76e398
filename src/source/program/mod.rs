//! The source files of a run, and the searches among them.

mod module;
mod references;
mod site;
mod uses;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

pub(super) use module::{Module, Part};
pub(super) use references::{COMMON_NAME, Definition};
pub(super) use site::{Routine, Site, Unit};

use super::files::Files;
use super::memo::Memo;

/// Searches after which it pays to index every file's words.
const SEARCHES_BEFORE_INDEXING: usize = 12;

pub(super) struct Program<'p> {
    pub files: &'p Files<'p>,
    /// The files in which callers and implementations are looked for.
    pub searched: &'p [Module],
    opened: Mutex<Opened<'p>>,
    imports: Memo<(&'p Module, String), Modules<'p>>,
    mentions: Memo<String, Modules<'p>>,
    searches: AtomicUsize,
    uses: Memo<(&'p Module, &'p str), Arc<[Site<'p>]>>,
    extensions: Memo<(&'p Module, &'p str), bool>,
}

/// A file is told by its address, so each is opened once.
struct Opened<'p> {
    by_path: FxHashMap<PathBuf, Option<&'p Module>>,
    room_for_next: &'p OnceLock<Box<Module>>,
}

pub(super) type Modules<'p> = Arc<[&'p Module]>;

impl<'p> Program<'p> {
    /// `others` is where files beyond `modules` will be kept.
    pub fn new(
        files: &'p Files<'p>,
        modules: &'p [Module],
        others: &'p OnceLock<Box<Module>>,
    ) -> Self {
        let by_path = modules
            .iter()
            .map(|module| (module.path.clone(), Some(module)));
        Self {
            files,
            searched: modules,
            opened: Mutex::new(Opened {
                by_path: by_path.collect(),
                room_for_next: others,
            }),
            imports: Memo::default(),
            mentions: Memo::default(),
            searches: AtomicUsize::new(0),
            uses: Memo::default(),
            extensions: Memo::default(),
        }
    }

    fn module(&self, path: &Path) -> Option<&'p Module> {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        let Opened {
            by_path,
            room_for_next,
        } = &mut *opened;
        *by_path.entry(path.to_owned()).or_insert_with(|| {
            let module = Module::new(path, self.files.text(path)?)?;
            let kept = room_for_next.get_or_init(|| Box::new(module));
            *room_for_next = &kept.next;
            Some(kept)
        })
    }

    /// The files that an import in `from` names. A library has none.
    pub fn imported(&self, from: &'p Module, name: &str) -> Modules<'p> {
        self.imports.get(&(from, name.to_owned()), || {
            let root = name.split('.').next().unwrap_or(name);
            let mut standard = from.library.standard_modules.iter();
            if standard.any(|standard| standard == root) {
                return Arc::default();
            }
            (from.language.locate)(self.files, &from.path, name)
                .iter()
                .filter_map(|path| self.module(path))
                .collect()
        })
    }

    /// The files whose top-level names `module` sees without importing them, itself first.
    pub fn package(&self, module: &'p Module) -> Vec<&'p Module> {
        let others = if module.library.package_is_one_scope {
            self.imported(module, "")
        } else {
            Arc::default()
        };
        std::iter::once(module)
            .chain(others.iter().copied().filter(|other| *other != module))
            .collect()
    }

    /// The files in the language of `from` that have `word` in them.
    pub fn mentioning(&self, from: &Module, word: &str) -> Vec<&'p Module> {
        let found = self.mentions.get(word, || {
            if self.searches.fetch_add(1, Ordering::Relaxed) == SEARCHES_BEFORE_INDEXING {
                self.searched.iter().for_each(Module::index_words);
            }
            let all = self.searched.iter();
            all.filter(|module| module.mentions(word)).collect()
        });
        found
            .iter()
            .copied()
            .filter(|module| std::ptr::eq(module.language, from.language))
            .collect()
    }
}

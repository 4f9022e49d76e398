//! The source files of a run: those that an import names, and those in which an identifier stands.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use bumpalo::Bump;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use typed_arena::Arena;

use super::usage::Question;
use super::words::{Key, WordIndex};
use super::{Asked, Cache, Module, Section, Unit, Usage};
use crate::rules::source::API;
use crate::source::files::{Files, SETTINGS_EXTENSIONS};

pub(in crate::source) struct Program<'p> {
    pub files: &'p Files<'p>,
    pub arena: &'p Bump,
    /// The files in which sinks, callers and implementations are looked for.
    pub searched: Vec<&'p Module>,
    /// Keeps the files that are opened because an import names them.
    others: &'p Arena<Module>,
    /// A file is told by its address, so each is opened once.
    by_path: RefCell<FxHashMap<PathBuf, Option<&'p Module>>>,
    imports: Cache<(&'p Module, &'p str), Modules<'p>>,
    pub(super) paths: Cache<(&'p str, &'p str), &'p str>,
    index: OnceCell<WordIndex>,
    /// The last file tells whether the one that asks, which need not be a searched one, was added.
    searches: Cache<Search<'p>, Vec<Unit<'p>>>,
    named_settings: Cache<&'static str, Rc<[PathBuf]>>,
    /// What has been asked of all the files in each language.
    pub asked: &'p RefCell<FxHashMap<&'static str, Asked>>,
}

pub(in crate::source) type Modules<'p> = Rc<[&'p Module]>;

type Search<'p> = (&'static str, &'p str, Usage, Option<&'p Module>);

impl<'p> Program<'p> {
    pub fn new(
        files: &'p Files<'p>,
        modules: &'p [Arc<Module>],
        others: &'p Arena<Module>,
        arena: &'p Bump,
        asked: &'p RefCell<FxHashMap<&'static str, Asked>>,
    ) -> Self {
        let searched: Vec<&Module> = modules.iter().map(Arc::as_ref).collect();
        let by_path = searched
            .iter()
            .map(|&module| (module.path.clone(), Some(module)));
        Self {
            files,
            arena,
            by_path: RefCell::new(by_path.collect()),
            searched,
            others,
            imports: Cache::default(),
            paths: Cache::default(),
            index: OnceCell::new(),
            searches: Cache::default(),
            named_settings: Cache::default(),
            asked,
        }
    }

    /// Searches the files that `roots` import too, and those that they import.
    pub fn search_imports_of(&mut self, mut pending: Vec<&'p Module>) {
        let mut known: rustc_hash::FxHashSet<&Module> = self.searched.iter().copied().collect();
        while let Some(module) = pending.pop() {
            let imports = module
                .unit(None)
                .sites()
                .flat_map(|site| self.named_by(site));
            let found = imports.chain(self.package(module)).collect_vec();
            for other in found.into_iter().filter(|&other| known.insert(other)) {
                self.searched.push(other);
                pending.push(other);
            }
        }
    }

    fn module(&self, path: &Path) -> Option<&'p Module> {
        *self
            .by_path
            .borrow_mut()
            .entry(path.to_owned())
            .or_insert_with(|| {
                let module = Module::new(path, self.files.code(path)?)?;
                Some(self.others.alloc(module))
            })
    }

    /// The files that an import in `from` names. A library has none.
    pub fn imported(&self, from: &'p Module, name: &'p str) -> Modules<'p> {
        self.imports.get((from, name), || {
            let root = name.split('.').next().unwrap_or(name);
            if from
                .library
                .standard_modules
                .iter()
                .any(|standard| standard == root)
            {
                return Rc::default();
            }
            let paths = (from.language.locate)(self.files, &from.path, name);
            paths.iter().filter_map(|path| self.module(path)).collect()
        })
    }

    /// The files whose top-level names `module` sees without importing them, itself first.
    pub fn package(&self, module: &'p Module) -> Vec<&'p Module> {
        let others = match module.library.package_is_one_scope {
            true => self.imported(module, ""),
            false => Rc::default(),
        };
        let others = others.iter().copied().filter(|other| *other != module);
        std::iter::once(module).chain(others).collect()
    }

    /// The files in the language of `from` that may have `identifier` in them, `from` among them.
    /// Only `question` may be asked of them, since the others are noted as having no answer to it.
    pub(super) fn mentioning(
        &self,
        from: &'p Module,
        identifier: &'p str,
        question: Question,
    ) -> Vec<&'p Module> {
        let (language, hash) = (from.language.table, Key::of(identifier));
        self.asked
            .borrow_mut()
            .entry(language)
            .or_default()
            .add(hash, question);
        from.note(identifier, question);
        let searched = &self.searched;
        let index = self
            .index
            .get_or_init(|| WordIndex::of(searched.par_iter().map(|it| it.words()).collect()));
        let found = index.files_with(hash).map(|file| searched[file]);
        let mut found = found
            .filter(|module| module.language.table == language)
            .collect_vec();
        if from.may_mention(hash) && !found.contains(&from) {
            found.push(from);
        }
        found
    }

    /// The project's YAML and TOML files whose names stand in code of the language of `from`.
    pub fn named_settings(&self, from: &'p Module) -> Rc<[PathBuf]> {
        let with_extension = |extension: &'static str| {
            let modules = self.mentioning(from, extension, Question::Mentioned);
            if modules.is_empty() {
                return Vec::new();
            }
            let files = self.files.anywhere(&from.path, extension.as_ref());
            let is_named = |path: &&PathBuf| {
                let name = path.file_name().and_then(|it| it.to_str());
                name.filter(|name| !API.workspace_files.iter().any(|it| it == name))
                    .is_some_and(|name| modules.iter().any(|it| it.holds(name)))
            };
            files.iter().filter(is_named).cloned().collect()
        };
        let all = || SETTINGS_EXTENSIONS.into_iter().flat_map(with_extension);
        self.named_settings
            .get(from.language.table, || all().collect())
    }

    /// The sections in the language of `from` that may use `identifier` in this way.
    pub fn search(&self, from: &'p Module, identifier: &'p str, usage: Usage) -> Vec<Unit<'p>> {
        let modules = self.mentioning(from, identifier, Question::Used(usage));
        // Thousands of plugins may each define a function of one name.
        let key = (
            from.language.table,
            identifier,
            usage,
            modules.last().copied(),
        );
        self.searches
            .get(key, || Self::units_with(&modules, identifier, usage))
    }

    /// The same among `modules`. Only such sections are parsed.
    pub fn units_with(modules: &[&'p Module], identifier: &str, usage: Usage) -> Vec<Unit<'p>> {
        let sections = |&module: &&'p Module| {
            let found = module.sections_with(identifier, usage);
            found.into_iter().map(move |section| (module, section))
        };
        Self::parse(modules.iter().flat_map(sections).collect())
    }

    /// Parses those of `sections` that are not yet parsed, side by side.
    pub fn parse(sections: Vec<(&'p Module, Section)>) -> Vec<Unit<'p>> {
        let waiting = sections
            .iter()
            .filter(|(module, section)| !module.is_parsed(*section));
        let waiting = waiting.collect_vec();
        if waiting.len() > 1 {
            waiting
                .par_iter()
                .for_each(|(module, section)| _ = module.unit(*section));
        }
        sections
            .iter()
            .map(|(module, section)| module.unit(*section))
            .collect()
    }
}

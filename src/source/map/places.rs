//! Turns sites into places, which outlive the analysis.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::facts::{File, Place};
use crate::source::resolve::{FunctionRef, Site};
use crate::source::shape::{Atom, Hop, Trail};

/// A path keeps this many steps at each of its ends.
const STEPS_AT_EACH_END: usize = 24;

#[derive(Default)]
pub(super) struct Places<'p> {
    files: RefCell<FxHashMap<*const u8, Arc<File>>>,
    symbols: RefCell<FxHashMap<FunctionRef<'p>, Arc<str>>>,
    texts: RefCell<FxHashMap<*const Atom<'p>, Arc<str>>>,
}

impl<'p> Places<'p> {
    pub fn of(&self, site: Site<'p>) -> Place {
        let module = site.unit.module;
        let text = site.quoted();
        let file = self.file(&module.path, text, || text.clone());
        Place {
            file,
            span: site.span(),
            symbol: self.symbol(site.function()),
        }
    }

    pub fn of_atom(&self, atom: &Atom<'p>) -> Place {
        let Some(spot) = atom.spot else {
            return self.of(atom.site);
        };
        let text = spot.document.text.0;
        let file = self.file(spot.document.path, text, || text.into());
        Place {
            file,
            span: spot.start..spot.end,
            symbol: self.symbol(atom.site.function()),
        }
    }

    pub fn text(&self, atom: &'p Atom<'p>, text: &str) -> Arc<str> {
        self.texts
            .borrow_mut()
            .entry(atom)
            .or_insert_with(|| text.into())
            .clone()
    }

    /// The steps of a trail, each with what happens there.
    pub fn path(&self, trail: Trail<'p>) -> Vec<(Place, &'static str)> {
        let step = |(site, hop): (Site<'p>, Hop)| {
            let what = match hop {
                Hop::Printed => "put into the text here",
                Hop::Placed => "added here",
                Hop::Passed => "passed on here",
                Hop::Returned => "returned to here",
                Hop::Kept => "kept here",
                Hop::Decides => "this decides what is sent",
                Hop::Serialized => "written as JSON here",
                Hop::Queried => "used to look something up here",
            };
            (self.of(site), what)
        };
        trail
            .ends(STEPS_AT_EACH_END)
            .into_iter()
            .map(step)
            .collect()
    }

    fn file(&self, path: &Path, text: &str, shared: impl FnOnce() -> Arc<str>) -> Arc<File> {
        let new = || {
            Arc::new(File {
                path: path.to_owned(),
                text: shared(),
                excerpts: Default::default(),
            })
        };
        self.files
            .borrow_mut()
            .entry(text.as_ptr())
            .or_insert_with(new)
            .clone()
    }

    fn symbol(&self, function: FunctionRef<'p>) -> Arc<str> {
        let new = || {
            let functions = function.outwards().collect_vec();
            let names = functions
                .iter()
                .rev()
                .flat_map(|it| [it.owner().unwrap_or_default(), it.name()]);
            names.filter(|name| !name.is_empty()).join(".").into()
        };
        self.symbols
            .borrow_mut()
            .entry(function)
            .or_insert_with(new)
            .clone()
    }
}

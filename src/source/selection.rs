//! Chooses the model calls to trace: all of them, or those that a change can affect.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::calls::trace;
use super::edits::Edit;
use super::facts::Call;
use super::flow::{Context, Flow, Reach, Start};
use super::form::Op;
use super::is_source;
use super::program::{Module, Site};
use super::reading::Unchanged;
use super::sinks::{Finder, Found};

/// For some changed files, their text on the other side of the diff. Only what differs from that counts.
pub(crate) type Counterparts = BTreeMap<PathBuf, String>;

#[derive(Clone, Copy)]
pub(crate) struct Change<'a> {
    /// The files that it adds, changes or removes. With `other_side`, they are sorted.
    pub paths: &'a [PathBuf],
    pub other_side: Option<OtherSide<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct OtherSide<'a> {
    pub counterparts: &'a Counterparts,
    pub unchanged: &'a Unchanged,
}

/// How much code, in expressions, any edit is followed through, and how much where something in it
/// varies. Beyond that, looking at every model call costs less than going on.
const NEARBY: usize = 15_000;
const WIDEST: usize = 80_000;

/// The changed code.
#[derive(Default)]
struct Changed<'p> {
    start: Start<'p>,
    /// Where anything that varies would show, if it has a part in the change.
    witnesses: Vec<Site<'p>>,
    /// It may matter far away even if nothing is seen to vary in it.
    is_delicate: bool,
}

/// The calls in the selected files, and those elsewhere that the `named` ones hand a prompt to.
pub(super) fn all<'p>(context: Context<'p>, finder: &Finder<'p>, named: &[PathBuf]) -> Vec<Call> {
    let modules = context.program.searched;
    let change = Change {
        paths: named,
        other_side: None,
    };
    let mut flow = Flow::new(context);
    let mut reach = flow.reach_from(changed(modules, change).start);
    flow.widen(&mut reach, WIDEST);
    let mut found = found_in(modules.par_iter(), finder);
    let is_elsewhere = |found: &Found| {
        !modules
            .as_ptr_range()
            .contains(&std::ptr::from_ref(found.site.unit.module))
    };
    found.extend(reached(&reach, finder).filter(is_elsewhere));
    trace(context, found)
}

pub(super) fn affected<'p>(context: Context<'p>, finder: &Finder<'p>, change: Change) -> Vec<Call> {
    let modules = context.program.searched;
    let changed = changed(modules, change);
    let is_steady = !(changed.is_delicate || Flow::new(context).may_vary(&changed.witnesses));
    let (mut flow, width) = match is_steady {
        true => (Flow::shallow(context), NEARBY),
        false => (Flow::new(context), WIDEST),
    };
    let mut reach = flow.reach_from(changed.start);
    if flow.widen(&mut reach, width) || is_steady {
        let found = reached(&reach, finder).collect();
        context
            .structure
            .only_callers
            .get_or_init(|| reach.into_callers());
        return trace(context, found);
    }
    let shares_language = |module: &&Module| {
        reach
            .edited
            .iter()
            .any(|edited| edited.language.table == module.language.table)
    };
    let found = found_in(modules.par_iter().filter(shares_language), finder);
    // The other side of the diff may have been followed to its end, and must find no less.
    let is_edited = |path: &Path| reach.edited.iter().any(|module| module.path == path);
    trace(context, found)
        .into_iter()
        .filter_map(|call| call.narrowed(is_edited))
        .collect()
}

fn found_in<'p>(
    modules: impl ParallelIterator<Item = &'p Module>,
    finder: &Finder<'p>,
) -> Vec<Found<'p>> {
    let parts = modules.flat_map_iter(|module| {
        finder
            .parts(module)
            .into_iter()
            .map(|part| module.unit(part))
    });
    parts.flat_map_iter(|unit| finder.find(unit)).collect()
}

fn reached<'p>(reach: &Reach<'p>, finder: &Finder<'p>) -> impl Iterator<Item = Found<'p>> {
    let found = reach.nodes.keys().flat_map(|&unit| finder.find(unit));
    found.filter(|found| reach.contains(found.whole()) || reach.contains(found.site))
}

fn changed<'p>(modules: &'p [Module], change: Change) -> Changed<'p> {
    let (sources, others): (FxHashSet<&Path>, FxHashSet<&Path>) = change
        .paths
        .iter()
        .map(PathBuf::as_path)
        .partition(|path| is_source(path));
    let mut whole = Changed::default();
    whole.start.sites = paths_naming(modules, &others);
    whole.is_delicate = !whole.start.sites.is_empty();
    let files = modules
        .par_iter()
        .filter(|module| sources.contains(module.path.as_path()));
    for one in files
        .map(|module| changed_in(module, change))
        .collect::<Vec<_>>()
    {
        whole.start.sites.extend(one.start.sites);
        whole.start.definitions.extend(one.start.definitions);
        whole.witnesses.extend(one.witnesses);
        whole.is_delicate |= one.is_delicate;
    }
    whole
}

fn changed_in<'p>(module: &'p Module, change: Change) -> Changed<'p> {
    let counterpart = change
        .other_side
        .and_then(|other| other.counterparts.get(&module.path));
    let counterpart = counterpart.and_then(|text| Module::new(&module.path, text.as_str().into()));
    let Some(edit) = counterpart.and_then(|other| Edit::between(module, &other)) else {
        let mut whole = Changed {
            is_delicate: true,
            ..Changed::default()
        };
        whole
            .start
            .sites
            .extend(module.parts().flat_map(|part| module.unit(part).sites()));
        return whole;
    };
    let sites = edit.sites(module);
    // What this side lacks has no code to start from, but the code that would use it does.
    let gone = edit
        .functions
        .iter()
        .filter(|function| !module.defines(function));
    let definitions = gone
        .map(|function| (module, function.clone()))
        .collect_vec();
    Changed {
        witnesses: sites
            .iter()
            .copied()
            .filter(|&site| edit.shows_in(site))
            .collect(),
        // A method that is gone may uncover a base's.
        is_delicate: edit.is_delicate || definitions.iter().any(|(_, gone)| gone.owner.is_some()),
        start: Start { sites, definitions },
    }
}

/// The strings that name any of these files, which may be templates.
fn paths_naming<'p>(modules: &'p [Module], files: &FxHashSet<&Path>) -> Vec<Site<'p>> {
    let names = files
        .iter()
        .filter_map(|path| path.file_name()?.to_str())
        .collect_vec();
    let Some(searcher) = AhoCorasick::new(&names).ok().filter(|_| !names.is_empty()) else {
        return Vec::new();
    };
    let is_path = |site: &Site| match site.op() {
        Op::Text(text) => !text.contains(' ') && names.iter().any(|name| text.ends_with(name)),
        _ => false,
    };
    let sites = modules.par_iter().flat_map_iter(|module| {
        let parts = searcher
            .find_iter(&*module.text)
            .filter_map(|name| module.part_at(name.start()));
        parts.dedup().flat_map(|part| module.unit(part).sites())
    });
    sites.filter(is_path).collect()
}

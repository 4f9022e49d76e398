//! Reads source code, and gives each model call's map: what its prompt is made of, in order, and
//! how often each part changes.
//!
//! Each module imports only those before it: `ir`, `lang`, `resolve`, `shape`, `library`,
//! `summary`, `map`.

mod files;
mod footprint;
mod ir;
mod lang;
mod library;
mod literals;
mod map;
mod memo;
mod reading;
mod resolve;
mod shape;
mod shift;
mod signs;
mod summary;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::mpsc::Sender;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(crate) use footprint::Footprint;
pub(crate) use lang::comments::{comments, parses};
pub(crate) use literals::{Literal, literals};
pub(crate) use map::facts;
pub(crate) use reading::{Parsed, is_passed_over, is_read, is_same_language, is_source};
pub(crate) use shift::Shift;

use crate::input::{InputFile, Project};
use crate::outcome::Skipped;
use crate::rules::source::Declarations;
use facts::{Call, Marking};
use files::Files;
use map::Finder;
use resolve::{Module, Program, Resolver};

#[derive(Default)]
pub(crate) struct Survey {
    pub files: usize,
    pub calls: Vec<Call>,
    pub markings: Vec<Marking>,
    /// The words of `rules/sdks/` by which the project offers a provider, or names another host.
    pub signs: FxHashSet<&'static str>,
    /// The files that may ask for caching in a way that is no marking.
    pub naming_caching: Vec<PathBuf>,
    pub skipped: Vec<Skipped>,
}

/// What a survey shares with others.
#[derive(Clone, Copy)]
pub(crate) struct Sharing<'a> {
    pub parsed: &'a Parsed,
    /// The files that differ between them, in order.
    pub changed: &'a [PathBuf],
    /// Takes what the survey has read.
    pub footprints: Option<&'a Sender<Footprint>>,
}

/// The maps of the model calls in `selected`.
pub(crate) fn survey(
    project: &Project,
    selected: &[InputFile],
    declarations: &Declarations,
    sharing: Option<Sharing>,
) -> Survey {
    if selected.is_empty() {
        return Survey::default();
    }
    let changed = sharing.map(|it| it.changed).unwrap_or_default();
    let (modules, mut skipped) =
        reading::read(project, selected, sharing.map(|it| it.parsed), changed);
    let files = Files::new(project, selected.iter().map(|file| file.path.as_path()));
    let (others, arena) = (typed_arena::Arena::new(), bumpalo::Bump::new());
    let finder = Finder::new(declarations);
    let asked = RefCell::default();
    let mut program = Program::new(&files, &modules, &others, &arena, &asked);
    let is_named = |module: &&Module| {
        selected
            .iter()
            .any(|file| file.named && file.path == module.path)
    };
    if selected.iter().any(|file| file.named) {
        program.search_imports_of(program.searched.iter().copied().filter(is_named).collect());
    }
    let searched = program.searched.clone();
    let mut mapped = map::map(Resolver::new(program, declarations), &finder);
    if searched.len() > modules.len() {
        mapped.calls.retain(|call| touches(call, selected));
        mapped
            .markings
            .retain(|it| selected.iter().any(|file| file.path == it.place.path()));
    }
    let panicked = searched
        .iter()
        .filter(|module| module.has_panicked())
        .map(|module| &module.path);
    let reason =
        "prefixlint failed while reading it, which is a bug in prefixlint; please report it";
    skipped.extend(
        mapped
            .failed
            .iter()
            .chain(panicked)
            .unique()
            .map(|path| Skipped::failure(path, reason)),
    );
    let damaged = modules
        .par_iter()
        .filter(|module| module.has_met_error() && signs::may_hide_prompt(module, &finder));
    let reason = "it has syntax that could not be parsed, so it was checked only in part";
    skipped.par_extend(damaged.map(|module| Skipped::warning(&module.path, reason)));
    let survey = Survey {
        files: modules.len(),
        naming_caching: (searched.par_iter())
            .filter(|it| !mapped.calls.is_empty() && signs::names_caching(it, &mapped.markings))
            .map(|module| module.path.clone())
            .collect(),
        signs: signs::signs(&searched, &mapped.calls, &files),
        markings: mapped.markings,
        calls: mapped.calls,
        skipped,
    };
    if let Some(footprints) = sharing.and_then(|it| it.footprints) {
        let (asked, reads) = (asked.take(), files.reads());
        _ = footprints.send(Footprint::of(
            selected,
            (&modules, &others.into_vec()),
            asked,
            reads,
        ));
    }
    survey
}

/// Whether any of `files` has a part in a call.
fn touches(call: &Call, files: &[InputFile]) -> bool {
    let steps = call.parts.iter().flat_map(|part| {
        part.path
            .iter()
            .map(|(place, _)| place)
            .chain([&part.place])
    });
    let mut places = steps.chain([&call.place, &call.sink]);
    places.any(|place| {
        files
            .binary_search_by(|file| file.path.as_path().cmp(place.path()))
            .is_ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::input::WorkTree;

    #[test]
    fn a_panic_in_one_file_fails_the_run_by_name_and_spares_the_others() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["broken.py", "sound.py"].map(|name| folder.path().join(name));
        for path in &paths {
            let call =
                "client.responses.create(model='gpt-5', instructions='Be brief.', input=asked)";
            std::fs::write(path, call).unwrap();
        }
        let project = Project::select(&WorkTree, &paths, &Config::default(), is_source).unwrap();
        let parsed = Parsed::default();
        let (modules, _) = reading::read(&project, &project.files, Some(&parsed), &[]);
        assert_eq!(
            modules[0].contained(|| panic!("a fault in a parser")),
            None::<()>
        );

        let sharing = Sharing {
            parsed: &parsed,
            changed: &[],
            footprints: None,
        };
        let found = survey(
            &project,
            &project.files,
            &Declarations::default(),
            Some(sharing),
        );
        let skipped = found.skipped.iter().map(|it| (&it.path, it.fatal));
        assert_eq!(skipped.collect_vec(), [(&paths[0], true)]);
        assert!(found.calls.iter().any(|it| it.place.path() == paths[1]));
    }
}

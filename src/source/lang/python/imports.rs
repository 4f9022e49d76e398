//! Python's import statements, and the files that they name.

use std::path::{Path, PathBuf};

use ruff_python_ast::Alias;

use crate::source::ir::Builder;
use crate::source::lang::Files;

pub(super) fn lower(builder: &mut Builder, from: Option<&str>, names: &[Alias]) {
    for Alias { name, asname, .. } in names {
        let bound = asname
            .as_deref()
            .or(name.split('.').next())
            .unwrap_or_default();
        let import = match from {
            Some(module) if name == "*" => return builder.import_all(module),
            Some(module) => builder.import(module, Some(name)),
            None => builder.import(if asname.is_some() { name } else { bound }, None),
        };
        builder.assign_local(bound, import);
    }
}

pub(super) fn locate(files: &Files, from: &Path, module: &str) -> Vec<PathBuf> {
    let absolute = module.trim_start_matches('.');
    let relative: PathBuf = absolute.split('.').collect();
    let file_in = |folder: &Path| {
        let base = folder.join(&relative);
        let own_file = Some(base.with_extension("py")).filter(|_| !absolute.is_empty());
        own_file
            .into_iter()
            .chain([base.join("__init__.py")])
            .find_map(|path| files.existing(&path))
    };
    let is_root = |folder: &Path| files.existing(&folder.join("__init__.py")).is_none();
    let found = match module.len() - absolute.len() {
        0 => {
            let above = files
                .folders_above(from)
                .into_iter()
                .filter(|folder| is_root(folder));
            let mut roots = above.flat_map(|folder| [folder.clone(), folder.join("src")]);
            // A package elsewhere in the project may be installed, and so is found by its name alone.
            let package = absolute.split('.').next().unwrap_or_default();
            let elsewhere = files
                .folders_named(package)
                .filter(|folder| !is_root(folder))
                .filter_map(Path::parent);
            let mut elsewhere = elsewhere.filter(|folder| is_root(folder));
            // A script finds its own neighbours, even in a package.
            let beside =
                || file_in(from.parent()?).filter(|path| path != from && !absolute.contains('.'));
            // A program is run from its top folder, even if that has an `__init__.py`.
            let top =
                || file_in(files.folders_above(from).last()?).filter(|_| absolute.contains('.'));
            // The top folder may itself be the package, as when an installed one is checked from inside.
            let own = || {
                let top = files.folders_above(from).pop()?;
                let is_it = crate::input::absolute(&top).ends_with(package) && !is_root(&top);
                is_it.then(|| file_in(&top.join("..")))?
            };
            roots
                .find_map(|root| file_in(&root))
                .or_else(|| elsewhere.find_map(file_in))
                .or_else(beside)
                .or_else(top)
                .or_else(own)
        }
        dots => file_in(&from.join("../".repeat(dots))),
    };
    found.into_iter().collect()
}

//! Imports follow the flow in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::repository;

/// A module may import only those before it.
const ORDER: &str = "os prompt rules text finding notebook outcome config input recording wire cache source catalog \
                     capture checks reconcile analysis gate report server cli lib main";

/// And so may a module of `src/source`.
const SOURCE_ORDER: &str = "memo shift files ir lang resolve literals reading shape library summary map signs footprint mod";

static RE_EXPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^pub\S* use [^;]*;").unwrap());

#[test]
fn no_module_imports_one_to_its_right() {
    assert_in_order("src", ORDER, |_| "crate::".to_owned());
}

#[test]
fn no_module_of_source_analysis_imports_one_to_its_right() {
    assert_in_order("src/source", SOURCE_ORDER, |depth| {
        format!(r"(?:crate::source::|[^:]{})", "super::".repeat(depth))
    });
}

/// `root` gives the pattern by which a file names the folder, from so many modules below it.
fn assert_in_order(folder: &str, order: &str, root: impl Fn(usize) -> String) {
    let place = |module: &str| order.split(' ').position(|known| known == module);
    let folder = repository().join(folder);
    for path in rust_files(&folder) {
        let below = path.strip_prefix(&folder).unwrap();
        let module = below.iter().next().unwrap().to_str().unwrap();
        let own = place(module.trim_end_matches(".rs"))
            .unwrap_or_else(|| panic!("add `{module}` to the order"));
        let depth = below.iter().filter(|name| *name != "mod.rs").count();
        let import = Regex::new(&(root(depth) + r"(?:(\w+)|\{([^}]*)\})")).unwrap();
        for found in import.captures_iter(&fs::read_to_string(&path).unwrap()) {
            let names = found.get(1).or(found.get(2)).unwrap().as_str();
            for imported in names.split(',').map(str::trim) {
                assert!(
                    place(imported).is_none_or(|other| other <= own),
                    "{} imports {imported}",
                    path.display()
                );
            }
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let folders = "notebook config recording wire cache catalog checks/traffic checks/catalog reconcile server";
    for folder in folders.split(' ') {
        let mut graph: BTreeMap<_, _> = rust_files(&repository().join("src").join(folder))
            .map(|file| (file.clone(), imports(&file)))
            .collect();
        assert!(graph.values().any(|imports| !imports.is_empty()));
        // Peeling off the files that import none of the rest, or that none imports, leaves the circles.
        loop {
            let before = graph.clone();
            graph.retain(|file, imports| {
                imports.iter().any(|other| before.contains_key(other))
                    && before.values().any(|others| others.contains(file))
            });
            if graph.len() == before.len() {
                break;
            }
        }
        assert!(graph.is_empty(), "{:#?}", graph.keys());
    }
}

fn rust_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
}

/// The other files that define what `file` names, outside its tests and its re-exports.
fn imports(file: &Path) -> BTreeSet<PathBuf> {
    let code = fs::read_to_string(file).unwrap();
    let code = code.split("#[cfg(test)]\nmod").next().unwrap();
    // A visibility such as `pub(in crate::recording)` imports nothing.
    let code = code.replace("(in crate::", "(");
    let own = match file.ends_with("mod.rs") {
        true => file.parent().unwrap().to_owned(),
        false => file.with_extension(""),
    };
    paths(&RE_EXPORT.replace_all(&code, ""))
        .iter()
        .filter_map(|path| definition(&own, path))
        .filter(|other| other != file)
        .collect()
}

/// Each `a::b` in the code, with `a::{b, c}` as two.
fn paths(code: &str) -> Vec<String> {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"((?:\w+::)+)(?:(\w+)|\{([^}]*)\})").unwrap());
    let mut paths = Vec::new();
    for found in PATH.captures_iter(code) {
        let names = found.get(2).or(found.get(3)).unwrap().as_str().split(',');
        let names = names.map(str::trim).filter(|name| !name.is_empty());
        paths.extend(names.map(|name| format!("{}{name}", &found[1])));
    }
    paths
}

/// The file that `path` leads to from a module, following re-exports.
fn definition(from: &Path, path: &str) -> Option<PathBuf> {
    let file_of = |module: &Path| {
        let spellings = [module.with_extension("rs"), module.join("mod.rs")];
        spellings.into_iter().find(|file| file.is_file())
    };
    let mut module = from.to_owned();
    for step in path.split("::") {
        match step {
            "crate" => module = repository().join("src"),
            "super" => drop(module.pop()),
            _ if step.starts_with(char::is_lowercase) && file_of(&module.join(step)).is_some() => {
                module.push(step);
            }
            _ if module == from => return None,
            item => {
                let file = file_of(&module)?;
                let code = fs::read_to_string(&file).unwrap();
                let source = RE_EXPORT
                    .find_iter(&code)
                    .flat_map(|found| paths(found.as_str()))
                    .find(|path| path.ends_with(&format!("::{item}")));
                return source.map_or(Some(file), |path| definition(&module, &path));
            }
        }
    }
    file_of(&module)
}

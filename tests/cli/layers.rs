//! Imports follow the flow in `docs/architecture.md`.

use std::fs;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::repository;

/// A module may import only those before it.
const ORDER: &str = "os prompt rules text finding notebook outcome config input recording wire cache source catalog \
                     capture checks reconcile analysis gate report cli lib main";

/// And so may a module of `src/source`.
const SOURCE_ORDER: &str =
    "memo files ir lang resolve literals reading shape library summary map mod";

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
    let files = WalkDir::new(&folder)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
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

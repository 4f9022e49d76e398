//! Imports follow the flow in `docs/architecture.md`.

use std::fs;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::repository;

/// A module may import only those before it.
const ORDER: &str = "words paths text stored prompt rules secrets volatile excerpt finding outcome config \
                     process http input recording wire cache source catalog capture checks reconcile analysis gate \
                     report cli lib main";

#[test]
fn no_module_imports_one_to_its_right() {
    let place = |module: &str| ORDER.split(' ').position(|known| known == module);
    let import = Regex::new(r"crate::(?:(\w+)|\{([^}]*)\})").unwrap();
    let source = repository().join("src");
    for entry in WalkDir::new(&source) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let module = path
            .strip_prefix(&source)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap();
        let own = place(module.trim_end_matches(".rs"))
            .unwrap_or_else(|| panic!("add `{module}` to ORDER"));
        for found in import.captures_iter(&fs::read_to_string(&path).unwrap()) {
            for imported in found
                .get(1)
                .or(found.get(2))
                .unwrap()
                .as_str()
                .split(',')
                .map(str::trim)
            {
                assert!(
                    place(imported).is_none_or(|other| other <= own),
                    "{} imports {imported}",
                    path.display()
                );
            }
        }
    }
}

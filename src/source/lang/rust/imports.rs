//! Rust's `use` and `mod`, and the files that their paths name. A path's parts are joined by dots.

use std::path::{Path, PathBuf};

use tree_sitter::Node;

use crate::source::ir::{Builder, NodeId};
use crate::source::lang::syntax::{children, children_of};
use crate::source::lang::{Files, TestModule};

pub(super) fn lower(builder: &mut Builder, tree: Node, prefix: &str) {
    let extended = |written: &str| {
        let parts = prefix.split('.').chain(written.split("::").map(str::trim));
        let parts = parts.filter(|part| !matches!(*part, "" | "*")).enumerate();
        parts
            .filter(|&(place, part)| place == 0 || part != "self")
            .map(|(_, part)| part)
            .collect::<Vec<_>>()
            .join(".")
    };
    builder.at(tree, |builder| {
        match tree.kind() {
            "use_list" => children(tree)
                .into_iter()
                .for_each(|inner| lower(builder, inner, prefix)),
            "scoped_use_list" => {
                let prefix = extended(builder.source_of(tree, "path"));
                children_of(tree, "list")
                    .into_iter()
                    .for_each(|inner| lower(builder, inner, &prefix));
            }
            "use_wildcard" => builder.import_all(&extended(builder.source(tree))),
            kind => {
                let is_renamed = kind == "use_as_clause";
                let path = extended(if is_renamed {
                    builder.source_of(tree, "path")
                } else {
                    builder.source(tree)
                });
                let (module, member) = path
                    .rsplit_once('.')
                    .map_or((&*path, None), |(module, last)| (module, Some(last)));
                let import = builder.import(module, member);
                let alias = is_renamed.then(|| builder.source_of(tree, "alias"));
                builder.declare(alias.or(member).unwrap_or(module), import);
            }
        }
        NodeId::UNSET
    });
}

/// The items of a module that is written inline are lowered as its file's own.
pub(super) fn declare_module(builder: &mut Builder, name: &str, is_inline: bool) {
    let path = if is_inline {
        "self".into()
    } else {
        format!("self.{name}")
    };
    let import = builder.import(&path, None);
    builder.declare(name, import);
}

pub(super) fn locate(files: &Files, from: &Path, module: &str) -> Vec<PathBuf> {
    let first_of = |folder: &Path, names: &[&str]| {
        names
            .iter()
            .find_map(|name| files.existing(&folder.join(name)))
    };
    let root_in = |folder: &Path| first_of(folder, &["lib.rs", "main.rs"]);
    let file_of = |folder: &Path| {
        files
            .existing(&folder.with_extension("rs"))
            .or_else(|| first_of(folder, &["mod.rs"]))
    };
    let own = folder_of(from);
    let mut parts = module.split('.').map(|part| part.trim_start_matches("r#"));
    let mut folder = match parts.next().unwrap_or_default() {
        "self" => Some(own),
        "super" => Some(own.join("..")),
        "crate" => files
            .folders_above(from)
            .into_iter()
            .find(|folder| root_in(folder).is_some()),
        name => Some(own.join(name))
            .filter(|inner| file_of(inner).is_some())
            .or_else(|| crate_named(files, name)),
    };
    for part in parts {
        folder = folder.map(|folder| folder.join(if part == "super" { ".." } else { part }));
    }
    let folder = folder.map(|folder| crate::os::paths::tidy(&folder));
    folder
        .and_then(|folder| file_of(&folder).or_else(|| root_in(&folder)))
        .into_iter()
        .collect()
}

/// Where a file's own modules are.
fn folder_of(file: &Path) -> PathBuf {
    let fronts = ["mod.rs", "lib.rs", "main.rs"];
    match fronts.iter().any(|name| file.ends_with(name)) {
        true => file.join(".."),
        false => file.with_extension(""),
    }
}

pub(super) fn test_modules<'t>(file: &Path, text: &'t str) -> Vec<TestModule<'t>> {
    let declared = |start: usize| {
        let (declaration, _) = text.get(start..)?.split_once([';', '{'])?;
        let [.., "mod", name] = declaration.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let path = crate::os::paths::tidy(&folder_of(file).join(name));
        Some(TestModule { path, declaration })
    };
    let starts = memchr::memmem::find_iter(text.as_bytes(), "#[cfg(test)]");
    starts.filter_map(declared).collect()
}

/// The source folder of a crate of the workspace.
fn crate_named(files: &Files, name: &str) -> Option<PathBuf> {
    let library_name = |manifest: &serde_json::Value| {
        let name = |table: &str| manifest[table]["name"].as_str();
        Some(name("lib").or(name("package"))?.replace('-', "_"))
    };
    let source = files.package("Cargo.toml", library_name, name)?.join("src");
    files.existing(&source.join("lib.rs")).map(|_| source)
}

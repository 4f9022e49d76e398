//! Imports and exports, in both module systems, and the files that they name.

use std::path::{Path, PathBuf};

use oxc_ast::ast::{ExportDefaultDeclarationKind, ImportDeclarationSpecifier, ModuleDeclaration};
use serde_json::Value;

use super::expressions::expression;
use super::{declaration, definitions, types};
use crate::source::ir::{Builder, NodeId};
use crate::source::lang::Files;

/// How many `extends` of a tsconfig are followed.
const LONGEST_INHERITANCE: usize = 4;

pub(super) fn lower(builder: &mut Builder, node: &ModuleDeclaration) {
    match node {
        ModuleDeclaration::ImportDeclaration(import) => {
            for specifier in import.specifiers.iter().flatten() {
                let member = match specifier {
                    ImportDeclarationSpecifier::ImportSpecifier(it) => {
                        Some(it.imported.name().as_str())
                    }
                    ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default"),
                    ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
                };
                let value = builder.import(&import.source.value, member);
                builder.declare(&specifier.local().name, value);
            }
        }
        ModuleDeclaration::ExportDeclaration(it) => _ = declaration(builder, &it.declaration),
        ModuleDeclaration::ExportDefaultDeclaration(it) => {
            let value = default_export(builder, &it.declaration);
            builder.declare("default", value);
        }
        ModuleDeclaration::ExportNamedDeclaration(export) => {
            let specifiers = export.specifiers.iter();
            for renamed in specifiers.filter(|it| it.local.name() != it.exported.name()) {
                let value = builder.read(&renamed.local.name());
                builder.declare(&renamed.exported.name(), value);
            }
        }
        ModuleDeclaration::ExportFromDeclaration(export) => {
            for specifier in &export.specifiers {
                let value = builder.import(&export.source.value, Some(&specifier.local.name()));
                builder.declare(&specifier.exported.name(), value);
            }
        }
        ModuleDeclaration::ExportAllDeclaration(export) => match &export.exported {
            Some(alias) => {
                let module = builder.import(&export.source.value, None);
                builder.declare(&alias.name(), module);
            }
            None => builder.import_all(&export.source.value),
        },
        ModuleDeclaration::TSExportAssignment(_)
        | ModuleDeclaration::TSNamespaceExportDeclaration(_) => {}
    }
}

fn default_export(builder: &mut Builder, node: &ExportDefaultDeclarationKind) -> NodeId {
    builder.covering(node, |builder| match node {
        ExportDefaultDeclarationKind::FunctionDeclaration(it) => {
            definitions::declare_function(builder, it)
        }
        ExportDefaultDeclarationKind::ClassDeclaration(it) => definitions::class(builder, it),
        ExportDefaultDeclarationKind::TSInterfaceDeclaration(it) => types::interface(builder, it),
        _ => (node.as_expression()).map_or(NodeId::UNSET, |it| expression(builder, it)),
    })
}

/// CommonJS: `module.exports = …` and `exports.name = …`.
pub(super) fn export_by_assignment(builder: &mut Builder, target: &str, value: NodeId) {
    match target
        .strip_prefix("module.")
        .unwrap_or(target)
        .strip_prefix("exports")
    {
        Some("") => builder.declare("default", value),
        Some(member) if member.starts_with('.') => builder.declare(&member[1..], value),
        _ => {}
    }
}

pub(super) fn locate(files: &Files, from: &Path, module: &str) -> Vec<PathBuf> {
    let folders = files.folders_above(from);
    let bases =
        if module.starts_with('.') {
            vec![from.join("..").join(module)]
        } else {
            let configs = folders.iter().flat_map(|folder| {
                ["tsconfig.json", "jsconfig.json"].map(|name| folder.join(name))
            });
            let mut bases = configs
                .filter_map(|config| files.existing(&config))
                .take(1)
                .flat_map(|config| with_references(files, config))
                .flat_map(|config| aliased(files, config, module))
                .collect::<Vec<_>>();
            // Bundlers give these two prefixes the same meaning, from configs that are programs.
            if let Some(below_root) = module.strip_prefix("@/").or(module.strip_prefix("~/")) {
                bases.extend(folders.iter().flat_map(|folder| {
                    [folder.join(below_root), folder.join("src").join(below_root)]
                }));
            }
            bases.extend(in_workspace(files, module));
            bases
        };
    bases
        .iter()
        .find_map(|base| file_at(files, base))
        .into_iter()
        .collect()
}

fn file_at(files: &Files, base: &Path) -> Option<PathBuf> {
    let written = crate::os::paths::tidy(base).to_string_lossy().into_owned();
    let compiled = [".js", ".jsx", ".mjs", ".cjs"]
        .iter()
        .find_map(|extension| written.strip_suffix(extension));
    let stem = compiled.unwrap_or(&written);
    let endings = [
        ".ts",
        ".tsx",
        ".js",
        ".jsx",
        ".mts",
        ".mjs",
        ".cts",
        ".cjs",
        "/index.ts",
        "/index.tsx",
        "/index.js",
        "",
    ];
    endings
        .iter()
        .find_map(|ending| files.existing(Path::new(&format!("{stem}{ending}"))))
}

/// A tsconfig may leave its options to the ones that it refers to.
fn with_references(files: &Files, config: PathBuf) -> Vec<PathBuf> {
    let data = files.data(&config);
    let references = data["references"].as_array().into_iter().flatten();
    let paths =
        references.filter_map(|it| files.existing(&config.join("..").join(it["path"].as_str()?)));
    std::iter::once(config.clone()).chain(paths).collect()
}

/// Where `paths` and `baseUrl` send a module's name.
fn aliased(files: &Files, config: PathBuf, module: &str) -> Vec<PathBuf> {
    let parent = |(path, config): &(PathBuf, std::sync::Arc<Value>)| {
        let name = config["extends"].as_str()?;
        let path = path
            .join("..")
            .join(format!("{}.json", name.trim_end_matches(".json")));
        Some((crate::os::paths::tidy(&path), files.data(&path)))
    };
    let first = (config.clone(), files.data(&config));
    let chain: Vec<_> = std::iter::successors(Some(first), parent)
        .take(LONGEST_INHERITANCE)
        .collect();
    let option = |name: &str| {
        let mut options = chain
            .iter()
            .map(|(path, config)| (path.join(".."), &config["compilerOptions"][name]));
        options.find(|(_, value)| !value.is_null())
    };
    let base_url = option("baseUrl").and_then(|(folder, url)| Some(folder.join(url.as_str()?)));
    let mut found = Vec::new();
    if let Some((folder, Value::Object(paths))) = option("paths") {
        for (pattern, targets) in paths.iter().rev() {
            let matched = match pattern.split_once('*') {
                Some((start, end)) => module
                    .strip_prefix(start)
                    .and_then(|rest| rest.strip_suffix(end)),
                None => (pattern == module).then_some(""),
            };
            let targets = targets
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            let targets = targets.filter_map(|target| Some(target.replace('*', matched?)));
            found.extend(targets.map(|target| base_url.as_ref().unwrap_or(&folder).join(target)));
        }
    }
    found.extend(base_url.map(|folder| folder.join(module)));
    found
}

/// The source of a package of the same monorepo.
fn in_workspace(files: &Files, module: &str) -> Vec<PathBuf> {
    let segments: Vec<&str> = module.split('/').collect();
    let Some((package, inside)) =
        segments.split_at_checked(1 + usize::from(module.starts_with('@')))
    else {
        return Vec::new();
    };
    let name_in = |manifest: &Value| manifest["name"].as_str().map(str::to_owned);
    let (folder, inside) = (
        files.package("package.json", name_in, &package.join("/")),
        inside.join("/"),
    );
    let bases = folder
        .into_iter()
        .flat_map(|it| [it.join("src").join(&inside), it.join(&inside)]);
    bases.collect()
}

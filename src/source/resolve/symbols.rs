//! What a global name or an import means.

use itertools::Itertools;

use std::path::Path;

use super::{FunctionRef, Module, Program, Resolver, Site};
use crate::source::ir::Op;
use crate::source::lang::is_word;

/// What a name stands for, once every import on the way has been followed.
#[derive(Clone, Copy)]
pub(in crate::source) enum Symbol<'p> {
    /// The value that the project gives it.
    Defined(Site<'p>),
    Module(&'p Module),
    /// The dotted path of something in a library, or of a built-in.
    External(&'p str),
}

/// Imports that only pass a name on could form a circle.
const LONGEST_REEXPORT: usize = 16;

impl<'p> Program<'p> {
    /// The files that an import node names.
    pub(super) fn named_by(&self, import: Site<'p>) -> Vec<&'p Module> {
        let Op::Import { module, member } = import.op() else {
            return Vec::new();
        };
        let inner = member.as_deref().map(|member| self.joined(module, member));
        let names = std::iter::once(&**module).chain(inner);
        names
            .flat_map(|name| self.imported(import.unit.module, name).to_vec())
            .collect()
    }

    pub(super) fn joined(&self, path: &'p str, member: &'p str) -> &'p str {
        let dot = if path.ends_with('.') { "" } else { "." };
        self.paths.get((path, member), || {
            self.arena.alloc_str(&[path, dot, member].concat())
        })
    }
}

impl<'p> Resolver<'p> {
    /// What a name, an import or a member of a module means. Any other node is no symbol.
    pub fn symbol(&self, site: Site<'p>) -> Option<Symbol<'p>> {
        let mut symbol = self.step(site)?;
        for _ in 0..LONGEST_REEXPORT {
            let Symbol::Defined(value) = symbol else {
                break;
            };
            match value.origin().op() {
                Op::Import { .. } | Op::Name(_) => symbol = self.step(value.origin())?,
                _ => break,
            }
        }
        Some(symbol)
    }

    /// The path of the text file that a bundler imports as a string, as `import p from "./p.md"` does.
    pub fn imported_text(&self, site: Site<'p>) -> Option<&'p str> {
        let Symbol::External(path) = self.symbol(site.origin())? else {
            return None;
        };
        let file = path
            .strip_prefix(['.', '@', '~'])?
            .trim_start_matches('.')
            .strip_prefix('/')?;
        let file = file.trim_end_matches("?raw").trim_start_matches("../");
        let is_text = Path::new(file).extension().is_some_and(|it| it != "json");
        let found = is_text.then(|| {
            self.program
                .files
                .template(&site.unit.module.path, Path::new(file))
        });
        found.flatten().map(|_| file)
    }

    fn step(&self, site: Site<'p>) -> Option<Symbol<'p>> {
        let from = site.unit.module;
        match site.op() {
            Op::Name(name) => Some(self.free_name(site, name)),
            Op::Import { module, member } => Some(self.import(from, module, member.as_deref())),
            Op::Field(base, name) => match super::with_stack(|| {
                self.symbol(site.to(*base).origin())
            })? {
                Symbol::Module(module) => self.member_of_module(module, name),
                Symbol::External(path) => Some(Symbol::External(self.program.joined(path, name))),
                Symbol::Defined(_) => None,
            },
            _ => None,
        }
    }

    fn free_name(&self, site: Site<'p>, name: &'p str) -> Symbol<'p> {
        let from = site.unit.module;
        // A closure may name a variable that its enclosing function binds further down.
        let mut enclosing = site.function().outwards().skip(1);
        let later = enclosing.find_map(|function| function.variable(name));
        let later = later.filter(|later| !is_use_of(*later, name));
        let literal = || {
            let is_receiver = from.library.receiver.as_deref() == Some(name);
            let mut functions = site.function().outwards().filter(|_| is_receiver);
            functions.find_map(FunctionRef::literal)
        };
        if let Some(value) = later.or_else(literal).or_else(|| self.global(from, name)) {
            return Symbol::Defined(value);
        }
        let as_crate = from
            .library
            .paths_need_no_import
            .then(|| self.program.imported(from, name));
        match as_crate.and_then(|found| found.first().copied()) {
            Some(module) => Symbol::Module(module),
            None => Symbol::External(name),
        }
    }

    /// What a dotted path names, whose start may be a module that no import has brought in.
    pub(super) fn at_path(&self, from: &'p Module, path: &'p str) -> Option<Site<'p>> {
        let Some((outer, name)) = path.rsplit_once('.') else {
            return self.global(from, path);
        };
        let found = match self.global(from, outer).and_then(|it| self.symbol(it)) {
            Some(Symbol::Module(module)) => self.member_of_module(module, name)?,
            _ => self.import(from, outer, Some(name)),
        };
        match found {
            Symbol::Defined(value) => Some(value),
            _ => None,
        }
    }

    fn import(&self, from: &'p Module, path: &'p str, member: Option<&'p str>) -> Symbol<'p> {
        let home = self.module_at(from, path);
        let Some(member) = member else {
            return home.map_or(Symbol::External(path), Symbol::Module);
        };
        let inner = self.program.joined(path, member);
        let as_module = || {
            self.program
                .imported(from, inner)
                .first()
                .map(|&module| Symbol::Module(module))
        };
        // `from . import tools` in a package's front file names a module, not itself.
        let found = home
            .filter(|&home| home != from)
            .and_then(|home| self.member_of_module(home, member));
        found.or_else(as_module).unwrap_or(match (home, member) {
            (Some(home), "default") => Symbol::Module(home),
            (None, "default") => Symbol::External(path),
            (Some(home), _) if home == from => self
                .global(from, member)
                .map_or(Symbol::External(inner), Symbol::Defined),
            _ => Symbol::External(inner),
        })
    }

    /// The file that a path names, or that holds the module which is written inline under it.
    fn module_at(&self, from: &'p Module, path: &'p str) -> Option<&'p Module> {
        let inline = || {
            let (outer, name) = path
                .rsplit_once('.')
                .filter(|_| from.library.paths_need_no_import)?;
            let value = self.global(self.module_at(from, outer)?, name)?;
            match value.op() {
                Op::Import {
                    module,
                    member: None,
                } => self
                    .program
                    .imported(value.unit.module, module)
                    .first()
                    .copied(),
                _ => None,
            }
        };
        self.program
            .imported(from, path)
            .first()
            .copied()
            .or_else(inline)
    }

    pub(super) fn member_of_module(&self, module: &'p Module, name: &'p str) -> Option<Symbol<'p>> {
        let inner = || {
            let path = self
                .program
                .joined(module.library.own_package.as_deref()?, name);
            let found = self.program.imported(module, path).first().copied();
            found.filter(|_| module.is_front() || module.library.paths_need_no_import)
        };
        // `module.exports = { name }`
        let exported = || {
            let all = self.global(module, "default")?.origin();
            let entry = all
                .entries()
                .iter()
                .find(|entry| entry.name().is_some_and(|key| **key == *name));
            Some(all.to(entry?.value))
        };
        let defined = self
            .global(module, name)
            .or_else(exported)
            .map(Symbol::Defined);
        defined.or_else(|| inner().map(Symbol::Module))
    }

    /// The last top-level version of a name that `module` can use without a qualifier.
    pub(super) fn global(&self, module: &'p Module, name: &'p str) -> Option<Site<'p>> {
        self.globals.get((module, name), || {
            let package = self.program.package(module);
            let others = package
                .iter()
                .skip(1)
                .filter(|other| other.may_declare(name));
            // A neighbour's imports are its own.
            let mut others = others
                .filter_map(|other| own_global(other, name))
                .filter(|value| !matches!(value.op(), Op::Import { .. }));
            own_global(module, name)
                .or_else(|| others.next())
                .or_else(|| {
                    let unit = module.unit(None);
                    let wildcards = unit.graph.wildcards.iter();
                    let sources = wildcards.flat_map(|&node| self.program.named_by(unit.at(node)));
                    let sources = sources.collect_vec().into_iter();
                    let found = sources.filter_map(|source| self.global(source, name));
                    // A source may only import the name itself, and from here.
                    found.find_or_first(|it| !matches!(it.op(), Op::Import { .. }))
                })
        })
    }
}

pub(super) fn own_global<'p>(module: &'p Module, name: &str) -> Option<Site<'p>> {
    let mut pieces = module.pieces_about(name).into_iter();
    let piece = pieces.rfind(|(_, piece)| piece.owner.is_none() && *piece.name == *name);
    let piece = piece.map(|(index, _)| index);
    if !module.may_declare(name) && piece.is_none() && name != "default" {
        return None;
    }
    let value = module.unit(piece).global(name)?;
    (!is_use_of(value, name)).then_some(value)
}

/// Whether a binding only changes a variable that is declared elsewhere.
fn is_use_of(binding: Site, name: &str) -> bool {
    matches!(binding.origin().op(), Op::Name(same) if **same == *name)
}

/// The parts of a name such as `client.messages.create`, with an imported first part spelled out.
pub(in crate::source) fn dotted_path(mut site: Site<'_>) -> Vec<&str> {
    const LONGEST: usize = 8;
    let mut path = Vec::new();
    while path.len() < LONGEST {
        match site.op() {
            Op::Field(base, name) => {
                path.push(&**name);
                site = site.to(*base);
            }
            Op::Call { callee: inner, .. } | Op::Index(inner, _) | Op::Typed(inner, _) => {
                site = site.to(*inner)
            }
            Op::Name(_) | Op::Variable { .. } => {
                let name = site.last_name().unwrap_or_default();
                let Some(Op::Import { module, member }) = import_of(site).map(Site::op) else {
                    path.push(name);
                    break;
                };
                let member = member.as_deref();
                path.extend(member.map(|member| if member == "default" { name } else { member }));
                path.extend(
                    module
                        .rsplit(|letter| !is_word(letter))
                        .filter(|part| !part.is_empty()),
                );
                break;
            }
            _ => break,
        }
    }
    path.reverse();
    path
}

/// The name under which another module defines what this name is bound to.
pub(in crate::source) fn imported_name(name: Site<'_>) -> Option<&str> {
    let is_name = matches!(name.op(), Op::Name(_) | Op::Variable { .. });
    match is_name.then(|| import_of(name))??.op() {
        Op::Import { member, .. } => member.as_deref().filter(|member| *member != "default"),
        _ => None,
    }
}

/// What a name was first given, which for an imported one is its import.
fn import_of(name: Site) -> Option<Site> {
    match name.op() {
        Op::Name(global) => Some(name.unit.module.unit(None).global(global)?.origin()),
        _ => Some(name.definition()),
    }
}

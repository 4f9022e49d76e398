//! The code that may mean a definition, under whatever name it is imported.

use itertools::Itertools;

use super::{Module, Program, Site};
use crate::source::form::{NodeId, Op, TOP_LEVEL};
use crate::source::lang::leading_word;

/// A member whose name is in more files is looked for only in those that also name its class.
pub(in crate::source) const COMMON_NAME: usize = 40;

/// A global of some file, or a member of one of its classes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::source) struct Definition {
    pub owner: Option<String>,
    pub name: String,
}

impl Definition {
    pub fn new(owner: Option<&str>, name: &str) -> Self {
        Self {
            owner: owner.map(str::to_owned),
            name: name.to_owned(),
        }
    }
}

impl Module {
    /// Whether it stands for its folder.
    pub fn is_front(&self) -> bool {
        let stem = self.path.file_stem().and_then(|stem| stem.to_str());
        self.library
            .front_files
            .iter()
            .any(|front| Some(front.as_str()) == stem)
    }

    /// The last word of an import of it.
    fn address(&self) -> &str {
        let named = match self.is_front() || self.library.package_is_one_scope {
            true => self.path.parent().and_then(|folder| folder.file_name()),
            false => self.path.file_stem(),
        };
        leading_word(named.and_then(|name| name.to_str()).unwrap_or_default())
    }

    /// Whether `address` stands in it as a part of a path.
    fn may_import(&self, address: &str) -> bool {
        self.occurrences(address).any(|span| {
            let (before, after) = (&self.text[..span.start], &self.text[span.end..]);
            before.ends_with(['/', '@'])
                || ["-", "/", ".", "::", " import", " as "]
                    .iter()
                    .any(|next| after.starts_with(next))
        })
    }
}

impl<'p> Program<'p> {
    /// The files that may use a definition in `home`, or pass it on, the likeliest first. `family`
    /// names a member's class and its bases.
    pub fn possible_users(
        &self,
        home: &'p Module,
        definition: &Definition,
        family: &[&str],
    ) -> Vec<&'p Module> {
        let (name, address) = (definition.name.as_str(), home.address());
        let users = match &definition.owner {
            Some(_) => {
                let is_kin = |module: &&Module| family.iter().any(|class| module.mentions(class));
                let (mut kin, others): (Vec<_>, Vec<_>) =
                    self.mentioning(home, name).into_iter().partition(is_kin);
                // A method may be called through an interface that its class never names.
                if others.len() <= COMMON_NAME || home.defines(definition) {
                    kin.extend(others);
                }
                kin
            }
            None if matches!(address, "" | "src") => self.mentioning(home, name),
            None => {
                let mut importers = self.mentioning(home, address);
                importers.retain(|module| module.may_import(address));
                importers
            }
        };
        let may_use = |module: &&Module| {
            name == "default"
                || module.mentions(name)
                || (definition.owner.is_none() && may_import_all(module))
        };
        self.package(home)
            .into_iter()
            .chain(users)
            .unique()
            .filter(may_use)
            .collect()
    }

    /// The expressions in `user` that may mean a definition in `home`.
    pub fn references(
        &self,
        user: &'p Module,
        home: &'p Module,
        definition: &Definition,
    ) -> Vec<Site<'p>> {
        let name = definition.name.as_str();
        let mut spellings = vec![name];
        if definition.owner.is_none() {
            let graph = user.unit(None).graph;
            let is_imported = |node: NodeId| match &graph[node].op {
                Op::Import {
                    member: Some(member),
                    module,
                } => **member == *name && self.imported(user, module).contains(&home),
                _ => false,
            };
            let bindings = graph.functions[TOP_LEVEL].bindings.iter();
            spellings.extend(
                bindings
                    .filter(|(_, node)| is_imported(**node))
                    .map(|(alias, _)| &**alias)
                    .sorted(),
            );
        }
        let is_use = |site: &Site<'p>| match site.op() {
            Op::Import { member, module } => {
                member.as_deref() == Some(name) && !self.imported(user, module).is_empty()
            }
            Op::Name(_) if definition.owner.is_some() => false,
            Op::Variable {
                is_member: false, ..
            } if site.definition().routine().id != TOP_LEVEL => false,
            _ => site
                .last_name()
                .is_some_and(|used| spellings.contains(&used)),
        };
        let parts = spellings
            .iter()
            .flat_map(|spelling| user.parts_with(spelling, |_, _| true));
        parts
            .unique()
            .flat_map(|part| user.unit(part).sites())
            .filter(is_use)
            .collect()
    }

    /// Whether `user` takes in every name of `home`.
    pub fn imports_all(&self, user: &'p Module, home: &'p Module) -> bool {
        let names_home = |op: &Op| matches!(op, Op::Import { module, .. } if self.imported(user, module).contains(&home));
        may_import_all(user) && {
            let graph = user.unit(None).graph;
            graph
                .wildcards
                .iter()
                .any(|&node| names_home(&graph[node].op))
        }
    }
}

fn may_import_all(module: &Module) -> bool {
    ["import *", "export *", "::*"]
        .iter()
        .any(|wildcard| module.holds(wildcard))
}

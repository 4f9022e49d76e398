//! Where a name is put to use, found by its spelling and only then by parsing.

use itertools::Itertools;

use super::{Module, Program, Site};
use crate::source::lang::leading_word;

/// Further uses of one name are left out.
const MOST_USES: usize = 4_000;
/// How far before a base's name the word `class` is looked for.
const LONGEST_HEADING: usize = 200;

impl<'p> Program<'p> {
    /// The calls and typed literals that use `name`, or a name that it is imported under.
    pub fn uses(&self, modules: &[&'p Module], name: &'p str) -> Vec<Site<'p>> {
        let in_each = modules.iter().flat_map(|&module| {
            self.uses
                .get(&(module, name), || uses_in(module, name).into())
                .to_vec()
        });
        in_each.take(MOST_USES).collect()
    }

    /// Whether a class at the top of `module` may have a base of this name.
    pub fn may_extend(&self, module: &'p Module, base: &'p str) -> bool {
        let is_in_heading = |before: &str, _: &str| {
            let start = before.floor_char_boundary(before.len().saturating_sub(LONGEST_HEADING));
            before[start..]
                .rsplit_once("class ")
                .is_some_and(|(_, rest)| !rest.is_empty() && !rest.contains([':', '{']))
        };
        self.extensions.get(&(module, base), || {
            module.parts_with(base, is_in_heading).contains(&None)
        })
    }
}

fn uses_in<'p>(module: &'p Module, name: &'p str) -> Vec<Site<'p>> {
    let is_use = |before: &str, after: &str| {
        let is_definition = ["def ", "class ", "fn ", "func "]
            .iter()
            .any(|word| before.ends_with(word));
        after.trim_start().starts_with(['(', '{', '<', '[', '?']) && !is_definition
    };
    let aliases = module
        .occurrences(name)
        .filter_map(|span| module.text[span.end..].strip_prefix(" as "));
    let names = std::iter::once(name)
        .chain(aliases.map(leading_word))
        .unique()
        .collect_vec();
    let parts = names
        .iter()
        .flat_map(|name| module.parts_with(name, is_use))
        .unique();
    parts
        .flat_map(|part| module.unit(part).sites())
        .filter(|site| site.used_name().is_some_and(|used| names.contains(&used)))
        .collect()
}

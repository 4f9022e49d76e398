//! `tool-name-clash`: two tools have one name.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::catalog::table::words_of;
use crate::catalog::{Catalog, Part, Tool};
use crate::finding::{Finding, Related};
use crate::rules::Rule;
use crate::text::humanize;

/// One finding for all the names that two servers share.
pub(crate) fn name_clashes(first: &Catalog, second: &Catalog) -> Option<Finding> {
    let firsts = first.names().enumerate().unique_by(|(_, name)| *name);
    let firsts: FxHashMap<_, _> = firsts.map(|(index, name)| (name, index)).collect();
    let places = second
        .names()
        .enumerate()
        .filter_map(|(index, name)| Some((name, *firsts.get(name)?, index)));
    let shared = places.unique_by(|(name, ..)| *name).collect_vec();
    let &(name, in_first, in_second) = shared.first()?;
    let names = shared.iter().map(|(name, ..)| *name);
    let tools = if shared.len() == 1 { "a tool" } else { "tools" };
    let message = format!(
        "`{}` and `{}` both have {tools} named {}",
        first.server,
        second.server,
        humanize::quoted_list(names.clone())
    );
    let prefixed = |catalog: &Catalog| format!("`{}_{name}`", words_of(&catalog.server).join("_"));
    let mut finding = second.finding(Rule::ToolNameClash, Part::Tool(in_second, "/name"), message);
    if first.server != second.server {
        finding.help += &format!(", as in {} and {}", prefixed(first), prefixed(second));
    }
    finding.related.push(Related {
        location: first.locate(Part::Tool(in_first, "/name")),
        message: format!("the other `{name}`"),
        excerpt: None,
    });
    finding.occurrences = shared.len();
    finding.identity = names.sorted().join(" ");
    Some(finding)
}

pub(super) fn duplicates(catalog: &Catalog) -> Vec<Finding> {
    // A provider's built-in tools have no schema, and several may have one type.
    let defined = catalog
        .tools
        .iter()
        .enumerate()
        .filter(|(_, tool)| !tool.schema().is_null());
    let repeated = defined.duplicates_by(|(_, tool)| tool.name());
    let finding = |(index, tool): (usize, &Tool)| {
        let message = format!(
            "`{}` lists two tools named `{}`",
            catalog.server,
            tool.name()
        );
        Finding {
            help: "rename or remove one: a model API rejects tools whose names are not unique"
                .to_owned(),
            identity: tool.name().to_owned(),
            ..catalog.finding(Rule::ToolNameClash, Part::Tool(index, "/name"), message)
        }
    };
    repeated.map(finding).collect()
}

//! `--hoist`: moves a parameter description that several tools repeat into the server's instructions.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;

use super::transform::{Removal, Size, Transform};
use crate::catalog::table::TABLE;
use crate::catalog::{Catalog, Tool, overlay, schema};

const FEWEST_TOOLS: usize = 3;
const HEADING: &str = "Tool parameters that have no description of their own:";

struct Repeat {
    parameter: String,
    description: String,
    tools: Vec<usize>,
    /// Its line in the instructions.
    line: String,
}

/// Returns the text that it added to the instructions.
pub(super) fn hoist(catalog: &mut Catalog, removals: &mut Vec<Removal>) -> Option<String> {
    let mut repeats = repeats(&catalog.tools);
    repeats.sort_by_key(|repeat| Reverse(repeat.description.len() * (repeat.tools.len() - 1)));
    let own = catalog.instructions.as_deref();
    let (mut tools, mut hoisted, mut moved) =
        (catalog.tools.clone(), HEADING.to_owned(), Vec::new());
    for repeat in repeats {
        // A client that cuts long instructions would lose the text altogether.
        let length = overlay::instructions(own, &hoisted).len() + repeat.line.len();
        let saved = repeat.description.len() * repeat.tools.len();
        if length > TABLE.budget.instruction_bytes || saved <= repeat.line.len() {
            continue;
        }
        hoisted += &repeat.line;
        for &index in &repeat.tools {
            let properties = format!("{}/properties", tools[index].schema_pointer());
            let parameter = schema::child(&properties, &repeat.parameter);
            schema::remove(&mut tools[index].json, &parameter, "description");
        }
        let names = repeat.tools.iter().map(|&index| tools[index].name());
        moved.push(Removal {
            transform: Transform::Hoist,
            tools: names.map(str::to_owned).collect(),
            parameter: repeat.parameter,
            text: repeat.description,
        });
    }
    let saving = Size::of_tools(&catalog.tools, None).less(Size::of_tools(&tools, Some(&hoisted)));
    if saving.bytes == 0 || saving.tokens == 0 {
        return None;
    }
    catalog.instructions = Some(overlay::instructions(own, &hoisted));
    catalog.tools = tools;
    removals.extend(moved);
    Some(hoisted)
}

fn repeats(tools: &[Tool]) -> Vec<Repeat> {
    let mut groups: IndexMap<(&str, Option<&str>), Vec<usize>> = IndexMap::new();
    for (index, tool) in tools.iter().enumerate() {
        for (name, parameter) in tool.parameters() {
            let key = (name.as_str(), parameter["description"].as_str());
            groups.entry(key).or_default().push(index);
        }
    }
    groups.retain(|(_, description), users| description.is_none() || users.len() >= FEWEST_TOOLS);
    let repeat = |(&(parameter, description), users): (&(&str, Option<&str>), &Vec<usize>)| {
        let description = description?;
        // Where another parameter of this name will be bare too, the line must say which it is for.
        let is_ambiguous = groups.keys().filter(|(name, _)| *name == parameter).count() > 1;
        let names = users.iter().map(|&index| tools[index].name()).join(", ");
        let scope = if is_ambiguous {
            format!(" (in {names})")
        } else {
            String::new()
        };
        Some(Repeat {
            parameter: parameter.to_owned(),
            description: description.to_owned(),
            tools: users.clone(),
            line: format!("\n- {parameter}{scope}: {description}"),
        })
    };
    groups.iter().filter_map(repeat).collect()
}

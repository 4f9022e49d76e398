//! What differs between two starts of one server.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::Value;

use super::volatile_text;
use crate::cache::{Edit, EditKind, edits_between};
use crate::catalog::{Catalog, Part};
use crate::finding::{Excerpt, Finding, Related};
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::text::humanize;
use crate::text::volatile::Volatile;

pub(crate) fn unstable(first: &Catalog, second: &Catalog) -> Vec<Finding> {
    // One cause usually shows in many tools.
    let mut causes: IndexMap<Rule, Finding> = IndexMap::new();
    for (index, tool) in first.tools.iter().enumerate() {
        let Some(again) = second
            .tools
            .iter()
            .find(|other| other.name() == tool.name())
        else {
            continue;
        };
        let [old, new] = [tool, again].map(|tool| Value::from(tool.description()));
        let in_description = edits_between(&old, &new, &tool.description_pointer());
        let in_schema = edits_between(tool.schema(), again.schema(), tool.schema_pointer());
        for edit in in_description.iter().chain(&in_schema) {
            let holder = format!("`{}`", tool.name());
            let mut finding = explain(first, Part::Tool(index, &edit.field), &holder, edit);
            finding.occurrences = 0;
            causes.entry(finding.rule).or_insert(finding).occurrences += 1;
        }
    }
    let mut findings = causes.into_values().collect_vec();
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.occurrences > 1)
    {
        let others = humanize::count(finding.occurrences - 1, "other place");
        finding
            .details
            .push(format!("the same happens in {others}"));
    }
    findings.extend(changed_list(first, second));
    let instructions = [first, second].map(|catalog| Value::from(catalog.instructions.clone()));
    let edits = edits_between(&instructions[0], &instructions[1], "");
    let edits = edits.iter().unique_by(|edit| edit.edit_kind);
    findings.extend(edits.map(|edit| explain(first, Part::Instructions, "the instructions", edit)));
    findings
}

fn changed_list(first: &Catalog, second: &Catalog) -> Option<Finding> {
    let only_in = |one: &'_ Catalog, other: &Catalog| {
        let names = one.names().filter(|name| !other.names().contains(name));
        names.map(str::to_owned).collect_vec()
    };
    let unsteady = [only_in(first, second), only_in(second, first)].concat();
    let (rule, what, help) = if !unsteady.is_empty() {
        (
            Rule::ToolSetChanged,
            format!(
                "{} on only one of two starts",
                humanize::quoted_list(unsteady)
            ),
            "list the same tools every time, and check permission when a tool is called",
        )
    } else if first.names().ne(second.names()) {
        (
            Rule::ToolOrderChanged,
            "its tools in another order on its second start".to_owned(),
            "sort the tools in the server, or run `catalog lock --sort` and put `catalog serve` in front of it",
        )
    } else {
        return None;
    };
    let message = format!("`{}` listed {what}", first.server);
    Some(Finding {
        severity: Severity::Warning,
        layer: Some(Layer::Tools),
        help: help.to_owned(),
        identity: first.server.clone(),
        ..first.finding(rule, Part::Tools, message)
    })
}

fn explain(catalog: &Catalog, part: Part, holder: &str, edit: &Edit) -> Finding {
    let kind = match edit.edit_kind {
        EditKind::Volatile(kind) => kind,
        _ => Volatile::Random,
    };
    let base = volatile_text::finding(catalog, kind, part, String::new());
    let (rule, what, help) = match (edit.edit_kind, part) {
        (EditKind::Volatile(kind), _) => (kind.rule(), kind.noun(), base.help.as_str()),
        (EditKind::KeyOrder, _) => (
            Rule::UnsortedJson,
            "the order of keys",
            "serialise schemas in a fixed key order, or put `catalog serve` in front of the server",
        ),
        (EditKind::ItemOrder, _) => (
            Rule::UnorderedInPrefix,
            "the order of items",
            "sort the items in the server",
        ),
        (_, Part::Instructions) => (Rule::SystemChanged, "text", base.help.as_str()),
        _ => (Rule::ToolDefinitionChanged, "a value", base.help.as_str()),
    };
    let excerpt = |start: usize| {
        Some(Excerpt::around(
            &edit.values.as_ref()?[start],
            edit.spans[start].clone(),
        ))
    };
    Finding {
        rule,
        message: format!(
            "{what} in {holder} differs between two starts of `{}`",
            catalog.server
        ),
        help: help.to_owned(),
        excerpt: excerpt(0),
        label: "on the first start".to_owned(),
        related: vec![Related {
            location: base.location.clone(),
            message: "on the second".to_owned(),
            excerpt: excerpt(1),
        }],
        ..base
    }
}

//! What differs between two starts of one server.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::Value;

use super::volatile_text;
use crate::catalog::{Catalog, Part, schema};
use crate::excerpt::Excerpt;
use crate::finding::{Finding, Related};
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::{volatile, words};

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
        let description = [tool, again].map(|tool| Value::from(tool.description()));
        let mut differences =
            differences(tool.description_pointer(), &description[0], &description[1]);
        differences.extend(self::differences(
            tool.schema_pointer().to_owned(),
            tool.schema(),
            again.schema(),
        ));
        for difference in differences {
            let holder = format!("`{}`", tool.name());
            let mut finding = explain(
                first,
                Part::Tool(index, &difference.pointer),
                &holder,
                &difference,
            );
            finding.occurrences = 0;
            causes.entry(finding.rule).or_insert(finding).occurrences += 1;
        }
    }
    let mut findings = causes.into_values().collect_vec();
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.occurrences > 1)
    {
        let others = words::count(finding.occurrences - 1, "other place");
        finding
            .details
            .push(format!("the same happens in {others}"));
    }
    findings.extend(changed_list(first, second));
    let instructions = [first, second].map(|catalog| Value::from(catalog.instructions.clone()));
    for difference in differences(String::new(), &instructions[0], &instructions[1]) {
        findings.push(explain(
            first,
            Part::Instructions,
            "the instructions",
            &difference,
        ));
    }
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
            format!("{} on only one of two starts", words::quoted_list(unsteady)),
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

struct Difference<'a> {
    pointer: String,
    old: &'a Value,
    new: &'a Value,
}

/// The smallest values that differ, and the objects whose keys are in another order.
fn differences<'a>(pointer: String, old: &'a Value, new: &'a Value) -> Vec<Difference<'a>> {
    let (mut found, mut pending) = (Vec::new(), vec![Difference { pointer, old, new }]);
    while let Some(pair) = pending.pop() {
        let inner = |key: &str, old, new| Difference {
            pointer: schema::child(&pair.pointer, key),
            old,
            new,
        };
        match (pair.old, pair.new) {
            (Value::Object(old), Value::Object(new))
                if old.keys().sorted().eq(new.keys().sorted()) =>
            {
                pending.extend(
                    old.iter()
                        .rev()
                        .map(|(key, value)| inner(key, value, &new[key])),
                );
                found.extend(old.keys().ne(new.keys()).then_some(pair));
            }
            (Value::Array(old), Value::Array(new))
                if old.len() == new.len() && !is_shuffled(old, new) =>
            {
                let items = old.iter().zip(new).enumerate().rev();
                pending
                    .extend(items.map(|(index, (old, new))| inner(&index.to_string(), old, new)));
            }
            (old, new) => found.extend((old != new).then_some(pair)),
        }
    }
    found
}

fn is_shuffled(old: &[Value], new: &[Value]) -> bool {
    old != new && old.iter().counts() == new.iter().counts()
}

fn explain(catalog: &Catalog, part: Part, holder: &str, difference: &Difference) -> Finding {
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let (old, new) = (text(difference.old), text(difference.new));
    let at = old
        .bytes()
        .zip(new.bytes())
        .take_while(|(old, new)| old == new)
        .count();
    let at = old.floor_char_boundary(at);
    let pieces = |text: &str| {
        let pieces = text.split(|character: char| !character.is_alphanumeric());
        pieces.map(str::to_owned).sorted().collect_vec()
    };
    let is_reordered = pieces(&old) == pieces(&new);
    let varying = volatile::varying(&old, at, &new, at).filter(|_| !is_reordered);
    let kind = varying
        .as_ref()
        .map_or(volatile::Volatile::Random, |varying| varying.kind);
    let mut finding = volatile_text::finding(catalog, kind, part, String::new());
    let (rule, what, help) = match &varying {
        Some(_) => (kind.rule(), kind.noun(), finding.help.as_str()),
        None if difference.old == difference.new => (
            Rule::UnsortedJson,
            "the order of keys",
            "serialise schemas in a fixed key order, or put `catalog serve` in front of the server",
        ),
        None if is_reordered => (
            Rule::UnorderedInPrefix,
            "the order of items",
            "sort the items in the server",
        ),
        None if matches!(part, Part::Instructions) => {
            (Rule::SystemChanged, "text", finding.help.as_str())
        }
        None => (
            Rule::ToolDefinitionChanged,
            "a value",
            finding.help.as_str(),
        ),
    };
    (finding.rule, finding.help) = (rule, help.to_owned());
    finding.message = format!(
        "{what} in {holder} differs between two starts of `{}`",
        catalog.server
    );
    let word_end = |text: &str| {
        text[at..]
            .find([' ', ',', '\n'])
            .map_or(text.len(), |length| at + length)
    };
    let (old_span, new_span) = varying.map_or_else(
        || (at..word_end(&old), at..word_end(&new)),
        |value| (value.old, value.new),
    );
    finding.excerpt = Some(Excerpt::around(&old, old_span));
    finding.label = "on the first start".to_owned();
    finding.related.push(Related {
        location: finding.location.clone(),
        message: "on the second".to_owned(),
        excerpt: Some(Excerpt::around(&new, new_span)),
    });
    finding
}

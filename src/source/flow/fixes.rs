//! The edits that put an order right.

use super::taint::{Origin, Taint};
use crate::finding::{Edit, Fix};
use crate::source::facts::Disorder;
use crate::source::form::Op;

pub(super) fn fix(taint: &Taint) -> Option<Fix> {
    let (site, span) = (taint.site, taint.site.span());
    let insert = |at: usize, text: String| Edit {
        range: at..at,
        text,
    };
    match (taint.origin, site.op()) {
        (
            Origin::Order {
                source: Disorder::Hash | Disorder::Listing,
                can_sort,
            },
            _,
        ) => {
            let function = site.library().sort_function.as_ref()?;
            let is_shadowed = site.unit.module.occurrences(function).any(|name| {
                site.unit.module.text[name.end..].starts_with(" = ")
                    || site.unit.module.text[..name.start].ends_with("def ")
            });
            // A generator that is a call's only argument has that call's parentheses.
            let is_bare = !matches!(site.op(), Op::Variable { name, .. } if &**name == "[]")
                || site.source().starts_with('{');
            let edits = vec![
                insert(span.start, format!("{function}(")),
                insert(span.end, ")".to_owned()),
            ];
            Some(Fix {
                title: format!("wrap it in `{function}(…)`"),
                safe: can_sort && is_bare && !is_shadowed,
                edits,
            })
        }
        (Origin::Json { can_sort, .. }, Op::Call { arguments, .. }) => {
            let argument = site.library().sort_keys_argument.as_ref()?;
            let key = argument.split('=').next()?;
            let inside = site.source().strip_suffix(')')?.trim_end();
            let is_plain = arguments
                .iter()
                .all(|given| given.name().is_none_or(|name| **name != *key))
                && !inside.lines().next_back()?.contains('#');
            let text = if inside.ends_with(',') {
                format!(" {argument},")
            } else {
                format!(", {argument}")
            };
            is_plain.then(|| Fix {
                title: format!("add `{argument}`"),
                safe: can_sort,
                edits: vec![insert(span.start + inside.len(), text)],
            })
        }
        _ => None,
    }
}

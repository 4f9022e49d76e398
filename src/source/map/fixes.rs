//! The edits that put an order right, or ask for caching.

use super::facts::{Cause, Content, Disorder};
use super::sinks::Sink;
use crate::finding::{Edit, Fix};
use crate::rules::source::{Behaviour, Container, same_key};
use crate::source::ir::{Label, Op};
use crate::source::resolve::{Resolver, Site, Type, Usage};
use crate::source::shape::Part;

pub(super) fn fix<'p>(
    resolver: &Resolver<'p>,
    part: &Part<'p>,
    content: &Content,
    site: Option<Site<'p>>,
) -> Option<Fix> {
    let site = site.unwrap_or(part.atom.site);
    match content {
        Content::Varying(Cause::Order {
            source: source @ (Disorder::Hash | Disorder::Listing),
            ..
        }) => sort(resolver, site, *source),
        Content::Varying(Cause::Json { .. }) => sort_keys(resolver, site),
        _ => None,
    }
}

fn source(site: Site<'_>) -> &str {
    site.quoted().get(site.span()).unwrap_or_default()
}

fn insert(at: usize, text: String) -> Edit {
    Edit {
        range: at..at,
        text,
    }
}

fn sort<'p>(resolver: &Resolver<'p>, site: Site<'p>, disorder: Disorder) -> Option<Fix> {
    let (function, module) = (site.library().sort_function.as_ref()?, site.unit.module);
    let is_shadowed =
        !module.sections_with(function, Usage::Rebound).is_empty() || module.holds("import *");
    // A generator that is a call's only argument has that call's parentheses.
    let is_bare = site.last_name() != Some("[]") || source(site).starts_with('{');
    let is_sortable = match disorder {
        Disorder::Listing => site
            .used_name()
            .is_some_and(|name| site.library().sortable_listings.iter().any(|it| it == name)),
        _ => holds_text(resolver, site),
    };
    Some(Fix {
        title: format!("wrap it in `{function}(…)`"),
        safe: is_sortable && is_bare && !is_shadowed && is_only_iterated(resolver, site),
        edits: vec![
            insert(site.span().start, format!("{function}(")),
            insert(site.span().end, ")".to_owned()),
        ],
    })
}

/// Whether a set is known to hold only text, which can always be sorted.
fn holds_text<'p>(resolver: &Resolver<'p>, set: Site<'p>) -> bool {
    let is_joined = set
        .user()
        .and_then(|user| resolver.operands_of(user))
        .is_some_and(|(it, _)| it == Behaviour::Join);
    let items = resolver.items_of(set);
    is_joined
        || !items.is_empty()
            && items
                .iter()
                .all(|item| *item == Type::Container(Container::Text))
}

/// Whether a list may take an expression's place: it goes straight into a loop, or into a call
/// that reads it to its end. One that is kept in a variable may be used as a set or an iterator.
fn is_only_iterated<'p>(resolver: &Resolver<'p>, site: Site<'p>) -> bool {
    site.user().is_some_and(|user| match user.op() {
        Op::Element(_) => true,
        Op::Call { .. } => {
            let behaviour = resolver.operands_of(user).map(|(behaviour, _)| behaviour);
            matches!(
                behaviour,
                Some(
                    Behaviour::Join
                        | Behaviour::Enumerate
                        | Behaviour::List
                        | Behaviour::Zip
                        | Behaviour::Map
                        | Behaviour::Filter
                )
            )
        }
        _ => false,
    })
}

fn sort_keys<'p>(resolver: &Resolver<'p>, call: Site<'p>) -> Option<Fix> {
    let argument = call
        .library()
        .sort_keys_argument
        .as_ref()
        .filter(|_| matches!(call.op(), Op::Call { .. }))?;
    let key = argument.split('=').next()?;
    let is_plain = call
        .entries()
        .iter()
        .all(|given| given.name().is_none_or(|name| **name != *key));
    // Keys of mixed types cannot be sorted.
    let has_text_keys = resolver
        .types(call.to(call.entries().first()?.value))
        .contains(&Type::TextKeys);
    is_plain.then_some(Fix {
        title: format!("add `{argument}`"),
        safe: has_text_keys,
        edits: vec![appended(call, argument)?],
    })
}

/// Gives a call the argument that keeps a breakpoint on its newest block.
pub(super) fn marker(sink: Sink) -> Option<Fix> {
    let (sdk, call) = (sink.sdk()?, sink.site);
    let argument = sdk.marker_argument.get(call.unit.module.language.table)?;
    let key = argument.split(['=', ':']).next()?;
    let options = match call.library().bare_keys {
        true => call.to(call.entries().first()?.value),
        false => call,
    };
    let is_taken = |label: &Label| matches!(label, Label::Name(name) if same_key(name, key));
    let labels = || options.entries().iter().map(|entry| &entry.label);
    if !labels().any(|label| matches!(label, Label::Name(_))) || labels().any(is_taken) {
        return None;
    }
    Some(Fix {
        title: format!("add `{argument}`"),
        // Options that are spread into the call may hold anything.
        safe: labels().all(|label| matches!(label, Label::Name(_))),
        edits: vec![appended(options, argument)?],
    })
}

/// Adds a last entry to a call or a literal, on a line of its own if the others have theirs.
fn appended(list: Site, entry: &str) -> Option<Edit> {
    let (written, text) = (source(list), list.quoted());
    let inside = written.strip_suffix([')', '}'])?.trim_end();
    let last = list.to(list.entries().last()?.value).span().end;
    let rest = text.get(last..list.span().start + inside.len())?;
    // A comment would swallow it.
    if !matches!(rest.trim_matches([')', '"', '\'', '`', ' ']), "" | ",") {
        return None;
    }
    let line = inside.lines().next_back()?;
    let gap = match written[inside.len()..].contains('\n') {
        true => {
            let indent = written.lines().nth(1).unwrap_or(line);
            let end = if written.contains("\r\n") {
                "\r\n"
            } else {
                "\n"
            };
            format!(
                "{end}{}",
                &indent[..indent.len() - indent.trim_start().len()]
            )
        }
        false => " ".to_owned(),
    };
    let text = match inside.ends_with(',') {
        true => format!("{gap}{entry},"),
        false => format!(",{gap}{entry}"),
    };
    Some(insert(list.span().start + inside.len(), text))
}

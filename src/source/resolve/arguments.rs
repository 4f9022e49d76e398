//! Which of a call's arguments a parameter gets.

use super::{FunctionRef, Site};
use crate::source::ir::{Entry, Label, Takes};

#[derive(Clone, Copy)]
pub(in crate::source) enum Argument<'p> {
    Whole(Site<'p>),
    /// The parameter's default, which is written in the callee.
    Default(Site<'p>),
    /// The entry of this name in `**options`.
    Field(Site<'p>, &'p str),
    /// Any item of `*items`.
    Item(Site<'p>),
    /// One of the entries that `*rest` or `**rest` gathers.
    Gathered(Site<'p>, &'p Entry),
}

impl<'p> Argument<'p> {
    /// The expression that is the parameter's whole value.
    pub fn whole(self) -> Option<Site<'p>> {
        match self {
            Self::Whole(given) | Self::Default(given) => Some(given),
            _ => None,
        }
    }
}

/// What `call` may pass to the parameter of `function` at `index`.
pub(in crate::source) fn arguments_for<'p>(
    call: Site<'p>,
    function: FunctionRef<'p>,
    index: usize,
) -> Vec<Argument<'p>> {
    let parameters = &function.ir().parameters;
    let Some(parameter) = parameters.get(index) else {
        return Vec::new();
    };
    let entries = call.entries().iter();
    let positional = entries
        .clone()
        .filter(|entry| matches!(entry.label, Label::None | Label::Spread));
    let gathered = |entry| Argument::Gathered(call, entry);
    match parameter.takes {
        Takes::OtherPositions => {
            let rest = positional.enumerate();
            let rest =
                rest.filter(|(at, entry)| *at >= index || matches!(entry.label, Label::Spread));
            rest.map(|(_, entry)| gathered(entry)).collect()
        }
        Takes::OtherNames => {
            let is_left = |entry: &&Entry| match &entry.label {
                Label::Name(name) => parameters.iter().all(|own| own.name != *name),
                label => matches!(label, Label::SpreadNamed),
            };
            entries.filter(is_left).map(gathered).collect()
        }
        Takes::One => {
            let takes_position = parameters[..index]
                .iter()
                .all(|own| own.takes == Takes::One);
            let mut plain = positional
                .clone()
                .take_while(|entry| matches!(entry.label, Label::None));
            let by_name = entries
                .clone()
                .find(|entry| entry.name() == Some(&parameter.name));
            if let Some(entry) = by_name.or(plain.nth(index).filter(|_| takes_position)) {
                return vec![Argument::Whole(call.to(entry.value))];
            }
            let spread = entries.filter_map(|entry| match entry.label {
                Label::Spread => Some(Argument::Item(call.to(entry.value))),
                Label::SpreadNamed => Some(Argument::Field(call.to(entry.value), &parameter.name)),
                _ => None,
            });
            let default = parameter
                .default
                .map(|node| Argument::Default(function.unit.at(node)));
            spread.chain(default).collect()
        }
    }
}

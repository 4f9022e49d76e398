//! The types of what a call gives.

use super::types::{Search, Type};
use super::{Callee, FunctionRef, Resolver, Site, Target};
use crate::rules::source::{Behaviour, Container};
use crate::source::ir::{Kind, Op};
use itertools::Itertools;

impl<'p> Resolver<'p> {
    pub fn result_of(&self, function: FunctionRef<'p>) -> Vec<Type<'p>> {
        self.returned(function, Search::Local)
    }

    pub(super) fn returned(&self, function: FunctionRef<'p>, search: Search) -> Vec<Type<'p>> {
        let returns = function.ir().header.returns.as_ref();
        let declared = returns.map(|returns| match &*returns.word {
            "Self" => Vec::from_iter(self.class_of(function).map(Type::Instance)),
            _ => self.declared(function.unit, returns),
        });
        let inferred = || {
            self.types_of(function.unit.at(function.ir().result), search)
                .to_vec()
        };
        self.or_inferred(declared.unwrap_or_default(), search, inferred)
    }

    pub(super) fn result_types(&self, call: Site<'p>, search: Search) -> Vec<Type<'p>> {
        match self.callee_of(call, search) {
            Callee::Project {
                targets,
                is_guess: false,
            } => {
                let types = |target: &Target<'p>| match *target {
                    Target::Function(function) => self.returned(function, search),
                    Target::Class(class) => vec![Type::Exact(class)],
                };
                targets.iter().flat_map(types).collect()
            }
            Callee::Library { behaviour, subject } => {
                self.library_types(call, behaviour, subject, search)
            }
            Callee::Variant(class) => vec![Type::Exact(class)],
            Callee::External => {
                let wrapped = call.wrapped().map(Type::Function);
                std::iter::once(Type::Foreign).chain(wrapped).collect()
            }
            _ => Vec::new(),
        }
    }

    fn library_types(
        &self,
        call: Site<'p>,
        behaviour: Behaviour,
        subject: Option<Site<'p>>,
        search: Search,
    ) -> Vec<Type<'p>> {
        use Behaviour as B;
        let same = || {
            subject
                .map(|it| self.types_of(it, search).to_vec())
                .unwrap_or_default()
        };
        let last = call.entries().last().map(|entry| call.to(entry.value));
        let of_last = || {
            last.map(|it| self.types_of(it, search).to_vec())
                .unwrap_or_default()
        };
        let callback = last.and_then(|last| last.origin().as_function());
        let result = callback.map(|function| function.unit.at(function.ir().result));
        let holding = |container, items: Option<Type<'p>>| {
            std::iter::once(Type::Container(container))
                .chain(items)
                .collect_vec()
        };
        let items = subject.map(Type::ItemsOf);
        match behaviour {
            B::Same | B::Copy | B::Setter | B::Slice | B::Concat | B::Tuple => same(),
            B::Appended => [same(), Vec::from_iter(last.map(Type::Holds))].concat(),
            B::Last => of_last(),
            B::Either => [same(), of_last()].concat(),
            B::List
            | B::Sorted
            | B::Reversed
            | B::Filter
            | B::Values
            | B::Pairs
            | B::Enumerate
            | B::Skip
            | B::Sort
            | B::Keys
            | B::Split => holding(Container::List, items),
            B::Set => holding(Container::HashSet, items),
            B::HashMap => holding(Container::HashMap, items),
            B::Tree => holding(Container::TreeMap, items),
            B::Record => {
                // `new Map([[key, value]])`
                let pairs = subject.map(|it| self.item_types(it, search));
                let values = pairs.into_iter().flatten().filter_map(second_of_pair);
                let own = holding(Container::Map, Some(Type::Literal(call)));
                own.into_iter().chain(values.map(Type::Holds)).collect()
            }
            B::Get | B::Item | B::First | B::Final | B::Remove | B::Default => subject
                .map(|it| self.item_types(it, search))
                .unwrap_or_default(),
            B::Map | B::FlatMap => holding(Container::List, result.map(Type::Holds)),
            B::Fill if result.is_none() => [same(), of_last()].concat(),
            B::Fill | B::MapOrThen | B::Then | B::ThenOr | B::Produce | B::When => {
                let direct = result.map(|result| self.types_of(result, search).to_vec());
                let objects = direct
                    .into_iter()
                    .flatten()
                    .filter(|found| behaviour != B::MapOrThen || found.class().is_some());
                objects.chain(result.map(Type::Holds)).collect()
            }
            B::Text
            | B::Join
            | B::Format
            | B::Printf
            | B::Render
            | B::Replace
            | B::ReplaceMatches
            | B::Substitute
            | B::RenderText
            | B::Json
            | B::Read => {
                vec![Type::Container(Container::Text)]
            }
            _ => Vec::new(),
        }
    }
}

fn second_of_pair(found: Type<'_>) -> Option<Site<'_>> {
    let Type::Literal(pair) = found else {
        return None;
    };
    match pair.op() {
        Op::Collection {
            kind: Kind::List | Kind::Tuple,
            entries,
            ..
        } if let [_, second] = &entries[..] => Some(pair.to(second.value)),
        _ => None,
    }
}

//! The types that an annotation stands for.

use super::symbols::Symbol;
use super::types::{Declared, Search, Type};
use super::{ClassRef, Resolver, Site, Unit};
use crate::rules::source::Container;
use crate::source::ir::{self, Op};

impl<'p> Resolver<'p> {
    /// Declared types, with the inferred ones where the declaration leaves the implementation open.
    pub(super) fn or_inferred(
        &self,
        mut declared: Vec<Type<'p>>,
        search: Search,
        inferred: impl FnOnce() -> Vec<Type<'p>>,
    ) -> Vec<Type<'p>> {
        let is_vague = |found: &Type<'p>| match *found {
            Type::Instance(class) => {
                class.ir().is_interface && class.unit.module.library.structural_types
            }
            Type::Container(container) => !matches!(container, Container::Text | Container::Number),
            Type::Of(Declared(unit, items)) => unit.module.library.container(&items.word).is_none(),
            Type::Foreign | Type::TextKeys => true,
            _ => false,
        };
        if declared.is_empty() {
            return inferred();
        }
        if search != Search::Local && declared.iter().all(is_vague) {
            declared.extend(
                inferred()
                    .into_iter()
                    .filter(|found| !matches!(found, Type::Container(_))),
            );
        }
        declared
    }

    /// The container of the language that a type names, unless the project has a class of that name.
    pub fn container_named(&self, unit: Unit<'p>, declared: &ir::Type) -> Option<Container> {
        let container = unit.module.library.container(&declared.word)?;
        let may_be_own =
            container == Container::Text && declared.word.starts_with(char::is_uppercase);
        let own = may_be_own
            .then(|| self.class_at(unit.at(declared.path)))
            .flatten();
        own.is_none_or(|it| it.ir().alias_of.is_some())
            .then_some(container)
    }

    pub(super) fn declared(&self, unit: Unit<'p>, declared: &'p ir::Type) -> Vec<Type<'p>> {
        let library = unit.module.library;
        let is_number =
            |inner: &ir::Type| library.container(&inner.word) == Some(Container::Number);
        match self.container_named(unit, declared) {
            _ if declared.is_union() => {
                let alternatives = declared.arguments.iter();
                alternatives
                    .flat_map(|it| self.declared(unit, it))
                    .collect()
            }
            _ if *declared.word == *ir::Type::PAYLOAD => {
                self.payload(unit.at(declared.path)).unwrap_or_default()
            }
            Some(Container::Wrapper) => declared
                .arguments
                .first()
                .map(|inner| self.declared(unit, inner))
                .unwrap_or_default(),
            Some(Container::HashSet)
                if library.numbers_hash_alike && declared.arguments.iter().any(is_number) =>
            {
                vec![Type::Container(Container::List)]
            }
            Some(container) => {
                let items = declared
                    .arguments
                    .last()
                    .map(|inner| Type::Of(Declared(unit, inner)));
                let has_text_keys = matches!(&declared.arguments[..], [key, _] if library.container(&key.word) == Some(Container::Text));
                std::iter::once(Type::Container(container))
                    .chain(has_text_keys.then_some(Type::TextKeys))
                    .chain(items)
                    .collect()
            }
            None => match self.class_at(unit.at(declared.path)) {
                Some(class) => {
                    let alias = class.ir().alias_of.as_ref();
                    let container = alias.filter(|alias| library.container(&alias.word).is_some());
                    let mut types = container
                        .map(|alias| self.alias_types(class, alias))
                        .unwrap_or_default();
                    types.push(Type::Instance(class));
                    types
                }
                None => match self.symbol(unit.at(declared.path).origin()) {
                    Some(Symbol::External(path))
                        if path.contains('.') && !library.is_untyped(path) =>
                    {
                        vec![Type::Foreign]
                    }
                    _ => Vec::new(),
                },
            },
        }
    }

    /// The types of a field that is declared with its class's only type parameter, as `state` of a `Context<State>`.
    pub(super) fn generic_field(&self, field: Site<'p>) -> Option<Vec<Type<'p>>> {
        let &Op::Field(object, _) = field.op() else {
            return None;
        };
        let Declared(unit, applied) = self.annotation(field.to(object))?;
        let [argument] = &applied.arguments[..] else {
            return None;
        };
        let Declared(home, own) = self.annotation(field)?;
        let is_parameter = own.arguments.is_empty()
            && !matches!(self.symbol(home.at(own.path).origin()), Some(Symbol::External(path)) if path.contains('.'))
            && self.class_at(unit.at(applied.path)).is_some();
        is_parameter.then(|| self.declared(unit, argument))
    }

    /// The type that is written for a variable or a field.
    fn annotation(&self, value: Site<'p>) -> Option<Declared<'p>> {
        let value = value.first_version();
        match value.op() {
            &Op::Parameter(index) => {
                let declared = value
                    .function()
                    .ir()
                    .parameters
                    .get(index)?
                    .declared
                    .as_ref();
                Some(Declared(value.unit, declared?))
            }
            Op::Field(object, name) => {
                let class = self
                    .types(value.to(*object))
                    .iter()
                    .find_map(|it| it.class())?;
                self.declared_type(class, name)
            }
            _ => None,
        }
    }

    /// The types of what the enum variant named here holds.
    fn payload(&self, variant: Site<'p>) -> Option<Vec<Type<'p>>> {
        let Op::Field(owner, name) = variant.op() else {
            return None;
        };
        let [Type::Class(class)] = self.types_of(variant.to(*owner), Search::Local)[..] else {
            return None;
        };
        let (_, held) = class.ir().payloads.iter().find(|(it, _)| it == name)?;
        Some(self.declared(class.unit, held))
    }

    /// Aliases may be defined by each other, so they go through the cache.
    fn alias_types(&self, class: ClassRef<'p>, alias: &'p ir::Type) -> Vec<Type<'p>> {
        let types = self.field_types.get((class, "", Search::Local), || {
            self.declared(class.unit, alias).into()
        });
        types.to_vec()
    }
}

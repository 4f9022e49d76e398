//! The types of what a value holds: its items and its fields.

use std::rc::Rc;

use super::types::{Declared, Search, Type, Types, added_by};
use super::{ClassRef, FunctionRef, Resolver, Site, Write};
use crate::source::ir::{self, Label, Op, Role};
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

impl<'p> Resolver<'p> {
    pub(super) fn item_types(&self, collection: Site<'p>, search: Search) -> Vec<Type<'p>> {
        let types = self.types_of(collection, search);
        types
            .iter()
            .flat_map(|&found| self.items(found, None, search))
            .collect()
    }

    pub(super) fn items(
        &self,
        collection: Type<'p>,
        position: Option<usize>,
        search: Search,
    ) -> Vec<Type<'p>> {
        let of_items = |site: Site<'p>| {
            // A list may be filled from itself, so this goes through a cache.
            let types = || {
                self.item_types(site, search)
                    .into_iter()
                    .unique_with_hasher(FxBuildHasher)
                    .collect()
            };
            self.item_types.get((site, search), types).to_vec()
        };
        match collection {
            Type::Of(Declared(unit, declared)) => self.declared(unit, declared),
            Type::Holds(value) => self.types_of(value, search).to_vec(),
            Type::ItemsOf(other) => of_items(other),
            Type::Literal(literal) if !literal.is_struct() => {
                let entries = literal.entries().iter().enumerate();
                let wanted =
                    entries.filter(|(at, _)| position.is_none_or(|position| position == *at));
                let types = |(_, entry): (usize, &ir::Entry)| match entry.label {
                    Label::Spread | Label::SpreadNamed => of_items(literal.to(entry.value)),
                    _ => self.types_of(literal.to(entry.value), search).to_vec(),
                };
                wanted.flat_map(types).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The types of a member of a value.
    pub(super) fn member(&self, base: Type<'p>, name: &'p str, search: Search) -> Vec<Type<'p>> {
        let of_method = |method: FunctionRef<'p>| match method.role() {
            Role::Getter => self.returned(method, search),
            Role::Initializer => Vec::new(),
            _ => vec![Type::Function(method)],
        };
        match base {
            Type::Instance(class) | Type::Exact(class) | Type::Class(class) => {
                let methods = match base {
                    Type::Instance(_) => self.implementations(class, name),
                    _ => Vec::from_iter(self.method(class, name)),
                };
                let found = methods.into_iter().flat_map(of_method).collect_vec();
                match found.is_empty() {
                    true if class.ir().is_enum && base == Type::Class(class) => {
                        vec![Type::Exact(class)]
                    }
                    true => self.field_types(class, name, search).to_vec(),
                    false => found,
                }
            }
            Type::Module(module) => self
                .member_of_module(module, name)
                .map(|it| self.symbol_types(it, search))
                .unwrap_or_default(),
            Type::External(path) => vec![Type::External(self.program.joined(path, name))],
            Type::Foreign => vec![Type::Foreign],
            Type::Literal(literal) => {
                let types = |entry: &'p ir::Entry| match &entry.label {
                    Label::Name(key) if **key == *name => {
                        self.types_of(literal.to(entry.value), search).to_vec()
                    }
                    Label::SpreadNamed => {
                        let spread = self.types_of(literal.to(entry.value), search);
                        let own = spread.iter().filter_map(|found| match found {
                            Type::Literal(inner) => {
                                Some(inner.entries().iter().map(|it| (*inner, it)))
                            }
                            _ => None,
                        });
                        let named = own
                            .flatten()
                            .filter(|(_, it)| it.name().is_some_and(|key| **key == *name));
                        named
                            .flat_map(|(inner, it)| {
                                self.types_of(inner.to(it.value), search).to_vec()
                            })
                            .collect()
                    }
                    _ => Vec::new(),
                };
                literal.entries().iter().flat_map(types).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The types of a member that is read. In Rust a field may share its name with a method, such as its getter.
    pub(super) fn read_member(
        &self,
        base: Type<'p>,
        name: &'p str,
        search: Search,
    ) -> Vec<Type<'p>> {
        let has_field = |class: &ClassRef<'p>| {
            class.unit.module.library.detached_methods && self.declared_type(*class, name).is_some()
        };
        match base.class().filter(has_field) {
            Some(class) => self.field_types(class, name, search).to_vec(),
            None => self.member(base, name, search),
        }
    }

    pub fn declared_type(&self, class: ClassRef<'p>, field: &str) -> Option<Declared<'p>> {
        self.ancestors(class).iter().find_map(|owner| {
            let mut fields = owner.ir().fields.iter();
            let (_, declared) = fields.find(|(name, _)| **name == *field)?;
            Some(Declared(owner.unit, declared.as_ref()?))
        })
    }

    /// Whether the project shows every member that an object of this class has.
    pub fn is_closed(&self, class: ClassRef<'p>) -> bool {
        let is_shown = |owner: &ClassRef<'p>| {
            let (ir, library) = (owner.ir(), owner.unit.module.library);
            let is_known = |&base: &ir::NodeId| {
                let base = owner.unit.at(base);
                let is_plain = |name| library.plain_bases.iter().any(|it| it == name);
                base.last_name().is_some_and(is_plain) || self.class_at(base).is_some()
            };
            ir.alias_of.is_none()
                && !ir.is_enum
                && ir.fields.iter().all(|(name, _)| !name.is_empty())
                && ir.bases.iter().all(is_known)
        };
        // Any object with an interface's members is of that type, whatever else it holds.
        !class.ir().is_interface && self.ancestors(class).iter().all(is_shown)
    }

    /// Whether an object of this class, or of one below it, has such a field or method.
    pub fn has_member(&self, class: ClassRef<'p>, is_it: &dyn Fn(&str) -> bool) -> bool {
        let has = |&owner: &ClassRef<'p>| self.member_names(owner).iter().any(|name| is_it(name));
        self.ancestors(class).iter().any(has) || self.descendants(class).iter().any(has)
    }

    fn member_names(&self, class: ClassRef<'p>) -> Rc<[&'p str]> {
        self.member_names.get(class, || {
            let declared = class.ir().fields.iter().map(|(name, _)| &**name);
            let methods = self.methods(class);
            // A dynamic language declares a field by assigning to it.
            let assigned = self
                .constructor(class)
                .into_iter()
                .flat_map(FunctionRef::sites);
            let assigned = assigned.filter_map(|site| match site.op() {
                Op::Store { path, .. } => match path.first()? {
                    ir::Step::Field(name) => Some(&**name),
                    _ => None,
                },
                _ => None,
            });
            let methods = methods.iter().map(|method| method.name);
            declared
                .chain(assigned)
                .chain(methods)
                .unique_with_hasher(FxBuildHasher)
                .collect()
        })
    }

    fn field_types(&self, class: ClassRef<'p>, name: &'p str, search: Search) -> Types<'p> {
        self.field_types.get((class, name, search), || {
            let declared = self.declared_type(class, name);
            let declared = declared.map(|Declared(unit, declared)| self.declared(unit, declared));
            let inferred = || {
                let writes = match search {
                    Search::Callers(_) => self.typing_writes(class, name),
                    _ => self.own_writes(class, name),
                };
                writes
                    .iter()
                    .flat_map(|&write| self.written_types(write, name, search))
                    .collect()
            };
            self.or_inferred(declared.unwrap_or_default(), search, inferred)
                .into_iter()
                .unique_with_hasher(FxBuildHasher)
                .collect()
        })
    }

    fn written_types(&self, write: Write<'p>, name: &'p str, search: Search) -> Vec<Type<'p>> {
        match write {
            Write::Initializer(function) => self.returned(function, search),
            _ if let Some(value) = write.value(name) => self.types_of(value, search).to_vec(),
            Write::Construction(_) => Vec::new(),
            Write::Change { site, depth, .. } => match site.op() {
                Op::Store {
                    path,
                    value: Some(value),
                    ..
                } if path.len() == depth + 2 => {
                    vec![Type::Holds(site.to(*value))]
                }
                Op::Called { call, path, .. } if path.len() == depth + 1 => {
                    Vec::from_iter(added_by(site.to(*call)))
                }
                _ => Vec::new(),
            },
        }
    }
}

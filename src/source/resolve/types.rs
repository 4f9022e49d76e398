//! The types that an expression may have, declared or inferred, as far as calls and loops need them.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::symbols::Symbol;
use super::{
    Argument, ClassRef, FunctionRef, Merging, Module, Resolver, Site, Unit, arguments_for,
};
use crate::rules::source::{Behaviour, Container};
use crate::source::ir::{self, Kind, NodeId, Op, Operator, Step};

/// A value that may have more types than this is as good as untyped.
const MOST_TYPES: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) enum Type<'p> {
    Function(FunctionRef<'p>),
    Class(ClassRef<'p>),
    /// An object of this class or of one below it.
    Instance(ClassRef<'p>),
    /// An object of exactly this class.
    Exact(ClassRef<'p>),
    Module(&'p Module),
    /// A function, class or module of a library.
    External(&'p str),
    /// Something that a library made.
    Foreign,
    Container(Container),
    /// A collection whose items have this declared type.
    Of(Declared<'p>),
    /// A map whose keys are declared to be text.
    TextKeys,
    Literal(Site<'p>),
    /// A collection that holds this expression's value.
    Holds(Site<'p>),
    /// A collection that holds this expression's items.
    ItemsOf(Site<'p>),
}

#[derive(Clone, Copy)]
pub(in crate::source) struct Declared<'p>(pub Unit<'p>, pub &'p ir::Type);

impl PartialEq for Declared<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.1, other.1)
    }
}

impl Eq for Declared<'_> {}

impl std::hash::Hash for Declared<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.1, state);
    }
}

impl<'p> Type<'p> {
    /// The class or the literal that a value is of, in one spelling.
    pub fn identity(self) -> Option<Self> {
        match self {
            Self::Literal(_) => Some(self),
            _ => self.class().map(Self::Instance),
        }
    }

    /// The class of an object.
    pub fn class(self) -> Option<ClassRef<'p>> {
        match self {
            Self::Instance(class) | Self::Exact(class) => Some(class),
            _ => None,
        }
    }
}

pub(super) type Types<'p> = Rc<[Type<'p>]>;

/// Whether a parameter with no telling type takes the types of its arguments, which costs a search.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Search {
    Local,
    /// With the callers that have met on the way so far.
    Callers(Merging),
}

impl Search {
    pub const CALLERS: Self = Self::Callers(Merging::NONE);

    /// The search that goes on into this many calls.
    fn through(self, calls: usize) -> Self {
        match self {
            Self::Callers(merging) => merging
                .and_for_types(Merging::of(calls))
                .map_or(Self::Local, Self::Callers),
            Self::Local => self,
        }
    }
}

impl<'p> Resolver<'p> {
    pub fn types(&self, site: Site<'p>) -> Types<'p> {
        self.types_of(site, Search::Local)
    }

    pub fn items_of(&self, collection: Site<'p>) -> Vec<Type<'p>> {
        self.item_types(collection, Search::Local)
    }

    /// The one kind of container that a value is, if all of its types agree.
    pub fn container(&self, site: Site<'p>) -> Option<Container> {
        let types = self.types(site);
        let containers = types.iter().filter_map(|found| match found {
            Type::Container(container) => Some(*container),
            _ => None,
        });
        containers.dedup().exactly_one().ok()
    }

    pub(super) fn types_of(&self, site: Site<'p>, search: Search) -> Types<'p> {
        if let Op::Variable {
            is_receiver: false,
            version,
            ..
        } = site.op()
        {
            return super::with_stack(|| self.types_of(site.to(*version), search));
        }
        self.types.get((site, search), || {
            self.infer(site, search)
                .into_iter()
                .unique_with_hasher(FxBuildHasher)
                .take(MOST_TYPES)
                .collect()
        })
    }

    fn infer(&self, site: Site<'p>, search: Search) -> Vec<Type<'p>> {
        let of = |node: NodeId| self.types_of(site.to(node), search).to_vec();
        if let Some(symbol) = self.symbol(site) {
            return match symbol {
                Symbol::External(_) if self.imported_text(site).is_some() => {
                    vec![Type::Container(Container::Text)]
                }
                _ => self.symbol_types(symbol, search),
            };
        }
        match site.op() {
            Op::Text(_) | Op::Concat(_) => vec![Type::Container(Container::Text)],
            Op::Number(_) | Op::Flag(_) => vec![Type::Container(Container::Number)],
            Op::Function(_) => Vec::from_iter(site.as_function().map(Type::Function)),
            &Op::Class(id) => vec![Type::Class(ClassRef {
                unit: site.unit,
                id,
            })],
            Op::Collection {
                of_type: Some(name),
                ..
            } => match self.class_at(site.to(*name)) {
                Some(class) if class.ir().alias_of.is_none() => vec![Type::Exact(class)],
                _ => vec![Type::Literal(site)],
            },
            Op::Collection { kind, entries, .. } => {
                let is_number =
                    |entry: &ir::Entry| matches!(site.to(entry.value).op(), Op::Number(_));
                let container = match kind {
                    Kind::Set if entries.is_empty() || !entries.iter().all(is_number) => {
                        Container::HashSet
                    }
                    Kind::Map => Container::Map,
                    _ => Container::List,
                };
                vec![Type::Container(container), Type::Literal(site)]
            }
            Op::Receiver
            | Op::Variable {
                is_receiver: true, ..
            } => Vec::from_iter(self.class_of(site.function()).map(Type::Instance)),
            Op::Super(_) => {
                let ancestors = self
                    .class_of(site.function())
                    .map(|class| self.ancestors(class));
                ancestors
                    .iter()
                    .flat_map(|all| all.get(1))
                    .map(|&base| Type::Exact(base))
                    .collect()
            }
            Op::Parameter(index) => self.parameter_types(site.function(), *index, search),
            Op::Typed(inner, declared) => {
                let declared = self.declared(site.unit, declared);
                self.or_inferred(declared, search, || of(*inner))
            }
            Op::Field(base, name) => {
                let is_called = || site.user().is_some_and(|it| it.named() == Some(site));
                let member = |base| match self.member(base, name, search)[..] {
                    [Type::Function(_), ..] if site.library().detached_methods && !is_called() => {
                        self.read_member(base, name, search)
                    }
                    ref found => found.to_vec(),
                };
                match of(*base).into_iter().flat_map(member).collect_vec() {
                    found if found.is_empty() => self.generic_field(site).unwrap_or_default(),
                    found => found,
                }
            }
            Op::Index(base, key) => {
                let position = self.position(site.to(*key));
                let is_pair = matches!(site.to(*base).origin().op(), Op::Element(_));
                let item = |base| match base {
                    Type::Instance(_) | Type::Exact(_) | Type::Function(_) if is_pair => vec![base],
                    _ => self.items(base, position, search),
                };
                of(*base).into_iter().flat_map(item).collect()
            }
            Op::Result(call, position) => {
                let result = |whole| match whole {
                    Type::Literal(tuple)
                        if matches!(
                            tuple.op(),
                            Op::Collection {
                                kind: Kind::Tuple,
                                ..
                            }
                        ) =>
                    {
                        self.items(whole, Some(*position), search)
                    }
                    Type::Container(Container::List) => Vec::new(),
                    _ => Vec::from_iter((*position == 0).then_some(whole)),
                };
                of(*call).into_iter().flat_map(result).collect()
            }
            Op::Element(over) => self.item_types(site.to(*over), search),
            Op::Slice { base, .. } => of(*base),
            Op::Call { .. } => self.result_types(site, search),
            Op::Operation(Operator::Or | Operator::Add | Operator::Combine, operands) => {
                operands.iter().flat_map(|&operand| of(operand)).collect()
            }
            Op::Operation(Operator::Subtract, operands) => {
                // Of all that is listed, only a map's keys can be subtracted from, and that makes a set.
                let as_set = |it| match it {
                    Type::Container(Container::List) => Type::Container(Container::HashSet),
                    other => other,
                };
                operands
                    .iter()
                    .take(1)
                    .flat_map(|&it| of(it))
                    .map(as_set)
                    .collect()
            }
            Op::Choice { .. }
            | Op::Carried { .. }
            | Op::Finished(_)
            | Op::Store { .. }
            | Op::Called { .. }
            | Op::Captured { .. } => self.version_types(site, search),
            _ => Vec::new(),
        }
    }

    fn position(&self, key: Site<'p>) -> Option<usize> {
        match *key.op() {
            Op::Number(position @ 0.0..) => Some(position as usize),
            _ => None,
        }
    }

    pub(super) fn symbol_types(&self, symbol: Symbol<'p>, search: Search) -> Vec<Type<'p>> {
        match symbol {
            Symbol::Defined(value) => {
                let written = self
                    .global_writes(value)
                    .into_iter()
                    .map(|(_, version)| version);
                let versions = std::iter::once(value).chain(written);
                versions
                    .flat_map(|version| self.types_of(version, search).to_vec())
                    .collect()
            }
            Symbol::Module(module) => vec![Type::Module(module)],
            Symbol::External(path) => vec![Type::External(path)],
        }
    }

    /// Walks back through a variable's versions, which a loop makes a circle of.
    fn version_types(&self, start: Site<'p>, search: Search) -> Vec<Type<'p>> {
        let (mut pending, mut seen, mut found) =
            (vec![start.node], FxHashSet::default(), Vec::new());
        while let Some(node) = pending.pop() {
            let site = start.to(node);
            match site.op() {
                _ if !seen.insert(node) => {}
                Op::Variable {
                    is_receiver: false,
                    version,
                    ..
                }
                | Op::Finished(version) => pending.push(*version),
                Op::Choice {
                    then, otherwise, ..
                } => pending.extend([*otherwise, *then]),
                Op::Carried { .. } | Op::Captured { .. } => {
                    pending.extend(site.operands().map(|it| it.node))
                }
                Op::Store {
                    before,
                    path,
                    value,
                } => {
                    let is_item = matches!(path[..], [Step::End | Step::Index(_) | Step::Field(_)]);
                    found.extend(
                        value
                            .filter(|_| is_item)
                            .map(|value| Type::Holds(site.to(value))),
                    );
                    pending.push(*before);
                }
                Op::Called {
                    before,
                    path,
                    call,
                    argument,
                } => {
                    found.extend(
                        added_by(site.to(*call)).filter(|_| path.is_empty() && argument.is_none()),
                    );
                    pending.push(*before);
                }
                _ => found.extend(self.types_of(site, search).iter()),
            }
        }
        found
    }

    fn parameter_types(
        &self,
        function: FunctionRef<'p>,
        index: usize,
        search: Search,
    ) -> Vec<Type<'p>> {
        let Some(parameter) = function.ir().parameters.get(index) else {
            return Vec::new();
        };
        let declared = parameter
            .declared
            .as_ref()
            .map(|declared| self.declared(function.unit, declared));
        self.or_inferred(declared.unwrap_or_default(), search, || {
            if let Some((behaviour, subject)) = self.iteration_of(function) {
                let mut types = self.item_types(subject, search);
                if !behaviour.always_iterates() {
                    types.extend(
                        self.types_of(subject, search)
                            .iter()
                            .filter(|it| it.class().is_some()),
                    );
                }
                return types;
            }
            let is_searched = search != Search::Local && !function.is_top_level();
            let calls = match is_searched {
                true => self.calls_in_sight(function),
                false => Rc::default(),
            };
            let search = search.through(calls.len());
            let arguments = calls
                .iter()
                .flat_map(|&call| arguments_for(call, function, index));
            let default = parameter
                .default
                .map(|node| Argument::Default(function.unit.at(node)));
            let types = |argument| match argument {
                Argument::Whole(value) | Argument::Default(value) => {
                    self.types_of(value, search).to_vec()
                }
                Argument::Gathered(call, entry) => vec![Type::Holds(call.to(entry.value))],
                Argument::Field(..) | Argument::Item(_) => Vec::new(),
            };
            arguments.chain(default).flat_map(types).collect()
        })
    }
}

/// What a call of a library's method adds to its receiver.
pub(super) fn added_by(call: Site<'_>) -> Option<Type<'_>> {
    let last = call.to(call.entries().last()?.value);
    match call.library().method(call.used_name()?)? {
        Behaviour::Append | Behaviour::Prepend | Behaviour::Insert | Behaviour::Default => {
            Some(Type::Holds(last))
        }
        Behaviour::Extend => Some(Type::ItemsOf(last)),
        _ => None,
    }
}

//! Classes: their methods, and the hierarchy that a call dispatches through.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::symbols::Symbol;
use super::usage::Question;
use super::{ClassRef, FunctionRef, Module, Program, Resolver, Site, Usage};
use crate::rules::source::{API, Container};
use crate::source::ir::{NodeId, Op, Operator, Role};
use crate::source::lang::Piece;

/// A method, which is parsed only if it is needed.
#[derive(Clone, Copy)]
pub(super) struct Method<'p> {
    pub name: &'p str,
    pub module: &'p Module,
    body: Body<'p>,
}

#[derive(Clone, Copy)]
enum Body<'p> {
    Parsed(FunctionRef<'p>),
    Outlined(usize),
}

impl<'p> Method<'p> {
    pub fn function(self) -> Option<FunctionRef<'p>> {
        match self.body {
            Body::Parsed(function) => Some(function),
            Body::Outlined(piece) => self
                .module
                .unit(Some(piece))
                .functions()
                .find(|it| it.name() == self.name),
        }
    }

    /// Whether `identifier` may stand in it.
    pub fn may_mention(self, identifier: &str) -> bool {
        match self.body {
            Body::Parsed(_) => true,
            Body::Outlined(piece) => self.module.piece_mentions(piece, identifier),
        }
    }

    fn implements(self) -> Option<&'p str> {
        match self.body {
            Body::Parsed(_) => None,
            Body::Outlined(piece) => self.module.outline()[piece].implements.as_deref(),
        }
    }
}

impl<'p> Resolver<'p> {
    /// The class that a type's name, or an expression, names.
    pub fn class_at(&self, site: Site<'p>) -> Option<ClassRef<'p>> {
        let value = match self.symbol(site.origin()) {
            Some(Symbol::Defined(value)) => value.origin(),
            _ => site.origin(),
        };
        match *value.op() {
            Op::Class(id) => Some(ClassRef {
                unit: value.unit,
                id,
            }),
            _ => None,
        }
    }

    /// The classes that a type's name stands for, if it is a class or an alias of a union of them.
    pub fn classes_at(&self, site: Site<'p>) -> Option<Rc<[ClassRef<'p>]>> {
        self.aliases.get(site, || {
            if let Some(class) = self.class_at(site) {
                return Some([class].into());
            }
            let value = self.underlying(site);
            let is_wrapper = |name: Site| {
                let container = name.last_name().and_then(|it| name.library().container(it));
                container == Some(Container::Wrapper)
            };
            let alternatives = match *value.op() {
                Op::Nothing => Vec::new(),
                Op::Operation(Operator::Combine, _) => value.operands().collect(),
                Op::Index(name, key) if is_wrapper(value.to(name)) => {
                    let first = value.to(key).entries().first();
                    vec![value.to(first.map_or(key, |first| first.value))]
                }
                Op::Index(generic, _) => vec![value.to(generic)],
                _ => return None,
            };
            let classes = alternatives.into_iter().map(|it| self.classes_at(it));
            Some(classes.collect::<Option<Vec<_>>>()?.concat().into())
        })
    }

    fn class_named(&self, module: &'p Module, name: &'p str) -> Option<ClassRef<'p>> {
        self.class_at(self.global(module, name)?)
    }

    /// The class whose method this is, or is written in.
    pub fn class_of(&self, function: FunctionRef<'p>) -> Option<ClassRef<'p>> {
        let owner = function.outwards().find_map(FunctionRef::owner)?;
        let local = function.unit.class_named(owner);
        local.or_else(|| self.class_named(function.unit.module, owner))
    }

    /// The methods that a class itself defines, with the initializers of its fields.
    pub(super) fn methods(&self, class: ClassRef<'p>) -> Rc<[Method<'p>]> {
        self.methods.get(class, || {
            let (home, name) = (class.unit.module, class.name());
            home.note(name, Question::Outlined);
            let parsed = class
                .unit
                .functions()
                .filter(|function| function.owner() == Some(name));
            let parsed = parsed.map(|function| Method {
                name: function.name(),
                module: home,
                body: Body::Parsed(function),
            });
            let modules = match home.library.detached_methods {
                true => self.program.mentioning(home, name, Question::Outlined),
                false => self.program.package(home),
            };
            let outlined = modules.into_iter().flat_map(|module| {
                let pieces = module.pieces_about(name).into_iter();
                let own = pieces.filter(|(_, piece)| piece.owner.as_deref() == Some(name));
                own.map(move |(index, piece)| Method {
                    name: &piece.name,
                    module,
                    body: Body::Outlined(index),
                })
            });
            let is_own = |method: &Method<'p>| {
                !method.name.is_empty()
                    && (method.module == home
                        || self.class_named(method.module, name) == Some(class))
            };
            parsed.chain(outlined.filter(is_own)).collect()
        })
    }

    fn own_method(&self, class: ClassRef<'p>, name: &str) -> Option<FunctionRef<'p>> {
        let methods = self.methods(class);
        methods
            .iter()
            .find(|method| method.name == name)?
            .function()
    }

    /// The method of this name that an object of exactly this class has.
    pub fn method(&self, class: ClassRef<'p>, name: &str) -> Option<FunctionRef<'p>> {
        self.ancestors(class)
            .iter()
            .find_map(|&class| self.own_method(class, name))
    }

    /// The methods that a call on a value of this declared type may run.
    pub fn implementations(&self, class: ClassRef<'p>, name: &'p str) -> Vec<FunctionRef<'p>> {
        self.implementations.get((class, name), || {
            let descendants = self.descendants(class);
            let all = std::iter::once(&class).chain(descendants.iter());
            all.filter_map(|&class| self.method(class, name))
                .unique_with_hasher(FxBuildHasher)
                .collect()
        })
    }

    pub fn constructor(&self, class: ClassRef<'p>) -> Option<FunctionRef<'p>> {
        let name = class.unit.module.library.constructor.as_deref()?;
        self.method(class, name)
            .filter(|method| method.role() == Role::Constructor)
    }

    /// The class, and then its bases, nearest first.
    pub fn ancestors(&self, class: ClassRef<'p>) -> Rc<[ClassRef<'p>]> {
        self.ancestors.get(class, || {
            let alias = class.ir().alias_of.as_ref().map(|alias| alias.path);
            let written = class.ir().bases.iter().copied().chain(alias);
            let bases = written.filter_map(|base| self.class_at(class.unit.at(base)));
            let methods = self.methods(class);
            let traits = methods
                .iter()
                .filter_map(|it| self.class_at(self.at_path(it.module, it.implements()?)?));
            let above = bases
                .chain(traits)
                .unique_with_hasher(FxBuildHasher)
                .flat_map(|base| self.ancestors(base).to_vec());
            std::iter::once(class)
                .chain(above)
                .unique_with_hasher(FxBuildHasher)
                .collect()
        })
    }

    /// Every class that extends or implements this one.
    pub fn descendants(&self, class: ClassRef<'p>) -> Rc<[ClassRef<'p>]> {
        self.descendants.get(class, || {
            let below = |child| std::iter::once(child).chain(self.descendants(child).to_vec());
            let all = self.children(class).into_iter().flat_map(below);
            all.filter(|&found| found != class)
                .unique_with_hasher(FxBuildHasher)
                .collect()
        })
    }

    /// The class with its ancestors and descendants, which all share its fields.
    pub fn family(&self, class: ClassRef<'p>) -> Vec<ClassRef<'p>> {
        [&*self.ancestors(class), &*self.descendants(class)].concat()
    }

    /// Whether a method is that of a class above this one.
    pub fn inherits(&self, class: ClassRef<'p>, method: FunctionRef<'p>) -> bool {
        let owner = self.class_of(method);
        owner.is_some_and(|it| it != class && self.ancestors(class).contains(&it))
    }

    /// Whether one object can be of both classes, since one is the other or extends it.
    pub fn are_related(&self, one: ClassRef<'p>, other: ClassRef<'p>) -> bool {
        self.ancestors(one).contains(&other) || self.ancestors(other).contains(&one)
    }

    /// Whether these classes have a base in common, or stand in for each other with none declared.
    pub(super) fn are_one_family(&self, classes: &[ClassRef<'p>]) -> bool {
        let Some((&first, others)) = classes.split_first() else {
            return false;
        };
        let is_base =
            |base: &ClassRef<'p>| others.iter().all(|&it| self.ancestors(it).contains(base));
        let is_shared = |method: &&Method<'p>| {
            first
                .unit
                .module
                .library
                .constructor
                .as_deref()
                .is_some_and(|it| it != method.name)
                && others.iter().all(|&it| self.has_method(it, method.name))
        };
        self.ancestors(first).iter().any(is_base)
            || self
                .methods(first)
                .iter()
                .filter(is_shared)
                .nth(1)
                .is_some()
    }

    fn children(&self, class: ClassRef<'p>) -> Vec<ClassRef<'p>> {
        let (home, name, ir) = (class.unit.module, class.name(), class.ir());
        let owners = |identifier: &'p str, fits: &dyn Fn(&Piece) -> bool| {
            let modules = self
                .program
                .mentioning(home, identifier, Question::Outlined)
                .into_iter();
            let owners = modules.flat_map(|module| {
                let pieces = module
                    .pieces_about(identifier)
                    .into_iter()
                    .filter(|(_, piece)| fits(piece));
                pieces.filter_map(move |(_, piece)| Some((module, piece.owner.as_deref()?)))
            });
            owners
                .unique_with_hasher(FxBuildHasher)
                .filter_map(|(module, owner)| self.class_named(module, owner))
                .collect_vec()
        };
        let is_protocol = |&base: &NodeId| {
            class
                .unit
                .at(base)
                .last_name()
                .is_some_and(|name| home.library.protocol.as_deref() == Some(name))
        };
        let required: Vec<&'p str> = match ir.bases.iter().any(is_protocol) {
            true => self
                .methods(class)
                .iter()
                .map(|method| method.name)
                .filter(|name| !name.starts_with('_'))
                .collect(),
            false => ir
                .required
                .iter()
                .map(|name| &**name)
                .filter(|_| home.library.implicit_interfaces)
                .collect(),
        };
        if let Some(&first) = required.first() {
            let mut found = owners(first, &|piece| *piece.name == *first);
            found.retain(|&other| {
                other != class && required.iter().all(|name| self.has_method(other, name))
            });
            return found;
        }
        if home.library.implicit_interfaces {
            return Vec::new();
        }
        let mut found = match home.library.detached_methods {
            true if !ir.is_interface => Vec::new(),
            true => owners(name, &|piece| piece.trait_name() == Some(name)),
            false => {
                let units = self.program.search(home, name, Usage::InHeading);
                units.into_iter().flat_map(super::Unit::classes).collect()
            }
        };
        found.retain(|&child| child != class && self.ancestors(child).contains(&class));
        found
    }

    /// Whether a method is a trait's own, or implements one of a trait's.
    pub(super) fn is_of_trait(&self, class: ClassRef<'p>, name: &str) -> bool {
        let implements = |it: &Method<'p>| it.name == name && it.implements().is_some();
        class.ir().is_interface || self.methods(class).iter().any(implements)
    }

    fn has_method(&self, class: ClassRef<'p>, name: &str) -> bool {
        let has = |&class: &ClassRef<'p>| self.methods(class).iter().any(|it| it.name == name);
        self.ancestors(class).iter().any(has)
    }

    /// The names of the fields that a class declares, those of its bases first.
    pub fn declared_fields(&self, class: ClassRef<'p>) -> Rc<[&'p str]> {
        self.declared_fields.get(class, || {
            let ancestors = self.ancestors(class);
            let fields = ancestors.iter().rev().flat_map(|class| &class.ir().fields);
            fields
                .map(|(name, _)| &**name)
                .unique_with_hasher(FxBuildHasher)
                .collect()
        })
    }

    /// Whether its objects are messages. Each then has its own content, which is never pooled.
    pub fn is_message(&self, class: ClassRef<'p>) -> bool {
        let fields = self.declared_fields(class);
        // An agent or a user has a role too.
        fields.iter().any(|field| API.role_keys.has(field))
            && (fields.len() == 2 || fields.iter().any(|field| API.content_keys.has(field)))
    }

    /// Whether a struct has methods beyond one or two that make it, and so is no plain record to print.
    pub fn has_behaviour(&self, class: ClassRef<'p>) -> bool {
        let module = class.unit.module;
        let methods = module
            .pieces_about(class.name())
            .into_iter()
            .filter(|(_, piece)| piece.owner.as_deref() == Some(class.name()));
        module.library.detached_methods && methods.count() > 2
    }

    /// The project's methods of this name, whatever their class.
    pub(super) fn methods_named(&self, from: &'p Module, name: &'p str) -> Rc<[FunctionRef<'p>]> {
        self.methods_named.get((from.language.table, name), || {
            let outlined = |module: &'p Module| {
                let pieces = module.pieces_about(name).into_iter();
                let methods = pieces.filter(|(_, it)| it.owner.is_some() && *it.name == *name);
                methods.map(move |(index, _)| (module, Some(index)))
            };
            let units = match from.language.is_outlined() {
                true => {
                    let modules = self.program.mentioning(from, name, Question::Outlined);
                    Program::parse(modules.into_iter().flat_map(outlined).collect())
                }
                false => self.program.search(from, name, Usage::DefinesMethod),
            };
            let functions = units.into_iter().flat_map(super::Unit::functions);
            functions
                .filter(|it| it.name() == name && it.owner().is_some())
                .collect()
        })
    }
}

//! What a call calls.

use std::rc::Rc;

use itertools::Itertools;

use super::types::Search;
use super::{ClassRef, FunctionRef, Resolver, Site, Type, dotted_path};
use crate::rules::source::{Behaviour, Container};
use crate::source::ir::Takes;
use crate::source::ir::{Label, Op, Role};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) enum Target<'p> {
    Function(FunctionRef<'p>),
    /// The call makes an object.
    Class(ClassRef<'p>),
}

impl<'p> Target<'p> {
    pub fn function(self) -> Option<FunctionRef<'p>> {
        match self {
            Self::Function(function) => Some(function),
            Self::Class(_) => None,
        }
    }
}

#[derive(Clone, Default)]
pub(in crate::source) enum Callee<'p> {
    /// Code in the project. It is a guess if only the method's name matches.
    Project {
        targets: Rc<[Target<'p>]>,
        is_guess: bool,
    },
    /// A row of the language's table. The subject is a method's receiver, or a function's first argument.
    Library {
        behaviour: Behaviour,
        subject: Option<Site<'p>>,
    },
    /// A variant of an enum of the project, which wraps its arguments.
    Variant(ClassRef<'p>),
    /// A library's function that no table describes.
    External,
    #[default]
    Unresolved,
}

impl<'p> Resolver<'p> {
    pub fn callee(&self, call: Site<'p>) -> Callee<'p> {
        self.callee_of(call, Search::CALLERS)
    }

    /// What a call calls, as far as that is known without a search of its function's callers.
    pub fn callee_in_sight(&self, call: Site<'p>) -> Callee<'p> {
        self.callee_of(call, Search::Local)
    }

    /// The behaviour and subject of a call to a library.
    pub fn operands_of(&self, call: Site<'p>) -> Option<(Behaviour, Option<Site<'p>>)> {
        match self.callee_of(call, Search::Local) {
            Callee::Library { behaviour, subject } => Some((behaviour, subject)),
            _ => None,
        }
    }

    /// The library call that runs this callback on its subject, or on each of its items.
    pub fn iteration_of(&self, callback: FunctionRef<'p>) -> Option<(Behaviour, Site<'p>)> {
        let call = callback.consumer()?;
        let (behaviour, subject) = self
            .operands_of(call)
            .filter(|(it, _)| it.takes_callback())?;
        // `map(function, items)` has its subject second.
        let subject = subject.filter(|subject| *subject != callback.site());
        Some((
            behaviour,
            subject.or_else(|| Some(call.to(call.entries().get(1)?.value)))?,
        ))
    }

    /// What this callback is run on item by item.
    pub fn iterated_by(&self, callback: FunctionRef<'p>) -> Option<Site<'p>> {
        let (behaviour, over) = self.iteration_of(callback)?;
        (behaviour.always_iterates() || self.is_iterator(over)).then_some(over)
    }

    /// Whether this is a collection or an iterator, and not a value that may only be missing.
    pub fn is_iterator(&self, site: Site<'p>) -> bool {
        let made = self.operands_of(site.origin());
        let passes_on = |behaviour| {
            matches!(
                behaviour,
                Behaviour::Same | Behaviour::Copy | Behaviour::MapOrThen | Behaviour::Filter
            )
        };
        match made {
            Some((behaviour, Some(subject))) if passes_on(behaviour) => {
                super::with_stack(|| self.is_iterator(subject))
            }
            Some((behaviour, _)) => behaviour.gives_items(),
            None => false,
        }
    }

    pub(super) fn callee_of(&self, call: Site<'p>, search: Search) -> Callee<'p> {
        self.callees.get((call, search), || {
            let (Op::Call { .. }, Some(callee)) = (call.op(), call.named()) else {
                return Callee::Unresolved;
            };
            if search == Search::Local {
                return self
                    .declared_by_user(call)
                    .unwrap_or_else(|| self.by_types(call, callee, search));
            }
            match self.callee_of(call, Search::Local) {
                Callee::Unresolved if !self.may_be_member(call) => Callee::Unresolved,
                Callee::Unresolved => match self.by_types(call, callee, search) {
                    Callee::Unresolved => self.by_name(call, search),
                    found => found,
                },
                found => found,
            }
        })
    }

    /// Whether the project has anything of the name that a call looks up on its receiver.
    fn may_be_member(&self, call: Site<'p>) -> bool {
        let name = call
            .receiver()
            .filter(|_| !call.library().structural_types)
            .and(call.used_name());
        name.is_none_or(|name| {
            call.receiver().is_some_and(Site::is_receiver)
                || !self.methods_named(call.unit.module, name).is_empty()
                || call.library().constructor.is_none()
        })
    }

    fn declared_by_user(&self, call: Site<'p>) -> Option<Callee<'p>> {
        let path = dotted_path(
            call.named()
                .filter(|_| self.declarations.describes_calls())?,
        );
        Some(Callee::Library {
            behaviour: self.declarations.behaviour(&path)?,
            subject: None,
        })
    }

    fn by_types(&self, call: Site<'p>, callee: Site<'p>, search: Search) -> Callee<'p> {
        let library = call.library();
        let first = call
            .entries()
            .iter()
            .find(|entry| matches!(entry.label, Label::None | Label::Spread));
        let first = first.map(|entry| call.to(entry.value));
        let receiver = call.receiver();
        let of_receiver = receiver
            .map(|it| self.types_of(it, search))
            .unwrap_or_default();
        let types = self.types_of(callee, search);
        let target = |found: &Type<'p>| match *found {
            Type::Function(function) => Some(Target::Function(function)),
            Type::Class(class) => Some(Target::Class(class)),
            // `super(…)` runs the base's constructor.
            Type::Exact(base) if matches!(callee.op(), Op::Super(_)) => {
                self.constructor(base).map(Target::Function)
            }
            Type::Instance(class) | Type::Exact(class) => self
                .method(class, library.call_method.as_deref()?)
                .map(Target::Function),
            _ => None,
        };
        let targets: Rc<[Target]> = types.iter().filter_map(target).collect();
        match targets[..] {
            [] => {}
            // A conversion to a named type, such as `Role(text)`.
            [Target::Class(class)] if class.ir().alias_of.is_some() && first.is_some() => {
                return Callee::Library {
                    behaviour: Behaviour::Same,
                    subject: first,
                };
            }
            _ => {
                return Callee::Project {
                    targets,
                    is_guess: false,
                };
            }
        }
        // A compiled template is called to render it.
        if receiver.is_none() && types.contains(&Type::Container(Container::Text)) {
            return Callee::Library {
                behaviour: Behaviour::Render,
                subject: Some(callee),
            };
        }
        let name = callee.last_name().unwrap_or_default();
        if let [Type::Class(class)] = of_receiver[..] {
            match name {
                _ if class.ir().is_enum => return Callee::Variant(class),
                "default" => {
                    return Callee::Project {
                        targets: [Target::Class(class)].into(),
                        is_guess: false,
                    };
                }
                _ => {}
            }
        }
        let paths = types.iter().filter_map(|found| match found {
            Type::External(path) => Some(*path),
            _ => None,
        });
        if let Some(behaviour) = paths.clone().find_map(|path| library.function(path)) {
            return Callee::Library {
                behaviour,
                subject: first,
            };
        }
        // A derived setter is named after its field.
        let has_field = |it: &Type<'p>| {
            it.class()
                .is_some_and(|it| self.declared_fields(it).contains(&name))
        };
        if library.detached_methods
            && call.entries().len() == 1
            && of_receiver.iter().any(has_field)
        {
            return Callee::Library {
                behaviour: Behaviour::Setter,
                subject: receiver,
            };
        }
        let is_namespace = receiver.is_some_and(|receiver| self.is_namespace(receiver));
        match library
            .method(name)
            .filter(|_| receiver.is_some() && !is_namespace)
        {
            Some(behaviour) => Callee::Library {
                behaviour,
                subject: receiver,
            },
            None if of_receiver
                .iter()
                .any(|found| matches!(found, Type::Foreign | Type::Container(_))) =>
            {
                Callee::External
            }
            // A library's function that another has made, as in `retry(3)(send)`.
            None if receiver.is_none()
                && types.contains(&Type::Foreign)
                && call.wrapped().is_some() =>
            {
                Callee::External
            }
            // A name that nothing defines may be a library's, or an object that is out of sight.
            None if paths.clone().any(|path| {
                receiver.is_none() || is_namespace || path.matches('.').count() > 1
            }) =>
            {
                Callee::External
            }
            None => Callee::Unresolved,
        }
    }

    /// Whether this names a whole library, as the `requests` of `requests.get` does.
    pub fn is_namespace(&self, site: Site<'p>) -> bool {
        let value = match site.origin().op() {
            Op::Name(name) => self.global(site.unit.module, name),
            _ => Some(site),
        };
        value.is_some_and(|value| match value.origin().op() {
            Op::Import { member, .. } => {
                member.as_deref().is_none_or(|member| member == "default")
                    && matches!(self.types(site)[..], [Type::External(_) | Type::Module(_)])
            }
            _ => false,
        })
    }

    /// On a value of no known type, a method's name is a guess, and only if one family of classes has it.
    fn by_name(&self, call: Site<'p>, search: Search) -> Callee<'p> {
        let (Some(receiver), Some(name)) = (call.receiver(), call.used_name()) else {
            return Callee::Unresolved;
        };
        let types = self.types_of(receiver, search);
        let classes = types.iter().filter_map(|found| found.class());
        if classes.clone().any(|class| !class.ir().is_interface) {
            return Callee::Unresolved;
        }
        let methods = self.methods_named(call.unit.module, name);
        let fitting = methods.iter().copied().filter(|method| fits(call, *method));
        let owned = fitting.filter_map(|it| Some((it, self.class_of(it)?)));
        let mut owned = owned.collect_vec();
        // A value that is known only by its traits has no method that a trait does not declare.
        let is_generic = call.library().detached_methods && classes.count() > 0;
        owned.retain(|&(_, class)| !is_generic || self.is_of_trait(class, name));
        let (methods, owners): (Vec<_>, Vec<_>) = owned.into_iter().unzip();
        match self.are_one_family(&owners) {
            true => Callee::Project {
                targets: methods.into_iter().map(Target::Function).collect(),
                is_guess: !is_generic,
            },
            false => Callee::Unresolved,
        }
    }
}

/// Whether a method takes the arguments that a call passes.
fn fits(call: Site, method: FunctionRef) -> bool {
    let parameters = &method.ir().parameters;
    let is_open = parameters.iter().any(|it| it.takes != Takes::One);
    let mut names = call.entries().iter().filter_map(|entry| entry.name());
    method.role() == Role::Plain
        && (is_open
            || call.entries().len() <= parameters.len()
                && names.all(|name| parameters.iter().any(|it| it.name == *name)))
}

//! Who calls a function: by its own name, or by that of a parameter or field that it is handed to.

use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::types::Search;
use super::usage::Question;
use super::{
    Argument, Callee, ClassRef, FunctionRef, Module, Program, Resolver, Site, Symbol, Target, Type,
    Unit, Usage, arguments_for,
};
use crate::source::ir::{Name, Naming, Op, Role, Step};
use crate::source::lang::leading_word;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::source) struct Caller<'p> {
    pub call: Site<'p>,
    /// Only the method's name matches.
    pub is_guess: bool,
}

#[derive(Default)]
pub(super) struct Uses<'p> {
    callers: Rc<[Caller<'p>]>,
    /// The places that hand it to other code.
    references: Vec<Site<'p>>,
}

impl<'p> Resolver<'p> {
    pub fn callers(&self, function: FunctionRef<'p>) -> Rc<[Caller<'p>]> {
        self.uses(function).callers.clone()
    }

    /// The calls that are seen to run a function without a search of their own callers. Types are
    /// inferred from these alone, or each inference would start others all over the program.
    pub(super) fn calls_in_sight(&self, function: FunctionRef<'p>) -> Rc<[Site<'p>]> {
        self.calls_in_sight.get(function, || {
            let (home, name) = (function.unit.module, function.name());
            let calls = match function
                .owner()
                .filter(|_| home.library.method(name).is_some())
            {
                // Most files call a library's method of that name.
                Some(class) => {
                    let modules = self.program.mentioning(home, class, Question::Mentioned);
                    calls_in(&Program::units_with(&modules, name, Usage::Called), name)
                }
                None => self.direct_calls(function),
            };
            let calls = calls.into_iter();
            calls
                .filter(|&call| self.runs(&self.callee_in_sight(call), function))
                .collect()
        })
    }

    fn runs(&self, callee: &Callee<'p>, function: FunctionRef<'p>) -> bool {
        let is_it = |target: &Target<'p>| match *target {
            Target::Function(other) => other == function,
            Target::Class(class) => self.constructor(class) == Some(function),
        };
        matches!(callee, Callee::Project { targets, .. } if targets.iter().any(is_it))
    }

    /// The calls that surely run a function by its own name, and the one that it is written in.
    pub fn sure_calls(&self, function: FunctionRef<'p>) -> Vec<Site<'p>> {
        let is_sure = |&call: &Site<'p>| {
            let callee = self.callee(call);
            self.runs(&callee, function)
                && !matches!(callee, Callee::Project { is_guess: true, .. })
        };
        let named = (!function.is_top_level()).then(|| self.direct_calls(function));
        named
            .into_iter()
            .flatten()
            .filter(is_sure)
            .chain(function.consumer())
            .collect()
    }

    /// Whether it is only called by the function that it is written in, and in no loop.
    pub fn is_local_helper(&self, closure: FunctionRef<'p>) -> bool {
        let uses = self.uses(closure);
        let is_plain = |call: Site<'p>| {
            call.function() == closure.site().function() && call.loops().next().is_none()
        };
        closure.is_closure()
            && uses.references.is_empty()
            && !uses.callers.is_empty()
            && uses.callers.iter().all(|it| is_plain(it.call))
    }

    /// The calls and literals that it is handed to.
    pub fn takers(&self, function: FunctionRef<'p>) -> Vec<Site<'p>> {
        let references = &self.uses(function).references;
        references.iter().filter_map(|it| it.user()).collect()
    }

    /// Whether nothing calls it, hands it on or registers it.
    pub fn is_unused(&self, function: FunctionRef<'p>) -> bool {
        let uses = self.uses(function);
        uses.callers.is_empty()
            && uses.references.is_empty()
            && function.ir().header.decorators.is_empty()
            && function.role() == Role::Plain
            && !function.is_top_level()
    }

    fn uses(&self, function: FunctionRef<'p>) -> Rc<Uses<'p>> {
        self.callers.get(function, || {
            if function.is_top_level() || function.role() == Role::Initializer {
                return Rc::default();
            }
            let references = self.references(function);
            let candidates = self
                .direct_calls(function)
                .into_iter()
                .chain(self.indirect_calls(&references));
            let caller = |call| {
                let callee = self.callee(call);
                let is_guess = matches!(callee, Callee::Project { is_guess: true, .. });
                self.runs(&callee, function)
                    .then_some(Caller { call, is_guess })
            };
            let mut callers = candidates
                .unique_with_hasher(FxBuildHasher)
                .filter_map(caller)
                .collect_vec();
            callers.sort_by_key(|caller| caller.call.position());
            Rc::new(Uses {
                callers: callers.into(),
                references,
            })
        })
    }

    fn direct_calls(&self, function: FunctionRef<'p>) -> Vec<Site<'p>> {
        let home = function.unit.module;
        let class = function.owner().and_then(|_| self.class_of(function));
        match class {
            Some(class) if function.role() == Role::Constructor => {
                let descendants = self.descendants(class);
                let constructors = descendants
                    .iter()
                    .filter_map(|&child| self.constructor(child));
                let to_base = constructors
                    .flat_map(FunctionRef::sites)
                    .filter(|site| site.receiver().is_some_and(Site::is_receiver));
                let classes = std::iter::once(class).chain(descendants.iter().copied());
                classes
                    .flat_map(|class| self.constructions(class).to_vec())
                    .chain(to_base)
                    .collect()
            }
            Some(_) if is_call_method(function) => {
                let objects = self.references(function);
                objects
                    .into_iter()
                    .flat_map(|it| self.calls_of_value(it))
                    .collect()
            }
            // With no receiver, it is called through its class.
            Some(class) if home.library.detached_methods && !function.ir().has_receiver => {
                self.qualified_calls(class, function.name())
            }
            _ if function.is_closure() || function.name().is_empty() => {
                // A wrapper such as `useCallback` may give back the function that it is passed.
                let wraps = |call: &Site<'p>| call.handed_on().next() == Some(function.site());
                let wrapped = function
                    .consumer()
                    .filter(wraps)
                    .map(|it| self.calls_of_value(it));
                let calls = local_calls(function.site()).chain(wrapped.into_iter().flatten());
                calls
                    .chain(calls_in(&[function.unit], function.name()))
                    .collect()
            }
            _ => {
                let default = self.default_imports(function).into_iter();
                let renamed =
                    default.flat_map(|(module, name)| calls_in(&[module.unit(None)], name));
                self.calls_named(home, function.name(), function.owner().is_none())
                    .iter()
                    .copied()
                    .chain(renamed)
                    .collect()
            }
        }
    }

    /// The calls of an expression's value, through the variables and globals that it is given to.
    fn calls_of_value(&self, value: Site<'p>) -> Vec<Site<'p>> {
        let is_global = value.function().is_top_level();
        let names = is_global
            .then(|| value.unit.graph.names_of(value.node))
            .into_iter()
            .flatten();
        let by_name =
            names.flat_map(|name| self.calls_named(value.unit.module, name, true).to_vec());
        local_calls(value).chain(by_name).collect()
    }

    /// The calls that may be of `Class::name`, or of `Self::name` in one of its methods.
    fn qualified_calls(&self, class: ClassRef<'p>, name: &'p str) -> Vec<Site<'p>> {
        let modules = self
            .program
            .mentioning(class.unit.module, class.name(), Question::Mentioned);
        let sections = modules.into_iter().flat_map(|module| {
            let mut sections = module.sections_with(name, Usage::Qualified);
            let qualified =
                [class.name(), "Self"].map(|it| module.sections_with(it, Usage::Qualifier));
            sections.retain(|section| qualified.iter().flatten().contains(section));
            sections.into_iter().map(move |section| (module, section))
        });
        calls_in(&Program::parse(sections.collect()), name)
    }

    /// The calls and literals that may make an object of this class.
    pub fn constructions(&self, class: ClassRef<'p>) -> Rc<[Site<'p>]> {
        self.constructions
            .get(class, || self.find_constructions(class))
    }

    fn find_constructions(&self, class: ClassRef<'p>) -> Rc<[Site<'p>]> {
        let home = class.unit.module;
        let methods = self.methods(class);
        let own = itertools::iproduct!(methods.iter(), ["cls", "Self"])
            .filter(|(method, name)| method.may_mention(name))
            .filter_map(|(method, name)| Some(method.function()?.naming(Naming::Calls, name)))
            .flatten();
        let is_it =
            |site: &Site<'p>| site.named().and_then(|name| self.class_at(name)) == Some(class);
        let named = self.calls_named(home, class.name(), true);
        named.iter().copied().chain(own).filter(is_it).collect()
    }

    /// The calls and typed literals that use `name`, or a name that it is imported under.
    fn calls_named(&self, from: &'p Module, name: &'p str, is_global: bool) -> Rc<[Site<'p>]> {
        let package = from
            .path
            .parent()
            .filter(|_| is_global && from.library.package_is_one_scope);
        self.calls_named
            .get((from.language.table, package, name), || {
                self.program
                    .mentioning(from, name, Question::Used(Usage::Renamed));
                let mut modules =
                    self.program
                        .mentioning(from, name, Question::Used(Usage::Called));
                // Where a folder is a package, only the files that import it can name its globals.
                if let Some((package, folder)) =
                    package.and_then(|it| Some((it, it.file_name()?.to_str()?)))
                {
                    let import = format!("/{folder}\"");
                    modules.retain(|it| it.path.parent() == Some(package) || it.holds(&import));
                }
                let calls_by = |modules: &[&'p Module], name| {
                    calls_in(&Program::units_with(modules, name, Usage::Called), name)
                };
                let mut calls = calls_by(&modules, name);
                for module in modules {
                    calls.extend(
                        module
                            .aliases(name)
                            .into_iter()
                            .flat_map(|alias| calls_by(&[module], alias)),
                    );
                }
                calls.into()
            })
    }

    /// The names under which other files import a default export.
    fn default_imports(&self, function: FunctionRef<'p>) -> Vec<(&'p Module, &'p str)> {
        let home = function.unit.module;
        if function.unit.global("default").map(Site::origin) != Some(function.site()) {
            return Vec::new();
        }
        let named = if home.is_front() {
            home.path.parent().and_then(|it| it.file_name())
        } else {
            home.path.file_stem()
        };
        let address = leading_word(named.and_then(|name| name.to_str()).unwrap_or_default());
        let units = self
            .program
            .search(home, address, Usage::InPath)
            .into_iter();
        let imports = units.flat_map(|unit| unit.naming(Naming::Imports, "default"));
        let names = imports.flat_map(|import| {
            let names = import.unit.graph.names_of(import.node).into_iter();
            names.map(move |name| (import.unit.module, &**name))
        });
        names.collect()
    }

    /// The expressions that are the function itself, and are not being called.
    fn references(&self, function: FunctionRef<'p>) -> Vec<Site<'p>> {
        let (home, name) = (function.unit.module, function.name());
        let units = match () {
            _ if function.role() != Role::Plain => return Vec::new(),
            _ if is_call_method(function) => {
                let class = self.class_of(function);
                let family = class
                    .into_iter()
                    .flat_map(|it| [vec![it], self.descendants(it).to_vec()].concat());
                return family
                    .flat_map(|it| self.constructions(it).to_vec())
                    .collect();
            }
            _ if function.is_closure() || name.is_empty() => vec![function.unit],
            _ if function.owner().is_some() => Program::units_with(&[home], name, Usage::Passed),
            _ => self.program.search(home, name, Usage::PassedOn),
        };
        let is_it = |value: &Site<'p>| {
            *value == function.site()
                || value.last_name() == Some(name)
                    && self
                        .types_of(*value, Search::Local)
                        .contains(&Type::Function(function))
        };
        let users = units.into_iter().flat_map(|unit| {
            let in_place = (unit == function.unit).then(|| function.site().users());
            let users = unit
                .naming(Naming::HandsOn, name)
                .chain(in_place.into_iter().flatten());
            users.sorted_by_key(|user| user.node).dedup()
        });
        users.flat_map(Site::handed_on).filter(is_it).collect()
    }

    /// The calls of each parameter, field and global that these expressions reach.
    fn indirect_calls(&self, references: &[Site<'p>]) -> Vec<Site<'p>> {
        let mut values: IndexSet<Site<'p>, FxBuildHasher> = references.iter().copied().collect();
        let (mut calls, mut next) = (Vec::new(), 0);
        while let Some(&value) = values.get_index(next) {
            next += 1;
            if let Some(user) = value
                .user()
                .filter(|user| user.handed_on().contains(&value))
            {
                if let Some(field) = field_for(user, value) {
                    let units = self.program.search(value.unit.module, field, Usage::Called);
                    calls.extend(calls_in(&units, field));
                }
                calls.extend(self.calls_through_table(user));
                for parameter in self.parameters_for(user, value) {
                    calls.extend(self.calls_through_global(parameter));
                    for user in parameter.users() {
                        let is_it = |used: &Site<'p>| used.origin() == parameter;
                        calls.extend(user.named().filter(is_it).map(|_| user));
                        values.extend(user.handed_on().filter(is_it));
                    }
                }
            }
        }
        calls
    }

    /// The calls of each global that a function sets to this parameter of its own.
    fn calls_through_global(&self, parameter: Site<'p>) -> Vec<Site<'p>> {
        let writes = parameter.function().ir().writes.iter();
        let globals = writes.filter(|(_, version)| parameter.to(*version).origin() == parameter);
        let calls = |(name, _): &'p (Name, _)| self.calls_named(parameter.unit.module, name, true);
        globals.flat_map(|it| calls(it).to_vec()).collect()
    }

    /// The calls in its own file of whatever is looked up in a global's literal, as `HANDLERS[name](…)` is one.
    fn calls_through_table(&self, table: Site<'p>) -> Vec<Site<'p>> {
        if !matches!(table.op(), Op::Collection { .. }) || !table.function().is_top_level() {
            return Vec::new();
        }
        let calls = self.table_calls.get(table, || {
            let is_through = |call: &Site<'p>| {
                let found = call
                    .named()
                    .map(Site::origin)
                    .filter(|_| matches!(call.op(), Op::Call { .. }));
                let holder = found.and_then(|it| match *it.op() {
                    Op::Index(holder, _) => Some(it.to(holder)),
                    _ => it.receiver(),
                });
                holder
                    .is_some_and(|it| matches!(it.op(), Op::Name(_)) && self.is_name_of(it, table))
            };
            let module = table.unit.module;
            let names = table.unit.graph.names_of(
                table
                    .user()
                    .filter(|it| matches!(it.op(), Op::Typed(..)))
                    .unwrap_or(table)
                    .node,
            );
            let units = names
                .into_iter()
                .flat_map(|name| Program::units_with(&[module], name, Usage::Any));
            units.flat_map(Unit::sites).filter(is_through).collect()
        });
        calls.to_vec()
    }

    fn is_name_of(&self, name: Site<'p>, value: Site<'p>) -> bool {
        matches!(self.symbol(name), Some(Symbol::Defined(own)) if own.origin() == value)
    }

    /// The parameters that `call` passes `value` to.
    fn parameters_for(&self, call: Site<'p>, value: Site<'p>) -> Vec<Site<'p>> {
        let Callee::Project { targets, .. } = self.callee_of(call, Search::Local) else {
            return Vec::new();
        };
        let functions = targets.iter().filter_map(|target| match *target {
            Target::Function(function) => Some(function),
            Target::Class(class) => self.constructor(class),
        });
        let taking_it = |function: FunctionRef<'p>| {
            let takes_it = move |&index: &usize| matches!(arguments_for(call, function, index)[..], [Argument::Whole(given)] if given == value);
            let indices = (0..function.ir().parameters.len()).filter(takes_it);
            indices.filter_map(move |index| function.parameter(index))
        };
        functions.flat_map(taking_it).collect()
    }
}

/// Whether it runs when its object is called, so that each such object stands for it.
fn is_call_method(function: FunctionRef) -> bool {
    let name = function.unit.module.library.call_method.as_deref();
    function.owner().is_some() && name == Some(function.name())
}

/// The calls of a value in its own function, as it is or through variables.
fn local_calls<'p>(value: Site<'p>) -> impl Iterator<Item = Site<'p>> {
    value
        .users()
        .filter(move |user| user.named().map(Site::origin) == Some(value))
}

/// The key under which `user` keeps `value`.
fn field_for<'p>(user: Site<'p>, value: Site<'p>) -> Option<&'p str> {
    match user.op() {
        Op::Store { path, .. } => match path.last()? {
            Step::Field(name) => Some(name),
            _ => None,
        },
        Op::Collection { entries, .. } => {
            Some(entries.iter().find(|it| it.value == value.node)?.name()?)
        }
        _ => None,
    }
}

fn calls_in<'p>(units: &[Unit<'p>], name: &str) -> Vec<Site<'p>> {
    let calls = units
        .iter()
        .flat_map(|unit| unit.naming(Naming::Calls, name));
    calls.collect()
}

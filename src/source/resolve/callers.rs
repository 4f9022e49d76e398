//! Who calls a function: by its own name, or by that of a parameter or field that it is handed to.

use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;

use super::types::Search;
use super::{
    Argument, Callee, ClassRef, FunctionRef, Module, Program, Resolver, Site, Target, Type, Unit,
    arguments_for,
};
use crate::source::ir::{Op, Role, Step, TOP_LEVEL};
use crate::source::lang::leading_word;

#[derive(Clone, Copy)]
pub(in crate::source) struct Caller<'p> {
    pub call: Site<'p>,
    /// Only the method's name matches.
    pub is_guess: bool,
}

#[derive(Default)]
pub(super) struct Uses<'p> {
    callers: Vec<Caller<'p>>,
    /// The places that hand it to other code.
    references: Vec<Site<'p>>,
}

impl<'p> Resolver<'p> {
    pub fn callers(&self, function: FunctionRef<'p>) -> Vec<Caller<'p>> {
        self.uses(function).callers.clone()
    }

    /// The calls that are seen to run a function without a search of their own callers. Types are
    /// inferred from these alone, or each inference would start others all over the program.
    pub(super) fn calls_in_sight(&self, function: FunctionRef<'p>) -> Rc<[Site<'p>]> {
        self.calls_in_sight.get(function, || {
            let calls = self.direct_calls(function).into_iter();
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
            let mut callers = candidates.unique().filter_map(caller).collect_vec();
            callers.sort_by_key(|caller| caller.call.position());
            Rc::new(Uses {
                callers,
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
            // With no receiver, it is called through its class.
            Some(class)
                if home.library.detached_methods
                    && !function.sites().any(|it| matches!(it.op(), Op::Receiver)) =>
            {
                let is_qualified = |before: &str, _: &str| {
                    before
                        .strip_suffix("::")
                        .is_some_and(|path| path.ends_with(class.name()) || path.ends_with("Self"))
                };
                let units = Program::units_with(
                    &self.program.mentioning(home, class.name()),
                    function.name(),
                    is_qualified,
                );
                calls_in(&units, &[function.name()])
            }
            _ if function.is_closure() || function.name().is_empty() => {
                let is_it = |site: &Site<'p>| {
                    // A wrapper such as `useCallback` may give back the function that it is passed.
                    let wraps = |callee: Site<'p>| {
                        callee
                            .entries()
                            .first()
                            .is_some_and(|it| it.value == function.site().node)
                    };
                    site.named()
                        .map(Site::origin)
                        .is_some_and(|callee| callee == function.site() || wraps(callee))
                };
                let by_name = calls_in(&[function.unit], &[function.name()]);
                function.unit.sites().filter(is_it).chain(by_name).collect()
            }
            _ => {
                let default = self.default_imports(function).into_iter();
                let renamed =
                    default.flat_map(|(module, name)| calls_in(&[module.unit(None)], &[name]));
                self.calls_named(home, function.name(), function.owner().is_none())
                    .iter()
                    .copied()
                    .chain(renamed)
                    .collect()
            }
        }
    }

    /// The calls and literals that may make an object of this class.
    pub fn constructions(&self, class: ClassRef<'p>) -> Rc<[Site<'p>]> {
        self.constructions
            .get(class, || self.find_constructions(class))
    }

    fn find_constructions(&self, class: ClassRef<'p>) -> Rc<[Site<'p>]> {
        let home = class.unit.module;
        let methods = self.methods(class);
        let own_names = ["cls", "Self"];
        let own = methods
            .iter()
            .filter(|method| own_names.iter().any(|name| method.may_mention(name)));
        let own = own
            .filter_map(|method| method.function())
            .flat_map(FunctionRef::sites);
        let own = own.filter(|site| {
            site.used_name()
                .is_some_and(|name| own_names.contains(&name))
        });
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
                let mut modules = self.program.mentioning(from, name);
                // Where a folder is a package, only the files that import it can name its globals.
                if let Some((package, folder)) =
                    package.and_then(|it| Some((it, it.file_name()?.to_str()?)))
                {
                    let import = format!("/{folder}\"");
                    modules.retain(|it| it.path.parent() == Some(package) || it.holds(&import));
                }
                let mut calls = calls_in(&Program::units_with(&modules, name, is_called), &[name]);
                for module in modules {
                    let aliases = module
                        .occurrences(name)
                        .filter_map(|span| module.text[span.end..].strip_prefix(" as "));
                    for alias in aliases
                        .map(leading_word)
                        .unique()
                        .filter(|alias| *alias != name)
                    {
                        calls.extend(calls_in(
                            &Program::units_with(&[module], alias, is_called),
                            &[alias],
                        ));
                    }
                }
                calls.into()
            })
    }

    /// The names under which other files import a default export.
    fn default_imports(&self, function: FunctionRef<'p>) -> Vec<(&'p Module, &'p str)> {
        let home = function.unit.module;
        let bindings = &function.unit.graph.functions[TOP_LEVEL].bindings;
        if bindings
            .get("default")
            .is_none_or(|&node| function.site().to(node).origin() != function.site())
        {
            return Vec::new();
        }
        let named = if home.is_front() {
            home.path.parent().and_then(|it| it.file_name())
        } else {
            home.path.file_stem()
        };
        let address = leading_word(named.and_then(|name| name.to_str()).unwrap_or_default());
        let is_path = |before: &str, _: &str| before.ends_with('/');
        let units = Program::units_with(&self.program.mentioning(home, address), address, is_path);
        let imports = units.into_iter().flat_map(|unit| {
            let bindings = unit.graph.functions[TOP_LEVEL].bindings.iter().sorted();
            bindings.filter(move |(_, node)| matches!(unit.at(**node).op(), Op::Import { member: Some(member), .. } if &**member == "default"))
                .map(move |(name, _)| (unit.module, &**name))
        });
        imports.collect()
    }

    /// The expressions that are the function itself, and are not being called.
    fn references(&self, function: FunctionRef<'p>) -> Vec<Site<'p>> {
        let (home, name) = (function.unit.module, function.name());
        let is_passed = |before: &str, after: &str| {
            let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
            after.trim_start().starts_with([',', ')', '}', ']', ';'])
                || after.starts_with(['\r', '\n'])
                || after.starts_with(".bind(") && !line.starts_with("import ")
        };
        let units = match () {
            _ if function.role() != Role::Plain => Vec::new(),
            _ if function.is_closure() || name.is_empty() => vec![function.unit],
            _ if function.owner().is_some() => Program::units_with(&[home], name, is_passed),
            _ => {
                let modules = self.program.mentioning(home, name);
                let is_passed_on =
                    |before: &str, after: &str| is_passed(before, after) && !is_in_import(before);
                Program::units_with(&modules, name, is_passed_on)
            }
        };
        let is_it = |value: &Site<'p>| {
            *value == function.site()
                || value.last_name() == Some(name)
                    && self
                        .types_of(*value, Search::Local)
                        .contains(&Type::Function(function))
        };
        let handed = units.into_iter().flat_map(Unit::sites).flat_map(handed_on);
        handed.filter(is_it).collect()
    }

    /// The calls of each parameter and field that these expressions reach.
    fn indirect_calls(&self, references: &[Site<'p>]) -> Vec<Site<'p>> {
        let mut values: IndexSet<Site<'p>> = references.iter().copied().collect();
        let (mut calls, mut next) = (Vec::new(), 0);
        while let Some(&value) = values.get_index(next) {
            next += 1;
            let later = value
                .unit
                .graph
                .nodes_after(value.node)
                .map(|(node, _)| value.to(node));
            for user in later
                .filter(|user| handed_on(*user).contains(&value))
                .take(1)
            {
                if let Some(field) = field_for(user, value) {
                    let modules = self.program.mentioning(value.unit.module, field);
                    calls.extend(calls_in(
                        &Program::units_with(&modules, field, is_called),
                        &[field],
                    ));
                }
                for parameter in self.parameters_for(user, value) {
                    let uses = parameter
                        .function()
                        .sites()
                        .filter(|site| site.origin() == parameter);
                    let uses = uses.collect_vec();
                    let inside = parameter.function().sites();
                    calls.extend(
                        inside.filter(|site| site.named().is_some_and(|it| uses.contains(&it))),
                    );
                    values.extend(uses);
                }
            }
        }
        calls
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
        let takes_it = |site: &Site<'p>| match *site.op() {
            Op::Parameter(index) => {
                matches!(arguments_for(call, site.function(), index)[..], [Argument::Whole(given)] if given == value)
            }
            _ => false,
        };
        functions
            .flat_map(|function| function.sites().filter(move |it| it.function() == function))
            .filter(takes_it)
            .collect()
    }
}

/// The values that a node passes to a call, puts in a literal or stores.
fn handed_on(site: Site<'_>) -> Vec<Site<'_>> {
    match site.op() {
        Op::Store {
            value: Some(value), ..
        } => vec![site.to(*value)],
        _ => site
            .entries()
            .iter()
            .map(|entry| site.to(entry.value))
            .collect(),
    }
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

fn is_called(before: &str, after: &str) -> bool {
    let is_definition = ["def ", "class ", "fn ", "func ", "function "]
        .iter()
        .any(|word| before.ends_with(word));
    let after = after.trim_start();
    !is_definition
        && (after.starts_with(['(', '{', '<', '['])
            || after.starts_with("?.(")
            || after.starts_with("::<")
            || after.starts_with(")("))
}

/// Whether the text so far ends among the names that a statement imports or exports.
fn is_in_import(before: &str) -> bool {
    let statement = before
        .rsplit(['{', '('])
        .nth(1)
        .and_then(|it| it.rsplit('\n').next());
    let line = before.rsplit('\n').next();
    [statement, line].into_iter().flatten().any(|start| {
        ["import ", "from ", "use ", "pub use "]
            .iter()
            .any(|word| start.trim_start().starts_with(word))
    })
}

fn calls_in<'p>(units: &[Unit<'p>], names: &[&str]) -> Vec<Site<'p>> {
    let sites = units.iter().flat_map(|unit| unit.sites());
    sites
        .filter(|site| site.used_name().is_some_and(|used| names.contains(&used)))
        .collect()
}

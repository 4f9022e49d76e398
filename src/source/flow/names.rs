//! Names that are bound elsewhere: globals, imports and built-ins, and names that speak for themselves.

use std::rc::Rc;

use itertools::Itertools;

use super::Flow;
use super::budget::Question;
use super::frames::At;
use super::members::Holder;
use super::taint::{Hop, Origin, Taint, Trail};
use super::value::{Shape, Text, Value, Variant};
use crate::rules::source::VOCABULARY;
use crate::source::facts::Lifetime;
use crate::source::form::{Op, TOP_LEVEL};
use crate::source::program::{Module, Site, Unit};

impl<'p> Flow<'p> {
    pub(super) fn free_name(&mut self, at: At<'p>, name: &'p str) -> Value<'p> {
        let mut enclosing = at.site.routine().outwards().skip(1);
        if let Some(&binding) = enclosing.find_map(|routine| routine.function().bindings.get(name))
        {
            return self.value(at.to(binding));
        }
        let module = at.site.unit.module;
        // Where a package's files share their names, looking in all of them for `len` would parse them all.
        let is_built_in = module.library.package_is_one_scope
            && (module.library.function(name).is_some()
                || module.library.container(name).is_some());
        let found = if is_built_in {
            None
        } else {
            self.in_modules(&self.program.package(module), name)
        };
        // A Rust path may start at a crate that nothing has imported.
        found.unwrap_or_else(|| {
            Shape::Named(
                Some(module).filter(|_| module.library.detached_methods),
                name.into(),
            )
            .into()
        })
    }

    pub(super) fn import(&mut self, at: At<'p>, path: &str, member: Option<&'p str>) -> Value<'p> {
        let from = at.site.unit.module;
        match member {
            Some(member) => self.in_namespace(Some(from), path, member, at),
            None => {
                // What `require` gives is whatever was assigned to `module.exports`.
                let modules = self.program.imported(from, path);
                let whole = modules.iter().find(|module| module.assigns_exports());
                whole
                    .and_then(|module| self.global(module, "default"))
                    .unwrap_or_else(|| Shape::Named(Some(from), path.into()).into())
            }
        }
    }

    /// `path.name`: a module's global, one of its submodules, or a longer path into a library.
    pub(super) fn in_namespace(
        &mut self,
        from: Option<&'p Module>,
        path: &str,
        name: &'p str,
        at: At<'p>,
    ) -> Value<'p> {
        let modules = from
            .map(|from| self.program.imported(from, path))
            .unwrap_or_default();
        let longer: Rc<str> = if path.ends_with('.') {
            format!("{path}{name}")
        } else {
            format!("{path}.{name}")
        }
        .into();
        let found = self.in_modules(&modules, name).or_else(|| {
            let whole = modules.iter().find(|module| module.assigns_exports())?;
            let whole = self.global(whole, "default")?;
            Some(self.field(&whole, name, at))
        });
        // A package that imports its own submodule finds that import again, still being worked out.
        let is_submodule =
            || from.is_some_and(|from| !self.program.imported(from, &longer).is_empty());
        match found {
            Some(value) if !matches!(value.only(), Some(Shape::Unknown)) || !is_submodule() => {
                value
            }
            _ if name == "default" && modules.is_empty() && !at.site.library().detached_methods => {
                Shape::Named(from, path.into()).into()
            }
            _ => Shape::Named(from, longer).into(),
        }
    }

    pub(super) fn in_modules(
        &mut self,
        modules: &[&'p Module],
        name: &'p str,
    ) -> Option<Value<'p>> {
        match modules {
            [] => None,
            [first, others @ ..] => {
                // Each file of a package has its own imports.
                let is_shared = |value: &Value| !matches!(value.only(), Some(Shape::Named(..)));
                let mut others = others.iter().filter(|module| module.mentions(name));
                self.global(first, name).or_else(|| {
                    others.find_map(|module| self.global(module, name).filter(is_shared))
                })
            }
        }
    }

    /// What a file's top-level name holds, with whatever its functions assign to it.
    pub(super) fn global(&mut self, module: &'p Module, name: &'p str) -> Option<Value<'p>> {
        let key = (Holder::Module(module), name);
        if self.budget.can_reuse(Question::Cell(key))
            && let Some(known) = self.cells.get(&key)
        {
            return known.clone();
        }
        self.cells.insert(key, None);
        let attempt = self.budget.attempt();
        let value = match binding(module, name) {
            Some(site) => {
                let at = self.frames.open(site);
                let kept = match site.op() {
                    Op::Import { .. } => Trail::default(),
                    _ => Trail::hop(site, Hop::Kept(name)).lasting(Lifetime::Process),
                };
                let first = self.value(at).along(&kept);
                let is_data = first.shapes().any(|shape| {
                    !matches!(
                        shape,
                        Shape::Function(_) | Shape::Class(_) | Shape::Named(..) | Shape::Foreign
                    )
                });
                Some(if is_data {
                    self.with_global_writes(key, module, first)
                } else {
                    first
                })
            }
            None => module
                .unit(None)
                .graph
                .wildcards
                .iter()
                .find_map(|&wildcard| {
                    let Op::Import { module: path, .. } = &module.unit(None).graph[wildcard].op
                    else {
                        return None;
                    };
                    let modules = self.program.imported(module, path);
                    self.step(|flow| flow.in_modules(&modules, name)).flatten()
                }),
        };
        self.budget.conclude(Question::Cell(key), attempt);
        self.cells.insert(key, value.clone());
        value
    }

    /// A field such as `request.id`, whose name says that it differs each time.
    pub(super) fn by_name_alone(&mut self, at: At<'p>) -> Option<Value<'p>> {
        let Op::Field(base, name) = at.site.op() else {
            return None;
        };
        let path = format!("{}{name}", at.site.to(*base).last_name()?);
        let origin = origin_named(&path).or_else(|| origin_named(name))?;
        let base = self.value(at.to(*base));
        let value = self.field(&base, name, at);
        Some(self.unless_explained(value, origin, at.site))
    }

    /// A parameter such as `request_id`, likewise.
    pub(super) fn with_meaning_of_name(&mut self, at: At<'p>, value: Value<'p>) -> Value<'p> {
        let is_input = matches!(at.site.definition().op(), Op::Parameter(_))
            && self.frames[at.frame].call.is_none();
        match at
            .site
            .last_name()
            .filter(|_| is_input)
            .and_then(origin_named)
        {
            Some(origin) => self.unless_explained(value, origin, at.site),
            None => self.with_count(at, value),
        }
    }

    fn unless_explained(&mut self, value: Value<'p>, origin: Origin, site: Site<'p>) -> Value<'p> {
        let is_explained = |shape: &Shape| match shape {
            Shape::Text(text) => text.is_literal(),
            Shape::Unknown | Shape::Foreign => false,
            _ => true,
        };
        let texts = value.0.iter().filter_map(Variant::text);
        let sources = texts
            .flat_map(|text| text.taints)
            .unique_by(|taint| taint.site.routine())
            .count();
        // Where many places make such an id, the one that puts it into the prompt is the one to mend.
        if sources == 1 || (sources == 0 && value.shapes().all(is_explained)) {
            value
        } else {
            Text::of_taints(vec![Taint::new(origin, site)]).into()
        }
    }
}

fn origin_named(name: &str) -> Option<Origin> {
    let is_user_detail = VOCABULARY
        .user_details
        .has(name)
        .then_some(Origin::UserDetail { is_ahead: false });
    VOCABULARY
        .inbound_ids
        .has(name)
        .then_some(Origin::InboundId)
        .or(is_user_detail)
}

/// The last expression that a file's top level gives to `name`.
fn binding<'p>(module: &'p Module, name: &str) -> Option<Site<'p>> {
    let bound_in = |unit: Unit<'p>| {
        Some(Site {
            unit,
            node: *unit.graph.functions[TOP_LEVEL].bindings.get(name)?,
        })
    };
    match module
        .outline()
        .iter()
        .rposition(|piece| piece.owner.is_none() && *piece.name == *name)
    {
        Some(piece) => bound_in(module.unit(Some(piece))),
        None if module.library.package_is_one_scope
            && !module.parts_with(name, |_, _| true).contains(&None) =>
        {
            None
        }
        None => bound_in(module.unit(None)),
    }
}

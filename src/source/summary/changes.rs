//! Values that are changed in place: which piece of one a change reaches, and what an assignment leaves there.

use super::Frame;
use super::loops::last_change;
use crate::rules::source::{API, Behaviour};
use crate::source::ir::{self, Op};
use crate::source::library::{Before, Evaluator, Key, Record, asks_for_system};
use crate::source::resolve::{Callee, Site};
use crate::source::shape::{
    AccessPath, Demand, Flags, Hop, Kind, Marker, Mode, Part, Parts, Position, Role, Step, Value,
    Values,
};

/// How the piece of a value that is changed lies to the piece that is asked for.
enum Overlap<'p> {
    None,
    /// The first steps of the demand lead to it. They are `exact` if they can lead nowhere else.
    Inside {
        steps: usize,
        is_exact: bool,
    },
    /// It lies within what is asked for, at the end of these further steps.
    Below(&'p [ir::Step]),
}

impl<'p> Frame<'_, 'p> {
    /// A variable after a `Store` or a `Called`.
    pub(super) fn changed(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let cut = match site.op() {
            Op::Store { path, .. } if demand.mode == Mode::Turns => {
                match self.overlap(site, path, demand) {
                    Overlap::Below(rest) => self.library().cut_by_edit(site, rest),
                    _ => Value::new(),
                }
            }
            _ => Value::new(),
        };
        let mut value = self.after_change(site, demand);
        if let Some(at) = self.kept_elsewhere(site, &value, demand) {
            let grows = self.shapes().one(Kind::Grows, site).with(Flags::LIST);
            value.splice(at..at, grows.kept_at(site, self.shapes()));
        }
        cut.then(value)
    }

    /// Where the turns that a change adds begin, if their list is a table's entry that a helper has
    /// returned. No write of that table shows that it grows.
    fn kept_elsewhere(
        &self,
        change: Site<'p>,
        value: &Value<'p>,
        demand: Demand<'p>,
    ) -> Option<usize> {
        let &Op::Called { call, .. } = change.op() else {
            return None;
        };
        let is_entry = |part: &Part| match part.kind() {
            Kind::Global(own) => own.mode == Mode::Turns && own.first() == Some(Step::Values),
            _ => false,
        };
        let is_added = demand.mode == Mode::Turns
            && matches!(
                self.resolver().operands_of(change.to(call)),
                Some((Behaviour::Append, _))
            )
            && matches!(
                self.resolver().callee(change.first_version()),
                Callee::Project { .. }
            )
            && value.iter().all(|it| it.kind() != Kind::Grows);
        let is_in_group = |part: &Part<'p>| matches!(part.kind(), Kind::Group(Parts(inner)) if inner.iter().any(is_entry));
        let mut parts = value.iter().filter(|_| is_added);
        parts.any(|it| is_entry(it) || is_in_group(it)).then(|| {
            value
                .iter()
                .take_while(|it| matches!(it.role, Role::None | Role::System))
                .count()
        })
    }

    fn after_change(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let (before, path) = match site.op() {
            Op::Store { before, path, .. } => {
                (site.to(*before), &path[..path.len().saturating_sub(1)])
            }
            Op::Called { before, path, .. } => (site.to(*before), &path[..]),
            _ => return Value::new(),
        };
        match self.overlap(site, path, demand) {
            Overlap::None => self.value(before, demand),
            Overlap::Inside { steps, is_exact } => {
                let prefix = &demand.path[..steps];
                let inner = Demand {
                    path: demand.path.after(steps),
                    ..demand
                };
                let old = |asked: Demand<'p>| match asked == inner {
                    true => self.value(before, demand),
                    false => self.library().at(before, prefix, asked),
                };
                let new = self.change(site, &old, inner);
                if is_exact { new } else { old(inner).then(new) }
            }
            Overlap::Below(rest) => {
                let whole = Demand {
                    path: AccessPath::EMPTY,
                    ..demand
                };
                self.changed_below(site, self.value(before, demand), rest, whole)
            }
        }
    }

    /// The last change of a variable that reaches what `demand` asks of it.
    pub(super) fn last_change_to(&self, version: Site<'p>, demand: Demand<'p>) -> Site<'p> {
        let earlier = |change: &Site<'p>| match change.op() {
            Op::Store { before, path, .. } | Op::Called { before, path, .. }
                if matches!(self.overlap(*change, path, demand), Overlap::None) =>
            {
                let earlier = last_change(change.to(*before));
                (earlier.function() == change.function()).then_some(earlier)
            }
            _ => None,
        };
        let changes = std::iter::successors(Some(last_change(version)), earlier);
        changes.last().unwrap_or(version)
    }

    fn overlap(&self, site: Site<'p>, path: &'p [ir::Step], demand: Demand<'p>) -> Overlap<'p> {
        let (mut steps, mut is_exact) = (0, true);
        for (at, changed) in path
            .iter()
            .enumerate()
            .filter(|(_, step)| !matches!(step, ir::Step::Slice { .. }))
        {
            let Some(&asked) = demand.path.get(steps) else {
                return Overlap::Below(&path[at..]);
            };
            match self.key_of(site, changed) {
                Some(name) if asked.names(name) => {}
                Some(_) if matches!(asked, Step::Each | Step::Values) => is_exact = false,
                None if asked.is_item() => is_exact = false,
                _ => return Overlap::None,
            }
            steps += 1;
        }
        Overlap::Inside { steps, is_exact }
    }

    pub(super) fn key_of(&self, site: Site<'p>, step: &'p ir::Step) -> Option<&'p str> {
        match step {
            ir::Step::Field(name) => Some(name),
            ir::Step::Index(key) => self.resolver().key(site.to(*key)),
            _ => None,
        }
    }

    /// What the piece that `site` changes is afterwards.
    fn change(&self, site: Site<'p>, old: Before<'_, 'p>, demand: Demand<'p>) -> Value<'p> {
        match site.op() {
            Op::Store {
                path,
                value: Some(value),
                ..
            } => self.assigned(site, path.last(), site.to(*value), old, demand),
            Op::Store { path, .. } => {
                let kept = match path.last().and_then(|step| self.key_of(site, step)) {
                    Some(key) if !API.is_marker_key(key) => {
                        self.library().without(key, old, demand)
                    }
                    _ => old(demand),
                };
                self.deleted(site, path.last(), demand).then(kept)
            }
            Op::Called {
                call,
                argument,
                path,
                ..
            } => self.effect(site.to(*call), *argument, path.is_empty(), old, demand),
            _ => old(demand),
        }
    }

    fn assigned(
        &self,
        site: Site<'p>,
        step: Option<&'p ir::Step>,
        value: Site<'p>,
        old: Before<'_, 'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let (library, shapes) = (self.library(), self.shapes());
        match (
            step,
            step.and_then(|step| self.key_of(site, step)),
            demand.first(),
        ) {
            (_, Some(name), Some(asked)) if asked.names(name) => self
                .value(value, demand.rest())
                .via(site, Hop::Placed, shapes),
            (_, Some(_), Some(asked)) if asked.name().is_some() => old(demand),
            (_, Some(name), _) => {
                let old = old(demand);
                let added =
                    library.record(&Record::of(site, vec![(Key::Name(name), value)]), demand);
                // Only a body or a marker adds anything to a message.
                let added =
                    added.only(|part| part.kind() != Kind::BlockEnd && part.kind() != Kind::Tool);
                let role = old.last().map(|part| part.role).unwrap_or_default();
                old.then(added.in_role(role))
            }

            (Some(ir::Step::Index(key)), ..) => {
                library.inserted(site, site.to(*key), value, old, demand)
            }
            (
                None
                | Some(ir::Step::Slice {
                    start: None,
                    end: None,
                }),
                ..,
            ) => self.value(value, demand),
            (Some(ir::Step::Slice { .. }), ..) => old(demand).then(self.value(value, demand)),
            _ => library.appended(
                old(demand),
                &Record::of(site, vec![(Key::Position, value)]),
                demand,
            ),
        }
    }

    fn deleted(&self, site: Site<'p>, step: Option<&'p ir::Step>, demand: Demand<'p>) -> Value<'p> {
        let (library, at) = (self.library(), |node| site.to(node));
        match step {
            _ if !demand.path.is_empty() => Value::new(),
            Some(ir::Step::Field(key)) if API.is_marker_key(key) => {
                self.shapes().one(Kind::Unmark, site)
            }
            Some(ir::Step::Index(position)) if demand.is_turns() => {
                library.cut_by_deletion(site, at(*position))
            }
            Some(ir::Step::Slice { start, end }) if demand.is_turns() => {
                library.cut_by_range(site, start.map(at), end.map(at))
            }
            _ if matches!(demand.mode, Mode::Tools | Mode::Members) => {
                self.shapes().one(Kind::Constant, site)
            }
            _ => Value::new(),
        }
    }

    /// A whole list, message or tool, after a change to something inside it.
    fn changed_below(
        &self,
        site: Site<'p>,
        old: Value<'p>,
        path: &'p [ir::Step],
        demand: Demand<'p>,
    ) -> Value<'p> {
        let library = self.library();
        let (mut mode, mut keys) = (demand.mode, Vec::new());
        for step in path {
            mode = match (mode, self.key_of(site, step)) {
                (Mode::Text, _) => Mode::Text,
                (Mode::Turns, None) => Mode::Message,
                (Mode::Tools, _) => Mode::Tool,
                (Mode::Message | Mode::Content, None) => Mode::Content,
                (Mode::Message | Mode::Content, Some(key))
                    if keys.is_empty() && API.content_keys.has(key) =>
                {
                    Mode::Content
                }
                (Mode::Tool, Some(key)) if API.tool_wrappers.has(key) => Mode::Tool,
                (Mode::Tool, Some(key)) if API.definition_keys.has(key) => Mode::Text,
                (Mode::Message | Mode::Content | Mode::Tool, Some(key)) => {
                    keys.push(key);
                    mode
                }
                _ => return old,
            };
        }
        let item = path.iter().find(|step| self.key_of(site, step).is_none());
        let position = match item {
            None => Position::Here,
            Some(_)
                if demand.mode == Mode::Turns && site.conditions().take(2).any(asks_for_system) =>
            {
                Position::First
            }
            Some(ir::Step::First) => Position::First,
            Some(ir::Step::Last) => Position::Last,
            Some(ir::Step::Index(key)) if library.is_last(site.to(*key)) => Position::Last,
            Some(ir::Step::Index(key)) if self.resolver().number(site.to(*key)) == Some(0.0) => {
                Position::First
            }
            Some(_) => Position::Unknown,
        };
        // The first message is the system's, whose text is followed in full.
        let is_system = position == Position::First && mode == Mode::Message;
        let mode = if is_system { Mode::Content } else { mode };
        let inner = match (position, mode) {
            (Position::First, Mode::Content) if demand.is_turns() => Demand::of(mode),
            _ => demand.as_mode(mode),
        };
        let added = match (site.op(), &keys[..]) {
            (_, []) => self.change(site, &|_| Value::new(), inner),
            (
                Op::Store {
                    path,
                    value: Some(value),
                    ..
                },
                _,
            ) => {
                keys.extend(path.last().and_then(|step| self.key_of(site, step)));
                library.markers_under(&keys, site.to(*value), position)
            }
            _ => Value::new(),
        };
        let added = library.edit_markers(added, |marker| Marker { position, ..marker });
        // What it is made from is in the list already.
        let added = added.only(|part| {
            !(demand.is_turns() && part.has(Flags::ELEMENT)) && part.kind() != Kind::BlockEnd
        });
        let (markers, text): (Value, Value) = added
            .into_iter()
            .partition(|part| part.kind().is_structure());
        match (item, position) {
            _ if !demand.is_turns() || text.is_empty() => old.then(text).then(markers),
            (_, Position::First) => {
                let at = old
                    .iter()
                    .take_while(|part| part.role == Role::System)
                    .count();
                [
                    &old[..at],
                    &text.in_role(Role::System),
                    &old[at..],
                    &markers,
                ]
                .concat()
            }
            (Some(ir::Step::Each(_)), _) => {
                let text = text.in_role(Role::User).with(Flags::RERENDERED);
                old.then(text).then(markers)
            }
            _ => old.then(text.in_role(Role::User)).then(markers),
        }
    }
}

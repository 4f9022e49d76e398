//! Values that are changed in place: by an assignment, a library's call, a callee or a closure.

use rustc_hash::FxHashSet;

use super::apply::Application;
use super::loops::{innermost_change, last_change, of_changed};
use super::{Frame, Output};
use crate::rules::source::API;
use crate::source::ir::{self, Op, Role as Purpose};
use crate::source::library::{Before, Call, Evaluator, Key, Record, asks_for_system};
use crate::source::resolve::{FunctionRef, Site, Write};
use crate::source::shape::{
    Demand, Disorder, Drawn, Flags, Hop, Kind, Marker, Mode, Part, Position, Role, Step, Value,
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
        cut.then(self.after_change(site, demand))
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
                let (prefix, rest) = demand.path.split_at(steps);
                let inner = Demand {
                    path: rest,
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
                    path: &[],
                    ..demand
                };
                self.changed_below(site, self.value(before, demand), rest, whole)
            }
        }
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

    fn key_of(&self, site: Site<'p>, step: &'p ir::Step) -> Option<&'p str> {
        match step {
            ir::Step::Field(name) => Some(name),
            ir::Step::Index(key) => self.resolver().text(site.to(*key)),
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

    /// What a call does to its receiver, or to the argument at a position.
    fn effect(
        &self,
        call: Site<'p>,
        argument: Option<usize>,
        is_whole: bool,
        old: Before<'_, 'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let operand = argument.map_or(call.receiver(), |at| {
            Some(call.to(call.entries().get(at)?.value))
        });
        let Some(operand) = operand else {
            return old(demand);
        };
        if let Some((behaviour, subject)) = self.resolver().operands_of(call) {
            return self.library().mutated(
                Call {
                    site: call,
                    behaviour,
                    subject,
                },
                operand,
                old,
                demand,
            );
        }
        let may_change = demand.is_open_to_callees(call.library());
        if !may_change || is_whole && operand.is_receiver() && !self.may_write(operand, demand) {
            return old(demand);
        }
        let effect = |(function, output): (FunctionRef<'p>, Output)| {
            // What a whole run of an agent does to its state is read from that state's own writes.
            let is_list = matches!(demand.mode, Mode::Turns | Mode::Tools)
                && demand.path.len() <= 1
                && demand.last_member(true).is_none();
            if self.engine.senders.contains(&function) && !is_list
                || demand.last_member(true).is_some() && demand.path.len() > 1 && argument.is_some()
            {
                return None;
            }
            let application = Application {
                given: Some((output.parameter(), old)),
                ..Application::at(call, function)
            };
            let may_change = self.engine.may_change(function, output, demand.first());
            may_change.then(|| self.apply(application, output, demand))
        };
        let callees = self.engine.changing_callees(call, argument);
        match callees.into_iter().filter_map(effect).collect::<Vec<_>>() {
            effects if effects.is_empty() => old(demand),
            effects => self.shapes().any(effects, call, false),
        }
    }

    /// Whether another method may write the field of the receiver that `demand` asks for.
    fn may_write(&self, receiver: Site<'p>, demand: Demand<'p>) -> bool {
        let is_ahead = self.anchor.as_ref().is_some_and(|anchor| anchor.is_write);
        let field = demand
            .first()
            .and_then(Step::name)
            .zip(self.resolver().class_of(receiver.function()));
        let in_constructor = receiver.function().role() == Purpose::Constructor;
        field.is_some_and(|(field, class)| {
            let changes = |write: &Write<'p>| match *write {
                Write::Change { site, .. } => {
                    (in_constructor || site.function().role() != Purpose::Constructor)
                        && self.engine.is_real(site, demand.rest())
                }
                _ => false,
            };
            !is_ahead && self.resolver().own_writes(class, field).iter().any(changes)
        })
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
        let added = match (site.op(), &keys[..]) {
            (_, []) => self.change(site, &|_| Value::new(), demand.as_mode(mode)),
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

    /// A variable once a closure that changes it has run any number of times.
    pub(super) fn changed_by_closure(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let Op::Captured {
            before,
            after,
            closure,
        } = *site.op()
        else {
            return Value::new();
        };
        let (library, shapes) = (self.library(), self.shapes());
        let (old, new) = (
            self.value(site.to(before), demand),
            self.value(site.to(after), demand),
        );
        let known: FxHashSet<Part> = old.iter().copied().collect();
        let added = new.only(|part| !known.contains(part));
        if added.is_empty() {
            return old;
        }
        let (closure, change) = (
            FunctionRef {
                unit: site.unit,
                id: closure,
            },
            last_change(site.to(after)),
        );
        let demand = of_changed(innermost_change(change), demand).unwrap_or(demand);
        let iteration = self.resolver().iteration_of(closure);
        let is_placed = matches!(change.op(), Op::Store { path, .. } if matches!(path.last(), Some(ir::Step::Index(key)) if matches!(site.to(*key).origin().op(), Op::Parameter(1) | Op::Key(_))));
        let is_launched = iteration.is_some()
            || site.loops().next().is_some() && site.library().last_result_is_error;
        let is_concurrent = closure.ir().header.concurrent && is_launched
            || self.engine.racing_continuation(closure).is_some();
        let races = is_concurrent && !is_placed;
        let race = if races {
            library.disorder(
                closure
                    .consumer()
                    .filter(|_| iteration.is_some())
                    .unwrap_or(closure.site()),
                Disorder::Race,
                demand,
            )
        } else {
            Value::new()
        };
        match iteration {
            Some((_, over)) => {
                let added = library.for_each_item(added, library.is_bounded(over), demand);
                old.then(race)
                    .then(library.order_of(over, demand))
                    .then(added)
            }
            None if races
                || closure.consumer().is_some() && !demand.is_turns()
                || self.resolver().is_local_helper(closure) =>
            {
                old.then(race).then(added.with(Flags::OPTIONAL))
            }
            None => {
                let grown =
                    self.engine
                        .growth(change, added, demand)
                        .via(change, Hop::Kept, shapes);
                old.then(grown.made(Drawn::WhenKept))
            }
        }
    }
}

/// Whether an assignment moves an item within its list, in a loop inside another, as a sort does.
pub(super) fn is_swap<'p>(change: Site<'p>) -> bool {
    let Op::Store {
        before,
        value: Some(value),
        ..
    } = *change.op()
    else {
        return false;
    };
    let Op::Index(list, _) = *change.to(value).origin().op() else {
        return false;
    };
    let earlier = |it: &Site<'p>| match *it.op() {
        Op::Store { before, .. } => Some(it.to(before).definition()),
        _ => None,
    };
    let mut versions = std::iter::successors(Some(change.to(before).definition()), earlier);
    let is_own_item = versions.any(|it| it == change.to(list).definition());
    is_own_item && change.loops().nth(1).is_some()
}

//! Choices between values, and what decides them.

use super::Frame;
use crate::rules::source::{API, Behaviour};
use crate::source::ir::{self, Op, Operator};
use crate::source::library::{
    Evaluator, asks_for_system, fills_entry, ingredients, lazy_write, measured, tests_in,
};
use crate::source::resolve::{FunctionRef, Site, Symbol, Write, with_stack};
use crate::source::shape::{
    Demand, Depth, Flags, Hop, Kind, Marker, Mode, Part, Position, Role, Value, Values, align,
};

/// A condition, and the two sides that it chooses between.
pub(super) type Choice<'p> = (Site<'p>, ir::NodeId, Option<ir::NodeId>);

/// What a condition says of the two sides of its choice, whatever is asked of them.
#[derive(Clone, Copy, Default)]
pub(super) struct Guarding<'p> {
    /// The write by which each side fills a field or a global on first use.
    lazy_writes: [Option<Site<'p>>; 2],
    /// Whether each side is taken only where the other is missing.
    are_fallbacks: [bool; 2],
    is_about_role: bool,
}

impl<'p> Guarding<'p> {
    fn of(condition: Site<'p>, then: Site<'p>, otherwise: Option<Site<'p>>) -> Self {
        let sides = [otherwise.map(|it| (then, it)), otherwise.zip(Some(then))];
        Self {
            lazy_writes: sides.map(|it| it.and_then(|(own, other)| lazy_write(own, other))),
            are_fallbacks: [otherwise, Some(then)]
                .map(|other| other.is_some_and(|it| tests(condition, it))),
            is_about_role: is_role_test(condition),
        }
    }
}

impl<'p> Frame<'_, 'p> {
    pub(super) fn choice(
        &self,
        condition: Site<'p>,
        then: Site<'p>,
        otherwise: Option<Site<'p>>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let value = |side: Option<Site<'p>>| {
            side.map(|side| self.value(side, demand))
                .unwrap_or_default()
        };
        // A branch that fails sends no request, so it is no alternative.
        match () {
            _ if self.is_failure(then) => return value(otherwise),
            _ if otherwise.is_some_and(|it| self.is_failure(it)) => return value(Some(then)),
            _ if self.is_sort(then) && tests_size(condition) => return value(Some(then)),
            _ => {}
        }
        let (first, second) = (value(Some(then)), value(otherwise));
        let is_same =
            |(one, other): (&Part<'p>, &Part<'p>)| one == other && one.flags == other.flags;
        if first.len() == second.len() && first.iter().zip(&second).all(is_same) {
            return first;
        }
        if let Some(holds) = self.truth(condition) {
            return if holds { first } else { second };
        }
        let key = (condition, then.node, otherwise.map(|it| it.node));
        let guarding = self
            .engine
            .guardings
            .get(key, || Guarding::of(condition, then, otherwise));
        let [first_write, second_write] = guarding
            .lazy_writes
            .map(|it| it.filter(|_| !demand.is_turns()));
        let kept = |value: Value<'p>, old: &[Part<'p>], write: Option<Site<'p>>| {
            let Some(write) = write else { return value };
            let kept = |part| vec![part].kept_at(write, self.shapes());
            let kept_if_new = |part| {
                if old.contains(&part) {
                    vec![part]
                } else {
                    kept(part)
                }
            };
            value.into_iter().flat_map(kept_if_new).collect()
        };
        // A memo gives what this call would have put in it.
        let is_entry = matches!(demand.mode, Mode::Text | Mode::Content)
            && demand.path.last().is_none_or(|it| it.is_item());
        if is_entry && first_write.is_some_and(|it| self.is_memo(it)) {
            return kept(first.only(|it| !second.contains(it)), &[], first_write);
        }
        let first = kept(first, &second, first_write);
        let second = kept(second, &first, second_write);
        let unless_given = |value: Value<'p>, is_fallback: bool| {
            value.with(Flags::FALLBACK.when(is_fallback && demand.mode != Mode::Turns))
        };
        // What only the newest turn is given loses no more than that turn.
        let is_kept = |part: &Part| part.has(Flags::ELEMENT) || part.kind().is_structure();
        let first = if demand.mode.is_prose() && self.library().asks_for_newest(condition) {
            first.only(is_kept)
        } else {
            first
        };
        let first = self.placed(first, condition, &second, demand);
        let first = match demand.mode == Mode::Message && asks_for_system(condition) {
            true => first.in_role(Role::System),
            false => first,
        };
        let has_items =
            [&first, &second].map(|side| side.iter().any(|part| part.has(Flags::ELEMENT)));
        let sides = align(
            unless_given(first, guarding.are_fallbacks[0]),
            unless_given(second, guarding.are_fallbacks[1]),
            self.shapes(),
        );
        let differing = sides.differing().only(|part| !part.kind().is_structure());
        let is_about_role = guarding.is_about_role;
        let is_lazy = guarding.lazy_writes.iter().any(Option::is_some);
        let is_converted = has_items.contains(&true) && demand.mode.is_prose();
        let is_of_tools = matches!(demand.mode, Mode::Tools | Mode::Members);
        let deciding = match () {
            _ if differing.is_empty() || is_about_role || is_lazy => Value::new(),
            _ if is_converted
                || demand.is_turns()
                    && condition.loops().next().is_some()
                    && differing.iter().all(|it| it.role != Role::System) =>
            {
                let is_edit = differing.iter().any(|part| !part.has(Flags::ELEMENT));
                match is_edit || has_items[0] != has_items[1] {
                    true => self
                        .library()
                        .cut_by_position(condition, is_edit)
                        .with(Flags::QUOTED.when(demand.mode == Mode::Text)),
                    false => Value::new(),
                }
            }
            _ if !is_control_wanted(&differing, demand) => Value::new(),
            _ if is_of_tools
                && self.engine.own_tests.get(key, || {
                    [Some(then), otherwise]
                        .into_iter()
                        .flatten()
                        .any(|side| only_tests(condition, side))
                }) =>
            {
                Value::new()
            }
            _ => {
                self.deciding(condition, demand)
                    .via(condition, Hop::Decides, self.shapes())
                    .with(Flags::GUESS.when(
                        is_of_tools && !picks_tools(condition, [Some(then), otherwise], demand),
                    ))
            }
        };
        let is_list = matches!(demand.mode, Mode::Turns | Mode::Message | Mode::Content);
        let between = is_list.then(|| self.shapes().part(Kind::Otherwise(0), condition));
        sides.joined(
            deciding,
            between,
            if is_about_role {
                Flags::empty()
            } else {
                Flags::CHOSEN
            },
            self.shapes(),
        )
    }

    /// Whether a write fills in the entries of a table that no other function changes.
    fn is_memo(&self, write: Site<'p>) -> bool {
        let (resolver, function) = (self.resolver(), write.function());
        let (Op::Store { path, .. } | Op::Called { path, .. }) = write.op() else {
            return false;
        };
        let is_other = |it: FunctionRef<'p>| it != function && it.role() != ir::Role::Constructor;
        let is_alone = || match (path.first(), write.first_version()) {
            (Some(ir::Step::Field(name)), table) if table.is_receiver() => {
                let writes = resolver.writes(resolver.class_of(function)?, name);
                Some(!writes.iter().any(
                    |it| matches!(it, Write::Change { site, .. } if is_other(site.function())),
                ))
            }
            (_, table) => {
                let table = match resolver.symbol(table) {
                    Some(Symbol::Defined(value)) => value,
                    _ => table,
                };
                Some(!(resolver.global_writes(table).into_iter()).any(|(it, _)| is_other(it)))
            }
        };
        fills_entry(write) && is_alone().unwrap_or(false)
    }

    /// A marker that only some items of a list get is where those are. The system message is the first.
    fn placed(
        &self,
        value: Value<'p>,
        condition: Site<'p>,
        other: &Value<'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let is_own = |part: &Part<'p>| {
            let position = match (part.kind(), part.kind().demand().map(|it| it.mode)) {
                (Kind::Marker(Marker { position, .. }), _)
                | (_, Some(Mode::Marker(_, position))) => position,
                _ => return false,
            };
            position == Position::Here && part.role != Role::System && !other.contains(part)
        };
        let is_item = |site: &Site<'p>| match site.op() {
            Op::Parameter(_) => self.resolver().iteration_of(site.function()).is_some(),
            op => matches!(op, Op::Element(_) | Op::Key(_)),
        };
        let position = match () {
            _ if !value.iter().any(is_own) => return value,
            _ if asks_for_system(condition) => Position::First,
            _ if demand.mode != Mode::Content
                || demand.depth != Depth::Full
                || self.library().asks_for_newest(condition) =>
            {
                return value;
            }
            _ if ingredients(condition).iter().any(is_item) => Position::AnyItem,
            _ => return value,
        };
        let moved = |marker| Marker { position, ..marker };
        let placed = |part| match is_own(&part) {
            true => self.library().edit_markers(self.settle(vec![part]), moved),
            false => vec![part],
        };
        value.into_iter().flat_map(placed).collect()
    }

    pub(super) fn causes_of_choice(&self, condition: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let flags = match demand.mode {
            Mode::Tools | Mode::Members => Flags::CONTROL | Flags::MEMBERSHIP,
            Mode::Causes => Flags::empty(),
            _ if demand.is_shallow() => return Value::new(),
            _ => Flags::CONTROL,
        };
        let is_unlowered =
            |part: &Part| part.atom.site == condition && matches!(condition.op(), Op::Unknown);
        self.value(condition, Demand::tested())
            .causes()
            .only(|part| !is_unlowered(part))
            .with(flags)
    }

    /// Whether a variable has just been sorted.
    fn is_sort(&self, version: Site<'p>) -> bool {
        matches!(*version.op(), Op::Called { call, .. } if matches!(self.resolver().operands_of(version.to(call)), Some((Behaviour::Sort, _))))
    }

    /// Whether an expression is an error, and no value.
    fn is_failure(&self, site: Site<'p>) -> bool {
        match (site.op(), site.entries()) {
            (Op::Call { .. }, _) => matches!(
                self.resolver().operands_of(site),
                Some((Behaviour::Failure, _))
            ),
            (
                Op::Collection {
                    kind: ir::Kind::Tuple,
                    ..
                },
                [first, .., last],
            ) if site.library().last_result_is_error => {
                let first = site.to(first.value);
                let is_empty = matches!(
                    first.op(),
                    Op::Nothing | Op::Text(_) | Op::Number(_) | Op::Collection { .. }
                ) && first.entries().is_empty();
                is_empty && !matches!(site.to(last.value).op(), Op::Nothing | Op::Flag(_))
            }
            _ => false,
        }
    }
}

/// Whether a condition only asks if a list is empty, or has one item.
fn tests_size(condition: Site) -> bool {
    let is_size = |side: Site| measured(side.origin()) != side.origin();
    condition.operands().any(is_size)
        && condition
            .operands()
            .any(|it| matches!(it.op(), Op::Number(0.0..=2.0)))
}

/// Whether a condition tests a value itself, and not only a field of it.
fn tests<'p>(condition: Site<'p>, value: Site<'p>) -> bool {
    let value = value.origin();
    let is_it = |site: Site<'p>| match (site.op(), value.op()) {
        (Op::Field(base, name), Op::Field(own_base, own_name)) => {
            name == own_name && site.to(*base).origin() == value.to(*own_base).origin()
        }
        _ => site == value,
    };
    let tested = tests_in(condition).into_iter().flat_map(|test| {
        let is_comparison = matches!(test.op(), Op::Operation(..) | Op::Call { .. });
        let sides = test.operands().filter(move |_| is_comparison);
        sides.chain([test]).chain(test.receiver())
    });
    tested
        .map(|side| measured(side.origin()).origin())
        .any(is_it)
}

/// Whether a condition reads nothing but what a branch is made from, as a test for an empty list does.
fn only_tests<'p>(condition: Site<'p>, branch: Site<'p>) -> bool {
    let read = |site: Site<'p>| {
        let variables = ingredients(site)
            .into_iter()
            .filter(|it| matches!(it.op(), Op::Variable { .. } | Op::Field(..)));
        variables.map(|it| it.last_name()).collect::<Vec<_>>()
    };
    let direct = |test: &Site<'p>| match test.op() {
        Op::Operation(..) | Op::Nothing | Op::Number(_) => None,
        _ => Some(measured(*test).last_name()),
    };
    let (made_from, mut pending, mut tested) = (read(branch), vec![condition], Vec::new());
    while let Some(test) = pending.pop() {
        pending.extend(
            test.operands()
                .filter(|_| matches!(test.op(), Op::Operation(..))),
        );
        tested.extend(direct(&test));
    }
    !tested.is_empty()
        && tested
            .iter()
            .all(|name| name.is_some() && made_from.contains(name))
}

/// Whether a choice is plainly between tools. Two versions of a larger object that holds them may
/// differ only in how far each could be followed.
fn picks_tools(condition: Site, sides: [Option<Site>; 2], demand: Demand) -> bool {
    let is_early_exit = matches!(condition.op(), Op::Operation(Operator::Nested, _));
    let sets_them = |side: Site| match (side.definition().op(), demand.first()) {
        (Op::Store { path, .. } | Op::Called { path, .. }, Some(step)) => {
            matches!(path.first(), Some(ir::Step::Field(name)) if step.names(name))
                && !is_early_exit
        }
        (Op::Collection { entries, .. }, Some(step)) => entries
            .iter()
            .filter_map(|it| it.name())
            .any(|name| step.names(name)),
        _ => false,
    };
    demand.path.is_empty() || sides.into_iter().flatten().any(sets_them)
}

/// Whether it matters what decides between these parts.
fn is_control_wanted(differing: &Value, demand: Demand) -> bool {
    match demand.mode {
        Mode::Tools | Mode::Members => true,
        Mode::Content | Mode::Text => {
            let is_written = |part: &Part| {
                matches!(
                    part.kind(),
                    Kind::Text(_) | Kind::Group(_) | Kind::Global(_)
                )
            };
            !demand.is_shallow()
                && (demand.path.iter().all(|step| step.is_item())
                    || differing.iter().any(is_written))
        }
        Mode::Turns | Mode::Message => {
            !demand.is_stored && differing.iter().any(|part| part.role == Role::System)
        }
        // A flag that is set in two branches stands for their condition.
        Mode::Causes => differing
            .iter()
            .all(|it| it.kind().is_fixed() || it.kind() == Kind::Setting),
        _ => false,
    }
}

/// Whether a condition only asks what kind of message or block an item is. Any number of items may
/// pass, unless it asks for the system message.
fn is_role_test(condition: Site) -> bool {
    let site = condition.origin();
    let is_kind = |side: Site| {
        let key = match (side.origin().op(), side.origin().entries()) {
            (Op::Field(_, name), _) => Some(&**name),
            (Op::Call { .. }, [key, ..]) => match side.to(key.value).op() {
                Op::Text(key) => Some(&**key),
                _ => None,
            },
            _ => None,
        };
        key.is_some_and(|key| API.role_keys.has(key))
    };
    match site.op() {
        Op::Operation(
            Operator::Not | Operator::And | Operator::Or | Operator::Nested,
            operands,
        ) => {
            !operands.is_empty()
                && site
                    .operands()
                    .all(|part| with_stack(|| is_role_test(part)))
        }
        Op::Operation(Operator::Equal | Operator::Test, _) => {
            site.operands().any(is_kind) && !asks_for_system(site)
        }
        _ => false,
    }
}

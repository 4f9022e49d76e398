//! Fields and globals, which hold whatever any code writes to them.

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::apply::{Application, Arguments};
use super::loops::{last_change, split_at_old};
use super::{Engine, Output};
use crate::rules::source::Behaviour;
use crate::source::ir::{self, Op, Role as Purpose};
use crate::source::library::{
    Evaluator, fills_entry, ingredients, is_once_guarded, is_past_limit, is_refresh, is_run_once,
    sets_entry,
};
use crate::source::resolve::{ClassRef, FunctionRef, Site, Write};
use crate::source::shape::{
    Demand, Disorder, Flags, Kind, Mode, Part, Role, Step, Unseen, Value, Values,
};

/// What the writes of a field or a global have made of it.
#[derive(Default)]
struct Contents<'p> {
    ahead: Value<'p>,
    alternatives: Vec<Value<'p>>,
    behind: Value<'p>,
}

impl<'p> Engine<'p> {
    /// A reference to the last field of a known class that a demand reads.
    pub(super) fn member(&self, demand: Demand<'p>, only_own: bool) -> Option<Value<'p>> {
        let (class, name, inner) = demand.last_member(only_own)?;
        let is_own = matches!(
            demand.path[demand.path.len() - inner.path.len() - 1],
            Step::Member { is_own: true, .. }
        );
        let is_any = match (inner.mode, is_own) {
            (Mode::Text | Mode::Order, false) => {
                self.resolver.constructions(class).len() > 1
                    || self.resolver.is_filled_out_of_sight(class, name)
            }
            _ => false,
        };
        Some(
            self.shapes
                .field(class, name, inner)
                .with(Flags::ANY_OBJECT.when(is_any)),
        )
    }

    /// The same, if a method changes that field. Calls of a shared object's methods leave no new version of it.
    pub(super) fn changing_member(&self, demand: Demand<'p>) -> Option<Value<'p>> {
        let (class, name, inner) = demand.last_member(false)?;
        let is_later = |write: &Write<'p>| matches!(*write, Write::Change { site, .. } if site.function().role() != Purpose::Constructor && self.is_real(site, inner));
        let changes = self.resolver.own_writes(class, name).iter().any(is_later);
        changes.then(|| self.member(demand, false))?
    }

    pub(super) fn field(
        &self,
        class: ClassRef<'p>,
        name: &'p str,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let mut contents = Contents::default();
        let of_object =
            |steps: &[Step<'p>], demand| self.shapes.inside(steps, demand).unwrap_or(demand);
        let kept = |value: Value<'p>, site| value.kept_at(site, &self.shapes);
        let writes = self.resolver.writes(class, name);
        let real = writes.iter().filter(
            |write| !matches!(write, Write::Change { site, .. } if !self.is_real(*site, demand)),
        );
        // A method's last version of its receiver covers all of its writes.
        let method = |write: &&Write<'p>| match **write {
            Write::Change {
                site, is_own: true, ..
            } => site.function().outwards().last().map(|it| it.site()),
            Write::Change { site, .. } | Write::Construction(site) => Some(site),
            Write::Initializer(function) => Some(function.site()),
        };
        for &write in real.unique_by_with_hasher(method, FxBuildHasher) {
            match write {
                Write::Initializer(function) => {
                    let (site, frame) = (function.site(), self.at(function.site()));
                    let call = Application {
                        arguments: Arguments::Unknown,
                        ..Application::at(site, function)
                    };
                    contents.alternatives.push(kept(
                        frame.apply(call, Output::Result, demand),
                        function.unit.at(function.ir().result),
                    ));
                }
                Write::Construction(site) => {
                    let frame = self.at(site);
                    let value = frame.value(site, of_object(&[Step::Field(name)], demand));
                    contents.alternatives.push(kept(frame.finish(value), site));
                }
                Write::Change {
                    site,
                    depth,
                    is_own,
                } => {
                    let method = site.function().outwards().last().filter(|_| is_own);
                    let is_first = method.is_some_and(|it| it.role() == Purpose::Constructor)
                        && !site.function().is_closure();
                    let (Op::Store { path, .. } | Op::Called { path, .. }) = site.op() else {
                        continue;
                    };
                    let holders = path[..depth].iter().map(|step| match step {
                        ir::Step::Field(name) => Step::Field(name),
                        _ => Step::Values,
                    });
                    let asked = Demand {
                        is_stored: demand.mode == Mode::Turns && !is_first,
                        ..demand
                    };
                    // What is copied in as a whole has the field under that name alone.
                    let own = match path.is_empty() {
                        true => Step::Field(name),
                        false => Step::Member {
                            name,
                            class,
                            is_own: true,
                        },
                    };
                    let whole = of_object(&holders.chain([own]).collect_vec(), asked);
                    let last = method
                        .and_then(|it| it.ir().changed_receiver)
                        .map_or(site, |node| site.to(node));
                    let repeats = if is_first {
                        Vec::new()
                    } else {
                        self.repeats_around(site)
                    };
                    let subclass = method.filter(|&it| self.resolver.inherits(class, it));
                    let frame = self.at_write(site, repeats, subclass.map(|_| class));
                    let new = frame.finish(frame.value(last, whole));
                    let new = match subclass {
                        Some(method) => self.as_inherited(new, method, class),
                        None => new,
                    };
                    // Other code uses it as a record, and which entry is read is not known.
                    let is_entry = !is_own
                        && demand.first() == Some(Step::Values)
                        && path
                            .get(depth + 1)
                            .is_some_and(|it| frame.key_of(site, it).is_some());
                    let new = new.with(Flags::GUESS.when(is_entry));
                    let is_this =
                        |holder, field| field == name && self.resolver.are_related(class, holder);
                    let is_old = |part: &Part<'p>| match part.kind() {
                        Kind::Parameter(_, _, own) => {
                            own.path.len() > demand.path.len()
                                && own.mode == demand.mode
                                && own.last_member(false).is_some_and(|(holder, field, rest)| {
                                    is_this(holder, field) && rest.path == demand.path
                                })
                        }
                        Kind::Field(holder, field, own) => {
                            is_this(holder, field)
                                && (own.path, own.mode) == (demand.path, demand.mode)
                        }
                        _ => false,
                    };
                    contents
                        .ahead
                        .extend(kept(self.order_of_calls(site, demand), site));
                    match is_first {
                        true => contents
                            .alternatives
                            .insert(0, kept(new.only(|part| !is_old(part)), site)),
                        // Its old text is left only where a branch or a loop does not run.
                        false
                            if matches!(demand.mode, Mode::Text | Mode::Content)
                                && demand.path.is_empty()
                                && is_only_replaced(&writes, site, name) =>
                        {
                            let new = new.only(|part| !is_old(part));
                            self.update(&mut contents, site, (new, None), demand)
                        }
                        false => self.update(
                            &mut contents,
                            site,
                            split_at_old(new, is_old, demand.mode.is_prose()),
                            demand,
                        ),
                    }
                }
            }
        }
        let site = class.unit.at(ir::NodeId::UNSET);
        let is_given = |write: &Write<'p>| {
            !matches!(write, Write::Initializer(_)) && write.value(name).is_some()
        };
        let is_system_text = [Mode::Text, Mode::Content]
            .map(Demand::of)
            .contains(&demand);
        let is_plain = || self.resolver.constructor(class).is_none() && !class.ir().is_interface;
        if is_system_text && (is_plain() || !writes.iter().any(is_given)) {
            // A parser may fill it in, and which file a deployment gives that is not known.
            let texts = self.at(site).library().configured(class, name, site);
            contents
                .alternatives
                .extend(texts.into_iter().map(|it| it.with(Flags::GUESS)));
            if writes.is_empty() && contents.alternatives.is_empty() && !class.ir().is_interface {
                contents.behind = self.shapes.unseen(
                    Unseen::Parsed,
                    class.unit.global(class.name()).unwrap_or(site),
                    demand,
                );
            }
        }
        self.combined(contents, site, demand)
    }

    /// What decides the order in which the callers of a method that adds an item go through theirs.
    fn order_of_calls(&self, write: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let adds = match write.op() {
            Op::Store { path, .. } => matches!(path.last(), Some(ir::Step::Index(_))),
            &Op::Called { call, .. } => matches!(
                self.resolver.operands_of(write.to(call)),
                Some((Behaviour::Append | Behaviour::Insert, _))
            ),
            _ => false,
        };
        if !adds || !demand.path.is_empty() || !matches!(demand.mode, Mode::Tools | Mode::Members) {
            return Value::new();
        }
        let callers = self
            .resolver
            .callers(write.function())
            .to_vec()
            .into_iter()
            .filter(|it| !it.is_guess);
        let lists = callers.map(|it| it.call).chain([write]).flat_map(|call| {
            call.loops()
                .filter_map(move |(_, it)| Some(call.to(it.over?)))
        });
        let order = |list| {
            let frame = self.anchored(list, Vec::new(), false);
            frame
                .finish(frame.value(list, Demand::of(Mode::Order)))
                .causes()
        };
        lists
            .flat_map(order)
            .collect::<Value>()
            .with(Flags::MEMBERSHIP | Flags::OPTIONAL)
    }

    pub(super) fn global(&self, value: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        // A script's own loop may add to a history that its functions send.
        let repeats = match demand.mode {
            Mode::Turns => self.repeats_around(last_round(value)),
            _ => Vec::new(),
        };
        let frame = self.anchored(value, repeats, false);
        let mut contents = Contents {
            alternatives: vec![frame.finish(frame.value(value, demand))],
            ..Contents::default()
        };
        for (_, version) in self.resolver.global_writes(value) {
            let frame = self.anchored(version, Vec::new(), true);
            let site = frame.last_change_to(version, demand);
            let new = frame.finish(frame.value(
                version,
                Demand {
                    is_stored: demand.mode == Mode::Turns,
                    ..demand
                },
            ));
            let is_old = |part: &Part<'p>| matches!(part.kind(), Kind::Global(own) if part.atom.site == value && (own.path, own.mode) == (demand.path, demand.mode));
            self.update(
                &mut contents,
                site,
                split_at_old(new, is_old, demand.mode.is_prose()),
                demand,
            );
        }
        self.combined(contents, value, demand)
    }

    /// Whether a write may matter to a demand. Passing text to a function leaves it as it is.
    pub(super) fn is_real(&self, write: Site<'p>, demand: Demand<'p>) -> bool {
        let Op::Called { call, .. } = *write.op() else {
            return true;
        };
        match self.resolver.operands_of(write.to(call)) {
            Some((behaviour, _)) => behaviour.changes_operand(),
            None => demand.is_structured() && demand.mode != Mode::Causes,
        }
    }

    fn update(
        &self,
        contents: &mut Contents<'p>,
        site: Site<'p>,
        (ahead, behind): (Value<'p>, Option<Value<'p>>),
        demand: Demand<'p>,
    ) {
        let doubts = || {
            let function = site.function().outwards().last().unwrap_or(site.function());
            let callers = self.resolver.callers(function);
            let mut flags = Flags::empty();
            flags.set(
                Flags::RARE,
                !callers.is_empty() && callers.iter().all(|caller| is_past_limit(caller.call)),
            );
            flags
        };
        let has_cut =
            ahead.iter().any(|part| !part.kind().is_fixed()) && demand.mode == Mode::Turns;
        let flags = if has_cut { doubts() } else { Flags::empty() };
        let kept = |value: Value<'p>| value.kept_at(site, &self.shapes).with(flags);
        match behind {
            // What is filled in once does not grow.
            Some(behind) if demand.mode != Mode::Turns && is_filled_once(site) => {
                contents.alternatives.push(kept(ahead.then(behind)))
            }
            Some(behind) => {
                contents.ahead.extend(kept(ahead.with(Flags::OPTIONAL)));
                contents
                    .behind
                    .extend(kept(self.growth(site, behind, demand)));
            }
            None if ahead.is_empty() => {}
            None => {
                let is_state = matches!(demand.mode, Mode::Text | Mode::Content | Mode::Causes)
                    && !is_once_guarded(site);
                let state = if is_state {
                    self.shapes.one(Kind::State, site)
                } else {
                    Value::new()
                };
                contents
                    .alternatives
                    .push(kept(self.replacement(ahead, demand).then(state)));
            }
        }
    }

    fn combined(&self, contents: Contents<'p>, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let alternatives = self
            .shapes
            .any(contents.alternatives, site, demand.is_turns());
        [contents.ahead, alternatives, contents.behind].concat()
    }

    /// A list of turns that takes an older one's place was stored, apart from its system text.
    pub(super) fn replacement(&self, value: Value<'p>, demand: Demand<'p>) -> Value<'p> {
        value.each(|part| {
            match demand.is_turns() && !matches!(part.role, Role::System | Role::None) {
                true => Part {
                    flags: part.flags | Flags::STORED,
                    ..part
                },
                false => part,
            }
        })
    }

    /// What is added to a value again and again, at `site`.
    pub(super) fn growth(&self, site: Site<'p>, added: Value<'p>, demand: Demand<'p>) -> Value<'p> {
        let content = added.iter().filter(|part| {
            !part.has(Flags::CONTROL)
                && !matches!(
                    part.kind(),
                    Kind::Marker(_) | Kind::Unmark | Kind::Cut(_) | Kind::Order(_)
                )
        });
        let is_count = content.clone().all(|part| part.kind() == Kind::Constant)
            && matches!(site.op(), Op::Operation(..) | Op::Store { .. });
        let is_keyed = matches!(site.op(), Op::Store { path, .. } if matches!(path.last(), Some(ir::Step::Index(_))));
        // The items of a history may be records that each hold a turn.
        let is_history = demand.mode == Mode::Turns
            || demand.mode == Mode::Message
                && matches!(demand.first(), Some(Step::Each | Step::Values));
        let kind = match () {
            _ if content.clone().next().is_none() => None,
            _ if is_history => Some(Kind::Grows),
            _ if is_keyed || is_count && content.clone().all(|part| part.has(Flags::CHOSEN)) => {
                Some(Kind::State)
            }
            _ if is_count && !matches!(demand.mode, Mode::Tools | Mode::Members) => {
                Some(Kind::Counter)
            }
            _ => Some(Kind::Grows),
        };
        let race = self
            .racing_continuation(site.function())
            .filter(|_| kind.is_some() && !is_keyed && !demand.is_turns());
        let added = race
            .map(|then| {
                self.at(site)
                    .library()
                    .disorder(then, Disorder::Race, demand)
            })
            .unwrap_or_default()
            .then(added);
        let (own, added) = match demand.mode {
            _ if is_history => (Flags::LIST, added.with(Flags::STORED)),
            Mode::Tools | Mode::Members => (Flags::MEMBERSHIP, added),
            // Which key a reader asks for is not known.
            _ => (
                Flags::empty(),
                added.with(Flags::ANY_OBJECT.when(is_keyed && !demand.path.is_empty())),
            ),
        };
        let growth = kind
            .filter(|_| demand.mode.has_content() || demand.mode == Mode::Members)
            .map(|kind| self.shapes.part(kind, site));
        Vec::from_iter(growth)
            .with(own)
            .then(added.with(Flags::OPTIONAL))
    }
}

/// Whether each write of a field in the function around `site` gives it a value that is not made from it.
fn is_only_replaced<'p>(writes: &[Write<'p>], site: Site<'p>, name: &'p str) -> bool {
    let is_own = |write: &&Write<'p>| matches!(write, Write::Change { site: it, .. } if it.unit == site.unit && it.function().outwards().last() == site.function().outwards().last());
    let reads_it = |it: &Site| matches!(it.op(), Op::Field(_, own) if **own == *name);
    let mut values = writes.iter().filter(is_own).map(|it| it.value(name));
    values.all(|it| it.is_some_and(|value| !ingredients(value).iter().any(reads_it)))
}

/// Whether a write sets a variable or an entry that is still unset, and adds nothing to one.
fn is_filled_once(write: Site) -> bool {
    match *write.op() {
        Op::Captured { closure: id, .. } => is_run_once(FunctionRef {
            unit: write.unit,
            id,
        }),
        Op::Operation(ir::Operator::Or, _) => is_once_guarded(write),
        _ => fills_entry(write) || sets_entry(write) && is_refresh(write),
    }
}

/// A place inside the loop that last changed a variable, if a loop did.
fn last_round(version: Site<'_>) -> Site<'_> {
    match *last_change(version).op() {
        Op::Finished(head) => version.to(head),
        _ => version,
    }
}

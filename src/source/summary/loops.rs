//! Loops. One that has ended has built a value item by item. One that is still running where the
//! value is used repeats that use, and what it changes differs each time.

use rustc_hash::FxHashSet;

use super::Frame;
use super::repeats::Repeat;
use super::side_effects::is_swap;
use crate::rules::source::{Behaviour, Container};
use crate::source::ir::{self, Op};
use crate::source::library::Evaluator;
use crate::source::resolve::{Site, with_stack};
use crate::source::shape::{
    AccessPath, Demand, Depth, Drawn, Flags, Kind, Mode, Part, Step, Value, Values,
};

/// What a round makes of a variable: the parts ahead of its old value, and those after it. With no
/// old value among them, the round replaces it.
pub(super) fn split_at_old<'p>(
    new: Value<'p>,
    is_old: impl Fn(&Part<'p>) -> bool,
    is_lasting: bool,
) -> (Value<'p>, Option<Value<'p>>) {
    let is_sure = |part: &Part<'p>| is_old(part) && !part.has(Flags::OPTIONAL);
    // A history or a field that is sometimes compacted, or begun anew, still grows the rest of the time.
    let is_usual = |part: &Part<'p>| is_lasting && is_old(part) && !part.has(Flags::ELEMENT);
    match new
        .iter()
        .position(is_sure)
        .or_else(|| new.iter().position(is_usual))
    {
        Some(at) => (
            new[..at].to_vec().only(|part| !is_old(part)),
            Some(new[at..].to_vec().only(|part| !is_old(part))),
        ),
        None => (new.only(|part| !is_old(part)), None),
    }
}

/// The assignment or call that made a version of a variable, through any branches.
pub(super) fn last_change(mut version: Site<'_>) -> Site<'_> {
    loop {
        version = match *version.op() {
            Op::Choice {
                then, otherwise, ..
            } => version.to(then.max(otherwise)),
            Op::Called {
                before,
                argument: Some(_),
                ..
            } => version.to(before),
            _ => return version,
        };
    }
}

/// The same, through the loops that it stands in.
pub(super) fn innermost_change(version: Site<'_>) -> Site<'_> {
    let mut change = last_change(version);
    while let Op::Finished(head) = *change.op()
        && let Op::Carried {
            after: Some(after), ..
        } = *change.to(head).op()
        && after < change.node
    {
        change = last_change(change.to(after));
    }
    change
}

/// What is asked of the field that `change` changes, if `demand` asks for that field as a whole.
pub(super) fn of_changed<'p>(change: Site<'p>, demand: Demand<'p>) -> Option<Demand<'p>> {
    let changed = match change.op() {
        Op::Store { path, .. } | Op::Called { path, .. } => &path[..],
        _ => &[],
    };
    let is_changed = |(at, asked): (usize, &Step)| matches!(changed.get(at), Some(ir::Step::Field(name)) if asked.names(name));
    let is_whole = demand.path.iter().enumerate().all(is_changed);
    is_whole.then_some(Demand {
        path: AccessPath::EMPTY,
        ..demand
    })
}

/// Whether a demand is for what an object may be given for its prefix. Turns are followed through their list.
fn is_given(demand: Demand) -> bool {
    let is_turn = demand.path.iter().any(|it| it.is_body() || it.is_content());
    matches!(demand.depth, Depth::Full | Depth::Definition) && !is_turn
}

impl<'p> Frame<'_, 'p> {
    /// Whether the loop over this collection is running.
    pub(super) fn is_running(&self, over: Site<'p>) -> bool {
        let loops = &over.unit.graph.loops;
        self.repeats().iter().any(|it| matches!(*it, Repeat::Loop(unit, within) if unit == over.unit && loops[within].over == Some(over.node)))
    }

    /// What one round of a loop over a collection gets.
    pub(super) fn round(
        &self,
        site: Site<'p>,
        over: Site<'p>,
        step: Step<'p>,
        is_running: bool,
        demand: Demand<'p>,
    ) -> Value<'p> {
        if !is_running {
            return self.library().element(over, step, demand);
        }
        let item = self.library().at(over, &[step], demand);
        match demand.mode {
            // Unless it leads to a request in some way that was not proved, it only makes objects.
            Mode::Text | Mode::Content if is_given(demand) && !self.engine.may_send_from(site) => {
                let counter = self.shapes().one(Kind::Counter, site);
                counter.then(item.with(Flags::OPTIONAL | Flags::MERGED))
            }
            Mode::Text | Mode::Content | Mode::Causes => {
                let counter = self.shapes().one(Kind::Counter, site);
                // It differs each round whatever it holds, so nothing in it is a cause of its own.
                counter.then(
                    item.only(|part| part.kind().is_fixed())
                        .with(Flags::OPTIONAL | Flags::ALTERNATIVE),
                )
            }
            _ => item,
        }
    }

    pub(super) fn carried(&self, head: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        match *head.op() {
            Op::Carried {
                before,
                after: None,
                within,
            } => self.on_entry(head.to(before), within, demand),
            _ => self.shapes().one(
                Kind::Carried(Demand {
                    is_stored: false,
                    ..demand
                }),
                head,
            ),
        }
    }

    fn on_entry(&self, before: Site<'p>, within: usize, demand: Demand<'p>) -> Value<'p> {
        let value = self.value(before, demand);
        match self.repeats().contains(&Repeat::Loop(before.unit, within)) {
            true if before.function().is_top_level() && before.loops().next().is_none() => {
                value.made(Drawn::Once)
            }
            true => value.made(Drawn::BeforeLoop),
            false => value,
        }
    }

    /// The value with each variable that a loop carries written out, once.
    pub fn unrolled(&self, value: Value<'p>) -> Value<'p> {
        if !value
            .iter()
            .any(|part| matches!(part.kind(), Kind::Carried(_)))
        {
            return value;
        }
        let (mut pending, mut seen, mut unrolled) = (value, FxHashSet::default(), Value::new());
        pending.reverse();
        while let Some(part) = pending.pop() {
            match part.kind() {
                _ if !seen.insert(part) => {}
                Kind::Carried(demand) => {
                    match with_stack(|| self.all_rounds(part.atom.site, demand)) {
                        Some(inner) => pending.extend(
                            inner
                                .into_iter()
                                .rev()
                                .map(|inner| inner.within(part, self.shapes())),
                        ),
                        None => unrolled.push(part),
                    }
                }
                _ => unrolled.push(part),
            }
        }
        unrolled
    }

    /// A variable after any number of rounds, or `None` while that is being worked out.
    fn all_rounds(&self, head: Site<'p>, demand: Demand<'p>) -> Option<Value<'p>> {
        let key = (head.node, demand);
        if let Some(known) = self.memo.unrolled.borrow().get(&key) {
            return Some(known.to_vec());
        }
        self.memo
            .open_loops
            .borrow_mut()
            .insert(key)
            .then_some(())?;
        let value = self.accumulated(head, demand);
        self.memo.open_loops.borrow_mut().remove(&key);
        self.memo
            .unrolled
            .borrow_mut()
            .insert(key, value.as_slice().into());
        Some(value)
    }

    /// The record whose entries a loop puts in the place of their keys, in the text that it carries.
    fn replaced_from(&self, head: Site<'p>) -> Option<Site<'p>> {
        let (&Op::Carried { after, within, .. }, resolver) = (head.op(), self.resolver()) else {
            return None;
        };
        let change = resolver.operands_of(last_change(head.to(after?)));
        change.filter(|(behaviour, _)| *behaviour == Behaviour::Replace)?;
        let over = head.to(head.unit.graph.loops[within].over?);
        match (
            resolver.operands_of(over.origin()),
            resolver.container(over),
        ) {
            (Some((Behaviour::Pairs | Behaviour::Keys, record)), _) => record,
            (_, Some(Container::Map | Container::HashMap | Container::TreeMap)) => Some(over),
            _ => None,
        }
    }

    fn accumulated(&self, head: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let Op::Carried {
            before,
            after: Some(after),
            within,
        } = *head.op()
        else {
            return Value::new();
        };
        let (library, after) = (self.library(), head.to(after));
        let is_running = self.repeats().contains(&Repeat::Loop(head.unit, within));
        if !is_running
            && let Some(record) = self.replaced_from(head)
            && let template = self.on_entry(head.to(before), within, demand.text())
            && let Some(filled) = library.filled_from(last_change(after), &template, record, demand)
        {
            return filled;
        }
        let first = self.on_entry(head.to(before), within, demand);
        let new = self.value(
            after,
            Demand {
                is_stored: is_running && demand.mode == Mode::Turns,
                ..demand
            },
        );
        // A loop inside this one hides the old value in its own variable.
        let is_nested = |part: &Part<'p>| {
            matches!(part.kind(), Kind::Carried(_))
                && part.atom.site.node > head.node
                && part.atom.site.loops().count() > head.loops().count()
        };
        let new = if new.iter().any(is_nested) {
            self.unrolled(new)
        } else {
            new
        };
        let is_old = |part: &Part<'p>| {
            part.atom.site == head
                && matches!(part.kind(), Kind::Carried(own) if own.is_like(demand) && own.depth == demand.depth)
        };
        let (ahead, behind) = split_at_old(new, is_old, demand.mode == Mode::Turns);
        if !is_running && demand.of_order().is_some() && is_swap(innermost_change(after)) {
            return library.in_any_order(
                &|demand| self.on_entry(head.to(before), within, demand),
                demand,
            );
        }
        let Some(behind) = behind else {
            let later = if is_running {
                self.engine.replacement(ahead, demand)
            } else {
                ahead
            };
            return first.then(later.with(Flags::OPTIONAL | Flags::CHOSEN));
        };
        if ahead.is_empty() && behind.is_empty() {
            return first;
        }
        let change = last_change(after);
        // What is built may be a field of the variable that the loop carries.
        let whole = of_changed(innermost_change(after), demand);
        let (is_whole, demand) = (whole.is_some(), whole.unwrap_or(demand));
        if is_running {
            let is_placed = |part: &Part<'p>| {
                is_whole || part.atom.site != change || demand.mode == Mode::Turns
            };
            let growth = self.engine.growth(change, behind, demand).each(|part| {
                if is_placed(&part) {
                    part
                } else {
                    part.flagged(Flags::GUESS)
                }
            });
            return ahead.with(Flags::OPTIONAL).then(first).then(growth);
        }
        let ir = &head.unit.graph.loops[within];
        let over = ir.over.map(|over| head.to(over));
        // A loop over chosen positions changes only those.
        let is_chosen = matches!(change.op(), Op::Store { path, .. } if path.iter().any(|step| matches!(step, ir::Step::Index(key) if matches!(change.to(*key).origin().op(), Op::Element(_)))));
        let is_bounded = !ir.exits.is_empty()
            || is_chosen && demand.mode != Mode::Text
            || over.is_none_or(|over| library.is_bounded(over));
        // A sum is the same in any order.
        let is_sum = || {
            let stored = match *innermost_change(after).op() {
                Op::Store {
                    value: Some(value), ..
                } => value,
                _ => before,
            };
            [before, stored]
                .iter()
                .any(|&it| self.resolver().container(head.to(it)) == Some(Container::Number))
                && (stored == before || matches!(head.to(stored).op(), Op::Operation(..)))
        };
        // Placeholders are filled in alike, whichever comes first.
        let is_filled = matches!(
            self.resolver().operands_of(change),
            Some((Behaviour::Replace, _))
        );
        let order = over.filter(|_| demand.of_order().is_some() && !is_filled && !is_sum());
        let order = order
            .map(|over| library.order_of(over, demand))
            .unwrap_or_default();
        let is_keyed = !matches!(demand.mode, Mode::Order | Mode::Members | Mode::Tools)
            && matches!(change.op(), Op::Store { path, .. } if matches!(path.last(), Some(ir::Step::Index(_))));
        let walked = [Some(head), over.map(Site::origin)].into_iter().flatten();
        let walk = walked
            .filter(|_| demand.is_turns())
            .flat_map(|it| library.cut_by_walk(it))
            .collect();
        let each = |added| library.for_each_item(added, is_bounded, demand);
        let order = order.with(if is_keyed {
            Flags::KEYED
        } else {
            Flags::empty()
        });
        let records = over
            .map(|over| library.replayed(over, &behind, demand))
            .unwrap_or_default();
        [walk, each(ahead), first, order, records, each(behind)].concat()
    }
}

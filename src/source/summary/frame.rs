//! One evaluation of a function's expressions.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::expressions::depends_on_container;
use super::repeats::Repeat;
use super::{Bindings, Consulted, Engine};
use crate::source::ir::{NodeId, Op};
use crate::source::library::{Evaluator, Reading};
use crate::source::resolve::{ClassRef, FunctionRef, Resolver, Site, Unit, with_stack};
use crate::source::shape::{Demand, Drawn, Kind, Part, Shapes, Value, Values};

type Known<'p> = FxHashMap<(NodeId, Demand<'p>), Rc<[Part<'p>]>>;

#[derive(Default)]
pub(super) struct Memo<'p> {
    values: RefCell<Known<'p>>,
    /// The variables whose loops are being unrolled.
    pub open_loops: RefCell<FxHashSet<(NodeId, Demand<'p>)>>,
    pub unrolled: RefCell<Known<'p>>,
}

/// All that a value depends on of the place where it is used.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Anchor<'p> {
    unit: Unit<'p>,
    /// The loops that are still running there.
    pub repeats: Vec<Repeat<'p>>,
    /// It is a write of a field. The other methods that it calls are read for themselves.
    pub is_write: bool,
    subclass: Option<ClassRef<'p>>,
}

pub(in crate::source) struct Frame<'e, 'p> {
    pub(super) engine: &'e Engine<'p>,
    /// The function that is being summarised, or that the anchor is in.
    pub(super) function: FunctionRef<'p>,
    pub(super) anchor: Option<Anchor<'p>>,
    bindings: Bindings<'p>,
    subclass: Option<ClassRef<'p>>,
    consulted: Cell<Consulted>,
    pub(super) memo: Rc<Memo<'p>>,
}

impl<'p> Engine<'p> {
    /// Evaluates expressions as they are at `site`, inside any loops that are running there.
    pub fn at(&self, site: Site<'p>) -> Frame<'_, 'p> {
        self.anchored(site, self.repeats_around(site), false)
    }

    pub(super) fn anchored(
        &self,
        site: Site<'p>,
        repeats: Vec<Repeat<'p>>,
        is_write: bool,
    ) -> Frame<'_, 'p> {
        let anchor = Anchor {
            unit: site.unit,
            repeats,
            is_write,
            subclass: None,
        };
        self.frame_for(site, anchor)
    }

    /// Evaluates a write of a field as an object of the class `subclass` runs it.
    pub(super) fn at_write(
        &self,
        site: Site<'p>,
        repeats: Vec<Repeat<'p>>,
        subclass: Option<ClassRef<'p>>,
    ) -> Frame<'_, 'p> {
        let anchor = Anchor {
            unit: site.unit,
            repeats,
            is_write: true,
            subclass,
        };
        self.frame_for(site, anchor)
    }

    fn frame_for(&self, site: Site<'p>, anchor: Anchor<'p>) -> Frame<'_, 'p> {
        let memo = self
            .anchored
            .borrow_mut()
            .entry(anchor.clone())
            .or_default()
            .clone();
        Frame {
            anchor: Some(anchor.clone()),
            memo,
            ..Frame::of(self, site.function(), Bindings::default(), anchor.subclass)
        }
    }
}

impl<'e, 'p> Frame<'e, 'p> {
    pub(super) fn of(
        engine: &'e Engine<'p>,
        function: FunctionRef<'p>,
        bindings: Bindings<'p>,
        subclass: Option<ClassRef<'p>>,
    ) -> Self {
        Self {
            engine,
            function,
            anchor: None,
            bindings,
            subclass,
            consulted: Cell::default(),
            memo: Rc::default(),
        }
    }

    pub fn library(&self) -> &(dyn Evaluator<'p> + '_) {
        self
    }

    /// A value as it leaves this frame.
    pub fn finish(&self, value: Value<'p>) -> Value<'p> {
        let value = self.engine.shapes.tidy(self.unrolled(value));
        let runs_once = self.function.is_top_level() && self.repeats().is_empty();
        if runs_once {
            value.made(Drawn::Once)
        } else {
            value
        }
    }

    pub(super) fn repeats(&self) -> &[Repeat<'p>] {
        self.anchor.as_ref().map_or(&[], |anchor| &anchor.repeats)
    }

    /// The class below its method's own that the receiver is known to be of.
    pub(super) fn subclass(&self) -> Option<ClassRef<'p>> {
        self.consult(|it| it.receiver = true);
        self.subclass
    }

    /// Whether a call may run one of its several targets, for all that is known of the receiver's class.
    pub(super) fn may_run(&self, call: Site<'p>, target: FunctionRef<'p>) -> bool {
        let is_own = call
            .receiver()
            .is_some_and(|it| it.is_receiver() && !matches!(it.op(), Op::Super(_)));
        let subclass =
            (is_own && target.owner().is_some() && call.used_name() == Some(target.name()))
                .then(|| self.subclass());
        subclass.flatten().is_none_or(|it| {
            self.resolver()
                .implementations(it, target.name())
                .contains(&target)
        })
    }

    pub(super) fn consulted(&self) -> Consulted {
        self.consulted.get()
    }

    fn consult(&self, note: impl FnOnce(&mut Consulted)) {
        let mut consulted = self.consulted.get();
        note(&mut consulted);
        self.consulted.set(consulted);
    }

    /// The constant that the call which is being summarised passes to a parameter.
    pub(super) fn bound(&self, parameter: Site<'p>, index: usize) -> Option<Site<'p>> {
        let own = self
            .bindings
            .constants
            .iter()
            .filter(|_| parameter.function() == self.function);
        own.copied()
            .find_map(|(bound, constant)| (bound == index).then_some(constant))
    }

    pub(super) fn covers(&self, site: Site<'p>) -> bool {
        match self.anchor {
            Some(_) => site.unit == self.function.unit,
            None => self.function.contains(site),
        }
    }
}

impl<'p> Evaluator<'p> for Frame<'_, 'p> {
    fn resolver(&self) -> &Resolver<'p> {
        &self.engine.resolver
    }

    fn shapes(&self) -> &Shapes<'p> {
        &self.engine.shapes
    }

    fn value(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        match site.op() {
            _ if site.node == NodeId::UNSET => return Value::new(),
            Op::Text(_) | Op::Nothing | Op::Flag(_) | Op::Number(_) => {
                return self.evaluate(site, demand);
            }
            _ if self.covers(site) => match self.engine.last_relevant(site, demand) {
                earlier if earlier != site => return self.value(earlier, demand),
                _ if is_other_name(site, demand) => {
                    return with_stack(|| self.evaluate(site, demand));
                }
                _ => {}
            },
            _ if site.unit == self.function.unit
                && self.function.outwards().skip(1).any(|it| it.contains(site)) =>
            {
                return self.shapes().one(Kind::Captured(demand), site);
            }
            _ => return self.shapes().one(Kind::Remote(demand), site),
        }
        if let Some(known) = self.memo.values.borrow().get(&(site.node, demand)) {
            return known.to_vec();
        }
        // A closure may use a variable that is bound to its own result.
        self.memo
            .values
            .borrow_mut()
            .insert((site.node, demand), Rc::default());
        let value = self
            .shapes()
            .tidy(with_stack(|| self.evaluate_in_order(site, demand)));
        self.memo
            .values
            .borrow_mut()
            .insert((site.node, demand), value.as_slice().into());
        value
    }

    fn invoke(&self, callback: Site<'p>, over: Option<Site<'p>>, demand: Demand<'p>) -> Value<'p> {
        self.call_back(callback, over, demand)
    }

    fn settle(&self, value: Value<'p>) -> Value<'p> {
        let settled = |part: Part<'p>| match part.kind() {
            Kind::Parameter(function, Some(index), _)
                if function == self.function && self.anchor.is_none() =>
            {
                self.consult(|it| it.constants |= bit(index));
                vec![part]
            }
            Kind::Parameter(function, None, demand)
                if demand.last_member(true).is_some() && function.owner().is_some() =>
            {
                self.engine.expand(&[part])
            }
            _ if part.is_open() => vec![part],
            _ => self.engine.expand(&[part]),
        };
        self.unrolled(value).into_iter().flat_map(settled).collect()
    }

    fn settle_for(&self, reading: Reading, value: Value<'p>) -> Value<'p> {
        let given = |part: Part<'p>| match part.kind() {
            Kind::Parameter(function, Some(index), demand)
                if function == self.function && demand == reading.demand() =>
            {
                self.consult(|it| it.texts[reading as usize] |= bit(index));
                let mut texts = self.bindings.texts.iter();
                match texts.find(|it| (it.0, it.1) == (reading, index)) {
                    Some((.., text)) => text.to_vec().each(|it| it.within(part, self.shapes())),
                    None => vec![part],
                }
            }
            _ => vec![part],
        };
        self.settle(value).into_iter().flat_map(given).collect()
    }

    fn known(&self, site: Site<'p>) -> Site<'p> {
        let site = self.resolver().underlying(site);
        match *site.op() {
            Op::Parameter(index) if site.function() == self.function => {
                self.consult(|it| it.constants |= bit(index));
                self.bound(site, index).unwrap_or(site)
            }
            _ => site,
        }
    }

    fn deciding(&self, condition: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        self.causes_of_choice(condition, demand)
    }
}

/// A parameter's bit, if it has one.
fn bit(index: usize) -> u64 {
    1u64.checked_shl(index as u32).unwrap_or(0)
}

/// Whether a node only stands for another in its function, whose value is kept already.
fn is_other_name(site: Site, demand: Demand) -> bool {
    let is_copy = matches!(*site.op(), Op::Variable { version, .. } if site.to(version).function() == site.function());
    is_copy && !depends_on_container(site, demand)
}

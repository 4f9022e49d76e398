//! Frames: one run of a function, either for one call or open to all its callers.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Flow;
use super::classes::Instance;
use super::taint::{Hop, Trail};
use super::value::{Closure, Collection, Item, Key, Shape, Value};
use crate::source::facts::Lifetime;
use crate::source::form::{FunctionId, Guard, Kind, NodeId, Op, Role, TOP_LEVEL};
use crate::source::program::{Routine, Site};

/// How many calls deep a value is followed.
const DEEPEST_CALL: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FrameId(usize);

/// A node, as one frame runs it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct At<'p> {
    pub site: Site<'p>,
    pub frame: FrameId,
}

impl At<'_> {
    pub fn to(self, node: NodeId) -> Self {
        Self {
            site: self.site.to(node),
            ..self
        }
    }
}

#[derive(Clone)]
pub(super) struct Frame<'p> {
    pub closure: Closure<'p>,
    /// The call that it runs for, and its arguments. An open frame has none.
    pub call: Option<(At<'p>, Rc<Collection<'p>>)>,
    /// The collection for each of whose items it runs.
    pub over: Option<At<'p>>,
    /// It runs before each step of an agent's loop.
    pub is_step: bool,
    /// It is an earlier round of this loop of that frame.
    pub rehearses: Option<(usize, FrameId)>,
}

#[derive(Default)]
pub(super) struct Frames<'p> {
    all: Vec<Frame<'p>>,
    open: FxHashMap<Routine<'p>, FrameId>,
    rehearsals: FxHashMap<(usize, FrameId), FrameId>,
    entered: FxHashMap<(Option<At<'p>>, Routine<'p>, Option<Instance<'p>>), FrameId>,
}

impl<'p> std::ops::Index<FrameId> for Frames<'p> {
    type Output = Frame<'p>;

    fn index(&self, id: FrameId) -> &Frame<'p> {
        &self.all[id.0]
    }
}

impl<'p> Frames<'p> {
    pub fn add(&mut self, frame: Frame<'p>) -> FrameId {
        self.all.push(frame);
        FrameId(self.all.len() - 1)
    }

    /// `at`, and then each call that led to it.
    pub fn calls_to(&self, at: At<'p>) -> impl Iterator<Item = At<'p>> {
        std::iter::successors(Some(at), |at| Some(self[at.frame].call.as_ref()?.0))
    }

    pub fn rehearsal(&mut self, within: usize, frame: FrameId) -> FrameId {
        self.rehearsals
            .get(&(within, frame))
            .copied()
            .unwrap_or_else(|| {
                let rehearsal = self.add(Frame {
                    rehearses: Some((within, frame)),
                    ..self[frame].clone()
                });
                self.rehearsals.insert((within, frame), rehearsal);
                rehearsal
            })
    }

    /// `site`, for any caller of its function.
    pub fn open(&mut self, site: Site<'p>) -> At<'p> {
        let routine = site.routine();
        let frame = self.open.get(&routine).copied().unwrap_or_else(|| {
            let frame = self.add(Frame::open(Closure::of(routine)));
            self.open.insert(routine, frame);
            frame
        });
        At { site, frame }
    }
}

impl<'p> Frame<'p> {
    pub fn open(closure: Closure<'p>) -> Self {
        Self {
            closure,
            call: None,
            over: None,
            is_step: false,
            rehearses: None,
        }
    }
}

impl<'p> Closure<'p> {
    pub fn of(routine: Routine<'p>) -> Self {
        Self {
            routine,
            enclosing: None,
            receiver: None,
        }
    }

    pub fn instance(&self) -> Option<Instance<'p>> {
        self.receiver.as_ref()?.instance
    }
}

impl<'p> Flow<'p> {
    /// The frame that a node belongs to: it may be outside a rehearsed loop, or in an enclosing function.
    pub(super) fn home(&mut self, mut at: At<'p>) -> At<'p> {
        let routine = at.site.routine();
        loop {
            let frame = &self.frames[at.frame];
            let own = frame.closure.routine;
            let is_outside = |within: usize| {
                own != routine || !own.unit.graph.loops[within].nodes.contains(&at.site.node)
            };
            at.frame = match (frame.rehearses, frame.closure.enclosing) {
                (Some((within, base)), _) if is_outside(within) => base,
                _ if own == routine => return at,
                (_, Some(enclosing)) => enclosing,
                (_, None) => return self.frames.open(at.site),
            };
        }
    }

    pub(super) fn closure(&mut self, at: At<'p>, id: FunctionId) -> Value<'p> {
        let routine = Routine {
            unit: at.site.unit,
            id,
        };
        Shape::Function(Closure {
            enclosing: Some(at.frame),
            ..Closure::of(routine)
        })
        .into()
    }

    /// The frame in which `closure` runs for the call written at `call`.
    pub(super) fn enter(&mut self, call: At<'p>, closure: &Closure<'p>) -> Option<FrameId> {
        // With nothing passed to it, a top-level function or a method runs alike for every call.
        let function = closure.routine.function();
        let is_alike = function.parameters.is_empty()
            && function.parent == TOP_LEVEL
            && closure
                .receiver
                .as_ref()
                .is_none_or(|object| object.items.is_empty());
        let key = (
            (!is_alike).then_some(call),
            closure.routine,
            closure.instance(),
        );
        if let Some(&frame) = self.frames.entered.get(&key) {
            return Some(frame);
        }
        let Op::Call { arguments, .. } = call.site.op() else {
            return None;
        };
        let arguments = self.arguments(call, arguments);
        let frame = self.enter_with(call, closure, arguments, None)?;
        self.frames.entered.insert(key, frame);
        Some(frame)
    }

    /// A frame for a call, unless that would recurse or nest too deeply.
    fn enter_with(
        &mut self,
        call: At<'p>,
        closure: &Closure<'p>,
        arguments: Collection<'p>,
        over: Option<At<'p>>,
    ) -> Option<FrameId> {
        let is_running = |at: At<'p>| at.site.routine() == closure.routine;
        if self
            .frames
            .calls_to(call)
            .enumerate()
            .any(|(depth, at)| depth >= DEEPEST_CALL || is_running(at))
        {
            return None;
        }
        Some(self.frames.add(Frame {
            call: Some((call, Rc::new(arguments))),
            over,
            ..Frame::open(closure.clone())
        }))
    }

    /// A frame for a library's call of `closure`, perhaps for an item of `over`.
    pub(super) fn enter_callback(
        &mut self,
        call: At<'p>,
        closure: &Closure<'p>,
        values: &[Value<'p>],
        over: Option<At<'p>>,
    ) -> Option<FrameId> {
        let mut items: Vec<_> = values
            .iter()
            .map(|value| self.item(Key::None, value.clone(), over.unwrap_or(call)))
            .collect();
        items.push(Item::others(Value::unknown(), call));
        self.enter_with(
            call,
            closure,
            Collection::new(Kind::List, call, items),
            over,
        )
    }

    pub(super) fn call_back(
        &mut self,
        call: At<'p>,
        closure: &Closure<'p>,
        values: &[Value<'p>],
        over: Option<At<'p>>,
    ) -> Value<'p> {
        let frame = self.enter_callback(call, closure, values, over);
        self.returned(frame, call.site)
    }

    /// What a frame's function returns to `call`.
    pub(super) fn returned(&mut self, frame: Option<FrameId>, call: Site<'p>) -> Value<'p> {
        let Some(frame) = frame else {
            return Value::unknown();
        };
        let routine = self.frames[frame].closure.routine;
        let (function, site) = (routine.function(), routine.site());
        let result = At {
            site: site.to(function.result),
            frame,
        };
        let mut value = match routine.name() {
            "" => self.value(result),
            _ => self.further(result),
        };
        if let Some(declared) = &function.header.returns {
            value = self.conform(value, declared, site);
        }
        let is_memoizer = |&decorator: &NodeId| {
            let name = site
                .to(decorator)
                .source()
                .split('(')
                .next()
                .and_then(|path| path.rsplit('.').next());
            site.library()
                .memoizers
                .iter()
                .any(|memoizer| Some(memoizer.as_str()) == name)
        };
        value.along(&match function.header.role {
            Role::Initializer => {
                Trail::hop(site, Hop::Kept(routine.name())).lasting(Lifetime::Object)
            }
            _ if function.header.decorators.iter().any(is_memoizer) => {
                Trail::hop(call, Hop::Returned(routine)).lasting(Lifetime::Process)
            }
            _ if routine.name().is_empty() => Trail::default(),
            _ => Trail::hop(call, Hop::Returned(routine)),
        })
    }

    /// How long a value that is made at `site` lasts, by where that is.
    pub(super) fn lifetime_at(site: Site<'p>) -> Lifetime {
        let routine = site.routine();
        match routine.function().header.role {
            _ if site
                .unit
                .graph
                .guards(site.node)
                .any(|guard| matches!(guard, Guard::Loop(_))) =>
            {
                Lifetime::Request
            }
            _ if routine.id == TOP_LEVEL => Lifetime::Process,
            Role::Constructor | Role::Initializer => Lifetime::Object,
            Role::Plain | Role::Getter => Lifetime::Request,
        }
    }
}

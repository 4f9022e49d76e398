//! Variables: which version a name means, and the new versions that changes make.

use super::scope::{Home, Place, RESULT, Scope, Slot};
use super::{Builder, Name, NodeId, Op, Operator, Step, TOP_LEVEL};
use crate::rules::source::Behaviour;

/// An alias of an alias is rare, and a chain of them could be a circle.
const LONGEST_ALIAS_CHAIN: usize = 4;

impl Builder<'_> {
    pub fn read(&mut self, name: &str) -> NodeId {
        let name = self.name(name);
        let Some(version) = self.version(&name) else {
            return self.add(Op::Name(name));
        };
        let is_receiver = self.home(&name) == Some(Home::Receiver);
        self.add(Op::Variable {
            name,
            is_receiver,
            version,
        })
    }

    /// `super`: the receiver, seen as its base class.
    pub fn base(&mut self) -> NodeId {
        let is_receiver = |slot: &&Slot| slot.home == Home::Receiver;
        let receiver = self
            .visible_scopes()
            .flat_map(|scope| &scope.slots)
            .find(is_receiver);
        match receiver.map(|slot| slot.name.clone()) {
            Some(name) => {
                let receiver = self.read(&name);
                self.add(Op::Super(receiver))
            }
            None => self.add(Op::Unknown),
        }
    }

    /// Functions run after the top level has, so they never see its versions.
    fn visible_scopes(&self) -> impl Iterator<Item = &Scope> {
        let enclosing = self.outer_scopes.iter().rev();
        std::iter::once(&self.scope).chain(enclosing.filter(|scope| scope.function != TOP_LEVEL))
    }

    fn version(&self, name: &str) -> Option<NodeId> {
        self.visible_scopes()
            .find_map(|scope| Some(scope.versions[scope.slot(name)?]))
            .filter(|&id| id != NodeId::UNSET)
    }

    /// Where a variable is declared. A global has no home.
    fn home(&self, name: &str) -> Option<Home> {
        self.visible_scopes()
            .filter_map(|scope| Some(scope.slots[scope.slot(name)?].home))
            .find(|&home| home != Home::Outer)
    }

    /// Whether `node` reads a variable that may refer to a value which is held elsewhere.
    pub fn is_reference(&self, node: NodeId) -> bool {
        matches!(&self.graph[node].op, Op::Variable { name, .. }
            if matches!(self.home(name), Some(Home::Parameter(_) | Home::Receiver)) || self.declaration(name).is_some_and(|it| it.alias.is_some()))
    }

    /// Whether `node` reads a variable of a function, or a part of one, that a call could change.
    pub(super) fn is_local_object(&self, node: NodeId) -> bool {
        let variable = self
            .place(node)
            .filter(|place| self.home(&place.name).is_some());
        let version = variable.and_then(|place| self.version(&place.name));
        version.is_some_and(|version| {
            !matches!(
                self.graph[self.graph.definition(version)].op,
                Op::Import { .. } | Op::Class(_) | Op::Function(_) | Op::Text(_) | Op::Number(_)
            )
        })
    }

    pub fn field(&mut self, base: NodeId, name: &str) -> NodeId {
        let name = self.name(name);
        self.add(Op::Field(base, name))
    }

    /// Lowers a block, whose declarations end with it.
    pub fn block(&mut self, lower: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        let outside = self.scope.shadowed.len();
        let value = lower(self);
        for (name, slot) in self.scope.shadowed.split_off(outside).into_iter().rev() {
            match slot {
                Some(slot) => self.scope.names.insert(name, slot),
                None => self.scope.names.remove(&name),
            };
        }
        value
    }

    /// Makes a new variable.
    pub fn declare(&mut self, name: &str, value: NodeId) {
        let name = self.name(name);
        let slot = self.scope.bind(name, Home::Local, NodeId::UNSET);
        self.set(slot, value);
    }

    /// Makes a new variable that refers to `value` itself, as one that a pattern takes out of a variant does.
    pub fn declare_reference(&mut self, name: &str, value: NodeId) {
        let place = self.place(value).filter(|place| *place.name != *name);
        self.declare(name, value);
        if let Some(slot) = self.scope.slots.last_mut() {
            slot.alias = place;
        }
    }

    /// Assigns to this function's variable of that name, making it if need be.
    pub fn assign_local(&mut self, name: &str, value: NodeId) {
        match self.scope.slot(name) {
            Some(slot) => self.set(slot, value),
            None => self.declare(name, value),
        }
    }

    /// Makes later assignments to `name` reach the variable outside this function.
    pub fn share(&mut self, name: &str) {
        let name = self.name(name);
        self.slot_for(&name);
    }

    /// Assigns to whatever the expression `target` reads.
    pub fn assign(&mut self, target: NodeId, value: NodeId) {
        match self.place(target) {
            Some(Place { name, path }) if path.is_empty() => {
                let slot = self.slot_for(&name);
                self.set(slot, value);
            }
            _ => self.store(target, None, Some(value)),
        }
    }

    /// Changes `target` in place, or the part of it at `step`. With no value, deletes that.
    pub fn store(&mut self, target: NodeId, step: Option<Step>, value: Option<NodeId>) {
        let is_entry = step.is_none() && matches!(self.graph[target].op, Op::Index(..));
        let entry = is_entry.then(|| self.place(target)).flatten();
        self.change_place(target, step, |before, path| Op::Store {
            before,
            path,
            value,
        });
        if let Some(value) = value {
            self.keep_in(entry, value);
        }
    }

    /// Notes that `table.set(key, value)` has put the value itself there.
    pub(super) fn inserted(&mut self, table: NodeId, key: NodeId, value: NodeId) {
        let entry = self.place(table).map(|mut place| {
            place.path.push(Step::Index(key));
            place
        });
        self.keep_in(entry, value);
    }

    /// A variable that has been stored in a table still refers to that entry.
    fn keep_in(&mut self, entry: Option<Place>, variable: NodeId) {
        if let Op::Variable { name, .. } = &self.graph[variable].op
            && let Some(slot) = self.scope.slot(name)
            && self.scope.slots[slot].home == Home::Local
            && entry.as_ref().is_some_and(|it| it.name != *name)
        {
            self.scope.slots[slot].alias = entry;
        }
    }

    /// Notes that `call` may change `operand`.
    pub(super) fn pass(&mut self, operand: NodeId, call: NodeId, argument: Option<usize>) {
        self.change_place(operand, None, |before, path| Op::Called {
            before,
            path,
            call,
            argument,
        });
    }

    /// Gives a new version to the variable that `target` reads, and to each that it is a part of.
    fn change_place(
        &mut self,
        target: NodeId,
        step: Option<Step>,
        op: impl Fn(NodeId, Vec<Step>) -> Op,
    ) {
        let mut place = self.place(target);
        let mut rest: Vec<Step> = step.into_iter().collect();
        for _ in 0..LONGEST_ALIAS_CHAIN {
            let Some(Place { name, path }) = place else {
                return;
            };
            let slot = self.slot_for(&name);
            rest = [path, rest].concat();
            self.change(slot, |before| op(before, rest.clone()));
            let is_in_item = matches!(
                rest[..],
                [Step::Each(_) | Step::Index(_) | Step::Last, _, ..]
            );
            let own = self.declaration(&name);
            let list = own
                .and_then(|it| it.picked_from.clone())
                .filter(|_| is_in_item);
            place = own
                .and_then(|it| it.alias.clone())
                .or(list)
                .filter(|it| it.name != name);
        }
    }

    fn declaration(&self, name: &str) -> Option<&Slot> {
        let slots = self.visible_scopes();
        let mut slots = slots.filter_map(|scope| Some(&scope.slots[scope.slot(name)?]));
        slots.find(|slot| slot.home != Home::Outer)
    }

    fn change(&mut self, slot: usize, op: impl FnOnce(NodeId) -> Op) {
        self.scope.versions[slot] = self.add(op(self.scope.versions[slot]));
        self.scope.slots[slot].is_changed = true;
    }

    fn set(&mut self, slot: usize, value: NodeId) {
        if let Op::Function(function) = self.graph[value].op
            && self.graph.functions[function].header.name.is_empty()
        {
            self.graph.functions[function].header.name = self.scope.slots[slot].name.clone();
        }
        // A slice is a copy, and changing it leaves the list alone.
        let is_part = |place: &Place| !matches!(place.path.last(), None | Some(Step::Slice { .. }));
        let alias = self.place(value).filter(is_part);
        let picked_from = self.filtered(value).and_then(|list| self.place(list));
        let before = std::mem::replace(&mut self.scope.versions[slot], value);
        let slot = &mut self.scope.slots[slot];
        slot.released.get_or_insert(before);
        (slot.alias, slot.picked_from) = (alias, picked_from);
    }

    /// The list that a filter, or a comprehension that only filters, picks its items from.
    fn filtered(&self, node: NodeId) -> Option<NodeId> {
        let op = |node| &self.graph[self.graph.origin(node)].op;
        match *op(node) {
            Op::Call { callee, .. } => match &self.graph[callee].op {
                Op::Field(list, method) => {
                    (self.library.method(method)? == Behaviour::Filter).then_some(*list)
                }
                _ => None,
            },
            Op::Finished(head) => {
                let Op::Carried { after, .. } = self.graph[head].op else {
                    return None;
                };
                let Op::Choice { then, .. } = *op(after?) else {
                    return None;
                };
                let Op::Store { value, .. } = *op(then) else {
                    return None;
                };
                match *op(value?) {
                    Op::Element(list) => Some(list),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The variable, and the part of it, that an expression refers to without copying it.
    fn place(&self, mut node: NodeId) -> Option<Place> {
        let mut path = Vec::new();
        loop {
            let (base, step) = match &self.graph[node].op {
                Op::Variable { name, .. } | Op::Name(name) => {
                    return Some(Place {
                        name: name.clone(),
                        path,
                    });
                }
                Op::Super(inner) | Op::Typed(inner, _) | Op::Result(inner, 0) => (*inner, None),
                Op::Field(base, name) => (*base, Some(Step::Field(name.clone()))),
                // `turn.parts ?? []`: a new object has no other holder to change.
                Op::Operation(Operator::Or, sides)
                    if sides.len() == 2
                        && matches!(self.graph[sides[1]].op, Op::Collection { .. }) =>
                {
                    (sides[0], None)
                }
                &Op::Choice {
                    then, otherwise, ..
                } if self.is_empty(otherwise) && matches!(self.graph[then].op, Op::Field(..)) => {
                    (then, None)
                }
                Op::Index(base, key) => match self.graph[*base].op {
                    // One of the pair that a loop over `enumerate(items)` gets.
                    Op::Element(_) => (*base, None),
                    _ => (*base, Some(Step::Index(*key))),
                },
                &Op::Slice { base, start, end } => (base, Some(Step::Slice { start, end })),
                Op::Element(over) => (self.viewed(*over), Some(Step::Each(*over))),
                Op::Call { callee, arguments } => {
                    let Op::Field(base, method) = &self.graph[*callee].op else {
                        return None;
                    };
                    let step = match (self.library.method(method)?, arguments.first()) {
                        (Behaviour::Same | Behaviour::Fill, _) => None,
                        (Behaviour::First, _) => Some(Step::First),
                        (Behaviour::Final | Behaviour::Item, _) => Some(Step::Last),
                        (Behaviour::Get | Behaviour::Default, Some(key)) => {
                            Some(match &self.graph[key.value].op {
                                Op::Text(name) => Step::Field(name.clone()),
                                _ => Step::Index(key.value),
                            })
                        }
                        _ => return None,
                    };
                    (*base, step)
                }
                _ => return None,
            };
            path.splice(..0, step);
            node = base;
        }
    }

    fn is_empty(&self, node: NodeId) -> bool {
        matches!(&self.graph[node].op, Op::Collection { entries, .. } if entries.is_empty())
    }

    /// The collection whose own items a loop over `node` visits, as in `reversed(items[2:])`.
    fn viewed(&self, node: NodeId) -> NodeId {
        let keeps_items = |behaviour: Option<Behaviour>| behaviour.is_some_and(Behaviour::is_view);
        match &self.graph[node].op {
            Op::Slice { base, .. } => self.viewed(*base),
            Op::Call { callee, arguments } => match (&self.graph[*callee].op, arguments.first()) {
                (Op::Field(base, method), _) if keeps_items(self.library.method(method)) => {
                    self.viewed(*base)
                }
                (Op::Name(name), Some(first)) if keeps_items(self.library.function(name)) => {
                    self.viewed(first.value)
                }
                _ => node,
            },
            _ => node,
        }
    }

    /// This function's slot for a variable, which may belong to an outer scope.
    fn slot_for(&mut self, name: &Name) -> usize {
        if let Some(slot) = self.scope.slot(name) {
            return slot;
        }
        let initial = self
            .version(name)
            .unwrap_or_else(|| self.add(Op::Name(name.clone())));
        self.scope.bind(name.clone(), Home::Outer, initial)
    }

    /// Tells the rest of the graph what the function that has just ended changes outside itself.
    pub(super) fn publish_changes(&mut self, inner: Scope, is_method: bool) {
        let closure = inner.function;
        self.graph.functions[closure].result = inner.versions[RESULT];
        if self.graph.functions.len() > closure + 1 {
            self.graph.functions[closure].bindings = inner.bindings();
        }
        for (slot, &after) in inner.slots.iter().zip(&inner.versions) {
            let function = &mut self.graph.functions[closure];
            match slot.home {
                Home::Parameter(position) if slot.is_changed => {
                    function.parameters[position].changed = Some(slot.released.unwrap_or(after));
                }
                Home::Receiver if slot.is_changed => function.changed_receiver = Some(after),
                Home::Outer if after != slot.initial => {
                    let is_top_level = self.scope.function == TOP_LEVEL;
                    let is_named = !function.header.name.is_empty();
                    if is_method || is_top_level {
                        function.writes.push((slot.name.clone(), after));
                    }
                    if !(is_method || is_top_level && is_named) {
                        let outer = self.slot_for(&slot.name);
                        self.change(outer, |before| Op::Captured {
                            before,
                            after,
                            closure,
                        });
                    }
                }
                _ => {}
            }
        }
    }
}

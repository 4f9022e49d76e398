//! Variables: which version a name means, and the new versions that changes make.

use super::scope::{Home, Place, RESULT, Scope};
use super::{Builder, Name, NodeId, Op, Operator, Step, TOP_LEVEL, Write};

impl Builder<'_> {
    pub fn read(&mut self, name: &str) -> NodeId {
        let name = self.name(name);
        match self.version(&name, false) {
            Some(version) => self.add(Op::Variable {
                name,
                is_member: false,
                version,
            }),
            None => self.add(Op::Name(name)),
        }
    }

    /// Functions run after the top level has, so they never see its versions.
    fn version(&self, name: &Name, is_member: bool) -> Option<NodeId> {
        let enclosing = self
            .outer_scopes
            .iter()
            .rev()
            .filter(|scope| scope.function != TOP_LEVEL);
        let mut scopes = std::iter::once(&self.scope).chain(enclosing);
        scopes
            .find_map(|scope| Some(scope.versions[scope.slot(name, is_member)?]))
            .filter(|&id| id != NodeId::UNSET)
    }

    pub fn field(&mut self, base: NodeId, name: &str) -> NodeId {
        let name = self.name(name);
        if !self.is_receiver(base) {
            return self.add(Op::Field(base, name));
        }
        let version = self
            .version(&name, true)
            .unwrap_or_else(|| self.add(Op::Field(base, name.clone())));
        self.add(Op::Variable {
            name,
            is_member: true,
            version,
        })
    }

    pub(super) fn is_receiver(&self, node: NodeId) -> bool {
        matches!(self.graph[self.graph.definition(node)].op, Op::Receiver)
    }

    /// Lowers a block, whose declarations end with it.
    pub fn block(&mut self, lower: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        let outside = self.scope.shadowed.len();
        let value = lower(self);
        for (name, slot) in self.scope.shadowed.split_off(outside).into_iter().rev() {
            match slot {
                Some(slot) => self.scope.names.insert((name, false), slot),
                None => self.scope.names.remove(&(name, false)),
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

    /// Assigns to this function's variable of that name, making it if need be.
    pub fn assign_local(&mut self, name: &str, value: NodeId) {
        let name = self.name(name);
        match self.scope.slot(&name, false) {
            Some(slot) => self.set(slot, value),
            None => self.declare(&name, value),
        }
    }

    /// Makes later assignments to `name` reach the variable outside this function.
    pub fn share(&mut self, name: &str) {
        let name = self.name(name);
        self.slot_for(&name, false);
    }

    /// Assigns to whatever the expression `target` reads.
    pub fn assign(&mut self, target: NodeId, value: NodeId) {
        match self.place(target) {
            Some(Place {
                name,
                is_member,
                path,
            }) if path.is_empty() => {
                let slot = self.slot_for(&name, is_member);
                self.set(slot, value);
            }
            _ => self.store(target, None, Some(value)),
        }
    }

    /// Changes `target` in place, or the part of it at `step`. With no value, deletes that.
    pub fn store(&mut self, target: NodeId, step: Option<Step>, value: Option<NodeId>) {
        let mut place = self.place(target);
        let mut rest: Vec<Step> = step.into_iter().collect();
        // An alias of an alias is rare, and a chain of them could be a circle.
        for _ in 0..4 {
            let Some(Place {
                name,
                is_member,
                path,
            }) = place
            else {
                return;
            };
            let slot = self.slot_for(&name, is_member);
            rest = [path, rest].concat();
            self.change(slot, |before| Op::Store {
                before,
                path: rest.clone(),
                value,
            });
            place = self.scope.slots[slot]
                .alias
                .clone()
                .filter(|alias| alias.name != name);
        }
    }

    /// Notes that `call` may change `operand`.
    pub(super) fn pass(&mut self, operand: NodeId, call: NodeId, argument: Option<usize>) {
        let Some(Place {
            name,
            is_member,
            path,
        }) = self.place(operand)
        else {
            return;
        };
        let is_global = !is_member && self.version(&name, false).is_none();
        if self.is_receiver(operand) || (argument.is_some() && (is_global || path.len() > 1)) {
            return;
        }
        let slot = self.slot_for(&name, is_member);
        self.change(slot, |before| Op::Called {
            before,
            path,
            call,
            argument,
        });
    }

    fn change(&mut self, slot: usize, op: impl FnOnce(NodeId) -> Op) {
        let version = self.add(op(self.scope.versions[slot]));
        self.scope.slots[slot].grown = version;
        self.advance(slot, version);
    }

    /// Gives a variable a later version of the same value.
    pub(super) fn advance(&mut self, slot: usize, version: NodeId) {
        self.scope.versions[slot] = version;
        if let Some(literal) = self.scope.slots[slot].literal {
            self.graph.completed.insert(literal, version);
        }
    }

    fn set(&mut self, slot: usize, value: NodeId) {
        let name = self.scope.slots[slot].name.clone();
        if let Op::Function(function) = self.graph[value].op
            && self.graph.functions[function].header.name.is_empty()
        {
            self.graph.functions[function].header.name = name.clone();
        }
        let alias = self.place(value).filter(|place| !place.path.is_empty());
        let (grows, literal) = (self.builds_on(value, &name), self.literal_in(value));
        let before = std::mem::replace(&mut self.scope.versions[slot], value);
        let slot = &mut self.scope.slots[slot];
        slot.released.get_or_insert(before);
        (slot.alias, slot.literal) = (alias, literal);
        if grows {
            slot.grown = value;
        }
    }

    fn literal_in(&self, value: NodeId) -> Option<NodeId> {
        match self.graph[value].op {
            Op::Typed(inner, _) => self.literal_in(inner),
            Op::Collection { .. } | Op::Call { .. } => Some(value),
            _ => None,
        }
    }

    /// Whether `value` adds to the variable `name`, as `name + x` and `append(name, x)` do.
    fn builds_on(&self, value: NodeId, name: &Name) -> bool {
        match &self.graph[value].op {
            Op::Operation(Operator::Add | Operator::Subtract, _)
            | Op::Concat(_)
            | Op::Call { .. } => {
                let is_it = |operand| {
                    self.graph.last_name(operand) == Some(name) || self.builds_on(operand, name)
                };
                self.graph.operands(value).into_iter().any(is_it)
            }
            _ => false,
        }
    }

    fn place(&self, mut node: NodeId) -> Option<Place> {
        let mut path = Vec::new();
        loop {
            let (base, step) = match &self.graph[node].op {
                Op::Variable {
                    name, is_member, ..
                } => {
                    return Some(Place {
                        name: name.clone(),
                        is_member: *is_member,
                        path,
                    });
                }
                Op::Name(name) => {
                    return Some(Place {
                        name: name.clone(),
                        is_member: false,
                        path,
                    });
                }
                Op::Field(base, name) => (*base, Step::Field(name.clone())),
                Op::Index(base, key) => (*base, Step::Index(*key)),
                Op::Slice { base, start, end } => (
                    *base,
                    Step::Slice {
                        start: *start,
                        end: *end,
                    },
                ),
                Op::Element(over) => (self.viewed(*over), Step::Each(*over)),
                _ => return None,
            };
            path.insert(0, step);
            node = base;
        }
    }

    /// The collection whose own items a loop over `node` visits, as in `reversed(items[2:])`.
    fn viewed(&self, node: NodeId) -> NodeId {
        let keeps_items = |behaviour: Option<crate::rules::source::Behaviour>| {
            behaviour.is_some_and(|b| b.is_view())
        };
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

    /// This function's slot for a variable, which may belong to the receiver or an outer scope.
    fn slot_for(&mut self, name: &Name, is_member: bool) -> usize {
        if let Some(slot) = self.scope.slot(name, is_member) {
            return slot;
        }
        let initial = self.version(name, is_member).unwrap_or_else(|| {
            let op = if is_member {
                Op::Field(self.add(Op::Receiver), name.clone())
            } else {
                Op::Name(name.clone())
            };
            self.add(op)
        });
        self.scope.bind(
            name.clone(),
            if is_member { Home::Member } else { Home::Outer },
            initial,
        )
    }

    /// Tells the rest of the graph what the function that has just ended changes outside itself.
    pub(super) fn publish_changes(&mut self, inner: Scope, is_method: bool) {
        let closure = inner.function;
        self.graph.functions[closure].result = inner.versions[RESULT];
        if self.graph.functions.len() > closure + 1 {
            self.graph.functions[closure].bindings = inner.bindings();
        }
        for (slot, &after) in inner.slots.iter().zip(&inner.versions) {
            match slot.home {
                Home::Parameter(position) if slot.grown != NodeId::UNSET => {
                    let changed = slot.released.unwrap_or(after);
                    self.graph.functions[closure].parameters[position].changed = Some(changed);
                }
                Home::Member | Home::Outer if after != slot.initial => {
                    let is_member = slot.home == Home::Member;
                    let is_top_level = self.scope.function == TOP_LEVEL;
                    let is_named = !self.graph.functions[closure].header.name.is_empty();
                    if is_method || is_top_level {
                        let write = Write {
                            name: slot.name.clone(),
                            is_member,
                            version: after,
                        };
                        self.graph.functions[closure].writes.push(write);
                    }
                    if is_method || (is_top_level && is_named) {
                        continue;
                    }
                    let outer = self.slot_for(&slot.name, is_member);
                    self.change(outer, |before| Op::Captured {
                        before,
                        after,
                        closure,
                    });
                }
                _ => {}
            }
        }
    }
}

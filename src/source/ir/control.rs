//! Branches, loops and early exits, as choices between versions.

use super::scope::RESULT;
use super::{Builder, Guard, Kind, Loop, NodeId, Op, Operator, Step};

/// The conditions that an early exit records. Any further out count as unknown.
const CONDITIONS_KEPT: usize = 4;

/// The state in which a function, a round of a loop or a branch ends.
pub(super) struct Exit {
    condition: NodeId,
    versions: Vec<NodeId>,
    /// It leaves its loop, so the next round never sees it.
    breaks: bool,
}

impl Builder<'_> {
    /// Lowers alternatives, of which the first whose test holds runs. One with no test always holds.
    pub fn cases<T>(
        &mut self,
        cases: impl IntoIterator<Item = T>,
        mut test: impl FnMut(&mut Self, &T) -> Option<NodeId>,
        mut body: impl FnMut(&mut Self, T) -> NodeId,
    ) -> NodeId {
        let (outer_guard, was_reachable) = (self.guard, self.scope.reachable);
        let mut ends = Vec::new();
        let mut values = Vec::new();
        let mut last_guard = outer_guard;
        let mut value = NodeId::UNSET;
        for case in cases {
            let Some(condition) = test(self, &case) else {
                value = body(self, case);
                break;
            };
            let (guard, start) = (self.guard, self.scope.versions.clone());
            self.enter(Guard::When(condition));
            let value = body(self, case);
            let versions = self.restore(start);
            if std::mem::replace(&mut self.scope.reachable, was_reachable) {
                ends.push(Exit {
                    condition,
                    versions,
                    breaks: false,
                });
                values.push((condition, value));
                last_guard = self.guard;
            }
            self.guard = guard;
            let unmet = self.about(condition, Op::Operation(Operator::Not, vec![condition]));
            self.enter(Guard::When(unmet));
        }
        // Where one way alone goes on, what follows is still under its condition.
        match (ends.len(), self.scope.reachable) {
            (0, _) => {}
            (1, false) => self.guard = last_guard,
            _ => self.guard = outer_guard,
        }
        value = if self.scope.reachable {
            value
        } else {
            NodeId::UNSET
        };
        self.join(ends);
        values
            .into_iter()
            .rfold(value, |otherwise, (condition, then)| {
                self.choice(condition, then, otherwise)
            })
    }

    pub fn when(&mut self, condition: NodeId, body: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        self.cases(
            [body],
            |_, _| Some(condition),
            |builder, body| body(builder),
        )
    }

    /// Lowers a `try` block and its handlers.
    pub fn attempt<T>(
        &mut self,
        body: T,
        handlers: Vec<T>,
        mut lower: impl FnMut(&mut Self, T) -> NodeId,
    ) -> NodeId {
        let cases = handlers
            .into_iter()
            .map(|handler| (true, handler))
            .chain([(false, body)]);
        self.cases(
            cases,
            |builder, (is_handler, _)| is_handler.then(|| builder.add(Op::Unknown)),
            |builder, (is_handler, block)| {
                if is_handler {
                    builder.handle_error();
                }
                lower(builder, block)
            },
        )
    }

    /// The rest of the branch runs only after an error.
    pub fn handle_error(&mut self) {
        self.enter(Guard::Recovery);
    }

    pub fn choice(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        match (then, otherwise) {
            (NodeId::UNSET, only) | (only, NodeId::UNSET) => only,
            _ if then == otherwise => then,
            _ => self.about(
                condition,
                Op::Choice {
                    condition,
                    then,
                    otherwise,
                },
            ),
        }
    }

    /// Lowers a loop, over a collection or with none.
    pub fn repeat(&mut self, over: Option<NodeId>, body: impl FnOnce(&mut Self)) -> NodeId {
        let (within, first, outer_guard) = (self.graph.loops.len(), self.next_id(), self.guard);
        self.graph.loops.push(Loop {
            over,
            nodes: first..first,
            exits: Vec::new(),
            continues: Vec::new(),
        });
        self.enter(Guard::Loop(within));
        let (before, was_reachable) = (self.scope.versions.clone(), self.scope.reachable);
        for (slot, &version) in before.iter().enumerate() {
            if version != NodeId::UNSET {
                self.scope.versions[slot] = self.add(Op::Unknown);
            }
        }
        let heads = self.scope.versions.clone();
        self.scope.exits.push(Vec::new());
        body(self);
        let exits = self.scope.exits.pop().unwrap_or_default();
        let (breaks, continues) = exits.into_iter().partition(|exit| exit.breaks);
        self.join(continues);
        if !std::mem::replace(&mut self.scope.reachable, was_reachable) {
            self.restore(heads.clone());
        }
        let mut carried = Vec::new();
        for slot in 0..self.scope.versions.len() {
            let before = before
                .get(slot)
                .copied()
                .unwrap_or(self.scope.slots[slot].initial);
            let head = heads.get(slot).copied().filter(|&head| head != before);
            let after = self.scope.versions[slot];
            if before == NodeId::UNSET || after == before {
                continue;
            }
            let head = head.unwrap_or_else(|| self.add(Op::Unknown));
            let after = Some(after).filter(|&after| after != head);
            match after {
                Some(_) => carried.push((slot, head)),
                None => self.scope.versions[slot] = before,
            }
            self.graph.nodes[head.0 as usize].op = Op::Carried {
                before,
                after,
                within,
            };
        }
        self.graph.loops[within].nodes.end = self.next_id();
        self.guard = outer_guard;
        for (slot, head) in carried {
            self.scope.versions[slot] = self.add(Op::Finished(head));
        }
        self.join(breaks);
        NodeId::UNSET
    }

    /// Goes on with the round only where `condition` holds.
    pub fn assume(&mut self, condition: NodeId) {
        self.enter(Guard::When(condition));
    }

    /// Lowers a comprehension: `fill` runs its loops, and adds each item with `collect`.
    pub fn comprehension(&mut self, kind: Kind, fill: impl FnOnce(&mut Self)) -> NodeId {
        self.block(|builder| {
            let empty = builder.collection(kind, Vec::new());
            builder.declare(COLLECTED, empty);
            fill(builder);
            builder.read(COLLECTED)
        })
    }

    pub fn collect(&mut self, key: Option<NodeId>, value: NodeId) {
        let collected = self.read(COLLECTED);
        self.store(
            collected,
            Some(key.map_or(Step::End, Step::Index)),
            Some(value),
        );
    }

    /// Adds an item to what a generator gives.
    pub fn produce(&mut self, value: NodeId) {
        let mut before = self.scope.versions[RESULT];
        if before == NodeId::UNSET {
            before = self.collection(Kind::List, Vec::new());
        }
        self.scope.versions[RESULT] = self.add(Op::Store {
            before,
            path: vec![Step::End],
            value: Some(value),
        });
    }

    /// Makes the function being lowered a generator.
    pub fn begin_producing(&mut self) {
        self.scope.versions[RESULT] = self.collection(Kind::List, Vec::new());
    }

    pub fn give_back(&mut self, value: Option<NodeId>) -> NodeId {
        if let Some(value) = value {
            self.scope.versions[RESULT] = value;
        }
        self.leave_loops(usize::MAX);
        self.exit(0, false)
    }

    pub fn end_round(&mut self, breaks: bool) -> NodeId {
        if breaks {
            self.leave_loops(1);
        } else if let Some(&within) = self.open_loops().first() {
            let node = self.add(Op::Unknown);
            self.graph.loops[within].continues.push(node);
        }
        match self.scope.exits.len() - 1 {
            0 => NodeId::UNSET,
            innermost => self.exit(innermost, breaks),
        }
    }

    /// Raises an error: nothing after it runs.
    pub fn abandon(&mut self) -> NodeId {
        self.scope.reachable = false;
        NodeId::UNSET
    }

    pub(super) fn end_function(&mut self, last: NodeId) {
        if last != NodeId::UNSET {
            self.scope.versions[RESULT] = last;
        }
        let exits = self.scope.exits.pop().unwrap_or_default();
        self.join(exits);
    }

    fn own_guards(&self) -> impl Iterator<Item = Guard> {
        let chain = std::iter::successors(self.guard, |&guard| self.graph.guards[guard].1);
        chain
            .take_while(|&guard| Some(guard) != self.scope.guard)
            .map(|guard| self.graph.guards[guard].0)
    }

    /// The loops of this function that are being lowered, from the inside out.
    fn open_loops(&self) -> Vec<usize> {
        let loops = self.own_guards().filter_map(|guard| match guard {
            Guard::Loop(within) => Some(within),
            _ => None,
        });
        loops.take(self.scope.exits.len() - 1).collect()
    }

    fn leave_loops(&mut self, count: usize) {
        for within in self.open_loops().into_iter().take(count) {
            let exit = self.add(Op::Unknown);
            self.graph.loops[within].exits.push(exit);
        }
    }

    fn exit(&mut self, level: usize, breaks: bool) -> NodeId {
        if self.scope.reachable {
            // The end of a round depends only on what is tested inside its loop.
            let conditions = self
                .own_guards()
                .take_while(|guard| level == 0 || !matches!(guard, Guard::Loop(_)))
                .take(CONDITIONS_KEPT + 1)
                .enumerate()
                .map(|guard| match guard {
                    (place, Guard::When(condition)) if place < CONDITIONS_KEPT => condition,
                    _ => NodeId::UNSET,
                });
            let conditions: Vec<NodeId> = conditions.collect();
            let innermost = conditions.first().copied().unwrap_or(NodeId::UNSET);
            let condition = self.about(innermost, Op::Operation(Operator::Nested, conditions));
            self.scope.exits[level].push(Exit {
                condition,
                versions: self.scope.versions.clone(),
                breaks,
            });
        }
        self.abandon()
    }

    /// Merges earlier ends into the present state, which is the way on where none of them was taken.
    fn join(&mut self, ends: Vec<Exit>) {
        for Exit {
            condition,
            versions,
            ..
        } in ends.into_iter().rev()
        {
            if !std::mem::replace(&mut self.scope.reachable, true) {
                self.restore(versions);
                continue;
            }
            for slot in 0..self.scope.versions.len() {
                let then = versions
                    .get(slot)
                    .copied()
                    .unwrap_or(self.scope.slots[slot].initial);
                self.scope.versions[slot] = self.choice(condition, then, self.scope.versions[slot]);
            }
        }
    }

    /// Goes back to `versions`, and returns those that it leaves.
    fn restore(&mut self, mut versions: Vec<NodeId>) -> Vec<NodeId> {
        versions.extend(
            self.scope.slots[versions.len()..]
                .iter()
                .map(|slot| slot.initial),
        );
        std::mem::replace(&mut self.scope.versions, versions)
    }

    fn enter(&mut self, guard: Guard) {
        self.graph.guards.push((guard, self.guard));
        self.guard = Some(self.graph.guards.len() - 1);
    }

    /// Adds a node at the place of `condition`.
    fn about(&mut self, condition: NodeId, op: Op) -> NodeId {
        let outer = std::mem::replace(&mut self.span, self.graph[condition].span());
        let node = self.add(op);
        self.span = outer;
        node
    }
}

/// The variable that a comprehension fills, which no program can name.
const COLLECTED: &str = "[]";

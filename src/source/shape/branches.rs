//! The sides of the choices that a part lies on. Which side is the largest is known only once
//! references have been followed.

use rustc_hash::FxHashMap;

use super::Shapes;
use crate::source::resolve::with_stack;

/// A function that is applied to its own result doubles a part's sides, so only the outer ones are read.
const MOST_SIDES: usize = 256;

/// A list of sides, from the outside in, that is cheap to extend.
#[derive(Clone, Copy, Default)]
pub(in crate::source) struct Branches<'p>(Option<&'p Node<'p>>);

/// A choice is told by the address of its first side.
pub(super) enum Node<'p> {
    First,
    /// The other side of this one.
    Second(&'p Node<'p>),
    Within(&'p Node<'p>, &'p Node<'p>),
}

impl<'p> Shapes<'p> {
    /// The two sides of a new choice.
    pub fn choice(&self) -> [Branches<'p>; 2] {
        let first = &*self.arena.alloc(Node::First);
        [first, self.arena.alloc(Node::Second(first))].map(|it| Branches(Some(it)))
    }
}

impl<'p> Branches<'p> {
    pub fn is_empty(self) -> bool {
        self.0.is_none()
    }

    pub fn within(self, outer: Self, shapes: &Shapes<'p>) -> Self {
        let Some((inner, outer)) = self.0.zip(outer.0) else {
            return Self(self.0.or(outer.0));
        };
        // Parts in a row mostly lie on the same sides.
        let is_same = |last: &&Node| matches!(**last, Node::Within(one, other) if std::ptr::eq(one, outer) && std::ptr::eq(other, inner));
        let node = (shapes.last_branches.get().filter(is_same))
            .unwrap_or_else(|| shapes.arena.alloc(Node::Within(outer, inner)));
        shapes.last_branches.set(Some(node));
        Self(Some(node))
    }
}

/// The choices that some parts lie on, as a tree of their sides. Side 0 is the root, and the sides of
/// choice `n` are `2n + 1` and `2n + 2`.
#[derive(Default)]
pub(in crate::source) struct Choices<'p> {
    /// The side that each choice lies on, and how many choices it is within.
    choices: Vec<(usize, usize)>,
    /// The side that a list leads to from another.
    ends: FxHashMap<(usize, *const Node<'p>), usize>,
}

impl<'p> Choices<'p> {
    /// Adds a part's choices, and gives its innermost side.
    pub fn add(&mut self, branches: Branches<'p>) -> usize {
        branches.0.map_or(0, |node| self.follow(0, node))
    }

    fn follow(&mut self, from: usize, node: &'p Node<'p>) -> usize {
        let depth = from
            .checked_sub(1)
            .map_or(0, |it| self.choices[it / 2].1 + 1);
        if depth == MOST_SIDES {
            return from;
        }
        if let Some(&known) = self.ends.get(&(from, std::ptr::from_ref(node))) {
            return known;
        }
        let end = match *node {
            Node::First => {
                self.choices.push((from, depth));
                2 * self.choices.len() - 1
            }
            Node::Second(first) => self.follow(from, first) + 1,
            Node::Within(outer, inner) => with_stack(|| {
                let between = self.follow(from, outer);
                self.follow(between, inner)
            }),
        };
        self.ends.insert((from, node), end);
        end
    }

    /// Whether the heaviest request takes each side, given the weights of the parts that lie on some.
    /// Weights are compared in order, and of two equal sides the first is taken.
    pub fn heaviest<const N: usize>(
        &self,
        parts: impl Iterator<Item = (usize, [usize; N])>,
    ) -> Vec<bool> {
        let mut weights = vec![[0; N]; 2 * self.choices.len() + 1];
        let add = |sum: [usize; N], more: [usize; N]| std::array::from_fn(|at| sum[at] + more[at]);
        let mut is_taken = vec![true; weights.len()];
        for (side, weight) in parts {
            weights[side] = add(weights[side], weight);
        }
        // A choice is added after the side that it lies on.
        let choices = self.choices.iter().enumerate();
        let choices = choices.map(|(at, &(within, _))| (within, 2 * at + 1, 2 * at + 2));
        for (within, first, second) in choices.clone().rev() {
            is_taken[second] = weights[second] > weights[first];
            is_taken[first] = !is_taken[second];
            weights[within] = add(weights[within], weights[first].max(weights[second]));
        }
        for (within, first, second) in choices {
            is_taken[first] &= is_taken[within];
            is_taken[second] &= is_taken[within];
        }
        is_taken
    }
}

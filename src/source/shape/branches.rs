//! The sides of the choices that a part lies on. Which side is the largest is known only once
//! references have been followed.

use super::Shapes;

/// A function that is applied to its own result doubles a part's sides, so only the outer ones are read.
const MOST_SIDES: usize = 256;

/// One of two alternatives. A choice is told by its address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) struct Side {
    pub choice: *const (),
    pub is_first: bool,
}

/// A list of sides, from the outside in, that is cheap to extend.
#[derive(Clone, Copy, Default)]
pub(in crate::source) struct Branches<'p>(Option<&'p Node<'p>>);

enum Node<'p> {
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
        match self.0.zip(outer.0) {
            Some((inner, outer)) => Self(Some(shapes.arena.alloc(Node::Within(outer, inner)))),
            None => Self(self.0.or(outer.0)),
        }
    }

    pub fn sides(self) -> impl Iterator<Item = Side> {
        let mut pending = Vec::from_iter(self.0);
        let next = move || loop {
            let (first, is_first) = match pending.pop()? {
                first @ Node::First => (first, true),
                Node::Second(first) => (*first, false),
                Node::Within(outer, inner) => {
                    pending.extend([*inner, *outer]);
                    continue;
                }
            };
            let choice = std::ptr::from_ref(first).cast();
            return Some(Side { choice, is_first });
        };
        std::iter::from_fn(next).take(MOST_SIDES)
    }
}

//! The steps that a value takes on its way into a prompt.

use super::Shapes;
use crate::source::resolve::Site;

/// A trail may double with each level of calls, so a search of it stops after this many steps.
const LONGEST_SEARCH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::source) enum Hop {
    /// It is put into text.
    Printed,
    /// It is put into a list or a record.
    Placed,
    Passed,
    Returned,
    /// It is written to a field or a global.
    Kept,
    /// It is tested, or picks an entry of a table.
    Decides,
    Serialized,
    /// It is handed to a function that could not be followed.
    Queried,
}

/// A list of steps that is cheap to extend at either end.
#[derive(Clone, Copy, Default)]
pub(in crate::source) struct Trail<'p>(Option<&'p Node<'p>>);

struct Node<'p> {
    shape: Shape<'p>,
    /// One bit for each kind of hop in it.
    hops: u8,
}

enum Shape<'p> {
    /// Most nodes are joints, which this would double in size if it stood in place.
    Step(&'p (Site<'p>, Hop)),
    Then(&'p Node<'p>, &'p Node<'p>),
}

impl<'p> Shapes<'p> {
    pub fn step(&self, site: Site<'p>, hop: Hop) -> Trail<'p> {
        Trail(Some(self.arena.alloc(Node {
            shape: Shape::Step(self.arena.alloc((site, hop))),
            hops: 1 << hop as u8,
        })))
    }

    pub fn then(&self, earlier: Trail<'p>, later: Trail<'p>) -> Trail<'p> {
        let Some((earlier, later)) = earlier.0.zip(later.0) else {
            return Trail(earlier.0.or(later.0));
        };
        let node = Node {
            shape: Shape::Then(earlier, later),
            hops: earlier.hops | later.hops,
        };
        Trail(Some(self.arena.alloc(node)))
    }
}

impl<'p> Trail<'p> {
    pub fn has(self, hop: Hop) -> bool {
        self.0.is_some_and(|node| node.hops & 1 << hop as u8 != 0)
    }

    pub fn first(self, hop: Hop) -> Option<Site<'p>> {
        self.walk(false, 1 << hop as u8)
            .next()
            .map(|(site, _)| site)
    }

    pub fn first_site(self) -> Option<Site<'p>> {
        self.walk(false, u8::MAX).next().map(|(site, _)| site)
    }

    /// The first step of the kind `later` that follows one of the kind `earlier`.
    pub fn after(self, earlier: Hop, later: Hop) -> Option<Site<'p>> {
        self.after_any(earlier, &[later])
    }

    fn after_any(self, earlier: Hop, later: &[Hop]) -> Option<Site<'p>> {
        self.first(earlier)?;
        let hops = later
            .iter()
            .fold(1 << earlier as u8, |all, &it| all | 1 << it as u8);
        let mut steps = self
            .walk(false, hops)
            .take(LONGEST_SEARCH)
            .skip_while(|(_, hop)| *hop != earlier);
        steps
            .find(|(_, hop)| later.contains(hop))
            .map(|(site, _)| site)
    }

    /// Where it is first printed, or put into a list once a field has kept it.
    pub fn entry(self) -> Option<Site<'p>> {
        match self.is_before(Hop::Kept, Hop::Printed) {
            true => self.after_any(Hop::Kept, &[Hop::Printed, Hop::Placed]),
            false => self.first(Hop::Printed),
        }
    }

    /// Whether it takes a step of the kind `earlier` before any of the kind `later`.
    pub fn is_before(self, earlier: Hop, later: Hop) -> bool {
        let mut steps = self.walk(false, 1 << earlier as u8 | 1 << later as u8);
        steps.next().is_some_and(|(_, hop)| hop == earlier)
    }

    pub fn last(self, hop: Hop) -> Option<Site<'p>> {
        self.walk(true, 1 << hop as u8).next().map(|(site, _)| site)
    }

    /// Its steps in order. Functions that call each other twice double a path with each level, so
    /// only the first and last `most` are given.
    pub fn ends(self, most: usize) -> Vec<(Site<'p>, Hop)> {
        let mut steps: Vec<_> = self.walk(false, u8::MAX).take(2 * most + 1).collect();
        if steps.len() > 2 * most {
            steps.truncate(most);
            steps.extend(self.walk(true, u8::MAX).take(most));
            steps[most..].reverse();
        }
        steps
    }

    fn walk(self, backwards: bool, hops: u8) -> impl Iterator<Item = (Site<'p>, Hop)> {
        let mut pending = Vec::from_iter(self.0);
        std::iter::from_fn(move || {
            loop {
                let node = pending.pop()?;
                match node.shape {
                    _ if node.hops & hops == 0 => {}
                    Shape::Step(step) => return Some(*step),
                    Shape::Then(earlier, later) if backwards => pending.extend([earlier, later]),
                    Shape::Then(earlier, later) => pending.extend([later, earlier]),
                }
            }
        })
    }
}

//! Access paths. Equal paths share one address, since every value is looked up by one.

use std::hash::{Hash, Hasher};
use std::ops::Deref;

use super::{Shapes, Step};

#[derive(Clone, Copy, Default)]
pub(in crate::source) struct AccessPath<'p>(Option<&'p Link<'p>>);

struct Link<'p> {
    steps: &'p [Step<'p>],
    /// All of them but the first.
    rest: AccessPath<'p>,
}

impl AccessPath<'_> {
    pub const EMPTY: Self = Self(None);

    /// What follows its first `count` steps.
    pub fn after(self, count: usize) -> Self {
        (0..count).fold(self, |path, _| path.0.map_or(path, |link| link.rest))
    }

    fn address(self) -> *const () {
        self.0.map_or(std::ptr::null(), std::ptr::from_ref).cast()
    }
}

impl<'p> Shapes<'p> {
    pub fn path(&self, steps: &[Step<'p>], rest: AccessPath<'p>) -> AccessPath<'p> {
        let mut paths = self.paths.borrow_mut();
        steps.iter().rfold(rest, |rest, &first| {
            *paths.entry((first, rest)).or_insert_with(|| {
                let steps = self.arena.alloc_slice_copy(&[&[first], &*rest].concat());
                AccessPath(Some(self.arena.alloc(Link { steps, rest })))
            })
        })
    }
}

impl<'p> Deref for AccessPath<'p> {
    type Target = [Step<'p>];

    fn deref(&self) -> &Self::Target {
        self.0.map_or(&[], |link| link.steps)
    }
}

impl PartialEq for AccessPath<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address()
    }
}

impl Eq for AccessPath<'_> {}

impl Hash for AccessPath<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

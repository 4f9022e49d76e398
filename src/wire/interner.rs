//! Keeps one copy of a value that many requests have in common.

use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::FxHashSet;

/// Past this many values the table starts afresh, so that values which never repeat do not pile up.
const MOST_VALUES: usize = 1024;

pub(crate) struct Interner<T: ?Sized>(FxHashSet<Rc<T>>);

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Self {
        Self(FxHashSet::default())
    }
}

impl<T: ?Sized + Eq + Hash> Interner<T> {
    /// Replaces `value` with an equal one that was seen before, if there is one.
    pub(crate) fn intern(&mut self, value: &mut Rc<T>) {
        if let Some(known) = self.0.get(value) {
            *value = known.clone();
            return;
        }
        if self.0.len() >= MOST_VALUES {
            self.0.clear();
        }
        self.0.insert(value.clone());
    }
}

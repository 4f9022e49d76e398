//! How many callers' values meet on a way. Each function with several callers mixes what no one
//! request has together, and a few such functions in a row reach most of a framework. A long chain
//! of single callers costs nothing, and very many callers count as no more than many.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{FunctionRef, Resolver, Site};

/// The logarithm of the number of ways that have met.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::source) struct Merging(u8);

impl Merging {
    pub const NONE: Self = Self(0);
    const MANY: Self = Self(3);
    const MOST: Self = Self(7);

    pub fn of(sources: usize) -> Self {
        Self(sources.max(1).ilog2() as u8).min(Self::MANY)
    }

    /// Where a way stands after this many fields, whatever led to them.
    pub fn after(fields: u8) -> Self {
        Self(2 * fields)
    }

    /// The same for the types that a parameter is given. What many callers pass to a function that
    /// many others call says nothing of any one of them.
    pub fn and_for_types(self, other: Self) -> Option<Self> {
        self.and(other).filter(|it| *it <= Self::MANY)
    }

    /// Both together, unless that is more than is followed.
    pub fn and(self, other: Self) -> Option<Self> {
        Some(Self(self.0 + other.0)).filter(|it| *it <= Self::MOST)
    }
}

impl<'p> Resolver<'p> {
    pub fn merging_of(&self, function: FunctionRef<'p>) -> Merging {
        Merging::of(self.callers(function).len())
    }

    /// The functions that hold one of these sites, or lead to one by the calls that `ways_into` gives.
    pub fn leading_to(
        &self,
        sites: impl IntoIterator<Item = Site<'p>>,
        ways_into: impl Fn(FunctionRef<'p>) -> Vec<Site<'p>>,
    ) -> FxHashSet<FunctionRef<'p>> {
        let mut least = FxHashMap::<FunctionRef, Merging>::default();
        let mut pending: VecDeque<_> = sites
            .into_iter()
            .map(|site| (site, Merging::default()))
            .collect();
        while let Some((site, merging)) = pending.pop_front() {
            let function = site.function();
            if least.get(&function).is_none_or(|known| merging < *known) {
                least.insert(function, merging);
                let calls = ways_into(function);
                let further = merging.and(Merging::of(calls.len()));
                pending.extend(
                    further
                        .into_iter()
                        .flat_map(|it| calls.iter().map(move |&call| (call, it))),
                );
            }
        }
        least.into_keys().collect()
    }
}

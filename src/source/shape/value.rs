//! Values: joining alternatives, and keeping them small.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use std::cmp::Ordering;

use super::{Branches, Drawn, Flags, Hop, Kind, Part, Parts, Role, Shapes, Unseen};
use crate::source::resolve::Site;
use itertools::Itertools;

/// A value with more parts is widened: its closed parts are grouped, which loses none of them.
const LONGEST_VALUE: usize = 256;
const MOST_DEEP_REFERENCES: usize = 32;

pub(in crate::source) type Value<'p> = Vec<Part<'p>>;

pub(in crate::source) trait Values<'p>: Sized {
    fn each(self, change: impl FnMut(Part<'p>) -> Part<'p>) -> Self;

    fn only(self, is_wanted: impl FnMut(&Part<'p>) -> bool) -> Self;

    fn then(self, later: Self) -> Self;

    fn with(self, flags: Flags) -> Self {
        self.each(|part| part.flagged(flags))
    }

    fn made(self, drawn: Drawn) -> Self {
        self.each(|part| part.made(drawn))
    }

    /// Stored at `write`, where later requests find it as it was made then.
    fn kept_at(self, write: Site<'p>, shapes: &Shapes<'p>) -> Self {
        self.via(write, Hop::Kept, shapes).made(Drawn::WhenKept)
    }

    fn in_role(self, role: Role) -> Self {
        self.each(|part| {
            part.under(Part {
                role,
                ..Part::of(part.atom)
            })
        })
    }

    /// What may vary in it.
    fn causes(self) -> Self {
        self.only(|part| !part.kind().is_fixed())
    }

    /// Adds a step to the way of all that may vary. Where system text is kept tells if it opens its list.
    fn via(self, site: Site<'p>, hop: Hop, shapes: &Shapes<'p>) -> Self {
        let mut step = None;
        let is_placed = |part: Part| hop == Hop::Kept && part.role == Role::System;
        self.each(|part| match part.kind().is_fixed() && !is_placed(part) {
            true => part,
            false => {
                let step = *step.get_or_insert_with(|| shapes.step(site, hop));
                Part {
                    trail: shapes.then(part.trail, step),
                    ..part
                }
            }
        })
    }
}

impl<'p> Values<'p> for Value<'p> {
    fn each(self, change: impl FnMut(Part<'p>) -> Part<'p>) -> Self {
        self.into_iter().map(change).collect()
    }

    fn only(mut self, is_wanted: impl FnMut(&Part<'p>) -> bool) -> Self {
        self.retain(is_wanted);
        self
    }

    fn then(mut self, later: Self) -> Self {
        self.extend(later);
        self
    }
}

/// Two values, cut where they begin and cease to differ.
pub(in crate::source) struct Alignment<'p> {
    start: Value<'p>,
    pub left: Value<'p>,
    pub right: Value<'p>,
    end: Value<'p>,
}

pub(in crate::source) fn align<'p>(
    mut left: Value<'p>,
    mut right: Value<'p>,
    shapes: &Shapes<'p>,
) -> Alignment<'p> {
    ungroup_like(&mut left, &right, shapes);
    ungroup_like(&mut right, &left, shapes);
    let pairs = || left.iter().zip(&right);
    let start: Value = pairs()
        .take_while(|(a, b)| a == b)
        .map(|(a, b)| either(*a, *b))
        .collect();
    let backwards = left[start.len()..]
        .iter()
        .rev()
        .zip(right[start.len()..].iter().rev());
    let mut end: Value = backwards
        .take_while(|(a, b)| a == b)
        .map(|(a, b)| either(*a, *b))
        .collect();
    end.reverse();
    let middle = |value: &Value<'p>| value[start.len()..value.len() - end.len()].to_vec();
    Alignment {
        left: middle(&left),
        right: middle(&right),
        start,
        end,
    }
}

/// Undoes a grouping that only one of two versions of a value has had, at either end of it.
fn ungroup_like<'p>(value: &mut Value<'p>, other: &Value<'p>, shapes: &Shapes<'p>) {
    let shared = value.iter().zip(other).take_while(|(a, b)| a == b).count();
    if let Some(Kind::Group(Parts(inner))) = value.get(shared).map(|part| part.kind())
        && (inner.first() == other.get(shared) || inner.last() == other.get(shared))
    {
        let group = value[shared];
        value.splice(
            shared..=shared,
            inner.iter().map(|it| it.within(group, shapes)),
        );
    }
}

/// A part that both of two alternatives have.
fn either<'p>(one: Part<'p>, other: Part<'p>) -> Part<'p> {
    let doubts = Flags::ALTERNATIVE | Flags::RARE | Flags::FALLBACK | Flags::GUESS;
    Part {
        flags: (one.flags | other.flags) - (doubts - (one.flags & other.flags)),
        branches: also(one, other).branches,
        ..one
    }
}

impl<'p> Alignment<'p> {
    /// The parts that only one side has.
    pub fn differing(&self) -> Value<'p> {
        let only = |own: &Value<'p>, other: &Value<'p>| {
            let other: FxHashSet<&Part> = other.iter().collect();
            own.iter()
                .filter(|part| !other.contains(part))
                .copied()
                .collect::<Value>()
        };
        only(&self.left, &self.right).then(only(&self.right, &self.left))
    }

    /// The least value that covers both. `deciding` goes where they begin to differ, `between`
    /// parts the sides if each has parts of its own, and those parts get `flags`.
    pub fn joined(
        self,
        deciding: Value<'p>,
        between: Option<Part<'p>>,
        flags: Flags,
        shapes: &Shapes<'p>,
    ) -> Value<'p> {
        let Self {
            start,
            mut left,
            mut right,
            end,
        } = self;
        if size(&right) > size(&left) {
            std::mem::swap(&mut left, &mut right);
        }
        let mut unmatched: IndexSet<Part, FxBuildHasher> = right.into_iter().collect();
        let mut matched = FxHashSet::default();
        let mut is_exclusive = false;
        let left = left.each(|part| match unmatched.get(&part) {
            Some(&twin) => {
                matched.insert(twin);
                either(part, twin)
            }
            None => {
                is_exclusive = true;
                Part {
                    flags: part.flags | flags | Flags::OPTIONAL,
                    ..part
                }
            }
        });
        unmatched.retain(|part| !matched.contains(part));
        let alternative = if is_exclusive {
            Flags::ALTERNATIVE
        } else {
            Flags::empty()
        };
        let right = Value::from_iter(unmatched).with(flags | Flags::OPTIONAL | alternative);
        if !is_exclusive || right.is_empty() {
            return [start, deciding, left, right, end].concat();
        }
        let on = |side: Branches<'p>, part: Part<'p>| match matched.contains(&part) {
            true => part,
            false => part.on(side, shapes),
        };
        let [first, second] = shapes.choice();
        let (left, right) = (
            left.each(|it| on(first, it)),
            right.each(|it| on(second, it)),
        );
        [start, deciding, left, Vec::from_iter(between), right, end].concat()
    }
}

/// Which of two alternatives counts: the one with more parts, and then with more text.
fn size(value: &Value) -> (usize, usize) {
    let bytes = |part: &Part| match part.kind() {
        Kind::Text(text) => text.0.len(),
        _ => 0,
    };
    (value.len(), value.iter().map(bytes).sum())
}

impl<'p> Shapes<'p> {
    /// The join of any number of alternatives, of which an empty one says nothing.
    pub fn any(
        &self,
        alternatives: impl IntoIterator<Item = Value<'p>>,
        site: Site<'p>,
        is_list: bool,
    ) -> Value<'p> {
        let known = alternatives
            .into_iter()
            .filter(|value| !value.is_empty())
            .enumerate();
        let joined = known.reduce(|(_, so_far), (number, next)| {
            let between = is_list.then(|| self.part(Kind::Otherwise(number), site));
            (
                number,
                align(so_far, next, self).joined(Value::new(), between, Flags::empty(), self),
            )
        });
        joined.map(|(_, value)| value).unwrap_or_default()
    }

    /// The value with each part once, and widened if it is long.
    pub fn tidy(&self, value: Value<'p>) -> Value<'p> {
        let value = distinct(value);
        if value.len() > LONGEST_VALUE {
            self.grouped(self.widened(value), Part::is_open)
        } else {
            value
        }
    }

    /// Code that walks any data refers to ever more pieces deep in its input. The first few are
    /// kept, and one part says that the rest were not followed.
    pub fn widened(&self, value: Value<'p>) -> Value<'p> {
        let is_deep = |part: &Part<'p>| match part.kind() {
            Kind::Unseen(Unseen::Depth, _) => true,
            kind => kind
                .demand()
                .is_some_and(|it| it.path.len() > 1 && it.last_member(true).is_none()),
        };
        let mut count = 0;
        let keep = |part: Part<'p>| {
            count += usize::from(is_deep(&part));
            match count.cmp(&MOST_DEEP_REFERENCES) {
                _ if !is_deep(&part) => Some(part),
                Ordering::Less => Some(part),
                Ordering::Equal => Some(
                    self.part(Kind::Unseen(Unseen::Depth, ""), part.atom.site)
                        .under(part),
                ),
                Ordering::Greater => None,
            }
        };
        value.into_iter().filter_map(keep).collect()
    }

    /// The value with each run of closed parts as one.
    pub fn grouped(&self, value: Value<'p>, is_open: impl Fn(Part<'p>) -> bool) -> Value<'p> {
        let runs =
            value.chunk_by(|one, next| !is_open(*one) && !is_open(*next) && one.role == next.role);
        let group = |run: &[Part<'p>]| match run {
            [only] if is_open(*only) || !only.is_open() => *only,
            _ => {
                let group = self.part(
                    Kind::Group(Parts(self.arena.alloc_slice_copy(run))),
                    run[0].atom.site,
                );
                // What all of its parts are, the group is too.
                let shared = run
                    .iter()
                    .fold(Flags::ELEMENT, |shared, part| shared & part.flags);
                Part {
                    flags: shared,
                    role: run[0].role,
                    ..group
                }
            }
        };
        runs.map(group).collect()
    }
}

/// A part that stands twice is in the request whenever either is.
pub(in crate::source) fn distinct(value: Value<'_>) -> Value<'_> {
    // Most values are this short, and a search of them costs less than a table.
    if value.len() <= 8
        && value
            .iter()
            .array_combinations()
            .all(|[one, other]| one != other)
    {
        return value;
    }
    let mut places =
        IndexSet::<Part, FxBuildHasher>::with_capacity_and_hasher(value.len(), FxBuildHasher);
    let mut kept = Value::with_capacity(value.len());
    for part in value {
        match places.insert_full(part) {
            (_, true) => kept.push(part),
            (first, false) => kept[first] = also(kept[first], part),
        }
    }
    kept
}

fn also<'p>(first: Part<'p>, again: Part<'p>) -> Part<'p> {
    let branches = if again.branches.is_empty() {
        again.branches
    } else {
        first.branches
    };
    Part {
        flags: first.flags & (again.flags | Flags::REPEATED | Flags::RERENDERED),
        branches,
        ..first
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::source::ir::NodeId;
    use crate::source::resolve::Module;

    /// Each part's number, and whether some requests lack it.
    type Meaning = BTreeSet<(usize, bool)>;

    fn values() -> impl Strategy<Value = Vec<usize>> {
        prop::sample::subsequence(vec![0, 1, 2, 3, 4, 5], 0..=6).prop_shuffle()
    }

    fn meaning(value: Value) -> Meaning {
        let number = |part: &Part| match part.kind() {
            Kind::Otherwise(number) => Some((number, part.has(Flags::OPTIONAL))),
            _ => None,
        };
        value.iter().filter_map(number).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn join_is_commutative_associative_and_idempotent(numbers in [values(), values(), values()]) {
            let (module, arena) = (Module::new(Path::new("a.py"), "a = 1".into()).unwrap(), bumpalo::Bump::new());
            let (shapes, site) = (Shapes::new(&arena), module.unit(None).at(NodeId::UNSET));
            let part = |number| shapes.part(Kind::Otherwise(number), site);
            let join = |one: &Vec<_>, other: &Vec<_>| align(one.clone(), other.clone(), &shapes).joined(Value::new(), None, Flags::empty(), &shapes);
            let [a, b, c] = &numbers.map(|numbers| numbers.into_iter().map(part).collect::<Value>());
            prop_assert_eq!(meaning(join(a, b)), meaning(join(b, a)));
            prop_assert_eq!(meaning(join(&join(a, b), c)), meaning(join(a, &join(b, c))));
            prop_assert_eq!(meaning(join(a, a)), meaning(a.clone()));
        }
    }
}

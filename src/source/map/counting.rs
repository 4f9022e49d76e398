//! Which of a layer's texts count for its size.

use itertools::Itertools;

use super::hints::is_sample;
use super::layout::leaf;
use crate::source::shape::{Flags, Kind, Part, Side, Unseen, Value};
use rustc_hash::FxHashSet;

/// A text or a tool that has come by two ways, such as converted and as it is, is sent once.
pub(super) fn drop_repeated_text(layer: &mut Value) {
    let mut seen = FxHashSet::default();
    layer.retain(|part| {
        let is_sent = !part.has(
            Flags::ALTERNATIVE | Flags::QUOTED | Flags::CONTROL | Flags::INDIRECT | Flags::STORED,
        );
        !matches!(part.kind(), Kind::Text(_) | Kind::Tool)
            || seen.insert((leaf(part), is_sent))
                && (is_sent || !seen.contains(&(leaf(part), true)))
    });
}

/// Of each choice, the side with more text counts, and the other's text is an alternative. What the
/// project's own code sends comes before what a sample does.
pub(super) fn count_largest_sides(layer: &mut Value) {
    let is_sent = |part: &Part| !part.has(Flags::QUOTED | Flags::CONTROL | Flags::INDIRECT);
    let weighed = |(at, part): (usize, &Part)| {
        let bytes = match part.kind() {
            Kind::Text(text) if !part.has(Flags::STORED) => text.0.len(),
            _ => 0,
        };
        let is_traced =
            !part.kind().is_fixed() && !matches!(part.kind(), Kind::Unseen(Unseen::Depth, _));
        let is_own = !is_sample(&part.atom.site.unit.module.path);
        Weighed {
            at,
            sides: part.branches.sides().collect(),
            weight: [
                if is_own { bytes } else { 0 },
                usize::from(is_own && is_sent(part) && is_traced),
                bytes,
            ],
        }
    };
    let chosen = layer
        .iter()
        .enumerate()
        .filter(|(_, it)| !it.branches.is_empty() && (is_sent(it) || !it.kind().is_fixed()));
    let chosen = chosen.map(weighed).collect_vec();
    let counted = heaviest(chosen.iter().collect(), 0);
    let counted: FxHashSet<usize> = counted.iter().map(|it| it.at).collect();
    for Weighed { at, .. } in chosen {
        let flag = match layer[at].kind() {
            Kind::Text(_) => Flags::ALTERNATIVE,
            _ => Flags::UNCOUNTED,
        };
        layer[at].flags.set(flag, !counted.contains(&at));
    }
}

struct Weighed {
    at: usize,
    sides: Vec<Side>,
    /// Compared in order: the project's own text, its other parts, and any text.
    weight: [usize; 3],
}

/// The heaviest parts that one request can have together, of those that share `depth` sides.
fn heaviest(parts: Vec<&Weighed>, depth: usize) -> Vec<&Weighed> {
    let weight = |parts: &[&Weighed]| {
        [0, 1, 2].map(|it| parts.iter().map(|part| part.weight[it]).sum::<usize>())
    };
    let choices = parts
        .into_iter()
        .into_group_map_by(|it| it.sides.get(depth).map(|it| it.choice));
    let choose = |(choice, parts): (Option<_>, Vec<_>)| {
        if choice.is_none() {
            return parts;
        }
        let (first, second) = parts
            .into_iter()
            .partition(|it: &&Weighed| it.sides[depth].is_first);
        let [first, second] = [first, second].map(|it| heaviest(it, depth + 1));
        if weight(&second) > weight(&first) {
            second
        } else {
            first
        }
    };
    choices.into_iter().flat_map(choose).collect()
}

/// Those that a sample passes in the place of the project's own.
pub(super) fn drop_tools_of_samples(tools: &mut Value) {
    tools.retain(|it| {
        let is_other = it.has(Flags::UNCOUNTED)
            || matches!(it.kind(), Kind::Text(_)) && it.has(Flags::ALTERNATIVE);
        !(is_other && it.kind().is_fixed() && is_sample(&it.atom.site.unit.module.path))
    });
}

/// Each round of a loop over tools defines another one, so all that it may print is sent.
pub(super) fn count_listed_tools(tools: &mut Value) {
    let is_listed = |it: &&mut Part| it.has(Flags::REPEATED) && matches!(it.kind(), Kind::Text(_));
    for part in tools.iter_mut().filter(is_listed) {
        part.flags -= Flags::ALTERNATIVE | Flags::QUOTED;
    }
}

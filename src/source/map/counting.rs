//! Which of a layer's texts count for its size.

use itertools::Itertools;

use super::hints::is_sample;
use super::layout::leaf;
use crate::source::shape::{Choices, Flags, Kind, Part, Unseen, Value};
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
/// project's own code sends comes before what a sample or a preset does.
pub(super) fn count_largest_sides(layer: &mut Value) {
    let is_sent = |part: &Part| !part.has(Flags::QUOTED | Flags::CONTROL | Flags::INDIRECT);
    let weight = |part: &Part| {
        let bytes = match part.kind() {
            Kind::Text(text) if !part.has(Flags::STORED) => text.0.len(),
            _ => 0,
        };
        let is_traced = is_sent(part)
            && !part.kind().is_fixed()
            && !matches!(part.kind(), Kind::Unseen(Unseen::Depth, _));
        let is_own = (bytes > 0 || is_traced)
            && !part.has(Flags::PRESET)
            && !is_sample(&part.atom.site.unit.module.path);
        [
            if is_own { bytes } else { 0 },
            usize::from(is_own && is_traced),
            bytes,
        ]
    };
    let mut choices = Choices::default();
    let chosen = layer
        .iter_mut()
        .filter(|it| !it.branches.is_empty() && (is_sent(it) || !it.kind().is_fixed()));
    let chosen = chosen.map(|it| (choices.add(it.branches), it));
    let chosen = chosen.collect_vec();
    let is_taken = choices.heaviest(chosen.iter().map(|(side, part)| (*side, weight(part))));
    for (side, part) in chosen {
        let flag = match part.kind() {
            Kind::Text(_) => Flags::ALTERNATIVE,
            _ => Flags::UNCOUNTED,
        };
        part.flags.set(flag, !is_taken[side]);
    }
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

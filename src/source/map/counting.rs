//! Which of a layer's texts count for its size.

use super::layout::leaf;
use crate::source::shape::{Flags, Kind, Part, Value};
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

/// Which of two alternatives counts for a prompt's size is chosen before their references are
/// followed. Where the other turns out to hold the longest text, what is written with that counts.
pub(super) fn count_longest_text<'p>(layer: &mut Value<'p>) {
    let length = |part: &Part| match part.kind() {
        Kind::Text(text) if !part.has(Flags::QUOTED | Flags::CONTROL | Flags::INDIRECT) => {
            text.0.len()
        }
        _ => 0,
    };
    let counted: usize = layer
        .iter()
        .filter(|part| !part.has(Flags::ALTERNATIVE))
        .map(length)
        .sum();
    let longest = layer
        .iter()
        .max_by_key(|part| length(part))
        .filter(|part| length(part) > counted);
    let file = |part: &Part<'p>| part.atom.spot.map(|it| it.document.path);
    if let Some((site, own_file)) = longest.map(|part| (part.atom.site, file(part))) {
        let is_beside = |part: &&mut Part<'p>| {
            part.atom.site.function() == site.function()
                && (part.atom.site != site || file(part) == own_file)
                && part.atom.site.conditions().eq(site.conditions())
        };
        layer
            .iter_mut()
            .filter(is_beside)
            .for_each(|part| part.flags -= Flags::ALTERNATIVE);
    }
}

/// Each round of a loop over tools defines another one, so all that it may print is sent.
pub(super) fn count_listed_tools(tools: &mut Value) {
    let is_listed = |it: &&mut Part| it.has(Flags::REPEATED) && matches!(it.kind(), Kind::Text(_));
    for part in tools.iter_mut().filter(is_listed) {
        part.flags -= Flags::ALTERNATIVE | Flags::QUOTED;
    }
}

//! `prefix-edited`: a change to tools or system text that every request shares.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::cache::{common_prefix, common_suffix};
use crate::finding::{Cost, Excerpt, Finding, Location};
use crate::outcome::StableContent;
use crate::prompt::{Layer, tokens};
use crate::rules::Rule;
use crate::text::humanize;

/// The finding stands at the start of the edited piece of text.
pub(crate) struct EditedPrefix {
    pub finding: Finding,
    /// How far into that piece the first edited line is.
    pub lines_down: usize,
    /// What that line says, without its indent, and how many of its characters precede the edit.
    pub line: String,
    pub unchanged: usize,
}

/// One layer of one prompt, as it is sent.
struct LayerText<'a> {
    content: &'a StableContent,
    /// The present name of the file in which it starts.
    file: Option<&'a Path>,
    pieces: Vec<String>,
    whole: String,
}

impl<'a> LayerText<'a> {
    fn all(contents: &'a [StableContent], renames: &'a BTreeMap<PathBuf, PathBuf>) -> Vec<Self> {
        let text = |content: &'a StableContent| {
            // Git may give one side other line ends than the disk gives the other.
            let pieces = content
                .pieces
                .iter()
                .map(|(_, piece)| piece.replace("\r\n", "\n"))
                .collect_vec();
            let file = content.pieces.first().map(|(place, _)| &place.path);
            Self {
                content,
                file: file.map(|file| renames.get(file).unwrap_or(file).as_path()),
                whole: pieces.concat(),
                pieces,
            }
        };
        let texts = contents
            .iter()
            .filter(|content| !content.pieces.is_empty())
            .map(text);
        texts
            .unique_by(|text| {
                (
                    &text.content.identity,
                    text.layer(),
                    text.file,
                    text.whole.clone(),
                )
            })
            .collect()
    }

    fn layer(&self) -> Layer {
        self.content.layer
    }

    fn is_sent_as(&self, other: &Self) -> bool {
        self.layer() == other.layer() && self.whole == other.whole
    }

    /// That layer of the same prompt. Two files may each have a `main`, so one in the same file is
    /// preferred.
    fn layer_of_same_prompt<'b>(&self, layer: Layer, texts: &'b [Self]) -> Option<&'b Self> {
        texts
            .iter()
            .filter(|text| text.layer() == layer && text.content.identity == self.content.identity)
            .min_by_key(|text| text.file != self.file)
    }
}

pub(crate) fn prefix_edited(
    before: &[StableContent],
    after: &[StableContent],
    renames: &BTreeMap<PathBuf, PathBuf>,
) -> Vec<EditedPrefix> {
    let unrenamed = BTreeMap::new();
    let (before, after) = (
        LayerText::all(before, renames),
        LayerText::all(after, &unrenamed),
    );
    let gone = before
        .iter()
        .filter(|old| !after.iter().any(|new| new.is_sent_as(old)))
        .collect_vec();
    let mut edits = Vec::new();
    for new in &after {
        let is_warm = before.iter().any(|old| old.is_sent_as(new));
        let old = predecessor(new, &before, &gone, &after).filter(|_| !is_warm);
        edits.extend(old.and_then(|old| edited(old, new, &after)));
        if new.layer() == Layer::System && is_warm {
            edits.extend(tools_removed(new, &gone, &after));
        }
    }
    // An edit to a text that several calls send is reported once, with the largest loss.
    let tokens = |edit: &EditedPrefix| edit.finding.cost.map(|cost| cost.tokens);
    edits.sort_by_key(|edit| std::cmp::Reverse(tokens(edit)));
    edits
        .into_iter()
        .unique_by(|edit| (edit.finding.location.clone(), edit.lines_down))
        .collect()
}

/// What was sent in place of `new`. A prompt that is wholly new has no cache to lose.
fn predecessor<'a>(
    new: &LayerText<'a>,
    before: &'a [LayerText],
    gone: &[&'a LayerText],
    after: &[LayerText],
) -> Option<&'a str> {
    let same_prompt = |old: &LayerText| old.content.identity == new.content.identity;
    let has_left = |old: &LayerText| {
        old.layer_of_same_prompt(old.layer(), after)
            .is_none_or(|now| now.file != old.file)
    };
    let replaced = gone
        .iter()
        .filter(|old| old.layer() == new.layer())
        .filter(|old| old.file == new.file || (same_prompt(old) && has_left(old)))
        .max_by_key(|old| (same_prompt(old), old.file == new.file));
    if let Some(old) = replaced {
        return Some(&old.whole);
    }
    // The old text may live on in another call, or the call had only its other layer.
    let beside = |layer| {
        new.layer_of_same_prompt(layer, before)
            .filter(|old| old.file == new.file)
    };
    match beside(new.layer()) {
        Some(old) => Some(&old.whole),
        None => Layer::ALL.into_iter().find_map(beside).map(|_| ""),
    }
}

fn edited(old: &str, new: &LayerText, after: &[LayerText]) -> Option<EditedPrefix> {
    let difference = difference(old, &new.whole);
    let ends = new.pieces.iter().scan(0, |end, piece| {
        *end += piece.len();
        Some(*end)
    });
    // Text removed from the very end differs past the last piece.
    let (index, end) = ends
        .enumerate()
        .find_or_last(|(_, end)| difference.start < *end)?;
    let piece = &new.pieces[index];
    let piece_start = end - piece.len();
    let focus = difference.start - piece_start..difference.end - piece_start;
    let lines_down = piece[..focus.start].matches('\n').count();
    let line = piece.lines().nth(lines_down).unwrap_or_default();
    let line_so_far = piece[..focus.start].rsplit('\n').next().unwrap_or_default();

    let later = new
        .layer()
        .and_later()
        .iter()
        .skip(1)
        .filter_map(|&layer| new.layer_of_same_prompt(layer, after));
    let cold = std::iter::once(new).chain(later);
    let place = new.content.pieces[index].0.clone();
    let finding = Finding {
        excerpt: Some(Excerpt::of_line(piece, focus.clone())),
        label: match focus.is_empty() {
            true => "text was removed here",
            false => "the first edit",
        }
        .to_owned(),
        ..finding(new.layer(), new, place, cold)
    };
    Some(EditedPrefix {
        finding,
        lines_down,
        line: line.trim().to_owned(),
        unchanged: line_so_far.trim_start().chars().count(),
    })
}

/// The system text is as it was, but the tools that came before it are no longer sent.
fn tools_removed(
    system: &LayerText,
    gone: &[&LayerText],
    after: &[LayerText],
) -> Option<EditedPrefix> {
    let had_tools = gone.iter().any(|old| {
        old.layer() == Layer::Tools
            && old.content.identity == system.content.identity
            && old.file == system.file
    });
    let (place, _) = system.content.pieces.first()?;
    (had_tools && system.layer_of_same_prompt(Layer::Tools, after).is_none()).then(|| {
        EditedPrefix {
            finding: finding(Layer::Tools, system, place.clone(), [system]),
            lines_down: 0,
            line: String::new(),
            unchanged: 0,
        }
    })
}

fn finding<'a>(
    layer: Layer,
    prompt: &LayerText,
    place: Location,
    cold: impl IntoIterator<Item = &'a LayerText<'a>>,
) -> Finding {
    let tokens = cold
        .into_iter()
        .map(|text| tokens::count(&text.whole))
        .sum();
    let subject = match layer {
        Layer::Tools => "the tool definitions",
        Layer::System => "the system prompt",
        Layer::Messages => "the opening messages",
    };
    let message = format!(
        "this change edits {subject}: {} tokens go cold on deploy",
        humanize::about(tokens)
    );
    Finding {
        layer: Some(layer),
        cost: Some(Cost {
            requests: 0,
            tokens,
            usd: None,
            upper_bound: false,
        }),
        identity: prompt.content.identity.clone(),
        ..Finding::new(Rule::PrefixEdited, place, message)
    }
}

/// The bytes of `new` that lie between what it shares with `old` at its start and at its end.
fn difference(old: &str, new: &str) -> Range<usize> {
    let start = common_prefix(old, new);
    start..new.len() - common_suffix(&new[start..], &old[start..])
}

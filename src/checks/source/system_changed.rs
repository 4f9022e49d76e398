//! `system-changed`: something other than a clock, chance or order varies ahead of what is reused.

use std::path::Path;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::subject::{Exposure, related};
use super::{Found, Subject, Verdict, content_of};
use crate::finding::Finding;
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Cause, Content, History, Part, Rate};

/// The further parts that a note points to.
const OTHERS_SHOWN: usize = 24;

/// What a part holds, and a label for it.
fn describe(cause: Cause) -> Option<(&'static str, &'static str)> {
    Some(match cause {
        Cause::Counter => ("a loop's counter or item", "this differs in each round"),
        Cause::Growth => (
            "text that grows while the conversation runs",
            "more is added here",
        ),
        Cause::Question => (
            "the user's question, or what was found for it",
            "this depends on the newest turn",
        ),
        Cause::HistoryEnd => (
            "the history's length or its newest turns",
            "this changes as the history grows",
        ),
        Cause::Input => ("an input of the request", "this may differ in each request"),
        Cause::Live => ("data that is read anew", "this is read for each request"),
        Cause::State => (
            "state that the conversation can change",
            "this is set while the conversation runs",
        ),
        _ => return None,
    })
}

/// Whether a history, or fixed text that is long or marked, follows the part at `at`.
pub(super) fn is_ahead_of_reuse(subject: &Subject, at: usize) -> bool {
    subject.call.history != History::None || is_ahead_of_fixed_text(subject, at)
}

/// Whether fixed text that is long or marked follows the part at `at`. Other conversations could reuse that.
pub(super) fn is_ahead_of_fixed_text(subject: &Subject, at: usize) -> bool {
    let (call, end) = (subject.call, subject.prefix_end());
    let covers_text = |marker| (at..=end).contains(&marker) && subject.has_fixed_text(at..marker);
    call.markers().any(|(marker, ..)| covers_text(marker))
        || subject
            .tokens_before(end)
            .saturating_sub(subject.tokens_before(at))
            >= subject.minimum()
}

pub(super) fn judge(subject: &Subject, at: usize, part: &Part) -> Option<Verdict> {
    let (what, label) =
        describe(part.cause()?).filter(|_| part.rate == Rate::Request && !part.is_rerendered)?;
    let verb = if part.is_control {
        "depends on"
    } else {
        "holds"
    };
    let is_history_turn = part.layer == Layer::Messages;
    is_ahead_of_reuse(subject, at).then(|| Verdict {
        rule: Rule::SystemChanged,
        severity: if is_history_turn {
            Severity::Note
        } else {
            Severity::Warning
        },
        message: format!("{} {verb} {what}", content_of(part.layer)),
        label,
        help: None,
    })
}

/// One note for all that only may vary in a call's system text, apart from what other calls' notes have `noted`.
pub(super) fn live_parts<'a>(
    subject: &Subject<'a>,
    noted: &mut FxHashSet<(&'a Path, usize, usize)>,
) -> Found {
    let parts = &subject.call.parts;
    let is_composed = parts
        .iter()
        .any(|part| part.layer == Layer::System && matches!(part.content, Content::Text(_)));
    let history = parts
        .iter()
        .position(|it| matches!(it.content, Content::History));
    let is_ahead_of_history = |at: usize, part: &Part| {
        part.layer == Layer::Messages
            && Some(at) < history
            && part.cause() == Some(Cause::Live)
            && !part.is_rerendered
            && !part.is_shared
    };
    let live = parts.iter().enumerate().filter(|&(at, part)| {
        (part.rate == Rate::Maybe
            || part.rate == Rate::Conversation
                && !part.is_control
                && is_ahead_of_fixed_text(subject, at))
            && (is_composed || part.cause() != Some(Cause::Input))
            && (part.layer == Layer::System || is_ahead_of_history(at, part))
            && part.cause().and_then(describe).is_some()
            && subject.exposure(at) != Exposure::Tail
            && is_ahead_of_reuse(subject, at)
    });
    let live = live
        .sorted_by_key(|(_, part)| {
            (
                part.is_control,
                part.doubt.is_some(),
                part.is_kept,
                part.rate != Rate::Maybe,
            )
        })
        .unique_by(|(_, part)| part.place.key())
        .collect_vec();
    let is_told = live
        .first()
        .is_some_and(|(_, first)| noted.contains(&first.place.key()));
    let is_plain = |part: &Part| !part.is_control && !part.is_kept && part.doubt.is_none();
    let live = live
        .into_iter()
        .filter(|(_, part)| !noted.contains(&part.place.key()) && (!is_told || is_plain(part)));
    let live = live.collect_vec();
    noted.extend(
        live.iter()
            .take(OTHERS_SHOWN / 2)
            .map(|(_, part)| part.place.key()),
    );
    let note = |(&(at, first), others): (&(usize, &Part), &[(usize, &Part)])| {
        let (what, label) = describe(first.cause()?)?;
        let mut finding = subject.finding_at(
            Rule::SystemChanged,
            first,
            format!(
                "{} holds {what}, so it may change between {}",
                content_of(first.layer),
                if first.rate == Rate::Maybe {
                    "requests"
                } else {
                    "conversations"
                }
            ),
        );
        // Each section of the text is shown, before any more of the places where a section is made.
        let labelled = others
            .iter()
            .filter_map(|(_, part)| Some((*part, describe(part.cause()?)?.1)));
        let joints = labelled
            .clone()
            .filter_map(|(part, label)| Some((part.joint.as_ref()?, label)));
        let entries = labelled.map(|(part, label)| (part.entry(), label));
        let places = joints
            .unique_by(|(place, _)| place.key())
            .interleave(entries);
        let places = places
            .unique_by(|(place, _)| place.key())
            .take(OTHERS_SHOWN);
        finding
            .related
            .extend(places.map(|(place, label)| related(place, format!("also: {label}"))));
        let finding = Finding {
            severity: Severity::Note,
            layer: Some(first.layer),
            label: label.to_owned(),
            stake: subject.stake_from(at),
            ..finding
        };
        Some((first.place.clone(), finding))
    };
    Vec::from_iter(live.split_first().and_then(note))
}

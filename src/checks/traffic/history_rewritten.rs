//! `history-rewritten`

use super::broken::Broken;
use super::symptom::Symptom;
use crate::cache::{EditKind, PromptChange, RebuildReason, Step};
use crate::prompt::Layer;
use crate::rules::{Feature, Rule};
use crate::wire::Kind;

/// The place of a symptom in which the oldest turns are dropped.
pub(crate) const TRIMMED: &str = "trimmed";

const STRIPPED: &str = "this model drops earlier thinking blocks at each new user turn";
const KEEP_THINKING: &str = "expect one rebuild after each run of tool calls, or use a model \
    that keeps its thinking";
const REPLAY: &str = "store each turn exactly as it was sent, and replay it unchanged";

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    if broken.layer() != Layer::Messages {
        return None;
    }
    let [earlier, later] = broken.prompts();
    let route = &later.route;
    let is_thinking = broken.blocks()[0].is_some_and(|block| block.part.kind == Kind::Thinking);
    let is_stripped = is_thinking && route.is_known && !route.model.has(Feature::KeepsThinking);
    let at_front = broken.at.difference.blocks[0] == earlier.span(Layer::Messages).start;
    let shorten = || {
        let way = route
            .provider
            .history_advice
            .as_deref()
            .unwrap_or("a summary");
        format!(
            "only append to the history; when it grows too long, shorten it in one large step with {way}"
        )
    };
    let (place, message, help) = match (broken.change(), broken.edit_kind()) {
        _ if is_stripped => ("stripped", STRIPPED.to_owned(), KEEP_THINKING.to_owned()),
        (PromptChange::Removed(2..), _) if at_front => (
            TRIMMED,
            "old turns are dropped from the front of the history".to_owned(),
            shorten(),
        ),
        (PromptChange::Removed(_), _) => (
            "edited",
            "a block that was sent before is missing from the history".to_owned(),
            REPLAY.to_owned(),
        ),
        (PromptChange::Inserted(_), _) => (
            "edited",
            "a block is inserted into the history".to_owned(),
            "add new content only at the end".to_owned(),
        ),
        (_, Some(EditKind::Spelling)) => (
            "respelled",
            format!("JSON in {} is serialised differently", broken.holder()),
            REPLAY.to_owned(),
        ),
        _ => (
            "edited",
            format!("{} changes after it was sent", broken.holder()),
            shorten(),
        ),
    };
    let symptom = broken.change_of(Rule::HistoryRewritten, broken.highlights(), message)?;
    Some(
        Symptom {
            place: place.to_owned(),
            help: Some(help),
            ..symptom
        }
        .note_when(is_stripped || broken.dropped.text),
    )
}

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let rebuild = step
        .rebuild()
        .filter(|it| matches!(it.reason, RebuildReason::ThinkingStripped))?;
    let symptom = Symptom {
        place: "stripped".to_owned(),
        help: Some(KEEP_THINKING.to_owned()),
        ..Symptom::of_rebuild(Rule::HistoryRewritten, rebuild, Layer::Messages, STRIPPED)
    };
    Some(symptom.into_note())
}

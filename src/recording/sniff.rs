//! Tells recordings from the other JSON and YAML in a project, by their first bytes where it can.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::collector::{Collector, RECORDS_SNIFFED};
use super::file::Opened;
use super::formats::{self, Dispatcher};
use super::json::Piece;
use super::limits::RECORD_BYTES;
use super::{Body, Position, request, yaml};

/// The start of a recording in JSON has one of these, perhaps inside a string.
static JSON_SIGNS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    any_key(
        "model messages contents tools system input request body entries resourceSpans \
         sessionId session_meta modelId call_type traceId logEvents request_file traceID batches epoch",
    )
});

/// A line that holds a request has a key of each of these two kinds.
static PROMPT_SIGNS: LazyLock<Option<AhoCorasick>> =
    LazyLock::new(|| any_key("messages contents input"));
static MODEL_SIGNS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    any_key("model modelId anthropic_version inferenceConfig systemInstruction generationConfig")
});

fn any_key(keys: &str) -> Option<AhoCorasick> {
    let quoted = |key| [format!("\"{key}\""), format!("\"{key}\\\"")];
    AhoCorasick::new(keys.split_whitespace().flat_map(quoted)).ok()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RecordingKind {
    /// One request body and nothing else.
    SingleBody,
    /// The index of a folder of Claude Code's raw bodies.
    BodyIndex,
    Transcript,
    Other,
}

/// `None` if it is not a recording.
pub(super) fn kind(file: Opened) -> Option<RecordingKind> {
    let head = file.head();
    if yaml::is_cassette(head) {
        // A cassette that is cut off may stop before the first URL.
        let may_call_a_model = file.has_more()
            || request::mentions_a_model_endpoint(head)
            || (head.contains("messages") && head.contains("role"));
        return may_call_a_model.then_some(RecordingKind::Other);
    }
    let may_be_json = head.contains('{');
    if !may_be_json || JSON_SIGNS.as_ref().is_some_and(|it| !it.is_match(head)) {
        return None;
    }
    let head = head.trim_start().trim_start_matches('[').to_owned();

    let (mut dispatcher, mut collector) = (Dispatcher::default(), Collector::sniffing());
    let failed = file.read_into(&mut dispatcher, &mut collector).is_err();
    let is_transcript = dispatcher.claude_code.is_open();
    let tally = collector.tally;
    let found = tally.calls > 0;
    if tally.is_index {
        Some(RecordingKind::BodyIndex)
    } else if found && is_transcript {
        Some(RecordingKind::Transcript)
    } else if found && (tally.records, tally.bare_bodies) == (1, 1) {
        Some(RecordingKind::SingleBody)
    } else {
        let is_recording = found || tally.lost_a_call || (failed && starts_a_recording(&head));
        is_recording.then_some(RecordingKind::Other)
    }
}

/// Searches all of a log whose start shows no model call. Only records that may be one are read,
/// and a file with thousands of those that are none is a data set.
pub(super) fn has_a_later_call(file: Opened) -> bool {
    let mut records = file.into_records();
    let (mut candidates, mut count) = (String::new(), 0);
    while count < RECORDS_SNIFFED
        && candidates.len() < RECORD_BYTES
        && let Ok(Some(Piece::Record(record) | Piece::Damage { record, .. })) = records.next_piece()
    {
        let text = record.text.text();
        let has = |signs: &Option<AhoCorasick>| signs.as_ref().is_some_and(|it| it.is_match(text));
        if has(&MODEL_SIGNS) && has(&PROMPT_SIGNS) {
            candidates.extend([text, "\n"]);
            count += 1;
        }
    }
    let mut collector = Collector::sniffing();
    if let Ok(candidates) = Opened::new(candidates.as_bytes()) {
        // Damage is reported when the file is read in earnest.
        candidates
            .read_into(&mut Dispatcher::default(), &mut collector)
            .ok();
    }
    collector.tally.calls > 0
}

fn starts_a_recording(head: &str) -> bool {
    let head = Body::verbatim(head, Position::START);
    let record = head.root().object();
    formats::is_known(&record) || formats::began_a_call(&record)
}

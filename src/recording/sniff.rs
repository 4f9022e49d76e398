//! Tells recordings from the other JSON and YAML in a project, at a glance where it can.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::file::Opened;
use super::sink::Sink;
use super::{Body, Position, formats, yaml};

/// The start of a recording in JSON has one of these, perhaps inside a string.
static JSON_SIGNS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let keys = "model messages contents tools system input request body entries resourceSpans \
                sessionId session_meta modelId call_type traceId logEvents request_file";
    let quoted = |key| [format!("\"{key}\""), format!("\"{key}\\\"")];
    AhoCorasick::new(keys.split_whitespace().flat_map(quoted)).ok()
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// One request body and nothing else.
    SingleBody,
    /// The index of a folder of Claude Code's raw bodies.
    BodyIndex,
    Transcript,
    Other,
}

/// `None` if it is not a recording.
pub(super) fn kind(file: Opened) -> Option<Kind> {
    let head = file.head();
    if yaml::is_cassette(head) {
        // A cassette that is cut off may stop before the first URL.
        let may_call_a_model = file.has_more()
            || formats::mentions_a_model_endpoint(head)
            || (head.contains("messages") && head.contains("role"));
        return may_call_a_model.then_some(Kind::Other);
    }
    let may_be_json = head.contains('{');
    if !may_be_json || JSON_SIGNS.as_ref().is_some_and(|it| !it.is_match(head)) {
        return None;
    }
    let head = head.trim_start().trim_start_matches('[').to_owned();

    let mut sink = Sink::probe();
    let refused = file.read_into(&mut sink).is_err();
    let is_transcript = sink.claude_code.is_open();
    let tally = sink.tally;
    let found = tally.calls > 0;
    if tally.is_index {
        Some(Kind::BodyIndex)
    } else if found && is_transcript {
        Some(Kind::Transcript)
    } else if found && (tally.records, tally.bare_bodies) == (1, 1) {
        Some(Kind::SingleBody)
    } else {
        let is_recording = found || tally.lost_a_call || (refused && starts_a_recording(&head));
        is_recording.then_some(Kind::Other)
    }
}

fn starts_a_recording(head: &str) -> bool {
    let head = Body::verbatim(head, Position::START);
    let record = head.root().object();
    formats::is_known(&record) || formats::began_a_call(&record)
}

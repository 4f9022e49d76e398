//! A small reader for each format, chosen by a record's content.

mod batch;
mod bedrock;
mod cassette;
mod claude_code;
mod codex;
mod format;
mod har;
mod http;
mod inspect;
mod langfuse;
mod litellm;
mod log;
mod mini_swe_agent;
mod nock;
mod open_hands;
mod otel;
mod pi;
mod reported;
mod thinking;
mod usage;
mod websocket;

use claude_code::ClaudeCodeSession;
use codex::CodexSession;
use format::{Format, read_each};
pub(crate) use log::FORMAT_VERSION;
use pi::PiSession;

use super::collector::{Collector, ReadResult};
use super::json::Object;
use super::request;

/// The first that claims a record reads it. What none claims may be a line of a plain `log`.
const FORMATS: &[Format] = &[
    har::ARCHIVE,
    cassette::INTERACTIONS,
    cassette::PARALLEL_LISTS,
    cassette::HTTPMOCK,
    nock::CALL,
    websocket::CONNECTION,
    batch::ITEM,
    litellm::PAYLOAD,
    langfuse::OBSERVATION,
    langfuse::PAGE,
    otel::TRACES,
    otel::JAEGER,
    bedrock::INVOCATION,
    bedrock::CLOUDWATCH,
    claude_code::BODY_INDEX,
    open_hands::COMPLETION,
    mini_swe_agent::TRAJECTORY,
    inspect::SAMPLE,
    inspect::LOG,
];

pub(super) fn is_known(record: &Object) -> bool {
    FORMATS.iter().any(|format| (format.claims)(record))
        || batch::wrapped_requests(record).is_some()
        || codex::claims(record)
        || pi::is_header(record)
}

/// Hands each record to its reader. It holds the state of the agents' session logs, in which a line
/// depends on those before it.
#[derive(Default)]
pub(super) struct Dispatcher {
    pub claude_code: ClaudeCodeSession,
    codex: CodexSession,
    pi: Option<PiSession>,
}

impl Dispatcher {
    pub(super) fn for_next_file(self) -> Self {
        Self {
            claude_code: self.claude_code.for_next_file(),
            ..Self::default()
        }
    }

    pub(super) fn read(&mut self, record: &Object, collector: &mut Collector) -> ReadResult {
        collector.tally.records += 1;
        if let Some(format) = FORMATS.iter().find(|format| (format.claims)(record)) {
            collector.tally.recognised = true;
            return (format.read)(record, collector);
        }
        if let Some(requests) = batch::wrapped_requests(record) {
            collector.tally.recognised = true;
            return read_each(requests, collector, |request, collector| {
                self.read(request, collector)
            });
        }
        if codex::claims(record) {
            self.codex.read(record);
        } else if pi::is_header(record) {
            self.pi = Some(PiSession::new(record));
        } else if let Some(session) = self.pi.as_mut().filter(|_| record.has("type")) {
            return session
                .read(record, collector)
                .map_or(Ok(()), |call| collector.call(call));
        } else if self.claude_code.claims(record) {
            self.claude_code.read(record);
        } else if self.codex.is_open() && record.has("payload") {
            // Each release of Codex adds types of line, which are passed over.
        } else {
            return log::read(record, collector);
        }
        collector.tally.recognised = true;
        Ok(())
    }

    /// Hands over the calls that were held back until the end of the file.
    pub(super) fn finish(&mut self, collector: &mut Collector) -> ReadResult {
        collector.flush_spans()?;
        self.claude_code.finish(collector)?;
        self.codex.finish(collector)
    }
}

/// Whether a damaged or incomplete record holds a model call, as far as it goes.
pub(super) fn began_a_call(record: &Object) -> bool {
    let (mut dispatcher, mut collector) = (Dispatcher::default(), Collector::sniffing());
    let read = dispatcher.read(record, &mut collector);
    let failed = read.and(dispatcher.finish(&mut collector)).is_err();
    let body = log::request(record).present().unwrap_or(record.node);
    failed
        || collector.tally.calls > 0
        || collector.tally.lost_a_call
        || request::began_a_body(body)
}

//! Accounts for every line of a file, so that none is dropped in silence.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::Position;
use crate::text::humanize;

const UNKNOWN_KIND: &str = "not a kind of file that prefixlint reads. It takes source code, tool \
    catalogs and recordings (request bodies with a `model`, JSON Lines with a `request`, cassettes, \
    HAR, batch files, and logs from claude-trace, LiteLLM, Langfuse, OpenTelemetry, Bedrock, Claude \
    Code, Codex, pi, OpenHands, mini-swe-agent and Inspect), in UTF-8 or in UTF-16 with a byte-order mark";

#[derive(Default)]
pub(super) struct Tally {
    pub records: usize,
    pub calls: usize,
    /// Calls that were a request body and nothing else, or whose format has a file for each.
    pub bare_bodies: usize,
    /// Some record was in a known format, whether or not it was a model call.
    pub recognised: bool,
    /// The file lists the raw bodies in its folder.
    pub is_index: bool,
    /// Some damaged text had been a model call.
    pub lost_a_call: bool,
    pub damaged: Lines,
    /// Valid JSON in no known format.
    pub foreign: Lines,
    /// Calls that were read, but whose time was not.
    pub untimed: Lines,
    /// Calls whose body was not recorded, or is in another file that cannot be read.
    pub bodiless: Lines,
    /// Calls of a format that keeps only usage, whose token count is absent or null.
    pub uncounted: Lines,
    pub first_error: Option<Position>,
    pub cut_off_at: Option<usize>,
}

/// How the reading of a file went.
pub(super) enum ReadStatus {
    Whole,
    Partial(String),
    /// It is sound, but has nothing to check.
    NoRequest(String),
    Unreadable(String),
}

impl Tally {
    pub(super) fn status(&self) -> ReadStatus {
        let faults = self.faults();
        let is_damaged = self.damaged.count > 0 || self.cut_off_at.is_some();
        let is_known = self.lost_a_call || (self.recognised && self.foreign.count == 0);
        match self.calls {
            1.. if faults.is_empty() => ReadStatus::Whole,
            1.. => ReadStatus::Partial(faults),
            _ if is_damaged && (is_known || self.cut_off_at.is_some()) => {
                ReadStatus::Unreadable(format!("no request in it can be read: {faults}"))
            }
            _ if self.bodiless.count + self.uncounted.count > 0 => ReadStatus::NoRequest(faults),
            _ if is_known => ReadStatus::NoRequest("it holds no model call".to_owned()),
            _ if self.records == 0 => ReadStatus::Unreadable("it is empty".to_owned()),
            _ => ReadStatus::Unreadable(UNKNOWN_KIND.to_owned()),
        }
    }

    fn faults(&self) -> String {
        let kinds = [
            (&self.damaged, "skipped as damaged"),
            (&self.foreign, "skipped as no known kind of request"),
            (&self.bodiless, "whose request body is missing"),
            (&self.uncounted, "skipped for lack of a token count"),
            (&self.untimed, "with a time that is not ISO 8601 or epoch"),
        ];
        let found = kinds.into_iter().filter(|(lines, _)| lines.count > 0);
        let faults = found.map(|(lines, fault)| {
            let count = humanize::count(lines.count, "line");
            format!("{count} {fault} ({})", lines.numbers())
        });
        let cut_off = self
            .cut_off_at
            .map(|line| format!("cut off at line {line}"));
        let error = self.first_error.map(|Position { line, column }| {
            format!("invalid JSON at line {line}, column {column}")
        });
        faults.chain(error).chain(cut_off).join("; ")
    }
}

/// A count of lines, with the numbers of the first few.
#[derive(Default)]
pub(super) struct Lines {
    count: usize,
    first: Vec<RangeInclusive<usize>>,
    has_more: bool,
    last: usize,
}

impl Lines {
    const NAMED: usize = 5;

    pub(super) fn add(&mut self, lines: RangeInclusive<usize>) {
        let (start, end) = (*lines.start().max(&(self.last + 1)), *lines.end());
        if start > end {
            return;
        }
        self.count += end - start + 1;
        self.last = end;
        let has_room = self.first.len() < Self::NAMED;
        match self.first.last_mut() {
            Some(run) if *run.end() + 1 == start => *run = *run.start()..=end,
            _ if has_room => self.first.push(start..=end),
            _ => self.has_more = true,
        }
    }

    /// `line 3`, or `lines 3, 7-9 and others`.
    fn numbers(&self) -> String {
        let run = |run: &RangeInclusive<usize>| match run.clone().into_inner() {
            (start, end) if start == end => start.to_string(),
            (start, end) => format!("{start}-{end}"),
        };
        let others = self.has_more.then(|| "others".to_owned());
        let runs: Vec<String> = self.first.iter().map(run).chain(others).collect();
        let noun = if self.count == 1 { "line" } else { "lines" };
        format!("{noun} {}", humanize::list(&runs))
    }
}

//! Takes what the readers find in one file, and accounts for what they could not read.

use std::ops::RangeInclusive;

use super::Exchange;
use super::formats::{ClaudeCodeSession, CodexSession, IndexedBody};
use super::json::Node;
use super::limits::{Refusal, UNREADABLE_LINES};
use crate::words;

/// A reader's result. What it finds goes to the `Sink`.
pub(super) type Progress = Result<(), Refusal>;

pub(super) struct Sink<'s> {
    emit: &'s mut dyn FnMut(Exchange) -> Progress,
    /// Reading stops once this many calls, or this many records, have been seen.
    enough: Option<(usize, usize)>,
    pub tally: Tally,
    pub claude_code: ClaudeCodeSession,
    pub codex: CodexSession,
    pub indexed_bodies: Vec<IndexedBody>,
}

#[derive(Default)]
pub(super) struct Tally {
    pub records: usize,
    pub calls: usize,
    /// Calls that were a request body and nothing else.
    pub bare_bodies: usize,
    /// Some record was in a known format, whether or not it was a model call.
    pub recognised: bool,
    /// Some damaged text had been a model call.
    pub lost_a_call: bool,
    pub damaged: Lines,
    /// Valid JSON in no known format.
    pub foreign: Lines,
    pub cut_off_at: Option<usize>,
}

impl<'s> Sink<'s> {
    pub(super) fn new(emit: &'s mut dyn FnMut(Exchange) -> Progress) -> Self {
        Self {
            emit,
            enough: None,
            tally: Tally::default(),
            claude_code: ClaudeCodeSession::default(),
            codex: CodexSession::default(),
            indexed_bodies: Vec::new(),
        }
    }

    pub(super) fn stopping_after(self, calls: usize, records: usize) -> Self {
        let enough = Some((calls, records));
        Self { enough, ..self }
    }

    pub(super) fn has_enough(&self) -> bool {
        self.enough.is_some_and(|(calls, records)| {
            self.tally.calls >= calls || self.tally.records >= records
        })
    }

    pub(super) fn call(&mut self, exchange: Exchange) -> Progress {
        self.tally.calls += 1;
        (self.emit)(exchange)
    }

    /// A model call whose request cannot be read.
    pub(super) fn damaged_call(&mut self, place: Node) -> Progress {
        self.tally.lost_a_call = true;
        let line = place.position().line;
        self.tally.damaged.add(line..=line)
    }

    pub(super) fn foreign(&mut self, record: Node) -> Progress {
        let line = record.position().line;
        self.tally.foreign.add(line..=line)
    }
}

/// A count of lines, with the numbers of the first few.
#[derive(Default)]
pub(super) struct Lines {
    pub count: usize,
    first: Vec<RangeInclusive<usize>>,
    has_more: bool,
    last: usize,
    additions: usize,
}

impl Lines {
    const NAMED: usize = 5;

    pub(super) fn add(&mut self, lines: RangeInclusive<usize>) -> Progress {
        self.additions += 1;
        if self.additions > UNREADABLE_LINES {
            return Err(Refusal::TooMuchDamage);
        }
        let (start, end) = (*lines.start().max(&(self.last + 1)), *lines.end());
        if start > end {
            return Ok(());
        }
        self.count += end - start + 1;
        self.last = end;
        let has_room = self.first.len() < Self::NAMED;
        match self.first.last_mut() {
            Some(run) if *run.end() + 1 == start => *run = *run.start()..=end,
            _ if has_room => self.first.push(start..=end),
            _ => self.has_more = true,
        }
        Ok(())
    }

    /// `line 3`, or `lines 3, 7-9 and others`.
    pub(super) fn numbers(&self) -> String {
        let run = |run: &RangeInclusive<usize>| match run.clone().into_inner() {
            (start, end) if start == end => start.to_string(),
            (start, end) => format!("{start}-{end}"),
        };
        let others = self.has_more.then(|| "others".to_owned());
        let runs: Vec<String> = self.first.iter().map(run).chain(others).collect();
        let noun = if self.count == 1 { "line" } else { "lines" };
        format!("{noun} {}", words::list(&runs))
    }
}

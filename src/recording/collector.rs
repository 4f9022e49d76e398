//! Takes what the readers find in one file.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::Exchange;
use super::json::Node;
use super::limits::{ReadError, UNREADABLE_LINES_IN_A_ROW};
use super::request::is_surely_a_model_call;
use super::spans::{Lineage, Spans};
use super::tally::Tally;

/// A reader's result. What it finds goes to the `Collector`.
pub(super) type ReadResult = Result<(), ReadError>;

type Emit<'s> = &'s mut dyn FnMut(Exchange, Option<BodyFiles>) -> ReadResult;

/// The files in which a log keeps a call's bodies, relative to the log's folder.
pub(super) struct BodyFiles {
    pub request: PathBuf,
    pub response: Option<PathBuf>,
}

/// A log may start with many lines that are no model calls.
pub(super) const RECORDS_SNIFFED: usize = 2000;

pub(super) struct Collector<'s> {
    /// `None` while sniffing.
    emit: Option<Emit<'s>>,
    unreadable_in_a_row: usize,
    pub tally: Tally,
    spans: Spans,
}

impl<'s> Collector<'s> {
    pub(super) fn new(emit: Emit<'s>) -> Self {
        Self {
            emit: Some(emit),
            ..Self::sniffing()
        }
    }

    /// For telling whether a file is a recording: it only counts model calls, and stops at the second.
    pub(super) fn sniffing() -> Self {
        Self {
            emit: None,
            unreadable_in_a_row: 0,
            tally: Tally::default(),
            spans: Spans::default(),
        }
    }

    fn is_sniffing(&self) -> bool {
        self.emit.is_none()
    }

    pub(super) fn has_enough(&self) -> bool {
        self.is_sniffing() && (self.tally.calls > 1 || self.tally.records >= RECORDS_SNIFFED)
    }

    pub(super) fn call(&mut self, exchange: Exchange) -> ReadResult {
        self.call_with(exchange, None)
    }

    pub(super) fn call_with(&mut self, exchange: Exchange, files: Option<BodyFiles>) -> ReadResult {
        self.unreadable_in_a_row = 0;
        let Some(emit) = &mut self.emit else {
            self.tally.calls += usize::from(is_surely_a_model_call(&exchange));
            return Ok(());
        };
        self.tally.calls += 1;
        emit(exchange, files)
    }

    /// A call in a trace, which may be held back until its parent and children have been seen.
    pub(super) fn span(&mut self, lineage: Lineage, span: Exchange<'static>) -> ReadResult {
        if self.is_sniffing() {
            return self.call(span);
        }
        let mut calls = self.spans.add(lineage, span).into_iter();
        calls.try_for_each(|call| self.call(call))
    }

    pub(super) fn flush_spans(&mut self) -> ReadResult {
        let mut calls = self.spans.take_calls().into_iter();
        calls.try_for_each(|call| self.call(call))
    }

    /// A model call whose request cannot be read.
    pub(super) fn damaged_call(&mut self, place: Node) -> ReadResult {
        self.tally.lost_a_call = true;
        let line = place.position().line;
        self.damaged(line..=line)
    }

    /// A model call of which only the usage is kept, and that has no count.
    pub(super) fn uncounted_call(&mut self, line: usize) {
        self.tally.uncounted.add(line..=line);
    }

    pub(super) fn foreign(&mut self, record: Node) -> ReadResult {
        let line = record.position().line;
        self.tally.foreign.add(line..=line);
        self.count_unreadable()
    }

    pub(super) fn damaged(&mut self, lines: RangeInclusive<usize>) -> ReadResult {
        self.tally.damaged.add(lines);
        self.count_unreadable()
    }

    /// Gives up on endless noise, of which a small compressed file can hold gigabytes.
    fn count_unreadable(&mut self) -> ReadResult {
        self.unreadable_in_a_row += 1;
        if self.unreadable_in_a_row > UNREADABLE_LINES_IN_A_ROW {
            return Err(ReadError::TooMuchDamage);
        }
        Ok(())
    }
}

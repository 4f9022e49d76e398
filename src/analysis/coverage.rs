//! Accounts for the model calls of a recording that could not be checked.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;

use crate::cache::Step;
use crate::outcome::{Outcome, Skipped};
use crate::recording::Exchange;
use crate::text::humanize::count;

/// Some calls of a file, and the line of the first.
#[derive(Default)]
struct Calls {
    count: usize,
    first_line: usize,
}

impl Calls {
    fn add(&mut self, exchange: &Exchange) {
        if self.count == 0 {
            self.first_line = exchange.position.line;
        }
        self.count += 1;
    }

    /// How many there are and where, if there are any.
    fn described(&self) -> Option<(String, String)> {
        let line = format!("the first on line {}", self.first_line);
        (self.count > 0).then(|| (count(self.count, "request"), line))
    }
}

#[derive(Default)]
pub(super) struct CallCounts {
    pub calls: usize,
    in_no_dialect: Calls,
    misread: Calls,
    failed: usize,
    failure_statuses: BTreeSet<u16>,
}

/// How a file came to be read.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub is_named: bool,
    /// The run has no other file.
    pub is_alone: bool,
}

impl CallCounts {
    pub(super) fn count_unknown_shape(&mut self, exchange: &Exchange) {
        self.in_no_dialect.add(exchange);
    }

    pub(super) fn observe(&mut self, exchange: &Exchange, step: &Step) {
        if step.is_misread {
            self.misread.add(exchange);
        }
        if step.failed() {
            self.failed += 1;
            let status = exchange.status.filter(|status| *status >= 300);
            self.failure_statuses.extend(status);
        }
    }

    pub(super) fn report(&self, path: &Path, selection: Selection, outcome: &mut Outcome) {
        let mut skip = |requests: usize, fatal: bool, reason: String| {
            outcome.unchecked_requests += requests;
            outcome.skipped.push(Skipped {
                fatal,
                ..Skipped::warning(path, reason)
            });
        };
        if self.calls == 0 && selection.is_named {
            skip(0, true, "it holds no model calls".to_owned());
        }
        if let Some((requests, line)) = self.in_no_dialect.described() {
            let skipped = self.in_no_dialect.count;
            let reason = format!("skipped {requests} in no dialect that prefixlint reads, {line}");
            skip(skipped, selection.is_named && skipped == self.calls, reason);
        }
        if let Some((requests, line)) = self.misread.described() {
            let reason = format!(
                "{requests} not understood, {line}: the prompt that was read is far under the \
                 body's text or the recorded usage"
            );
            skip(self.misread.count, false, reason);
        }
        if self.failed > 0 && self.failed + self.in_no_dialect.count == self.calls {
            let cause = match self.failure_statuses.iter().join(", ") {
                statuses if statuses.is_empty() => "an error in the response".to_owned(),
                statuses => format!("status {statuses}"),
            };
            skip(
                self.failed,
                selection.is_alone,
                format!("every call in it failed ({cause}), so none met the cache"),
            );
        } else if self.failed > 0 {
            outcome.notice("Calls that failed met no cache, and were left out.");
        }
    }
}

//! Two bills side by side: of two recordings, or of one under two models.

use std::io::{self, Write};

use itertools::Itertools;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::{View, table};
use crate::analysis::{Replay, Row};
use crate::finding::Finding;
use crate::gate::against;
use crate::os::paths::portable;
use crate::outcome::Bill;
use crate::report::json::{self, rounded_dollars};
use crate::report::printable::printable;
use crate::report::style::{BOLD, paint};
use crate::text::humanize::{count, dollars, grouped};

const FINDINGS_LISTED: usize = 10;

pub(crate) struct BillComparison<'a> {
    /// The older side first.
    names: [String; 2],
    bills: [Bill; 2],
    /// Whether each has recorded usage, and whether it has predictions.
    sources: [(bool, bool); 2],
    change: Delta<'a>,
}

enum Delta<'a> {
    Recording {
        old: &'a Replay,
        new: Vec<Finding>,
        gone: Vec<Finding>,
    },
    Model {
        /// How many requests read from the cache under their own model and now do not, by reason.
        stopped: Vec<(String, usize)>,
        started: usize,
    },
}

/// The file that the rows are in, or how many.
pub(super) fn subject(replay: &Replay) -> String {
    let paths = replay.rows.iter().map(|row| &row.path);
    match paths.unique().collect_vec()[..] {
        [only] => printable(portable(only)),
        ref files => count(files.len(), "file"),
    }
}

impl<'a> BillComparison<'a> {
    pub(crate) fn of_recordings(old: &'a Replay, new: &Replay) -> Self {
        let [before, after] = [old, new].map(|replay| &replay.outcome.findings);
        let ledgers = [old.ledger, new.ledger];
        let names = [old, new].map(subject);
        Self {
            names: match names[0] == names[1] {
                true => ["old", "new"].map(str::to_owned),
                false => names,
            },
            bills: ledgers.map(|ledger| ledger.observed + ledger.predicted),
            sources: ledgers.map(|it| (it.observed.requests > 0, it.predicted.requests > 0)),
            change: Delta::Recording {
                old,
                new: against::unmatched(after, before),
                gone: against::unmatched(before, after),
            },
        }
    }

    /// Only the requests that can be billed both ways count, but one that is now refused is named.
    pub(crate) fn of_models(replay: &Replay) -> Self {
        let pairs = replay.rows.iter().filter_map(|row| {
            Some((
                row,
                [
                    *row.recorded.as_deref()?,
                    Bill::of(row.billed()?, row.cost()),
                ],
            ))
        });
        let bills = [0, 1].map(|side| {
            let bills = pairs.clone().map(|(_, bills)| bills[side]);
            bills.fold(Bill::default(), |sum, bill| sum + bill)
        });
        let read_before = |row: &Row| row.recorded.as_ref().map(|bill| bill.usage.read > 0);
        let reads_now = |row: &Row| row.predicted.map(|usage| usage.read > 0);
        let changed_to = |reads: bool| {
            let rows = replay.rows.iter();
            rows.filter(move |row| {
                read_before(row) == Some(!reads) && reads_now(row) == Some(reads)
            })
        };
        let reasons = changed_to(false)
            .map(|row| table::reason(replay, row))
            .counts();
        let has_usage = |wanted| {
            pairs
                .clone()
                .any(|(row, _)| row.is_sized_by_usage == wanted)
        };
        let model = replay.rows.first().map(|row| printable(&row.model.id));
        Self {
            names: ["as recorded".to_owned(), model.unwrap_or_default()],
            bills,
            sources: [(has_usage(true), has_usage(false)), (false, true)],
            change: Delta::Model {
                stopped: reasons
                    .into_iter()
                    .sorted_by(|(a, a_count), (b, b_count)| (b_count, a).cmp(&(a_count, b)))
                    .collect(),
                started: changed_to(true).count(),
            },
        }
    }

    pub(super) fn older(&self) -> Option<&'a Replay> {
        match self.change {
            Delta::Recording { old, .. } => Some(old),
            Delta::Model { .. } => None,
        }
    }

    pub(super) fn names(&self) -> &[String; 2] {
        &self.names
    }

    /// Each row is a heading, the two figures and the change. The first holds the names.
    pub(super) fn table(&self, view: &View) -> Vec<[String; 4]> {
        let row = |heading: &str,
                   figure: &dyn Fn(Bill) -> Option<f64>,
                   show: &dyn Fn(f64) -> String| {
            let figures = self.bills.map(figure);
            let [before, after] = figures.map(|figure| figure.map_or("unknown".to_owned(), show));
            let change = match figures {
                [Some(before), Some(after)] if heading == "Hit rate" => {
                    format!("{:+.1} points", after - before)
                }
                [Some(before), Some(after)] if before > 0.0 => {
                    format!("{:+.1}%", (after / before - 1.0) * 100.0)
                }
                _ => String::new(),
            };
            [heading.to_owned(), before, after, change]
        };
        let whole = |number: f64| grouped(number.round() as u64);
        let [old_name, new_name] = self.names.clone();
        let [old_source, new_source] = self.sources.map(|source| source_name(source).to_owned());
        let mut rows = vec![
            [String::new(), old_name, new_name, String::new()],
            ["Usage".to_owned(), old_source, new_source, String::new()],
            row("Requests", &|bill| Some(bill.requests as f64), &whole),
            row(
                "Tokens a request",
                &|bill| Some(bill.usage.total as f64 / bill.requests.max(1) as f64),
                &whole,
            ),
            row("Hit rate", &|bill| Some(bill.hit_rate()), &|rate| {
                format!("{rate:.1}%")
            }),
            row(
                "1,000 requests",
                &|bill| Some(bill.cost_of_each()? * 1000.0),
                &dollars,
            ),
        ];
        rows.extend(view.per_day.map(|per_day| {
            row(
                "A month",
                &|bill| Some(per_day.monthly(bill.cost_of_each()?, 1)),
                &dollars,
            )
        }));
        rows
    }

    /// What changed, a line each.
    pub(super) fn changes(&self) -> Vec<String> {
        match &self.change {
            Delta::Recording { new, gone, .. } if new.is_empty() && gone.is_empty() => {
                vec!["No finding is new, and none is gone.".to_owned()]
            }
            Delta::Recording { new, gone, .. } => {
                [listed("New", new), listed("Gone", gone)].concat()
            }
            Delta::Model { stopped, started } => {
                let mut lines = stopped
                    .iter()
                    .map(|(reason, requests)| {
                        format!(
                            "{} would stop reading the cache: {reason}",
                            count(*requests, "request")
                        )
                    })
                    .collect_vec();
                if lines.is_empty() {
                    lines.push("No request would stop reading the cache.".to_owned());
                }
                if *started > 0 {
                    lines.push(format!(
                        "{} would start to read it.",
                        count(*started, "request")
                    ));
                }
                lines
            }
        }
    }

    pub(super) fn write(&self, out: &mut dyn Write, view: &View) -> io::Result<()> {
        let rows = self.table(view);
        let widths = [0, 1, 2].map(|at| rows.iter().map(|row| row[at].width()).max().unwrap_or(0));
        for row in &rows {
            let gap = |at: usize| " ".repeat(widths[at] - row[at].width());
            let [heading, before, after, change] = row;
            let line = format!(
                "{}{}  {}{before}  {}{after}  {change}",
                paint(BOLD, heading),
                gap(0),
                gap(1),
                gap(2)
            );
            writeln!(out, "{}", line.trim_end())?;
        }
        writeln!(out, "\n{}", self.changes().join("\n"))
    }

    pub(super) fn json(&self, view: &View) -> Value {
        let [old, new] = [0, 1].map(|side| {
            let (bill, each) = (self.bills[side], self.bills[side].cost_of_each());
            let monthly = view
                .per_day
                .zip(each)
                .map(|(per_day, each)| per_day.monthly(each, 1));
            json!({
                "name": self.names[side],
                "usage": source_name(self.sources[side]),
                "requests": bill.requests,
                "tokens": bill.usage,
                "hit_rate": bill.hit_rate() / 100.0,
                "usd": each.map(|_| rounded_dollars(bill.cost)),
                "usd_a_month": monthly.map(rounded_dollars),
            })
        });
        let findings = |findings: &[Finding]| findings.iter().map(json::finding).collect::<Value>();
        match &self.change {
            Delta::Recording {
                new: added, gone, ..
            } => {
                json!({"old": old, "new": new, "new_findings": findings(added), "gone_findings": findings(gone)})
            }
            Delta::Model { stopped, started } => {
                let stopped: Value = stopped.iter().cloned().collect();
                json!({"old": old, "new": new, "stops_reading": stopped, "starts_reading": started})
            }
        }
    }
}

fn source_name(source: (bool, bool)) -> &'static str {
    match source {
        (true, true) => "partly predicted",
        (true, false) => "observed",
        (false, _) => "predicted",
    }
}

fn listed(heading: &str, findings: &[Finding]) -> Vec<String> {
    let line = |finding: &Finding| {
        let Finding {
            severity,
            rule,
            location,
            message,
            ..
        } = finding;
        printable(format!(
            "{heading}: {severity}[{rule}] {location}: {message}"
        ))
    };
    let more = findings
        .len()
        .checked_sub(FINDINGS_LISTED)
        .filter(|more| *more > 0);
    let more = more.map(|more| format!("{heading}: {more} more, which --format json lists"));
    findings
        .iter()
        .take(FINDINGS_LISTED)
        .map(line)
        .chain(more)
        .collect()
}

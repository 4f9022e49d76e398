//! A row for each request, grouped by conversation.

use std::cmp::Reverse;
use std::io::{self, Write};

use anstream::adapter::strip_str;
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::View;
use crate::analysis::{Replay, Row};
use crate::prompt::Usage;
use crate::report::percent;
use crate::report::printable::printable;
use crate::report::style::{self, BOLD, DIM, DOUBTFUL, GOOD, paint};
use crate::text::humanize::{count, grouped};

/// A recording with more requests than this shows only its worst conversations, and not all of those.
const MOST_ROWS: usize = 60;
const WORST_CONVERSATIONS: usize = 3;
const ROWS_OF_EACH: usize = 12;
const BAR_CELLS: u64 = 16;

pub(super) fn write(out: &mut dyn Write, view: &View) -> io::Result<()> {
    let (replay, all_rows) = (view.replay, view.all_rows);
    let mut conversations = groups(replay);
    let (total, is_cut) = (
        conversations.len(),
        !all_rows && replay.rows.len() > MOST_ROWS,
    );
    if is_cut {
        let unread = |row: &&Row| row.billed().map_or(0, |usage| usage.total - usage.read);
        conversations.sort_by_cached_key(|rows| {
            Reverse((
                rows.iter().map(|row| row.tokens_lost()).sum::<u64>(),
                rows.iter().map(unread).sum::<u64>(),
            ))
        });
        conversations.truncate(WORST_CONVERSATIONS);
    }
    for rows in &conversations {
        let is_abridged = is_cut || !all_rows && is_of_single_turns(rows);
        let most = if is_abridged {
            ROWS_OF_EACH
        } else {
            usize::MAX
        };
        write_conversation(out, replay, rows, most)?;
    }
    if conversations.len() < total {
        let shown = format!(
            "These are the worst {} of {}; --all lists every request.",
            conversations.len(),
            count(total, "conversation")
        );
        writeln!(out, "{}", paint(DIM, shown))?;
    }
    write_key(out)
}

/// The requests of two recordings, paired in the order sent.
pub(super) fn write_beside(out: &mut dyn Write, old: &Replay, view: &View) -> io::Result<()> {
    /// A bar, the tokens and the longest reason.
    const SIDE_WIDTH: usize = 54;
    let line = |number: &str, [left, right]: [String; 2]| {
        let gap = SIDE_WIDTH.saturating_sub(strip_str(&left).to_string().width());
        format!("{number:>7}  {left}{:gap$}  {right}", "")
            .trim_end()
            .to_owned()
    };
    let names = view.comparison.as_ref().map(|it| it.names().clone());
    writeln!(
        out,
        "{}",
        paint(BOLD, line("request", names.unwrap_or_default()))
    )?;
    let length = old.rows.len().max(view.replay.rows.len());
    let shown = if view.all_rows {
        length
    } else {
        length.min(2 * ROWS_OF_EACH)
    };
    for index in 0..shown {
        let sides = [old, view.replay].map(|replay| {
            replay.rows.get(index).map_or(String::new(), |row| {
                let usage = row.billed().unwrap_or_default();
                format!(
                    "{} {:>8}  {}",
                    bar(usage),
                    grouped(usage.total),
                    cause(replay, row)
                )
            })
        });
        writeln!(out, "{}", line(&(index + 1).to_string(), sides))?;
    }
    if shown < length {
        writeln!(out, "{}", paint(DIM, more_rows(length - shown)))?;
    }
    writeln!(out)?;
    write_key(out)
}

/// The rows of each conversation, or of each group of single-turn requests.
pub(super) fn groups(replay: &Replay) -> Vec<Vec<&Row>> {
    let groups = replay
        .rows
        .iter()
        .into_group_map_by(|row| row.group)
        .into_values();
    groups.sorted_by_key(|rows| rows[0].group).collect()
}

fn is_of_single_turns(rows: &[&Row]) -> bool {
    rows.iter().any(|row| row.conversation != row.group)
}

pub(super) fn title(rows: &[&Row]) -> String {
    match is_of_single_turns(rows) {
        true => "Single-turn requests".to_owned(),
        false => format!("Conversation {}", grouped(rows[0].group as u64)),
    }
}

fn more_rows(count: usize) -> String {
    format!("{:>7} {count} more, which --all lists", "…")
}

fn write_key(out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "{} read  {} written  {} uncached\n",
        paint(GOOD, '█'),
        paint(DOUBTFUL, '▒'),
        paint(DIM, '·')
    )
}

fn write_conversation(
    out: &mut dyn Write,
    replay: &Replay,
    rows: &[&Row],
    most: usize,
) -> io::Result<()> {
    let billed = rows
        .iter()
        .filter_map(|row| row.billed())
        .fold(Usage::default(), |sum, usage| sum + usage);
    writeln!(
        out,
        "{}  {} · {} · {} · {:.0}% read",
        paint(BOLD, title(rows)),
        printable(rows[0].path.display()),
        printable(rows.iter().map(|row| &row.model.id).unique().join(", ")),
        count(rows.len(), "request"),
        percent(billed.read, billed.total),
    )?;
    let predicted: (&str, fn(&Row) -> Option<Usage>) = ("predicted", |row| row.predicted);
    let mut columns = vec![predicted, ("observed", |row| row.observed)];
    columns.retain(|(_, usage)| rows.iter().any(|row| usage(row).is_some()));
    let titles = columns
        .iter()
        .map(|(title, _)| format!(" {:─^25}", format!(" {title} ")))
        .join(" ");
    let headings = columns
        .iter()
        .map(|_| cells(["read", "write", "uncached"]))
        .join(" ");
    writeln!(
        out,
        "{}\n{}",
        paint(DIM, format!("{:7} {titles}", "")),
        paint(DIM, format!("request {headings}"))
    )?;

    // The first request and the misses say most.
    let telling = rows
        .iter()
        .enumerate()
        .sorted_by_key(|(index, row)| *index > 0 && row.misses.is_empty())
        .take(most);
    for (_, row) in telling.sorted_by_key(|(index, _)| *index) {
        let figures = columns.iter().map(|(_, usage)| match usage(row) {
            Some(usage) => cells([usage.read, usage.write, usage.uncached()].map(grouped)),
            None => cells(["-"; 3]),
        });
        let line = format!(
            "{:>7} {}  {}  {}",
            row.number,
            figures.format(" "),
            bar(row.billed().unwrap_or_default()),
            cause(replay, row)
        );
        writeln!(out, "{}", line.trim_end())?;
    }
    if rows.len() > most {
        writeln!(out, "{}", paint(DIM, more_rows(rows.len() - most)))?;
    }
    writeln!(out)
}

fn cells([read, write, uncached]: [impl std::fmt::Display; 3]) -> String {
    format!("{read:>8} {write:>8} {uncached:>8}")
}

fn bar(usage: Usage) -> String {
    let cells = |tokens: u64| {
        ((tokens * BAR_CELLS + usage.total / 2) / usage.total.max(1)).min(BAR_CELLS) as usize
    };
    let (read, cached) = (cells(usage.read), cells(usage.cached()));
    let rest = if usage.total == 0 { " " } else { "·" };
    [
        (GOOD, "█", read),
        (DOUBTFUL, "▒", cached - read),
        (DIM, rest, BAR_CELLS as usize - cached),
    ]
    .map(|(style, cell, cells)| paint(style, cell.repeat(cells)))
    .concat()
}

/// Why a request read less than it might have, in plain text.
pub(super) fn reason(replay: &Replay, row: &Row) -> String {
    strip_str(&cause(replay, row)).to_string()
}

fn cause(replay: &Replay, row: &Row) -> String {
    let findings = row
        .misses
        .iter()
        .map(|miss| &replay.outcome.findings[miss.finding])
        .unique_by(|finding| finding.rule);
    let causes = findings
        .map(|finding| paint(style::of(finding.severity), finding.rule))
        .join(", ");
    match row.remark {
        Some(remark) if causes.is_empty() => paint(DIM, remark),
        _ => causes,
    }
}

//! Draws a finding's title and excerpts with ariadne.
//!
//! Ariadne is never given a whole file, which may hold keys and lines of many megabytes. Each panel
//! is a source of its own, in which all but the excerpts is blank.

use std::io::{self, Write};
use std::ops::Range;

use ariadne::{Color, Config, Label, Report, ReportKind};
use itertools::Itertools;

use super::printable::{escaped, printable};
use super::style::{BOLD, paint};
use crate::finding::{Excerpt, Finding, Location};
use crate::rules::Severity;

pub(super) fn write(out: &mut dyn Write, finding: &Finding) -> io::Result<()> {
    let colour = match finding.severity {
        Severity::Error => Color::Red,
        Severity::Warning => Color::Yellow,
        Severity::Note => Color::Cyan,
    };
    let tag = format!("{}[{}]", finding.severity, finding.rule);
    let title = paint(BOLD, printable(&finding.message));
    let panels = panels(finding, colour);
    let (first, mut rest) = split_after_frame(&panels);
    draw(out, ReportKind::Custom(&tag, colour), &title, first)?;
    while !rest.is_empty() {
        let frame;
        (frame, rest) = split_after_frame(rest);
        let kind = ReportKind::Custom("related", Color::Blue);
        draw(out, kind, &frame[0].name.text, frame)?;
    }
    Ok(())
}

/// An excerpt, as it is shown.
struct ExcerptRow<'a> {
    place: &'a Location,
    is_primary: bool,
    text: String,
    /// In characters.
    focus: Range<usize>,
    label: &'a str,
    colour: Color,
}

impl<'a> ExcerptRow<'a> {
    fn new(place: &'a Location, excerpt: &Excerpt, label: &'a str) -> Self {
        let indented = excerpt.before.trim_start_matches('\t');
        let tabs = &excerpt.before[..excerpt.before.len() - indented.len()];
        let (before, focus) = (
            tabs.to_owned() + &escaped(indented),
            escaped(&excerpt.focus),
        );
        let start = before.chars().count();
        Self {
            place,
            is_primary: false,
            text: format!("{before}{focus}{} ", escaped(&excerpt.after)),
            // Where text was removed there is no focus, so the character that follows stands for it.
            focus: start..start + focus.chars().count().max(1),
            label,
            colour: Color::Blue,
        }
    }

    /// Whether the excerpt starts where its line does, so that its columns are the file's.
    fn has_true_columns(&self) -> bool {
        self.focus.start + 1 == self.place.column
    }

    /// Whether two excerpts of a recording agree up to their focus, so that one underline marks both.
    fn lines_up_with(&self, other: &Self) -> bool {
        let lead = |row: &'_ Self| row.text.chars().take(row.focus.start).collect::<String>();
        !self.has_true_columns() && lead(self) == lead(other)
    }
}

/// Tells apart the panels of one file, which ariadne would join if their ids were equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct PanelId {
    panel: usize,
    text: String,
}

impl std::fmt::Display for PanelId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// Excerpts of one file, in the order of their lines, under one heading.
struct Panel<'a> {
    name: PanelId,
    rows: Vec<ExcerptRow<'a>>,
}

fn panels(finding: &Finding, colour: Color) -> Vec<Panel<'_>> {
    let primary = finding.excerpt.iter().map(|excerpt| ExcerptRow {
        is_primary: true,
        colour,
        ..ExcerptRow::new(&finding.location, excerpt, &finding.label)
    });
    let related = finding.related.iter().filter_map(|step| {
        Some(ExcerptRow::new(
            &step.location,
            step.excerpt.as_ref()?,
            &step.message,
        ))
    });
    let mut panels: Vec<Panel> = Vec::new();
    for mut row in primary.chain(related) {
        let has_room = |panel: &&mut Panel| {
            panel.rows.iter().all(|other| {
                other.place.path == row.place.path
                    && (other.place.line != row.place.line || other.text == row.text)
            })
        };
        let Some(panel) = panels.last_mut().filter(has_room) else {
            let text = match row.place.is_in_probe() {
                true => "probed requests".to_owned(),
                false => printable(row.place.path.display()),
            };
            let panel = panels.len();
            panels.push(Panel {
                name: PanelId { panel, text },
                rows: vec![row],
            });
            continue;
        };
        // The earlier request is left bare, so that it stands right above the one that differs.
        let compared = panel.rows.last_mut().filter(|_| finding.request.is_some());
        match compared.filter(|other| other.lines_up_with(&row)) {
            Some(other) if other.is_primary => row.label = "",
            Some(other) => other.label = "",
            None => {}
        }
        panel.rows.push(row);
    }
    for panel in &mut panels {
        panel.rows.sort_by_key(|row| row.place.line);
    }
    panels
}

impl Panel<'_> {
    /// The row whose place the heading must give, unless that is where the first label starts,
    /// which is what ariadne gives by default.
    fn anchor(&self) -> Option<usize> {
        let is_plain = self.rows[0].has_true_columns();
        let usual = if is_plain { 0 } else { self.rows.len() - 1 };
        let row = self.rows.iter().position(|row| row.is_primary);
        Some(row.unwrap_or(usual)).filter(|row| *row > 0 || !is_plain)
    }

    /// The panel's source, and the character at which each row's line starts in it. Blank lines keep
    /// the line numbers true, and trailing spaces, which are not drawn, reach the anchor's column.
    fn source(&self) -> (String, Vec<usize>) {
        let anchor = self.anchor().map(|row| self.rows[row].place);
        let (mut text, mut starts) = (String::new(), Vec::new());
        let (mut line, mut start, mut end) = (1, 0, 0);
        for row in &self.rows {
            let skipped = row.place.line.saturating_sub(line);
            if skipped > 0 || starts.is_empty() {
                let length = row.text.chars().count();
                let reached = anchor.filter(|place| place.line == row.place.line);
                let padding = reached.map_or(0, |place| place.column.saturating_sub(length));
                text.extend([&*"\n".repeat(skipped), &row.text, &" ".repeat(padding)]);
                (line, start) = (line + skipped, end + skipped);
                end = start + length + padding;
            }
            starts.push(start);
        }
        (text, starts)
    }
}

/// A report has one span, so a frame ends before its second panel that has an anchor.
fn split_after_frame<'a, 'f>(panels: &'a [Panel<'f>]) -> (&'a [Panel<'f>], &'a [Panel<'f>]) {
    let mut anchored = panels.iter().positions(|panel| panel.anchor().is_some());
    panels.split_at(anchored.nth(1).unwrap_or(panels.len()))
}

fn draw(out: &mut dyn Write, kind: ReportKind, title: &str, panels: &[Panel]) -> io::Result<()> {
    let (mut sources, mut labels) = (Vec::new(), Vec::new());
    let mut span = (
        PanelId {
            panel: usize::MAX,
            text: String::new(),
        },
        0..0,
    );
    for panel in panels {
        let (text, starts) = panel.source();
        if let Some(row) = panel.anchor() {
            let at = starts[row] + panel.rows[row].place.column.saturating_sub(1);
            span = (panel.name.clone(), at..at);
        }
        for (row, start) in panel.rows.iter().zip(starts) {
            let focus = start + row.focus.start..start + row.focus.end;
            let label = Label::new((panel.name.clone(), focus))
                .with_color(row.colour)
                .with_order(i32::try_from(labels.len()).unwrap_or(i32::MAX));
            labels.push(match row.label {
                "" => label,
                message => label.with_message(printable(message)),
            });
        }
        sources.push((panel.name.clone(), text));
    }
    Report::build(kind, span)
        .with_message(title)
        .with_labels(labels)
        // Labels that were added before this keep their colours. Ariadne's own grey for the rest
        // cannot be read on a light terminal.
        .with_config(Config::new().with_color(false))
        .finish()
        .write(ariadne::sources(sources), out)
}

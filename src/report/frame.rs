//! Draws a finding's excerpts with ariadne. Ariadne sees only the excerpts, so the true places are
//! put into its frame afterwards.

use std::io::{self, Write};
use std::ops::Range;

use ariadne::{Color, Config, IndexType, Label, Report, ReportKind};

use super::printable::{escaped, printable};
use super::style::{DIM, paint};
use crate::finding::{Excerpt, Finding, Location};
use crate::rules::Severity;
use crate::text::humanize::field_path;

/// Brackets a panel's number in ariadne's output. Escaping keeps it out of the user's text.
const PLACEHOLDER: char = '\u{1}';

/// Ariadne paints unlabelled text in this, which a light terminal all but hides.
const PALE_GREY: &str = "\u{1b}[38;5;249m";

/// Excerpts on different lines of one file, drawn under one heading.
struct Panel<'a> {
    place: &'a Location,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    line: usize,
    excerpt: &'a Excerpt,
    label: &'a str,
    colour: Color,
}

pub(super) fn write(out: &mut dyn Write, finding: &Finding, footer: &[String]) -> io::Result<()> {
    let panels = panels(finding);
    let drawn = draw(&panels)?;
    // Ariadne's first line is its own title, and its last closes the frame.
    let mut lines = drawn.lines().skip(1).collect::<Vec<_>>();
    let margin = lines
        .pop()
        .map_or(3, |closing| closing.matches('─').count());
    let edge = |corner: &str| format!("{:margin$}{}", "", paint(DIM, corner));
    // A finding that was traced to source lists its recorded request last, after the steps there.
    let recorded = finding
        .related
        .iter()
        .skip(1)
        .next_back()
        .map_or(&finding.location, |last| &last.location);
    let mut subtitle = subtitle(finding);
    let mut heading = |corner: &str, place: &Location| {
        let subtitle = if place.path == recorded.path {
            std::mem::take(&mut subtitle)
        } else {
            String::new()
        };
        let (place, subtitle) = match finding.part() {
            _ if !place.is_in_probe() => (place.to_string(), subtitle),
            Some(part) if !subtitle.is_empty() => (format!("{place}, {part}"), String::new()),
            _ => (place.to_string(), String::new()),
        };
        format!(
            "{} {} {}{subtitle}",
            edge(corner),
            printable(place),
            paint(DIM, "]")
        )
    };

    writeln!(out, "{}", heading("╭─[", &finding.location))?;
    for line in lines {
        let panel = line
            .split(PLACEHOLDER)
            .nth(1)
            .and_then(|number| panels.get(number.parse::<usize>().ok()?));
        match panel {
            Some(panel) if std::ptr::eq(panel.place, &finding.location) => {}
            Some(panel) => {
                let holds_request = panel.place.path == recorded.path
                    && panel.rows.iter().any(|row| row.line == recorded.line);
                let place = if holds_request && finding.request.is_some() {
                    recorded
                } else {
                    panel.place
                };
                writeln!(out, "{}", heading("├─[", place))?;
            }
            None if is_bare_margin(line) => {}
            None => writeln!(out, "{}", line.trim_end())?,
        }
    }
    for related in finding
        .related
        .iter()
        .filter(|related| related.excerpt.is_none())
    {
        writeln!(
            out,
            "{}  {}",
            heading("├─[", &related.location),
            printable(&related.message)
        )?;
    }
    for line in footer {
        writeln!(out, "{} {line}", edge("│"))?;
    }
    writeln!(out, "{}", paint(DIM, format!("{}╯", "─".repeat(margin))))
}

fn is_bare_margin(line: &str) -> bool {
    anstream::adapter::strip_str(line).to_string().trim() == "│"
}

/// `request 2, system[0].text`
fn subtitle(finding: &Finding) -> String {
    let request = finding.request.map(|number| format!("request {number}"));
    let field = finding
        .pointer
        .as_deref()
        .filter(|pointer| !pointer.is_empty())
        .map(field_path);
    let parts: Vec<String> = request.into_iter().chain(field).collect();
    if parts.is_empty() {
        String::new()
    } else {
        format!("  {}", printable(parts.join(", ")))
    }
}

fn panels(finding: &Finding) -> Vec<Panel<'_>> {
    let colour = match finding.severity {
        Severity::Error => Color::Red,
        Severity::Warning => Color::Yellow,
        Severity::Note => Color::Cyan,
    };
    let primary = (&finding.location, &finding.excerpt, &finding.label, colour);
    let related = finding
        .related
        .iter()
        .map(|step| (&step.location, &step.excerpt, &step.message, Color::Blue));
    let labels = || {
        finding
            .related
            .iter()
            .map(|step| &step.message)
            .chain([&finding.label])
    };
    let mut panels: Vec<Panel> = Vec::new();
    for (place, excerpt, label, colour) in std::iter::once(primary).chain(related) {
        let Some(excerpt) = excerpt else { continue };
        // "differs from request 1" has already said what the other line is.
        let is_named = labels().any(|other| {
            other
                .strip_suffix(label.as_str())
                .is_some_and(|lead| lead.ends_with("from "))
        });
        let label = if is_named { "" } else { label };
        let row = Row {
            line: place.line.max(1),
            excerpt,
            label,
            colour,
        };
        let has_room = |panel: &&mut Panel| {
            panel.place.path == place.path
                && panel
                    .rows
                    .iter()
                    .all(|other| other.line != row.line || other.has_text_of(&row))
        };
        match panels.last_mut().filter(has_room) {
            Some(panel) => panel.rows.push(row),
            None => panels.push(Panel {
                place,
                rows: vec![row],
            }),
        }
    }
    panels
        .iter_mut()
        .for_each(|panel| panel.rows.sort_by_key(|row| row.line));
    panels
}

impl Row<'_> {
    /// The line as shown, and where the focus lies in it.
    fn shown(&self) -> (String, Range<usize>) {
        let Excerpt {
            before,
            focus,
            after,
        } = self.excerpt;
        let indented = before.trim_start_matches('\t');
        let before = "    ".repeat(before.len() - indented.len()) + &escaped(indented);
        let (focus, after) = (escaped(focus), escaped(after) + " ");
        // Where text was removed there is no focus, so the character that follows stands for it.
        let width = if focus.is_empty() {
            after.ceil_char_boundary(1)
        } else {
            focus.len()
        };
        (
            format!("{before}{focus}{after}"),
            before.len()..before.len() + width,
        )
    }

    fn has_text_of(&self, other: &Self) -> bool {
        self.shown().0 == other.shown().0
    }
}

fn draw(panels: &[Panel]) -> io::Result<String> {
    let name = |number: usize| format!("{PLACEHOLDER}{number}{PLACEHOLDER}");
    let mut sources = Vec::new();
    let mut labels = Vec::new();
    for (number, panel) in panels.iter().enumerate() {
        // Blank lines stand in for the rest of the file, so that the gutter shows true numbers.
        let (mut text, mut line, mut line_start) = (String::new(), 1, 0);
        for row in &panel.rows {
            let (shown, focus) = row.shown();
            if row.line > line {
                text += &"\n".repeat(row.line - line);
                (line, line_start) = (row.line, text.len());
            }
            if text.len() == line_start {
                text += &shown;
            }
            let label = Label::new((
                name(number),
                line_start + focus.start..line_start + focus.end,
            ));
            let label = label
                .with_color(row.colour)
                .with_order(i32::try_from(labels.len()).unwrap_or(i32::MAX));
            labels.push(if row.label.is_empty() {
                label
            } else {
                label.with_message(printable(row.label))
            });
        }
        sources.push((name(number), text));
    }
    if labels.is_empty() {
        return Ok(String::new());
    }
    let mut drawn = Vec::new();
    Report::build(ReportKind::Error, (name(0), 0..0))
        .with_config(Config::new().with_index_type(IndexType::Byte))
        .with_labels(labels)
        .finish()
        .write(ariadne::sources(sources), &mut drawn)?;
    Ok(String::from_utf8_lossy(&drawn).replace(PALE_GREY, ""))
}

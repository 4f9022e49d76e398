//! GitHub-flavoured Markdown, for a job summary or a pull request comment.

use std::io::{self, Write};

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::printable::{escaped, printable};
use super::{facts, gravest_first, reuse, summary, verdict};
use crate::finding::{Excerpt, Finding};
use crate::outcome::Outcome;
use crate::text::humanize::count;

/// Bytes for the findings. GitHub refuses a comment of more than 65,536 characters.
const ROOM: usize = 55_000;

pub(super) fn write(out: &mut dyn Write, outcome: &Outcome) -> io::Result<()> {
    writeln!(out, "## prefixlint\n\n{}", verdict(outcome))?;
    for notice in &outcome.notices {
        writeln!(out, "\n{}", prose(&printable(notice)))?;
    }
    reuse::write_markdown(out, &outcome.reuse_changes)?;
    let mut used = 0;
    for (shown, section) in gravest_first(outcome).map(section).enumerate() {
        used += section.len();
        if used > ROOM {
            let hidden = count(outcome.findings.len() - shown, "more finding");
            writeln!(out, "\n… and {hidden}, which `prefixlint check` lists.")?;
            break;
        }
        write!(out, "{section}")?;
    }
    if !outcome.skipped.is_empty() {
        writeln!(out, "\n### Not checked\n")?;
    }
    for skipped in outcome.skipped.iter().take(summary::SKIPS_NAMED) {
        let path = code(&printable(skipped.path.display()));
        writeln!(out, "- {path}: {}", prose(&printable(&skipped.reason)))?;
    }
    match outcome.skipped.len().saturating_sub(summary::SKIPS_NAMED) {
        0 => Ok(()),
        hidden => writeln!(out, "- … and {hidden} more"),
    }
}

fn section(finding: &Finding) -> String {
    let place = code(&printable(finding.place()));
    let mut section = format!(
        "\n### {}: `{}`\n\nAt {place}, {}.\n\n",
        finding.severity,
        finding.rule,
        prose(&printable(&finding.message))
    );
    if let Some(excerpt) = &finding.excerpt {
        section += &block(finding.location.line, excerpt);
    }
    for step in &finding.related {
        let place = code(&printable(&step.location));
        section += &format!("- {place}: {}\n", prose(&printable(&step.message)));
    }
    for (heading, fact) in facts(finding) {
        section += &format!("- **{heading}:** {}\n", prose(&fact));
    }
    section
}

/// The line number also keeps the text from starting a line, where a log would obey it.
fn block(line: usize, excerpt: &Excerpt) -> String {
    let before = format!("{line} | {}", escaped(excerpt.before.trim_start()));
    let (focus, after) = (escaped(&excerpt.focus), escaped(&excerpt.after));
    let underline = " ".repeat(before.width()) + &"^".repeat(focus.width().max(1));
    let text = format!("{before}{focus}{after}");
    let fence = fence(&text, 3);
    format!("{fence}text\n{text}\n{underline}\n{fence}\n\n")
}

/// More backticks than `text` has in a row.
pub(crate) fn fence(text: &str, shortest: usize) -> String {
    let runs = text.split(|character| character != '`');
    "`".repeat(runs.map(|run| run.len() + 1).fold(shortest, usize::max))
}

pub(super) fn code(text: &str) -> String {
    let fence = fence(text, 1);
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// Keeps a message's `code` spans, and lets nothing else in it be markup.
pub(super) fn prose(text: &str) -> String {
    let parts = text.split('`').collect_vec();
    let inner = parts.get(1..parts.len() - 1).unwrap_or_default();
    // An odd backtick, or two in a row, came from the user's text and would pair wrongly.
    if parts.len().is_multiple_of(2) || inner.contains(&"") {
        return literal(text);
    }
    let render = |(index, part): (usize, &str)| match index % 2 {
        0 => literal(part),
        _ => code(part),
    };
    parts.into_iter().enumerate().map(render).collect()
}

fn literal(text: &str) -> String {
    let mut literal = String::new();
    for character in text.chars() {
        match character {
            '<' => literal += "&lt;",
            '>' => literal += "&gt;",
            '&' => literal += "&amp;",
            // Mentions and references are found after parsing, so only a word joiner stops them.
            '@' | '#' => literal += &format!("\\{character}&NoBreak;"),
            '\\' | '`' | '*' | '_' | '~' | '[' | ']' | '|' | '$' => {
                literal.extend(['\\', character])
            }
            _ => literal.push(character),
        }
    }
    literal
        .replace("://", "&NoBreak;\\://")
        .replace("www.", "www&NoBreak;.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_spans_stay_and_other_markup_goes() {
        assert_eq!(prose("`<a>` is <b>*x*"), r"`<a>` is &lt;b&gt;\*x\*");
        assert_eq!(
            prose("[a](https://b) @c"),
            r"\[a\](https&NoBreak;\://b) \@&NoBreak;c"
        );
    }

    #[test]
    fn a_backtick_in_a_name_opens_no_span() {
        assert_eq!(prose("`a`<i>`"), r"\`a\`&lt;i&gt;\`");
        assert_eq!(prose("`a``<i>`"), r"\`a\`\`&lt;i&gt;\`");
        assert_eq!(code("a`b"), "`` a`b ``");
    }
}

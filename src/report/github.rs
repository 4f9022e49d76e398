//! Workflow commands, which GitHub Actions shows as annotations on the diff.

use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;

use super::printable::printable;
use super::{fact_lines, gravest_first, verdict};
use crate::finding::Finding;
use crate::os::paths::portable;
use crate::outcome::Outcome;
use crate::rules::Severity;

/// The user's text appears only inside a command, where the runner looks for no other.
pub(super) fn write(out: &mut dyn Write, outcome: &Outcome) -> io::Result<()> {
    for finding in gravest_first(outcome) {
        writeln!(out, "{}", annotation(finding))?;
    }
    for skipped in &outcome.skipped {
        let command = if skipped.fatal { "error" } else { "warning" };
        let message = printable(format!("{}: {}", skipped.path.display(), skipped.reason));
        let file = file(&skipped.path);
        writeln!(
            out,
            "::{command} file={file},title=prefixlint::{}",
            data(&message)
        )?;
    }
    for notice in &outcome.notices {
        writeln!(
            out,
            "::notice title=prefixlint::{}",
            data(&printable(notice))
        )?;
    }
    writeln!(out, "{}", verdict(outcome))
}

fn annotation(finding: &Finding) -> String {
    let command = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let place = &finding.location;
    // The job's log shows the message alone, so it repeats the place.
    let headline = printable(format!("{}: {}", finding.place(), finding.message));
    let steps = finding
        .related
        .iter()
        .map(|step| printable(format!("  {}: {}", step.location, step.message)));

    let message = std::iter::once(headline)
        .chain(steps)
        .chain(fact_lines(finding))
        .join("\n");
    format!(
        "::{command} file={},line={},col={},title=prefixlint ({})::{}",
        file(&place.path),
        place.line.max(1),
        place.column.max(1),
        finding.rule,
        data(&message)
    )
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn file(path: &Path) -> String {
    let value = data(&printable(portable(path)));
    value.replace(':', "%3A").replace(',', "%2C")
}

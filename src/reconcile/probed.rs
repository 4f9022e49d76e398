//! Adapts findings to a probe. Its requests are in no file that a user can open, and some clients
//! send loopback other requests than they would send the provider.

use itertools::Itertools;
use serde_json::Value;

use crate::capture::probe::Probed;
use crate::finding::{Excerpt, Finding, Related};
use crate::input::Project;
use crate::outcome::Outcome;
use crate::source;
use crate::wire::pointer;

/// Where a block has what a person would know it by.
const READABLE: [&str; 8] = [
    "/text",
    "/content",
    "/content/0/text",
    "/parts/0/text",
    "/name",
    "/function/name",
    "/toolSpec/name",
    "",
];

pub(crate) fn fit_to_probe(outcome: &mut Outcome, probed: &Probed, project: &Project) {
    abstain_off_host(outcome, probed, project);
    let recording = String::from_utf8_lossy(&probed.recording);
    let lines = recording.lines().collect_vec();
    for finding in &mut outcome.findings {
        lead_with_source(finding);
        if let Some(excerpt) = without_json(finding, &lines) {
            finding.excerpt = Some(excerpt);
        }
    }
    super::sort(&mut outcome.findings);
}

/// Drops what only the loopback address is to blame for, and says what was not seen.
fn abstain_off_host(outcome: &mut Outcome, probed: &Probed, project: &Project) {
    let source_has = |words: &[String]| {
        let files = project.files.iter();
        let mut code = files.filter(|file| !words.is_empty() && source::is_source(&file.path));
        code.any(|file| {
            let text = project.read_text(&file.path).unwrap_or_default();
            words.iter().any(|word| text.contains(word))
        })
    };
    let suspects = probed.off_host.iter();
    let by_client = suspects.into_group_map_by(|(_, suspect)| &suspect.client.notice);
    for (notice, mut calls) in by_client.into_iter().sorted_by_key(|(notice, _)| *notice) {
        let client = calls[0].1.client;
        if !source_has(&client.source_words) {
            calls.retain(|(_, suspect)| suspect.is_certain);
        }
        if calls.is_empty() {
            continue;
        }
        outcome.notice(notice);
        outcome.findings.retain(|finding| {
            !(finding.location.is_in_probe()
                && client.abstains.contains(&finding.rule.to_string())
                && calls.iter().any(|(at, _)| finding.request == Some(*at)))
        });
    }
}

/// The source line, where one was found, makes a better place than a request.
fn lead_with_source(finding: &mut Finding) {
    let line = finding
        .related
        .pop_if(|last| finding.location.is_in_probe() && !last.location.is_in_probe());
    if let Some(line) = line {
        finding.related.push(Related {
            location: std::mem::replace(&mut finding.location, line.location),
            message: std::mem::replace(&mut finding.label, line.message),
            excerpt: std::mem::replace(&mut finding.excerpt, line.excerpt),
        });
    }
}

/// For a finding that shows a stretch of a request's JSON: the text or the field that it points at.
fn without_json(finding: &Finding, lines: &[&str]) -> Option<Excerpt> {
    let place = Some(&finding.location).filter(|place| place.is_in_probe())?;
    let line = lines.get(place.line.checked_sub(1)?)?;
    let written = line.get(pointer::span(line, "/request"))?;
    // A body with line breaks is stored as a string.
    let body = serde_json::from_str(written).unwrap_or_else(|_| written.to_owned());
    let at = finding.pointer.as_deref()?;
    let span = pointer::span(&body, at);
    let as_written = Excerpt::around(&body, span.clone()).without_indentation();
    (finding.excerpt == Some(as_written)).then_some(())?;

    let value: Value = serde_json::from_str(body.get(span)?).ok()?;
    let readable = READABLE.iter().find_map(|it| value.pointer(it)?.as_str());
    let (lead, text) = match (readable, at.rsplit('/').next()?) {
        (Some(text), _) => (String::new(), text.to_owned()),
        (None, index) if index.parse::<usize>().is_ok() => (String::new(), value.to_string()),
        (None, field) => (format!("{field}: "), value.to_string()),
    };
    let whole = format!("{lead}{text}");
    Some(Excerpt::around(&whole, lead.len()..whole.len()))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::capture::off_host::{OffHost, OffHostCall};
    use crate::capture::probe::ProbeOverlay;
    use crate::finding::{Location, PROBE};
    use crate::input::InputFile;
    use crate::rules::Rule;

    #[test]
    fn only_the_calls_of_a_client_that_acts_differently_are_excused() {
        let row = "host = 'h'\nsource_words = ['import relay']\n\
                   abstains = ['missing-breakpoint']\nnotice = 'Not judged.'";
        let client: &OffHost = Box::leak(Box::new(toml::from_str(row).unwrap()));
        let left = |is_certain, code: &str| {
            let finding = |(rule, line)| {
                let (path, column) = (PROBE.into(), 1);
                Finding {
                    request: Some(line),
                    ..Finding::new(rule, Location { path, line, column }, "")
                }
            };
            let (missing, clock) = (Rule::MissingBreakpoint, Rule::ClockInPrefix);
            let mut outcome = Outcome {
                findings: [(missing, 1), (missing, 2), (clock, 2)].map(finding).into(),
                ..Outcome::default()
            };
            let probed = Probed {
                off_host: vec![(2, OffHostCall { client, is_certain })],
                ..Probed::default()
            };
            let path = Path::new("app.py");
            let project = Project {
                store: &ProbeOverlay {
                    path,
                    content: code.as_bytes().into(),
                },
                files: vec![InputFile {
                    path: path.into(),
                    named: false,
                    in_tests: false,
                }],
            };
            abstain_off_host(&mut outcome, &probed, &project);
            (outcome.findings.len(), outcome.notices.len())
        };
        assert_eq!(left(true, ""), (2, 1));
        assert_eq!(left(false, "import relay"), (2, 1));
        assert_eq!(left(false, "import openai"), (3, 0));
    }
}

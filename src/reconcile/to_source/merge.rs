//! Makes one finding of a source finding and the recorded break that confirms it.

use super::span::is_same_line;
use crate::finding::{Cost, Finding, Related};
use crate::rules::Severity;

/// `found` keeps its place and identity, which suppression comments and baselines go by.
pub(super) fn confirm(found: &mut Finding, recorded: Finding, line: Option<Related>) {
    found.merged_from = [found.parts(), recorded.parts()].concat();
    // A single request cannot prove that a value varies, and a daily date stays a note even when proved.
    let is_proof =
        !recorded.related.is_empty() && found.severity.max(recorded.severity) > Severity::Note;
    found.severity = if is_proof {
        Severity::Error
    } else {
        found.severity.max(recorded.severity)
    };
    if let Some((known, more)) = found.cost.zip(recorded.cost) {
        let is_same_stream = found
            .related
            .iter()
            .any(|step| step.location.path == recorded.location.path);
        found.cost = Some(sum(known, more, is_same_stream));
        if is_same_stream {
            found.occurrences = found.occurrences.max(recorded.occurrences);
        } else {
            found.occurrences += recorded.occurrences;
            found.related.push(Related {
                location: recorded.location,
                message: "also seen here".to_owned(),
                excerpt: None,
            });
        }
        return;
    }
    let is_shown = |line: &Related| {
        found
            .places()
            .any(|place| is_same_line(place, &line.location))
    };
    if let Some(line) = line.filter(|line| !is_shown(line)) {
        // The last step is the model call.
        found
            .related
            .insert(found.related.len().saturating_sub(1), line);
    }
    if is_proof {
        // The recording replaces the caveats of the source analysis.
        found.details = vec![format!(
            "the recorded requests confirm it: {}",
            recorded.message
        )];
    }
    found.details.extend(recorded.details);
    found.related.extend(recorded.related);
    found.related.push(Related {
        location: recorded.location,
        message: recorded.label,
        excerpt: recorded.excerpt,
    });
    found.request = recorded.request;
    found.pointer = recorded.pointer;
    found.occurrences = recorded.occurrences;
    found.cost = recorded.cost;
}

/// Two breaks in one stream may lose the same tokens, so there the larger loss stands for both.
fn sum(known: Cost, more: Cost, is_same_stream: bool) -> Cost {
    if is_same_stream {
        return if more.tokens > known.tokens {
            more
        } else {
            known
        };
    }
    Cost {
        requests: known.requests + more.requests,
        tokens: known.tokens + more.tokens,
        usd: known.usd.zip(more.usd).map(|(known, more)| known + more),
        upper_bound: known.upper_bound || more.upper_bound,
    }
}

//! `too-many-breakpoints`, `invalid-breakpoint` and `all-tools-deferred`

use super::symptom::{Highlight, Symptom};
use crate::cache::{Reason, Rejection, Simulated, Step};
use crate::rules::{ErrorTopic, Rule, Severity};
use crate::text::humanize::{field_path, quoted_list};
use crate::wire::Flaw;

const BOUND_THINKING: &str = "the provider refused the request, because it replays thinking that was signed under another prefix";

/// Adds the request's rejections to the symptoms of its breaks. A break may be what was refused.
pub(super) fn add<'a>(step: &'a Step, symptoms: &mut Vec<Symptom<'a>>) {
    let Some(request) = step.simulated() else {
        return;
    };
    for rejection in &request.rejections {
        match (rejection.reason, symptoms.first_mut()) {
            (Reason::Recorded(ErrorTopic::BoundThinking), Some(cause)) => {
                // Where the breakpoint sits is beside the point here.
                if let Some(plain) = cause.instead.take() {
                    *cause = *plain;
                }
                (cause.severity, cause.unless) = (Severity::Error, &[]);
                cause.details.push(BOUND_THINKING.to_owned());
            }
            _ => symptoms.push(symptom(request, rejection)),
        }
    }
}

fn symptom<'a>(request: &'a Simulated, Rejection { reason, pointer }: &Rejection) -> Symptom<'a> {
    let provider = &request.prompt().route.provider.title;
    let base = |rule, message: &str| Symptom {
        severity: if request.sent.is_rejected {
            Severity::Error
        } else {
            Severity::Note
        },
        label: format!("{provider} rejects the request"),
        ..Symptom::new(rule, Highlight::written(request, pointer), message)
    };
    let (place, message, help) = match reason {
        Reason::TooMany { found, allowed } => {
            let places: Vec<_> = request
                .prompt()
                .markers()
                .map(|marker| {
                    field_path(
                        marker
                            .pointer
                            .rsplit_once('/')
                            .map_or("", |(block, _)| block),
                    )
                })
                .collect();
            let places = places.iter().map(|place| {
                if place.is_empty() {
                    "the top level"
                } else {
                    place
                }
            });
            return Symptom {
                details: vec![format!("they are on {}", quoted_list(places))],
                ..base(
                    Rule::TooManyBreakpoints,
                    &format!(
                        "the request has {found} breakpoints, and at most {allowed} are allowed"
                    ),
                )
            };
        }
        Reason::AllToolsDeferred => return base(Rule::AllToolsDeferred, "every tool is deferred"),
        Reason::LongAfterShort => (
            "order",
            "a one-hour breakpoint follows a five-minute one",
            "give the earlier breakpoints `\"ttl\": \"1h\"` too, or this one five minutes",
        ),
        Reason::LifetimeClash => (
            "clash",
            "the top-level breakpoint and the last block's ask for different lifetimes",
            "give both the same `ttl`, or drop one",
        ),
        Reason::TopLevelUnsupported => (
            "top-level",
            "this host does not accept a top-level `cache_control`",
            "put the breakpoint on the last block instead",
        ),
        Reason::PrewarmConflict => (
            "prewarm",
            "pre-warming with `max_tokens: 0` cannot be streamed or batched, or have thinking, a forced tool or an output format",
            "send the pre-warming request without that, or ask for one token",
        ),
        Reason::BesideStoredPrompt => (
            "stored",
            "tools or a system instruction are sent beside `cachedContent`",
            "put them in the cached content when it is created, and leave them out here",
        ),
        Reason::MarkerUnsupported => (
            "unsupported",
            "this model does not accept breakpoints",
            "remove the breakpoint: this model caches unasked",
        ),
        Reason::Flawed(flaw) => flawed(*flaw),
        Reason::Listed(refusal) => {
            let mut symptom = base(Rule::InvalidBreakpoint, &refusal.message);
            if !request.sent.is_rejected {
                symptom.label = "the request may be rejected".to_owned();
            }
            return Symptom {
                place: refusal.when.to_string(),
                help: Some(refusal.help.clone()),
                ..symptom
            };
        }
        Reason::Recorded(topic) => {
            let (rule, place, message, help) = recorded(*topic);
            return Symptom {
                place: place.to_owned(),
                help: Some(help.to_owned()),
                // An error may quote the prompt, so it is shown as an excerpt.
                here: Highlight::labelled(pointer, "", request.error_message.unwrap_or_default()),
                label: "the provider's error".to_owned(),
                ..base(rule, message)
            };
        }
    };
    Symptom {
        place: place.to_owned(),
        help: Some(help.to_owned()),
        ..base(Rule::InvalidBreakpoint, message)
    }
}

/// The rule of a recorded error, its name in fingerprints, its message and its help.
fn recorded(topic: ErrorTopic) -> (Rule, &'static str, &'static str, &'static str) {
    match topic {
        ErrorTopic::Marker => (
            Rule::InvalidBreakpoint,
            "recorded",
            "the provider refused the request for a breakpoint or a cache option",
            "move or remove what the error names; not every model and host accepts it",
        ),
        ErrorTopic::Key => (
            Rule::InvalidBreakpoint,
            "recorded-key",
            "the provider refused the request for its cache key",
            "change or remove the key; not every model and host accepts one",
        ),
        ErrorTopic::BoundThinking => (
            Rule::HistoryRewritten,
            "bound",
            BOUND_THINKING,
            "keep the tools, system prompt and history as they were, or leave out the earlier thinking",
        ),
    }
}

/// A flaw's name in fingerprints, its message and its help.
fn flawed(flaw: Flaw) -> (&'static str, &'static str, &'static str) {
    match flaw {
        Flaw::Malformed => (
            "malformed",
            "a breakpoint has an unknown type or lifetime",
            "use the type `ephemeral` (`default` in a `cachePoint`), and a `ttl` of `5m` or `1h`",
        ),
        Flaw::OnEmptyText => (
            "empty",
            "a breakpoint is on an empty text block",
            "drop the empty block, and mark the one before it",
        ),
        Flaw::OnThinking => (
            "thinking",
            "a breakpoint is on a thinking block",
            "mark the last text, tool call or tool result instead",
        ),
        Flaw::OnDeferredTool => (
            "deferred",
            "a breakpoint is on a deferred tool",
            "mark the last tool that has no `defer_loading`",
        ),
        Flaw::OnMessage => (
            "message",
            "a breakpoint is on a message rather than on a block",
            "make the content a list of blocks, and mark the last one",
        ),
        Flaw::OnClearedMessage => (
            "cleared",
            "a breakpoint is in a message that has `clear_at`",
            "mark the block before that message",
        ),
        Flaw::InsideToolResult => (
            "inner",
            "a breakpoint is inside a tool result's content, which may be rejected",
            "mark the `tool_result` block itself",
        ),
        Flaw::FirstInList => (
            "first",
            "a `cachePoint` has nothing before it in its list",
            "put it after the content that it should cover",
        ),
    }
}

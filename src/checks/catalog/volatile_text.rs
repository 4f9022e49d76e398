//! `clock-in-prefix` and `random-in-prefix`, judged from the words of a catalog.

use std::ops::Range;

use indexmap::IndexMap;

use crate::catalog::table::TABLE;
use crate::catalog::{Catalog, Part, schema};
use crate::finding::{Excerpt, Finding};
use crate::prompt::Layer;
use crate::rules::Severity;
use crate::text::volatile::{self, Volatile};

/// How far before a value the words that introduce it may start.
const REACH: usize = 160;
const CUE_REACH: usize = 40;
/// Stamps that agree in this many characters came from one clock.
const TO_THE_MINUTE: usize = "2026-03-10T09:14".len();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Seen {
    Once,
    /// The server was started twice, which rules out changing times and ids, but not today's date.
    Twice,
}

pub(crate) fn volatile_text(catalog: &Catalog, seen: Seen) -> Vec<Finding> {
    // One value stamped into many tools is one cause.
    let mut causes: IndexMap<String, Finding> = IndexMap::new();
    let mut examine = |text: &str, part: Part, holder: &str, is_default: bool| {
        let dates = live_dates(text).map(|span| (Volatile::Date, span));
        let others = match seen {
            Seen::Once => volatile::suspects(text),
            Seen::Twice => Vec::new(),
        };
        for (kind, span) in others.into_iter().chain(dates) {
            let Some(severity) = severity(kind, text, &span, is_default) else {
                continue;
            };
            let message = format!(
                "{} in {holder} looks as if the server fills it in",
                kind.noun()
            );
            let first = || Finding {
                severity,
                excerpt: Some(Excerpt::around(text, span.clone())),
                label: "a new value here makes a new prefix".to_owned(),
                details: Vec::from_iter((kind != Volatile::Date).then(|| {
                    "`prefixlint catalog list` on the running server shows whether it varies"
                        .to_owned()
                })),
                occurrences: 0,
                ..finding(catalog, kind, part, message)
            };
            causes
                .entry(text[span.clone()].chars().take(TO_THE_MINUTE).collect())
                .or_insert_with(first)
                .occurrences += 1;
        }
    };
    for (index, tool) in catalog.tools.iter().enumerate() {
        let holder = format!("`{}`", tool.name());
        for (pointer, text) in schema::strings(&tool.json) {
            let is_default = pointer.ends_with("/default");
            let is_sent = pointer == tool.description_pointer()
                || schema::is_within(&pointer, tool.schema_pointer());
            if is_sent && (is_default || pointer.ends_with("/description")) {
                examine(text, Part::Tool(index, &pointer), &holder, is_default);
            }
        }
    }
    if let Some(instructions) = &catalog.instructions {
        examine(instructions, Part::Instructions, "the instructions", false);
    }
    causes.into_values().collect()
}

/// What findings about a clock or id in a catalog have in common.
pub(super) fn finding(catalog: &Catalog, kind: Volatile, part: Part, message: String) -> Finding {
    let (layer, identity) = match part {
        Part::Tool(index, inside) => (
            Layer::Tools,
            format!("{}{inside}", catalog.tools[index].name()),
        ),
        Part::Tools | Part::Instructions => (Layer::System, "instructions".to_owned()),
    };
    Finding {
        severity: if kind == Volatile::Date {
            Severity::Note
        } else {
            Severity::Warning
        },
        layer: Some(layer),
        help: "keep the catalog constant, and return the value from a tool call".to_owned(),
        identity,
        ..catalog.finding(kind.rule(), part, message)
    }
}

/// Descriptions are full of sample values, so it takes a cue to make one a warning.
fn severity(kind: Volatile, text: &str, span: &Range<usize>, is_default: bool) -> Option<Severity> {
    let value = &text[span.clone()];
    let is_round =
        value.starts_with("1970") || value.contains("00:00:00") || value.starts_with("00000000-");
    let lead = &text[text.floor_char_boundary(span.start.saturating_sub(REACH))..span.start];
    let sentence = lead.replace("e.g.", "eg");
    let sentence = sentence.rsplit(". ").next().unwrap_or_default();
    let line = sentence.trim_end().rsplit('\n').next().unwrap_or_default();
    // Nobody writes a default to the microsecond.
    let is_precise = is_default && kind == Volatile::Time && value.contains('.');
    if (is_round && kind != Volatile::Date) || TABLE.phrases.example.occurs_in(sentence) {
        None
    } else if kind != Volatile::Date && (is_precise || TABLE.phrases.live_value.occurs_in(line)) {
        Some(Severity::Warning)
    } else {
        Some(Severity::Note)
    }
}

/// Dates with no time that are introduced as today's.
fn live_dates(text: &str) -> impl Iterator<Item = Range<usize>> {
    TABLE.phrases.today.ends_in(text).filter_map(move |cue| {
        let digit = cue
            + text[cue..]
                .bytes()
                .take(CUE_REACH)
                .position(|byte| byte.is_ascii_digit())?;
        let value = volatile::varying(text, digit, text, digit)?;
        (value.kind == Volatile::Date && !text[cue..digit].contains(['.', '\n', '(']))
            .then_some(value.new)
    })
}

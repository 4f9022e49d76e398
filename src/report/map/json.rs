//! The map as versioned JSON. Fields may be added, but none is renamed or removed within a version.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::finding::Location;
use crate::os::paths::portable;
use crate::outcome::Outcome;
use crate::outcome::model_call::{Alternative, ModelCall, Segment};
use crate::report::cells::add_cell_fields;
use crate::report::json::{rounded_dollars, skipped, write_document};
use crate::text::secrets::mask;

const VERSION: u32 = 1;

pub(super) fn write(out: &mut dyn Write, outcome: &Outcome) -> io::Result<()> {
    let mut document = json!({
        "version": VERSION,
        "calls": outcome.distinct_calls().map(call).collect::<Value>(),
        "summary": {
            "source_files": outcome.source_files,
            "skipped": outcome.skipped.iter().map(skipped).collect::<Value>(),
            "notices": outcome.notices,
        },
    });
    add_cell_fields(&mut document, &outcome.notebooks);
    write_document(out, &document)
}

fn call(call: &ModelCall) -> Value {
    json!({
        "path": portable(&call.location.path),
        "line": call.location.line,
        "sent_at": place(&call.sink),
        "also_at": call.also_at.iter().map(place).collect::<Value>(),
        "api": call.api,
        "provider": call.provider,
        "model": call.model.as_deref().map(mask),
        "coverage": call.coverage.to_string(),
        "in_loop": call.is_in_loop,
        "fragment": call.is_fragment,
        "fixed_tokens": call.fixed_tokens,
        "reused_tokens": call.reused_tokens,
        "usd_per_1000_requests": call.stake.and_then(|stake| stake.usd_per_thousand).map(rounded_dollars),
        "usd_a_month": call.usd_a_month.map(rounded_dollars),
        "parts": call.parts.iter().map(part).collect::<Value>(),
        "system_alternatives": call.alternatives.iter().map(alternative).collect::<Value>(),
    })
}

fn place(at: &Location) -> Value {
    json!({"path": portable(&at.path), "line": at.line})
}

fn alternative(text: &Alternative) -> Value {
    json!({"tokens": text.tokens, "path": portable(&text.location.path), "line": text.location.line})
}

fn part(part: &Segment) -> Value {
    json!({
        "layer": part.layer,
        "changes": part.rate.to_string(),
        "tokens": part.tokens,
        "breakpoint": part.breakpoint,
        "alternative": part.is_alternative,
        "ends_reuse": part.ends_reuse,
        "history": part.is_history,
        "what": super::what(part),
        "code": Some(&part.code).filter(|code| !code.is_empty()),
        "path": portable(&part.location.path),
        "line": part.location.line,
    })
}

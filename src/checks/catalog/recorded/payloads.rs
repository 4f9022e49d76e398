//! `inline-bytes` and `oversized-result` in a recording: what passes through tools, and what it
//! costs to carry from then on.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::cache::{Precision, Simulated, Step};
use crate::catalog::schema;
use crate::catalog::table::TABLE;
use crate::finding::{Cost, Finding};
use crate::prompt::{Layer, Usage};
use crate::rules::Rule;
use crate::text::humanize;
use crate::wire::{Block, Kind, Part, Role};

/// Less base64 than this is a token or a hash.
const SHORTEST_BASE64: usize = 1024;
/// Wrapped base64 has a line break, which JSON escapes, no more often than this.
const SHORTEST_LINE: usize = 16;
/// A listing has at least this many entities, of this many fields each.
const FEWEST_ENTITIES: usize = 5;
const FEWEST_FIELDS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum PayloadKind {
    Base64Argument,
    Base64Result,
    FileArgument,
    LargeResult,
}

/// All the payloads of one kind that passed through one tool.
struct ToolPayloads {
    finding: Finding,
    payloads: usize,
    /// These three are estimated from bytes, and then corrected by `calibration`.
    largest: f64,
    tokens: f64,
    usd: Option<f64>,
    /// Counted tokens for each estimated one. It is measured once there is something to report.
    calibration: Option<f64>,
    last_request: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Payloads {
    /// For each long part, its place in `carried`, if it has one.
    known: FxHashMap<u64, Option<usize>>,
    carried: IndexMap<(Box<str>, PayloadKind), ToolPayloads>,
}

impl Payloads {
    pub(crate) fn observe(&mut self, step: &Step, request: &Simulated) {
        let prompt = request.prompt();
        let blocks = prompt.blocks();
        for index in prompt.span(Layer::Messages) {
            let part = &blocks[index].part;
            if !matches!(part.kind, Kind::ToolCall | Kind::ToolResult)
                || part.text_bytes() < SHORTEST_BASE64 as u64
            {
                continue;
            }
            let known = self.known.entry(part.hash);
            let place = *known.or_insert_with(|| admit(&mut self.carried, request, index));
            let Some(((_, payload_kind), carried)) =
                place.and_then(|place| self.carried.get_index_mut(place))
            else {
                continue;
            };
            let tokens = prompt.block_tokens(index, Precision::Rough);
            carried.largest = carried.largest.max(tokens);
            carried.tokens += tokens;
            let price = price_per_token(step, request, index);
            carried.usd = carried
                .usd
                .zip(price)
                .map(|(usd, price)| usd + price * tokens);
            if carried.last_request.replace(request.sent.serial) != Some(request.sent.serial) {
                carried.finding.occurrences += 1;
            }
            let is_read_again = || {
                blocks[index..]
                    .iter()
                    .any(|later| later.part.role == Role::Assistant)
            };
            if carried.calibration.is_none()
                && (*payload_kind != PayloadKind::LargeResult || is_read_again())
            {
                carried.calibration = Some(prompt.block_tokens(index, Precision::Counted) / tokens);
            }
        }
    }

    pub(crate) fn findings(self, requests: usize) -> impl Iterator<Item = Finding> {
        self.carried
            .into_iter()
            .filter_map(move |((tool, payload_kind), carried)| {
                let calibration = carried.calibration?;
                let bound = if carried.payloads > 1 { "up to " } else { "" };
                let size = format!(
                    "{bound}{} tokens",
                    humanize::about((carried.largest * calibration) as u64)
                );
                let (message, role) = match payload_kind {
                    PayloadKind::Base64Argument => {
                        (format!("is passed base64, {size} of it"), "arguments")
                    }
                    PayloadKind::FileArgument => {
                        (format!("is passed a file's contents, {size}"), "file")
                    }
                    PayloadKind::Base64Result => {
                        (format!("returns base64 as text, {size} of it"), "result")
                    }
                    PayloadKind::LargeResult => (
                        format!("returns {size}, which later turns read again"),
                        "result",
                    ),
                };
                let subject = if tool.is_empty() {
                    "a tool".to_owned()
                } else {
                    format!("`{tool}`")
                };
                Some(Finding {
                    message: format!("{subject} {message}"),
                    details: Vec::from_iter((carried.payloads > 1).then(|| {
                        format!(
                            "it happened in {}",
                            humanize::count(carried.payloads, "call")
                        )
                    })),
                    cost: Some(Cost {
                        requests,
                        tokens: (carried.tokens * calibration) as u64,
                        usd: carried.usd.map(|usd| usd * calibration),
                        upper_bound: false,
                    }),
                    identity: format!("{tool} {role}"),
                    ..carried.finding
                })
            })
    }
}

/// Adds a new part to the payloads of its tool and kind, if it holds a payload.
fn admit(
    carried: &mut IndexMap<(Box<str>, PayloadKind), ToolPayloads>,
    request: &Simulated,
    index: usize,
) -> Option<usize> {
    let blocks = request.prompt().blocks();
    let (block, part) = (&blocks[index], &blocks[index].part);
    let payload_kind = payload_kind(part)?;
    let entry = carried.entry((tool_of(part, &blocks[..index]).into(), payload_kind));
    let place = entry.index();
    let first = || {
        let rule = if payload_kind == PayloadKind::LargeResult {
            Rule::OversizedResult
        } else {
            Rule::InlineBytes
        };
        let mut finding = super::finding_at(rule, request, block.pointer());
        finding.occurrences = 0;
        if payload_kind == PayloadKind::LargeResult && is_listing(part) {
            finding.help =
                "return a compact listing of ids and names, and a full entity only on request"
                    .to_owned();
        }
        ToolPayloads {
            finding,
            payloads: 0,
            largest: 0.0,
            tokens: 0.0,
            usd: Some(0.0),
            calibration: None,
            last_request: None,
        }
    };
    entry.or_insert_with(first).payloads += 1;
    Some(place)
}

fn payload_kind(part: &Part) -> Option<PayloadKind> {
    let (is_call, bytes) = (part.kind == Kind::ToolCall, part.text_bytes());
    let is_about_files = || {
        part.properties
            .name
            .as_deref()
            .is_some_and(|name| TABLE.words.file.occurs_in(name))
    };
    if has_base64_text(part) {
        Some(if is_call {
            PayloadKind::Base64Argument
        } else {
            PayloadKind::Base64Result
        })
    } else if is_call {
        (bytes >= TABLE.budget.file_bytes && is_about_files()).then_some(PayloadKind::FileArgument)
    } else {
        (bytes >= TABLE.budget.result_bytes).then_some(PayloadKind::LargeResult)
    }
}

/// Images and signatures are base64 too, but are not text, so there must be more than they explain.
fn has_base64_text(part: &Part) -> bool {
    let is_foreign = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"+/=\\".contains(byte);
    let is_base64 = |run: &&[u8]| {
        run.len() >= SHORTEST_BASE64
            && memchr::memchr_iter(b'\\', run).count() <= run.len() / SHORTEST_LINE
            && run.iter().any(u8::is_ascii_uppercase)
            && (run
                .iter()
                .any(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
                || part.content.contains("base64"))
    };
    let runs = part.content.as_bytes().split(is_foreign);
    let encoded: usize = runs.filter(is_base64).map(<[u8]>::len).sum();
    let not_text = part
        .content
        .len()
        .saturating_sub(part.text_bytes() as usize);
    encoded > not_text + SHORTEST_BASE64 / 2
}

/// Some dialects pair a result with its call only by their order.
fn tool_of<'a>(part: &'a Part, earlier: &'a [Block]) -> &'a str {
    let mut calls = earlier.iter().rev().map(|block| &block.part);
    let mut call = || {
        calls.find(|call| {
            call.kind == Kind::ToolCall && (part.call_id.is_none() || call.call_id == part.call_id)
        })
    };
    let name = part
        .properties
        .name
        .as_deref()
        .or_else(|| call()?.properties.name.as_deref());
    name.unwrap_or_default()
}

/// Whether a result is mostly a list of entities, as JSON or as JSON Lines.
fn is_listing(result: &Part) -> bool {
    let whole = result.json();
    let longest = schema::strings(&whole)
        .into_iter()
        .map(|(_, text)| text)
        .max_by_key(|text| text.len());
    let values =
        serde_json::Deserializer::from_str(longest.unwrap_or_default()).into_iter::<Value>();
    let embedded: Value = values.map_while(Result::ok).collect();
    let mut pending = vec![&whole, &embedded];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => {
                let is_entity = |item: &&Value| {
                    item.as_object()
                        .is_some_and(|fields| fields.len() >= FEWEST_FIELDS)
                };
                let is_bulk = || value.to_string().len() as u64 * 2 > result.text_bytes();
                if items.iter().filter(is_entity).count() >= FEWEST_ENTITIES && is_bulk() {
                    return true;
                }
                pending.extend(items);
            }
            Value::Object(fields) => pending.extend(fields.values()),
            _ => {}
        }
    }
    false
}

/// What this request paid for each token of a block: it was read, written or neither, by where its
/// middle lies in the prompt.
fn price_per_token(step: &Step, request: &Simulated, index: usize) -> Option<f64> {
    let prompt = request.prompt();
    let Some(billed) = step
        .billed(Precision::Rough)
        .filter(|billed| billed.total > 0)
    else {
        return request.sent.is_rejected.then_some(0.0);
    };
    let before = |blocks: usize| prompt.tokens(blocks.into(), Precision::Rough) as f64;
    let share = before(index).midpoint(before(index + 1)) / before(prompt.blocks().len()).max(1.0);
    let (middle, total) = ((share * billed.total as f64) as u64, billed.total);
    let plain = Usage::plain(total);
    let alike = if middle < billed.read {
        Usage {
            read: total,
            ..plain
        }
    } else if middle < billed.cached() {
        let long_write = if billed.long_write > billed.write / 2 {
            total
        } else {
            0
        };
        Usage {
            write: total,
            long_write,
            ..plain
        }
    } else {
        plain
    };
    Some(step.route.model.cost(alike)? / total as f64)
}

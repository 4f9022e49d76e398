//! The catalog rules on recorded requests. Each is shown every request of a stream, and does no
//! more than a hash lookup for a block that it has seen before.

mod drift;
mod payloads;
mod tool_list;

pub(crate) use drift::Drift;
pub(crate) use payloads::Payloads;
pub(crate) use tool_list::ToolList;

use crate::cache::Simulated;
use crate::finding::Finding;
use crate::rules::Rule;

/// A finding at `pointer` in this request, still to be worded.
fn finding_at(rule: Rule, request: &Simulated, pointer: String) -> Finding {
    let location = request.locate(&pointer, 0);
    Finding {
        request: Some(request.sent.origin.number),
        pointer: Some(pointer),
        ..Finding::new(rule, location, "")
    }
}

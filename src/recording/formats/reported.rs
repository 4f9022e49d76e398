//! Judges what a tracing library reported, which may or may not be the provider's own JSON.

use serde_json::Value;

use crate::recording::Body;
use crate::recording::json::Node;

/// The reported output, if it is a whole response with the provider's usage.
pub(super) fn native_reply(output: Node) -> Vec<Value> {
    let response = output.object();
    let has_usage = response.any(&["usage", "usageMetadata"]).is_object();
    Vec::from_iter(has_usage.then(|| output.value()).flatten())
}

/// A request with no markers may have had none, or the library may have dropped them.
pub(super) fn has_markers(body: &Body) -> bool {
    ["\"cache_control\"", "\"cachePoint\""]
        .into_iter()
        .any(|marker| body.text().contains(marker))
}

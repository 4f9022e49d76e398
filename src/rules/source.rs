//! What prefixlint knows about languages and SDKs.

use serde::Deserialize;

/// The user's `[source]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Declarations {}

//! Checks on tool catalogs and MCP client configs.

mod drift;
mod inline_bytes;
mod missing_playbook;
mod name_clash;
pub(crate) mod recorded;
mod replace_only;
mod static_secret;
mod too_large;
mod unstable;
mod volatile_text;

pub(crate) use drift::{drift, server_removed};
pub(crate) use name_clash::name_clashes;
pub(crate) use static_secret::static_secrets;
pub(crate) use too_large::too_large;
pub(crate) use unstable::unstable;
pub(crate) use volatile_text::{Seen, volatile_text};

use crate::catalog::Catalog;
use crate::finding::Finding;

/// Advice on how one server's tools are designed.
pub(crate) fn design(catalog: &Catalog) -> Vec<Finding> {
    let mut findings = name_clash::duplicates(catalog);
    findings.extend(inline_bytes::in_schemas(catalog));
    findings.extend(replace_only::replace_only(catalog));
    findings.extend(missing_playbook::missing_playbook(catalog));
    findings
}

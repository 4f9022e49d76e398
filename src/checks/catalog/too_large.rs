//! `catalog-too-large`: many tools, or long ones, are all loaded up front.

use crate::catalog::table::TABLE;
use crate::catalog::{Catalog, Part, Tool};
use crate::finding::Finding;
use crate::rules::Rule;
use crate::text::humanize;

/// Tool definitions take more bytes than this for each token, so a small list need not be tokenized.
const FEWEST_BYTES_PER_TOKEN: u64 = 3;

/// Whether a list is past the size from which tool search pays.
pub(super) fn is_large(tools: usize, bytes: u64, tokens: impl FnOnce() -> u64) -> bool {
    let limit = TABLE.budget.defer_from_tokens;
    tools >= TABLE.budget.defer_from_tools
        || (bytes >= limit * FEWEST_BYTES_PER_TOKEN && tokens() >= limit)
}

pub(super) fn are_large(tools: &[&Tool]) -> bool {
    let bytes = tools.iter().map(|tool| tool.rendered().len() as u64).sum();
    is_large(tools.len(), bytes, || {
        tools.iter().map(|tool| tool.tokens()).sum()
    })
}

/// For servers that one client uses together.
pub(crate) fn too_large(catalogs: &[&Catalog]) -> Option<Finding> {
    let is_loaded = |catalog: &&&Catalog| !catalog.deferred;
    let loaded = || catalogs.iter().filter(is_loaded);
    let tools: Vec<&Tool> = loaded().flat_map(|catalog| &catalog.tools).collect();
    if tools.iter().any(|tool| tool.is_deferred()) || !are_large(&tools) {
        return None;
    }
    let largest = loaded().max_by_key(|catalog| catalog.tokens())?;
    let mut finding = largest.finding(Rule::CatalogTooLarge, Part::Tools, String::new());
    describe(
        &mut finding,
        tools.len(),
        tools.iter().map(|tool| tool.tokens()).sum(),
    );
    Some(finding)
}

pub(super) fn describe(finding: &mut Finding, tools: usize, tokens: u64) {
    let (verb, limit) = (
        if tools == 1 { "takes" } else { "take" },
        TABLE.budget.choice_suffers_past,
    );
    finding.message = format!(
        "{} {verb} {} tokens of every request, and none is deferred",
        humanize::count(tools, "tool"),
        humanize::about(tokens)
    );
    if tools > limit {
        finding.message += &format!("; past {limit} tools, tool choice gets worse");
    }
}

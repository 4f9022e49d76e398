//! `catalog-drift`: tools differ from the lock.

use itertools::Itertools;

use crate::catalog::drift::{self, DriftKind, ToolChange};
use crate::catalog::lock::{Entry, Lock};
use crate::catalog::{Catalog, Part, Tool};
use crate::finding::{Finding, Related};
use crate::prompt::Layer;
use crate::rules::Rule;
use crate::text::humanize;

/// A finding names at most this many moves and lock entries.
const SHOWN: usize = 5;

/// A finding for each way in which `catalog` differs from the lock's `server`.
pub(crate) fn drift(lock: &Lock, server: &str, catalog: &Catalog) -> Vec<Finding> {
    let listed = catalog.tools.iter().map(|tool| (tool.name(), tool));
    let changes = drift::compare(&lock.entries(server), &listed.collect_vec(), lock.order);
    let finding = |changes: &[ToolChange]| {
        let first = changes.first()?;
        let field = first
            .index
            .map(|index| (index, field(first.kind, &catalog.tools[index])));
        let part = field
            .as_ref()
            .map_or(Part::Tools, |(index, field)| Part::Tool(*index, field));
        let mut finding = catalog.finding(Rule::CatalogDrift, part, String::new());
        describe(&mut finding, lock, server, changes);
        // A running server has no line to point at, and the lock has.
        if catalog.document().is_none() && !finding.related.is_empty() {
            finding.location = finding.related.remove(0).location;
            finding.pointer = None;
        }
        Some(finding)
    };
    let kinds = changes.chunk_by(|one, other| one.kind == other.kind);
    kinds.filter_map(finding).collect()
}

/// A client config no longer has a server that the lock has.
pub(crate) fn server_removed(lock: &Lock, server: &str) -> Option<Finding> {
    let changes = drift::compare(&lock.entries(server), &[], lock.order);
    let (_, first) = changes.first()?.locked?;
    let mut finding = Finding::new(Rule::CatalogDrift, lock.locate(first), "");
    describe(&mut finding, lock, server, &changes);
    finding.related.clear();
    Some(finding)
}

/// The pointer, within a tool, to what a change of this kind is about.
fn field(kind: DriftKind, tool: &Tool) -> String {
    match kind {
        DriftKind::Description => tool.description_pointer(),
        DriftKind::InputSchema => tool.schema_pointer().to_owned(),
        DriftKind::OutputSchema => "/outputSchema".to_owned(),
        DriftKind::Removed | DriftKind::Inserted | DriftKind::Added | DriftKind::Moved => {
            String::new()
        }
    }
}

/// Words a finding about `changes`, which are all of one kind.
pub(super) fn describe(finding: &mut Finding, lock: &Lock, server: &str, changes: &[ToolChange]) {
    let Some(kind) = changes.first().map(|change| change.kind) else {
        return;
    };
    let names = humanize::quoted_list(changes.iter().map(|change| change.name));
    let was = if changes.len() == 1 { "was" } else { "were" };
    let what = match kind {
        DriftKind::Removed => format!("{names} {was} removed"),
        DriftKind::Inserted => format!("{names} {was} inserted mid-list"),
        DriftKind::Added => format!("{names} {was} added"),
        DriftKind::Moved => format!("{names} moved"),
        DriftKind::Description => format!("the description of {names} changed"),
        DriftKind::InputSchema => format!("the input schema of {names} changed"),
        DriftKind::OutputSchema => format!("the output schema of {names} changed"),
    };
    let version = lock.catalog_version;
    finding.message = format!("`{server}` differs from catalog version {version}: {what}");
    // No model is sent an output schema, so that change breaks the contract but not the cache.
    finding.layer = (kind != DriftKind::OutputSchema).then_some(Layer::Tools);
    finding.occurrences = changes.len();
    finding.identity = format!(
        "{server} {version} {kind} {}",
        changes.iter().map(|change| change.name).join(" ")
    );

    let entries = || changes.iter().filter_map(|change| Some(change.locked?.1));
    let related = |entry: &Entry| Related {
        location: lock.locate(entry),
        message: format!("`{}` is locked here", entry.name),
        excerpt: None,
    };
    finding.related = entries().take(SHOWN).map(related).collect();
    let owners = entries().filter_map(Entry::owner).unique().collect_vec();
    if !owners.is_empty() {
        finding
            .details
            .push(format!("owned by {}", humanize::list(&owners)));
    }
    match kind {
        DriftKind::Moved => {
            let step = |change: &ToolChange| {
                let (from, to) = (change.locked?.0 + 1, change.index? + 1);
                Some(format!("`{}` from place {from} to {to}", change.name))
            };
            finding
                .details
                .push(changes.iter().filter_map(step).take(SHOWN).join(", "));
            finding.help +=
                "; if the order is not yours to fix, lock with `--sort` and use `catalog serve`";
        }
        DriftKind::Removed | DriftKind::Inserted | DriftKind::Added => {
            finding.help += "; if the list varies by permission, keep one catalog and check permission when the tool is called";
        }
        DriftKind::Description | DriftKind::InputSchema | DriftKind::OutputSchema => {}
    }
}

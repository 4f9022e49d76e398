//! How a list of tools differs from its lock.

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp, capture_diff_slices};
use strum::Display;

use super::Tool;
use super::lock::{Entry, Hashes, Order};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum DriftKind {
    Removed,
    /// New, and ahead of a locked tool.
    Inserted,
    /// New, and after all the locked tools.
    Added,
    Moved,
    Description,
    InputSchema,
    OutputSchema,
}

pub(crate) struct ToolChange<'a> {
    pub kind: DriftKind,
    pub name: &'a str,
    /// Its index among the tools compared, unless it was removed.
    pub index: Option<usize>,
    /// Its entry and its index among the entries, unless it is new.
    pub locked: Option<(usize, &'a Entry)>,
}

/// `listed` gives each tool with the name that the lock would know it by.
pub(crate) fn compare<'a>(
    locked: &[&'a Entry],
    listed: &[(&'a str, &Tool)],
    order: Order,
) -> Vec<ToolChange<'a>> {
    let entries = locked.iter().copied().enumerate();
    let entries: FxHashMap<&str, (usize, &Entry)> = entries
        .map(|(place, entry)| (entry.name.as_str(), (place, entry)))
        .collect();
    let indexes: FxHashMap<&str, usize> = listed.iter().map(|(name, _)| *name).zip(0..).collect();
    let change = |kind, name: &'a str| ToolChange {
        kind,
        name,
        index: indexes.get(name).copied(),
        locked: entries.get(name).copied(),
    };
    let (kept, removed): (Vec<&str>, Vec<&str>) = locked
        .iter()
        .map(|entry| entry.name.as_str())
        .partition(|name| indexes.contains_key(name));
    let removed = removed.into_iter();
    let mut changes: Vec<_> = removed
        .map(|name| change(DriftKind::Removed, name))
        .collect();

    let last_locked = kept.iter().filter_map(|name| indexes.get(name)).max();
    for (index, &(name, tool)) in listed.iter().enumerate() {
        let kinds = match entries.get(name) {
            Some((_, entry)) => edits(&entry.hashes, tool),
            None if order == Order::Seen && Some(&index) < last_locked => vec![DriftKind::Inserted],
            None => vec![DriftKind::Added],
        };
        changes.extend(kinds.into_iter().map(|kind| change(kind, name)));
    }
    if order == Order::Seen {
        let names = listed.iter().map(|(name, _)| *name);
        let now: Vec<&str> = names.filter(|name| entries.contains_key(name)).collect();
        changes.extend(moved(&kept, &now).map(|name| change(DriftKind::Moved, name)));
    }
    changes.sort_by_key(|change| change.kind);
    changes
}

fn edits(locked: &Hashes, tool: &Tool) -> Vec<DriftKind> {
    let now = Hashes::of(tool);
    // A model API is not sent the output schema, so its absence there is no change.
    let has_output = tool.is_mcp() || now.output_schema_hash.is_some();
    let differences = [
        (
            DriftKind::Description,
            locked.description_hash != now.description_hash,
        ),
        (
            DriftKind::InputSchema,
            locked.input_schema_hash != now.input_schema_hash,
        ),
        (
            DriftKind::OutputSchema,
            has_output && locked.output_schema_hash != now.output_schema_hash,
        ),
    ];
    let differing = differences.into_iter().filter(|(_, differs)| *differs);
    differing.map(|(kind, _)| kind).collect()
}

/// The fewest names whose moving turns one order into the other.
fn moved<'a>(before: &[&'a str], after: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let steps = capture_diff_slices(Algorithm::Myers, before, after).into_iter();
    steps
        .filter(|step| !matches!(step, DiffOp::Equal { .. }))
        .flat_map(|step| after[step.new_range()].iter().copied())
}

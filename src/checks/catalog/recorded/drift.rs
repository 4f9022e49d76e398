//! `catalog-drift` in a recording: the tools that a model was sent differ from the lock.

use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHasher};

use crate::cache::Simulated;
use crate::catalog::Tool;
use crate::catalog::drift::{self, DriftKind, ToolChange};
use crate::catalog::lock::{Entry, Hashes, Lock};
use crate::checks::catalog::drift::describe;
use crate::finding::Finding;
use crate::prompt::Layer;
use crate::recording::Dropped;
use crate::rules::Rule;
use crate::wire::{self, Block};

#[derive(Default)]
pub(crate) struct Drift {
    /// For each list of tools, the places in `findings` of the ways in which it drifts.
    known: FxHashMap<u64, Vec<usize>>,
    findings: IndexMap<(String, DriftKind), Finding>,
}

/// A tool that a request loads.
struct Offered<'a> {
    block: &'a Block,
    tool: Tool,
}

impl Drift {
    pub(crate) fn observe(&mut self, lock: &Lock, request: &Simulated, dropped: Dropped) {
        let prompt = request.prompt();
        let mut list = FxHasher::default();
        let tools = prompt
            .layer(Layer::Tools)
            .iter()
            .chain(&prompt.deferred_tools);
        tools.for_each(|block| block.part.hash.hash(&mut list));
        let known = self.known.entry(list.finish());
        for &place in known
            .or_insert_with(|| examine(&mut self.findings, lock, request, dropped))
            .iter()
        {
            self.findings[place].occurrences += 1;
        }
    }

    pub(crate) fn findings(self) -> impl Iterator<Item = Finding> {
        self.findings.into_values()
    }
}

fn examine(
    findings: &mut IndexMap<(String, DriftKind), Finding>,
    lock: &Lock,
    request: &Simulated,
    dropped: Dropped,
) -> Vec<usize> {
    let prompt = request.prompt();
    let defined = prompt
        .layer(Layer::Tools)
        .iter()
        .filter(|block| block.part.kind == wire::Kind::Tool);
    let offered = defined.filter_map(|block| {
        Some(Offered {
            block,
            tool: Tool::new(block.part.definition()).ok()?,
        })
    });
    let offered = offered.collect_vec();
    let was_kept = |change: &ToolChange| match change.kind {
        DriftKind::Description => !dropped.text,
        DriftKind::InputSchema => !dropped.text && !dropped.key_order,
        _ => true,
    };
    let mut places = Vec::new();
    for server in lock.servers() {
        let mut entries = lock.entries(server);
        let Some(prefix) = prefix(server, &entries, &offered) else {
            continue;
        };
        // Deferred and built-in tools are not compared, but they have not been removed either.
        let uncompared = prompt
            .layer(Layer::Tools)
            .iter()
            .filter(|block| block.part.kind != wire::Kind::Tool);
        let uncompared = uncompared.chain(&prompt.deferred_tools);
        let uncompared = uncompared
            .filter_map(|block| block.part.properties.name.as_deref()?.strip_prefix(prefix))
            .collect_vec();
        entries.retain(|entry| !uncompared.contains(&entry.name.as_str()));
        let server_tools = server_tools(lock, &entries, prefix, &offered);
        let listed = server_tools
            .iter()
            .map(|(name, offered)| (*name, &offered.tool))
            .collect_vec();
        let mut changes = drift::compare(&entries, &listed, lock.order);
        changes.retain(was_kept);
        for changes in changes.chunk_by(|one, other| one.kind == other.kind) {
            let entry = findings.entry((server.to_owned(), changes[0].kind));
            places.push(entry.index());
            entry.or_insert_with(|| {
                let pointer = match changes[0].index {
                    Some(index) => server_tools[index].1.block.pointer(),
                    None => offered[0].block.list().to_owned(),
                };
                let mut finding = super::finding_at(Rule::CatalogDrift, request, pointer);
                describe(&mut finding, lock, server, changes);
                finding.details.push(
                    "if the client adds or rewrites tools, lock the array that it sends".to_owned(),
                );
                Finding {
                    occurrences: 0,
                    ..finding
                }
            });
        }
    }
    places
}

/// What the client puts before the names of this server's tools, if the request has at least half
/// of them.
fn prefix<'a>(server: &str, entries: &[&Entry], offered: &'a [Offered]) -> Option<&'a str> {
    let pairs = offered.iter().cartesian_product(entries);
    let matches = pairs.filter_map(|(offered, entry)| {
        let prefix = offered.tool.name().strip_suffix(entry.name.as_str())?;
        (!prefix.ends_with(char::is_alphanumeric)).then_some((prefix, (&offered.tool, entry)))
    });
    let groups = matches.into_group_map().into_iter();
    let (prefix, found) =
        groups.max_by_key(|(prefix, found)| (found.len(), prefix.contains(server), *prefix))?;
    // One name in common may be chance.
    let has_same_hash = |(tool, entry): &(&Tool, &&Entry)| {
        let hashes = Hashes::of(tool);
        hashes.description_hash == entry.hashes.description_hash
            || hashes.input_schema_hash == entry.hashes.input_schema_hash
    };
    let is_certain = found.len() > 1 || prefix.contains(server) || found.iter().any(has_same_hash);
    (is_certain && found.len() * 2 >= entries.len()).then_some(prefix)
}

/// The tools that can be taken for the server's, each by its name without the prefix.
fn server_tools<'a>(
    lock: &Lock,
    entries: &[&Entry],
    prefix: &str,
    offered: &'a [Offered],
) -> Vec<(&'a str, &'a Offered<'a>)> {
    let bare = |offered: &'a Offered| Some((offered.tool.name().strip_prefix(prefix)?, offered));
    let mut tools = offered.iter().filter_map(bare).collect_vec();
    let is_locked = |(name, _): &(&str, &Offered)| entries.iter().any(|entry| entry.name == *name);
    if !prefix.is_empty() {
        return tools;
    }
    tools.retain(|tool| is_locked(tool) || lock.tools.iter().all(|entry| entry.name != tool.0));
    // Where a request has other servers' tools too, an unlocked tool counts as this server's only
    // if it stands between two locked ones.
    let places = tools.iter().positions(is_locked).collect_vec();
    let is_alone = lock.servers().count() == 1 && places.len() * 2 >= tools.len();
    match (places.first(), places.last()) {
        (Some(&first), Some(&last)) if !is_alone => tools[first..=last].to_vec(),
        _ => tools,
    }
}

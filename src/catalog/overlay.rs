//! A slimmed catalog that remembers what it was made from.

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::provenance::{self, Provenance};
use super::{Catalog, Tool, saved};
use crate::text::humanize;

pub(super) fn to_json(slimmed: &Catalog, provenance: &Provenance) -> Value {
    let mut result = saved::to_json(slimmed);
    result[provenance::KEY] = json!(provenance);
    result
}

/// The server's own instructions, then the hoisted text.
pub(super) fn instructions(own: Option<&str>, hoisted: &str) -> String {
    match own.filter(|own| !own.is_empty()) {
        Some(own) => format!("{own}\n\n{hoisted}"),
        None => hoisted.to_owned(),
    }
}

/// What `catalog serve` answers with.
pub(crate) struct Overlay {
    tools: IndexMap<String, Tool>,
    provenance: Provenance,
    /// Names in the order to serve them.
    order: IndexSet<String>,
}

impl Overlay {
    /// A plain saved catalog is an overlay that changes nothing. Tools that `locked_order` does
    /// not name follow those that it does.
    pub(crate) fn new(catalog: &Catalog, locked_order: &[&str]) -> Result<Self> {
        catalog.require_unique_names()?;
        ensure!(
            catalog.tools.iter().all(Tool::is_mcp),
            "its tools are not in MCP's form: each needs an `inputSchema`"
        );
        let written = catalog.document().and_then(|file| file.provenance.clone());
        let order = locked_order.iter().copied().chain(catalog.names());
        let named = |tool: &Tool| (tool.name().to_owned(), tool.clone());
        Ok(Self {
            tools: catalog.tools.iter().map(named).collect(),
            provenance: written
                .unwrap_or_else(|| Provenance::new(&catalog.tools, Vec::new(), None)),
            order: order.map(str::to_owned).collect(),
        })
    }

    pub(crate) fn options(&self) -> &[String] {
        &self.provenance.options
    }

    pub(super) fn hoisted(&self) -> Option<&str> {
        self.provenance.hoisted.as_deref()
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.tools.values()
    }

    /// The tools to serve for what the server lists now, and how that differs from what the overlay
    /// was made from. A tool that has changed is served as the server has it.
    pub(super) fn apply(&self, mut listed: Vec<Tool>) -> (Vec<Tool>, Option<String>) {
        listed.sort_by_cached_key(|tool| {
            let place = self.order.get_index_of(tool.name());
            (place.unwrap_or(usize::MAX), tool.name().to_owned())
        });
        let (mut changed, mut added) = (Vec::new(), Vec::new());
        for tool in &mut listed {
            let original = self.provenance.originals.get(tool.name());
            match self.tools.get(tool.name()) {
                Some(slimmed) if original == Some(&tool.content_hash()) => *tool = slimmed.clone(),
                Some(_) => changed.push(tool.name().to_owned()),
                None => added.push(tool.name().to_owned()),
            }
        }
        let names: FxHashSet<&str> = listed.iter().map(Tool::name).collect();
        let is_gone = |name: &&String| !names.contains(name.as_str());
        let removed = self.tools.keys().filter(is_gone).cloned().collect();
        let differences: Vec<String> =
            [("changed", changed), ("added", added), ("removed", removed)]
                .into_iter()
                .filter(|(_, names)| !names.is_empty())
                .map(|(verb, names)| format!("{verb} {}", humanize::quoted_list(names)))
                .collect();
        let difference = (!differences.is_empty()).then(|| differences.join("; "));
        (listed, difference)
    }
}

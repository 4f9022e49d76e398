//! `prefixlint.lock`: the tools that a project has agreed on, and their order.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::tool::hash;
use super::{Catalog, Tool, document};
use crate::finding::Location;
use crate::input::absolute;
use crate::os::paths;

pub(crate) const FILE_NAME: &str = "prefixlint.lock";
const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Order {
    /// As the server listed them; another order is drift.
    #[default]
    Seen,
    /// By name at first, with later tools appended; `catalog serve` enforces it.
    Canonical,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Lock {
    version: u64,
    pub catalog_version: u64,
    pub order: Order,
    /// The saved catalog that each server was locked from, relative to the lock.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    sources: IndexMap<String, String>,
    pub tools: Vec<Entry>,
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    text: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub server: String,
    pub name: String,
    #[serde(flatten)]
    pub hashes: Hashes,
    /// `owner`, `rollout` and whatever else the user has written here.
    #[serde(flatten)]
    notes: Map<String, Value>,
}

/// These follow key order, as a provider's cache does.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hashes {
    pub description_hash: String,
    pub input_schema_hash: String,
    pub output_schema_hash: Option<String>,
}

impl Hashes {
    pub(crate) fn of(tool: &Tool) -> Self {
        Self {
            description_hash: hash(tool.description()),
            input_schema_hash: hash(&tool.schema().to_string()),
            output_schema_hash: tool.output_schema().map(|schema| hash(&schema.to_string())),
        }
    }
}

impl Entry {
    pub(crate) fn owner(&self) -> Option<&str> {
        self.notes.get("owner")?.as_str()
    }
}

/// How the catalogs that are being locked relate to the servers in the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Every server of a client config: any other has been removed.
    AllServers,
    /// Some servers of a client config.
    NamedServers,
    /// One catalog, whose name may not be the one that it was locked under.
    Unnamed,
}

impl Lock {
    pub(crate) fn empty(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            ..Self::default()
        }
    }

    pub(crate) fn parse(path: &Path, text: String) -> Result<Self> {
        let document: Value = serde_json::from_str(&text).context("it is not valid JSON")?;
        super::require_format(document.get("version"), FORMAT_VERSION)?;
        let lock: Self = serde_json::from_str(&text).context("it is not a prefixlint lock")?;
        Ok(Self {
            path: path.to_owned(),
            text,
            ..lock
        })
    }

    pub(crate) fn servers(&self) -> impl Iterator<Item = &str> {
        let servers = self.tools.iter().map(|entry| entry.server.as_str());
        servers.unique()
    }

    pub(crate) fn entries<'a>(&'a self, server: &str) -> Vec<&'a Entry> {
        let is_its = |entry: &&Entry| entry.server == server;
        self.tools.iter().filter(is_its).collect()
    }

    /// The saved catalog that `server` was locked from.
    pub(crate) fn source(&self, server: &str) -> Option<PathBuf> {
        let source = self.sources.get(server)?;
        Some(paths::tidy(&self.path.with_file_name(source)))
    }

    pub(crate) fn is_from(&self, server: &str, catalog: &Catalog) -> bool {
        let files = self.source(server).zip(catalog.document());
        files.is_some_and(|(source, file)| absolute(&source) == absolute(&file.path))
    }

    pub(crate) fn locate(&self, entry: &Entry) -> Location {
        let index = self.tools.element_offset(entry).unwrap_or_default();
        let spans = document::item_spans(&self.text, "/tools");
        let start = spans.get(index).map_or(0, |span| span.start);
        Location::at_offset(&self.path, &self.text, start)
    }

    /// The locked server that `catalog` is a version of: the one locked from its file, the one of
    /// its name, or the one with which it shares most tools.
    pub(crate) fn server_of(&self, catalog: &Catalog) -> Option<&str> {
        let from_its_file = |server: &&str| self.is_from(server, catalog);
        let listed: FxHashSet<&str> = catalog.names().collect();
        let similarity = |server: &&str| {
            let entries = self.entries(server);
            let is_listed = |entry: &&&Entry| listed.contains(entry.name.as_str());
            let shared = entries.iter().filter(is_listed).count();
            // A file's name is weak evidence: many are called `tools.json`.
            let same_name =
                *server == catalog.server && (shared > 0 || catalog.document().is_none());
            let alike = shared * 2 >= entries.len().max(catalog.tools.len())
                || (shared >= 2 && shared * 2 > entries.len().min(catalog.tools.len()));
            (same_name || alike).then_some((same_name, shared))
        };
        let closest = || self.servers().max_by_key(similarity);
        let closest = || closest().filter(|server| similarity(server).is_some());
        self.servers().find(from_its_file).or_else(closest)
    }

    /// The name under which `catalog` is locked, or would be. One that has nothing in common with
    /// the lock joins it as another server.
    pub(crate) fn name_for(&self, catalog: &Catalog, scope: Scope) -> String {
        if scope != Scope::Unnamed {
            return catalog.server.clone();
        }
        let listed: FxHashSet<&str> = catalog.names().collect();
        let overlaps = self
            .tools
            .iter()
            .any(|entry| listed.contains(entry.name.as_str()));
        let only = || self.servers().exactly_one().ok().filter(|_| overlaps);
        match (
            self.server_of(catalog).or_else(only),
            self.relative_source(catalog),
        ) {
            (Some(server), _) => server.to_owned(),
            (None, Some(path)) if self.servers().contains(catalog.server.as_str()) => path,
            (None, _) => catalog.server.clone(),
        }
    }

    /// The next version of this lock, which holds `catalogs`.
    pub(crate) fn relocked(
        &self,
        catalogs: &[Catalog],
        scope: Scope,
        order: Order,
    ) -> Result<Self> {
        let mut next = Self {
            version: FORMAT_VERSION,
            catalog_version: self.catalog_version.saturating_add(1),
            order,
            ..self.clone()
        };
        let mut servers: IndexMap<String, Vec<Entry>> = IndexMap::new();
        for entry in &self.tools {
            let kept = servers.entry(entry.server.clone()).or_default();
            kept.extend((scope != Scope::AllServers).then(|| entry.clone()));
        }
        for catalog in catalogs {
            catalog.require_unique_names()?;
            let server = self.name_for(catalog, scope);
            servers.insert(server.clone(), self.entries_for(&server, catalog, order));
            match self.relative_source(catalog) {
                Some(source) => next.sources.insert(server, source),
                None => next.sources.shift_remove(&server),
            };
        }
        let has_tools = |server: &str| servers.get(server).is_some_and(|tools| !tools.is_empty());
        next.sources.retain(|server, _| has_tools(server));
        next.tools = servers.into_values().flatten().collect();
        Ok(next)
    }

    fn entries_for(&self, server: &str, catalog: &Catalog, order: Order) -> Vec<Entry> {
        let before = self.entries(server);
        let places = before.iter().enumerate().rev();
        let places: FxHashMap<_, _> = places.map(|(place, entry)| (&entry.name, place)).collect();
        let by_name = self
            .tools
            .iter()
            .into_group_map_by(|entry| entry.name.as_str());
        let notes = |name: &str| {
            let namesakes = by_name.get(name).map_or(&[][..], Vec::as_slice);
            notes_on(namesakes, server, before.is_empty())
        };
        let entry = |tool: &Tool| Entry {
            server: server.to_owned(),
            name: tool.name().to_owned(),
            hashes: Hashes::of(tool),
            notes: notes(tool.name()),
        };
        let mut entries: Vec<Entry> = catalog.tools.iter().map(entry).collect();
        if order == Order::Canonical {
            entries.sort_by_cached_key(|entry| {
                let kept = places
                    .get(&entry.name)
                    .copied()
                    .filter(|_| self.order == Order::Canonical);
                (kept.unwrap_or(usize::MAX), entry.name.clone())
            });
        }
        entries
    }

    /// A file outside the lock's folder has no path that would hold on another machine.
    fn relative_source(&self, catalog: &Catalog) -> Option<String> {
        let file = absolute(&catalog.document()?.path);
        let inside = file.strip_prefix(absolute(&self.path).parent()?).ok()?;
        file.is_file().then(|| paths::portable(inside))
    }
}

/// The user's notes on a tool, from the locked tools of its name. They follow the tool even when its
/// server is renamed.
fn notes_on(namesakes: &[&Entry], server: &str, is_new_server: bool) -> Map<String, Value> {
    let same = namesakes.iter().find(|entry| entry.server == server);
    let renamed = namesakes.iter().exactly_one().ok();
    match same.or(renamed.filter(|_| is_new_server)) {
        Some(entry) => entry.notes.clone(),
        None => Map::from_iter([
            ("owner".to_owned(), Value::Null),
            ("rollout".to_owned(), "stable".into()),
        ]),
    }
}

//! MCP tool catalogs: reading them from files and servers, locking, slimming and serving them.

pub(crate) mod client_config;
mod document;
pub(crate) mod drift;
pub(crate) mod lock;
pub(crate) mod mcp;
pub(crate) mod overlay;
mod provenance;
pub(crate) mod saved;
pub(crate) mod schema;
pub(crate) mod slim;
pub(crate) mod sniff;
pub(crate) mod table;
mod tool;

use anyhow::{Result, bail};
use itertools::Itertools;

use document::Document;
pub(crate) use document::Part;
pub(crate) use tool::Tool;

use crate::finding::{Finding, Location};
use crate::rules::Rule;

/// One server's tools, in the order listed.
#[derive(Clone)]
pub(crate) struct Catalog {
    pub server: String,
    pub tools: Vec<Tool>,
    pub instructions: Option<String>,
    /// Which of `prompts` and `resources` the server has some of.
    pub guides: Vec<&'static str>,
    /// The client that uses it loads its tools only when the model searches for them.
    pub deferred: bool,
    pub origin: Origin,
}

/// What a server can offer, beside instructions, to say how its tools are meant to be used.
const GUIDES: [&str; 2] = ["prompts", "resources"];

#[derive(Clone)]
pub(crate) enum Origin {
    Saved(Document),
    /// A running server: its entry in a client config, or else a name in place of a path.
    Live(Location),
}

impl Catalog {
    pub(crate) fn document(&self) -> Option<&Document> {
        match &self.origin {
            Origin::Saved(document) => Some(document),
            Origin::Live(_) => None,
        }
    }

    pub(crate) fn is_overlay(&self) -> bool {
        self.document()
            .is_some_and(|file| file.provenance.is_some())
    }

    pub(crate) fn locate(&self, part: Part) -> Location {
        match &self.origin {
            Origin::Saved(document) => document.locate(part),
            Origin::Live(location) => location.clone(),
        }
    }

    /// A finding that points at `part`.
    pub(crate) fn finding(&self, rule: Rule, part: Part, message: String) -> Finding {
        let envelope = self.document().map(|document| document.envelope);
        Finding {
            pointer: Some(envelope.unwrap_or_default().pointer(part)),
            ..Finding::new(rule, self.locate(part), message)
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.tools.iter().map(Tool::name)
    }

    pub(crate) fn tokens(&self) -> u64 {
        self.tools.iter().map(Tool::tokens).sum()
    }

    /// Locks and overlays know a tool by its name.
    fn require_unique_names(&self) -> Result<()> {
        match self.names().duplicates().next() {
            Some(name) => bail!("`{}` lists two tools named `{name}`", self.server),
            None => Ok(()),
        }
    }
}

/// Refuses a lock or overlay of a format that this release does not know.
fn require_format(version: Option<&serde_json::Value>, known: u64) -> Result<()> {
    match version.and_then(serde_json::Value::as_u64) {
        Some(version) if version > known => bail!(
            "it has format version {version}, and this prefixlint reads up to {known}: upgrade prefixlint"
        ),
        Some(_) => Ok(()),
        None => bail!("it has no format `version`"),
    }
}

//! The catalog branch of the pipeline. It reads files, and never starts a server.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::Options;
use crate::cache::Step;
use crate::catalog::client_config::ClientConfig;
use crate::catalog::lock::{self, Lock};
use crate::catalog::sniff::{CatalogKind, kind};
use crate::catalog::table::TABLE;
use crate::catalog::{Catalog, Part, Tool, saved};
use crate::checks::catalog::{self as checks, Seen, recorded};
use crate::config::Config;
use crate::finding::Finding;
use crate::input::{InputFile, Project};
use crate::os::paths;
use crate::outcome::{Outcome, Skipped, StableContent};
use crate::prompt::Layer;

/// Whether a walk should keep a file of this name.
pub(super) fn is_candidate(path: &Path) -> bool {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("json" | "jsonc") => true,
        Some("toml") => TABLE.client(path).is_some(),
        _ => path.ends_with(lock::FILE_NAME),
    }
}

/// Whether this file is a catalog or a client config rather than a recording. It is quick, and does
/// not consume standard input.
pub(super) fn claims(project: &Project, file: &InputFile) -> bool {
    !file.in_tests && kind(project, file).is_some()
}

pub(super) fn examine(
    project: &Project,
    files: &[InputFile],
    config: &Config,
    options: Options,
) -> Outcome {
    let mut outcome = Outcome::default();
    let mut locks = Locks::new(project, config);
    let mut catalogs = Vec::new();
    for file in files {
        let path = &file.path;
        let text = || project.read_text(path);
        let mut read = || -> Result<()> {
            match kind(project, file) {
                Some(CatalogKind::Catalog) => catalogs.push((file, saved::parse(path, &text()?)?)),
                Some(CatalogKind::ClientConfig) => {
                    let servers = ClientConfig::parse(path, text()?)?;
                    outcome.findings.extend(checks::static_secrets(&servers));
                }
                Some(CatalogKind::Lock) | None => drop(locks.nearest(path)),
            }
            Ok(())
        };
        match read() {
            Ok(()) => outcome.catalogs += 1,
            Err(error) => outcome.skipped.push(Skipped {
                fatal: file.named,
                ..Skipped::warning(path, format!("{error:#}"))
            }),
        }
    }
    for (file, catalog) in &catalogs {
        let findings = &mut outcome.findings;
        findings.extend(checks::design(catalog));
        findings.extend(checks::too_large(&[catalog]));
        findings.extend(checks::volatile_text(catalog, Seen::Once));
        if catalog.document().is_some_and(|document| document.partial) {
            let reason = "it holds one page of a longer list; `catalog list --out` saves them all";
            outcome.skipped.push(Skipped::warning(&file.path, reason));
        } else if let Some(lock) = locks.nearest(&file.path) {
            findings.extend(drift(project, &lock, file, catalog));
        }
        if options.changed.is_some() {
            outcome.stable_content.extend(stable_content(catalog));
        }
    }
    for [first, second] in catalogs.iter().array_combinations() {
        if are_used_together(first, second) {
            outcome
                .findings
                .extend(checks::name_clashes(&first.1, &second.1));
        }
    }
    outcome.skipped.extend(locks.failures);
    outcome
}

/// Applies the catalog rules to one stream of recorded requests.
pub(super) struct StreamChecks<'a> {
    locks: Locks<'a>,
    /// The recording being read, and the lock that applies to it.
    current: Option<(Arc<Path>, Option<Rc<Lock>>)>,
    tool_list: recorded::ToolList,
    payloads: recorded::Payloads,
    drift: recorded::Drift,
}

impl<'a> StreamChecks<'a> {
    pub(super) fn new(project: &'a Project<'a>, config: &'a Config) -> Self {
        Self {
            locks: Locks::new(project, config),
            current: None,
            tool_list: recorded::ToolList::default(),
            payloads: recorded::Payloads::default(),
            drift: recorded::Drift::default(),
        }
    }

    pub(super) fn observe(&mut self, step: &Step) {
        let Some(request) = step.simulated() else {
            return;
        };
        self.tool_list.observe(request);
        self.payloads.observe(step, request);
        if request.prompt().has_tools {
            let path = &step.origin.path;
            self.current.take_if(|(current, _)| current != path);
            let find = || (path.clone(), self.locks.nearest(path));
            if let (_, Some(lock)) = self.current.get_or_insert_with(find) {
                self.drift.observe(lock, request, step.dropped);
            }
        }
    }

    /// Adds its findings to the outcome of the stream.
    pub(super) fn finish(self, outcome: &mut Outcome) {
        outcome.findings.extend(self.tool_list.finding());
        outcome
            .findings
            .extend(self.payloads.findings(outcome.requests));
        outcome.findings.extend(self.drift.findings());
        // A damaged lock that is among the files being checked is reported as one of them.
        let files = &self.locks.project.files;
        let is_unreported = |failure: &Skipped| files.iter().all(|file| file.path != failure.path);
        outcome
            .skipped
            .extend(self.locks.failures.into_iter().filter(is_unreported));
    }
}

/// Finds the lock that applies to a file, and reads each lock once.
struct Locks<'a> {
    project: &'a Project<'a>,
    root: &'a Path,
    read: BTreeMap<PathBuf, Option<Rc<Lock>>>,
    failures: Vec<Skipped>,
}

impl<'a> Locks<'a> {
    fn new(project: &'a Project<'a>, config: &'a Config) -> Self {
        Self {
            project,
            root: &config.root,
            read: BTreeMap::new(),
            failures: Vec::new(),
        }
    }

    /// The lock beside `file` or in a folder above it, or else the project's.
    fn nearest(&mut self, file: &Path) -> Option<Rc<Lock>> {
        let folders = file.ancestors().skip(1).chain([Path::new(""), self.root]);
        let mut candidates = folders.map(|folder| paths::tidy(&folder.join(lock::FILE_NAME)));
        let path = candidates.find(|path| self.project.store.entry(path).is_ok())?;
        let read = |path: &PathBuf| {
            let text = self.project.read_text(path).map_err(Into::into);
            let lock = text.and_then(|text| Lock::parse(path, text));
            let fail = |error| {
                self.failures
                    .push(Skipped::failure(path, format!("{error:#}")))
            };
            lock.map(Rc::new).map_err(fail).ok()
        };
        self.read.entry(path).or_insert_with_key(read).clone()
    }
}

fn drift(project: &Project, lock: &Lock, file: &InputFile, catalog: &Catalog) -> Vec<Finding> {
    let Some(server) = lock.server_of(catalog) else {
        return Vec::new();
    };
    // An overlay differs on purpose, and a folder may keep old copies beside the locked file.
    let source = lock
        .source(server)
        .filter(|source| project.store.entry(source).is_ok());
    let is_covered = lock.is_from(server, catalog)
        || (!catalog.is_overlay() && (file.named || source.is_none()));
    match is_covered {
        true => checks::drift(lock, server, catalog),
        false => Vec::new(),
    }
}

/// Nothing in two files says that one client loads both. Naming them does; so does keeping two
/// servers' catalogs in one folder, unless they look like versions of one server.
fn are_used_together(first: &(&InputFile, Catalog), second: &(&InputFile, Catalog)) -> bool {
    let ((one_file, one), (other_file, other)) = (first, second);
    let shared = || {
        let by_name = other.tools.iter().into_group_map_by(|tool| tool.name());
        let namesakes = |tool: &Tool| by_name.get(tool.name()).into_iter().flatten().copied();
        let pairs = one
            .tools
            .iter()
            .flat_map(|a| namesakes(a).map(move |b| (a, b)));
        pairs.collect_vec()
    };
    let are_versions = || {
        let shared = shared();
        let is_copied = shared
            .iter()
            .any(|(a, b)| a.description() == b.description());
        let is_most = shared.len() * 2 > one.tools.len().min(other.tools.len());
        one.server == other.server || (is_most && (shared.len() > 2 || is_copied))
    };
    if one_file.named && other_file.named && !one.is_overlay() && !other.is_overlay() {
        return true;
    }
    one_file.path.parent() == other_file.path.parent()
        && one.tools.iter().chain(&other.tools).all(Tool::is_mcp)
        && !are_versions()
}

fn stable_content(catalog: &Catalog) -> Vec<StableContent> {
    let loaded = catalog
        .tools
        .iter()
        .enumerate()
        .filter(|(_, tool)| !tool.is_deferred());
    let tools =
        loaded.map(|(index, tool)| (catalog.locate(Part::Tool(index, "")), tool.rendered()));
    let instructions = catalog.instructions.iter();
    let instructions = instructions.map(|text| (catalog.locate(Part::Instructions), text.clone()));
    let layers = [
        (Layer::Tools, tools.collect_vec()),
        (Layer::System, instructions.collect_vec()),
    ];
    let content = |(layer, pieces)| StableContent {
        identity: format!("catalog {}", catalog.server),
        layer,
        pieces,
    };
    let filled = layers.into_iter().filter(|(_, pieces)| !pieces.is_empty());
    filled.map(content).collect()
}

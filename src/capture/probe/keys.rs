//! Leaves the program no key with which a client that was not redirected could spend money.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::Write;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::Deserialize;
use tempfile::{NamedTempFile, TempPath};
use tokio::process::Command;

use crate::capture::dotenv::Variable;
use crate::capture::loopback::Listener;
use crate::rules;

const PLACEHOLDER: &str = "prefixlint-placeholder";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    names: Vec<String>,
    values: Vec<String>,
    emptied: Vec<String>,
    clouds: Vec<Cloud>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cloud {
    keys: Vec<String>,
    removed: Vec<String>,
    files: BTreeMap<String, String>,
    switches: BTreeMap<String, String>,
    defaults: BTreeMap<String, String>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| rules::load("capture/keys.toml"));

/// The made-up credentials that every run is given.
#[derive(Default)]
pub(super) struct Keys {
    /// `None` removes the variable.
    changes: BTreeMap<String, Option<OsString>>,
    /// The variables that held something of the user's.
    pub replaced: BTreeSet<String>,
    /// Deleted when this is dropped.
    files: Vec<TempPath>,
}

impl Keys {
    /// The variables in `kept` are left as they are.
    pub(super) fn new(
        dotenv: &[Variable],
        listeners: &[Listener],
        kept: &[String],
    ) -> Result<Self> {
        let as_text = |text: OsString| text.to_string_lossy().into_owned();
        let inherited = std::env::vars_os().map(|(name, value)| (as_text(name), as_text(value)));
        let loaded = dotenv.iter().map(|it| (it.name.clone(), it.value.clone()));
        let own: Vec<_> = inherited
            .chain(loaded)
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let is_set = |name: &str| own.iter().any(|(own, _)| own == name);

        let mut keys = Self::default();
        let (names, values) = (rules::any_of(&TABLE.names), rules::any_of(&TABLE.values));
        for (name, value) in &own {
            if TABLE.emptied.contains(name) {
                keys.set(name, "");
            } else if names.is_match(name) || values.is_match(value) {
                keys.set(name, PLACEHOLDER);
            }
        }
        for name in listeners
            .iter()
            .flat_map(|listener| &listener.upstream.provider.key_variable)
        {
            keys.set(name, PLACEHOLDER);
        }
        for cloud in &TABLE.clouds {
            // One credential is of no use without the others.
            if cloud.credentials().any(|name| kept.contains(name)) {
                keys.changes
                    .retain(|name, _| !cloud.credentials().any(|own| own == name));
            } else {
                keys.make_up(cloud, dotenv, listeners)?;
            }
        }
        keys.changes.retain(|name, _| !kept.contains(name));
        let changed = keys.changes.keys().filter(|name| is_set(name));
        keys.replaced = changed.cloned().collect();

        let is_made_up = |cloud: &&Cloud| !cloud.credentials().any(|name| kept.contains(name));
        for cloud in TABLE.clouds.iter().filter(is_made_up) {
            let defaults = cloud.defaults.iter().filter(|(name, _)| !is_set(name));
            for (name, value) in defaults.chain(&cloud.switches) {
                if !kept.contains(name) {
                    keys.set(name, value);
                }
            }
        }
        Ok(keys)
    }

    pub(super) fn give_to(&self, command: &mut Command) {
        for (name, value) in &self.changes {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    fn make_up(
        &mut self,
        cloud: &Cloud,
        dotenv: &[Variable],
        listeners: &[Listener],
    ) -> Result<()> {
        for name in &cloud.keys {
            self.set(name, PLACEHOLDER);
        }
        for name in &cloud.removed {
            // A `.env` loader would set a removed variable again, so one that such a file names
            // keeps a placeholder.
            if !dotenv.iter().any(|setting| setting.name == *name) {
                self.changes.insert(name.clone(), None);
            }
        }
        let stand_in = listeners.first().map(Listener::origin).unwrap_or_default();
        for (name, template) in &cloud.files {
            let content = template.replace("{stand-in}", &stand_in);
            let write = || {
                let mut file = NamedTempFile::with_suffix(".json")?;
                file.write_all(content.as_bytes())?;
                std::io::Result::Ok(file.into_temp_path())
            };
            let path = write().context("cannot write made-up credentials to a temporary file")?;
            self.set(name, path.as_os_str());
            self.files.push(path);
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.changes.insert(name.to_owned(), Some(value.into()));
    }
}

impl Cloud {
    fn credentials(&self) -> impl Iterator<Item = &String> {
        let given = self.keys.iter().chain(self.files.keys());
        given.chain(&self.removed)
    }
}

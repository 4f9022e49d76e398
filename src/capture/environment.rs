//! The command that runs the user's program, with an environment that sends its SDKs to loopback.

use std::ffi::OsString;
use std::fs::File;

use anyhow::{Context, Result};
use itertools::Itertools;
use tokio::process::Command;

use super::loopback::{Door, HOST};
use super::table::CLIENTS;
use crate::{rules, text};

const PLACEHOLDER_KEY: &str = "prefixlint-placeholder";
const PROXY_EXEMPTIONS: [&str; 2] = ["NO_PROXY", "no_proxy"];
/// Files from which programs commonly fill in the variables that are not set.
const DOTENV_FILES: [&str; 3] = [".env", ".env.local", ".env.development"];

pub(super) fn redirected(words: &[OsString], doors: &[Door]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("name a program after `--`")?;
    let mut command = Command::new(program);
    command.args(arguments);
    for door in doors {
        for variable in &door.upstream.variables {
            command.env(variable, door.base_url());
        }
    }
    for variable in &CLIENTS.proxy_variables {
        command.env_remove(variable);
    }
    let exempt = PROXY_EXEMPTIONS.iter().flat_map(std::env::var);
    let exempt = exempt.filter(|hosts| !hosts.is_empty()).unique().join(",");
    let exempt = match exempt.as_str() {
        // It means every host only where it stands alone.
        "*" => exempt,
        "" => HOST.to_string(),
        _ => format!("{exempt},{HOST}"),
    };
    command.envs(PROXY_EXEMPTIONS.map(|name| (name, &exempt)));
    Ok(command)
}

/// Leaves the program no key with which a client that was not redirected could spend money.
pub(super) fn replace_keys(command: &mut Command, doors: &[Door]) {
    let (names, values) = (
        rules::any_of(&CLIENTS.key_names),
        rules::any_of(&CLIENTS.key_values),
    );
    let as_text = |text: OsString| text.to_string_lossy().into_owned();
    let inherited = std::env::vars_os().map(|(name, value)| (as_text(name), as_text(value)));
    let loaded = dotenv_settings().map(|setting| (setting.name, setting.value));
    for (name, value) in inherited.chain(loaded) {
        if CLIENTS.header_variables.contains(&name) {
            command.env(name, "");
        } else if !value.is_empty() && (names.is_match(&name) || values.is_match(&value)) {
            command.env(name, PLACEHOLDER_KEY);
        }
    }
    let redirected = doors
        .iter()
        .flat_map(|door| &door.upstream.variables)
        .collect_vec();
    for provider in &CLIENTS.providers {
        if provider
            .url_variables
            .iter()
            .any(|name| redirected.contains(&&name.as_str()))
        {
            command.env(&provider.key_variable, PLACEHOLDER_KEY);
        }
    }
}

pub(super) struct DotenvSetting {
    pub file: &'static str,
    pub name: String,
    pub value: String,
}

/// What the program may load for itself. A variable that is set already wins over these.
pub(super) fn dotenv_settings() -> impl Iterator<Item = DotenvSetting> {
    DOTENV_FILES.into_iter().flat_map(|file| {
        let text = File::open(file).and_then(text::read).unwrap_or_default();
        let setting = |line: &str| {
            let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
            let name = name.trim();
            let is_name = name
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '_');
            (is_name && !name.is_empty()).then(|| DotenvSetting {
                file,
                name: name.to_owned(),
                value: value.trim().trim_matches(['"', '\'']).to_owned(),
            })
        };
        text.lines().filter_map(setting).collect_vec()
    })
}

//! The command that runs the user's program, with an environment that sends its SDKs to loopback.

use std::ffi::OsStr;

use anyhow::{Context, Result};
use itertools::Itertools;
use tokio::process::Command;

use super::dotenv::Variable;
use super::loopback::{HOST, Listener};
use super::table::CLIENTS;
use crate::os::process;

const PROXY_EXEMPTIONS: [&str; 2] = ["NO_PROXY", "no_proxy"];

/// The variables in `kept` are left as they are.
pub(super) fn redirected(
    command_line: &[impl AsRef<OsStr>],
    listeners: &[Listener],
    dotenv: &[Variable],
    kept: &[String],
) -> Result<Command> {
    let (program, arguments) = command_line
        .split_first()
        .context("name a program after `--`")?;
    let mut command = process::command(program);
    command.args(arguments);
    for listener in listeners {
        for variable in &listener.upstream.variables {
            command.env(variable, listener.base_url());
        }
        let is_chosen = |name: &String| {
            kept.contains(name)
                || std::env::var_os(name).is_some()
                || dotenv.iter().any(|setting| setting.name == *name)
        };
        // With a gateway the client is off its vendor's host in production too.
        let switches = listener.upstream.provider.restores.iter();
        command.envs(switches.filter(|(name, _)| listener.upstream.is_default && !is_chosen(name)));
    }
    for variable in &CLIENTS.proxy_variables {
        command.env_remove(variable);
    }
    let exempt = PROXY_EXEMPTIONS.iter().flat_map(std::env::var);
    let exempt = exempt.filter(|hosts| !hosts.is_empty()).unique().join(",");
    let exempt = match exempt.as_str() {
        // It means every host only where it stands alone.
        "*" => exempt,
        "" => format!("{HOST},localhost"),
        _ => format!("{exempt},{HOST},localhost"),
    };
    command.envs(PROXY_EXEMPTIONS.map(|name| (name, &exempt)));
    Ok(command)
}

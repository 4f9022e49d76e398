//! Runs a program through a proxy that records its model calls.

mod log;
mod program;
mod proxy;
mod signing;

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use itertools::Itertools;
use reqwest::Url;

use super::dotenv::{self, Variable};
use super::environment;
use super::loopback::Listener;
use super::upstream::Upstream;
use crate::os::{http, process};
use log::Log;
pub(crate) use log::Totals;
use proxy::Proxy;
use signing::Signer;

pub(crate) struct Recorder<'a> {
    command: &'a [OsString],
    kept: &'a [String],
    dotenv: Vec<Variable>,
    upstreams: Vec<(Upstream, Option<Signer>)>,
    log: Arc<Log>,
    /// Why Bedrock's clients are left to call it directly.
    pub without_bedrock: Option<String>,
}

impl<'a> Recorder<'a> {
    /// `chosen` takes the place of every provider, and the variables in `kept` are left as they are.
    pub(crate) fn new(
        command: &'a [OsString],
        out: &Path,
        chosen: Option<&Url>,
        kept: &'a [String],
    ) -> Result<Self> {
        let dotenv = dotenv::settings(command);
        let (mut upstreams, mut without_bedrock) = (Vec::new(), None);
        for mut upstream in Upstream::to_record(chosen, kept)? {
            let is_signed = upstream.provider.signed_in.is_some();
            match is_signed.then(|| Signer::new(&upstream)).transpose() {
                Ok(signer) => {
                    if is_signed {
                        upstream.mount = signing::secret_mount()?;
                    }
                    refuse_hidden_gateway(&upstream, &dotenv)?;
                    upstreams.push((upstream, signer));
                }
                Err(reason) => without_bedrock = Some(reason.to_string()),
            }
        }
        Ok(Self {
            command,
            kept,
            dotenv,
            upstreams,
            log: Arc::new(Log::open(out)?),
            without_bedrock,
        })
    }

    /// The only hosts that requests are forwarded to.
    pub(crate) fn origins(&self) -> Vec<String> {
        let origins = self.upstreams.iter().map(|(upstream, _)| {
            let origin = http::origin(&upstream.base);
            match &upstream.provider.signed_in {
                Some(region) if upstream.is_default => origin.replace(region, "REGION"),
                _ => origin,
            }
        });
        origins.unique().collect()
    }

    /// Gives the program's exit status, as a shell would.
    pub(crate) fn run(self) -> Result<(u8, Totals)> {
        let runtime = process::runtime()?;
        let status = runtime.block_on(async {
            let mut listeners = Vec::new();
            for (upstream, signer) in self.upstreams {
                let proxy = Proxy::new(signer, Arc::clone(&self.log));
                listeners
                    .push(Listener::open(upstream, move |call| proxy.clone().forward(call)).await?);
            }
            let command =
                environment::redirected(self.command, &listeners, &self.dotenv, self.kept)?;
            program::run(command).await
        })?;
        // This drops the calls that are still open, which writes their lines.
        runtime.shutdown_background();
        Ok((status, self.log.totals()))
    }
}

/// The proxy's variables win over a `.env` file's, so a gateway's key would go to the provider.
fn refuse_hidden_gateway(upstream: &Upstream, dotenv: &[Variable]) -> Result<()> {
    let is_overridden = |setting: &&Variable| {
        let is_read = upstream.variables.contains(&setting.name.as_str())
            || upstream.provider.general_variable.as_ref() == Some(&setting.name);
        upstream.is_default
            && is_read
            && !Url::parse(&setting.value).is_ok_and(|url| url.origin() == upstream.base.origin())
    };
    if let Some(setting) = dotenv.iter().find(is_overridden) {
        bail!(
            "{} sets {}, so the program's key may not be meant for the provider itself\n\
             export that variable, or pass --upstream, to say where its calls should go",
            setting.file.display(),
            setting.name
        );
    }
    Ok(())
}

//! The arguments that say where a catalog comes from.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgGroup, Args};
use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use crate::catalog::client_config::{self, ClientConfig};
use crate::catalog::lock::Scope;
use crate::catalog::mcp::{Client, Server, Transport};
use crate::catalog::{Catalog, saved};
use crate::os::{http, process};
use crate::text::humanize;

/// Servers are slow to start, but mostly wait.
const AT_ONCE: usize = 4;
/// A clock that counts seconds shows a new value after this long.
const BETWEEN_STARTS: Duration = Duration::from_millis(1100);

#[derive(Args)]
#[command(next_help_heading = "Server")]
pub(super) struct ServerArguments {
    /// A Streamable HTTP server
    #[arg(long, group = "source")]
    url: Option<String>,

    /// Send the token in this environment variable as `Authorization: Bearer …`
    #[arg(long, value_name = "VARIABLE", conflicts_with_all = ["config", "command"])]
    bearer_env: Option<String>,

    /// Send this header, with the value of this environment variable
    #[arg(long, value_name = "HEADER=VARIABLE", conflicts_with_all = ["config", "command"])]
    header_env: Vec<String>,

    /// The servers in an MCP client's config, such as .mcp.json; they are started
    #[arg(long, value_name = "FILE", group = "source")]
    config: Option<PathBuf>,

    /// Only this server of the config
    #[arg(long, value_name = "NAME", conflicts_with_all = ["url", "command"])]
    server: Vec<String>,

    /// How long to wait for a server's answers
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub timeout: Duration,

    /// After `--`: the command that starts a stdio server
    #[arg(last = true, value_name = "COMMAND", group = "source")]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration> {
    const DAY: f64 = 86_400.0;
    let seconds: f64 = text.parse()?;
    ensure!(
        seconds > 0.0 && seconds <= DAY,
        "give more than 0 and at most {DAY}"
    );
    Ok(Duration::from_secs_f64(seconds))
}

impl ServerArguments {
    fn servers(&self) -> Result<Vec<Server>> {
        if let Some(path) = &self.config {
            return super::load(path, |path, text| {
                ClientConfig::parse(path, text)?.servers(&self.server)
            });
        }
        let transport = match (&self.url, self.command.split_first()) {
            (Some(url), _) => Transport::Http {
                url: http::parse_url(url)?,
                headers: self.headers()?,
            },
            (None, Some((program, arguments))) => Transport::Stdio {
                program: program.clone(),
                arguments: arguments.to_vec(),
                environment: Vec::new(),
                folder: None,
            },
            (None, None) => bail!("name a server with `-- COMMAND`, --url or --config"),
        };
        Ok(vec![Server::new(transport)])
    }

    pub(super) fn only_server(&self) -> Result<Server> {
        self.servers()?
            .into_iter()
            .exactly_one()
            .or_else(|servers| {
                let names = humanize::quoted_list(servers.map(|server| server.label()));
                bail!("an overlay is for one server: choose among {names} with --server")
            })
    }

    fn headers(&self) -> Result<Vec<(String, String)>> {
        let header = |given: &String| {
            let (name, variable) = given
                .split_once('=')
                .context("--header-env takes HEADER=VARIABLE")?;
            let value = client_config::variable_named_by("--header-env", variable)?;
            Ok((name.to_owned(), value))
        };
        let bearer = |variable: &String| client_config::bearer("--bearer-env", variable);
        let headers = self.header_env.iter().map(header);
        headers.chain(self.bearer_env.iter().map(bearer)).collect()
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true))]
pub(super) struct Target {
    /// A saved `tools/list` result or array of tools; `-` is standard input
    #[arg(value_name = "FILE", group = "source", conflicts_with_all = ["server", "bearer_env", "header_env"])]
    file: Option<PathBuf>,

    #[command(flatten)]
    servers: ServerArguments,
}

impl Target {
    pub(super) fn catalogs(&self) -> Result<Vec<Catalog>> {
        match &self.file {
            Some(path) => Ok(vec![read(path)?]),
            None => self.for_each_server(async |mut client| client.fetch().await),
        }
    }

    pub(super) fn only_catalog(&self) -> Result<Catalog> {
        match &self.file {
            Some(path) => read(path),
            None => process::block_on(
                Client::new(&self.servers.only_server()?, self.servers.timeout).fetch(),
            ),
        }
    }

    /// Each catalog, and what its server lists when it is started again.
    pub(super) fn catalogs_twice(&self) -> Result<Vec<(Catalog, Option<Catalog>)>> {
        match &self.file {
            Some(path) => Ok(vec![(read(path)?, None)]),
            None => self.for_each_server(async |mut client| {
                let first = client.fetch().await?;
                tokio::time::sleep(BETWEEN_STARTS).await;
                Ok((first, Some(client.fetch().await?)))
            }),
        }
    }

    fn for_each_server<T>(&self, work: impl AsyncFn(Client) -> Result<T>) -> Result<Vec<T>> {
        let servers = self.servers.servers()?;
        let clients = servers
            .iter()
            .map(|server| Client::new(server, self.servers.timeout));
        process::block_on(
            stream::iter(clients)
                .map(|client| work(client))
                .buffered(AT_ONCE)
                .try_collect(),
        )
    }

    pub(super) fn client_config(&self) -> Result<Option<ClientConfig>> {
        let path = self.servers.config.as_ref().filter(|path| path.is_file());
        path.map(|path| super::load(path, ClientConfig::parse))
            .transpose()
    }

    pub(super) fn scope(&self) -> Scope {
        match (&self.servers.config, self.servers.server.is_empty()) {
            (None, _) => Scope::Unnamed,
            (Some(_), true) => Scope::AllServers,
            (Some(_), false) => Scope::NamedServers,
        }
    }

    pub(super) fn refuse_to_overwrite(&self, output: &Path) -> Result<()> {
        let output = output.canonicalize().ok();
        for input in self.file.iter().chain(&self.servers.config) {
            ensure!(
                output.is_none() || input.canonicalize().ok() != output,
                "--out would overwrite {}, which is the input",
                input.display()
            );
        }
        Ok(())
    }
}

pub(super) fn read(path: &Path) -> Result<Catalog> {
    super::load(path, |path, text| {
        let catalog = saved::parse(path, &text)?;
        ensure!(
            catalog.document().is_none_or(|document| !document.partial),
            "it holds one page of a longer list (it has a `nextCursor`); `catalog list --out` on the server saves them all"
        );
        Ok(catalog)
    })
}

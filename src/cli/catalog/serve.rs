//! `prefixlint catalog serve`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args};

use super::target::{self, ServerArguments};
use crate::catalog::lock::{self, Lock};
use crate::catalog::mcp::{Proxy, Stale};
use crate::catalog::overlay::Overlay;
use crate::cli::Status;
use crate::cli::output::print_warning;
use crate::config::Config;
use crate::input::STANDARD_INPUT;
use crate::os::process;

#[derive(Args)]
#[command(
    override_usage = "prefixlint catalog serve [OPTIONS] FILE <--url URL | --config FILE | -- COMMAND...>"
)]
#[command(group = ArgGroup::new("source").required(true))]
pub(super) struct Arguments {
    /// An overlay from `catalog slim`, or a catalog from `catalog list --out`
    #[arg(value_name = "FILE")]
    overlay: PathBuf,

    /// The lock whose order to serve [default: the prefixlint.lock nearest to FILE]
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,

    /// List no tools while the server differs from the overlay, instead of passing its own
    /// definitions through
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    server: ServerArguments,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let path = &arguments.overlay;
    ensure!(
        path != STANDARD_INPUT,
        "the overlay must be a file: standard input carries the session"
    );
    let catalog = target::read(path)?;
    let lock = arguments.lock()?.unwrap_or_default();
    let server = lock.server_of(&catalog);
    ensure!(
        server.is_some() || arguments.lock.is_none(),
        "{} does not lock these tools",
        lock.path.display()
    );
    let entries = server
        .map(|server| lock.entries(server))
        .unwrap_or_default();
    let order: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
    let overlay = Overlay::new(&catalog, &order)
        .with_context(|| format!("cannot serve {}", path.display()))?;

    let command = if catalog.is_overlay() { "slim" } else { "list" };
    let file = path.to_string_lossy();
    let command_line = ["prefixlint", "catalog", command, "--out", &file].into_iter();
    let command_line = command_line.chain(overlay.options().iter().map(String::as_str));
    let proxy = Proxy {
        server: &arguments.server.only_server()?,
        overlay: &overlay,
        stale: if arguments.strict {
            Stale::Refuse
        } else {
            Stale::PassThrough
        },
        // The server's own arguments can hold keys.
        rebuild: &format!(
            "run `{}` with the same server arguments",
            shlex::try_join(command_line)?
        ),
        time_limit: arguments.server.timeout,
        warn: print_warning,
    };
    process::block_on(proxy.run())?;
    Ok(Status::Clean.into())
}

impl Arguments {
    /// A client starts its servers in any folder, so the search begins at the overlay.
    fn lock(&self) -> Result<Option<Lock>> {
        if let Some(path) = &self.lock {
            return super::load(path, Lock::parse).map(Some);
        }
        let overlay = std::path::absolute(&self.overlay)?;
        let mut beside = overlay
            .ancestors()
            .map(|folder| folder.join(lock::FILE_NAME));
        match beside.find(|path| path.is_file()) {
            Some(path) => super::load_lock(&path),
            None => super::load_lock(&super::default_lock(&Config::discover()?)),
        }
    }
}

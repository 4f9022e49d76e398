//! `prefixlint catalog`

mod list;
mod lock;
mod serve;
mod slim;
mod target;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde::Serialize;

use crate::catalog::lock::{FILE_NAME, Lock};
use crate::catalog::saved::LARGEST_FILE;
use crate::config::Config;
use crate::input::STANDARD_INPUT;
use crate::os::atomic;
use crate::report::json::write_document;
use crate::text;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show what each server and tool costs, and what differs between two starts
    List(list::Arguments),
    /// Record the tools and their order in prefixlint.lock, or check them against it
    Lock(lock::Arguments),
    /// Write a smaller catalog that accepts the same calls
    Slim(slim::Arguments),
    /// Stand in front of a server, and serve a slimmed catalog in the lock's order
    Serve(serve::Arguments),
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    match arguments.command {
        Command::List(arguments) => list::run(arguments),
        Command::Lock(arguments) => lock::run(arguments),
        Command::Slim(arguments) => slim::run(arguments),
        Command::Serve(arguments) => serve::run(arguments),
    }
}

/// Reads a file, or standard input for `-`, and says which one if that or `parse` fails.
fn load<T>(path: &Path, parse: impl FnOnce(&Path, String) -> Result<T>) -> Result<T> {
    let read = || {
        let bytes: Box<dyn Read> = match path == Path::new(STANDARD_INPUT) {
            true => Box::new(std::io::stdin()),
            false => Box::new(File::open(path)?),
        };
        let mut bytes = bytes.take(LARGEST_FILE);
        let text = text::read(&mut bytes)?;
        ensure!(
            bytes.limit() > 0,
            "it is larger than {} MB",
            LARGEST_FILE >> 20
        );
        parse(path, text)
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

fn save(path: &Path, document: &impl Serialize) -> Result<()> {
    let mut bytes = Vec::new();
    write_document(&mut bytes, document)
        .and_then(|()| atomic::write(path, &bytes))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// The project's lock: beside its config, or else in the working directory.
fn default_lock(config: &Config) -> PathBuf {
    match std::env::current_dir().is_ok_and(|here| here == config.root) {
        true => PathBuf::from(FILE_NAME),
        false => config.root.join(FILE_NAME),
    }
}

fn load_lock(path: &Path) -> Result<Option<Lock>> {
    path.exists().then(|| load(path, Lock::parse)).transpose()
}

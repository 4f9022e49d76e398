//! Finds the repository, and runs git in it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::os::paths;

#[derive(Clone)]
pub(super) struct Repository {
    top: PathBuf,
    working_directory: PathBuf,
}

impl Repository {
    pub(super) fn discover() -> Result<Self> {
        let way_up = run(git_here().args(["rev-parse", "--show-cdup"]))
            .context("`--base` and `--staged` need a git repository")?;
        let Some(way_up) = way_up.strip_suffix(b"\n") else {
            bail!("`--base` and `--staged` must be run in a git work tree");
        };
        let working_directory = env::current_dir().context("cannot tell the working directory")?;
        Ok(Self {
            top: paths::tidy(&working_directory.join(path_from(way_up))),
            working_directory,
        })
    }

    /// The path from the top of the repository, or `None` for a place outside it.
    pub(super) fn locate(&self, path: &Path) -> Option<PathBuf> {
        self.locate_as_spelled(path)
            .or_else(|| self.locate_through_links(path))
    }

    pub(super) fn locate_as_spelled(&self, path: &Path) -> Option<PathBuf> {
        let absolute = paths::tidy(&self.working_directory.join(path));
        absolute.strip_prefix(&self.top).ok().map(Path::to_owned)
    }

    pub(super) fn absolute(&self, from_top: &Path) -> PathBuf {
        self.top.join(from_top)
    }

    /// The same, for the place that the symbolic links on disk lead to.
    pub(super) fn locate_through_links(&self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        let inside = real.strip_prefix(self.top.canonicalize().ok()?);
        inside.ok().map(Path::to_owned)
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.top).args(arguments);
        command.env("GIT_OPTIONAL_LOCKS", "0");
        command
    }

    pub(super) fn output(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        run(&mut self.command(arguments))
    }

    /// What git prints, or `None` when its exit status says no.
    pub(super) fn answer(&self, arguments: &[&str]) -> Option<String> {
        let output = self.output(arguments).ok()?;
        Some(String::from_utf8_lossy(&output).trim().to_owned())
    }
}

/// The files that git tracks, named from `folder`. There are none where git cannot be asked.
pub(in crate::input) fn tracked_below(folder: &Path) -> Vec<PathBuf> {
    // A repository's config can name a program as its monitor, and `check` runs nobody's code.
    let arguments = ["-c", "core.fsmonitor=false", "ls-files", "-z"];
    let output = run(git_here().current_dir(folder).args(arguments)).unwrap_or_default();
    let names = output.split(|&byte| byte == 0);
    names.filter(|it| !it.is_empty()).map(path_from).collect()
}

/// Git, set to look for the repository around its working directory.
fn git_here() -> Command {
    let mut command = Command::new("git");
    // A linked worktree's hooks get `GIT_DIR`, which alone makes any folder pass for the top.
    if env::var_os("GIT_WORK_TREE").is_none() {
        command.env_remove("GIT_DIR");
    }
    command
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.context("cannot run git")?;
    if !output.status.success() {
        bail!("git: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(output.stdout)
}

#[cfg(unix)]
pub(super) fn path_from(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub(super) fn path_from(bytes: &[u8]) -> PathBuf {
    Path::new(&*String::from_utf8_lossy(bytes))
        .components()
        .collect()
}

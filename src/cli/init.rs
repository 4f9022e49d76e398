//! `prefixlint init`

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::Status;
use super::output::print_plain;
use crate::config::{self, Config};
use crate::gate::baseline::USUAL_NAME;
use crate::input;
use crate::report::printable::printable;

const STARTER: &str = r#"# prefixlint needs no config: remove the `#` from what you want. Paths start at this file's folder.

# exclude = ["examples/", "*_generated.py"]    # as in .gitignore
# recordings = ["tests/cassettes/"]            # check these though ignored, or in a test folder
# baseline = "prefixlint-baseline.json"        # old findings, from `check --write-baseline`
# fail-on = "warning"                          # error, warning, note or never
# per-day = 20000                              # requests a day, for costs in dollars a month

# [rules]                                      # error, warning, note or off
# prefix-edited = "error"

# [per-path-ignores]                           # for recordings, which have no comments
# "logs/load-test/" = ["parallel-cold-start"]
"#;

const SKILL: &str = include_str!("../../skills/prefixlint/SKILL.md");
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Args)]
pub(super) struct Arguments {
    /// Instead, write the skill for coding agents into this folder [default: .agents/skills]
    #[arg(long, value_name = "FOLDER", num_args = 0..=1, default_missing_value = ".agents/skills")]
    skill: Option<PathBuf>,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    if let Some(skills) = arguments.skill {
        return write_skill(&skills.join("prefixlint"));
    }
    let done = write_starter().with_context(|| format!("cannot write {}", config::FILE_NAME))?;
    print_plain(|out| write!(out, "{done}\n\n{}", next_steps()))?;
    Ok(Status::Clean.into())
}

fn write_skill(folder: &Path) -> Result<ExitCode> {
    let path = folder.join("SKILL.md");
    let name = printable(path.display());
    let written = fs::create_dir_all(folder).and_then(|()| write_new(&path, SKILL));
    let done = match written.with_context(|| format!("cannot write {name}"))? {
        true => format!("Wrote {name}."),
        false => format!("{name} already exists, so nothing was written."),
    };
    print_plain(|out| writeln!(out, "{done}"))?;
    Ok(Status::Clean.into())
}

/// Replaces no file, and tells whether it wrote one.
fn write_new(path: &Path, content: &str) -> io::Result<bool> {
    match File::create_new(path) {
        Ok(mut file) => file.write_all(content.as_bytes()).map(|()| true),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error),
    }
}

fn write_starter() -> io::Result<&'static str> {
    // A new file would take precedence over that table, which is as bad as overwriting it.
    if Config::at(Path::new("pyproject.toml")).is_ok() {
        return Ok("pyproject.toml already has [tool.prefixlint], so nothing was written.");
    }
    let here = input::absolute(Path::new("."));
    let done = match Config::discover().is_ok_and(|above| above.root != here) {
        true => {
            "Wrote prefixlint.toml. Runs from this folder will use it, and not the config above."
        }
        false => "Wrote prefixlint.toml.",
    };
    Ok(match write_new(Path::new(config::FILE_NAME), STARTER)? {
        true => done,
        false => "prefixlint.toml already exists, so nothing was written.",
    })
}

fn next_steps() -> String {
    format!(
        "\
In what follows, replace OWNER/prefixlint with the repository that you got prefixlint from.

To stop a commit that breaks the cache, add to .pre-commit-config.yaml:

repos:
  - repo: https://github.com/OWNER/prefixlint
    rev: v{VERSION}
    hooks:
      - id: prefixlint-staged

To fail a pull request that does, save as .github/workflows/prefixlint.yml:

name: prefixlint
on: pull_request
permissions:
  contents: read
jobs:
  prefixlint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: OWNER/prefixlint@v{VERSION}

Both fail only on new findings. To make a plain `prefixlint check` pass as well, run
`prefixlint check --write-baseline {USUAL_NAME}` and set `baseline` in the config.

For a coding agent, run `prefixlint init --skill`.
"
    )
}

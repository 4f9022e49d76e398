//! `prefixlint replay`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;

use super::output::VolumeArguments;
use super::{ConfigArguments, Status, output};
use crate::analysis::{self, Options, Replay};
use crate::config::{self, Config};
use crate::gate::against;
use crate::input::WorkTree;
use crate::report::replay::{self, BillComparison, Format, View};

#[derive(Args)]
pub(super) struct Arguments {
    /// Recordings, or folders of them; `-` reads standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// How to print the replay
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// List every request of a long recording, not only its worst conversations
    #[arg(long)]
    all: bool,

    /// Treat the recordings as one stream, as for rotated logs
    #[arg(long)]
    merge: bool,

    /// Replay the requests as if they had been sent to this model
    #[arg(long, value_name = "ID")]
    model: Option<String>,

    /// Show the recordings beside this older one
    #[arg(long, value_name = "OLD", conflicts_with = "model")]
    against: Option<PathBuf>,

    #[command(flatten)]
    volume: VolumeArguments,

    /// Print no prompt text
    #[arg(long)]
    redact: bool,

    #[command(flatten)]
    config: ConfigArguments,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = arguments.volume.override_in(arguments.config.load()?);
    if let Some(id) = &arguments.model
        && config.models.find(id).is_none()
    {
        let known = config.models.all().map(|model| model.id.as_str());
        return Err(config::unknown_name("model", id, known));
    }
    if let Some(old) = &arguments.against {
        against::keep_apart(old, &arguments.paths)?;
    }
    let mut replay = arguments.replay(&arguments.paths, &config)?;
    let old = arguments.against.as_ref().map(std::slice::from_ref);
    let mut old = old.map(|old| arguments.replay(old, &config)).transpose()?;
    if let Some(old) = &mut old {
        replay.outcome.skipped.append(&mut old.outcome.skipped);
    }
    let empty = [Some(&replay), old.as_ref()]
        .into_iter()
        .flatten()
        .find(|it| it.rows.is_empty());
    if empty.is_none() {
        let view = View {
            replay: &replay,
            comparison: match (&old, &arguments.model) {
                (Some(old), _) => Some(BillComparison::of_recordings(old, &replay)),
                (None, Some(_)) => Some(BillComparison::of_models(&replay)),
                (None, None) => None,
            },
            per_day: config.per_day,
            all_rows: arguments.all,
        };
        let write = |out: &mut dyn Write| replay::write(out, arguments.format, &view);
        if arguments.format == Format::Text {
            output::print_styled(write)
        } else {
            output::print_plain(write)
        }?;
    }
    if output::print_failures(&replay.outcome.skipped) {
        return Ok(Status::Failed.into());
    }
    if let Some(empty) = empty {
        let side = if replay.rows.is_empty() {
            ""
        } else {
            " in the older recording"
        };
        let notices = empty.outcome.notices.join("\n");
        bail!("found no recorded model calls to replay{side}\n{notices}");
    }
    if arguments.model.is_some() && replay.rows.iter().all(|row| row.predicted.is_none()) {
        bail!("`--model` needs whole prompts to replay, and these recordings hold none");
    }
    Ok(Status::Clean.into())
}

impl Arguments {
    fn replay(&self, paths: &[PathBuf], config: &Config) -> Result<Replay> {
        let project = analysis::select(&WorkTree, paths, config)?;
        let options = Options {
            merge: self.merge,
            model: self.model.as_deref(),
            ..Options::default()
        };
        let mut replay = analysis::replay(&project, config, options);
        replay
            .outcome
            .notices
            .extend(analysis::unreadable_folders(&project, paths));
        if self.redact {
            replay.redact();
        }
        if let Some(per_day) = config.per_day {
            per_day.apply(&mut replay.outcome);
        }
        Ok(replay)
    }
}

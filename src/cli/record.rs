//! `prefixlint record`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::Status;
use super::output::{print_error, print_progress};
use crate::capture::record::Recorder;
use crate::os::http;
use crate::text::humanize::{count, list};

#[derive(Args)]
pub(super) struct Arguments {
    /// The JSON Lines file to append each model call to
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// Forward to this base URL [default: the one in the SDK's variable, or the provider's own]
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,

    /// Leave this base URL variable as it is, so that its client is not recorded; may be repeated
    #[arg(long, value_name = "NAME")]
    keep_env: Vec<String>,

    /// The program to run, and its arguments
    #[arg(value_name = "COMMAND", last = true, required = true)]
    command: Vec<OsString>,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let upstream = arguments
        .upstream
        .as_deref()
        .map(http::parse_url)
        .transpose();
    let upstream = upstream.context("cannot use --upstream")?;
    let recorder = Recorder::new(
        &arguments.command,
        &arguments.out,
        upstream.as_ref(),
        &arguments.keep_env,
    )?;
    let out = arguments.out.display();
    print_progress(format!(
        "recording to {out}, and forwarding to {}",
        list(&recorder.origins())
    ));
    if let Some(reason) = &recorder.without_bedrock {
        print_progress(format!("not recording Bedrock: {reason}"));
    }
    let (status, recorded) = recorder.run()?;
    recorded.notices.iter().for_each(print_progress);
    if !recorded.others.is_empty() {
        let others = list(&Vec::from_iter(&recorded.others));
        print_progress(format!("forwarded without recording: {others}"));
    }
    if recorded.calls > 0 {
        let calls = count(recorded.calls, "model call");
        print_progress(format!(
            "recorded {calls}; next, run `prefixlint check . {out}`"
        ));
    }
    match recorded.failure {
        Some(failure) => {
            print_error(format!("a model call is missing from {out}: {failure}"));
            if status == 0 {
                return Ok(Status::Failed.into());
            }
        }
        None if recorded.calls == 0 && recorded.others.is_empty() => print_progress(
            "recorded no model calls; only a client that takes its base URL from the environment \
             comes through the proxy",
        ),
        None if recorded.calls == 0 => {
            print_progress("recorded nothing: those calls are in no API that prefixlint reads")
        }
        None => {}
    }
    Ok(status.into())
}

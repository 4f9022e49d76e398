//! Says why a run cannot pass, and what is likely to be behind that.

use std::fmt;
use std::process::ExitStatus;

use itertools::Itertools;

use super::Probe;
use crate::capture::stand_in::Received;
use crate::text::humanize::{count, list, quoted_list};

const OWN_OUTPUT: &str = "its own output is above";
const NOT_REDIRECTED: &str = "its client may not take its address from the environment: one with a \
    base URL in its code or config does not";
const NEEDS_A_KEY: &str = "it may need a real key for some other service: pass --keep-env NAME";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Succeeded,
    Failed(ExitStatus),
    TimedOut,
    DriverFailed(ExitStatus),
    DriverTimedOut,
    ServerFailed(ExitStatus),
    NeverListened,
    StillListening,
}

impl Ending {
    pub(super) fn of_driver(self) -> Self {
        match self {
            Self::Failed(status) => Self::DriverFailed(status),
            Self::TimedOut => Self::DriverTimedOut,
            other => other,
        }
    }
}

pub(crate) struct Failure {
    pub what: String,
    reasons: Vec<String>,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.what)?;
        let mut reasons = self.reasons.iter();
        reasons.try_for_each(|reason| write!(formatter, "\n  - {reason}"))
    }
}

/// `None` for a run that went as it should.
pub(super) fn explain(
    probe: &Probe,
    run: u32,
    ending: Ending,
    received: &Received,
) -> Option<Failure> {
    let requests = count(received.requests, "model request");
    let time_limit = count(probe.timeout.as_secs() as usize, "second");
    let port = probe.server.as_ref().map_or(0, |server| server.port);
    let (what, reasons) = match ending {
        Ending::Succeeded if received.requests > 0 => return missing_tool(probe, received),
        Ending::Succeeded => (
            "the program sent no model request".to_owned(),
            reasons_for_silence(probe, run, received),
        ),
        Ending::Failed(status) => (
            format!("the program failed ({status}) after {requests}"),
            reasons_to_fail(probe, run, received),
        ),
        Ending::DriverFailed(status) => (
            format!("the driver failed ({status}) after {requests}"),
            reasons_to_fail(probe, run, received),
        ),
        Ending::ServerFailed(status) => (
            format!("the server failed ({status}) after {requests}"),
            vec![OWN_OUTPUT, NEEDS_A_KEY],
        ),
        Ending::TimedOut => (
            format!("the program was stopped after {time_limit} and {requests}"),
            vec![
                "if it is a server, pass --wait-for PORT and --drive COMMAND",
                "if it is only slow, raise --timeout",
            ],
        ),
        Ending::DriverTimedOut => (
            format!("the driver was stopped after {time_limit} and {requests}"),
            vec!["if it is only slow, raise --timeout"],
        ),
        Ending::NeverListened => (
            format!("the server did not listen on loopback port {port} within {time_limit}"),
            vec!["--wait-for must name the server's port; if it is only slow, raise --timeout"],
        ),
        Ending::StillListening => (
            format!("port {port} stayed open after the server was stopped"),
            vec!["a daemon or a container is out of reach: stop it, and run it in the foreground"],
        ),
    };
    let unserved = (!received.unserved.is_empty()).then(|| {
        let unserved = list(&received.unserved.iter().take(5).collect_vec());
        format!("the stand-in could not answer {unserved}")
    });
    let reasons = reasons.into_iter().map(str::to_owned);
    Some(Failure {
        what: format!("in run {run}, {what}"),
        reasons: unserved.into_iter().chain(reasons).collect(),
    })
}

fn reasons_for_silence(probe: &Probe, run: u32, received: &Received) -> Vec<&'static str> {
    if run > 1 {
        return vec!["it may keep answers from the run before; turn its own cache off"];
    }
    let mut reasons = vec![match received.auxiliary_calls {
        0 if received.unserved.is_empty() => NOT_REDIRECTED,
        _ => "its client reached the stand-in, but with no call that holds a prompt to check",
    }];
    if probe.server.is_some() {
        reasons.push("the driver's request may have failed, which `curl` tells only with --fail");
    }
    reasons
}

fn reasons_to_fail(probe: &Probe, run: u32, received: &Received) -> Vec<&'static str> {
    match received.requests {
        0 => {
            let input = "if it wanted input, pipe that in: it has no terminal";
            let mut reasons = vec![OWN_OUTPUT, NEEDS_A_KEY];
            reasons.extend(probe.server.is_none().then_some(input));
            reasons.extend(reasons_for_silence(probe, run, received).first());
            reasons
        }
        _ if received.denied_a_tool_call => vec![
            "a request required a tool call, and the stand-in made none: allow it with \
             --tool-turns N, if the tool is safe to run on made-up arguments",
        ],
        _ => vec![
            OWN_OUTPUT,
            "it may need more of a reply than the stand-in's fixed sentence",
        ],
    }
}

fn missing_tool(probe: &Probe, received: &Received) -> Option<Failure> {
    let name = probe.tools.only.as_ref();
    let name = name.filter(|name| !received.tools_offered.contains(*name))?;
    let offered = match received.tools_offered.len() {
        0 => "none".to_owned(),
        _ => quoted_list(&received.tools_offered),
    };
    Some(Failure {
        what: format!("the program offered no tool named `{name}`; it offered {offered}"),
        reasons: Vec::new(),
    })
}

//! Says why a run proves nothing, and what is likely to be behind that.

use std::process::ExitStatus;

use itertools::Itertools;

use super::Probe;
use crate::capture::stand_in::Heard;
use crate::words::{count, list, quoted_list};

const NOT_REDIRECTED: &str = "its client may not read ANTHROPIC_BASE_URL or OPENAI_BASE_URL: one with \
    a base URL in its code or config does not, nor do those for Bedrock, Vertex and Gemini";

/// `None` for a run that can be checked. `status` is `None` if the program had to be stopped.
pub(super) fn explain(
    probe: &Probe,
    run: u32,
    status: Option<ExitStatus>,
    heard: &Heard,
) -> Option<String> {
    let requests = count(heard.requests, "model request");
    let (what, mut reasons) = match status {
        None => (
            format!(
                "was stopped after {} and {requests}",
                count(probe.timeout.as_secs() as usize, "second")
            ),
            vec![
                "if it is a server or waits for input, probe a script that drives it; \
                 if it is only slow, raise --timeout"
                    .to_owned(),
            ],
        ),
        Some(status) if !status.success() => (
            format!("failed ({status}) after {requests}"),
            reasons_to_fail(heard),
        ),
        Some(_) if heard.requests == 0 => (
            "sent no model request".to_owned(),
            vec![
                if run == 1 {
                    NOT_REDIRECTED
                } else {
                    "it may keep answers from the run before; turn its own cache off"
                }
                .to_owned(),
            ],
        ),
        Some(_) => return missing_tool(probe, heard),
    };
    if !heard.unserved.is_empty() {
        let unserved = list(&heard.unserved.iter().take(5).collect_vec());
        reasons.insert(0, format!("the stand-in could not answer {unserved}"));
    }
    let reasons = reasons
        .iter()
        .map(|reason| format!("\n  - {reason}"))
        .join("");
    Some(format!(
        "in run {run}, the program {what}, so nothing was checked{reasons}"
    ))
}

fn reasons_to_fail(heard: &Heard) -> Vec<String> {
    let own_output = "its own output is above";
    let reasons = match heard.requests {
        0 => vec![
            own_output,
            "if it wanted input, pipe that in: it has no terminal",
            NOT_REDIRECTED,
        ],
        _ if heard.denied_a_tool_call => vec![
            "a request required a tool call, and the stand-in made none: allow it with \
             --tool-turns N, if the tool is safe to run on made-up arguments",
        ],
        _ => vec![
            own_output,
            "it may need more of a reply than the stand-in's fixed sentence",
        ],
    };
    reasons.into_iter().map(str::to_owned).collect()
}

fn missing_tool(probe: &Probe, heard: &Heard) -> Option<String> {
    let name = probe
        .tools
        .only
        .as_ref()
        .filter(|name| !heard.tools_offered.contains(*name))?;
    let offered = match heard.tools_offered.len() {
        0 => "none".to_owned(),
        _ => quoted_list(&heard.tools_offered),
    };
    Some(format!(
        "the program offered no tool named `{name}`; it offered {offered}"
    ))
}

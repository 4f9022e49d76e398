//! What can be checked only in requests that were sent a moment ago.

use jiff::Timestamp;

use super::{Options, traffic};

use crate::checks::slow_clock::SlowClocks;
use crate::config::Config;
use crate::finding::Finding;
use crate::input::{InputFile, Project};
use crate::outcome::Outcome;
use crate::recording;

pub(super) fn add_slow_clocks(
    outcome: &mut Outcome,
    project: &Project,
    files: &[InputFile],
    config: &Config,
    period: [Timestamp; 2],
) {
    let mut clocks = SlowClocks::new(period);
    for stream in recording::streams(project, files, false) {
        traffic::run(
            project,
            &stream,
            config,
            Options::default(),
            &mut |step, _, _| clocks.observe(step),
        );
    }
    // A probe of one request has already had its values judged by their patterns, so these may
    // repeat.
    let is_known = |slow: &Finding| {
        let is_same = |it: &Finding| (it.rule, &it.excerpt) == (slow.rule, &slow.excerpt);
        outcome.findings.iter().any(is_same)
    };
    let new: Vec<_> = clocks.findings().filter(|slow| !is_known(slow)).collect();
    outcome.findings.extend(new);
}

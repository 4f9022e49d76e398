//! The source branch of the pipeline.

use itertools::Itertools;

use super::{Options, maps};
use crate::config::Config;
use crate::input::{InputFile, Project};
use crate::outcome::model_call::MarkerSite;
use crate::outcome::{Outcome, StableContent};
use crate::prompt::Layer;
use crate::source::facts::{Call, Marking};
use crate::{checks, source};

pub(super) use crate::source::is_source as is_candidate;

pub(super) fn examine(
    project: &Project,
    files: &[InputFile],
    config: &Config,
    options: Options,
) -> Outcome {
    let survey = source::survey(project, files, &config.source, options.sharing);
    let is_diff = options.changed.is_some();
    let calls = survey
        .calls
        .iter()
        .filter(|_| is_diff)
        .unique_by(|call| call.place.key());
    Outcome {
        findings: checks::source::check(&survey, &config.models),
        source_files: survey.files,
        model_calls: maps::of(&survey.calls, &config.models, options),
        stable_content: calls.flat_map(stable_content).collect(),
        marker_sites: survey
            .markings
            .iter()
            .filter(|_| is_diff)
            .map(marker_site)
            .collect(),
        skipped: survey.skipped,
        ..Outcome::default()
    }
}

fn marker_site(marking: &Marking) -> MarkerSite {
    MarkerSite {
        location: marking.place.location(),
        symbol: marking.picker().symbol.to_string(),
        is_on_turns: marking.is_on_turns,
        is_followed: marking.is_followed,
    }
}

fn stable_content(call: &Call) -> impl Iterator<Item = StableContent> {
    [Layer::Tools, Layer::System]
        .into_iter()
        .filter_map(|layer| {
            let parts = call.parts.iter().filter(|part| part.layer == layer);
            let pieces = parts
                .filter_map(|part| Some((part.place.location(), part.text()?.to_owned())))
                .collect_vec();
            (!pieces.is_empty()).then(|| StableContent {
                identity: format!("{} {}", call.place.symbol, call.api),
                layer,
                pieces,
            })
        })
}

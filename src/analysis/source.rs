//! The source branch of the pipeline.

use super::Options;
use crate::config::Config;
use crate::input::{InputFile, Project};
use crate::outcome::{ModelCall, Outcome, StableContent};
use crate::prompt::Layer;
use crate::source::facts::Call;
use crate::{checks, source};

pub(super) use crate::source::is_source as is_candidate;

pub(super) fn examine(
    project: &Project,
    files: &[InputFile],
    config: &Config,
    options: Options,
) -> Outcome {
    let change = options.changed.map(|paths| source::Change {
        paths,
        other_side: options.other_side,
    });
    let survey = source::survey(project, files, &config.source, change);
    // A shape of which nothing is known, such as a setting that is passed along, is no model call.
    let calls = || {
        survey
            .calls
            .iter()
            .filter(|call| !call.by_shape || (call.traced && !call.is_repeat))
    };
    let listed = calls().map(|call| ModelCall {
        location: call.place.location(),
        api: call.api.clone(),
        traced: call.traced,
    });
    let mut model_calls: Vec<ModelCall> = listed.collect();
    model_calls.sort_by(|one, other| one.location.cmp(&other.location));
    Outcome {
        findings: checks::source::check(&survey.calls, &config.models),
        source_files: survey.files,
        is_of_a_change: change.is_some(),
        model_calls,
        stable_content: calls()
            .filter(|_| options.changed.is_some())
            .flat_map(stable_content)
            .collect(),
        skipped: survey.skipped,
        ..Outcome::default()
    }
}

fn stable_content(call: &Call) -> impl Iterator<Item = StableContent> {
    [Layer::Tools, Layer::System]
        .into_iter()
        .filter_map(|layer| {
            let literals = call
                .blocks
                .iter()
                .filter(|block| block.layer == layer)
                .flat_map(|block| &block.literals);
            let pieces: Vec<_> = literals
                .map(|(place, text)| (place.location(), text.to_string()))
                .collect();
            (!pieces.is_empty()).then(|| StableContent {
                identity: format!("{} {}", call.place.symbol, call.api),
                layer,
                pieces,
            })
        })
}

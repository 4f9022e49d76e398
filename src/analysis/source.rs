//! The source branch of the pipeline.

use super::Options;
use crate::config::Config;
use crate::input::{InputFile, Project};
use crate::outcome::Outcome;

pub(super) fn examine(
    _project: &Project,
    _files: &[InputFile],
    _config: &Config,
    _options: Options,
) -> Outcome {
    Outcome::default()
}

/// Whether a walk should keep a file of this name.
pub(super) fn is_candidate(_path: &std::path::Path) -> bool {
    false
}

//! The catalog branch of the pipeline.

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

/// Whether this file is a catalog or a client config rather than a recording. It must be quick, and
/// must not consume standard input.
pub(super) fn claims(_project: &Project, _file: &InputFile) -> bool {
    false
}

//! Points a recorded break at the source line that produced it.

use crate::finding::Finding;
use crate::input::{InputFile, Project};

pub(crate) fn trace_to_source(
    _findings: &mut Vec<Finding>,
    _project: &Project,
    _code: &[InputFile],
) {
}

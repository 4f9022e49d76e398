//! Leaves one finding for each cause, in a fixed order.

mod advice;
mod causes;
mod frameworks;
mod probed;
mod stream_stats;
mod to_source;

pub(crate) use causes::{Causes, Conclusion, excerpt};
pub(crate) use frameworks::name_framework_options;
pub(crate) use probed::fit_to_probe;
pub(crate) use to_source::trace_to_source;

use crate::finding::Finding;

pub(crate) fn sort(findings: &mut [Finding]) {
    findings.sort_by(|a, b| {
        (&a.location, a.rule, &a.identity).cmp(&(&b.location, b.rule, &b.identity))
    });
}

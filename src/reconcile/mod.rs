//! Leaves one finding for each cause, in a fixed order.

use crate::finding::Finding;

pub(crate) fn sort(findings: &mut [Finding]) {
    findings.sort_by(|a, b| {
        (&a.location, a.rule, &a.identity).cmp(&(&b.location, b.rule, &b.identity))
    });
}

//! Decides which findings count.

use crate::config::Config;
use crate::finding::Finding;

/// Drops the findings that config switches off, and gives the rest the severity that it asks for.
pub(crate) fn apply_config(findings: &mut Vec<Finding>, config: &Config) {
    findings.retain_mut(|finding| {
        let Some(level) = config.rules.get(&finding.rule) else {
            return true;
        };
        level
            .severity()
            .map(|severity| finding.severity = severity)
            .is_some()
    });
}

//! Checks on diffs.

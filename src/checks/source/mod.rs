//! Checks on source facts.

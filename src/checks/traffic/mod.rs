//! Checks on traffic facts.

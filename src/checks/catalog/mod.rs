//! Checks on catalog facts.

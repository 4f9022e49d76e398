//! Source analysis.

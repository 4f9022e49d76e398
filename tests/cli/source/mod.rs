//! Tests of source analysis.

mod cases;
mod limits;
mod reports;

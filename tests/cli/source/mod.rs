//! Tests of source analysis.

mod budget;
mod cases;
mod limits;
mod reports;

//! Tests of source analysis.

mod cases;
mod following;
mod laws;
mod limits;
mod map;
mod reports;
mod scale;

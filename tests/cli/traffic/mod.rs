//! Recorded requests: faults, things that only look like faults, and `replay`.

mod breakpoints;
mod faults;
mod log;
mod properties;
mod quiet;
mod replay;
mod usage;

//! Recorded requests: faults, things that only look like faults, and `replay`.

mod applications;
mod breakpoints;
mod comparisons;
mod coverage;
mod dialects;
mod faults;
mod frameworks;
mod hosts;
mod log;
mod plans;
mod prices;
mod properties;
mod quiet;
mod refusals;
mod replay;
mod side_calls;
mod usage;

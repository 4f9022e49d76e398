//! A model of the provider's cache. It serves each request of a stream in turn, finds the earlier
//! request that it continues or shares a prefix with, and works out what kept it from reading more.

mod blame;
mod compare;
mod edit;
mod kin;
mod ledger;
mod likeness;
mod loss;
mod plan;
mod prompt;
mod rejection;
mod relation;
mod route;
mod sent;
mod side_call;
mod simulator;
mod size;
mod step;
mod store;
mod threads;
mod usage_only;

pub(crate) use compare::Change;
pub(crate) use edit::{Edit, Nature, edits_between, query_around};
pub(crate) use kin::{Break, Kin};
pub(crate) use ledger::Ledger;
pub(crate) use likeness::{common_prefix, common_suffix, shared_bytes};
pub(crate) use loss::Loss;
pub(crate) use plan::{Plan, Planner, Verdict};
pub(crate) use prompt::{Breakpoint, PlacedBy, Prompt, Reach};
pub(crate) use rejection::{Reason, Rejection};
pub(crate) use relation::Relation;
pub(crate) use sent::{Origin, Sent};
pub(crate) use simulator::Simulator;
pub(crate) use size::{Precision, TRIFLE, WORTHWHILE};
pub(crate) use step::{Detail, Rebuild, RebuildReason, Simulated, Step};

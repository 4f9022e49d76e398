//! A model of the provider's cache. It serves each request of a stream in turn, finds the earlier
//! request that it continues or shares a prefix with, and works out what kept it from reading more.

mod blame;
mod compare;
mod edit;
mod hash_index;
mod ledger;
mod loss;
mod pair;
mod plan;
mod prompt;
mod rejection;
mod relation;
mod route;
mod sent;
mod side_call;
mod similarity;
mod simulator;
mod size;
mod step;
mod store;
mod threads;
mod usage_only;

pub(crate) use compare::PromptChange;
pub(crate) use edit::{Edit, EditKind, edits_between, query_around};
pub(crate) use ledger::Ledger;
pub(crate) use loss::Loss;
pub(crate) use pair::{Break, Pair};
pub(crate) use plan::{CheckResult, Plan, Planner};
pub(crate) use prompt::{Breakpoint, Offset, PlacedBy, Prompt};
pub(crate) use rejection::{Reason, Rejection};
pub(crate) use relation::Relation;
pub(crate) use sent::{Origin, Sent};
pub(crate) use similarity::{common_prefix, common_suffix, shared_bytes, words};
pub(crate) use simulator::Simulator;
pub(crate) use size::{NEGLIGIBLE_TOKENS, Precision, WORTHWHILE_TOKENS};
pub(crate) use step::{Detail, Rebuild, RebuildReason, Simulated, Step};

//! prefixlint finds what breaks an LLM provider's prompt cache. `docs/architecture.md` is the map.

mod analysis;
mod cache;
mod capture;
mod catalog;
mod checks;
mod cli;
mod config;
mod finding;
mod gate;
mod input;
mod notebook;
mod os;
mod outcome;
mod prompt;
mod reconcile;
mod recording;
mod report;
mod rules;
mod server;
mod source;
mod text;
mod wire;

pub use cli::run;
#[cfg(fuzzing)]
pub use recording::fuzzing;

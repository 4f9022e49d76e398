//! Tests through the command line.

#![expect(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod capture;
mod catalog;
mod formats;
mod gate;
mod layers;
mod reports;
mod rules;
mod server;
mod settings;
mod source;
mod support;
mod traffic;
mod walk;

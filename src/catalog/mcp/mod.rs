//! Speaks MCP to a server. It is plain JSON-RPC rather than `rmcp`, whose typed tools lose key
//! order and unknown fields: the very things that a lock hashes and a proxy must pass on.

mod client;
mod connection;
mod headers;
mod message;
mod proxy;
mod server;
mod stdio;
mod streamable;

pub(crate) use client::Client;
pub(crate) use proxy::{Proxy, Stale};
pub(crate) use server::{Server, Transport};

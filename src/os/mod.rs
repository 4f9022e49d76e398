//! The operating system: paths, writing files, memory, child processes and the network.

pub(crate) mod atomic;
pub(crate) mod cache;
pub(crate) mod http;
pub(crate) mod memory;
pub(crate) mod paths;
pub(crate) mod process;

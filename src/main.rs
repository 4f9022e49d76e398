//! The `prefixlint` binary.

/// Parsing and tracing make many small values, which this serves faster than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    prefixlint::run()
}

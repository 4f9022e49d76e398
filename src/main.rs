//! The `prefixlint` binary.

fn main() -> std::process::ExitCode {
    prefixlint::run()
}

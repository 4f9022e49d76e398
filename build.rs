//! Rebuilds the crate when the compiled-in tables change.

fn main() {
    println!("cargo::rerun-if-changed=rules");
}

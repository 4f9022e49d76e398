//! Rebuilds the crate when the compiled-in tables change, and indexes the tokenizer's vocabulary.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules");
    println!(
        "cargo::rustc-env=O200K_PATTERN={}",
        tiktoken_rs::O200K_BASE_PAT_STR
    );
    let path = Path::new(&env::var("OUT_DIR")?).join("o200k.fst");
    // It takes seconds, and an edit of the tables does not change it.
    if !path.exists() {
        let unfinished = path.with_extension("part");
        fs::write(&unfinished, vocabulary()?.as_fst().as_bytes())?;
        fs::rename(unfinished, path)?;
    }
    Ok(())
}

/// Each ordinary token with its rank. A gap in the ranks parts them from the special tokens.
fn vocabulary() -> Result<fst::Map<Vec<u8>>, Box<dyn Error>> {
    let tokenizer = tiktoken_rs::o200k_base()?;
    let token = |rank| Some((tokenizer.decode_bytes(&[rank]).ok()?, u64::from(rank)));
    let sorted: BTreeMap<_, _> = (0..).map_while(token).collect();
    Ok(fst::Map::from_iter(sorted)?)
}

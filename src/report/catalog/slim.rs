//! What slimming saved, and what it took out.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};

use super::tokens_and_share;
use crate::catalog::Catalog;
use crate::catalog::slim::{Removal, Size, Slimmed, Transform};
use crate::report::percent;
use crate::report::printable::printable;
use crate::report::style::{BOLD, DIM, DOUBTFUL, paint};
use crate::text::humanize::{self, count, grouped};
use crate::text::secrets::mask;

const VERSION: u32 = 1;
const TOOLS_SHOWN: usize = 5;

/// Each tool's name and its tokens before and after, the most shrunk first.
fn shrinkage<'a>(
    original: &'a Catalog,
    slimmed: &Slimmed,
) -> impl Iterator<Item = (&'a str, u64, u64)> {
    let pairs = original.tools.iter().zip(&slimmed.catalog.tools);
    let sized = pairs.map(|(before, after)| (before.name(), before.tokens(), after.tokens()));
    sized.sorted_by_key(|(_, before, after)| Reverse(before.saturating_sub(*after)))
}

pub(crate) fn write(
    out: &mut dyn Write,
    original: &Catalog,
    slimmed: &Slimmed,
    written: Option<&Path>,
) -> io::Result<()> {
    let (before, after) = (slimmed.before, slimmed.after);
    writeln!(
        out,
        "{}: {}, {} → {} tokens ({:.1}% less), {} → {} bytes",
        paint(BOLD, printable(&original.server)),
        count(original.tools.len(), "tool"),
        grouped(before.tokens),
        grouped(after.tokens),
        percent(before.less(after).tokens, before.tokens),
        grouped(before.bytes),
        grouped(after.bytes),
    )?;

    writeln!(out, "\n{}", paint(BOLD, "Tokens saved by transform"))?;
    for (transform, saved) in &slimmed.savings {
        writeln!(
            out,
            "{}  {transform}",
            tokens_and_share(saved.tokens, before.tokens)
        )?;
    }
    let shrunk = shrinkage(original, slimmed).filter(|(_, before, after)| after < before);
    for (place, (name, before, after)) in shrunk.take(TOOLS_SHOWN).enumerate() {
        if place == 0 {
            writeln!(out, "\n{}", paint(BOLD, "Most shrunk"))?;
        }
        writeln!(
            out,
            "{}  {}",
            tokens_and_share(before - after, before),
            printable(name)
        )?;
    }
    for removals in slimmed
        .removals
        .chunk_by(|one, other| one.transform == other.transform)
    {
        write_removals(out, removals)?;
    }
    match written {
        Some(path) => writeln!(
            out,
            "\nWrote {}. Every tool accepts the same calls as before.",
            printable(path.display())
        ),
        None => writeln!(out, "\nNothing was written: --out FILE saves the overlay."),
    }
}

fn write_removals(out: &mut dyn Write, removals: &[Removal]) -> io::Result<()> {
    let heading = match removals.first().map(|removal| removal.transform) {
        Some(Transform::Hoist) => {
            "Moved to the instructions by --hoist, and lost on a client that ignores them"
        }
        _ => "Removed by --trim-text",
    };
    writeln!(out, "\n{}", paint(DOUBTFUL.bold(), heading))?;
    for removal in removals {
        let tools = humanize::quoted_list(&removal.tools);
        let place = match removal.parameter.as_str() {
            "" => tools,
            parameter => format!("`{parameter}` of {tools}"),
        };
        writeln!(
            out,
            "  {}: {}",
            printable(place),
            paint(DIM, printable(&removal.text))
        )?;
    }
    Ok(())
}

pub(crate) fn to_json(original: &Catalog, slimmed: &Slimmed) -> Value {
    let saving = |(transform, saved): &(Transform, Size)| json!({"name": transform.to_string(), "saved": saved});
    let tool = |(name, before, after)| json!({"name": mask(name), "tokens_before": before, "tokens_after": after});
    let removal = |removal: &Removal| {
        json!({
            "transform": removal.transform.to_string(),
            "tools": removal.tools,
            "parameter": Some(&removal.parameter).filter(|name| !name.is_empty()),
            "text": mask(&removal.text),
        })
    };
    json!({
        "version": VERSION,
        "server": mask(&original.server),
        "before": slimmed.before,
        "after": slimmed.after,
        "transforms": slimmed.savings.iter().map(saving).collect::<Value>(),
        "tools": shrinkage(original, slimmed).map(tool).collect::<Value>(),
        "removed": slimmed.removals.iter().map(removal).collect::<Value>(),
    })
}

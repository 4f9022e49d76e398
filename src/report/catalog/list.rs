//! The tokens of each server and tool, largest first.

use std::cmp::Reverse;
use std::io::{self, Write};

use itertools::Itertools;
use serde_json::{Value, json};

use super::tokens_and_share;
use crate::catalog::{Catalog, Tool};
use crate::prompt::tokens;
use crate::report::printable::printable;
use crate::report::style::{BOLD, paint};
use crate::text::humanize::{count, grouped};
use crate::text::secrets::mask;

fn largest_first<'a>(catalogs: &[&'a Catalog]) -> impl Iterator<Item = &'a Catalog> {
    let catalogs = catalogs.iter().copied();
    catalogs.sorted_by_cached_key(|catalog| Reverse(catalog.tokens()))
}

fn sized_tools(catalog: &Catalog) -> impl Iterator<Item = (&Tool, u64)> {
    let sized = catalog.tools.iter().map(|tool| (tool, tool.tokens()));
    sized.sorted_by_key(|(_, tokens)| Reverse(*tokens))
}

fn instruction_tokens(catalog: &Catalog) -> u64 {
    catalog.instructions.as_deref().map_or(0, tokens::count)
}

pub(crate) fn write(out: &mut dyn Write, catalogs: &[&Catalog]) -> io::Result<()> {
    for catalog in largest_first(catalogs) {
        let total = catalog.tokens();
        let name = paint(BOLD, printable(&catalog.server));
        write!(
            out,
            "{name}: {}, {} tokens",
            count(catalog.tools.len(), "tool"),
            grouped(total)
        )?;
        if let tokens @ 1.. = instruction_tokens(catalog) {
            write!(out, ", and {} of instructions", grouped(tokens))?;
        }
        let deferral = if catalog.deferred {
            " (this client defers them)"
        } else {
            ""
        };
        writeln!(out, "{deferral}")?;
        for (tool, tokens) in sized_tools(catalog) {
            let size = tokens_and_share(tokens, total);
            let deferral = if tool.is_deferred() {
                " (deferred)"
            } else {
                ""
            };
            writeln!(out, "{size}  {}{deferral}", printable(tool.name()))?;
        }
        writeln!(out)?;
    }
    if catalogs.len() > 1 {
        writeln!(
            out,
            "{}: {}, {} tokens\n",
            paint(BOLD, count(catalogs.len(), "server")),
            count(
                catalogs.iter().map(|catalog| catalog.tools.len()).sum(),
                "tool"
            ),
            grouped(catalogs.iter().map(|catalog| catalog.tokens()).sum())
        )?;
    }
    Ok(())
}

pub(crate) fn to_json(catalogs: &[&Catalog]) -> Value {
    let tool = |(tool, tokens): (&Tool, u64)| {
        let bytes = tool.rendered().len();
        json!({"name": mask(tool.name()), "tokens": tokens, "bytes": bytes})
    };
    let server = |catalog: &Catalog| {
        json!({
            "name": mask(&catalog.server),
            "tokens": catalog.tokens(),
            "instruction_tokens": instruction_tokens(catalog),
            "deferred": catalog.deferred,
            "tools": sized_tools(catalog).map(tool).collect::<Value>(),
        })
    };
    largest_first(catalogs).map(server).collect()
}

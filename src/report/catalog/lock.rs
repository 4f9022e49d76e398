//! What became of the lock.

use std::io::{self, Write};

use crate::catalog::lock::{Lock, Order};
use crate::finding::Finding;
use crate::report::printable::printable;
use crate::text::humanize::count;

/// `accepted` is how the tools differed from the version before.
pub(crate) fn written(out: &mut dyn Write, lock: &Lock, accepted: &[Finding]) -> io::Result<()> {
    for change in accepted {
        writeln!(out, "{}", printable(&change.message))?;
    }
    writeln!(
        out,
        "Wrote {}: {}.",
        printable(lock.path.display()),
        contents(lock)
    )
}

pub(crate) fn unchanged(out: &mut dyn Write, lock: &Lock) -> io::Result<()> {
    writeln!(
        out,
        "{} is up to date: {}.",
        printable(lock.path.display()),
        contents(lock)
    )
}

fn contents(lock: &Lock) -> String {
    let order = match lock.order {
        Order::Seen => "the order seen",
        Order::Canonical => "canonical order",
    };
    let tools = count(lock.tools.len(), "tool");
    format!(
        "catalog version {}, {tools} in {order}",
        lock.catalog_version
    )
}

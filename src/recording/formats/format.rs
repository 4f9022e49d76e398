//! What the reader of a format provides, and the helpers that readers share.

use std::path::PathBuf;

use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{Node, Object};

/// A format whose records can each be read alone.
pub(super) struct Format {
    pub claims: fn(&Object) -> bool,
    pub read: fn(&Object, &mut Collector) -> ReadResult,
}

/// The name of the JSON file that a record points to. Its folder is dropped: logs are moved, and
/// must not lead to files elsewhere.
pub(super) fn file_name(path: Node) -> Option<PathBuf> {
    let path = path.string()?;
    let name = path.rsplit(['/', '\\', ':']).next()?;
    (name.ends_with(".json") || name.ends_with(".json.gz")).then(|| name.into())
}

/// Reads each element of a list, for as long as more is wanted.
pub(super) fn read_each(
    list: Node,
    collector: &mut Collector,
    mut read: impl FnMut(&Object, &mut Collector) -> ReadResult,
) -> ReadResult {
    for element in list.elements() {
        if collector.has_enough() {
            break;
        }
        read(&element.object(), collector)?;
    }
    Ok(())
}

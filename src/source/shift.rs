//! Where the lines that an edit left alone have gone.

use std::ops::Range;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp};

/// A diff that takes longer is made coarser, and so finds fewer lines that were left alone.
const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Shift {
    runs: Vec<Run>,
    /// An edited line is one that a finding or a map may quote.
    pub changes_quotes: bool,
}

/// Lines that both versions have.
#[derive(Serialize, Deserialize)]
struct Run {
    lines: Range<usize>,
    bytes: Range<usize>,
    new_line: usize,
    new_byte: usize,
}

impl Shift {
    pub(super) fn between(old: &str, new: &str) -> Self {
        let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect_vec());
        let [old_starts, new_starts] = [&old, &new].map(|lines| {
            let ends = lines.iter().scan(0, |end, line| {
                *end += line.len();
                Some(*end)
            });
            std::iter::once(0).chain(ends).collect_vec()
        });
        let run = |operation| match operation {
            DiffOp::Equal {
                old_index,
                new_index,
                len,
            } => Some(Run {
                lines: old_index + 1..old_index + 1 + len,
                bytes: old_starts[old_index]..old_starts[old_index + len],
                new_line: new_index + 1,
                new_byte: new_starts[new_index],
            }),
            _ => None,
        };
        let deadline = Some(Instant::now() + PATIENCE);
        let operations =
            similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        Self {
            runs: operations.into_iter().filter_map(run).collect(),
            changes_quotes: false,
        }
    }

    /// The new number of a line, counted from 1.
    pub(crate) fn line(&self, line: usize) -> Option<usize> {
        let run = self.runs.iter().find(|run| run.lines.contains(&line))?;
        Some(line - run.lines.start + run.new_line)
    }

    /// The new place of these bytes, if none of their lines has changed.
    pub(crate) fn bytes(&self, bytes: &Range<usize>) -> Option<Range<usize>> {
        let holds = |run: &&Run| run.bytes.contains(&bytes.start) && bytes.end <= run.bytes.end;
        let run = self.runs.iter().find(holds)?;
        let start = bytes.start - run.bytes.start + run.new_byte;
        Some(start..start + bytes.len())
    }
}

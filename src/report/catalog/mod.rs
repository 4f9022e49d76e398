//! What the `catalog` commands print beside their findings.

pub(crate) mod list;
pub(crate) mod lock;
pub(crate) mod slim;

use super::percent;
use super::style::{DIM, paint};
use crate::text::humanize::grouped;

/// The two columns that open a row of a table.
fn tokens_and_share(tokens: u64, whole: u64) -> String {
    let share = paint(DIM, format!("{:>5.1}%", percent(tokens, whole)));
    format!("{:>9} {share}", grouped(tokens))
}

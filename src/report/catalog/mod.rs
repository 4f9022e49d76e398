//! What the `catalog` commands print beside their findings.

pub(crate) mod list;
pub(crate) mod lock;
pub(crate) mod slim;

fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", part as f64 * 100.0 / whole.max(1) as f64)
}

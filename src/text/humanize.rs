//! Numbers, lists and suggestions, worded the same way in every message.

use std::fmt::Display;

use itertools::Itertools;

/// `1234567` as `1,234,567`.
pub(crate) fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev();
    groups.map(String::from_utf8_lossy).join(",")
}

/// An estimate, rounded to three figures so that it claims no more than is known.
pub(crate) fn about(estimate: u64) -> String {
    let unit = 10u64.pow(estimate.max(1).ilog10().saturating_sub(2));
    format!(
        "about {}",
        grouped(estimate.saturating_add(unit / 2) / unit * unit)
    )
}

/// `1 file`, `2 files`. The noun must take a plain `s`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(number as u64))
}

/// Dollars, with enough decimals that a small amount does not read as nothing.
pub(crate) fn dollars(amount: f64) -> String {
    if amount != 0.0 && amount.abs() < 0.1 {
        format!("${amount:.4}")
    } else {
        let cents = (amount * 100.0).round() as u64;
        format!("${}.{:02}", grouped(cents / 100), cents % 100)
    }
}

/// `45 seconds`, `12 minutes`, `3 hours`.
pub(crate) fn duration(milliseconds: i64) -> String {
    let seconds = usize::try_from(milliseconds / 1000).unwrap_or(0);
    match seconds {
        0..600 => count(seconds, "second"),
        600..7200 => count(seconds / 60, "minute"),
        7200..172_800 => count(seconds / 3600, "hour"),
        _ => count(seconds / 86_400, "day"),
    }
}

/// `` `a`, `b` and `c` ``; a long list ends in `and 4 more`.
pub(crate) fn quoted_list<T: Display>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 5;
    let mut names = names
        .into_iter()
        .map(|name| format!("`{name}`"))
        .collect_vec();
    if names.len() > SHOWN + 1 {
        let hidden = names.drain(SHOWN..).len();
        names.push(format!("{hidden} more"));
    }
    list(&names)
}

/// `a, b and c`.
pub(crate) fn list<T: Display>(items: &[T]) -> String {
    match items.split_last() {
        None => String::new(),
        Some((only, [])) => only.to_string(),
        Some((last, others)) => format!("{} and {last}", others.iter().join(", ")),
    }
}

/// A JSON pointer as people write it: `/system/0/text` as `system[0].text`.
pub(crate) fn field_path(pointer: &str) -> String {
    let step = |part: &str| match part.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{}", part.replace("~1", "/").replace("~0", "~")),
    };
    let path: String = pointer.split('/').skip(1).map(step).collect();
    path.trim_start_matches('.').to_owned()
}

/// The known name that a mistyped one most resembles.
pub(crate) fn nearest<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let similarity = |name: &&str| strsim::jaro_winkler(&typed, name);
    known
        .into_iter()
        .max_by(|a, b| similarity(a).total_cmp(&similarity(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimates_keep_three_figures() {
        assert_eq!(about(0), "about 0");
        assert_eq!(about(987), "about 987");
        assert_eq!(about(241_499), "about 241,000");
        assert_eq!(about(9_996), "about 10,000");
    }

    #[test]
    fn small_amounts_are_not_rounded_to_nothing() {
        assert_eq!(dollars(0.0042), "$0.0042");
        assert_eq!(dollars(1234.5), "$1,234.50");
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(quoted_list(["a", "b"]), "`a` and `b`");
        assert_eq!(quoted_list(1..=8), "`1`, `2`, `3`, `4`, `5` and 3 more");
    }
}

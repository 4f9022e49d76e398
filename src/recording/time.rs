//! Times as logs write them, in milliseconds since 1970.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::tz::TimeZone;

use super::json::Node;

/// Epoch seconds, milliseconds, microseconds or nanoseconds; ISO 8601; or an HTTP date.
pub(super) fn instant(node: Node) -> Option<i64> {
    match node.number() {
        Some(number) => epoch(number),
        None => written(node.string()?.trim()),
    }
}

/// Whether a time is on the calendar, and not a few seconds that may as well be a duration.
pub(super) fn is_date(time_ms: i64) -> bool {
    const YEAR_1973_MS: i64 = 100_000_000_000;
    time_ms > YEAR_1973_MS
}

/// The time from `start` to `end`, unless it is negative.
pub(super) fn between(start: Option<i64>, end: Node) -> Option<u64> {
    instant(end)?.checked_sub(start?)?.try_into().ok()
}

/// The unit is the largest that gives a date before the year 5000.
fn epoch(number: f64) -> Option<i64> {
    const LATEST_MS: f64 = 1e14;
    let readings = [number * 1e3, number, number / 1e3, number / 1e6];
    let milliseconds = readings.into_iter().find(|it| it.abs() < LATEST_MS)?;
    Some(milliseconds.round() as i64)
}

fn written(text: &str) -> Option<i64> {
    // Only the gaps between requests matter, so a time with no zone may be taken as UTC.
    let without_zone = || {
        let local: DateTime = text.trim_end_matches(" UTC").parse().ok()?;
        TimeZone::UTC.to_timestamp(local).ok()
    };
    let timestamp = (text.parse::<Timestamp>().ok())
        .or_else(without_zone)
        .or_else(|| DateTimeParser::new().parse_timestamp(text).ok())?;
    Some(timestamp.as_millisecond())
}

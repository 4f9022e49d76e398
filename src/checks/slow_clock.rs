//! `clock-in-prefix`, for a clock too slow to move between a probe's runs. It is known by showing the
//! present moment.

use std::sync::LazyLock;

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde::Deserialize;

use crate::cache::Step;
use crate::finding::{Excerpt, Finding, Location};
use crate::prompt::Layer;
use crate::rules::{self, Rule, Severity};
use crate::text::volatile::{self, Stamp};

/// Time zones, in half hours from UTC.
const ZONES: std::ops::RangeInclusive<i32> = -24..=28;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    dates: Vec<String>,
    now_cues: Vec<String>,
    today_cues: Vec<String>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| rules::load("capture/clocks.toml"));
static NOW_CUE: LazyLock<Regex> = LazyLock::new(|| rules::any_of(&TABLE.now_cues));
static TODAY_CUE: LazyLock<Regex> = LazyLock::new(|| rules::any_of(&TABLE.today_cues));
static DATE_PART: LazyLock<Regex> = LazyLock::new(|| rules::any_of(&["[0-9]+|[A-Za-z]{3,}"]));

/// How finely a stamp agrees with the present.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Resolution {
    Day,
    Hour,
    Minute,
}

/// What a clock showed at some moment of the probe.
struct ClockReading {
    time: DateTime,
    /// In this machine's time zone, or in UTC.
    is_local: bool,
}

pub(crate) struct SlowClocks {
    readings: Vec<ClockReading>,
    /// By layer and the words before it: each stamp as it was first seen, and its finding.
    seen: IndexMap<(Layer, String), (String, Option<Finding>)>,
}

impl SlowClocks {
    pub(crate) fn new([start, end]: [Timestamp; 2]) -> Self {
        let next = |timing: &Timestamp| timing.checked_add(SignedDuration::from_mins(1)).ok();
        let minutes = std::iter::successors(Some(start), next).take_while(|timing| *timing < end);
        let local = TimeZone::system();
        let readings = minutes.chain([end]).flat_map(|timing| {
            let own = local.to_offset(timing);
            let zones = ZONES.flat_map(|halves| Offset::from_seconds(halves * 1800));
            zones.chain([own]).map(move |offset| ClockReading {
                time: offset.to_datetime(timing),
                is_local: offset == own || offset == Offset::UTC,
            })
        });
        Self {
            readings: readings.collect(),
            seen: IndexMap::new(),
        }
    }

    pub(crate) fn observe(&mut self, step: &Step) {
        let Some(request) = step.simulated() else {
            return;
        };
        let prompt = request.prompt();
        let covered = prompt.covered().unwrap_or(usize::MAX);
        for block in &prompt.blocks()[..prompt.span(Layer::System).end.min(covered)] {
            let text = &*block.part.content;
            for stamp in volatile::stamps(text) {
                let shown = &text[stamp.span.clone()];
                let words = stamp.lead_in.split(|it: char| !it.is_alphabetic());
                let identity = words.filter(|word| !word.is_empty()).tail(3).join(" ");
                let key = (block.layer, identity.clone());
                if let Some((first, finding)) = self.seen.get_mut(&key) {
                    // One that moved is found by comparing the requests.
                    if !text.contains(&*first) {
                        *finding = None;
                    }
                } else if let Some(resolution) = resolution(&stamp, &self.readings) {
                    let pointer = block.pointer();
                    let finding = Finding {
                        excerpt: Some(Excerpt::around(text, stamp.span.clone())),
                        request: Some(step.origin.number),
                        identity: format!("unchanged {identity}"),
                        pointer: Some(pointer.clone()),
                        ..describe(resolution, block.layer, request.locate(&pointer, 0))
                    };
                    self.seen.insert(key, (shown.to_owned(), Some(finding)));
                }
            }
        }
    }

    pub(crate) fn findings(self) -> impl Iterator<Item = Finding> {
        self.seen.into_values().filter_map(|(_, finding)| finding)
    }
}

fn describe(resolution: Resolution, layer: Layer, location: Location) -> Finding {
    let (what, period, severity) = match resolution {
        Resolution::Minute => ("the present time", "minute", Severity::Warning),
        Resolution::Hour => ("the present hour", "hour", Severity::Note),
        Resolution::Day => ("today's date", "day", Severity::Note),
    };
    let holder = match layer {
        Layer::Tools => "a tool's definition",
        _ => "the system prompt",
    };
    let message = format!("{holder} holds {what}, so it will change every {period}");
    let finding = Finding::new(Rule::ClockInPrefix, location, message);
    Finding {
        severity,
        layer: Some(layer),
        label: what.to_owned(),
        details: vec!["the probe's runs were too close together to see it change".to_owned()],
        help: match resolution {
            Resolution::Minute => finding.help.clone(),
            _ => format!(
                "it costs one cold start every {period}; to avoid that, send it in the newest user \
                 message"
            ),
        },
        ..finding
    }
}

/// `None` if the stamp does not show the present.
fn resolution(stamp: &Stamp, readings: &[ClockReading]) -> Option<Resolution> {
    let says_now = NOW_CUE.is_match(stamp.lead_in);
    let says_today = says_now || TODAY_CUE.is_match(stamp.lead_in);
    let dates = stamp.dates.iter().map(|date| parts(date)).collect_vec();
    let has_day = dates.iter().any(|date| date.len() > 1);
    let time = stamp.time.and_then(hour_and_minute);
    let of_reading = |reading: &ClockReading| {
        let now = reading.time;
        let is_today = |date: &Vec<String>| {
            let mut formats = TABLE.dates.iter().map(String::as_str).chain(["%a"]);
            formats.any(|format| parts(&now.strftime(format).to_string()) == *date)
        };
        dates.iter().all(is_today).then_some(())?;
        match time.filter(|(hour, _)| *hour == now.hour() && (has_day || says_now)) {
            // A time on the hour may have been rounded, and agrees with some zone at any moment.
            Some((_, 0)) if reading.is_local || says_now => Some(Resolution::Hour),
            Some((_, minute @ 1..)) if minute == now.minute() => Some(Resolution::Minute),
            _ if has_day && reading.is_local => Some(Resolution::Day),
            _ => (says_today && !dates.is_empty()).then_some(Resolution::Day),
        }
    };
    readings.iter().filter_map(of_reading).max()
}

/// A date's numbers without their leading zeros, and the first three letters of its names.
fn parts(date: &str) -> Vec<String> {
    let part = |part: regex::Match| match part.as_str().parse::<u64>() {
        Ok(number) => number.to_string(),
        Err(_) => part.as_str().chars().take(3).collect(),
    };
    DATE_PART.find_iter(date).map(part).collect()
}

fn hour_and_minute(time: &str) -> Option<(i8, i8)> {
    let numbers = time.split(|it: char| !it.is_ascii_digit());
    let mut numbers = numbers.filter(|it| !it.is_empty()).map(str::parse::<i8>);
    let hour = numbers.next()?.ok()?;
    let time = time.to_ascii_lowercase();
    let hour = match (time.contains("am"), time.contains("pm")) {
        (true, _) => hour % 12,
        (_, true) => hour % 12 + 12,
        _ => hour,
    };
    Some((hour, numbers.next().unwrap_or(Ok(0)).ok()?))
}

#[cfg(test)]
mod tests {
    use super::Resolution::{Day, Hour, Minute};
    use super::*;

    #[test]
    fn only_the_present_moment_is_a_clock() {
        let timing: Timestamp = "2026-03-10T14:07:30Z".parse().unwrap();
        let readings = [0, 18].map(|halves| ClockReading {
            time: Offset::from_seconds(halves * 1800)
                .unwrap()
                .to_datetime(timing),
            is_local: halves == 0,
        });
        for (text, expected) in [
            ("Desk, 2026-03-10 14:07", Some(Minute)),
            ("Tuesday, March 10, 2026 at 2:07 PM", Some(Minute)),
            ("Seoul: 2026년 3월 10일 23시 7분", Some(Minute)),
            ("Time: 14:07", Some(Minute)),
            ("It is now 11:07 PM", Some(Minute)),
            ("Current time: 2026-03-10 14:00", Some(Hour)),
            ("It is now 2 PM", Some(Hour)),
            ("Date: 10/03/2026", Some(Day)),
            ("On the 10th of March", Some(Day)),
            ("Today is Tuesday", Some(Day)),
            ("The ferry leaves at 14:07", None),
            ("Closing time: 14:07", None),
            ("Closed on Tuesday", None),
            ("Current time: 14:09", None),
            ("Prices of 2026-03-09 14:07", None),
            ("Founded on 10 March 1926", None),
            ("Write dates like 2026-03-10", None),
        ] {
            let found = volatile::stamps(text).filter_map(|it| resolution(&it, &readings));
            assert_eq!(found.max(), expected, "{text}");
        }
    }
}

//! `static-after-dynamic`: long fixed text stands after a varying part, inside one message.

use super::subject::related;
use super::{Found, Subject};
use crate::finding::Finding;
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Content, History, Part, Rate};

pub(super) fn check(subject: &Subject) -> Found {
    let (call, start) = (subject.call, subject.prefix_end());
    let Some(varying) = call.parts.get(start).filter(|part| {
        call.history == History::None && part.layer == Layer::Messages && part.rate >= Rate::Maybe
    }) else {
        return Found::new();
    };
    let rest = &call.parts[start..];
    let length = rest
        .iter()
        .position(|part| matches!(part.content, Content::BlockEnd | Content::Otherwise))
        .unwrap_or(rest.len());
    let tokens = subject.tokens_before(start + length) - subject.tokens_before(start);
    let longest = rest[..length]
        .iter()
        .max_by_key(|part: &&Part| part.text().map(str::len));
    // Moved ahead, it would bring a prefix that is too short over the minimum.
    let ahead = subject.tokens_before(start);
    let would_be_long = (ahead + 1..=ahead + tokens).contains(&subject.minimum()) && tokens > ahead;
    let Some(fixed) = longest.filter(|_| tokens >= subject.minimum() || would_be_long) else {
        return Found::new();
    };
    let mut finding = subject.finding_at(
        Rule::StaticAfterDynamic,
        varying,
        "long fixed text follows text that varies, inside one message",
    );
    finding.related.insert(
        0,
        related(&fixed.place, "this is the same in every request".to_owned()),
    );
    let finding = Finding {
        severity: Severity::Note,
        layer: Some(Layer::Messages),
        label: "this varies".to_owned(),
        stake: subject.stake(tokens),
        ..finding
    };
    vec![(varying.place.clone(), finding)]
}

//! `side-call-prefix`: a call resends another's history under other tools or system text.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Subject;
use super::subject::related;
use crate::finding::Finding;
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Call, Content, Part};

pub(super) fn check(subjects: &[Subject]) -> Vec<Finding> {
    let finding = |(side, main): (&Subject, &Subject)| {
        let is_same_model = side.model_name.is_none()
            || main.model_name.is_none()
            || side.model_name == main.model_name;
        let shared: FxHashSet<_> = system_text(main.call).map(|it| it.place.key()).collect();
        let is_apart = system_text(side.call).all(|it| !shared.contains(&it.place.key()));
        let own = system_text(side.call)
            .next()
            .filter(|_| is_same_model && is_apart)?;
        let message = "a side call resends the conversation's history under other system text";
        let mut finding = side.finding(Rule::SideCallPrefix, &side.call.place, message);
        finding.related = vec![
            related(&own.place, "its own system text".to_owned()),
            related(
                &main.call.place,
                "the history is cached for this call".to_owned(),
            ),
        ];
        Some(Finding {
            severity: Severity::Note,
            layer: Some(Layer::Tools),
            label: "this shares no prefix with the conversation".to_owned(),
            ..finding
        })
    };
    side_calls(subjects)
        .into_iter()
        .filter_map(finding)
        .collect()
}

/// Each call that sends an agent's history without its tools, with the agent's own call.
pub(crate) fn side_calls<'s, 'a>(
    subjects: &'s [Subject<'a>],
) -> Vec<(&'s Subject<'a>, &'s Subject<'a>)> {
    let is_whole = |it: &&Subject| !it.call.is_fragment && !it.call.is_doubtful;
    let is_cached = |it: &&Subject| !it.needs_markers() || it.marks_turns();
    // An agent's own call is the one that has tools.
    let (main, sides): (Vec<_>, Vec<_>) = subjects.iter().filter(is_whole).partition(|it| {
        it.call
            .parts
            .iter()
            .any(|part| matches!(part.content, Content::Tool))
    });
    let by_history: FxHashMap<_, _> = (main.into_iter().filter(is_cached))
        .flat_map(|main| growth(main.call).map(move |part| (part.place.key(), main)))
        .collect();
    let with_main = |side: &'s Subject<'a>| {
        let main = growth(side.call).find_map(|part| by_history.get(&part.place.key()))?;
        (side.call.place.symbol != main.call.place.symbol).then_some((side, *main))
    };
    let sides = sides.into_iter().unique_by(|side| side.call.place.key());
    sides.filter_map(with_main).collect()
}

/// The places where a call's history gains turns.
fn growth(call: &Call) -> impl Iterator<Item = &Part> {
    let parts = call.parts.iter();
    parts.filter(|part| matches!(part.content, Content::History) && !part.is_given)
}

fn system_text(call: &Call) -> impl Iterator<Item = &Part> {
    let parts = call.parts.iter().filter(|part| part.layer == Layer::System);
    parts.filter(|part| part.text().is_some_and(|text| text.trim().len() > 1))
}

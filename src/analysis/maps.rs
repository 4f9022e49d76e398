//! Each request that the source sends, as `map` shows it and the gate compares it.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Options;
use crate::checks::source::{Subject, reuse, side_calls};
use crate::outcome::model_call::{Alternative, Coverage, ModelCall, Rate, Segment};
use crate::prompt::Layer;
use crate::rules::Models;
use crate::rules::source::Sdk;
use crate::source::facts::{Call, Cause, Content, History, Part, Place, Position, Unseen};

/// The longest stretch of code that names a part.
const LONGEST_NAME: usize = 40;

/// One entry for each pair of a provider and a place that binds a request.
pub(super) fn of(calls: &[Call], models: &Models, options: Options) -> Vec<ModelCall> {
    let subjects = calls.iter().flat_map(|call| Subject::all(call, models));
    // Of several ways to send one request, the one that shows most stands for it.
    let ranked = subjects.sorted_by_key(|it| {
        (
            it.call.place.key(),
            it.call.by_shape,
            std::cmp::Reverse(it.call.parts.len()),
        )
    });
    let ranked = ranked.collect_vec();
    let with_provider: FxHashSet<_> = ranked
        .iter()
        .filter(|it| it.provider.is_some())
        .map(|it| it.call.place.key())
        .collect();
    let distinct = ranked
        .iter()
        .filter(|it| it.provider.is_some() || !with_provider.contains(&it.call.place.key()));
    let distinct =
        distinct.unique_by(|it| (it.call.place.key(), it.provider.map(|(name, _)| name)));
    let sides = options
        .changed
        .map(|_| side_calls(&ranked))
        .unwrap_or_default();
    let is_side = |it: &Subject| {
        sides
            .iter()
            .any(|(side, _)| side.call.place.key() == it.call.place.key())
    };
    let (mut entries, prefixes): (Vec<_>, Vec<_>) = distinct
        .map(|it| (entry(it, options, is_side(it)), shared_prefix(it)))
        .unzip();
    let places = prefixes
        .into_iter()
        .zip(0..)
        .filter_map(|(prefix, at)| Some((prefix?, at)));
    for group in places.into_group_map().into_values() {
        fold(&mut entries, group);
    }
    entries
}

/// What is the same for all the callers of one agent. A request rises to each of them where its system
/// text prints an argument.
fn shared_prefix<'a>(subject: &Subject<'a>) -> Option<impl Hash + Eq + use<'a>> {
    let call = subject.call;
    let is_written = |part: &&Part| part.layer != Layer::Messages && part.text().is_some();
    let written: BTreeSet<_> = call
        .parts
        .iter()
        .filter(is_written)
        .map(|it| it.place.key())
        .collect();
    let is_agent =
        call.history != History::None && call.place.key() != call.sink.key() && !written.is_empty();
    let markers: BTreeSet<_> = call.markers().map(|(_, it, _)| it.place.key()).collect();
    let end = subject
        .first_change()
        .or(subject.cut())
        .map(|at| call.parts[at].place.key());
    let model = (subject.provider.map(|(name, _)| name), subject.model_name);
    is_agent.then_some((model, coverage(call), written, markers, end))
}

/// Makes one entry stand for a group: the first that is in a loop, if any is.
fn fold(entries: &mut [ModelCall], mut group: Vec<usize>) {
    let kept = group.remove(
        group
            .iter()
            .position(|&at| entries[at].is_in_loop)
            .unwrap_or(0),
    );
    let line = |at: usize| (&entries[at].location.path, entries[at].location.line);
    let others = group
        .iter()
        .copied()
        .filter(|&at| line(at) != line(kept))
        .unique_by(|&at| line(at));
    entries[kept].also_at = others.map(|at| entries[at].location.clone()).collect();
    group
        .into_iter()
        .for_each(|at| entries[at].is_duplicate = true);
}

fn entry(subject: &Subject, options: Options, is_side_call: bool) -> ModelCall {
    let call = subject.call;
    let mut entry = ModelCall {
        location: call.place.location(),
        sink: call.sink.location(),
        symbol: call.place.symbol.to_string(),
        sender: call.sink.symbol.to_string(),
        api: call.api.to_owned(),
        framework: framework(call),
        provider: subject.provider.map(|(name, _)| name),
        model: subject.model_name.map(Into::into),
        coverage: coverage(call),
        is_in_loop: call.is_in_loop || call.history == History::InLoop,
        is_fragment: call.is_fragment,
        ..ModelCall::default()
    };
    if options.lists_parts || options.changed.is_some() {
        let (fixed, reused) = (subject.fixed_tokens(), subject.reused_tokens());
        let is_cacheable = options.changed.is_some()
            || fixed >= subject.minimum()
            || subject.has_unsized_text(0..subject.prefix_end());
        entry.stake = subject
            .stake(fixed - reused.min(fixed))
            .filter(|_| is_cacheable);
        (entry.fixed_tokens, entry.reused_tokens, entry.minimum) =
            (fixed, reused, subject.minimum());
        entry.needs_markers = subject.needs_markers();
        entry.has_unmarked_history =
            entry.needs_markers && call.history != History::None && !subject.marks_turns();
        if options.lists_parts {
            (entry.parts, entry.alternatives) = (segments(subject), alternatives(subject));
        }
        entry.reuse = options
            .changed
            .map(|changed| reuse(subject, changed, is_side_call));
    }
    entry
}

fn framework(call: &Call) -> Option<&'static Sdk> {
    // Only an agent takes middleware. A bare model takes the provider's own markers.
    let is_for_agents = |sdk: &Sdk| sdk.sinks.iter().any(|sink| !sink.middleware.is_empty());
    call.sdk
        .filter(|sdk| sdk.provider.is_none() && (call.is_agent || !is_for_agents(sdk)))
}

/// How much of a call's tools and system text could be followed to where they come from.
fn coverage(call: &Call) -> Coverage {
    let content = call
        .parts
        .iter()
        .filter(|part| !part.is_control && part.is_content());
    // With no system text in sight, a turn that could not be followed may be where it is.
    let has_system = content.clone().any(|it| it.layer == Layer::System);
    let may_lead = |part: &Part| {
        part.layer != Layer::Messages || !has_system && !part.is_in_text && !part.is_question
    };
    let is_unseen = |part: &&Part| match part.content {
        Content::Unseen(reason) => reason != Unseen::File && may_lead(part),
        Content::Varying(Cause::Input) => part.layer != Layer::Messages && !part.is_in_text,
        _ => false,
    };
    let (unseen, seen): (Vec<_>, Vec<_>) = content.partition(is_unseen);
    match () {
        _ if seen
            .iter()
            .all(|part| matches!(part.content, Content::History) && part.is_given) =>
        {
            Coverage::None
        }
        _ if unseen.is_empty() => Coverage::Complete,
        _ => Coverage::Partial,
    }
}

/// The parts, with each run of fixed text as one. System text has a row for each file that it is from.
fn segments(subject: &Subject) -> Vec<Segment> {
    let (parts, first_change) = (
        &subject.call.parts,
        subject.first_change().or(subject.cut()),
    );
    let (mut segments, mut longest) = (Vec::<Segment>::new(), 0);
    let mut cuts = FxHashSet::default();
    for (at, part) in parts.iter().enumerate() {
        let tokens = part
            .text()
            .map(|_| subject.tokens_before(at + 1) - subject.tokens_before(at));
        let is_shown =
            part.layer == Layer::Tools && segments.iter().any(|it| it.what == describe(part));
        let is_tool = matches!(part.content, Content::Tool);
        let tools = (!is_tool || !part.is_unbounded).then_some(usize::from(is_tool));
        // What is not known of one tool does not part it from the next.
        let is_aside = |it: &Segment| {
            it.layer == Layer::Tools
                && matches!(it.rate, Rate::Unknown | Rate::Deploy)
                && !it.breakpoint
        };
        let joins_tools = part.layer == Layer::Tools && (is_tool || tokens.is_some());
        let last = segments
            .iter_mut()
            .rfind(|it| !joins_tools || !is_aside(it));
        match (&part.content, last) {
            (Content::Marker(_), Some(last)) => last.breakpoint = true,
            (Content::Tool, Some(last))
                if last.layer == Layer::Tools && last.rate == Rate::Never && !last.breakpoint =>
            {
                last.tools = last.tools.zip(tools).map(|(before, more)| before + more)
            }
            (Content::Text(text), Some(last))
                if last.layer == part.layer
                    && last.rate == Rate::Never
                    && !last.breakpoint
                    && (part.layer != Layer::System
                        || longest.min(text.trim().len()) == 0
                        || last.location.path == part.place.path()) =>
            {
                last.tokens = Some(last.tokens.unwrap_or(0) + tokens.unwrap_or(0));
                if text.trim().len() > longest && last.tools.is_none_or(|it| it == 0) {
                    (longest, last.location) = (text.trim().len(), part.place.location());
                }
            }
            (Content::History, Some(last)) if last.is_history && !last.breakpoint => {}
            (Content::Marker(_) | Content::BlockEnd | Content::Otherwise, _) => {}
            // A history may be cut on each of several ways to the request.
            (Content::Varying(Cause::Cut { .. }), _)
                if first_change != Some(at) && cuts.contains(&part.place.key()) => {}
            // A tool's own fields are of no interest one by one.
            (Content::Unseen(_) | Content::Setting, _) if is_shown => {}
            _ => {
                cuts.extend(
                    matches!(part.cause(), Some(Cause::Cut { .. })).then(|| part.place.key()),
                );
                longest = part.text().map_or(0, |it| it.trim().len());
                segments.push(Segment {
                    layer: part.layer,
                    rate: if part.is_question {
                        Rate::Request
                    } else {
                        part.rate
                    },
                    tokens: tokens.or(is_tool.then_some(0)),
                    tools,
                    what: describe(part),
                    code: if part.rate == Rate::Never || matches!(part.content, Content::History) {
                        String::new()
                    } else {
                        code_of(part)
                    },
                    location: part.place.location(),
                    is_history: matches!(part.content, Content::History),
                    is_alternative: part.is_uncounted && part.layer == Layer::System,
                    is_condition: part.is_control,
                    breakpoint: false,
                    ends_reuse: first_change == Some(at),
                });
            }
        }
    }
    segments.dedup_by(|next, last| repeats(next, last));
    if subject.call.is_agent
        && !subject.call.is_fragment
        && segments.iter().all(|it| !it.is_history)
    {
        add_steps(&mut segments, subject.call);
    }
    segments
}

/// The row for the history that a framework's own loop keeps, which takes the request's marker.
fn add_steps(segments: &mut Vec<Segment>, call: &Call) {
    let mut markers = call.markers();
    let breakpoint = markers.any(|(_, _, it)| it.position == Position::Request);
    let has_own = |layer| {
        call.markers()
            .any(|(_, part, it)| part.layer == layer && it.position != Position::Request)
    };
    if let Some(last) = segments.last_mut().filter(|_| breakpoint) {
        last.breakpoint = has_own(last.layer);
    }
    segments.push(Segment {
        layer: Layer::Messages,
        rate: Rate::Conversation,
        tokens: None,
        tools: Some(0),
        what: "the agent's steps",
        code: String::new(),
        location: call.sink.location(),
        is_history: true,
        is_alternative: false,
        is_condition: false,
        breakpoint,
        ends_reuse: false,
    });
}

/// One for each file or function that holds any, at its longest piece.
fn alternatives(subject: &Subject) -> Vec<Alternative> {
    let pieces = subject.call.other_texts.iter();
    let sources = pieces.into_group_map_by(|(place, _)| (place.path(), place.symbol.to_string()));
    let whole = |pieces: Vec<&(Place, Arc<str>)>| {
        let (place, _) = pieces.iter().max_by_key(|(_, text)| text.len())?;
        Some(Alternative {
            location: place.location(),
            tokens: pieces.iter().map(|(_, text)| subject.tokens_of(text)).sum(),
        })
    };
    let all = sources.into_values().filter_map(whole);
    all.sorted_by(|a, b| (b.tokens, &a.location).cmp(&(a.tokens, &b.location)))
        .collect()
}

/// Whether a row would read as the one before it does. One value may arrive by many ways.
fn repeats(next: &Segment, last: &Segment) -> bool {
    let shown = |it: &Segment| (it.layer, it.rate, it.what, it.location.line);
    let is_plain =
        next.tokens.is_none() && !next.ends_reuse && !next.breakpoint && !last.breakpoint;
    is_plain
        && shown(next) == shown(last)
        && next.code == last.code
        && next.location.path == last.location.path
}

fn code_of(part: &Part) -> String {
    let focus = part.place.excerpt().focus;
    let code = focus.split_whitespace().join(" ");
    match code.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}…", &code[..end]),
        None => code,
    }
}

fn describe(part: &Part) -> &'static str {
    match part.content {
        _ if part.is_question => "the question",
        Content::Setting => "a setting",
        Content::History => "history",
        Content::Unseen(Unseen::File) => "a file outside the project",
        Content::Unseen(Unseen::Library) => "made by a library",
        Content::Unseen(Unseen::Call) => "an unresolved call",
        Content::Unseen(Unseen::Parsed) => "parsed data",
        Content::Unseen(Unseen::Syntax) => "syntax that is not read",
        Content::Unseen(Unseen::AmongTurns) => "among the given turns",
        Content::Unseen(Unseen::Depth) => "too far to follow",
        Content::Varying(_) if part.is_control => "a condition",
        Content::Varying(Cause::Clock) => "a clock",
        Content::Varying(Cause::Random) => "a random value",
        Content::Varying(Cause::Order { .. } | Cause::Json { .. }) => "an order that varies",
        Content::Varying(Cause::Counter) => "a loop's counter or item",
        Content::Varying(Cause::Growth) => "text that grows",
        Content::Varying(Cause::Question) => "the question",
        Content::Varying(Cause::HistoryEnd) => "the history's end",
        Content::Varying(Cause::Input) => "an input",
        Content::Varying(Cause::Live) => "live data",
        Content::Varying(Cause::State) => "state",
        Content::Varying(Cause::Cut { .. }) => "a change to old turns",
        _ => "text",
    }
}

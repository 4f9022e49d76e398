//! Picks the source finding that a recorded break confirms. Where two would do, neither is picked.

use itertools::Itertools;

use super::holes::HoleSearch;
use super::span::{SourceSpan, is_same_line};
use super::texts::{Text, Texts, has_word, is_in_word};
use crate::finding::{Finding, Location};
use crate::rules::Rule;

/// The rules whose break is a piece of text that came out differently.
pub(super) const TEXT_RULES: [Rule; 7] = [
    Rule::ClockInPrefix,
    Rule::RandomInPrefix,
    Rule::UnsortedJson,
    Rule::UnorderedInPrefix,
    Rule::SystemChanged,
    Rule::ToolDefinitionChanged,
    Rule::BreakpointOnVolatile,
];

/// A source finding, and its place among all findings.
type Suspect<'a> = (usize, &'a Finding);

/// The finding whose value fills `hole`.
pub(super) fn filling(
    hole: &SourceSpan,
    recorded: &Finding,
    suspects: &[Suspect],
    texts: &Texts,
) -> Option<usize> {
    let fills = |finding: &Finding, hole: &SourceSpan| {
        runs_through(finding, hole) || is_assigned_to(finding, hole, texts)
    };
    // A recording cannot tell every clock or id from other text, so direct evidence outranks its rule.
    let direct = suspects
        .iter()
        .filter(|(_, finding)| TEXT_RULES.contains(&finding.rule) && fills(finding, hole));
    let direct = direct.max_set_by_key(|(_, finding)| {
        (finding.rule == recorded.rule, runs_through(finding, hole))
    });
    if !direct.is_empty() {
        return only(direct.into_iter());
    }
    let (line, neighbours) = (hole.location(), holes_on_line_of(hole));
    only(of_rule(recorded, suspects).filter(|(_, finding)| {
        let is_close = finding.places().any(|place| is_same_line(place, &line))
            || passes_template(finding, hole, texts);
        is_close && !neighbours.iter().any(|other| fills(finding, other))
    }))
}

/// The finding whose value fills `hole`, but whose layer is later than the recorded one. Source
/// analysis blames the next layer for a value that follows its own layer's last breakpoint.
pub(super) fn losing_later_layer(
    hole: &SourceSpan,
    recorded: &Finding,
    suspects: &[Suspect],
) -> Option<usize> {
    let is_cause =
        |finding: &Finding| finding.layer > recorded.layer && runs_through(finding, hole);
    only(of_rule(recorded, suspects).filter(|(_, finding)| is_cause(finding)))
}

fn holes_on_line_of<'a>(hole: &SourceSpan<'a>) -> Vec<SourceSpan<'a>> {
    let file = hole.file;
    let spans = file
        .literals()
        .iter()
        .filter_map(|literal| literal.hole.clone());
    let on_line = spans.filter(|other| {
        let between = other.start.min(hole.span.start)..other.start.max(hole.span.start);
        file.content
            .get(between)
            .is_some_and(|code| !code.contains('\n'))
    });
    on_line.map(|span| SourceSpan { file, span }).collect()
}

fn runs_through(finding: &Finding, hole: &SourceSpan) -> bool {
    let start = hole.location();
    let end = Location::at_offset(&start.path, &hole.file.content, hole.span.end);
    finding
        .places()
        .any(|place| (&start..&end).contains(&place))
}

/// Whether the finding's own line gives its value to the hole's variable or placeholder.
fn is_assigned_to(finding: &Finding, hole: &SourceSpan, texts: &Texts) -> bool {
    let lead = finding
        .excerpt
        .as_ref()
        .map_or("", |excerpt| &excerpt.before);
    let target = lead
        .rsplit_once(['=', ':'])
        .and_then(|(target, _)| words(target).next_back());
    target.is_some_and(|target| words(hole.written()).next() == Some(target))
        && is_near(hole.file, finding, texts)
}

/// Whether a step of the finding's path hands a value to a placeholder of the hole's name.
fn passes_template(finding: &Finding, hole: &SourceSpan, texts: &Texts) -> bool {
    let name = words(hole.written()).next().unwrap_or_default();
    let mut steps = finding
        .related
        .iter()
        .filter_map(|step| step.excerpt.as_ref());
    hole.written().starts_with(['{', '$', '%'])
        && steps.any(|line| {
            [&line.before, &line.focus]
                .iter()
                .any(|code| has_word(code, name))
        })
        && is_near(hole.file, finding, texts)
}

/// With no hole to go by: the finding of the same rule in whose files the text next to the
/// difference is written or, for an order, the items that changed places.
pub(super) fn near_text(
    recorded: &Finding,
    search: &HoleSearch,
    suspects: &[Suspect],
    texts: &Texts,
) -> Option<usize> {
    let bordering = of_rule(recorded, suspects)
        .filter(|(_, finding)| files_of(finding, texts).any(|file| search.borders_on(file)));
    only(bordering).or_else(|| {
        let is_order = matches!(recorded.rule, Rule::UnorderedInPrefix | Rule::UnsortedJson);
        let earlier = recorded
            .related
            .first()
            .and_then(|earlier| earlier.excerpt.as_ref());
        let versions = [recorded.excerpt.as_ref()?, earlier.filter(|_| is_order)?];
        let moved = versions
            .iter()
            .filter_map(|version| words(&version.focus).next());
        near_names(
            recorded,
            &moved.map(str::to_owned).collect_vec(),
            suspects,
            texts,
        )
    })
}

/// The finding of the same rule that has all of `names` in its files, or in those that they import.
pub(super) fn near_names(
    recorded: &Finding,
    names: &[String],
    suspects: &[Suspect],
    texts: &Texts,
) -> Option<usize> {
    let holders = names
        .iter()
        .map(|name| texts.matching(|file| file.has_word(name)))
        .collect_vec();
    only(of_rule(recorded, suspects).filter(|(_, finding)| {
        let has_name = |files: &Vec<&Text>| files.iter().any(|file| is_near(file, finding, texts));
        holders.len() > 1 && holders.iter().all(has_name)
    }))
}

fn of_rule<'a>(
    recorded: &Finding,
    suspects: &'a [Suspect<'a>],
) -> impl Iterator<Item = &'a Suspect<'a>> {
    // Source cannot always tell a list of tools from a list inside one, as where Gemini groups them.
    let is_broader =
        move |rule| (recorded.rule, rule) == (Rule::ToolOrderChanged, Rule::UnorderedInPrefix);
    suspects
        .iter()
        .filter(move |(_, finding)| finding.rule == recorded.rule || is_broader(finding.rule))
}

fn only<'a>(suspects: impl Iterator<Item = &'a Suspect<'a>>) -> Option<usize> {
    suspects.exactly_one().ok().map(|(index, _)| *index)
}

fn files_of<'a>(finding: &Finding, texts: &'a Texts) -> impl Iterator<Item = &'a Text> {
    texts
        .code
        .iter()
        .filter(|file| finding.places().any(|place| place.path == file.path))
}

/// Whether the finding's path runs through `file`, or through a file that names it.
fn is_near(file: &Text, finding: &Finding, texts: &Texts) -> bool {
    files_of(finding, texts).any(|on_path| on_path.path == file.path || on_path.names(file))
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|character| !is_in_word(character))
        .filter(|word| !word.is_empty())
}

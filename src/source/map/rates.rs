//! Gives each leaf of a request its cause and its rate.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::facts::{self, Call, Cause, Content, Doubt, History, Rate};
use super::frequency::Frequencies;
use super::helpers::Helper;
use super::layout::{Layout, Leaf, is_history, is_replayed, leaf};
use super::places::Places;
use super::sinks::Form;
use super::{arguments, fixes, hints};
use crate::prompt::Layer;
use crate::rules::Provider;
use crate::source::resolve::Site;
use crate::source::shape::{Drawn, Flags, Hop, Kind, Marker, Part, Position};
use crate::source::summary::Engine;

/// A longer list of models is a catalogue to choose from, and its first rows stand for it.
const MOST_MODELS: usize = 16;
/// One note covers all the parts of a layer that only may vary, so only the first few need a path.
const MOST_DOUBTFUL_PATHS: usize = 24;

pub(super) struct Grader<'e, 'p> {
    pub engine: &'e Engine<'p>,
    pub helpers: Vec<Helper<'p>>,
    pub frequencies: Frequencies<'e, 'p>,
    /// Where samples are all that is checked, they are what the user cares about.
    has_only_samples: bool,
}

/// What the leaves of one request are graded against.
pub(super) struct Grading<'a, 'e, 'p> {
    pub grader: &'a Grader<'e, 'p>,
    pub layout: &'a Layout<'p>,
    pub places: &'a Places<'p>,
    pub questions: FxHashMap<Leaf<'p>, bool>,
    /// The origins of the history, whichever of their fields are read.
    pub histories: FxHashSet<Leaf<'p>>,
    /// What the choice of model depends on. Each model has its own cache.
    pub with_model: FxHashSet<Leaf<'p>>,
    pub has_lasting_history: bool,
    pub is_side_call: bool,
    known: RefCell<Known<'p>>,
}

/// What has been said of the request so far.
#[derive(Default)]
struct Known<'p> {
    places: FxHashSet<(Layer, Site<'p>, Rate, bool)>,
    /// How many parts of each layer only may vary, those that are also doubtful apart.
    paths: FxHashMap<(Layer, bool), usize>,
}

impl<'e, 'p> Grader<'e, 'p> {
    pub fn new(engine: &'e Engine<'p>, helpers: Vec<Helper<'p>>) -> Self {
        Self {
            helpers,
            engine,
            frequencies: Frequencies::new(engine),
            has_only_samples: engine
                .resolver
                .program
                .searched
                .iter()
                .all(|module| hints::is_sample(&module.path)),
        }
    }

    pub fn is_sample(&self, path: &Path) -> bool {
        !self.has_only_samples && hints::is_sample(path)
    }

    pub fn grade(
        &self,
        layout: &Layout<'p>,
        sent_whole: &FxHashSet<Leaf<'p>>,
        places: &Places<'p>,
    ) -> Call {
        let (request, leaves, sink) = (&layout.request, &layout.leaves, layout.request.sink);
        let history = layout.history(self.engine);
        let grading = Grading {
            grader: self,
            layout,
            places,
            known: RefCell::default(),
            questions: layout.questions(&self.engine.resolver),
            histories: layout.histories().collect(),
            with_model: leaves.model.iter().map(leaf).collect(),
            has_lasting_history: layout.has_lasting_history(),
            // A loop that adds to a history is that history's own conversation.
            is_side_call: history != History::InLoop
                && layout.histories().any(|it| sent_whole.contains(&it)),
        };
        let mut parts = layout
            .layers()
            .flat_map(|(layer, leaves)| grading.layer(layer, leaves))
            .collect_vec();
        parts.extend(
            leaves
                .markers
                .iter()
                .filter(|it| it.kind().is_structure())
                .filter_map(|it| grading.part(Layer::Messages, it)),
        );
        grading.add_markers_beside(&mut parts);
        let models = leaves
            .model
            .iter()
            .filter(|it| !it.has(Flags::CONTROL | Flags::INDIRECT | Flags::REPEATED))
            .filter_map(|part| match part.kind() {
                Kind::Text(text) if is_model_id(text.0) => Some(text.0.to_owned()),
                _ => None,
            });
        let key_causes = leaves
            .cache_key
            .iter()
            .filter_map(|part| grading.part(Layer::Tools, part))
            // A key is sent as it is, with no text around it.
            .update(|part| _ = part.doubt.take_if(|it| *it == Doubt::Data && !part.is_kept));
        let row = sink.row();
        let providers = request
            .rows()
            .filter_map(|row| row.sink.provider.as_deref())
            .unique();
        let named_provider = providers
            .exactly_one()
            .ok()
            .and_then(|name| Provider::names().find(|it| *it == name));
        let is_whole = |row: super::sinks::Row| {
            !row.sink.messages.is_empty() && !row.sink.overrides
                || row.sink.is_agent
                    && matches!(sink.form, Form::Arguments(_))
                    && !row.sink.overrides
        };
        let is_sample = self.is_sample(&request.site.unit.module.path);
        Call {
            place: places.of(request.site),
            sink: places.of(sink.site),
            arguments: arguments::places(self.engine, sink)
                .into_iter()
                .map(|(layer, site)| (layer, places.of(site)))
                .collect(),
            api: match (row, sink.sdk()) {
                (_, Some(sdk)) => &sdk.title,
                (Some(_), None) => "declared in config",
                _ => "system message",
            },
            sdk: sink.sdk(),
            by_shape: sink.is_by_shape(),
            is_fragment: matches!(sink.form, Form::Hook(..)) || !row.is_some_and(is_whole),
            is_agent: request.is_agent(),
            is_doubtful: request.is_guess
                || sink.is_by_shape() && !layout.has_prompt()
                || is_sample,
            is_sample,
            provider: named_provider
                .or(request.rows().find_map(|row| row.sdk?.provider.as_deref())),
            is_provider_sure: named_provider.is_some()
                && row.is_some_and(|row| row.sink.provider.is_some()),
            is_model_open: leaves
                .model
                .iter()
                .all(|it| it.has(Flags::CONTROL) || !it.kind().is_fixed())
                || leaves
                    .model
                    .iter()
                    .any(|it| !it.has(Flags::CONTROL) && !it.kind().is_fixed()),
            marker_fix: fixes::marker(sink),
            adds_any_number_of_blocks: leaves
                .messages
                .iter()
                .any(|it| it.flags.contains(Flags::STORED | Flags::REPEATED)),
            models: models.unique().take(MOST_MODELS).collect(),
            is_in_loop: !request.loops.is_empty(),
            history,
            marked: parts
                .iter()
                .positions(|part| matches!(part.content, Content::Marker(_)))
                .collect(),
            parts,
            other_texts: leaves
                .system
                .iter()
                .filter_map(|it| grading.other_text(it))
                .collect(),
            sorts_tools: leaves
                .tools
                .iter()
                .any(|it| matches!(it.kind(), Kind::Order(_)) && it.has(Flags::SORTED)),
            has_cache_key: !leaves.cache_key.is_empty(),
            key_causes: key_causes
                .filter(|part| matches!(part.cause(), Some(Cause::Clock | Cause::Random)))
                .collect(),
            removes_markers: layout.layers().flat_map(|(_, leaves)| leaves).any(|part| {
                part.kind() == Kind::Unmark || grading.helpers_of(part).any(|it| it.is_cleared)
            }),
        }
    }
}

impl<'p> Grading<'_, '_, 'p> {
    /// Adds the markers that the sending function has set in a way that could not be followed.
    fn add_markers_beside(&self, parts: &mut Vec<facts::Part>) {
        let (engine, request) = (self.grader.engine, &self.layout.request);
        for helper in &self.grader.helpers {
            let (layer, position) = match helper.placement {
                Some(_) => (Layer::Messages, Position::Last),
                None => (Layer::System, Position::Unknown),
            };
            let place = self.places.of(helper.marker.value);
            let is_known = |part: &facts::Part| {
                matches!(part.content, Content::Marker(_))
                    && (part.layer == layer || place.holds(&part.place))
            };
            if parts.iter().any(is_known) || !helper.is_beside(engine, request) {
                continue;
            }
            let marker = Kind::Marker(Marker {
                position,
                lifetime: None,
                flaw: None,
                call: None,
            });
            let marker = engine.shapes.part(marker, helper.marker.value);
            let end = parts.iter().take_while(|part| part.layer <= layer).count();
            parts.splice(
                end..end,
                self.part(layer, &marker.flagged(Flags::GUESS | Flags::OPTIONAL)),
            );
        }
    }

    /// The code that sets a part, if that is a marker.
    pub(super) fn helpers_of(&self, marker: &Part<'p>) -> impl Iterator<Item = &Helper<'p>> {
        let site = Some(marker.atom.site).filter(|_| matches!(marker.kind(), Kind::Marker(_)));
        self.grader.helpers.iter().filter(move |helper| {
            let own = helper.marker.value;
            let holds =
                |it: Site| own.span().start <= it.span().start && it.span().end <= own.span().end;
            site.is_some_and(|it| it.unit == own.unit && holds(it))
        })
    }

    fn other_text(&self, part: &Part<'p>) -> Option<(facts::Place, Arc<str>)> {
        let is_sent = !part.has(Flags::QUOTED | Flags::CONTROL | Flags::INDIRECT);
        match part.kind() {
            Kind::Text(text) if is_sent && part.has(Flags::ALTERNATIVE) => Some((
                self.places.of_atom(part.atom),
                self.places.text(part.atom, text.0),
            )),
            _ => None,
        }
    }

    fn layer(&self, layer: Layer, leaves: &[Part<'p>]) -> Vec<facts::Part> {
        // A test of whether a value is there adds nothing to that value.
        let sent = leaves
            .iter()
            .filter(|part| !part.has(Flags::CONTROL | Flags::INDIRECT) && !part.kind().is_fixed());
        let sent = sent
            .map(|part| (part.atom.site, path_of(part)))
            .into_group_map_with_hasher(FxBuildHasher);
        let is_own_test = |part: &&Part<'p>| {
            let own = path_of(part);
            part.has(Flags::CONTROL)
                && part.kind() != Kind::Counter
                && sent.get(&part.atom.site).is_some_and(|paths| {
                    paths
                        .iter()
                        .any(|path| path.starts_with(own) || own.starts_with(path))
                })
        };
        let mut is_among_live = false;
        let graded = leaves
            .iter()
            .filter(|part| !is_own_test(part))
            .filter_map(|leaf| {
                let mut part = self.part(layer, leaf)?;
                let is_in_record = leaf.has(Flags::REPEATED) && !leaf.has(Flags::RERENDERED);
                if is_in_record
                    && is_among_live
                    && matches!(part.cause(), Some(Cause::Clock | Cause::Random))
                {
                    part.doubt = Some(Doubt::AmongLive);
                }
                is_among_live =
                    is_in_record && (is_among_live || part.cause() == Some(Cause::Live));
                Some(part)
            });
        graded.collect()
    }

    fn part(&self, layer: Layer, part: &Part<'p>) -> Option<facts::Part> {
        let is_stored = part.has(Flags::STORED) && layer == Layer::Messages;
        // What a stored turn says was fixed when it was stored.
        if is_stored && !matches!(part.kind(), Kind::Marker(_) | Kind::Cut(_)) && !is_history(part)
        {
            return None;
        }
        let (content, rate, site) = self.content(layer, part)?;
        let is_varying = matches!(content, Content::Varying(_));
        let place = site.map_or_else(
            || self.places.of_atom(part.atom),
            |site| self.places.of(site),
        );
        let is_control = part.has(Flags::CONTROL);
        let mut known = self.known.borrow_mut();
        // Many leaves may stand behind one condition, or one placeholder.
        if (is_control || is_varying && rate == Rate::Maybe)
            && !known.places.insert((
                layer,
                site.unwrap_or(part.atom.site),
                rate,
                part.has(Flags::GUESS),
            ))
        {
            return None;
        }
        let doubtful = known
            .paths
            .entry((layer, is_control || part.has(Flags::GUESS)))
            .or_default();
        *doubtful += usize::from(rate == Rate::Maybe);
        let is_shown = rate != Rate::Maybe
            || *doubtful <= MOST_DOUBTFUL_PATHS
            || matches!(part.kind(), Kind::Clock | Kind::Random | Kind::Chance);
        let mut path = if is_varying && is_shown || matches!(part.kind(), Kind::Marker(_)) {
            self.places.path(part.trail)
        } else {
            Vec::new()
        };
        if let Some(at) = site
            .filter(|_| is_varying)
            .and_then(|_| path.iter().position(|(step, _)| step.key() == place.key()))
        {
            path.splice(
                ..=at,
                (!matches!(part.kind(), Kind::Order(_)))
                    .then(|| (self.places.of_atom(part.atom), "it comes from here")),
            );
        }
        Some(facts::Part {
            layer,
            rate,
            is_control,
            is_optional: part.has(Flags::OPTIONAL),
            is_alternative: part.has(Flags::ALTERNATIVE),
            is_uncounted: part.has(Flags::UNCOUNTED),
            is_unbounded: part.has(Flags::REPEATED)
                && (part.kind() == Kind::Tool
                    || !part.has(Flags::CHOSEN) && !self.helpers_of(part).any(|it| it.is_counted)),
            is_stored: part.has(Flags::STORED),
            is_rerendered: part.has(Flags::RERENDERED) || is_replayed(part),
            is_shared: !matches!(part.drawn, Drawn::OnTheWay | Drawn::ForEachRequest),
            is_deferred: part.has(Flags::DEFERRED),
            is_question: layer == Layer::Messages && self.questions.get(&leaf(part)) == Some(&true),
            is_in_text: part.trail.first(Hop::Printed).is_some(),
            decides_tools: part.has(Flags::MEMBERSHIP),
            is_required: is_varying && self.is_required(part),
            is_lasting: super::layout::is_lasting(part),
            is_steps: part.kind() == Kind::Grows
                && self.places.of(self.layout.request.sink.site).holds(&place),
            is_given: is_history(part) && part.kind() != Kind::Grows,
            reader: is_varying
                .then(|| part.trail.after(Hop::Kept, Hop::Printed))
                .flatten()
                .map(|site| self.places.of(site)),
            entry: part
                .trail
                .first(Hop::Printed)
                .filter(|_| is_varying && site.is_none())
                .map(|site| self.places.of(site)),
            joint: part
                .trail
                .last(Hop::Printed)
                .filter(|_| is_varying)
                .map(|site| self.places.of(site)),
            is_kept: part.drawn == Drawn::WhenKept,
            doubt: self.doubt((layer, part), (&content, rate), &place),
            fix: fixes::fix(&self.grader.engine.resolver, part, &content, site),
            content,
            path,
            place,
        })
    }
}

/// The fields that are read of a leaf.
pub(super) fn path_of<'p>(part: &Part<'p>) -> &'p str {
    match part.kind() {
        Kind::Input(path) | Kind::Live(path) | Kind::Unseen(_, path) => path,
        _ => "",
    }
}

fn is_model_id(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric)
        && !text.contains(char::is_whitespace)
        && text.contains(|letter: char| letter == '-' || letter.is_ascii_digit())
}

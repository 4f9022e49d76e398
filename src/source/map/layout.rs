//! Puts a request's leaves in the order that the provider renders them: tools, system text, turns.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::Contents;
use super::counting::{
    count_largest_sides, count_listed_tools, drop_repeated_text, drop_tools_of_samples,
};
use super::facts::History;
use super::requests::Request;
use super::system_text::{
    holder_of_system, lost_system_text, split_off_system, take_first_system_message,
};
use crate::prompt::Layer;
use crate::rules::source::{API, Container};
use crate::source::ir::Op;
use crate::source::library::is_first_turn;
use crate::source::library::{Record, ingredients};
use crate::source::resolve::Site;
use crate::source::resolve::{Callee, Resolver, Type, dotted_path};
use crate::source::shape::{
    Atom, Drawn, Flags, Hop, Kind, Part, Position, Role, Unseen, Value, Values,
};
use crate::source::shape::{Demand, Mode};
use crate::source::summary::Engine;
use std::cell::LazyCell;

pub(super) type Leaf<'p> = *const Atom<'p>;

pub(super) struct Layout<'p> {
    pub request: Request<'p>,
    pub leaves: Contents<'p>,
}

impl<'p> Layout<'p> {
    pub fn of(engine: &Engine<'p>, request: Request<'p>) -> Self {
        let mut leaves = request
            .contents
            .map(|value| engine.expand_from(value, request.merging));
        let ahead = std::mem::take(&mut leaves.chain).only(|part| part.role == Role::System);
        leaves.system.splice(..0, ahead);
        let may_be_question = super::arguments::takes_question(engine, request.sink);
        let is_list = |part: &Part<'p>| {
            part.role != Role::None
                || matches!(part.kind(), Kind::Grows | Kind::Cut(_))
                || is_declared_list(engine, part)
        };
        if may_be_question && !leaves.messages.iter().any(is_list) {
            leaves.messages = leaves.messages.each(|part| Part {
                flags: part.flags - Flags::LIST,
                role: Role::User,
                ..part
            });
        }
        if leaves.messages.is_empty() && !may_be_question {
            let is_lost = |(layer, turns): &(Layer, Site)| {
                *layer == Layer::Messages
                    && !matches!(turns.origin().op(), Op::Collection { .. } | Op::Nothing)
            };
            let given = super::arguments::places(engine, request.sink);
            if let Some((_, turns)) = given.into_iter().find(is_lost) {
                leaves.messages =
                    engine
                        .shapes
                        .unseen(Unseen::Depth, turns, Demand::of(Mode::Turns));
            }
        }
        let turns: FxHashSet<Leaf> = leaves
            .messages
            .iter()
            .filter(|it| it.role != Role::System)
            .map(leaf)
            .collect();
        // A converter takes the system text out of the list of all messages.
        leaves.system.retain(|part| match part.role {
            _ if part.has(Flags::NEWEST | Flags::LENGTH) && !part.kind().is_fixed() => true,
            Role::User | Role::Reply => !part.has(Flags::ELEMENT),
            _ if part.has(Flags::STORED) => is_first_turn(part),
            Role::System if !part.has(Flags::LIST) => true,
            _ => !(part.has(Flags::ELEMENT) && turns.contains(&leaf(part))),
        });
        let (system, messages) =
            split_off_system(std::mem::take(&mut leaves.messages), &leaves.system);
        leaves.system.extend(system);
        leaves.messages = messages;
        if request.sink.sends() && leaves.system.iter().all(|part| part.kind().is_structure()) {
            let first = take_first_system_message(&mut leaves.messages);
            let is_taken = |part: &Part<'p>| {
                first
                    .iter()
                    .any(|it| it.is(*part) && !it.has(Flags::ALTERNATIVE))
            };
            leaves
                .messages
                .retain(|it| it.role != Role::System || !is_taken(it));
            leaves.system.extend(first);
        }
        // Text that was in no message is a block or a section of a list, and no quoted turn.
        for part in leaves
            .system
            .iter_mut()
            .filter(|it| it.role == Role::System && it.kind().is_fixed())
        {
            part.flags -= Flags::QUOTED;
        }
        if let Some(list) = holder_of_system(&leaves) {
            let text = engine
                .shapes
                .part(Kind::Unseen(Unseen::AmongTurns, ""), list);
            leaves.system.insert(0, text.flagged(Flags::OPTIONAL));
        }
        if let Some(text) = lost_system_text(&request.contents, &leaves) {
            leaves.system.splice(
                ..0,
                engine
                    .shapes
                    .unseen(Unseen::Depth, text, Demand::of(Mode::Content)),
            );
        }
        leaves.messages.retain(|it| {
            it.role != Role::System
                || !it.has(Flags::STORED)
                || it.has(Flags::ELEMENT)
                || it.kind().is_structure()
        });
        for layer in Layer::ALL {
            count_largest_sides(leaves.layer(layer));
        }
        drop_tools_of_samples(&mut leaves.tools);
        count_listed_tools(&mut leaves.tools);
        for layer in [&mut leaves.tools, &mut leaves.system, &mut leaves.messages] {
            drop_repeated_text(layer);
            doubt_unplaced(layer);
            place_markers(layer);
        }
        Self { request, leaves }
    }

    pub fn layers(&self) -> impl Iterator<Item = (Layer, &Value<'p>)> {
        Layer::ALL.into_iter().zip([
            &self.leaves.tools,
            &self.leaves.system,
            &self.leaves.messages,
        ])
    }

    pub fn of_layer(&self, layer: Layer) -> &Value<'p> {
        self.leaves.values()[layer as usize]
    }

    /// The leaves that stand for earlier turns.
    pub fn histories(&self) -> impl Iterator<Item = Leaf<'p>> {
        self.leaves
            .messages
            .iter()
            .filter(|part| is_history(part))
            .map(leaf)
    }

    pub fn history(&self, engine: &Engine<'p>) -> History {
        let is_node = |part: &Part<'p>| {
            let takers = engine.resolver.takers(part.atom.site.function());
            takers
                .iter()
                .filter_map(|it| it.used_name())
                .any(|it| API.graph_nodes.has(it))
        };

        let keeps_reply = LazyCell::new(|| keeps_reply(engine, self.request.site));
        let kind = |part: &Part<'p>| match part.kind() {
            Kind::Grows if part.drawn == Drawn::WhenKept => History::Kept,
            Kind::Grows => History::InLoop,
            Kind::Input(_) if is_node(part) => History::InLoop,
            _ if *keeps_reply => History::Kept,
            _ => History::Given,
        };
        let is_agent = self.request.is_agent();
        let all = self
            .leaves
            .messages
            .iter()
            .filter(|part| is_history(part))
            .map(kind);
        // Only a history is cut or replayed, whatever else is known of it.
        let least = if self.is_cut() || self.leaves.messages.iter().any(is_replayed) {
            History::Given
        } else {
            History::None
        };
        all.chain(is_agent.then_some(History::InLoop))
            .fold(least, History::max)
    }

    /// Whether its history is older than the run of the function that sends it.
    pub fn has_lasting_history(&self) -> bool {
        self.leaves.messages.iter().any(is_lasting)
    }

    pub fn is_cut(&self) -> bool {
        self.leaves
            .messages
            .iter()
            .any(|part| matches!(part.kind(), Kind::Cut(_)) && !part.has(Flags::QUOTED))
    }

    /// Whether anything but its keys says that it is a model's request.
    pub fn has_prompt(&self) -> bool {
        let is_prose = |part: &Part| part.role != Role::None || part.kind() == Kind::Tool;
        !(self.leaves.system.is_empty() && self.leaves.model.is_empty())
            || self.layers().any(|(_, leaves)| leaves.iter().any(is_prose))
    }

    /// A shape of which nothing is known, such as a setting that is passed along, is no model call.
    pub fn says_anything(&self) -> bool {
        let is_known = |part: &Part| {
            !matches!(
                part.kind(),
                Kind::Input(_)
                    | Kind::Unseen(..)
                    | Kind::Live(_)
                    | Kind::Setting
                    | Kind::Constant
                    | Kind::BlockEnd
                    | Kind::Otherwise(_)
                    | Kind::State
            )
        };
        let path = self
            .request
            .sink
            .site
            .named()
            .map(dotted_path)
            .unwrap_or_default();
        let is_named = !self.request.sink.is_by_shape()
            && self
                .request
                .sink
                .row()
                .filter(|row| !row.sink.defines_tool)
                .is_some_and(|row| {
                    row.sink.mentions.is_empty()
                        || row.sink.is_builder
                        || row
                            .sink
                            .mentions
                            .iter()
                            .any(|sdk| path.first() == Some(&sdk.as_str()))
                        || !row.sink.system.is_empty() && row.sink.keys.len() > 1
                });
        let is_posted = || {
            let module = self.request.sink.site.unit.module;
            !self.leaves.model.is_empty()
                && !self.leaves.messages.is_empty()
                && API.endpoints.iter().any(|it| module.holds(it))
        };
        is_named
            || !self.request.makers.is_empty()
            || !self.request.sink.is_by_shape()
                && self.leaves.system.iter().any(|it| it.role == Role::System)
            || self.leaves.model.iter().any(is_known)
                && (!self.request.sink.is_by_shape()
                    || self.leaves.messages.iter().any(|it| it.role != Role::None))
            || self.layers().any(|(_, leaves)| leaves.iter().any(is_known))
            || is_posted()
    }

    /// What a user says in a turn: whatever follows its last fixed text, or else its last variable
    /// part. With each goes whether that is sure: it is a turn's whole text, or all that varies in one.
    pub fn questions(&self, resolver: &Resolver<'p>) -> FxHashMap<Leaf<'p>, bool> {
        let is_said = |part: &&Part<'p>| {
            !part.has(Flags::CONTROL | Flags::INDIRECT | Flags::LIST | Flags::LENGTH)
                && part.drawn != Drawn::Once
                && match part.kind() {
                    Kind::Input(_) | Kind::Live(_) | Kind::Counter => true,
                    Kind::Unseen(reason, _) => {
                        !matches!(reason, Unseen::File | Unseen::Depth | Unseen::Syntax)
                    }
                    _ => false,
                }
        };
        let turns = self
            .leaves
            .messages
            .split(|part| part.role != Role::User || part.kind() == Kind::BlockEnd);
        let said = turns.flat_map(|turn| {
            let runs = turn
                .split(|part| matches!(part.kind(), Kind::Text(_)) && !part.has(Flags::OPTIONAL));
            runs.rev()
                .map(|run| run.iter().filter(is_said).collect_vec())
                .find(|run| !run.is_empty())
                .unwrap_or_default()
        });
        let said = said.collect_vec();
        let is_alone = said.iter().map(|part| leaf(part)).all_equal();
        let is_sure = |part: &Part<'p>| {
            let is_whole_turn = part.trail.first(Hop::Printed).is_none()
                && !part.has(Flags::GUESS | Flags::REPEATED | Flags::QUOTED)
                && !matches!(part.kind(), Kind::Unseen(..));
            // Each call of a helper gets another result from what that helper calls.
            let is_in_helper = matches!(part.kind(), Kind::Unseen(Unseen::Call, _))
                && resolver.callers(part.atom.site.function()).len() > 1;
            (is_alone || is_whole_turn) && !is_in_helper && !may_be_object(resolver, part)
        };
        said.into_iter()
            .sorted_by_key(|part| is_sure(part))
            .map(|part| (leaf(part), is_sure(part)))
            .collect()
    }
}

/// Whether the function of a request goes on to make a turn of the reply, which can only be for the next request.
fn keeps_reply<'p>(engine: &Engine<'p>, request: Site<'p>) -> bool {
    let frame = engine.at(request);
    let is_reply = |site: &Site<'p>| {
        !site.entries().is_empty() && frame.library().role_of(&Record::at(*site)) == Role::Reply
    };
    let mut turns = request.onwards().filter(is_reply);
    turns.any(|turn| ingredients(turn).contains(&request))
}

pub(super) fn leaf<'p>(part: &Part<'p>) -> Leaf<'p> {
    part.atom
}

pub(super) fn is_history(part: &Part) -> bool {
    part.has(Flags::LIST)
        && !part.has(Flags::QUOTED | Flags::CONTROL | Flags::INDIRECT)
        && part.role == Role::None
}

/// Whether a part is in a reply that is written anew from a record of earlier turns.
pub(super) fn is_replayed(part: &Part) -> bool {
    part.role == Role::Reply
        && part.has(Flags::REPEATED)
        && !part.has(Flags::STORED | Flags::QUOTED)
}

pub(super) fn is_lasting(part: &Part) -> bool {
    is_history(part)
        && (part.kind() != Kind::Grows && !part.has(Flags::STORED) || part.drawn == Drawn::WhenKept)
}

/// Whether a leaf may stand for a whole object, which a turn and the system text only share as an ancestor.
fn may_be_object<'p>(resolver: &Resolver<'p>, part: &Part<'p>) -> bool {
    let site = part.atom.site;
    let is_object =
        |found: &Type| found.class().is_some() || *found == Type::Container(Container::Map);
    match (part.kind(), site.op()) {
        (Kind::Input(""), &Op::Parameter(index)) => {
            let is_declared = site
                .function()
                .ir()
                .parameters
                .get(index)
                .is_some_and(|it| it.declared.is_some());
            let types = resolver.types(site);
            types.iter().any(is_object) || is_declared && types.is_empty()
        }
        (Kind::Input(""), _) => true,
        (Kind::Live(_), _) => matches!(resolver.callee(site), Callee::Project { .. }),
        _ => false,
    }
}

fn is_declared_list<'p>(engine: &Engine<'p>, part: &Part<'p>) -> bool {
    let is_under_key = matches!(part.kind(), Kind::Input(path) | Kind::Live(path) if API.history_keys.has(path.rsplit('.').next().unwrap_or(path)));
    is_under_key || engine.resolver.container(part.atom.site) == Some(Container::List)
}

/// What would fill a placeholder is only a guess, unless the text that is in sight has one.
fn doubt_unplaced(layer: &mut Value) {
    let has_tag = |part: &Part| {
        matches!(part.kind(), Kind::Text(text) if text.0.contains("{{") || text.0.contains("${"))
            && !part.has(Flags::MATCHED)
    };
    if layer.iter().any(|it| it.has(Flags::MATCHED)) && !layer.iter().any(has_tag) {
        for part in layer.iter_mut().filter(|it| it.has(Flags::MATCHED)) {
            part.flags |= Flags::GUESS;
        }
    }
}

/// Moves the markers that are set on a list's first item to the end of that item. One on an item that is
/// not known is taken to follow the fixed ones that lead the list.
fn place_markers(layer: &mut Value) {
    if let Some(at) = layer.iter().position(|it| it.marks_any_item()) {
        let fixed = layer[at..].iter().take_while(|it| it.kind().is_fixed());
        let end = at + fixed.count();
        layer[at..end].rotate_left(1);
    }
    let is_first = |part: &mut Part| matches!(part.kind(), Kind::Marker(marker) if marker.position == Position::First);
    let markers = layer.extract_if(.., is_first).collect_vec();
    let end = layer
        .iter()
        .position(|part| part.kind() == Kind::BlockEnd)
        .unwrap_or(layer.len());
    layer.splice(end..end, markers);
}

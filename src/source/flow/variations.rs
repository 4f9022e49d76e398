//! Decides, by where it sits, what each thing that varies in a prompt costs.

use itertools::Itertools;

use super::Flow;
use super::doubts::{Turns, is_around_call, is_guess};
use super::fixes::fix;
use super::frames::At;
use super::gates::Gate;
use super::prompt::{Laid, Way};
use super::request::Prompt;
use super::taint::{Hop, Origin, Taint};
use super::value::{Piece, Presence};
use crate::prompt::Layer;
use crate::rules::source::VOCABULARY;
use crate::source::facts::{Block, Call, Cause, Lifetime, Place, Position, Unmarkable, Variation};
use crate::source::program::Site;

/// Where a taint sits.
#[derive(Clone, Copy)]
struct Seat<'s, 'p> {
    /// The layer that it is written in, and the first that it loses.
    within: Layer,
    loses: Layer,
    position: Position,
    /// It is about a layer's list as a whole.
    is_mark: bool,
    turns: Turns,
    has_own_tools: bool,
    model_conditions: &'s [Site<'p>],
}

fn is_history(laid: &Laid) -> bool {
    laid.layer == Layer::Messages && laid.presence == Presence::Repeated
}

impl<'p> Flow<'p> {
    pub(super) fn facts(
        &mut self,
        prompt: &Prompt<'p>,
        sink: Site<'p>,
        marks_blocks_only: bool,
    ) -> Call {
        let all = || prompt.layers.iter().flatten().flat_map(|way| &way.blocks);
        let repeated = all()
            .filter(|laid| laid.presence == Presence::Repeated)
            .filter_map(|laid| Some((laid.marked.as_ref()?, laid.is_stored)));
        let repeated = repeated.unique_by(|(marked, _)| marked.at).collect_vec();
        let unbounded = repeated.into_iter().filter(|(marked, is_stored)| {
            !marked.is_optional && self.is_unbounded(marked.at, *is_stored)
        });
        let unbounded_markers = unbounded
            .map(|(marked, _)| marked.marker.place.clone())
            .collect();
        let has_content = |laid: &Laid| {
            laid.text
                .pieces
                .iter()
                .any(|piece| !matches!(piece, Piece::Hole))
                || !laid.text.taints.is_empty()
                || laid.is_own
        };
        let is_seen =
            |laid: &&Laid| laid.layer != Layer::Messages || laid.presence != Presence::Repeated;
        Call {
            place: Place::of(sink),
            api: String::new(),
            by_shape: false,
            is_repeat: false,
            provider: None,
            model: None,
            blocks: prompt
                .layers
                .iter()
                .flat_map(|ways| leanest(ways, marks_blocks_only))
                .collect(),
            automatic_marker: prompt
                .automatic
                .as_ref()
                .map(|marked| marked.marker.clone()),
            has_markers: prompt.automatic.is_some() || all().any(|laid| laid.marked.is_some()),
            unbounded_markers,
            variations: self.variations(prompt),
            traced: all()
                .filter(is_seen)
                .any(|laid| has_content(laid) || laid.layer == Layer::Messages),
        }
    }

    fn variations(&mut self, prompt: &Prompt<'p>) -> Vec<Variation> {
        let all = || prompt.layers.iter().flatten().flat_map(|way| &way.blocks);
        let is_marked = |layer| all().any(|laid| laid.layer == layer && laid.marked.is_some());
        let past_markers = match () {
            () if prompt.automatic.is_some() || is_marked(Layer::Messages) => Position::Prefix,
            () if all().any(is_history) => Position::BeforeHistory,
            () => Position::Tail,
        };
        let has_own_tools = all().any(|laid| laid.is_own);
        let mut variations = Vec::new();
        for (layer, way) in Layer::ALL
            .into_iter()
            .zip(&prompt.layers)
            .flat_map(|(layer, ways)| ways.iter().map(move |way| (layer, way)))
        {
            let seat = |layer| Seat {
                within: layer,
                loses: layer,
                position: Position::Prefix,
                is_mark: false,
                turns: Turns::None,
                has_own_tools,
                model_conditions: &prompt.model_conditions,
            };
            variations.extend(way.marks.iter().filter_map(|mark| {
                self.variation(
                    mark,
                    Seat {
                        is_mark: true,
                        ..seat(layer)
                    },
                )
            }));
            let last_marker = way
                .blocks
                .iter()
                .rposition(|laid| laid.layer == Layer::System && laid.marked.is_some());
            for (place, laid) in way.blocks.iter().enumerate() {
                let seat = match laid.layer {
                    Layer::System if last_marker.is_some_and(|last| place > last) => Seat {
                        loses: Layer::Messages,
                        position: past_markers,
                        ..seat(laid.layer)
                    },
                    Layer::Messages if laid.text.taints.is_empty() || !is_reused(way, place) => {
                        continue;
                    }
                    Layer::Messages => Seat {
                        turns: if laid.is_replayed {
                            Turns::Every
                        } else {
                            Turns::One
                        },
                        ..seat(laid.layer)
                    },
                    layer => seat(layer),
                };
                variations.extend(
                    laid.text
                        .taints
                        .iter()
                        .filter_map(|taint| self.variation(taint, seat)),
                );
            }
        }
        variations
    }

    fn variation(&mut self, taint: &Taint<'p>, seat: Seat<'_, 'p>) -> Option<Variation> {
        let in_turns = seat.within == Layer::Messages;
        let is_settled = in_turns && !seat.is_mark && taint.trail.lifetime != Lifetime::Request;
        let cause = match (taint.origin, seat.within, seat.is_mark) {
            _ if is_settled || (taint.trail.in_turn && !in_turns) => return None,
            (Origin::Trim(certainty), Layer::Messages, true) => Cause::Trim(certainty),
            (Origin::Edit(certainty), Layer::Messages, true) => Cause::Edit(certainty),
            (_, Layer::Messages, true) => return None,
            (Origin::Clock(grain), ..) => Cause::Clock(grain),
            (Origin::Random, ..) => Cause::Random,
            (Origin::Json { varies, .. }, ..) if varies || !in_turns => Cause::Json { varies },
            (Origin::Order { source, .. }, ..) => Cause::Order {
                source,
                of_tools: seat.within == Layer::Tools && seat.is_mark,
            },
            (Origin::Gate(frame), Layer::Tools, true) => {
                Cause::Gate(self.gate_certainty(&Gate {
                    condition: At {
                        site: taint.site,
                        frame,
                    },
                    trail: &taint.trail,
                    has_own_tools: seat.has_own_tools,
                    model_conditions: seat.model_conditions,
                })?)
            }
            (Origin::Growth(frame), ..)
                if !is_around_call(taint, self.frames[frame].closure.routine) =>
            {
                return None;
            }
            (Origin::Growth(_), Layer::Tools, true) | (Origin::Growth(_), Layer::System, _) => {
                Cause::Growth
            }
            (Origin::InboundId, Layer::System | Layer::Tools, _) => Cause::InboundId,
            (Origin::Counter, Layer::System, _) => Cause::Counter,
            (Origin::UserDetail { is_ahead: true }, Layer::System, _) => Cause::UserDetail,
            _ => return None,
        };
        Some(Variation {
            cause,
            place: Place::of(taint.site),
            layer: seat.loses,
            position: seat.position,
            lifetime: taint.trail.lifetime,
            guessed: is_guess(taint, cause, seat.turns)?,
            path: taint
                .trail
                .hops()
                .into_iter()
                .map(|(site, hop)| (Place::of(site), wording(hop)))
                .collect(),
            visits: taint
                .trail
                .hops()
                .into_iter()
                .map(|(site, hop)| match hop {
                    Hop::Returned(function) => function.unit.module.path.clone(),
                    _ => site.unit.module.path.clone(),
                })
                .collect(),
            fix: fix(taint),
        })
    }
}

/// Whether a block among the messages is in what a later request should read from the cache.
fn is_reused(way: &Way, place: usize) -> bool {
    let (before, rest) = way.blocks.split_at(place);
    let is_named_history =
        |laid: &Laid| is_history(laid) && VOCABULARY.history.within(laid.at.site.source());
    let last_marker = rest.iter().rposition(|laid| laid.marked.is_some());
    let is_ahead = rest.iter().any(is_named_history)
        || last_marker.is_some_and(|last| {
            rest[last + 1..]
                .iter()
                .any(|laid| laid.presence == Presence::Always)
        });
    rest[0].is_replayed || (is_ahead && !before.iter().chain(&rest[..1]).any(is_history))
}

/// A layer's blocks, built the way that has the fewest markers.
fn leanest(ways: &[Way], marks_blocks_only: bool) -> Vec<Block> {
    let markers = |way: &&Way| {
        way.blocks
            .iter()
            .filter(|laid| {
                laid.marked
                    .as_ref()
                    .is_some_and(|marked| marked.marker.is_certain)
            })
            .count()
    };
    let blocks = ways
        .iter()
        .min_by_key(markers)
        .into_iter()
        .flat_map(|way| way.blocks.iter().enumerate());
    let block = |(place, laid): (usize, &Laid)| {
        let is_certain = laid.presence == Presence::Always;
        let is_bare =
            place == 0 && is_certain && laid.text.pieces.is_empty() && laid.marked.is_some();
        let mut marker = laid.marked.as_ref().map(|marked| marked.marker.clone());
        marker
            .iter_mut()
            .for_each(|marker| marker.is_certain &= is_certain);
        Block {
            layer: laid.layer,
            place: Place::of(laid.at.site),
            literals: laid
                .text
                .literals()
                .map(|(site, text)| (Place::of(site), text.clone()))
                .collect(),
            is_exact: is_certain && ways.len() == 1 && laid.text.is_literal(),
            marker,
            is_deferred: laid.is_deferred,
            unmarkable: laid
                .unmarkable
                .filter(|&why| why != Unmarkable::Message || marks_blocks_only)
                .or(is_bare.then_some(Unmarkable::NothingBefore)),
        }
    };
    blocks.map(block).collect()
}

fn wording(hop: Hop) -> String {
    match hop {
        Hop::Made => "this collection has no fixed order".to_owned(),
        Hop::Filled => "the keys come in this order, which varies".to_owned(),
        Hop::Decided => "the condition decides whether this is sent".to_owned(),
        Hop::Boundary => "only the newest turns are on this side".to_owned(),
        Hop::Written => "put into the text here".to_owned(),
        Hop::Returned(function) => format!("returned by `{}`", function.name()),
        Hop::Passed(function) => format!("passed to `{function}`"),
        Hop::Kept(name) => format!("kept in `{name}`"),
    }
}

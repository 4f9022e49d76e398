//! Cache markers: finding one on a block, and telling when a loop sets any number of them.

use std::ops::Range;

use super::Flow;
use super::frames::At;
use super::history::ingredients;
use super::value::{Collection, Presence, Shape, Value};
use crate::rules::source::{Behaviour, VOCABULARY, words_of};
use crate::source::facts::{Flaw, Marker, Place};
use crate::source::form::{Guard, NodeId, Op, Operator};
use crate::source::lang::is_word;
use crate::source::program::{Site, Unit};

/// A number this large in a comparison is a size, not a place in a list.
const SMALLEST_SIZE: f64 = 50.0;

/// A marker, and where it is set.
#[derive(Clone)]
pub(super) struct Marked<'p> {
    pub marker: Marker,
    pub at: At<'p>,
    /// It is written right on the record, and not inside one of its options.
    pub is_direct: bool,
    /// Its value may be nothing, as something out of sight decides.
    pub is_optional: bool,
}

/// Whether a comparison picks by place or by count, rather than by kind.
fn compares_places(site: Site) -> bool {
    let is_kind = |&side: &NodeId| match site.to(side).op() {
        Op::Number(number) => *number >= SMALLEST_SIZE,
        Op::Text(_) | Op::Nothing | Op::Flag(_) => true,
        _ => site
            .to(side)
            .source()
            .split(|letter| !is_word(letter))
            .any(|word| {
                ["role", "type"]
                    .iter()
                    .any(|kind| word.eq_ignore_ascii_case(kind))
            }),
    };
    let is_emptiness = |sides: &[NodeId]| {
        sides
            .iter()
            .any(|&side| matches!(site.to(side).op(), Op::Number(0.0)))
            && site.source().contains("len")
    };
    match site.op() {
        Op::Operation(Operator::Equal | Operator::Order | Operator::Test, sides) => {
            sides.len() == 2 && !sides.iter().any(is_kind) && !is_emptiness(sides)
        }
        _ => false,
    }
}

fn picks_by_place(condition: Site) -> bool {
    ingredients(condition).into_iter().any(|site| {
        let is_lookup = site
            .used_name()
            .is_some_and(|name| matches!(name, "has" | "includes" | "contains"));
        // An item that asks for its own marker, and the one system message, are not every item.
        let is_copied = site
            .last_name()
            .is_some_and(|name| words_of(name).any(|word| word.eq_ignore_ascii_case("cache")))
            || matches!(site.op(), Op::Text(role) if VOCABULARY.system_roles.has(role));
        compares_places(site) || is_lookup || is_copied || matches!(site.op(), Op::Carried { .. })
    })
}

impl<'p> Flow<'p> {
    pub(super) fn marker_on(&mut self, block: &Collection<'p>, depth: usize) -> Option<Marked<'p>> {
        if let Some(item) = block.find(|key| VOCABULARY.marker_keys.has(key)) {
            let value = self.force(&item.value);
            let is_certain = item.presence == Presence::Always
                && value
                    .shapes()
                    .all(|shape| !matches!(shape, Shape::Nothing | Shape::Unknown));
            let (lifetime, flaw) = self.read_marker(&value, item.name().unwrap_or_default());
            let marker = Marker {
                place: Place::of(item.at.site),
                is_certain,
                lifetime,
                flaw,
            };
            return (!value.is_absent()).then_some(Marked {
                marker,
                at: item.at,
                is_direct: depth == 0,
                is_optional: item.presence == Presence::Always && !is_certain,
            });
        }
        let holders = block.items.iter().filter(|item| {
            depth < 3
                && item
                    .name()
                    .is_some_and(|key| VOCABULARY.marker_holders.has(key))
        });
        for holder in holders {
            let options = self.force(&holder.value);
            if let Some(mut marked) = options
                .collections()
                .iter()
                .find_map(|options| self.marker_on(options, depth + 1))
            {
                marked.marker.is_certain &=
                    holder.presence == Presence::Always && options.0.len() == 1;
                return Some(marked);
            }
        }
        None
    }

    fn read_marker(&mut self, value: &Value<'p>, key: &str) -> (Option<usize>, Option<Flaw>) {
        let options = match value.only() {
            Some(Shape::Collection(options)) => options,
            // Only the API's own spelling is sure to be sent as it is.
            Some(Shape::Text(text)) if text.is_literal() && key == "cache_control" => {
                return (None, Some(Flaw::NotAnObject));
            }
            Some(Shape::Flag(true)) if key == "cache_control" => {
                return (None, Some(Flaw::NotAnObject));
            }
            _ => return (None, None),
        };
        let mut text_of = |key: &str| {
            options
                .find(|name| name.eq_ignore_ascii_case(key))
                .map(|item| self.force(&item.value).literal())
        };
        let (kind, lifetime) = (text_of("type").flatten(), text_of("ttl"));
        let usual_kind = if key.to_lowercase().contains("point") {
            "default"
        } else {
            "ephemeral"
        };
        let place = |written: &str| {
            VOCABULARY
                .marker_lifetimes
                .iter()
                .position(|known| known == written)
        };
        match lifetime {
            _ if kind.is_some_and(|kind| kind != usual_kind) => (None, Some(Flaw::UnknownType)),
            Some(Some(written)) => (
                place(&written),
                place(&written).is_none().then_some(Flaw::UnknownLifetime),
            ),
            None if options.items.iter().all(|item| item.name().is_some()) => (
                VOCABULARY.marker_lifetimes.iter().count().checked_sub(1),
                None,
            ),
            _ => (None, None),
        }
    }

    /// Whether some code among `nodes` treats an item by its place in the list.
    pub(super) fn selects_by_position(unit: Unit<'p>, nodes: Range<NodeId>) -> bool {
        let inside = unit
            .graph
            .nodes_after(nodes.start)
            .take_while(|(id, _)| *id < nodes.end);
        inside.map(|(node, _)| Site { unit, node }).any(|site| {
            compares_places(site) && !matches!(site.op(), Op::Operation(Operator::Test, _))
        })
    }

    pub(super) fn is_chosen_by_position(site: Site<'p>) -> bool {
        let mut conditions = site.unit.graph.guards(site.node).map_while(|guard| {
            if let Guard::When(condition) = guard {
                Some(condition)
            } else {
                None
            }
        });
        conditions.any(|condition| picks_by_place(site.to(condition)))
    }

    /// Whether the marker that is set at `at` is set for every item of a list with no limit.
    pub(super) fn is_unbounded(&mut self, at: At<'p>, is_stored: bool) -> bool {
        // A marker that is only copied from the input is the caller's to count.
        if ingredients(at.site).iter().any(|site| matches!(site.op(), Op::Field(_, key) | Op::Text(key) if VOCABULARY.marker_keys.has(key))) {
            return false;
        }
        if left_of_and(at.site).is_some_and(picks_by_place) {
            return false;
        }
        for (depth, call) in self.frames.calls_to(at).enumerate().collect::<Vec<_>>() {
            let (graph, scope) = (call.site.unit.graph, call.site.routine().id);
            for guard in graph.guards(call.site.node) {
                match guard {
                    Guard::When(condition)
                        if graph[condition].scope == scope
                            && picks_by_place(call.site.to(condition)) =>
                    {
                        return false;
                    }
                    Guard::Loop(within) if graph.loops[within].scope == scope => {
                        return match graph.loops[within].over.map(|over| call.to(over)) {
                            Some(over) if !counts_rounds(over.site) => {
                                !graph.loops[within].breaks && self.is_endless(over)
                            }
                            // An agent's loop keeps each turn that it marks, unless something takes markers off.
                            _ => depth == 0 && !removes_markers(at.site),
                        };
                    }
                    _ => {}
                }
            }
            if let Some(over) = self.frames[call.frame].over {
                return self.is_endless(over);
            }
        }
        is_stored && !removes_markers(at.site)
    }

    fn is_endless(&mut self, over: At<'p>) -> bool {
        let is_cut = |site: Site| {
            let method = site.used_name();
            let behaviour = method.and_then(|method| site.library().method(method));
            matches!(site.op(), Op::Slice { .. })
                || matches!(behaviour, Some(Behaviour::Slice | Behaviour::Skip))
                || matches!(method, Some("take" | "islice" | "zip" | "range"))
        };
        let is_whole_range = counts_items(over.site);
        let value = self.value(over);
        let lists = self.listed(&value, over);
        let is_open = lists
            .iter()
            .flat_map(|list| &list.items)
            .any(|item| item.is_others())
            || self.is_history(over, &lists);
        is_whole_range || (is_open && !ingredients(over.site).into_iter().any(is_cut))
    }
}

/// The `test` of `test && { marker }`.
fn left_of_and(marker: Site<'_>) -> Option<Site<'_>> {
    const NEAREST: usize = 8;
    let mut later = marker.unit.graph.nodes_after(marker.node).take(NEAREST);
    later.find_map(|(_, node)| match &node.op {
        Op::Operation(Operator::And, sides) if node.span.contains(&marker.span().start) => {
            Some(marker.to(*sides.first()?))
        }
        _ => None,
    })
}

/// `range(limit)`, which counts the rounds of an agent's loop.
fn counts_rounds(over: Site) -> bool {
    matches!(over.op(), Op::Call { arguments, .. } if arguments.len() == 1)
        && over.source().starts_with("range(")
        && !counts_items(over)
}

/// `range(len(items))`.
fn counts_items(over: Site) -> bool {
    over.source()
        .strip_prefix("range(len(")
        .is_some_and(|rest| !rest.contains([',', '-']))
}

/// Whether the file names a marker's key other than to set one.
fn removes_markers(site: Site) -> bool {
    let text = &site.unit.module.text;
    let mut offset = 0;
    text.split_inclusive(|letter| !is_word(letter))
        .any(|piece| {
            offset += piece.len();
            let word = piece.trim_end_matches(|letter| !is_word(letter));
            let after = text[offset - (piece.len() - word.len())..]
                .trim_start_matches(['"', '\'', ']', ' ']);
            let value = after.strip_prefix([':', '=']).map(str::trim_start);
            VOCABULARY.marker_keys.has(word)
                && value.is_none_or(|value| {
                    ["None", "null", "undefined", "nil", "_"]
                        .iter()
                        .any(|nothing| value.starts_with(nothing))
                })
        })
}

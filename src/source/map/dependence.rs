//! Rates the leaves that vary for a reason other than a clock, chance or order.

use super::facts::{Cause, Content, Rate};
use super::layout::leaf;
use super::rates::{Grading, path_of};
use crate::prompt::Layer;
use crate::rules::source::API;
use crate::rules::source::{Behaviour, Container};
use crate::source::ir::Op;
use crate::source::resolve::Site;
use crate::source::shape::{Drawn, Flags, Hop, Kind, Part, Unseen};

impl<'p> Grading<'_, '_, 'p> {
    /// A leaf that varies, or may, for a reason other than a clock, chance or order.
    pub(super) fn dependence(
        &self,
        layer: Layer,
        part: &Part<'p>,
    ) -> Option<(Content, Rate, Option<Site<'p>>)> {
        let is_control = part.has(Flags::CONTROL);
        if is_control
            && (self.with_model.contains(&leaf(part))
                || layer == Layer::Tools && !part.has(Flags::MEMBERSHIP))
        {
            return None;
        }
        // What passed through a pooled field, or a list's items, may belong to another request or turn.
        let is_looked_up = part.flags.contains(Flags::INDIRECT | Flags::QUOTED);
        let is_direct = part.drawn != Drawn::WhenKept
            && !part.has(Flags::GUESS)
            && (is_looked_up || !part.has(Flags::ELEMENT));
        let is_printed = !part.has(Flags::CONTROL | Flags::INDIRECT);
        let if_proved = |is_proved: bool| {
            self.at_most(
                part,
                if is_proved {
                    Rate::Request
                } else {
                    Rate::Maybe
                },
            )
        };
        let question = self
            .questions
            .get(&leaf(part))
            .filter(|_| layer != Layer::Messages);
        // A framework hands its history to the callbacks that it runs for each request.
        let is_handed = part.drawn == Drawn::ForEachRequest
            && path_of(part).rsplit('.').any(|it| API.history_keys.has(it));
        let is_history_end = (is_handed || self.histories.contains(&leaf(part)))
            && (part.has(Flags::NEWEST)
                || part.has(Flags::LENGTH) && (!is_control || part.has(Flags::COMPARED)));
        let at_most = |rate: Rate| self.at_most(part, rate);
        let (cause, rate) = match part.kind() {
            Kind::Counter => match self.rate_of_counter(part) {
                Some(rate) => (Cause::Counter, at_most(rate)),
                // The items of a loop that sends other requests were not followed.
                None if is_printed && self.grader.engine.may_send_from(part.atom.site) => {
                    return Some((Content::Unseen(Unseen::Depth), Rate::Unknown, None));
                }
                None => return None,
            },
            _ if question.is_some() => (
                Cause::Question,
                if_proved(
                    is_direct
                        && !part.has(Flags::MERGED)
                        && question == Some(&true)
                        && (!is_control || layer == Layer::Tools),
                ),
            ),
            _ if is_history_end
                && (is_direct
                    || part.kind() == Kind::Grows && is_printed && !part.has(Flags::REPEATED))
                && part.trail.after(Hop::Printed, Hop::Kept).is_none()
                && !part.flags.contains(Flags::CONTROL | Flags::INDIRECT) =>
            {
                (
                    Cause::HistoryEnd,
                    if is_control && layer != Layer::Tools
                        || part.flags.contains(Flags::MERGED | Flags::ALTERNATIVE)
                        || part.has(Flags::INDIRECT)
                            && (!part.has(Flags::NEWEST) || self.is_handed_whole(layer, part))
                    {
                        Rate::Maybe
                    } else {
                        Rate::Request
                    },
                )
            }
            _ if part.has(Flags::INDIRECT) => return None,
            Kind::Grows if at_most(Rate::Maybe) == Rate::Process => return None,
            Kind::Grows => (
                Cause::Growth,
                if_proved(
                    !is_control
                        && !part.has(Flags::LIST | Flags::ELEMENT)
                        && self.changes_for_sure(part),
                ),
            ),
            Kind::State if at_most(Rate::Maybe) < Rate::Maybe => return None,
            Kind::State => (Cause::State, Rate::Maybe),
            // Each object of a class has its own, wherever that came from.
            Kind::Unseen(Unseen::Depth, _)
                if layer == Layer::System && is_printed && part.has(Flags::ANY_OBJECT) =>
            {
                (Cause::Input, at_most(Rate::Maybe))
            }
            Kind::Unseen(reason, _) if !self.is_loose_json(layer, part) => {
                let rate = if reason == Unseen::File {
                    Rate::Deploy
                } else {
                    Rate::Unknown
                };
                // Where the way was given up says less than what it was the way to.
                let site = part.trail.entry().filter(|_| reason == Unseen::Depth);
                return (!is_control).then_some((Content::Unseen(reason), rate, site));
            }
            _ if self.is_loose_json(layer, part) => {
                return Some((
                    Content::Varying(Cause::Json { varies: false }),
                    Rate::Maybe,
                    part.trail.first(Hop::Serialized),
                ));
            }
            Kind::Live(_) => (Cause::Live, at_most(Rate::Maybe)),
            _ => (Cause::Input, at_most(Rate::Maybe)),
        };
        let site = match cause {
            _ if is_control => part.trail.last(Hop::Decides),
            _ if part.has(Flags::INDIRECT) => part.trail.last(Hop::Queried),
            Cause::Growth => added_at(part.atom.site),
            Cause::State | Cause::Live => None,
            Cause::Input => part.trail.entry(),
            _ => part.trail.first(Hop::Printed),
        };
        Some((Content::Varying(cause), rate, site))
    }

    /// Whether the unknown function that is handed a history's newest turn gets all the others too, as a
    /// model call does. Its result is then a reply or a summary, and not something found for that turn.
    fn is_handed_whole(&self, layer: Layer, part: &Part<'p>) -> bool {
        let call = part.trail.last(Hop::Queried);
        self.layout.of_layer(layer).iter().any(|it| {
            it.is(*part)
                && it.has(Flags::INDIRECT)
                && !it.has(Flags::NEWEST | Flags::LENGTH)
                && it.trail.last(Hop::Queried) == call
        })
    }

    /// Whether a value is changed between two requests of one conversation: by the loop that sends
    /// them, or in a global or the sender's own object, on the way to each.
    fn changes_for_sure(&self, part: &Part<'p>) -> bool {
        let (site, resolver) = (part.atom.site, &self.grader.engine.resolver);
        let adds = |call: Site<'p>| {
            resolver
                .operands_of(call)
                .is_some_and(|(behaviour, _)| behaviour.adds())
        };
        let is_sum = |value: Site<'p>| {
            matches!(value.op(), Op::Operation(..) | Op::Concat(_)) || adds(value)
        };
        let is_plain = match *site.op() {
            Op::Called { call, .. } => adds(site.to(call)),
            Op::Store { value, .. } => value.is_some_and(|value| is_sum(site.to(value))),
            _ => is_sum(site),
        };
        let request = &self.layout.request;
        let owner = |site: Site<'p>| site.function().outwards().find_map(|it| it.owner());
        let is_beside = site.unit.module.path == request.site.unit.module.path
            && owner(site) == owner(request.site)
            || site.unit.module.path == request.sink.site.unit.module.path
                && owner(site) == owner(request.sink.site);
        is_plain && (part.drawn != Drawn::WhenKept || is_beside)
    }

    /// The most that a loop's counter or item changes. A loop that sends no request has ended by then.
    fn rate_of_counter(&self, part: &Part<'p>) -> Option<Rate> {
        let site = part.atom.site;
        let is_item = matches!(site.op(), Op::Element(_) | Op::Key(_) | Op::Parameter(_));
        let is_in_loop = || {
            self.layout
                .request
                .loops
                .iter()
                .any(|it| self.grader.engine.repeats_around(site).contains(it))
        };
        // Where it is one alternative, other callers pass something else in its place.
        let is_own_text = || {
            !part.has(Flags::CONTROL)
                && part.trail.first(Hop::Printed).is_some()
                && (!part.has(Flags::ALTERNATIVE) || is_in_loop())
        };
        match part.drawn {
            _ if part.has(Flags::INDIRECT) => None,
            Drawn::ForEachRequest if !matches!(site.op(), Op::Element(_) | Op::Key(_)) => {
                Some(Rate::Request)
            }
            Drawn::WhenKept if !is_item => Some(
                if !part.has(Flags::CONTROL) && self.changes_for_sure(part) {
                    Rate::Request
                } else {
                    Rate::Maybe
                },
            ),
            // A loop around a lone message builds one request, and one around an agent starts many conversations.
            _ if self
                .layout
                .request
                .sink
                .row()
                .is_none_or(|row| row.sink.is_agent) =>
            {
                None
            }
            _ if !is_in_loop()
                && !self
                    .grader
                    .frequencies
                    .shares_loop(site, self.layout.request.site) =>
            {
                None
            }
            // A loop over incoming messages or jobs serves many conversations, and its items may repeat.
            _ if is_item
                && (part.drawn != Drawn::OnTheWay
                    || part.has(Flags::CONTROL | Flags::ELEMENT)
                        && !part.has(Flags::MEMBERSHIP)
                    || part.has(Flags::MERGED)
                    || self.has_lasting_history
                        && !(is_in_loop()
                            && (self.is_index(site) || self.grows_in_loop_at(site)))) =>
            {
                Some(Rate::Maybe)
            }
            // Each item may have a conversation of its own, or a provider of its own.
            _ if is_item
                && !self.is_index(site)
                && !is_own_text()
                && !self.grows_in_loop_at(site) =>
            {
                Some(Rate::Maybe)
            }
            _ => Some(Rate::Request),
        }
    }

    /// Whether a loop's item only counts the rounds, as one of `range(n)` does.
    fn is_index(&self, item: Site<'p>) -> bool {
        let Op::Element(over) = *item.op() else {
            return false;
        };
        let made = self
            .grader
            .engine
            .resolver
            .operands_of(item.to(over).origin());
        matches!(made, Some((Behaviour::Range, _)))
    }

    /// Whether the loop around `site` adds to the history.
    fn grows_in_loop_at(&self, site: Site<'p>) -> bool {
        let engine = self.grader.engine;
        let (loops, sink) = (engine.repeats_around(site), self.layout.request.sink);
        let is_in_it = |added: Site<'p>| {
            engine
                .repeats_around(added)
                .iter()
                .any(|it| loops.contains(it))
        };
        let is_own = |added: Site<'p>| {
            added.unit == sink.site.unit && sink.site.span().contains(&added.span().start)
        };
        let mut turns = self.layout.leaves.messages.iter();
        turns.any(|it| it.kind() == Kind::Grows && is_in_it(it.atom.site) && !is_own(it.atom.site))
    }

    /// Whether data from outside the program is written as JSON in the order that its keys came.
    fn is_loose_json(&self, layer: Layer, part: &Part<'p>) -> bool {
        let is_parsed = matches!(
            part.kind(),
            Kind::Unseen(Unseen::Parsed | Unseen::Syntax | Unseen::Depth, _)
        );
        let is_whole = |site: Site<'p>| {
            site.library().sort_keys_argument.is_some()
                && site.entries().first().is_some_and(|data| {
                    let data = site.to(data.value);
                    !matches!(
                        data.origin().op(),
                        Op::Collection { .. } | Op::Finished(_) | Op::Element(_) | Op::Store { .. }
                    ) && self
                        .grader
                        .engine
                        .resolver
                        .container(data)
                        .is_none_or(|it| it == Container::Map)
                })
        };
        layer == Layer::System
            && !is_parsed
            && path_of(part).is_empty()
            && !part.has(
                Flags::CONTROL
                    | Flags::INDIRECT
                    | Flags::KEYS_SORTED
                    | Flags::ELEMENT
                    | Flags::REPEATED,
            )
            && part.trail.first(Hop::Serialized).is_some_and(is_whole)
    }

    /// Whether a leaf is a parameter, with no default, of a function that only outside code calls.
    /// A method is left out, since it is more often called in a way that could not be followed.
    pub(super) fn is_required(&self, part: &Part<'p>) -> bool {
        let function = part.atom.site.function();
        let is_entry = function.owner().is_none()
            && !function.is_closure()
            && function == self.layout.request.site.function();
        let is_on_the_way =
            matches!(part.drawn, Drawn::OnTheWay | Drawn::BeforeLoop) && !part.has(Flags::FALLBACK);
        match part.kind() {
            Kind::Input(_) => is_entry && is_on_the_way,
            Kind::Live(_) => {
                let written = part.trail.first(Hop::Serialized).map(Site::function);
                let is_whole = written == Some(function)
                    || written == Some(self.layout.request.site.function());
                !part.has(Flags::CONTROL) && part.has(Flags::SERIALIZED) && is_whole
            }
            _ => false,
        }
    }
}

/// What a statement adds to a collection.
fn added_at(change: Site<'_>) -> Option<Site<'_>> {
    let call = match *change.op() {
        Op::Called {
            call,
            argument: None,
            ..
        }
        | Op::Store {
            value: Some(call), ..
        } => change.to(call),
        _ => change,
    };
    let added = call
        .entries()
        .last()
        .filter(|_| matches!(call.op(), Op::Call { .. }));
    added.map(|added| change.to(added.value))
}

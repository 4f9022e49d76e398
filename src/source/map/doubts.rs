//! Why a cause is not proved to spoil a request.

use super::facts::{Cause, Content, Doubt, Place, Rate};
use super::layout::leaf;
use super::rates::Grading;
use super::sinks::Form;
use crate::prompt::Layer;
use crate::rules::source::Behaviour;
use crate::source::resolve::{FunctionRef, Site};
use crate::source::shape::{Drawn, Flags, Hop, Kind, Part, Role};

impl<'p> Grading<'_, '_, 'p> {
    pub(super) fn doubt(
        &self,
        (layer, part): (Layer, &Part<'p>),
        (content, rate): (&Content, Rate),
        place: &Place,
    ) -> Option<Doubt> {
        let cause = match content {
            Content::Marker(_) | Content::Varying(_) if part.has(Flags::GUESS) => {
                return Some(Doubt::Guess);
            }
            Content::Varying(cause) => *cause,
            _ => return None,
        };
        let is_unused = |write: Site<'p>| {
            let method = write
                .function()
                .outwards()
                .last()
                .filter(|it| it.owner().is_some());
            method.is_some_and(|it| self.grader.engine.resolver.is_unused(it))
        };
        let is_printed_in_sample = || {
            let printed = part.trail.first(Hop::Printed);
            printed.is_some_and(|it| self.grader.is_sample(&it.unit.module.path))
        };
        match part.kind() {
            _ if self.grader.is_sample(place.path()) || is_printed_in_sample() => {
                Some(Doubt::Sample)
            }
            _ if part.trail.first(Hop::Kept).is_some_and(is_unused) => Some(Doubt::Unused),
            Kind::Cut(_) if self.is_unsent_fragment() => Some(Doubt::Unused),
            Kind::Order(_) if layer != Layer::Tools && part.has(Flags::ANY_OBJECT) => {
                Some(Doubt::Data)
            }
            Kind::Cut(cut) => {
                // A bounded list is made once, and then cuts itself.
                let made = self.grader.engine.resolver.operands_of(part.atom.site);
                let is_bounded_list = matches!(made, Some((Behaviour::List, _)));
                let is_seldom_run = match (part.drawn, self.when(part)) {
                    (Drawn::WhenKept, Rate::Maybe) => true,
                    (Drawn::WhenKept | Drawn::BeforeLoop, Rate::Conversation) => !is_bounded_list,
                    _ => false,
                };
                match !cut.recurs || part.has(Flags::RARE) || is_seldom_run {
                    true => Some(Doubt::Rare),
                    false if self.is_compaction(part.atom.site) => Some(Doubt::Compaction),
                    false => self.is_side_call.then_some(Doubt::SideCall),
                }
            }
            _ if matches!(cause, Cause::Clock | Cause::Random) => {
                self.doubt_of_draw(layer, part, rate)
            }
            // Objects of one class share their fields here, and need not in the program.
            _ if layer == Layer::System
                && rate == Rate::Request
                && part.drawn == Drawn::WhenKept
                && part.has(Flags::ANY_OBJECT | Flags::MERGED) =>
            {
                Some(Doubt::Data)
            }
            _ => None,
        }
    }

    /// Whether a cut comes with a model call of its own, as one that puts a summary in place of old turns does.
    fn is_compaction(&self, cut: Site<'p>) -> bool {
        let (engine, request) = (self.grader.engine, &self.layout.request);
        let sends_another = |function: FunctionRef<'p>| {
            engine.is_sender(function)
                && !function.outwards().any(|it| request.wrappers.contains(&it))
                && !self.grader.frequencies.leads_to(function, request.site)
        };
        let callers = || engine.resolver.callers(cut.function());
        sends_another(cut.function())
            || !callers().is_empty() && callers().iter().all(|it| sends_another(it.call.function()))
    }

    /// Whether the request is only a list with a system message, in a function that nothing calls.
    fn is_unsent_fragment(&self) -> bool {
        let request = &self.layout.request;
        matches!(request.sink.form, Form::SystemMessage)
            && self
                .grader
                .engine
                .resolver
                .is_unused(request.site.function())
    }

    /// Programs read the clock and draw ids all over, and keep most of them as data.
    fn doubt_of_draw(&self, layer: Layer, part: &Part<'p>, rate: Rate) -> Option<Doubt> {
        let leaves = self.layout.of_layer(layer);
        let printed = part.trail.first(Hop::Printed);
        // An entry point's parameter that has a default may never be given.
        let takes_its_place = |other: &Part<'p>| {
            matches!(
                other.kind(),
                Kind::Input(_) | Kind::Live(_) | Kind::Unseen(..)
            ) && !other.has(Flags::CONTROL | Flags::INDIRECT | Flags::FALLBACK)
                && other.trail.first(Hop::Printed) == printed
        };
        let is_coarser =
            |other: &Part<'p>| leaf(other) == leaf(part) && other.has(Flags::HOUR | Flags::DAY);
        let is_raw = part.trail.is_before(Hop::Kept, Hop::Printed) || part.kind() != Kind::Clock;
        let is_in_record = part.drawn == Drawn::WhenKept
            && (part.has(Flags::ANY_OBJECT) && (is_raw || part.has(Flags::MERGED))
                || part.has(Flags::REPEATED));
        // The caller that starts a conversation draws its id, and the others pass that on.
        let is_handed_id = || {
            part.kind() == Kind::Random
                && part.trail.is_before(Hop::Passed, Hop::Printed)
                && leaves.iter().any(takes_its_place)
        };
        let is_chosen = part.has(Flags::CHOSEN | Flags::FALLBACK);
        Some(match part.kind() {
            Kind::Random | Kind::Chance if part.has(Flags::FALLBACK) => Doubt::Fallback,
            _ if layer == Layer::Messages && part.has(Flags::ELEMENT) => Doubt::Converted,
            _ if layer == Layer::System && matches!(part.role, Role::User | Role::Reply) => {
                Doubt::Quoted
            }
            _ if layer == Layer::System
                && part.role == Role::None
                && part.has(Flags::RERENDERED) =>
            {
                Doubt::Converted
            }
            Kind::Random if part.has(Flags::MERGED) && part.trail.first(Hop::Kept).is_some() => {
                Doubt::Data
            }
            _ if is_in_record || layer == Layer::Tools && printed.is_none() => Doubt::Data,
            _ if part.has(Flags::ALTERNATIVE) && (rate == Rate::Conversation || is_handed_id()) => {
                Doubt::SomeCallers
            }
            Kind::Clock
                if is_chosen && part.has(Flags::ELAPSED) && leaves.iter().any(is_coarser) =>
            {
                Doubt::Age
            }
            Kind::Clock
                if is_chosen
                    && printed.is_some()
                    && is_returned_instead(part)
                    && leaves.iter().any(takes_its_place) =>
            {
                Doubt::Fallback
            }
            _ => return None,
        })
    }
}

/// Whether the clock is read under a condition, and not only used under one.
fn is_returned_instead(part: &Part) -> bool {
    part.has(Flags::FALLBACK) || part.atom.site.conditions().next().is_some()
}

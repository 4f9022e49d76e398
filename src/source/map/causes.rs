//! What a leaf is, and how often the code that makes it runs.

use super::facts::{self, Cause, Content, Rate};
use super::layout::is_history;
use super::rates::Grading;
use crate::prompt::Layer;
use crate::source::resolve::Site;
use crate::source::shape::{Drawn, Flags, Flaw, Hop, Kind, Part, Unmarkable};

impl<'p> Grading<'_, '_, 'p> {
    /// What a leaf is, how often it changes, and the place to point at if that is not its own.
    pub(super) fn content(
        &self,
        layer: Layer,
        part: &Part<'p>,
    ) -> Option<(Content, Rate, Option<Site<'p>>)> {
        let is_printed = !part.has(Flags::CONTROL | Flags::INDIRECT);
        let fixed = |content| Some((content, Rate::Never, None));
        match part.kind() {
            // Only the larger of two alternatives counts for a prompt's size.
            Kind::Text(_) if part.has(Flags::ALTERNATIVE | Flags::QUOTED) || !is_printed => None,
            Kind::Text(text) => fixed(Content::Text(self.places.text(part.atom, text.0))),
            Kind::Tool => fixed(Content::Tool),
            Kind::BlockEnd => fixed(Content::BlockEnd),
            Kind::Otherwise(_) => fixed(Content::Otherwise),
            Kind::Marker(marker) => {
                // A converter may turn what a project's own message holds into a proper marker.
                let is_sent_as_is =
                    !part.has(Flags::ELEMENT) && !self.layout.request.sink.is_by_shape();
                let marks_blocks_only = self
                    .layout
                    .request
                    .sink
                    .sdk()
                    .is_some_and(|sdk| sdk.marks_blocks_only);
                let flaw = marker.flaw.filter(|flaw| match flaw {
                    Flaw::On(Unmarkable::Message) | Flaw::NotAnObject => {
                        is_sent_as_is && marks_blocks_only
                    }
                    _ => true,
                });
                fixed(Content::Marker(facts::Marker {
                    position: marker.position,
                    lifetime: marker.lifetime,
                    flaw,
                    turns: self.helpers_of(part).map(|it| it.turns).min().unwrap_or(1),
                }))
            }
            _ if layer == Layer::Messages && is_history(part) => {
                Some((Content::History, Rate::Conversation, None))
            }
            Kind::Setting if is_printed => Some((Content::Setting, Rate::Deploy, None)),
            Kind::Cut(cut) if layer == Layer::Messages && !part.has(Flags::QUOTED) => Some((
                Content::Varying(Cause::Cut {
                    is_edit: cut.is_edit,
                }),
                Rate::Request,
                None,
            )),
            Kind::Cut(_) if layer == Layer::System => Some((
                Content::Varying(Cause::HistoryEnd),
                self.at_most(part, Rate::Maybe),
                None,
            )),
            Kind::Clock if is_printed && !part.has(Flags::TIMELESS) => {
                let grain = [(Flags::DAY, Rate::Daily), (Flags::HOUR, Rate::Hourly)]
                    .into_iter()
                    .find(|(flag, _)| part.has(*flag));
                Some((
                    Content::Varying(Cause::Clock),
                    grain.map_or_else(|| self.when(part), |(_, rate)| rate),
                    None,
                ))
            }
            Kind::Random if is_printed && !part.has(Flags::TIMELESS) => {
                Some((Content::Varying(Cause::Random), self.when(part), None))
            }
            Kind::Chance if !part.has(Flags::INDIRECT) => {
                Some((Content::Varying(Cause::Random), self.when(part), None))
            }
            Kind::Order(_)
                if part.has(Flags::SORTED)
                    || part.flags.contains(Flags::KEYED | Flags::KEYS_SORTED)
                    || !is_printed =>
            {
                None
            }
            Kind::Order(_) if part.has(Flags::LENGTH) => None,
            Kind::Order(source) => {
                let serialized = part
                    .trail
                    .first(Hop::Serialized)
                    .filter(|_| part.has(Flags::KEYED));
                let cause =
                    match serialized.is_some() || part.has(Flags::KEYED) && layer == Layer::Tools {
                        true => Cause::Json { varies: true },
                        false => Cause::Order {
                            source,
                            of_tools: part.has(Flags::MEMBERSHIP),
                        },
                    };
                Some((Content::Varying(cause), Rate::Process, serialized))
            }
            Kind::Counter
            | Kind::Grows
            | Kind::State
            | Kind::Input(_)
            | Kind::Live(_)
            | Kind::Unseen(..) => self.dependence(layer, part),
            _ => None,
        }
    }

    /// How often the code that makes a leaf runs.
    pub(super) fn when(&self, part: &Part<'p>) -> Rate {
        self.at_most(part, Rate::Request)
    }

    pub(super) fn at_most(&self, part: &Part<'p>, most: Rate) -> Rate {
        let (frequencies, call) = (&self.grader.frequencies, self.layout.request.sent_from);
        let rate = match (part.drawn, part.trail.first(Hop::Kept)) {
            (Drawn::Once, _) => Rate::Process,
            (Drawn::BeforeLoop, _) => {
                frequencies.before_loop(part.atom.site.function(), self.has_lasting_history)
            }
            (Drawn::WhenKept, Some(write)) => {
                frequencies.of_write(write, call, self.has_lasting_history, most)
            }
            (Drawn::OnTheWay, _)
                if matches!(part.kind(), Kind::Clock | Kind::Random | Kind::Chance)
                    && frequencies
                        .is_made_for_handler(part.atom.site, self.layout.request.site) =>
            {
                Rate::Process
            }
            _ => Rate::Request,
        };
        rate.min(most)
    }
}

//! A call's map beside what the tables say of its model: what can be reused, and at what price.

use std::cell::OnceCell;

use itertools::Itertools;

use crate::finding::{Finding, Related, Stake};
use crate::prompt::{Layer, Usage, tokens};
use crate::rules::{Caching, Model, Models, Provider, Rule, Terms};
use crate::source::Survey;
use crate::source::facts::{
    Call, Cause, Content, Doubt, History, Marker, Part, Place, Position, Rate, Unseen,
};

/// Fixed text is long from this many tokens, where the model's own minimum is not known.
const USUAL_MINIMUM: u64 = 1024;

pub(crate) struct Subject<'a> {
    pub call: &'a Call,
    pub model: Option<&'a Model>,
    /// The name by which code asks for the model.
    pub model_name: Option<&'a str>,
    pub provider: Option<(&'static str, &'static Provider)>,
    /// Code also names models for it that cache in another way.
    pub(super) has_rivals: bool,
    /// Code names no such model for it, but the project offers this provider.
    pub(super) is_candidate: bool,
    /// The known tokens ahead of each part, and after the last.
    offsets: OnceCell<Vec<u64>>,
    prefix_end: OnceCell<usize>,
    first_change: OnceCell<Option<usize>>,
}

/// What a varying part costs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Exposure {
    /// This layer and those after it.
    Loses(Layer),
    /// The history, if that is cached by markers that are out of sight.
    MayLoseHistory,
    /// Nothing: it follows all that is reused.
    Tail,
}

impl<'a> Subject<'a> {
    /// The call as it is for each way of caching that its models have.
    pub fn all(call: &'a Call, models: &'a Models) -> Vec<Self> {
        let subject = |model, model_name, maker: Option<&str>| {
            let serves = |host: &&str| {
                Provider::named(host).is_some_and(|it| {
                    it.serves
                        .iter()
                        .any(|served| Some(served.as_str()) == maker)
                })
            };
            let name = call.provider.filter(serves).or(maker).or(call.provider);
            let provider = Provider::all().find(|(known, _)| Some(*known) == name);
            Self {
                call,
                model,
                model_name,
                provider,
                has_rivals: false,
                is_candidate: false,
                offsets: OnceCell::new(),
                prefix_end: OnceCell::new(),
                first_change: OnceCell::new(),
            }
        };
        let named = call.models.iter().filter_map(|name| {
            let model = models.find(name);
            let maker = model
                .and_then(|model| model.provider.as_deref())
                .or_else(|| Provider::hinted_by(name))?;
            Some(subject(model, Some(name.as_str()), Some(maker)))
        });
        // An API that has no markers is not sent a model that needs them, which is for another branch.
        let lacks_markers = call.is_provider_sure && !subject(None, None, None).needs_markers();
        let named = named.filter(|it| !(lacks_markers && it.needs_markers()));
        let (own, others): (Vec<_>, Vec<_>) =
            named.partition(|subject| subject.provider.map(|(name, _)| name) == call.provider);
        let has_rivals = !own
            .iter()
            .chain(&others)
            .map(Self::needs_markers)
            .all_equal();
        // A setting that holds the models of several providers gives each adapter only its own.
        let is_own_only = !own.is_empty() || call.is_provider_sure && call.is_model_open;
        let subjects = if is_own_only { own } else { others }
            .into_iter()
            .unique_by(Self::needs_markers)
            .map(|subject| Self {
                has_rivals,
                ..subject
            })
            .collect_vec();
        if subjects.is_empty() {
            // A default that is not this provider's is for another adapter.
            let name = call.models.iter().exactly_one().ok();
            let name = name.filter(|_| !(call.is_provider_sure && call.is_model_open));
            vec![subject(None, name.map(String::as_str), None)]
        } else {
            subjects
        }
    }

    /// The call as it is for each provider that a choice at run time may send it to.
    pub(super) fn candidates(call: &'a Call, survey: &Survey) -> Vec<Self> {
        let sdk = call
            .sdk
            .filter(|_| call.is_model_open && !call.is_provider_sure);
        // A loop through an SDK for many providers is written to run on any of them.
        let is_for_any = call.history >= History::Kept && call.provider.is_none() && !call.by_shape;
        let candidate = |name: &String| Self {
            call,
            model: None,
            model_name: None,
            provider: Provider::all().find(|(known, _)| known == name),
            has_rivals: false,
            is_candidate: true,
            offsets: OnceCell::new(),
            prefix_end: OnceCell::new(),
            first_change: OnceCell::new(),
        };
        let offered = sdk
            .into_iter()
            .flat_map(|sdk| sdk.offers.keys())
            .map(candidate);
        offered
            .filter(|it| is_for_any && it.needs_markers() || it.is_offered(survey))
            .collect()
    }

    /// Whether the project shows that it sends this call to this provider.
    pub(super) fn is_offered(&self, survey: &Survey) -> bool {
        let signs = self
            .call
            .sdk
            .zip(self.provider)
            .and_then(|(sdk, (name, _))| sdk.offers.get(name));
        self.needs_markers() && self.call.markers().next().is_some()
            || signs
                .into_iter()
                .flatten()
                .any(|sign| survey.signs.contains(&**sign))
    }

    /// Whether its provider caches only where it is asked to.
    pub fn needs_markers(&self) -> bool {
        self.provider
            .is_some_and(|(_, provider)| provider.caching == Caching::Breakpoints)
    }

    /// The provider that would act on its markers.
    pub(super) fn marker_provider(&self) -> Option<&'static Provider> {
        match self.model {
            Some(_) => self
                .provider
                .map(|(_, provider)| provider)
                .filter(|_| self.needs_markers()),
            None => Provider::named("anthropic"),
        }
    }

    pub fn minimum(&self) -> u64 {
        self.model
            .and_then(|model| model.min_tokens)
            .unwrap_or(USUAL_MINIMUM)
    }

    /// The estimated tokens of a part, if its text is known.
    pub fn tokens(&self, part: &Part) -> Option<u64> {
        Some(self.tokens_of(part.text()?))
    }

    pub fn tokens_of(&self, text: &str) -> u64 {
        let factor = self.model.map_or(1.0, |model| Terms::of(model).text);
        (tokens::estimate(text) * factor).round() as u64
    }

    /// The fixed tokens ahead of the part at `end`. Of several alternatives only one counts.
    pub fn tokens_before(&self, end: usize) -> u64 {
        let offsets = self.offsets.get_or_init(|| {
            let sizes = self.call.parts.iter().map(|part| {
                self.tokens(part)
                    .filter(|_| !part.is_alternative)
                    .unwrap_or(0)
            });
            let sums = sizes.scan(0, |sum, size| {
                *sum += size;
                Some(*sum)
            });
            std::iter::once(0).chain(sums).collect()
        });
        offsets.get(end).or(offsets.last()).copied().unwrap_or(0)
    }

    /// Where the part that requests could share ends: at the history, or at the first turn that varies.
    pub fn prefix_end(&self) -> usize {
        let is_turn = |part: &Part| {
            part.layer == Layer::Messages && part.is_content() && part.rate > Rate::Deploy
        };
        *self.prefix_end.get_or_init(|| {
            self.call
                .parts
                .iter()
                .position(is_turn)
                .unwrap_or(self.call.parts.len())
        })
    }

    pub fn fixed_tokens(&self) -> u64 {
        self.tokens_before(self.prefix_end())
    }

    /// Whether some of the prefix has a size that is not known.
    pub fn has_unsized_text(&self, parts: std::ops::Range<usize>) -> bool {
        let is_unsized = |part: &Part| match part.content {
            Content::Unseen(_)
            | Content::Setting
            | Content::Varying(Cause::Input | Cause::Live | Cause::Growth | Cause::Json { .. }) => {
                !part.is_control
            }
            _ => false,
        };
        self.call
            .parts
            .get(parts)
            .unwrap_or_default()
            .iter()
            .any(is_unsized)
    }

    pub(super) fn has_unseen_file(&self) -> bool {
        self.call.parts[..self.prefix_end()]
            .iter()
            .any(|part| matches!(part.content, Content::Unseen(Unseen::File)))
    }

    /// Whether these parts hold text that never changes, in the project or in a file beside it.
    pub(super) fn has_fixed_text(&self, parts: std::ops::Range<usize>) -> bool {
        let is_fixed = |part: &Part| {
            matches!(part.content, Content::Unseen(Unseen::File))
                || part.text().is_some_and(|text| text.trim().len() > 1)
        };
        self.call
            .parts
            .get(parts)
            .unwrap_or_default()
            .iter()
            .any(is_fixed)
    }

    /// The first part that differs from one request to the next, ahead of the turns.
    pub fn first_change(&self) -> Option<usize> {
        *self.first_change.get_or_init(|| {
            self.call.parts[..self.prefix_end()]
                .iter()
                .position(surely_changes)
        })
    }

    /// Where old turns are changed for each request, so that no history is read from the cache.
    pub fn cut(&self) -> Option<usize> {
        let is_cut =
            |part: &Part| matches!(part.cause(), Some(Cause::Cut { .. })) && surely_changes(part);
        self.call.parts.iter().position(is_cut)
    }

    /// The fixed tokens that a request can read from the one before, if nothing ahead of `end` changes.
    pub fn reused_up_to(&self, end: usize) -> u64 {
        let has_markers = self.call.markers().next().is_some();
        let covered = match self.needs_markers() || has_markers && self.provider.is_none() {
            true if end >= self.prefix_end() && self.marks_turns() && self.cut().is_none() => end,
            true => self
                .call
                .markers()
                .map(|(at, ..)| at)
                .rfind(|&at| at <= end)
                .unwrap_or(0),
            false => end,
        };
        let tokens = self.tokens_before(covered.min(self.prefix_end()));
        if tokens < self.minimum() && !self.has_unsized_text(0..covered) {
            0
        } else {
            tokens
        }
    }

    pub fn reused_tokens(&self) -> u64 {
        self.reused_up_to(self.first_change().unwrap_or(self.prefix_end()))
    }

    /// Whether a marker may cover the history. With no history, one on the question covers nothing twice.
    pub fn marks_turns(&self) -> bool {
        // One that is written into an opening turn stays there while the history grows past it.
        let opens = |at: usize, part: &Part, marker: &Marker| {
            let grows = |it: &Part| matches!(it.content, Content::History) && !it.is_given;
            marker.position == Position::Here
                && !(part.is_optional || part.is_stored || part.is_rerendered)
                && self.call.parts[at..].iter().any(grows)
        };
        let mut markers = self.call.markers();
        self.call.history != History::None
            && markers
                .any(|(at, part, marker)| part.layer == Layer::Messages && !opens(at, part, marker))
    }

    /// What it costs to send these tokens in a thousand requests, beyond reading them from the cache.
    pub fn stake(&self, tokens: u64) -> Option<Stake> {
        let price = |model: &Model| {
            let plain = Usage::plain(tokens);
            let is_written = self.needs_markers() && self.call.markers().next().is_some();
            let sent = if is_written {
                Usage {
                    write: tokens,
                    ..plain
                }
            } else {
                plain
            };
            Some(
                1000.0
                    * (model.cost(sent)?
                        - model.cost(Usage {
                            read: tokens,
                            ..plain
                        })?),
            )
        };
        let is_lower_bound =
            self.call.history != History::None || self.has_unsized_text(0..self.prefix_end());
        (tokens > 0).then(|| Stake {
            tokens,
            usd_per_thousand: self.model.and_then(price),
            is_lower_bound,
        })
    }

    /// What is lost if the part at `at` differs.
    pub(super) fn stake_from(&self, at: usize) -> Option<Stake> {
        let all = Some(self.fixed_tokens())
            .filter(|&all| all >= self.minimum() || self.is_open_ended())?;
        let kept = if self.needs_markers() && self.call.markers().next().is_none() {
            self.tokens_before(at)
        } else {
            self.reused_up_to(at)
        };
        self.stake(all.saturating_sub(kept))
    }

    /// Whether its prompt may be longer than its known text.
    pub(super) fn is_open_ended(&self) -> bool {
        self.call.history != History::None
            || self.call.is_fragment
            || self.has_unsized_text(0..self.prefix_end())
    }

    pub(super) fn exposure(&self, at: usize) -> Exposure {
        let (parts, call) = (&self.call.parts, self.call);
        let is_otherwise = |part: &&Part| matches!(part.content, Content::Otherwise);
        let is_marker = |part: &Part| matches!(part.content, Content::Marker(_));
        let mut ahead = parts[..at]
            .iter()
            .rev()
            .take_while(|part| !is_otherwise(part));
        let mut behind = parts[at + 1..]
            .iter()
            .take_while(|part| !is_otherwise(part));
        match parts[at].layer {
            Layer::Tools => Exposure::Loses(Layer::Tools),
            Layer::System
                if call
                    .markers()
                    .all(|(_, part, _)| part.layer != Layer::System) =>
            {
                Exposure::Loses(Layer::System)
            }
            Layer::System => {
                let is_unplaced =
                    |(_, _, marker): (usize, &Part, &Marker)| marker.position == Position::Unknown;
                let is_covered = call
                    .markers()
                    .any(|(own, part, _)| own >= at && part.layer == Layer::System)
                    || call
                        .markers()
                        .filter(|(_, part, _)| part.layer == Layer::System)
                        .any(is_unplaced);
                match () {
                    _ if is_covered
                        || !ahead.any(|part| part.layer == Layer::System && is_marker(part)) =>
                    {
                        Exposure::Loses(Layer::System)
                    }
                    _ if call
                        .markers()
                        .any(|(_, part, _)| part.layer == Layer::Messages) =>
                    {
                        Exposure::Loses(Layer::Messages)
                    }
                    _ if call.history != History::None => Exposure::MayLoseHistory,
                    _ => Exposure::Tail,
                }
            }
            // A turn's time or id was fixed when it was kept.
            Layer::Messages
                if parts[at].is_kept
                    && matches!(parts[at].cause(), Some(Cause::Clock | Cause::Random)) =>
            {
                Exposure::Tail
            }
            Layer::Messages if parts[at].is_rerendered => Exposure::Loses(Layer::Messages),
            // A turn that stays as it is for a whole conversation is only that conversation's first.
            Layer::Messages if parts[at].rate == Rate::Conversation => Exposure::Tail,
            // A turn that is made ahead of the loop that follows it is that loop's first, and stays as it is.
            Layer::Messages => match behind.any(|part| {
                matches!(part.content, Content::History)
                    && !(parts[at].is_optional && part.is_optional)
                    && (parts[at].is_shared || !part.is_steps)
                    && (part.is_lasting || !parts[at].is_shared && !call.is_agent)
            }) {
                true => Exposure::Loses(Layer::Messages),
                false => Exposure::Tail,
            },
        }
    }

    pub(super) fn finding(&self, rule: Rule, place: &Place, message: impl Into<String>) -> Finding {
        let call = self.call;
        let label = match call.by_shape {
            true => "part of a prompt here".to_owned(),
            false => format!("sent to the model here ({})", call.api),
        };
        Finding {
            excerpt: Some(place.excerpt()),
            identity: place.identity(),
            call: Some(call.sink.symbol.to_string()),
            related: vec![related(&call.sink, label)],
            ..Finding::new(rule, place.location(), message)
        }
    }

    /// A finding about a part, with its way to the call.
    pub(super) fn finding_at(
        &self,
        rule: Rule,
        part: &Part,
        message: impl Into<String>,
    ) -> Finding {
        let mut finding = self.finding(rule, &part.place, message);
        let line = |related: &Related| (related.location.path.clone(), related.location.line);
        let own_line = (finding.location.path.clone(), finding.location.line);
        let steps = part
            .path
            .iter()
            .map(|(place, message)| related(place, (*message).to_owned()));
        let steps = steps.unique_by(line).filter(|step| {
            line(step) != own_line && finding.related.iter().all(|call| line(call) != line(step))
        });
        finding.related = steps
            .collect_vec()
            .into_iter()
            .chain(finding.related)
            .collect();
        finding.steps = finding.related.len();
        finding
    }
}

fn surely_changes(part: &Part) -> bool {
    part.rate == Rate::Request && matches!(part.doubt, None | Some(Doubt::Sample))
}

pub(super) fn related(place: &Place, message: String) -> Related {
    Related {
        location: place.location(),
        message,
        excerpt: Some(place.excerpt()),
    }
}

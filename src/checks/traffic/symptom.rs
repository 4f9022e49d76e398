//! What a check sees in one request. Symptoms with the same cause become one finding.

use std::borrow::Cow;
use std::ops::Range;

use crate::cache::{Loss, Origin, Pair, Prompt, Rebuild, Sent, Simulated};
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::wire::Block;

/// A value in a request body, and the text to show for it.
#[derive(Clone, Default)]
pub(crate) struct Highlight<'a> {
    pub pointer: String,
    pub text: Option<(Cow<'a, str>, Range<usize>)>,
    /// The text is that very value, so the place can be exact to the character.
    pub is_verbatim: bool,
    /// Where there is no text: the body, in which to look the value up if it is ever shown.
    pub body: Option<&'a str>,
}

impl<'a> Highlight<'a> {
    pub(super) fn at(pointer: impl Into<String>) -> Self {
        Self {
            pointer: pointer.into(),
            ..Self::default()
        }
    }

    /// Shows `value`, after `lead`, for what stands at `pointer`.
    pub(super) fn labelled(pointer: impl Into<String>, lead: &str, value: &str) -> Self {
        let text = format!("{lead}{value}");
        let focus = lead.len()..text.len();
        Self {
            text: Some((text.into(), focus)),
            ..Self::at(pointer)
        }
    }

    /// The field at `pointer`, as it is written in the body.
    pub(super) fn written(request: &'a Simulated, pointer: &str) -> Self {
        Self {
            body: Some(request.body.text()),
            ..Self::at(pointer)
        }
    }

    pub(super) fn of_block(block: &'a Block) -> Self {
        let content = &block.part.content;
        Self {
            text: Some((Cow::Borrowed(content), 0..content.len())),
            ..Self::at(block.pointer())
        }
    }

    /// The block at this place, or the last one if the prompt ends before it.
    pub(super) fn of_place(prompt: &'a Prompt, block: usize) -> Self {
        prompt
            .blocks()
            .get(block)
            .or(prompt.blocks().last())
            .map(Self::of_block)
            .unwrap_or_default()
    }
}

/// The earlier request that a symptom refers to.
#[derive(Clone)]
pub(crate) enum Earlier<'a> {
    Request(&'a Sent, Highlight<'a>),
    Record(&'a Origin),
}

/// A condition on the whole stream, evaluated once its last request has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StreamCondition {
    /// No other request shows the same cause beyond doubt.
    Unconfirmed,
    /// The symptom appeared only once.
    Once,
    /// Comparable requests went without it.
    Intermittent,
    /// One of the conversations concerned went on; or none did.
    Continued,
    NotContinued,
    /// One of them went on to use the cache.
    CachedLater,
    /// The provider never missed many times in a row.
    NoLongRun,
    LongerLifetimeCostsMore,
    /// Caching saved money, or other findings explain why it did not.
    WritesAccountedFor,
}

impl StreamCondition {
    /// What makes a difference between conversations harmless.
    pub(super) const REUSED_OR_RARE: &[Self] = &[Self::Continued, Self::Once, Self::Intermittent];
}

#[derive(Clone)]
pub(crate) struct Symptom<'a> {
    pub rule: Rule,
    /// For this request alone. A warning whose loss repeats rises to the rule's usual severity.
    pub severity: Severity,
    pub layer: Option<Layer>,
    pub message: String,
    pub help: Option<String>,
    pub details: Vec<String>,
    /// What tells this cause from others of its rule and layer, with no volatile text.
    pub place: String,
    /// Set where two clusters of conversations with the same `place` must get a finding each.
    pub cluster: Option<usize>,
    /// A digest of the application. Applications get a finding each, unless so many have the symptom
    /// that it must come from code that they share.
    pub application: Option<u64>,
    pub here: Highlight<'a>,
    pub label: String,
    pub earlier: Option<Earlier<'a>>,
    pub loss: Option<Loss>,
    /// The request adds a block to the system prompt, so `place` differs each time for one cause.
    pub is_growth: bool,
    /// Other symptoms of the request, which this one explains. A baseline may list it as one of those.
    pub supersedes: Vec<Symptom<'a>>,
    /// Its fix is to place breakpoints, so the plan for its requests replaces `help`.
    pub needs_plan: bool,
    /// It counts only towards a cause that other requests have shown.
    pub only_adds_cost: bool,
    /// If any of these turns out to hold, `instead` is reported, or nothing.
    pub unless: &'static [StreamCondition],
    pub instead: Option<Box<Symptom<'a>>>,
}

impl<'a> Symptom<'a> {
    /// A symptom with its rule's usual severity, short of an error, to be completed with `..`.
    pub(super) fn new(rule: Rule, here: Highlight<'a>, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity: rule.about().severity.min(Severity::Warning),
            layer: None,
            message: message.into(),
            help: None,
            details: Vec::new(),
            place: String::new(),
            cluster: None,
            application: None,
            here,
            label: String::new(),
            earlier: None,
            loss: None,
            is_growth: false,
            supersedes: Vec::new(),
            needs_plan: false,
            only_adds_cost: false,
            unless: &[],
            instead: None,
        }
    }

    /// A miss on a prefix that did not change: it points at the first block that was not read.
    pub(super) fn of_miss(
        rule: Rule,
        request: &'a Simulated,
        pair: &'a Pair,
        message: impl Into<String>,
    ) -> Self {
        let first_unread = pair.read.blocks;
        Self {
            layer: Some(request.prompt().layer_after(first_unread)),
            earlier: Some(Earlier::Record(&pair.predecessor.origin)),
            loss: request.loss(pair.read, pair.entry),
            ..Self::new(
                rule,
                Highlight::at(Highlight::of_place(request.prompt(), first_unread).pointer),
                message,
            )
        }
    }

    /// A rebuild in a recording that has only usage.
    pub(super) fn of_rebuild(
        rule: Rule,
        rebuild: &'a Rebuild,
        layer: Layer,
        message: impl Into<String>,
    ) -> Self {
        Self {
            layer: Some(layer),
            earlier: Some(Earlier::Record(&rebuild.earlier)),
            loss: Some(rebuild.loss),
            ..Self::new(rule, Highlight::default(), message)
        }
    }

    pub(super) fn into_note(self) -> Self {
        Self {
            severity: Severity::Note,
            ..self
        }
    }

    pub(super) fn note_when(self, doubtful: bool) -> Self {
        if doubtful { self.into_note() } else { self }
    }

    pub(super) fn unless(self, unless: &'static [StreamCondition], instead: Option<Self>) -> Self {
        Self {
            unless,
            instead: instead.map(Box::new),
            ..self
        }
    }

    pub(super) fn note_if_stream(self, condition: &'static [StreamCondition]) -> Self {
        let note = self.clone().into_note();
        self.unless(condition, Some(note))
    }
}

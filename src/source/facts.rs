//! What the analysis hands to the checks: each model call, and what may differ in its prompt.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::program::Site;
use crate::excerpt::Excerpt;
use crate::finding::{Fix, Location};
use crate::prompt::Layer;

/// An expression in a source file.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub path: PathBuf,
    pub span: Range<usize>,
    /// The functions and class that it is written in, joined by dots.
    pub symbol: String,
    text: Arc<str>,
}

impl Place {
    pub(super) fn of(site: Site) -> Self {
        let routines: Vec<_> = site.routine().outwards().collect();
        let names = routines
            .iter()
            .rev()
            .flat_map(|routine| [routine.owner().unwrap_or_default(), routine.name()]);
        let symbol = names
            .filter(|name| !name.is_empty())
            .collect::<Vec<_>>()
            .join(".");
        let module = site.unit.module;
        Self {
            path: module.path.clone(),
            span: site.span(),
            symbol,
            text: module.text.clone(),
        }
    }

    pub(crate) fn location(&self) -> Location {
        Location::at_offset(&self.path, &self.text, self.span.start)
    }

    pub(crate) fn excerpt(&self) -> Excerpt {
        Excerpt::of_line(&self.text, self.span.clone())
    }

    /// Names the expression in a way that outlives moves and reformatting.
    pub(crate) fn identity(&self) -> String {
        let expression = self.text.get(self.span.clone()).unwrap_or_default();
        let is_layout = |letter: &char| letter.is_whitespace() || "\"'`,;()".contains(*letter);
        let essence: String = expression
            .chars()
            .filter(|letter| !is_layout(letter))
            .collect();
        format!(
            "{} {:016x}",
            self.symbol,
            xxhash_rust::xxh3::xxh3_64(essence.as_bytes())
        )
    }

    pub(crate) fn key(&self) -> (PathBuf, usize, usize) {
        (self.path.clone(), self.span.start, self.span.end)
    }
}

/// A place where parts of a prompt are handed over.
#[derive(Debug)]
pub(crate) struct Call {
    pub place: Place,
    pub api: String,
    /// Known by shape alone, so that it may be one step towards another call.
    pub by_shape: bool,
    /// What it sends is also part of another call.
    pub is_repeat: bool,
    pub provider: Option<&'static str>,
    pub model: Option<String>,
    /// In the order sent. Where the code can build the prompt in several ways, the one with fewest markers.
    pub blocks: Vec<Block>,
    /// The marker on the request itself, which stands for one on its last block.
    pub automatic_marker: Option<Marker>,
    /// Whether some way of building the prompt has a marker.
    pub has_markers: bool,
    /// Markers that are set on each of any number of items.
    pub unbounded_markers: Vec<Place>,
    pub variations: Vec<Variation>,
    /// Whether anything is known of where its tools or system text come from.
    pub traced: bool,
}

impl Call {
    /// The call with only what `is_changed` files have a part in, or none if they have no part in it.
    pub(super) fn narrowed(mut self, is_changed: impl Fn(&Path) -> bool) -> Option<Self> {
        let literals = self
            .blocks
            .iter()
            .flat_map(|block| &block.literals)
            .map(|(place, _)| place);
        let markers = self
            .blocks
            .iter()
            .filter_map(|block| Some(&block.marker.as_ref()?.place));
        let is_built_there = literals
            .chain(markers)
            .chain(&self.unbounded_markers)
            .any(|place| is_changed(&place.path));
        let is_there = is_changed(&self.place.path);
        self.variations.retain(|variation| {
            let places = variation
                .path
                .iter()
                .map(|(place, _)| place)
                .chain([&variation.place]);
            is_there
                || places
                    .map(|place| &place.path)
                    .chain(&variation.visits)
                    .any(|path| is_changed(path))
        });
        (is_there || is_built_there || !self.variations.is_empty()).then_some(self)
    }
}

/// A tool, a piece of the system prompt, or a piece of a message.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub layer: Layer,
    pub place: Place,
    /// The literal text in it, with where each piece is written.
    pub literals: Vec<(Place, Arc<str>)>,
    /// It is sent exactly once, and is nothing but its literals.
    pub is_exact: bool,
    pub marker: Option<Marker>,
    pub is_deferred: bool,
    /// Why it cannot carry a marker, if so.
    pub unmarkable: Option<Unmarkable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unmarkable {
    EmptyText,
    Thinking,
    /// It is a whole message, and the API wants the marker on a block.
    Message,
    /// It is a marker with no content before it.
    NothingBefore,
}

#[derive(Clone, Debug)]
pub(crate) struct Marker {
    pub place: Place,
    /// It is in every request.
    pub is_certain: bool,
    /// Its place among the lifetimes that a marker may have, longest first, if that is known.
    pub lifetime: Option<usize>,
    pub flaw: Option<Flaw>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    NotAnObject,
    UnknownType,
    UnknownLifetime,
}

/// Something that differs between requests and reaches a prompt.
#[derive(Debug)]
pub(crate) struct Variation {
    pub cause: Cause,
    pub place: Place,
    pub layer: Layer,
    pub position: Position,
    pub lifetime: Lifetime,
    /// A step of its path was matched by name alone.
    pub guessed: bool,
    /// The way from `place` to the call, and what happens at each step.
    pub path: Vec<(Place, String)>,
    /// Further files that it passes through.
    pub visits: Vec<PathBuf>,
    pub fix: Option<Fix>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    /// In content that a later request should reuse.
    Prefix,
    /// In system text after its last marker, ahead of a history that may be marked out of sight.
    BeforeHistory,
    /// After everything that is cached.
    Tail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Clock(Grain),
    Random,
    /// An id that arrives with each request.
    InboundId,
    /// Items of text, or the tools themselves, in an order that varies.
    Order {
        source: Disorder,
        of_tools: bool,
    },
    /// JSON from a map whose order varies, or is not known to be fixed.
    Json {
        varies: bool,
    },
    Counter,
    /// A value that the loop around the model call adds to.
    Growth,
    UserDetail,
    /// The tool list depends on a condition.
    Gate(Certainty),
    /// Old turns are dropped.
    Trim(Certainty),
    /// Old turns are changed behind a boundary that moves.
    Edit(Certainty),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Certainty {
    Likely,
    Possible,
}

/// How often a time's text changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grain {
    Instant,
    /// An hour, or a window that the code rounds to.
    Window,
    Day,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Disorder {
    Hash,
    Listing,
    Race,
    Server,
}

/// How long a value is used once it is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lifetime {
    #[default]
    Request,
    Object,
    Process,
    /// It is part of a record that is stored once and rendered again.
    Stored,
}

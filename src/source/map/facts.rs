//! A model call's map, as the checks, the gate and the reports read it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use crate::outcome::model_call::Rate;
pub(crate) use crate::source::shape::{Disorder, Flaw, Position, Unmarkable, Unseen};

use crate::finding::{Excerpt, Fix, Location};
use crate::prompt::Layer;
use crate::rules::source::Sdk;
use crate::source::memo::Memo;

#[derive(Debug)]
pub(super) struct File {
    pub path: PathBuf,
    pub text: Arc<str>,
    /// Many paths share their steps, and masking the keys around one is slow.
    pub excerpts: Memo<Range<usize>, Excerpt>,
}

/// An expression in a source file, or a stretch of a template.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(super) file: Arc<File>,
    pub span: Range<usize>,
    /// The functions and class that it is written in, joined by dots.
    pub symbol: Arc<str>,
}

impl Place {
    pub(crate) fn path(&self) -> &Path {
        &self.file.path
    }

    pub(crate) fn location(&self) -> Location {
        Location::at_offset(self.path(), &self.file.text, self.span.start)
    }

    pub(crate) fn excerpt(&self) -> Excerpt {
        let masked = || Excerpt::of_line(&self.file.text, self.span.clone());
        self.file.excerpts.get(&self.span, masked)
    }

    pub(crate) fn source(&self) -> &str {
        self.file.text.get(self.span.clone()).unwrap_or_default()
    }

    /// Names the expression in a way that outlives moves and reformatting. Baselines depend on it.
    pub(crate) fn identity(&self) -> String {
        let is_layout = |letter: &char| letter.is_whitespace() || "\"'`,;()".contains(*letter);
        let essence: String = self
            .source()
            .chars()
            .filter(|letter| !is_layout(letter))
            .collect();
        format!(
            "{} {:016x}",
            self.symbol,
            xxhash_rust::xxh3::xxh3_64(essence.as_bytes())
        )
    }

    pub(super) fn holds(&self, inner: &Self) -> bool {
        self.path() == inner.path()
            && self.span.start <= inner.span.start
            && inner.span.end <= self.span.end
    }

    pub(crate) fn key(&self) -> (&Path, usize, usize) {
        (self.path(), self.span.start, self.span.end)
    }
}

/// One request that the program sends.
#[derive(Debug)]
pub(crate) struct Call {
    /// Where its system text and history are bound.
    pub place: Place,
    /// Where it is handed to an SDK, or put in a request's shape.
    pub sink: Place,
    /// Where the sink is given each of its arguments.
    pub arguments: Vec<(Layer, Place)>,
    pub api: &'static str,
    pub sdk: Option<&'static Sdk>,
    /// Known by its shape alone, so that more may be added to it out of sight.
    pub by_shape: bool,
    /// It only adds to a prompt that other code sends, or defines a tool for one.
    pub is_fragment: bool,
    /// A framework makes its requests, and adds text of its own to them.
    pub is_agent: bool,
    /// A wrapper on its way was matched by name alone, or it is sample code.
    pub is_doubtful: bool,
    pub is_sample: bool,
    pub provider: Option<&'static str>,
    /// Its API is that provider's alone, and no format that other hosts serve too.
    pub is_provider_sure: bool,
    /// A setting or an input may name another model.
    pub is_model_open: bool,
    /// The edit that asks for caching.
    pub marker_fix: Option<Fix>,
    /// One round adds a turn or a block for each of any number of items.
    pub adds_any_number_of_blocks: bool,
    /// Each model that code names for it.
    pub models: Vec<String>,
    pub is_in_loop: bool,
    pub history: History,
    /// In the order sent.
    pub parts: Vec<Part>,
    /// System text that some requests have in place of other parts, and that so counts for no size.
    pub other_texts: Vec<(Place, Arc<str>)>,
    /// Which of its parts are markers.
    pub(super) marked: Vec<usize>,
    pub has_cache_key: bool,
    /// Its tools come in an order that varies, and are then sorted.
    pub sorts_tools: bool,
    /// What varies in its cache key.
    pub key_causes: Vec<Part>,
    /// Some code on its way removes markers.
    pub removes_markers: bool,
}

/// A place where code sets a breakpoint, whichever request that goes into.
#[derive(Debug)]
pub(crate) struct Marking {
    pub place: Place,
    pub is_on_turns: bool,
    /// It was followed into a request.
    pub is_followed: bool,
    /// The calls from there out to the code that picks a turn.
    pub calls: Vec<Place>,
    /// Where that code tests a turn's role.
    pub role_tests: Vec<Place>,
    pub faults: Vec<Misplacement>,
}

impl Marking {
    pub(crate) fn picker(&self) -> &Place {
        self.calls.last().unwrap_or(&self.place)
    }
}

/// What is wrong with the way in which turns are picked for a breakpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Misplacement {
    Unbounded,
    /// It is written into the caller's turns. That is sure to add up if an object keeps them.
    StaysBehind {
        is_sure: bool,
    },
    /// It is set on each block of a turn. That is sure to add up if a tool's results are among them.
    EveryBlock {
        is_sure: bool,
    },
    SkipsToolTurns,
    OnThinking,
    MayBeOnEmptyText,
}

/// Where a call's earlier turns come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum History {
    None,
    /// A caller passes them in, or they are loaded.
    Given,
    /// A field or a global gains them.
    Kept,
    /// The loop that sends the request adds to them.
    InLoop,
}

impl Call {
    /// Whether its turns grow, and its way to a provider is out of sight.
    pub(crate) fn is_loose_conversation(&self) -> bool {
        self.history >= History::Kept && self.by_shape && !self.is_doubtful
    }

    pub(crate) fn markers(
        &self,
    ) -> impl DoubleEndedIterator<Item = (usize, &Part, &Marker)> + Clone {
        self.marked
            .iter()
            .filter_map(|&at| match &self.parts[at].content {
                Content::Marker(marker) => Some((at, &self.parts[at], marker)),
                _ => None,
            })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub layer: Layer,
    pub content: Content,
    pub rate: Rate,
    pub place: Place,
    /// It is not printed, but decides what is.
    pub is_control: bool,
    /// Some requests lack it.
    pub is_optional: bool,
    /// It is sent instead of other parts, which count for the prompt's size.
    pub is_alternative: bool,
    /// It goes with other text than that which is counted.
    pub is_uncounted: bool,
    /// It is there for each of any number of items, whatever they hold.
    pub is_unbounded: bool,
    /// It is in a turn that is kept and sent again as it is.
    pub is_stored: bool,
    /// It is made anew for each turn of the history.
    pub is_rerendered: bool,
    /// It is made ahead of a loop, or kept in a field, so that some requests share it.
    pub is_shared: bool,
    /// It belongs to a tool that is loaded on demand.
    pub is_deferred: bool,
    /// It is what the user says in the newest turn.
    pub is_question: bool,
    /// It is printed into a longer text.
    pub is_in_text: bool,
    /// It decides which tools are sent.
    pub decides_tools: bool,
    /// It is an input that every caller of an entry point must give, or comes from outside for each request.
    pub is_required: bool,
    /// Of a history: it is older than the run of the function that sends it.
    pub is_lasting: bool,
    /// Of a history: its turns are made out of sight.
    pub is_given: bool,
    /// The turns that the call itself adds, after its arguments have been made.
    pub is_steps: bool,
    /// Where the field that keeps it is printed.
    pub reader: Option<Place>,
    pub(super) entry: Option<Place>,
    /// Where the section that holds it is joined to the rest of the text.
    pub joint: Option<Place>,
    /// It is read from a field.
    pub is_kept: bool,
    pub doubt: Option<Doubt>,
    /// The way from `place` to the call, and what happens at each step.
    pub path: Vec<(Place, &'static str)>,
    pub fix: Option<Fix>,
}

impl Part {
    /// Whether the model reads it.
    pub(crate) fn is_content(&self) -> bool {
        !matches!(
            self.content,
            Content::Marker(_) | Content::Tool | Content::BlockEnd | Content::Otherwise
        )
    }

    pub(crate) fn cause(&self) -> Option<Cause> {
        match self.content {
            Content::Varying(cause) => Some(cause),
            _ => None,
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Where it is put into the prompt's own text, which is the place to mend.
    pub(crate) fn entry(&self) -> &Place {
        self.entry.as_ref().unwrap_or(&self.place)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Text(Arc<str>),
    Setting,
    Unseen(Unseen),
    Varying(Cause),
    /// Earlier turns.
    History,
    Marker(Marker),
    /// The start of a tool's definition.
    Tool,
    BlockEnd,
    /// What follows is sent instead of what went before.
    Otherwise,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Marker {
    pub position: Position,
    /// Its place among the lifetimes that a marker may have, longest first, if that is known.
    pub lifetime: Option<usize>,
    pub flaw: Option<Flaw>,
    /// How many turns get it.
    pub turns: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Clock,
    Random,
    /// Items of text, or the tools themselves, in an order that varies.
    Order {
        source: Disorder,
        of_tools: bool,
    },
    /// JSON from a map whose order varies, or that comes from outside the program.
    Json {
        varies: bool,
    },
    /// The counter or item of a loop around the call.
    Counter,
    /// Something that is added to while the conversation runs.
    Growth,
    /// The newest turn's text, or what is looked up with it.
    Question,
    /// The history's length, or its newest turns.
    HistoryEnd,
    /// An input of an entry point.
    Input,
    /// A read of a database, the network or a subprocess.
    Live,
    /// A field that is set while the conversation runs.
    State,
    /// Old turns are dropped, or edited.
    Cut {
        is_edit: bool,
    },
}

/// Why a finding about a part is only a note.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Doubt {
    Guess,
    Fallback,
    Unused,
    Sample,
    /// A time or an id that a record keeps.
    Data,
    /// A time that is printed as a rough age.
    Age,
    /// It is fixed for a conversation, and only some ways to the call have it.
    SomeCallers,
    /// It is in a turn that a converter has rebuilt, so its place among the turns is not known.
    Converted,
    /// It is in a turn that the system text quotes, and which differs anyway.
    Quoted,
    Rare,
    SideCall,
    /// The code that cuts the history calls a model too.
    Compaction,
    /// It is one field of records that differ anyway.
    AmongLive,
}

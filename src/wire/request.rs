//! A model call, in terms that are the same for every provider.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::rc::Rc;

use crate::prompt::Layer;
use crate::rules::{Setting, Tier};
use crate::text::humanize::field_path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dialect {
    Messages,
    Converse,
    Chat,
    Responses,
    Gemini,
    Interactions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    System,
    /// Tool results count as the user's.
    User,
    Assistant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Tool,
    /// A tool that the provider defines, and may run.
    BuiltInTool,
    DeferredTool,
    Text,
    ToolCall,
    ToolResult,
    Media,
    Thinking,
    /// A summary that stands for all the messages before it.
    Compaction,
    /// Not part of the prompt, though it may carry a breakpoint.
    Unrendered,
    /// Claude Code opens `system` with this line, which varies. Only Claude's hosts leave it out.
    BillingLine,
    Other,
}

/// What is wrong with a breakpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Flaw {
    Malformed,
    OnEmptyText,
    OnThinking,
    OnDeferredTool,
    OnMessage,
    OnClearedMessage,
    InsideToolResult,
    FirstInList,
}

/// A breakpoint as it is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Marker {
    /// It asks for the provider's longer lifetime.
    pub long: bool,
    pub flaw: Option<Flaw>,
    /// A JSON pointer, from the same root as its part's.
    pub field: String,
}

/// One unit of prompt content. Requests that repeat it share it. A long log keeps hundreds of
/// thousands, so its fields are narrow.
#[derive(Debug)]
pub(crate) struct Part {
    pub kind: Kind,
    pub role: Role,
    /// The text of a text part. For any other, JSON with only what the provider renders.
    pub content: Box<str>,
    /// Equal for parts that render alike.
    pub hash: u64,
    /// A hash of the id that pairs a tool call with its result.
    pub call_id: Option<NonZeroU64>,
    pub properties: Rc<Properties>,
    /// A memo for the cache model, which compares one system prompt with many.
    pub bag_of_words: Cell<Option<NonZeroU64>>,
    pub(super) text_bytes: u32,
    pub(super) tokens: LazyCount,
    pub(super) typescript_tokens: LazyCount,
}

/// What parts with different content often have in common. They share one copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Properties {
    /// The body's field that holds the part, such as `/messages`.
    pub list: &'static str,
    /// A JSON pointer from the message, or the list, that holds the part.
    pub field: String,
    /// The tool that is defined or called.
    pub name: Option<Box<str>>,
    pub markers: Vec<Marker>,
    pub media_tokens: u64,
    /// It holds media or encrypted content whose size is only a guess.
    pub is_unsized: bool,
    pub has_image: bool,
    pub has_citations: bool,
    pub is_non_pdf_document: bool,
}

/// A count that is worked out at first use. It is kept as one more than it is, to fit in four bytes.
#[derive(Debug, Default)]
pub(super) struct LazyCount(OnceCell<NonZeroU32>);

impl LazyCount {
    pub(super) fn get_or_init(&self, count: impl FnOnce() -> u64) -> u64 {
        let successor = || NonZeroU32::MIN.saturating_add(narrow(count()));
        u64::from(self.0.get_or_init(successor).get() - 1)
    }
}

/// For the counts that are kept in bulk. The limits on input keep them far below the largest `u32`.
pub(crate) fn narrow(number: impl TryInto<u32>) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

/// A part at its place in one request.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub part: Rc<Part>,
    pub layer: Layer,
    /// Its message's place in its list, from 1.
    pub message: Option<NonZeroU32>,
}

impl Block {
    /// The body's field that holds it, such as `/messages`.
    pub(crate) fn list(&self) -> &'static str {
        self.part.properties.list
    }

    /// Where it is in the request body.
    pub(crate) fn pointer(&self) -> String {
        self.pointer_to(&self.part.properties.field)
    }

    /// What a message calls it: `system[0]`. A breakpoint goes on the block, not on its text.
    pub(crate) fn path(&self) -> String {
        let pointer = self.pointer();
        field_path(pointer.strip_suffix("/text").unwrap_or(&pointer))
    }

    pub(crate) fn pointer_to(&self, field: &str) -> String {
        match self.message {
            Some(message) => format!("{}/{}{field}", self.list(), message.get() - 1),
            None => format!("{}{field}", self.list()),
        }
    }
}

/// The value of a setting, and where it is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SettingValue {
    pub value: String,
    pub pointer: String,
}

/// How much of the prompt the provider keeps, so that the request leaves it out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Stored {
    #[default]
    Nothing,
    History,
    Everything,
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// In the order rendered.
    pub blocks: Vec<Block>,
    pub parameters: Parameters,
}

/// All of a request but its prompt.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Parameters {
    pub dialect: Dialect,
    /// As written; empty if nothing names it.
    pub model: String,
    /// The breakpoint that the provider is asked to place on the last block.
    pub automatic_marker: Option<Marker>,
    /// The provider is asked to add no breakpoint of its own.
    pub explicit_only: bool,
    /// The provider is asked to write no entry, though it may still read one.
    pub skips_writes: bool,
    /// Automatic entries are to have the longer lifetime.
    pub long_lived: Option<bool>,
    /// Only those that are set.
    pub settings: BTreeMap<Setting, SettingValue>,
    pub cache_key: Option<String>,
    pub cache_salt: Option<String>,
    /// The tier that it asks for.
    pub tier: Option<Tier>,
    pub stored: Stored,
    /// The provider may run several passes, which its usage then sums.
    pub runs_server_tools: bool,
    /// The provider may clear parts of the history, unseen.
    pub edits_context: bool,
    /// Most of the body's text is in no field that its dialect knows.
    pub is_misread: bool,
    pub streams: bool,
    /// It asks for no output, only to write the cache.
    pub prewarms: bool,
    /// A pointer to a parameter that cannot be combined with pre-warming.
    pub prewarm_conflict: Option<&'static str>,
    /// A pointer to something that is sent again beside a stored prompt that must hold it.
    pub stored_conflict: Option<&'static str>,
}

impl Parameters {
    pub(super) fn new(dialect: Dialect, model: String) -> Self {
        Self {
            dialect,
            model,
            automatic_marker: None,
            explicit_only: false,
            skips_writes: false,
            long_lived: None,
            settings: BTreeMap::new(),
            cache_key: None,
            cache_salt: None,
            tier: None,
            stored: Stored::Nothing,
            runs_server_tools: false,
            edits_context: false,
            is_misread: false,
            streams: false,
            prewarms: false,
            prewarm_conflict: None,
            stored_conflict: None,
        }
    }

    pub(super) fn set(
        &mut self,
        setting: Setting,
        pointer: impl Into<String>,
        value: impl Into<String>,
    ) {
        self.settings.insert(
            setting,
            SettingValue {
                value: value.into(),
                pointer: pointer.into(),
            },
        );
    }
}

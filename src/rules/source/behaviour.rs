//! What a library's call does to a value.

use serde::Deserialize;

/// What a call does. Its subject is the receiver of a method, or a function's first argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Behaviour {
    /// The present time.
    Clock,
    /// Today's date.
    Today,
    /// The present time with no argument, and otherwise the subject's.
    ClockOrSubject,
    /// The present time in the layout that is its subject.
    ClockInLayout,
    /// A URL that holds the time of signing.
    Signed,
    /// An id or a nonce.
    Random,
    /// A random number or choice.
    Chance,
    /// What a database, the network or a subprocess gives.
    Live,
    /// Items in the order that the file system has them.
    Listing,
    /// The subject's items in the order that they finish.
    Racing,
    /// Items in the order that a server lists them.
    Remote,

    /// The subject, a time, in the layout that follows.
    Layout,
    /// The subject, a time, as its options say: by default the date alone.
    LocalDate,
    /// As `LocalDate`, but by default with the time of day.
    LocalTime,
    /// No more of the subject than its date, or a window as coarse.
    Date,
    Hour,
    /// Nothing of the subject that varies, as a time's zone is.
    Zone,
    /// An object that prints times as its options say.
    TimeFormat,

    /// A setting, or else the default that follows its name.
    Fixed,
    /// Data that is parsed, or an object's own fields.
    Parsed,
    /// A test, which depends on its operands and prints none of them.
    Measure,
    Length,
    /// A number that is picked or summed from its operands.
    Extreme,
    /// The position of an item that is looked for, from the start or from the end.
    Search,
    SearchBack,
    /// The subject less the argument.
    Subtract,
    /// No value: an error.
    Failure,
    /// The subject itself.
    Same,
    Copy,
    /// The last argument itself.
    Last,
    /// The subject, or else the argument.
    Either,
    /// What its function argument returns.
    Produce,
    /// The subject's value. Where it has none yet, it keeps the argument, or what that returns.
    Fill,
    /// The argument, or what it returns, if the subject holds.
    When,
    /// An object whose one field is the subject.
    Boxed,
    /// A record of what each of the subject's functions returns.
    Gather,
    /// The content of the file that the subject names.
    Read,

    /// Text made from all operands.
    Text,
    Path,
    /// The folder of the package whose dotted name is the subject.
    Package,
    Join,
    Split,
    /// Fills in `{}` and `{name}`.
    Format,
    /// Fills in `%s`.
    Printf,
    /// Fills in a template's named placeholders.
    Render,
    /// Renders its first operand, which is a template's text.
    RenderText,
    Replace,
    /// The first operand, with the second in place of what the subject matches.
    ReplaceMatches,
    /// The same, with the two operands swapped.
    Substitute,
    Json,
    /// Turns into a JSON value, whose keys are sorted unless a build option says otherwise.
    JsonValue,

    /// What a function makes of the subject.
    Then,
    /// The same, or else the first argument.
    ThenOr,
    /// The subject's items in a list.
    List,
    Set,
    HashMap,
    /// A collection that keeps itself sorted.
    Tree,
    /// A record of the arguments.
    Record,
    /// The subject, with the argument under the method's name.
    Setter,
    /// A list of messages, some of them templates.
    Messages,
    /// The subject's messages, each passed through any function among the options.
    Convert,
    /// Only the subject's newest items.
    Window,
    Range,
    Sorted,
    Reversed,
    /// The items of all operands.
    Concat,
    /// A list whose items are the operands.
    Tuple,
    /// The subject's items, and then the other operands.
    Appended,
    Slice,
    Skip,
    Take,
    Get,
    First,
    Final,
    /// Any one of the subject's items.
    Item,
    Keys,
    Values,
    Pairs,
    Enumerate,
    Zip,
    Map,
    FlatMap,
    Filter,
    /// The first result that the callback gives for an item.
    FindMap,
    Reduce,
    /// `Map` for a list, and otherwise `Then`.
    MapOrThen,
    /// Runs a function on each item, for its effects.
    Each,
    Append,
    Prepend,
    Insert,
    Extend,
    /// Sets a key that may already be set.
    Default,
    Remove,
    /// Removes the first items, or a range of them.
    Drain,
    Clear,
    Sort,
    Reverse,
    Shuffle,
    /// Sets all that is finer of the subject, a time, if it is given several arguments.
    RoundToDay,
    RoundToHour,
    /// Adds the other operands to the subject, which is text.
    Write,
    /// Renders the receiver, a template, into the first argument.
    Execute,
    /// Parses data into the last argument.
    Decode,
    /// Gives its first argument the value of a setting.
    Bind,
}

impl Behaviour {
    pub(crate) fn changes_subject(self) -> bool {
        (Self::Each..=Self::Write).contains(&self)
    }

    /// Whether a loop over its result visits the subject's own items.
    pub(crate) fn is_view(self) -> bool {
        matches!(
            self,
            Self::Same
                | Self::List
                | Self::Reversed
                | Self::Values
                | Self::Slice
                | Self::Skip
                | Self::Take
                | Self::Filter
                | Self::Enumerate
        )
    }

    /// Whether it adds to a collection or a text.
    pub(crate) fn adds(self) -> bool {
        matches!(
            self,
            Self::Append
                | Self::Appended
                | Self::Prepend
                | Self::Extend
                | Self::Write
                | Self::Format
                | Self::Printf
        )
    }

    pub(crate) fn changes_operand(self) -> bool {
        self >= Self::Each
    }

    pub(crate) fn takes_callback(self) -> bool {
        (Self::Map..=Self::Each).contains(&self) || matches!(self, Self::Then | Self::ThenOr)
    }

    /// Whether it runs its callback for each item, and never for a value that may only be missing.
    pub(crate) fn always_iterates(self) -> bool {
        self.takes_callback() && !matches!(self, Self::Then | Self::ThenOr | Self::MapOrThen)
    }

    pub(crate) fn gives_items(self) -> bool {
        matches!(self, Self::List | Self::Split | Self::Listing | Self::Drain)
            || (Self::Range..=Self::Take).contains(&self)
            || (Self::Keys..=Self::FlatMap).contains(&self)
    }
}

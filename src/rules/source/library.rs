//! Each language's own truths, and what its libraries' calls do to a value: `rules/languages/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Deserializer};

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
    /// Empty text, with room for as much as its argument says.
    Reserved,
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
    Join,
    Split,
    /// Fills in `{}` and `{name}`.
    Format,
    /// Fills in `%s`.
    Printf,
    /// Fills in a template's named placeholders.
    Render,
    Replace,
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
    /// Adds the other operands to the subject, which is text.
    Write,
    /// Renders the receiver, a template, into the first argument.
    Execute,
    /// Parses data into the last argument.
    Decode,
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

/// What a declared type says of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Container {
    Text,
    Number,
    List,
    Map,
    HashSet,
    HashMap,
    TreeSet,
    TreeMap,
    /// It stands for its first argument.
    Wrapper,
}

/// What a loop over a map visits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum MapIteration {
    #[default]
    Pairs,
    Keys,
    Values,
}

/// How a time's layout is spelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Layouts {
    /// `%Y-%m-%d`
    #[default]
    Strftime,
    /// `2006-01-02`
    Reference,
    /// `YYYY-MM-DD`
    Letters,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Library {
    extensions: Vec<String>,
    /// Modules that a file of the same name in the project does not replace.
    pub standard_modules: Vec<String>,
    /// The stems of the files that stand for their folder.
    pub front_files: Vec<String>,
    /// The files of a folder share their top-level names.
    pub package_is_one_scope: bool,
    /// A type implements every interface whose methods it has.
    pub implicit_interfaces: bool,
    /// A type's methods may be in any file.
    pub detached_methods: bool,
    /// A parameter's default is worked out once, when its function is defined.
    pub defaults_are_shared: bool,
    /// A function can change text that it is given.
    pub mutable_text: bool,
    /// A path may start with the name of a crate that nothing imports.
    pub paths_need_no_import: bool,
    /// The base of a class that any class with its methods implements.
    pub protocol: Option<String>,
    /// Any object with an interface's members is of that type, a literal too.
    pub structural_types: bool,
    /// A function returns an error as its last result, and starts other tasks with a statement.
    pub last_result_is_error: bool,
    /// `separator.join(items)`, and not `items.join(separator)`.
    pub joins_on_separator: bool,
    /// How an import names the package or module that it stands in.
    pub own_package: Option<String>,
    /// The name of a class's constructor, and those of the methods that print an object.
    pub constructor: Option<String>,
    pub printers: Vec<String>,
    /// Methods that a library calls on an object once its fields are filled in.
    pub after_constructor: Vec<String>,
    /// Beginnings and whole names of a library's functions that only make a record of their arguments.
    record_prefixes: Vec<String>,
    /// A library's base classes that add no field of their own.
    pub plain_bases: Vec<String>,
    /// How the name of a function begins that stands for a named argument.
    pub option_prefix: Option<String>,
    /// Types that say nothing of a value.
    untyped: Vec<String>,
    /// Globals of web frameworks that hold the request being served.
    request_globals: Vec<String>,
    /// What a clock counts in a second.
    pub ticks_per_second: f64,
    /// The layouts of times that the standard library has names for.
    pub named_layouts: BTreeMap<String, String>,
    /// `key: value` needs no quotes around the key.
    pub bare_keys: bool,
    /// Maps are printed and serialised with their keys sorted.
    pub prints_maps_sorted: bool,
    /// Hash sets of numbers have the same order in every run.
    pub numbers_hash_alike: bool,
    pub map_iteration: MapIteration,
    pub layouts: Layouts,
    /// The function that fixes an order, and the argument that sorts JSON keys.
    pub sort_function: Option<String>,
    pub sort_keys_argument: Option<String>,
    /// The listings whose items can be sorted.
    pub sortable_listings: Vec<String>,
    /// Functions that sort a list which is converted to a type that says how.
    pub view_sorters: Vec<String>,
    /// Functions that call the one at this position with the arguments after it: at once, as a
    /// task whose result is not given back, or with further arguments later.
    pub runners: FxHashMap<String, usize>,
    launchers: FxHashMap<String, usize>,
    pub binders: Vec<String>,
    /// Functions and methods that write their arguments out, and leave them as they are.
    pub loggers: FxHashSet<String>,
    /// The name under which a literal's functions see that literal.
    pub receiver: Option<String>,
    /// Decorators and wrappers after which a function runs once.
    pub memoizers: Vec<String>,
    #[serde(deserialize_with = "by_name")]
    types: FxHashMap<String, Container>,
    #[serde(deserialize_with = "by_name")]
    functions: FxHashMap<String, Behaviour>,
    #[serde(deserialize_with = "by_name")]
    methods: FxHashMap<String, Behaviour>,
}

/// The files list names under each meaning, and lookups go the other way.
fn by_name<'de, D: Deserializer<'de>, T: Deserialize<'de> + Ord + Copy>(
    table: D,
) -> Result<FxHashMap<String, T>, D::Error> {
    let mut meanings = FxHashMap::default();
    for (meaning, names) in BTreeMap::<T, Vec<String>>::deserialize(table)? {
        for name in names {
            if meanings.insert(name.clone(), meaning).is_some() {
                return Err(serde::de::Error::custom(format!(
                    "`{name}` is listed twice"
                )));
            }
        }
    }
    Ok(meanings)
}

static TABLE: LazyLock<Vec<(&str, Library)>> =
    LazyLock::new(|| crate::rules::load_folder("languages"));

impl Library {
    pub(crate) fn named(name: &str) -> &'static Self {
        static EMPTY: LazyLock<Library> = LazyLock::new(Library::default);
        TABLE
            .iter()
            .find(|(stem, _)| *stem == name)
            .map_or(&EMPTY, |(_, library)| library)
    }

    pub(crate) fn name_for(extension: &str) -> Option<&'static str> {
        let has_it = |library: &Self| {
            library
                .extensions
                .iter()
                .any(|known| known.eq_ignore_ascii_case(extension))
        };
        TABLE
            .iter()
            .find(|(_, library)| has_it(library))
            .map(|(stem, _)| *stem)
    }

    pub(crate) fn has_hash_tables(&self) -> bool {
        !self.structural_types
    }

    /// Whether a library's function of this name makes a record, as a class does.
    pub(crate) fn is_constructor(&self, name: &str) -> bool {
        let is_class = name.starts_with(char::is_uppercase) && !self.package_is_one_scope;
        is_class
            || self
                .record_prefixes
                .iter()
                .any(|start| name.starts_with(start))
    }

    pub(crate) fn is_untyped(&self, path: &str) -> bool {
        self.untyped.iter().any(|start| path.starts_with(start))
    }

    pub(crate) fn holds_request(&self, path: &str) -> bool {
        self.request_globals
            .iter()
            .any(|start| path.starts_with(start))
    }

    /// The position of the function that a call of this name runs for its caller.
    pub(crate) fn forwarded(&self, name: &str) -> Option<usize> {
        let position = self.runners.get(name).or(self.launchers.get(name)).copied();
        position.or(self.binders.iter().any(|it| it == name).then_some(0))
    }

    pub(crate) fn container(&self, word: &str) -> Option<Container> {
        self.types.get(word).copied()
    }

    pub(crate) fn method(&self, name: &str) -> Option<Behaviour> {
        self.methods.get(name).copied()
    }

    /// The row for a dotted path: the whole of it, an end of two parts or more, or `*.last`.
    pub(crate) fn function(&self, path: &str) -> Option<Behaviour> {
        let ends = path
            .match_indices(['.', '/', ':'])
            .map(|(at, _)| &path[at + 1..])
            .filter(|end| end.contains('.'));
        let last = format!("*.{}", path.rsplit('.').next().unwrap_or(path));
        std::iter::once(path)
            .chain(ends)
            .chain([&*last])
            .find_map(|name| self.functions.get(name))
            .copied()
    }
}

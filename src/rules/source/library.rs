//! Each language's own truths, and what its libraries' calls do to a value: `rules/languages/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Deserializer};

use super::behaviour::Behaviour;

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
    /// The method by which an object gives its items to a loop.
    pub iterator: Option<String>,
    /// The method that runs when an object is called.
    pub call_method: Option<String>,
    /// The function that makes an empty text or collection, with room for as much as its argument says.
    pub presized: Option<String>,
    /// The method that runs its only argument, a function, the first time that it is called.
    pub once_runner: Option<String>,
    /// Methods that a library calls on an object once its fields are filled in.
    pub after_constructor: Vec<String>,
    /// Beginnings and whole names of a library's functions that only make a record of their arguments.
    record_prefixes: Vec<String>,
    /// The derives that give a struct a setter for each field.
    pub setter_derives: Vec<String>,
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
    /// Launchers that name their function, its arguments and its named arguments, by these keywords.
    pub keyword_launchers: FxHashMap<String, [String; 3]>,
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

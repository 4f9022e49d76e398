//! Name resolution: what each name means, which types a value may have, what a call calls and who
//! calls a function. Every answer is worked out when it is first asked for, and holds for all callers.

mod arguments;
mod callees;
mod callers;
mod classes;
mod constants;
mod declared;
mod members;
mod merging;
mod module;
mod program;
mod results;
mod site;
mod symbols;
mod trace;
mod types;
mod usage;
mod words;
mod writes;

use std::cell::RefCell;
use std::hash::Hash;
use std::path::Path;
use std::rc::Rc;

use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::FxBuildHasher;

pub(super) use arguments::{Argument, arguments_for};
pub(super) use callees::{Callee, Target};
pub(super) use callers::Caller;
pub(super) use merging::Merging;
pub(super) use module::{Module, Section};
pub(super) use program::Program;
pub(super) use site::{ClassRef, FunctionRef, Site, Unit};
pub(super) use symbols::{Symbol, dotted_path, imported_name};
pub(super) use trace::{Asked, Comparison, Trace};
pub(super) use types::{Declared, Type};
pub(super) use usage::{Usage, alias_in};
pub(super) use writes::Write;

use crate::rules::source::Declarations;
use classes::Method;
use types::{Search, Types};

/// Runs `work` with room for deep recursion: values nest as deeply as the code that builds them.
pub(super) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 16 << 20, work)
}

/// Answers that are worked out once. A question that is asked while it is being answered gets the
/// empty answer, which ends any circle.
pub(super) struct Cache<K, V>(RefCell<IndexMap<K, V, FxBuildHasher>>);

/// A language, the package that a name is seen in if not in all, and the name.
type ScopedName<'p> = (&'static str, Option<&'p Path>, &'p str);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone + Default> Cache<K, V> {
    pub fn get(&self, key: K, find: impl FnOnce() -> V) -> V {
        let at = match self.0.borrow_mut().entry(key) {
            Entry::Occupied(known) => return known.get().clone(),
            Entry::Vacant(new) => new.insert_entry(V::default()).index(),
        };
        let answer = with_stack(find);
        self.0.borrow_mut()[at] = answer.clone();
        answer
    }
}

pub(super) struct Resolver<'p> {
    pub program: Program<'p>,
    declarations: &'p Declarations,
    globals: Cache<(&'p Module, &'p str), Option<Site<'p>>>,
    types: Cache<(Site<'p>, Search), Types<'p>>,
    item_types: Cache<(Site<'p>, Search), Types<'p>>,
    field_types: Cache<(ClassRef<'p>, &'p str, Search), Types<'p>>,
    methods: Cache<ClassRef<'p>, Rc<[Method<'p>]>>,
    methods_named: Cache<(&'static str, &'p str), Rc<[FunctionRef<'p>]>>,
    implementations: Cache<(ClassRef<'p>, &'p str), Vec<FunctionRef<'p>>>,
    changes: Cache<(&'static str, &'p str), Rc<[Site<'p>]>>,
    declared_fields: Cache<ClassRef<'p>, Rc<[&'p str]>>,
    member_names: Cache<ClassRef<'p>, Rc<[&'p str]>>,
    aliases: Cache<Site<'p>, Option<Rc<[ClassRef<'p>]>>>,
    ancestors: Cache<ClassRef<'p>, Rc<[ClassRef<'p>]>>,
    descendants: Cache<ClassRef<'p>, Rc<[ClassRef<'p>]>>,
    callees: Cache<(Site<'p>, Search), Callee<'p>>,
    callers: Cache<FunctionRef<'p>, Rc<callers::Uses<'p>>>,
    constructions: Cache<ClassRef<'p>, Rc<[Site<'p>]>>,
    calls_in_sight: Cache<FunctionRef<'p>, Rc<[Site<'p>]>>,
    table_calls: Cache<Site<'p>, Rc<[Site<'p>]>>,
    calls_named: Cache<ScopedName<'p>, Rc<[Site<'p>]>>,
    global_writes: Cache<Site<'p>, Rc<[(FunctionRef<'p>, Site<'p>)]>>,
    own_writes: Cache<(ClassRef<'p>, &'p str), Rc<[Write<'p>]>>,
    writes: Cache<(ClassRef<'p>, &'p str), Rc<[Write<'p>]>>,
}

impl<'p> Resolver<'p> {
    pub fn new(program: Program<'p>, declarations: &'p Declarations) -> Self {
        Self {
            program,
            declarations,
            globals: Cache::default(),
            types: Cache::default(),
            item_types: Cache::default(),
            field_types: Cache::default(),
            methods: Cache::default(),
            methods_named: Cache::default(),
            implementations: Cache::default(),
            changes: Cache::default(),
            declared_fields: Cache::default(),
            member_names: Cache::default(),
            aliases: Cache::default(),
            ancestors: Cache::default(),
            descendants: Cache::default(),
            callees: Cache::default(),
            callers: Cache::default(),
            constructions: Cache::default(),
            calls_in_sight: Cache::default(),
            table_calls: Cache::default(),
            calls_named: Cache::default(),
            global_writes: Cache::default(),
            own_writes: Cache::default(),
            writes: Cache::default(),
        }
    }
}

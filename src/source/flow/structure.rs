//! How a program hangs together: who extends, calls and changes what. All model calls share the answers.
//!
//! Each answer is worked out by a fresh run of the analysis, which sees less than the run that asks.
//! So none can depend on itself, or on which question came first.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::classes::{ClassRef, Method};
use super::searches::Caller;
use super::{Context, Flow};
use crate::source::form::NodeId;
use crate::source::memo::Memo;
use crate::source::program::{Module, Routine, Site};

/// What a run of the analysis may look up. Each has all that those before it have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Sight {
    /// Imports and globals.
    Names,
    /// Bases, heirs and methods.
    Classes,
    /// The callers of functions, as far as classes tell.
    Callers,
    /// Callers as far as their own callers tell, and what functions do to their arguments.
    Everything,
}

pub(super) type OnlyCallers<'p> = FxHashMap<Routine<'p>, Vec<Caller<'p>>>;

type Member<'p> = (ClassRef<'p>, &'p str);

#[derive(Default)]
pub(in crate::source) struct Structure<'p> {
    /// When a change is judged: the calls by which it comes into the functions that it passes through.
    pub only_callers: OnceLock<OnlyCallers<'p>>,
    pub(super) classes: Memo<(&'p Module, &'p str), Option<ClassRef<'p>>>,
    pub(super) bases: Memo<ClassRef<'p>, Arc<[ClassRef<'p>]>>,
    pub(super) lineages: Memo<ClassRef<'p>, Arc<[ClassRef<'p>]>>,
    pub(super) heirs: Memo<ClassRef<'p>, Arc<[ClassRef<'p>]>>,
    pub(super) methods: Memo<ClassRef<'p>, Arc<[Method<'p>]>>,
    /// By a language's table and a method's name.
    pub(super) namesakes: Memo<(&'static str, &'p str), Arc<[Method<'p>]>>,
    pub(super) writes: Memo<Member<'p>, Arc<[(Routine<'p>, NodeId)]>>,
    pub(super) set_from_outside: Memo<Member<'p>, bool>,
    pub(super) creations: Memo<ClassRef<'p>, Arc<[Site<'p>]>>,
    pub(super) callers: Memo<(Routine<'p>, Sight), Arc<[Caller<'p>]>>,
    /// By a parameter's last version.
    pub(super) effects: Memo<Site<'p>, bool>,
}

impl<'p> Flow<'p> {
    /// A run that searches for no callers.
    pub fn shallow(context: Context<'p>) -> Self {
        Self {
            sight: Sight::Classes,
            ..Self::new(context)
        }
    }

    /// A fresh run, for an answer that is shared.
    pub(super) fn aside(&self, sight: Sight) -> Self {
        let context = Context {
            program: self.program,
            structure: self.structure,
            declarations: self.declarations,
        };
        let mut flow = Self {
            sight,
            ..Self::new(context)
        };
        flow.refuel();
        flow
    }
}

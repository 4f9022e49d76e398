//! The variables of a function that is being lowered.

use rustc_hash::FxHashMap;

use super::control::Exit;
use super::{Bindings, FunctionId, Name, NodeId, Step};

/// The slot in which a function's result is kept, as if it were a variable.
pub(super) const RESULT: usize = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Local,
    Parameter(usize),
    Receiver,
    /// A variable of an enclosing function, or a global.
    Outer,
}

pub(super) struct Slot {
    pub name: Name,
    pub home: Home,
    /// Its version before this function first changed it.
    pub initial: NodeId,
    /// Its value has been changed in place.
    pub is_changed: bool,
    /// The part of another variable that this one refers to.
    pub alias: Option<Place>,
    /// The list that its items were picked from, which holds those same items.
    pub picked_from: Option<Place>,
    /// A parameter's version when its name was given to another value.
    pub released: Option<NodeId>,
}

/// A part of a variable.
#[derive(Clone)]
pub(super) struct Place {
    pub name: Name,
    pub path: Vec<Step>,
}

/// The state of one function while it is lowered.
pub(super) struct Scope {
    pub function: FunctionId,
    pub slots: Vec<Slot>,
    pub versions: Vec<NodeId>,
    pub reachable: bool,
    /// The early ends of the function, and then of each open loop's round.
    pub exits: Vec<Vec<Exit>>,
    /// The guard that the whole function is under.
    pub guard: Option<usize>,
    pub names: FxHashMap<Name, usize>,
    pub shadowed: Vec<(Name, Option<usize>)>,
}

impl Scope {
    pub fn new(function: FunctionId, guard: Option<usize>) -> Self {
        let mut scope = Self {
            function,
            slots: Vec::new(),
            versions: Vec::new(),
            reachable: true,
            exits: vec![Vec::new()],
            guard,
            names: FxHashMap::default(),
            shadowed: Vec::new(),
        };
        scope.bind(Name::default(), Home::Local, NodeId::UNSET);
        scope
    }

    pub fn bind(&mut self, name: Name, home: Home, version: NodeId) -> usize {
        let slot = self.slots.len();
        let is_shared = home == Home::Outer;
        let shadowed = self.names.insert(name.clone(), slot);
        if !is_shared {
            self.shadowed.push((name.clone(), shadowed));
        }
        let initial = if is_shared { version } else { NodeId::UNSET };
        self.slots.push(Slot {
            name,
            home,
            initial,
            is_changed: false,
            alias: None,
            picked_from: None,
            released: None,
        });
        self.versions.push(version);
        slot
    }

    pub(super) fn bindings(&self) -> Bindings {
        let version = |(name, &slot): (&Name, &usize)| (name.clone(), self.versions[slot]);
        Bindings(self.names.iter().map(version).collect())
    }

    pub fn slot(&self, name: &str) -> Option<usize> {
        self.names.get(name).copied()
    }
}

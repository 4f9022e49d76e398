//! Abstract values. A value is the ordered list of the parts that some demand finds in an
//! expression: literal text, causes of change, markers, and references that are followed later.

mod atom;
mod branches;
mod demand;
mod part;
mod path;
mod trail;
mod value;

use std::cell::{Cell, RefCell};

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use atom::{Atom, Cut, Document, Kind, Marker, Parts, Spot, Text};
pub(crate) use atom::{Disorder, Flaw, Position, Unmarkable, Unseen};
pub(super) use branches::{Branches, Choices};
pub(super) use demand::{Demand, Depth, Mode, Step};
pub(super) use part::{Drawn, Flags, Part, Role};
pub(super) use path::AccessPath;
pub(super) use trail::{Hop, Trail};
pub(super) use value::{Value, Values, align, distinct};

use super::ir::NodeId;
use super::resolve::{ClassRef, Site};

/// Makes the parts of values. Equal atoms share one address, so that comparing them is cheap.
pub(super) struct Shapes<'p> {
    pub arena: &'p Bump,
    atoms: RefCell<FxHashSet<&'p Atom<'p>>>,
    paths: RefCell<FxHashMap<(Step<'p>, AccessPath<'p>), AccessPath<'p>>>,
    last_branches: Cell<Option<&'p branches::Node<'p>>>,
}

impl<'p> Shapes<'p> {
    pub fn new(arena: &'p Bump) -> Self {
        Self {
            arena,
            atoms: RefCell::default(),
            paths: RefCell::default(),
            last_branches: Cell::default(),
        }
    }

    pub fn part(&self, kind: Kind<'p>, site: Site<'p>) -> Part<'p> {
        self.part_at(kind, site, None)
    }

    pub fn part_at(&self, kind: Kind<'p>, site: Site<'p>, spot: Option<Spot<'p>>) -> Part<'p> {
        let spot = spot.map(|spot| &*self.arena.alloc(spot));
        let atom = Atom { kind, site, spot };
        let mut atoms = self.atoms.borrow_mut();
        Part::of(atoms.get(&atom).copied().unwrap_or_else(|| {
            let atom = &*self.arena.alloc(atom);
            atoms.insert(atom);
            atom
        }))
    }

    pub fn one(&self, kind: Kind<'p>, site: Site<'p>) -> Value<'p> {
        vec![self.part(kind, site)]
    }

    /// A reference to a field of any object of a class.
    pub fn field(&self, class: ClassRef<'p>, name: &'p str, demand: Demand<'p>) -> Value<'p> {
        self.one(
            Kind::Field(class, name, demand),
            class.unit.at(NodeId::UNSET),
        )
    }

    /// A value that is not looked into, such as a parameter or a library's result. `kind` is given
    /// the fields that are read of it, which keeps them apart.
    pub fn opaque(
        &self,
        kind: impl FnOnce(&'p str) -> Kind<'p>,
        site: Site<'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let flags = match demand.mode {
            mode if !mode.has_content() => return Value::new(),
            Mode::Turns => Flags::LIST,
            _ => Flags::empty(),
        };
        self.one(kind(self.arena.alloc_str(&demand.field_path())), site)
            .with(flags)
    }

    /// Asks for a cache breakpoint that is set at `site`.
    pub fn marker_at(&self, site: Site<'p>, position: Position) -> Demand<'p> {
        Demand::of(Mode::Marker(self.arena.alloc(site), position))
    }

    pub fn unseen(&self, reason: Unseen, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        self.opaque(|path| Kind::Unseen(reason, path), site, demand)
    }
}

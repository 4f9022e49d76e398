//! The code that sets breakpoints, and the requests that it stands beside.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::facts::{self, Marking};
use super::markings::{self, Marker};
use super::placement::{self, Placement};
use super::places::Places;
use super::requests::Request;
use crate::source::resolve::{FunctionRef, Module, Site};
use crate::source::summary::Engine;

/// A place that sets a breakpoint.
pub(super) struct Helper<'p> {
    pub marker: Marker<'p>,
    pub placement: Option<Placement<'p>>,
    /// Code counts the items that get it, or picks them by more than their kind.
    pub is_counted: bool,
    pub turns: usize,
    /// Its file takes breakpoints out, too.
    pub is_cleared: bool,
    /// The function that sets it, those that call that, and their callers.
    users: FxHashSet<FunctionRef<'p>>,
    faults: Vec<facts::Misplacement>,
}

pub(super) fn find<'p>(engine: &Engine<'p>) -> Vec<Helper<'p>> {
    let units = markings::units(&engine.resolver.program.searched);
    let clearing = units
        .iter()
        .filter(|&&unit| markings::looks_for_markers(unit));
    let clearing: FxHashSet<&Module> = clearing.map(|unit| unit.module).collect();
    let is_cleared = |site: Site<'p>| clearing.contains(site.unit.module);
    let helper = |marker: Marker<'p>, placement: Option<Placement<'p>>| {
        let way = placement.clone().unwrap_or_else(|| Placement::at(marker));
        // A marked copy that is thrown away marks nothing.
        let is_kept = |call: &Site<'p>| {
            way.is_in_place(engine)
                || call.user().is_some()
                || call.function().ir().result == call.node
        };
        let direct = callers(engine, &[way.picker()])
            .into_iter()
            .filter(is_kept)
            .collect_vec();
        let users = callers(engine, &direct)
            .into_iter()
            .chain(direct)
            .chain([way.picker()]);
        Helper {
            is_counted: way.is_counted(engine),
            is_cleared: is_cleared(marker.site),
            turns: placement.as_ref().map_or(1, |it| it.turns(engine)),
            users: users.map(outermost).collect(),
            faults: placement
                .iter()
                .flat_map(|it| it.faults(engine, &is_cleared))
                .collect(),
            marker,
            placement,
        }
    };
    let markers = units
        .iter()
        .flat_map(|&unit| markings::markers_in(engine, unit));
    let helpers = markers.flat_map(|marker| match placement::on_turns(engine, marker) {
        placements if placements.is_empty() => vec![helper(marker, None)],
        placements => placements
            .into_iter()
            .map(|it| helper(marker, Some(it)))
            .collect(),
    });
    helpers.collect()
}

fn outermost(site: Site<'_>) -> FunctionRef<'_> {
    site.function().outwards().last().unwrap_or(site.function())
}

fn callers<'p>(engine: &Engine<'p>, sites: &[Site<'p>]) -> Vec<Site<'p>> {
    let functions = sites.iter().copied().map(outermost).unique();
    let callers = functions.flat_map(|function| engine.resolver.callers(function).to_vec());
    callers.map(|caller| caller.call).collect()
}

impl<'p> Helper<'p> {
    /// Whether the function that sends a request runs it, though its way there could not be followed.
    pub fn is_beside(&self, engine: &Engine<'p>, request: &Request<'p>) -> bool {
        let sink = request.sink.site;
        let own = self
            .placement
            .as_ref()
            .map_or(self.marker.site, Placement::picker);
        // A function that sends marks only its own request.
        let is_free = !engine.is_sender(outermost(own));
        let in_file = callers(engine, &[sink])
            .into_iter()
            .filter(|it| it.unit.module == sink.unit.module);
        (is_free || self.placement.is_some() && outermost(own) == outermost(sink))
            && in_file
                .chain([sink, request.site])
                .any(|site| self.users.contains(&outermost(site)))
    }

    pub fn marking(&self, places: &Places<'p>, calls: &[facts::Call]) -> Marking {
        let place = places.of(self.marker.value);
        let mut markers = calls
            .iter()
            .flat_map(facts::Call::markers)
            .map(|(_, part, _)| part);
        let frames = self.placement.iter().flat_map(|it| &it.frames[1..]);
        let tests = self.placement.iter().flat_map(Placement::role_tests);
        Marking {
            is_followed: markers.any(|it| it.doubt.is_none() && place.holds(&it.place)),
            place,
            calls: frames.map(|&call| places.of(call)).collect(),
            role_tests: tests
                .map(|(test, _)| test)
                .dedup()
                .map(|test| places.of(test))
                .collect(),
            is_on_turns: self.placement.is_some(),
            faults: self.faults.clone(),
        }
    }
}

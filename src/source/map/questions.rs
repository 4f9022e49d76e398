//! Finds the parameters that are both a user's turn and a part of what stands ahead of it.

use itertools::Itertools;

use super::arguments::Contents;
use crate::source::resolve::FunctionRef;
use crate::source::shape::{Flags, Kind, Mode, Part, Role, Shapes, Value, Values};

/// A parameter, and the fields that are read of it.
type Piece<'p> = (FunctionRef<'p>, usize, Vec<&'p str>);

/// Makes one leaf of each such parameter. Its callers could only hide that it is one value, by
/// passing many.
pub(super) fn link<'p>(contents: &mut Contents<'p>, shapes: &Shapes<'p>) {
    let is_said = |part: &&Part<'p>| {
        part.role == Role::User
            && !part.has(Flags::CONTROL | Flags::INDIRECT | Flags::ELEMENT | Flags::REPEATED)
            && part
                .kind()
                .demand()
                .is_some_and(|it| matches!(it.mode, Mode::Content | Mode::Message))
    };
    let said = contents
        .messages
        .iter()
        .filter(is_said)
        .filter_map(|it| piece(*it))
        .collect_vec();
    // Text that is sent whole in both places is one message, whose role depends on the model.
    let is_ahead = |part: &Part<'p>| {
        part.kind()
            .demand()
            .is_some_and(|it| matches!(it.mode, Mode::Text | Mode::Causes))
    };
    let in_system = contents
        .messages
        .iter()
        .filter(|it| it.role == Role::System);
    let ahead = contents
        .tools
        .iter()
        .chain(&contents.system)
        .chain(in_system);
    let linked = ahead.filter(|it| is_ahead(it)).filter_map(|it| piece(*it));
    let linked = linked.filter(|it| said.contains(it)).collect_vec();
    if linked.is_empty() {
        return;
    }
    let as_leaf = |part: Part<'p>| {
        let Some((function, index, fields)) = piece(part).filter(|it| linked.contains(it)) else {
            return part;
        };
        let site = function.parameter(index);
        let input = Kind::Input(shapes.arena.alloc_str(&fields.join(".")));
        shapes
            .part(input, site.unwrap_or(function.site()))
            .within(part, shapes)
    };
    *contents = contents.map(|value| Value::clone(value).each(as_leaf));
}

fn piece(part: Part<'_>) -> Option<Piece<'_>> {
    let Kind::Parameter(function, Some(index), demand) = part.kind() else {
        return None;
    };
    let fields = demand.path.iter().map(|step| step.name());
    Some((function, index, fields.collect::<Option<_>>()?))
}

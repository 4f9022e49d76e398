//! Takes values apart as patterns say, into new variables or into those that exist.

use oxc_ast::ast::{
    AssignmentTarget, AssignmentTargetMaybeDefault, AssignmentTargetProperty, BindingPattern,
    Expression, IdentifierReference,
};

use super::expressions::{expression, key_name, target};
use crate::source::ir::{Builder, NodeId, Operator};

pub(super) fn declare(builder: &mut Builder, pattern: &BindingPattern, value: NodeId) -> NodeId {
    builder.covering(pattern, |builder| {
        let rest = match pattern {
            BindingPattern::BindingIdentifier(it) => {
                builder.declare(&it.name, value);
                &None
            }
            BindingPattern::ObjectPattern(it) => {
                for part in &it.properties {
                    let name = key_name(builder, &part.key, part.computed);
                    let member = builder.covering(part, |builder| builder.field(value, &name));
                    declare(builder, &part.value, member);
                }
                &it.rest
            }
            BindingPattern::ArrayPattern(it) => {
                for (position, part) in present(&it.elements) {
                    let item = builder.item(value, position);
                    declare(builder, part, item);
                }
                &it.rest
            }
            BindingPattern::AssignmentPattern(it) => {
                let value = or_default(builder, value, Some(&it.right));
                declare(builder, &it.left, value);
                &None
            }
        };
        if let Some(rest) = rest {
            declare(builder, &rest.argument, value);
        }
        value
    })
}

/// With `declares`, as in the head of a loop, each plain name is a new variable.
pub(super) fn assign(
    builder: &mut Builder,
    pattern: &AssignmentTarget,
    value: NodeId,
    declares: bool,
) -> NodeId {
    builder.covering(pattern, |builder| {
        let rest = match pattern {
            AssignmentTarget::AssignmentTargetIdentifier(it) => {
                return assign_name(builder, it, value, declares);
            }
            AssignmentTarget::ObjectAssignmentTarget(it) => {
                for part in &it.properties {
                    builder.covering(part, |builder| property(builder, part, value, declares));
                }
                &it.rest
            }
            AssignmentTarget::ArrayAssignmentTarget(it) => {
                for (position, part) in present(&it.elements) {
                    let item = builder.item(value, position);
                    element(builder, part, item, declares);
                }
                &it.rest
            }
            _ => {
                if let Some(place) = pattern.as_simple_assignment_target() {
                    let place = target(builder, place);
                    builder.assign(place, value);
                }
                &None
            }
        };
        if let Some(rest) = rest {
            assign(builder, &rest.target, value, declares);
        }
        value
    })
}

fn assign_name(
    builder: &mut Builder,
    variable: &IdentifierReference,
    value: NodeId,
    declares: bool,
) -> NodeId {
    builder.covering(variable, |builder| {
        if declares {
            builder.declare(&variable.name, value);
        } else {
            let place = builder.read(&variable.name);
            builder.assign(place, value);
        }
        value
    })
}

fn property(
    builder: &mut Builder,
    part: &AssignmentTargetProperty,
    record: NodeId,
    declares: bool,
) -> NodeId {
    match part {
        AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(it) => {
            let member = builder.field(record, &it.binding.name);
            let member = or_default(builder, member, it.init.as_ref());
            assign_name(builder, &it.binding, member, declares)
        }
        AssignmentTargetProperty::AssignmentTargetPropertyProperty(it) => {
            let member = builder.field(record, &key_name(builder, &it.name, it.computed));
            element(builder, &it.binding, member, declares)
        }
    }
}

fn element(
    builder: &mut Builder,
    part: &AssignmentTargetMaybeDefault,
    value: NodeId,
    declares: bool,
) -> NodeId {
    builder.covering(part, |builder| match part {
        AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(it) => {
            let value = or_default(builder, value, Some(&it.init));
            assign(builder, &it.binding, value, declares)
        }
        _ => (part.as_assignment_target()).map_or(value, |it| assign(builder, it, value, declares)),
    })
}

fn or_default(builder: &mut Builder, value: NodeId, default: Option<&Expression>) -> NodeId {
    default.map_or(value, |default| {
        let default = expression(builder, default);
        builder.operation(Operator::Or, [value, default])
    })
}

/// The parts of `[a, , b]`, with their positions.
fn present<T>(parts: &[Option<T>]) -> impl Iterator<Item = (usize, &T)> {
    let numbered = parts.iter().enumerate();
    numbered.filter_map(|(position, part)| Some((position, part.as_ref()?)))
}

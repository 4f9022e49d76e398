//! Lowers the parts of a node, where the grammars agree on its shape. Each method takes the
//! language's own function for one expression, statement or type.

use tree_sitter::Node;

use super::syntax::{children_of, first_child};
use crate::source::ir::{Builder, Name, NodeId, Op, Type};

/// Types nested deeper than this are not looked into.
pub(super) const DEEPEST_TYPE: usize = 12;

type Lower = fn(&mut Builder, Node) -> NodeId;

/// Reads the type in a field of a node.
type Annotation = fn(&mut Builder, Node, &str) -> Option<Type>;

impl Builder<'_> {
    pub(super) fn lower_optional(
        &mut self,
        node: Node,
        field: &str,
        lower: Lower,
    ) -> Option<NodeId> {
        node.child_by_field_name(field)
            .map(|child| lower(self, child))
    }

    /// A value that is unknown where the field is missing.
    pub(super) fn lower_field(&mut self, node: Node, field: &str, expression: Lower) -> NodeId {
        self.lower_optional(node, field, expression)
            .unwrap_or_else(|| self.add(Op::Unknown))
    }

    /// A statement that does nothing where the field is missing.
    pub(super) fn lower_body(&mut self, node: Node, field: &str, statement: Lower) -> NodeId {
        self.lower_optional(node, field, statement)
            .unwrap_or(NodeId::UNSET)
    }

    pub(super) fn lower_first(&mut self, node: Node, lower: Lower) -> Option<NodeId> {
        first_child(node).map(|child| lower(self, child))
    }

    /// What a wrapper such as `await` or `yield` holds, which may be nothing.
    pub(super) fn lower_inner(&mut self, node: Node, expression: Lower) -> NodeId {
        self.lower_first(node, expression)
            .unwrap_or_else(|| self.add(Op::Nothing))
    }

    pub(super) fn lower_values(&mut self, nodes: Vec<Node>, expression: Lower) -> Vec<NodeId> {
        nodes
            .into_iter()
            .map(|node| expression(self, node))
            .collect()
    }

    pub(super) fn lower_statements(&mut self, nodes: Vec<Node>, statement: Lower) -> NodeId {
        for node in nodes {
            statement(self, node);
        }
        NodeId::UNSET
    }

    pub(super) fn lower_binary(&mut self, node: Node, expression: Lower) -> NodeId {
        let (left, right) = self.lower_sides(node, expression);
        self.binary(self.source_of(node, "operator"), left, right)
    }

    pub(super) fn lower_sides(&mut self, node: Node, expression: Lower) -> (NodeId, NodeId) {
        let left = self.lower_field(node, "left", expression);
        (left, self.lower_field(node, "right", expression))
    }

    /// `branch` lowers the field of that name.
    pub(super) fn lower_if_else(
        &mut self,
        node: Node,
        expression: Lower,
        branch: impl FnMut(&mut Self, &'static str) -> NodeId,
    ) -> NodeId {
        self.cases(
            ["consequence", "alternative"],
            |builder, part| {
                (*part == "consequence").then(|| builder.lower_field(node, "condition", expression))
            },
            branch,
        )
    }

    /// The name and type of a member of a struct or an interface.
    pub(super) fn typed_member(
        &mut self,
        member: Node,
        annotation: Annotation,
    ) -> (Name, Option<Type>) {
        (
            self.name(self.source_of(member, "name")),
            annotation(self, member, "type"),
        )
    }
}

/// `Name<Arguments>`, with the name in `field`.
pub(super) fn generic_type(
    node: Node,
    field: &str,
    mut declared: impl FnMut(Node) -> Option<Type>,
) -> Option<Type> {
    let arguments = children_of(node, "type_arguments")
        .into_iter()
        .filter_map(&mut declared)
        .collect();
    Some(Type {
        arguments,
        ..declared(node.child_by_field_name(field)?)?
    })
}

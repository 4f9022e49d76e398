//! What a lowering calls to build a graph: expressions, functions and classes.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::scope::{Home, Scope};
use super::{
    Class, Entry, Function, FunctionId, Graph, Kind, Label, Name, Node, NodeId, Op, Operator,
    Parameter, Role, TOP_LEVEL, Takes, Type,
};
use crate::rules::source::{Behaviour, Library};

/// Syntax nested deeper than this is not looked into.
const DEEPEST: usize = 400;

/// What is known of a function before its body is read.
#[derive(Debug, Default, Hash)]
pub(in crate::source) struct Header {
    pub name: Name,
    /// The class that it is a method of.
    pub owner: Option<Name>,
    pub role: Role,
    /// It may run alongside its caller.
    pub concurrent: bool,
    pub decorators: Vec<NodeId>,
    /// Frameworks send it as the description of a function that is a tool.
    pub docstring: Option<NodeId>,
    pub returns: Option<Type>,
}

pub(in crate::source) struct Builder<'a> {
    /// The whole file.
    pub text: &'a str,
    /// Added to a syntax tree's offsets, where only a part of the file was parsed.
    pub shift: isize,
    pub(super) library: &'static Library,
    pub(super) graph: Graph,
    pub(super) scope: Scope,
    pub(super) outer_scopes: Vec<Scope>,
    pub(super) guard: Option<usize>,
    pub(super) span: Range<usize>,
    names: FxHashSet<Name>,
    read_only: FxHashSet<NodeId>,
    depth: usize,
}

impl<'a> Builder<'a> {
    pub fn new(text: &'a str, library: &'static Library) -> Self {
        let mut builder = Self {
            text,
            shift: 0,
            library,
            graph: Graph::default(),
            scope: Scope::new(TOP_LEVEL, None),
            outer_scopes: Vec::new(),
            guard: None,
            span: 0..0,
            names: FxHashSet::default(),
            read_only: FxHashSet::default(),
            depth: 0,
        };
        builder.add(Op::Unknown);
        builder.begin_function(Header::default());
        builder
    }

    pub fn finish(mut self, is_sound: bool) -> Graph {
        self.graph.has_error = !is_sound;
        self.graph.functions[TOP_LEVEL].bindings = self.scope.bindings();
        self.graph.functions[TOP_LEVEL].end = self.next_id();
        self.graph.forget_reads();
        self.graph.nodes.shrink_to_fit();
        self.graph
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Runs `lower` for the syntax at `span`, unless that is nested too deeply.
    pub fn spanning(
        &mut self,
        span: Range<usize>,
        lower: impl FnOnce(&mut Self) -> NodeId,
    ) -> NodeId {
        let outer = std::mem::replace(&mut self.span, span);
        self.depth += 1;
        let node = if self.depth < DEEPEST {
            stacker::maybe_grow(128 << 10, 8 << 20, || lower(self))
        } else {
            self.add(Op::Unknown)
        };
        self.depth -= 1;
        self.span = outer;
        node
    }

    pub fn add(&mut self, op: Op) -> NodeId {
        let id = self.next_id();
        self.graph
            .nodes
            .push(Node::new(op, &self.span, self.scope.function, self.guard));
        id
    }

    pub(super) fn next_id(&self) -> NodeId {
        self.graph.end()
    }

    pub fn name(&mut self, name: &str) -> Name {
        self.names.get(name).cloned().unwrap_or_else(|| {
            let name = Name::from(name);
            self.names.insert(name.clone());
            name
        })
    }

    pub fn literal(&mut self, text: &str) -> NodeId {
        self.add(Op::Text(text.into()))
    }

    pub fn concat(&mut self, parts: Vec<NodeId>) -> NodeId {
        match parts[..] {
            [] => self.literal(""),
            [only] if matches!(self.graph[only].op, Op::Text(_)) => only,
            _ => self.add(Op::Concat(parts)),
        }
    }

    pub fn operation(&mut self, operator: Operator, operands: impl Into<Vec<NodeId>>) -> NodeId {
        self.add(Op::Operation(operator, operands.into()))
    }

    pub fn collection(&mut self, kind: Kind, entries: Vec<Entry>) -> NodeId {
        self.add(Op::Collection {
            kind,
            of_type: None,
            entries,
        })
    }

    /// An entry under `key`, which is a name if it is literal text.
    pub fn keyed(&self, key: NodeId, value: NodeId) -> Entry {
        match &self.graph[key].op {
            Op::Text(name) => Entry {
                label: Label::Name(name.clone()),
                value,
            },
            _ => Entry {
                label: Label::Computed(key),
                value,
            },
        }
    }

    pub fn named(&mut self, name: &str, value: NodeId) -> Entry {
        Entry {
            label: Label::Name(self.name(name)),
            value,
        }
    }

    pub fn index(&mut self, base: NodeId, key: NodeId) -> NodeId {
        match &self.graph[key].op {
            Op::Text(name) => self.add(Op::Field(base, name.clone())),
            _ => self.add(Op::Index(base, key)),
        }
    }

    pub fn item(&mut self, base: NodeId, position: usize) -> NodeId {
        let position = self.add(Op::Number(position as f64));
        self.add(Op::Index(base, position))
    }

    pub fn typed(&mut self, value: NodeId, declared: Option<Type>) -> NodeId {
        declared.map_or(value, |declared| {
            self.add(Op::Typed(value, declared.into()))
        })
    }

    /// A type that syntax alone spells, such as `[]T`.
    pub fn built_in_type(&mut self, word: &str, arguments: Vec<Type>) -> Type {
        Type {
            word: self.name(word),
            path: NodeId::UNSET,
            arguments,
        }
    }

    /// Any one of these types. `None` is one that is not understood.
    pub fn union_type(&mut self, mut alternatives: Vec<Option<Type>>) -> Option<Type> {
        if alternatives.len() < 2 {
            return alternatives.pop().flatten();
        }
        let known = |it: Option<Type>| it.unwrap_or_else(|| self.built_in_type("", Vec::new()));
        let alternatives = alternatives.into_iter().map(known).collect();
        Some(self.built_in_type(Type::UNION, alternatives))
    }

    pub fn named_type(&self, path: NodeId, arguments: Vec<Type>) -> Option<Type> {
        Some(Type {
            word: self.graph.last_name(path)?.clone(),
            path,
            arguments,
        })
    }

    pub fn import(&mut self, module: &str, member: Option<&str>) -> NodeId {
        let (module, member) = (self.name(module), member.map(|member| self.name(member)));
        self.add(Op::Import { module, member })
    }

    pub fn import_all(&mut self, module: &str) {
        let import = self.import(module, None);
        self.graph.wildcards.push(import);
    }

    /// A call, which may change its receiver and its arguments.
    pub(super) fn plain_call(&mut self, callee: NodeId, arguments: Vec<Entry>) -> NodeId {
        let values: Vec<NodeId> = arguments.iter().map(|argument| argument.value).collect();
        let call = self.add(Op::Call { callee, arguments });
        let mut inserted = None;
        match &self.graph[callee].op {
            Op::Field(receiver, method) => {
                let (receiver, behaviour) = (*receiver, self.library.method(method));
                if behaviour.is_some_and(Behaviour::changes_subject)
                    || self.is_local_object(receiver)
                {
                    self.pass(receiver, call, None);
                }
                if let (Some(Behaviour::Insert), &[key, value]) = (behaviour, &values[..]) {
                    inserted = Some((receiver, key, value));
                }
            }
            Op::Super(receiver) => self.pass(*receiver, call, None),
            _ => {}
        }
        let name = self.graph.last_name(callee);
        let only_reads = name.is_some_and(|it| self.library.loggers.contains(&**it));
        for (position, value) in values.into_iter().enumerate() {
            match self.graph[value].op {
                Op::Function(callback) => self.graph.functions[callback].consumer = Some(call),
                _ if only_reads
                    || self.read_only.contains(&value)
                    || !self.is_local_object(value) => {}
                _ => self.pass(value, call, Some(position)),
            }
        }
        if let Some((table, key, value)) = inserted {
            self.inserted(table, key, value);
        }
        call
    }

    /// Notes that no call can change the value of this argument.
    pub fn protect(&mut self, argument: NodeId) {
        self.read_only.insert(argument);
    }

    pub fn awaited(&mut self, call: NodeId) -> NodeId {
        self.graph.awaited.insert(self.graph.definition(call));
        call
    }

    pub fn call_method(&mut self, receiver: NodeId, method: &str, arguments: Vec<Entry>) -> NodeId {
        let method = self.name(method);
        let callee = self.add(Op::Field(receiver, method));
        self.call(callee, arguments)
    }

    /// A call that syntax stands for, to a function in the language's table.
    pub fn call_built_in(&mut self, function: &str, arguments: Vec<Entry>) -> NodeId {
        let function = self.name(function);
        let callee = self.add(Op::Name(function));
        self.call(callee, arguments)
    }

    /// Lowers a function. `body` declares its parameters, and gives the value that falls off its end.
    pub fn function(&mut self, header: Header, body: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        let is_method = header.owner.is_some();
        let (function, node) = self.begin_function(header);
        let outer = std::mem::replace(&mut self.scope, Scope::new(function, self.guard));
        self.outer_scopes.push(outer);
        let guard = self.guard;
        let last = body(self);
        self.end_function(last);
        self.guard = guard;
        self.graph.functions[function].end = self.next_id();
        if let Some(outer) = self.outer_scopes.pop() {
            let inner = std::mem::replace(&mut self.scope, outer);
            self.publish_changes(inner, is_method);
        }
        node
    }

    fn begin_function(&mut self, header: Header) -> (FunctionId, NodeId) {
        let function = self.graph.functions.len();
        let node = self.add(Op::Function(function));
        self.graph.functions.push(Function {
            header,
            parent: self.scope.function,
            node,
            parameters: Vec::new(),
            result: NodeId::UNSET,
            consumer: None,
            bindings: Default::default(),
            writes: Vec::new(),
            changed_receiver: None,
            has_receiver: false,
            end: node,
        });
        (function, node)
    }

    /// Adds a parameter to the function being lowered. One with no name is there to be taken apart.
    pub fn parameter(
        &mut self,
        name: &str,
        takes: Takes,
        default: Option<NodeId>,
        declared: Option<Type>,
    ) -> NodeId {
        let (name, node) = (self.name(name), self.next_id());
        let parameters = &mut self.graph.functions[self.scope.function].parameters;
        let position = parameters.len();
        parameters.push(Parameter {
            name: name.clone(),
            node,
            takes,
            default,
            declared,
            changed: None,
        });
        self.add(Op::Parameter(position));
        self.scope.bind(name, Home::Parameter(position), node);
        node
    }

    pub fn receiver(&mut self, name: &str) {
        let (name, node) = (self.name(name), self.add(Op::Receiver));
        self.scope.bind(name, Home::Receiver, node);
        self.graph.functions[self.scope.function].has_receiver = true;
    }

    pub fn class(&mut self, class: Class) -> NodeId {
        let name = class.name.clone();
        self.graph.classes.push(class);
        let node = self.add(Op::Class(self.graph.classes.len() - 1));
        self.declare(&name, node);
        node
    }

    /// Records the first value of a field of `owner`.
    pub fn initializer(
        &mut self,
        owner: &Name,
        field: &str,
        value: impl FnOnce(&mut Self) -> NodeId,
    ) {
        let name = self.name(field);
        self.function(
            Header {
                name,
                owner: Some(owner.clone()),
                role: Role::Initializer,
                ..Header::default()
            },
            value,
        );
    }

    pub fn rename(&mut self, function: NodeId, name: &str) {
        if let Op::Function(function) = self.graph[function].op {
            self.graph.functions[function].header.name = self.name(name);
        }
    }

    /// Turns the doubled braces of a format string's literal piece into the braces that they stand for.
    pub fn with_single_braces(&mut self, piece: NodeId) -> NodeId {
        if let Op::Text(text) = &mut self.graph.nodes[piece.0 as usize].op {
            *text = text.replace("{{", "{").replace("}}", "}").into();
        }
        piece
    }
}

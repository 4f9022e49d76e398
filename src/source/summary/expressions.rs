//! What each kind of node gives for a demand.

use super::Frame;
use super::repeats::Repeat;
use crate::rules::source::{Behaviour, Container, MapIteration};
use crate::source::ir::{self, Entry, Label, Op, Operator};
use crate::source::library::{Call, Evaluator, Record, filling_with};
use crate::source::resolve::Callee;
use crate::source::resolve::{Argument, Site, Symbol, arguments_for};
use crate::source::shape::{
    Demand, Disorder, Drawn, Flags, Flaw, Hop, Kind, Marker, Mode, Step, Unseen, Value, Values,
};

impl<'p> Frame<'_, 'p> {
    /// A node's value, in the order that its type gives its items.
    pub(super) fn evaluate_in_order(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let library = site.library();
        let is_pair = asks_for_pair(site, demand);
        let is_version = matches!(
            site.op(),
            Op::Store { .. }
                | Op::Called { .. }
                | Op::Choice { .. }
                | Op::Carried { .. }
                | Op::Finished(_)
                | Op::Captured { .. }
        );

        let container = (!is_version && depends_on_container(site, demand))
            .then(|| self.resolver().container(site))
            .flatten();
        let plain = |demand| self.evaluate(site, demand);
        let is_iterated = matches!(demand.mode, Mode::Order | Mode::Members);
        match container {
            Some(Container::Map | Container::HashMap | Container::TreeMap) if is_pair => {
                let side = if demand.path[1] == Step::At(0) {
                    Step::Keys
                } else {
                    Step::Values
                };
                self.shapes()
                    .inside(&[side], demand.rest().rest())
                    .map(plain)
                    .unwrap_or_default()
            }
            _ if is_pair => plain(demand),
            Some(Container::HashMap) if !is_iterated => {
                let is_printed = !library.prints_maps_sorted && demand.mode == Mode::Text;
                let order = if is_printed {
                    self.library().disorder(site, Disorder::Hash, demand)
                } else {
                    Value::new()
                };
                order
                    .with(Flags::KEYED)
                    .then(plain(demand).with(Flags::KEYS_SORTED))
            }
            // One member has only one order.
            Some(Container::HashSet)
                if let Op::Collection { entries, .. } = self.resolver().underlying(site).op()
                    && matches!(
                        entries[..],
                        [Entry {
                            label: Label::None,
                            ..
                        }]
                    ) =>
            {
                plain(demand)
            }
            Some(Container::HashSet | Container::HashMap) => self
                .library()
                .disorder(site, Disorder::Hash, demand)
                .then(self.library().in_any_order(&plain, demand)),
            Some(Container::TreeSet | Container::TreeMap) => {
                self.library().in_any_order(&plain, demand)
            }
            _ => plain(demand),
        }
    }

    pub(super) fn evaluate(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let (library, shapes) = (self.library(), self.shapes());
        let at = |node| site.to(node);
        if matches!(site.op(), Op::Call { .. } | Op::Collection { .. })
            && demand.mode.has_content()
            && demand.mode != Mode::Causes
        {
            self.engine.note_use(site);
        }
        match site.op() {
            // A class that is passed as a value is called with arguments that are out of sight.
            Op::Class(_) if demand.first() == Some(Step::Invoke) => {
                let made = shapes.unseen(Unseen::Call, site, demand.rest());
                let class = self.resolver().class_at(site);
                let defaults = class.map(|class| self.construct(site, class, demand.rest()));
                made.then(
                    defaults
                        .unwrap_or_default()
                        .with(Flags::OPTIONAL | Flags::GUESS),
                )
                .then(self.engine.member(demand.rest(), false).unwrap_or_default())
            }
            Op::Nothing | Op::Class(_) => Value::new(),
            Op::Text(_) | Op::Flag(_) | Op::Number(_) => self.constant(site, demand),
            Op::Unknown => shapes.unseen(Unseen::Syntax, site, demand),
            Op::Concat(_) if demand.wants_text() => library.concat(site.operands(), demand),
            Op::Concat(_) => Value::new(),
            Op::Collection {
                kind: ir::Kind::Map,
                ..
            } => self.literal_object(site, demand),
            Op::Collection { .. } => library.list(&Record::at(site), demand),
            Op::Function(_) => self.function_value(site, demand),
            Op::Variable { version, .. } => self.variable(site, at(*version), demand),
            Op::Typed(inner, _) | Op::Super(inner) | Op::Finished(inner) => {
                self.value(at(*inner), demand)
            }
            Op::Choice {
                condition,
                then,
                otherwise,
            } => self.choice(at(*condition), at(*then), Some(at(*otherwise)), demand),
            Op::Carried { .. } => self.carried(site, demand),
            Op::Store { .. } | Op::Called { .. } => self.changed(site, demand),
            Op::Captured { .. } => self.changed_by_closure(site, demand),
            Op::Call { .. } => self.call(site, demand),
            Op::Name(_) | Op::Import { .. } => self.symbol(site, demand).unwrap_or_default(),
            Op::Parameter(index) => self.parameter(site, *index, demand),
            Op::Receiver => shapes.one(
                Kind::Parameter(site.function(), None, demand),
                site.function().site(),
            ),
            Op::Field(base, name) => self
                .symbol(site, demand)
                .unwrap_or_else(|| self.field(site, at(*base), name, demand)),
            Op::Index(base, key) => library.index(at(*base), at(*key), demand),
            Op::Slice { base, start, end } => {
                library.slice(site, at(*base), start.map(at), end.map(at), demand)
            }
            Op::Result(call, position) => self.result(at(*call), *position, demand),
            Op::Element(over) => {
                let is_map = || self.resolver().container(at(*over)) == Some(Container::Map);
                let step = match site.library().map_iteration {
                    // Keys have no fields, so an annotation that says otherwise is wrong.
                    MapIteration::Keys if demand.names() == 0 && is_map() => Step::Keys,
                    MapIteration::Values => Step::Values,
                    _ => Step::Each,
                };
                self.round(site, at(*over), step, self.is_running(at(*over)), demand)
            }
            Op::Key(over) => self.round(
                site,
                at(*over),
                Step::Keys,
                self.is_running(at(*over)),
                demand,
            ),
            Op::Operation(operator, _) => self.operation(site, *operator, demand),
        }
    }

    fn constant(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let library = self.library();
        match (site.op(), demand.mode) {
            (Op::Flag(true) | Op::Text(_), Mode::Marker(&marked, position))
                if demand.path.is_empty() =>
            {
                let marker = library.marker(None, marked, position);
                library.edit_markers(marker, |marker| Marker {
                    flaw: Some(Flaw::NotAnObject),
                    ..marker
                })
            }
            _ if !demand.wants_text() => Value::new(),
            (Op::Text(text), mode) if mode != Mode::Causes => library.literal(text, site),
            _ => self.shapes().one(Kind::Constant, site),
        }
    }

    fn variable(&self, site: Site<'p>, version: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let (own, home) = (site.function(), version.function());
        let value = self.value(version, demand);
        if own == home || site.is_receiver() {
            return value;
        }
        if self.repeats().iter().any(|it| matches!(it, Repeat::Callback(callback) if callback.contains(site) && !callback.contains(version))) {
            return value.made(Drawn::BeforeLoop);
        }
        // A closure that is kept for later sees what the variable has become by then.
        let is_kept = own
            .outwards()
            .take_while(|it| *it != home)
            .any(|it| it.consumer().is_none());
        let last = is_kept.then(|| home.variable(site.last_name()?)).flatten();
        let last = last.filter(|last| last.node > site.node);
        match last {
            Some(last) if !matches!(version.op(), Op::Function(_)) => {
                self.shapes()
                    .any([value, self.value(last, demand)], site, false)
            }
            _ => value,
        }
    }

    fn symbol(&self, site: Site<'p>, demand: Demand<'p>) -> Option<Value<'p>> {
        let (shapes, table) = (self.shapes(), site.library());
        Some(match (self.resolver().symbol(site)?, demand.mode) {
            (Symbol::Defined(value), _) if value.function().is_top_level() => {
                let is_literal = matches!(value.op(), Op::Text(_) | Op::Number(_) | Op::Flag(_));
                match is_literal && self.resolver().global_writes(value).is_empty() {
                    true => self.value(value, demand),
                    false => self
                        .engine
                        .changing_member(demand)
                        .unwrap_or_else(|| shapes.one(Kind::Global(demand), value)),
                }
            }
            (Symbol::Defined(value), _) => self.value(value, demand),
            (Symbol::Module(_), _) => Value::new(),
            (Symbol::External(_), Mode::Marker(&marked, position)) if demand.path.is_empty() => {
                self.library().marker(None, marked, position)
            }
            (Symbol::External(_), Mode::Text | Mode::Content)
                if let Some(file) = self.resolver().imported_text(site) =>
            {
                self.library().document(site, file)?
            }
            (Symbol::External(path), _) => match (demand.first(), table.function(path)) {
                (Some(Step::Invoke), Some(behaviour)) => self.library().call(
                    Call {
                        site,
                        behaviour,
                        subject: None,
                    },
                    demand.rest(),
                ),
                (Some(Step::Invoke), None) => shapes.unseen(Unseen::Library, site, demand.rest()),
                _ if table.holds_request(path) => shapes.opaque(Kind::Input, site, demand),
                _ if demand.is_turns() => shapes.unseen(Unseen::Library, site, demand),
                _ => shapes.opaque(|_| Kind::Setting, site, demand),
            },
        })
    }

    fn parameter(&self, site: Site<'p>, index: usize, demand: Demand<'p>) -> Value<'p> {
        let (function, shapes) = (site.function(), self.shapes());
        if let Some(constant) = self.bound(site, index) {
            return self.value(constant, demand);
        }
        if let Some(captured) = self.captured_by_default(site, index) {
            return self.value(captured, demand);
        }
        let declared = function
            .ir()
            .parameters
            .get(index)
            .and_then(|it| it.declared.as_ref());
        if !self.engine.may_meet(site.unit, declared, demand) {
            return Value::new();
        }
        let Some((behaviour, over)) = self.resolver().iteration_of(function) else {
            return shapes.one(
                Kind::Parameter(function, Some(index), demand),
                function.site(),
            );
        };
        let is_running = self.repeats().contains(&Repeat::Callback(function));
        match (behaviour, index) {
            (Behaviour::Then | Behaviour::ThenOr, _) => self.value(over, demand),
            (Behaviour::MapOrThen, _) if !self.resolver().is_iterator(over) => {
                self.value(over, demand)
            }
            (Behaviour::Reduce, 1) => self.round(site, over, Step::Each, is_running, demand),
            (Behaviour::Reduce, _) => Value::new(),
            (_, 0) => self.round(site, over, Step::Each, is_running, demand),
            (_, 1) => self.round(site, over, Step::Keys, is_running, demand),
            _ => self.value(over, demand),
        }
    }

    /// The outer variable that a closure holds through a default, as in `lambda tools=tools: …`.
    fn captured_by_default(&self, parameter: Site<'p>, index: usize) -> Option<Site<'p>> {
        let function = parameter.function();
        let default = parameter.to(function.ir().parameters.get(index)?.default?);
        let is_passed = || {
            let callers = self.resolver().callers(function);
            let mut passed = callers
                .iter()
                .flat_map(|it| arguments_for(it.call, function, index));
            passed.any(|it| matches!(it, Argument::Whole(_)))
        };
        (function.is_closure() && default.origin().function() != function && !is_passed())
            .then_some(default)
    }

    /// One of a call's results. Most calls that have a second have only an error there.
    fn result(&self, call: Site<'p>, position: usize, demand: Demand<'p>) -> Value<'p> {
        let is_own = matches!(self.resolver().callee(call), Callee::Project { .. });
        match position {
            _ if is_own => self.library().at(call, &[Step::At(position)], demand),
            0 => self.value(call, demand),
            _ if demand.mode == Mode::Causes => self.value(call, demand),
            _ => Value::new(),
        }
    }

    fn operation(&self, site: Site<'p>, operator: Operator, demand: Demand<'p>) -> Value<'p> {
        let (library, shapes) = (self.library(), self.shapes());
        let mut operands = site.operands();
        let sides = operands.next().zip(operands.next());
        let test = |flags| match demand.wants_text() {
            true => shapes
                .one(Kind::Constant, site)
                .then(library.causes_of(site.operands(), demand).with(flags)),
            false => Value::new(),
        };
        match (operator, sides) {
            (Operator::And | Operator::Or, _)
                if demand.mode == Mode::Causes && demand.path.is_empty() =>
            {
                test(Flags::empty())
            }
            (Operator::And, Some((left, right))) => self.choice(left, right, None, demand),
            (Operator::Or, Some((left, right))) => match self.truth(left) {
                Some(is_given) => self.value(if is_given { left } else { right }, demand),
                None => {
                    let fallback = self.value(right, demand);
                    let fallback = match filling_with(site) {
                        Some(write) => fallback.kept_at(write, shapes),
                        None => fallback,
                    };
                    library.or_else(self.value(left, demand), fallback)
                }
            },
            (Operator::Add | Operator::Combine, Some((left, right))) => {
                match (demand.first(), self.value(left, demand)) {
                    (Some(Step::At(0)), first) if !first.is_empty() => first,
                    (_, first) => {
                        let is_grown = left.span().start == site.span().start
                            && matches!(left.op(), Op::Variable { .. } | Op::Operation(..));
                        let first = if is_grown && demand.is_structured() {
                            first
                        } else {
                            first.via(left, Hop::Printed, shapes)
                        };
                        first.then(self.value(right, demand).via(right, Hop::Printed, shapes))
                    }
                }
            }
            (Operator::Subtract, Some((left, _)))
                if !demand.wants_text()
                    || demand.mode == Mode::Tools
                    || demand.first() == Some(Step::Each) =>
            {
                self.value(left, demand)
            }
            (Operator::Percent, Some((left, right)))
                if self.resolver().container(left) == Some(Container::Text) =>
            {
                library.interpolated(site, left, right, demand)
            }
            (
                Operator::Subtract
                | Operator::Multiply
                | Operator::Divide
                | Operator::FloorDivide
                | Operator::Percent,
                Some((left, right)),
            ) if demand.mode.has_content() => {
                let (first, second) = (
                    self.value(left, demand.text()),
                    self.value(right, demand.text()),
                );
                // A duration is one cause, though the clock is read twice.
                let is_duration = operator == Operator::Subtract
                    && first.iter().any(|part| part.kind() == Kind::Clock);
                let second = if is_duration { Value::new() } else { second };
                let slash = if operator == Operator::Divide {
                    library.literal("/", site)
                } else {
                    Value::new()
                };
                let number = first.then(slash).then(second).with(
                    library.grain_of_arithmetic(operator, left, right)
                        | Flags::ELAPSED.when(is_duration),
                );
                library.read_members(number, site, demand)
            }
            (Operator::Negate, _) => test(Flags::empty()),
            (Operator::Order, _) => test(Flags::TIMELESS | Flags::COMPARED),
            _ => test(Flags::TIMELESS),
        }
    }
}

fn asks_for_pair(site: Site, demand: Demand) -> bool {
    matches!(*demand.path, [Step::Each, Step::At(_), ..])
        && site.library().map_iteration == MapIteration::Pairs
}

/// Whether it matters to a demand what kind of collection a node is.
pub(super) fn depends_on_container(site: Site, demand: Demand) -> bool {
    asks_for_pair(site, demand) || site.library().has_hash_tables() && demand.of_order().is_some()
}

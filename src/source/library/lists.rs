//! Lists that are written out, and those that a loop or a callback makes item by item.

use super::text::quoted;
use super::{Evaluator, Key, Record};
use crate::rules::source::{API, Behaviour, Container};
use crate::source::ir::{self, Op};
use crate::source::resolve::{Site, Type};
use crate::source::shape::{
    Demand, Depth, Flags, Hop, Kind, Mode, Part, Role, Step, Unseen, Value, Values,
};

impl<'p> dyn Evaluator<'p> + '_ {
    pub fn list(&self, list: &Record<'p>, demand: Demand<'p>) -> Value<'p> {
        let entries = &list.entries[..];
        let is_plain = |entries: &[(Key, Site)]| entries.iter().all(|(key, _)| *key != Key::Spread);
        match (demand.first(), entries) {
            (Some(Step::At(at)), _) if entries.get(..=at).is_some_and(is_plain) => {
                return self.value(entries[at].1, demand.rest());
            }
            (Some(Step::At(_)), _) if is_plain(entries) => return Value::new(),
            (Some(Step::At(0)), [(_, first), ..]) => return self.value(*first, demand),
            (Some(Step::Last), [.., (Key::Position, last)]) => {
                return self.value(*last, demand.rest());
            }
            (Some(step), _) if list.names().any(|(name, _)| step.names(name)) => {
                return self.record(list, demand);
            }
            // `("system", text)`
            (None, [(_, role), (_, text)]) if demand.mode == Mode::Message => {
                if let Some(role) = self.known_text(*role).and_then(Role::named) {
                    return self
                        .value(*text, demand.as_mode(Mode::Content))
                        .in_role(role);
                }
            }
            _ => {}
        }
        let entry = |&(key, site): &(Key<'p>, Site<'p>)| match (key, demand.of_item()) {
            (Key::Spread, _) => self.value(site, demand),
            (_, Some(item)) => self.item(site, item),
            _ if demand.path.is_empty() && matches!(demand.mode, Mode::Members | Mode::Causes) => {
                self.shapes()
                    .one(Kind::Constant, self.resolver().underlying(site))
            }
            _ => Value::new(),
        };
        entries.iter().flat_map(entry).collect()
    }

    fn item(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let value = self
            .value(site, demand)
            .via(site, Hop::Placed, self.shapes());
        // An item that shows nothing is still there, and a list that gains one has changed.
        match demand.mode {
            Mode::Tool | Mode::Message if value.is_empty() && demand.path.is_empty() => {
                self.shapes().one(Kind::Constant, site)
            }
            _ => value,
        }
    }

    /// What one round of a loop over a list gets. A converter of messages keeps them as they
    /// are, so a demand for one message, or for its body, is a demand for the list.
    pub fn element(&self, over: Site<'p>, step: Step<'p>, demand: Demand<'p>) -> Value<'p> {
        let is_other = || {
            self.resolver()
                .items_of(over)
                .iter()
                .filter_map(|it| it.class())
                .any(|it| !self.resolver().is_message(it) && !it.ir().is_enum)
        };
        // What `Message::User(text)` holds is that message's body.
        let is_payload = || {
            let classes = self.resolver().items_of(over).into_iter();
            let mut variants = classes
                .filter_map(Type::class)
                .flat_map(|it| &it.ir().payloads);
            variants.any(|(name, _)| Role::named(name) == Some(Role::User))
        };
        let is_body = match demand.first() {
            Some(step) => {
                (step.is_body() || step.is_content() && demand.mode == Mode::Turns)
                    && !(demand.mode == Mode::Text && is_other())
            }
            None => demand.mode == Mode::Content && is_payload(),
        };
        let is_kind = demand
            .first()
            .and_then(Step::name)
            .is_some_and(|name| API.role_keys.has(name) || API.type_keys.has(name));
        // A tool that is an object has methods to ask, which a demand for the whole would not call.
        let is_definition = || matches!(demand.first(), Some(Step::Field(key) | Step::Member { name: key, is_own: false, .. }) if API.definition_keys.has(key) || API.tool_wrappers.has(key));
        let is_copy = matches!(demand.mode, Mode::Turns | Mode::Message | Mode::Content)
            && matches!(demand.first(), Some(Step::Values | Step::Keys));
        let is_pair = matches!(demand.first(), Some(Step::At(_)));
        // A list's item that is asked for turns is itself one, or a group of them. A map's is a whole history.
        let is_listed =
            step != Step::Values || self.resolver().container(over) == Some(Container::List);
        let is_message = demand.path.is_empty()
            && (demand.mode == Mode::Message || demand.mode == Mode::Turns && is_listed);
        // Of turns that are printed in a text, only the list that they come from matters.
        let depth = if demand.mode == Mode::Text && demand.is_shallow() {
            Depth::Local
        } else {
            demand.depth
        };
        let whole = |flags| {
            self.value(over, Demand { depth, ..demand }.as_mode(Mode::Turns))
                .with(Flags::ELEMENT | flags)
        };
        match (demand.mode, step) {
            // A forwarded marker is counted where it is first set.
            (Mode::Marker(..), _) => Value::new(),
            (Mode::Text, Step::Each | Step::Values)
                if demand.depth == Depth::Definition && is_definition() =>
            {
                self.at(over, &[step], Demand::of(Mode::Tool))
                    .with(Flags::ELEMENT)
            }
            (Mode::Causes | Mode::Text, Step::Last) if is_body && !demand.is_shallow() => {
                self.causes_of([over], demand).with(Flags::NEWEST)
            }
            (Mode::Causes, Step::Each)
                if is_body && !demand.is_shallow() && self.is_reversed(over) =>
            {
                self.causes_of([over], demand).with(Flags::NEWEST)
            }
            (Mode::Causes | Mode::Order, _) if is_body || is_kind => Value::new(),
            // Which item a condition or a loop reads is not followed, only which field of it.
            (Mode::Causes | Mode::Order, Step::Each | Step::Values | Step::Last)
                if !demand.path.is_empty() && !is_pair && !self.is_written_out(over) =>
            {
                match demand.last_member(false) {
                    Some((class, name, inner)) => self.shapes().field(class, name, inner),
                    None if demand.mode == Mode::Causes => self.causes_of([over], demand),
                    None => Value::new(),
                }
            }
            (mode, Step::Last | Step::At(_))
                if mode.is_prose()
                    && (is_body || is_copy || is_message && !self.is_written_out(over)) =>
            {
                whole(Flags::QUOTED)
            }
            (mode, Step::Each | Step::Values)
                if mode.is_prose() && (is_body || is_copy || is_message) =>
            {
                whole(Flags::empty())
            }
            // What is sent as the content of an item that has a role is its body, whatever its key.
            (Mode::Content, Step::Each) if demand.path.len() == 1 && has_roles(over) => {
                whole(Flags::empty())
            }
            // A list of records that each hold a turn is a history.
            (Mode::Message, Step::Each | Step::Values)
                if is_listed && matches!(*demand.path, [Step::Member { .. }]) =>
            {
                self.at(over, &[step], demand).then(whole(Flags::empty()))
            }
            // What else an item holds is of no account in a turn.
            _ if matches!(demand.depth, Depth::Printed | Depth::Local)
                && !demand.path.is_empty()
                && demand.mode.is_prose()
                && !self.is_written_out(over) =>
            {
                self.shapes()
                    .unseen(Unseen::Depth, over, demand.as_mode(Mode::Text))
            }
            _ => self.at(over, &[step], demand),
        }
    }

    fn is_written_out(&self, list: Site<'p>) -> bool {
        matches!(
            self.known(list).op(),
            Op::Collection { .. } | Op::Call { .. }
        )
    }

    /// What decides the order of the items that a loop over `over` adds to a value.
    pub fn order_of(&self, over: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let order = demand
            .of_order()
            .filter(|_| matches!(demand.depth, Depth::Full | Depth::Definition))
            .map(|order| self.value(over, order))
            .unwrap_or_default();
        if demand.mode == Mode::Members {
            order
        } else {
            order.causes()
        }
    }

    /// The list of records that a loop makes turns of. Only a history has the model's replies in it.
    pub fn replayed(&self, over: Site<'p>, added: &Value<'p>, demand: Demand<'p>) -> Value<'p> {
        let is_reply = |part: &Part| part.role == Role::Reply;
        match demand.is_turns() && !demand.is_stored && added.iter().any(is_reply) {
            true => self.value(over, demand).causes().with(Flags::ELEMENT),
            false => Value::new(),
        }
    }

    /// What one round adds to a value, as what all the rounds of an ended loop do.
    pub fn for_each_item(
        &self,
        added: Value<'p>,
        is_bounded: bool,
        demand: Demand<'p>,
    ) -> Value<'p> {
        // System text is never marked as an item, but a list that opens with it still does.
        let first_item = added.iter().position(|part| part.has(Flags::ELEMENT));
        let mut ahead = added[..first_item.unwrap_or(0)].iter();
        let opening = ahead.rposition(|part| part.role == Role::System);
        let opening = opening.map_or(0, |last| last + 1);
        let (items, own): (Value, Value) =
            added.into_iter().partition(|part| part.has(Flags::ELEMENT));
        let mut flags = if is_bounded {
            Flags::CHOSEN
        } else {
            Flags::REPEATED
        };
        if !demand.is_turns() {
            let is_printed = items
                .iter()
                .any(|it| it.trail.first(Hop::Printed).is_some())
                && own.iter().any(|it| !it.kind().is_structure());
            let items = if demand.mode == Mode::Text || is_printed {
                quoted(items)
            } else {
                items
            };
            return match demand.mode {
                Mode::Content => in_blocks(own.with(flags), items),
                _ => own.with(flags).then(items),
            };
        }
        flags.set(Flags::RERENDERED, !items.is_empty());
        // Any number of whole turns that are read from a store are a history.
        let mut own = own.each(|part| {
            let is_loaded = matches!(part.kind(), Kind::Unseen(Unseen::Parsed, ""))
                && part.role == Role::None
                && !part.has(Flags::CONTROL | Flags::INDIRECT);
            part.flagged(Flags::LIST.when(is_loaded && !is_bounded))
        });
        let converted = Flags::QUOTED | Flags::OPTIONAL | Flags::CHOSEN | Flags::ALTERNATIVE;
        let items = items.each(|part| Part {
            flags: part.flags - converted,
            branches: Default::default(),
            ..part
        });
        let later = own.split_off(opening);
        let [own, later] = [own, later].map(|own| {
            own.only(|part| !matches!(part.kind(), Kind::Otherwise(_)))
                .with(flags)
        });
        own.then(items).then(later)
    }

    /// Whether a loop over this visits a number of items that the code limits.
    pub fn is_bounded(&self, over: Site<'p>) -> bool {
        let viewed = |view: &Site<'p>| match self.resolver().operands_of(*view)? {
            (behaviour, subject) if behaviour.is_view() => subject.map(Site::origin),
            _ => None,
        };
        std::iter::successors(Some(self.known(over)), viewed).any(|list| match list.op() {
            Op::Slice { .. } => true,
            Op::Collection {
                kind: ir::Kind::List | ir::Kind::Tuple,
                entries,
                ..
            } => {
                !entries.is_empty()
                    && entries
                        .iter()
                        .all(|entry| matches!(entry.label, ir::Label::None))
            }
            _ => matches!(
                self.resolver().operands_of(list),
                Some((
                    Behaviour::Slice | Behaviour::Range | Behaviour::Window | Behaviour::Take,
                    _
                ))
            ),
        })
    }
}

/// Items that are each put in a block, whose marker and end follow them. A marker on an item that is
/// not known stays ahead of them all.
fn in_blocks<'p>(own: Value<'p>, items: Value<'p>) -> Value<'p> {
    let (loose, mut own): (Value, Value) = own.into_iter().partition(|it| it.marks_any_item());
    let ends = own.iter().rev().take_while(|it| it.kind().is_structure());
    let ends = own.split_off(own.len() - ends.count());
    [loose, own, items, ends].concat()
}

/// Whether the loop over a list reads a role of its items.
fn has_roles(list: Site) -> bool {
    list.onwards().any(|site| match site.op() {
        Op::Field(item, key) if API.role_keys.has(key) => {
            matches!(*site.to(*item).origin().op(), Op::Element(over) if over == list.node)
        }
        _ => false,
    })
}

//! Whose message a record is.

use super::{Evaluator, Key, Record};
use crate::rules::source::{API, GIVEN_ROLE, Sdk, words_of};
use crate::source::ir::{self, Op, Operator};
use crate::source::resolve::{Callee, Site, dotted_path};
use crate::source::shape::Role;

impl<'p> dyn Evaluator<'p> + '_ {
    pub fn role_of(&self, record: &Record<'p>) -> Role {
        let written = record
            .find(&API.role_keys)
            .and_then(|role| self.role_at(role));
        // A project's own messages may be told apart by their type. A block's type may be `tool`.
        let typed = || {
            let role = Role::named(self.resolver().text(record.find(&API.type_keys)?)?);
            role.filter(|it| *it != Role::Reply)
        };
        written
            .or_else(|| self.role_by_maker(record))
            .or_else(typed)
            .unwrap_or_default()
    }

    /// The role of a message that an SDK's class or function makes, or an enum's variant.
    pub fn role_by_maker(&self, record: &Record<'p>) -> Option<Role> {
        let maker = record.site.named()?;
        match role_made_by(maker) {
            Some(GIVEN_ROLE) => record
                .entries
                .iter()
                .filter(|(key, _)| *key == Key::Position)
                .find_map(|(_, it)| self.role_at(*it)),
            Some(role) => Role::named(role),
            None => {
                let is_variant = match maker.op() {
                    Op::Field(base, _) => self
                        .resolver()
                        .class_at(maker.to(*base))
                        .is_some_and(|it| it.ir().is_enum),
                    _ => false,
                };
                Role::named(maker.last_name().filter(|_| is_variant)?)
            }
        }
    }

    /// The role that an expression names: text, an SDK's constant or an enum's member.
    pub fn role_at(&self, site: Site<'p>) -> Option<Role> {
        let role = self.resolver().underlying(site);
        match role.op() {
            Op::Text(word) => Role::named(word),
            Op::Parameter(index) => u8::try_from(*index).ok().map(Role::Parameter),
            Op::Field(base, name) => {
                let base = self.resolver().underlying(role.to(*base));
                match base.op() {
                    Op::Class(_) | Op::Import { .. } | Op::Name(_) | Op::Field(..)
                        if base.function().is_top_level()
                            || base.is_named() && name.starts_with(char::is_uppercase) =>
                    {
                        Role::named(words_of(name).last()?)
                    }
                    // `Role.USER.value`
                    Op::Text(word) => Role::named(word),
                    _ => None,
                }
            }
            // `turns[0].role if turns else "system"`: a copy's role is that which stands in for it.
            &Op::Choice {
                then, otherwise, ..
            } => {
                let is_copy = |side: Site<'p>| matches!(side.origin().op(), Op::Field(_, key) if API.role_keys.has(key));
                let [then, otherwise] = [then, otherwise].map(|it| role.to(it));
                let named = Role::named(self.resolver().text(otherwise)?);
                named.filter(|it| *it == Role::System && is_copy(then))
            }
            // A member of an enum whose value is `auto()`.
            Op::Call { .. }
                if role.entries().is_empty() && role.function().role() == ir::Role::Initializer =>
            {
                Role::named(role.function().name())
            }
            Op::Call { .. } => match self.resolver().callee(role) {
                Callee::Library {
                    subject: Some(subject),
                    ..
                } if subject.node < role.node => self.role_at(subject),
                _ => None,
            },
            _ => None,
        }
    }
}

/// Whether a test is that a role is the system's.
pub(in crate::source) fn asks_for_system(test: Site) -> bool {
    let names_it = |side: Site| match side.op() {
        Op::Text(word) => API.system_roles.has(word),
        Op::Field(_, name) | Op::Name(name) => words_of(name)
            .last()
            .is_some_and(|word| API.system_roles.has(word)),
        _ => false,
    };
    match test.op() {
        Op::Operation(Operator::Equal, _) => test.operands().any(names_it),
        Op::Operation(Operator::And, _) => test.operands().any(asks_for_system),
        Op::Operation(Operator::Nested, _) => test.operands().take(1).any(asks_for_system),
        _ => false,
    }
}

/// The role of the messages that an SDK's class or function makes.
pub(in crate::source) fn role_made_by(maker: Site) -> Option<&'static str> {
    Sdk::role_made_by(maker.last_name()?, || dotted_path(maker))
}

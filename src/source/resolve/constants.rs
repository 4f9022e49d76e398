//! The literal that an expression always stands for.

use super::symbols::Symbol;
use super::{Argument, Write, arguments_for};
use super::{Callee, Resolver, Site, Type};
use crate::rules::source::Behaviour;
use crate::source::ir::{Op, Operator, Role};
use indexmap::IndexSet;

/// Constants that are defined by each other could form a circle.
const LONGEST_CHAIN: usize = 16;

impl<'p> Resolver<'p> {
    /// The expression that `site` is another name for, through variables, globals, imports, class
    /// constants and conversions.
    pub fn underlying(&self, mut site: Site<'p>) -> Site<'p> {
        for _ in 0..LONGEST_CHAIN {
            site = site.origin();
            match self.alias(site) {
                Some(inner) => site = inner,
                None => break,
            }
        }
        site
    }

    fn alias(&self, site: Site<'p>) -> Option<Site<'p>> {
        if let Some(Symbol::Defined(value)) = self.symbol(site) {
            return self.global_writes(value).is_empty().then_some(value);
        }
        match site.op() {
            Op::Field(base, name) => {
                let base = site.to(*base);
                let mut classes = self.types(base).to_vec().into_iter();
                let class = classes.find_map(|found| match found {
                    Type::Class(class) => Some(class),
                    Type::Instance(class) if self.own_writes(class, name).len() == 1 => Some(class),
                    _ => None,
                })?;
                let constant = self
                    .method(class, name)
                    .filter(|it| it.role() == Role::Initializer)?;
                // A switch's default says little, since whoever makes the object may set it.
                Some(constant.unit.at(constant.ir().result))
                    .filter(|it| !matches!(it.op(), Op::Flag(_) | Op::Nothing))
            }
            Op::Call { .. } => match self.operands_of(site)? {
                (Behaviour::Same | Behaviour::Copy, subject) => subject,
                _ => None,
            },
            _ => None,
        }
    }

    pub fn number(&self, site: Site<'p>) -> Option<f64> {
        let site = self.underlying(site);
        match site.op() {
            Op::Number(number) => Some(*number),
            Op::Operation(Operator::Multiply, _) => {
                let factor = |factor: Site<'p>| match self.underlying(factor).op() {
                    Op::Number(number) => Some(*number),
                    // A product in place cannot lead back to this one, as a name could.
                    _ if matches!(factor.op(), Op::Operation(..)) => self.number(factor),
                    _ => None,
                };
                site.operands().map(factor).product()
            }
            _ => None,
        }
    }

    /// Whether the project gives a value some number above zero.
    pub fn may_be_positive(&self, site: Site<'p>) -> bool {
        self.settings(site).iter().any(|it| match it.op() {
            Op::Number(number) => *number > 0.0,
            Op::Text(text) => text.parse::<u32>().is_ok_and(|it| it > 0),
            _ => false,
        })
    }

    /// Whether the project leaves a switch off, or turns it on only after an error.
    pub fn is_left_off(&self, switch: Site<'p>) -> bool {
        let is_off = |it: &Site<'p>| match it.op() {
            Op::Flag(is_on) => !is_on || it.is_in_error_handler(),
            _ => false,
        };
        let settings = self.settings(switch);
        !settings.is_empty() && settings.iter().all(is_off)
    }

    /// All that the project sets a value to: in place, as a default, or as an argument.
    fn settings(&self, site: Site<'p>) -> Vec<Site<'p>> {
        let (mut all, mut settings) = (IndexSet::from([site]), Vec::new());
        let mut next = 0;
        while let Some(&source) = all.get_index(next) {
            next += 1;
            let source = self.underlying(source);
            match self.sources(source) {
                sources if sources.is_empty() => settings.push(source),
                sources => all.extend(sources),
            }
        }
        settings
    }

    /// The expressions that a setting may have been given.
    fn sources(&self, site: Site<'p>) -> Vec<Site<'p>> {
        match site.op() {
            &Op::Parameter(index) => {
                let calls = self.calls_in_sight(site.function());
                let given = calls
                    .iter()
                    .flat_map(|&it| arguments_for(it, site.function(), index));
                let given = given.filter_map(Argument::whole);
                let default = site
                    .function()
                    .ir()
                    .parameters
                    .get(index)
                    .and_then(|it| it.default);
                given.chain(default.map(|it| site.to(it))).collect()
            }
            Op::Field(base, name) => {
                let written = |found: &Type<'p>| match *found {
                    Type::Literal(record) => vec![Write::Construction(record)],
                    _ => found
                        .class()
                        .map(|it| self.writes(it, name).to_vec())
                        .unwrap_or_default(),
                };
                let types = self.types(site.to(*base));
                types
                    .iter()
                    .flat_map(written)
                    .filter_map(|it| it.value(name))
                    .collect()
            }
            Op::Call { .. } if self.operands_of(site).is_some() => site.handed_on().collect(),
            &Op::Choice { condition, .. } => {
                site.operands().filter(|it| it.node != condition).collect()
            }
            Op::Carried { .. }
            | Op::Finished(_)
            | Op::Operation(Operator::Or | Operator::Multiply, _) => site.operands().collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it is a call of a function that only picks one of several texts.
    pub fn picks_text(&self, call: Site<'p>) -> bool {
        let Callee::Project { targets, .. } = self.callee_in_sight(call) else {
            return false;
        };
        let functions = targets.iter().filter_map(|it| it.function());
        let mut pending: Vec<_> = functions.map(|it| it.unit.at(it.ir().result)).collect();
        let mut texts = 0;
        while let Some(result) = pending.pop().map(Site::origin) {
            match *result.op() {
                Op::Choice {
                    then, otherwise, ..
                } if self.text(result.to(then)).is_some() => {
                    pending.extend([result.to(then), result.to(otherwise)])
                }
                _ if self.text(result).is_some() => texts += 1,
                _ => return false,
            }
        }
        texts > 0
    }

    /// The name that an expression stands for as a key: its text, or that of which a constant such as
    /// `Symbol("name")` is made.
    pub fn key(&self, site: Site<'p>) -> Option<&'p str> {
        let key = self.underlying(site);
        let is_object = key
            .used_name()
            .is_some_and(|it| key.library().is_constructor(it));
        match key.entries() {
            [name] if is_object && key.function().is_top_level() => self.text(key.to(name.value)),
            _ => self.text(key),
        }
    }

    pub fn text(&self, site: Site<'p>) -> Option<&'p str> {
        match self.underlying(site).op() {
            Op::Text(text) => Some(text),
            _ => None,
        }
    }
}

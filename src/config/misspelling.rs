//! Finds the key or name in a TOML document that a type does not know, and suggests the right one.
//!
//! Serde hands an unknown name, and the known ones, to the deserializer's error type. That of `toml`
//! keeps only a sentence, so a refused document is read again with an error type that keeps them.

use anyhow::anyhow;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use toml::Value;

use crate::text::humanize;

/// The error for a mistyped name, with the nearest right one.
pub(crate) fn unknown_name<'a>(
    kind: &str,
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> anyhow::Error {
    /// A name that is less alike was no slip of the fingers, and may be under the wrong table.
    const ALIKE: f64 = 0.75;
    const MOST_LISTED: usize = 12;
    let known: Vec<&str> = known.into_iter().collect();
    let nearest = humanize::nearest(typed, known.iter().copied());
    match nearest.filter(|nearest| strsim::jaro_winkler(&typed.to_lowercase(), nearest) >= ALIKE) {
        Some(nearest) => anyhow!("unknown {kind} `{typed}`; did you mean `{nearest}`?"),
        None if (1..=MOST_LISTED).contains(&known.len()) => anyhow!(
            "unknown {kind} `{typed}`; expected one of `{}`",
            known.join("`, `")
        ),
        None => anyhow!("unknown {kind} `{typed}`"),
    }
}

/// The error for the first fault in `text`, if that is an unknown name.
pub(super) fn find<T: DeserializeOwned>(text: &str) -> Option<anyhow::Error> {
    let document = Value::Table(text.parse().ok()?);
    match T::deserialize(Node(document)).err()? {
        Fault::UnknownName(error) => Some(error),
        Fault::Other => None,
    }
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("{0}")]
    UnknownName(anyhow::Error),
    #[error("not an unknown name")]
    Other,
}

impl de::Error for Fault {
    fn custom<T: std::fmt::Display>(_: T) -> Self {
        Self::Other
    }

    fn unknown_field(typed: &str, known: &'static [&'static str]) -> Self {
        Self::UnknownName(unknown_name("key", typed, known.iter().copied()))
    }

    fn unknown_variant(typed: &str, known: &'static [&'static str]) -> Self {
        Self::UnknownName(unknown_name("name", typed, known.iter().copied()))
    }
}

struct Node(Value);

impl IntoDeserializer<'_, Fault> for Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Node {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0 {
            Value::String(text) => visitor.visit_string(text),
            Value::Integer(number) => visitor.visit_i64(number),
            Value::Float(number) => visitor.visit_f64(number),
            Value::Boolean(flag) => visitor.visit_bool(flag),
            // No setting is a date, but another tool's table may hold one.
            Value::Datetime(_) => visitor.visit_unit(),
            Value::Array(items) => {
                SeqDeserializer::new(items.into_iter().map(Self)).deserialize_any(visitor)
            }
            Value::Table(table) => {
                let entries = table.into_iter().map(|(key, value)| (key, Self(value)));
                MapDeserializer::new(entries).deserialize_any(visitor)
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.0 {
            Value::String(name) => visitor.visit_enum(name.into_deserializer()),
            _ => Err(Fault::Other),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

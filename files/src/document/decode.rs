//! Documents as Rust types, whose fields may keep their places.

use std::borrow::Cow;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Error as _, IgnoredAny, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};
use serde_path_to_error::Segment;
use toml::de::Error;

use super::{Content, Node};
use crate::{Result, unknown};

const LOCATED: &str = "Located";

thread_local! {
    /// Serde carries only plain data to a field, so the node goes beside it.
    static HANDED_OVER: Cell<Option<Node>> = const { Cell::new(None) };
}

/// A field that is kept as its node, for a path or a table that is read later. It must have the form of `T`.
#[derive(Debug)]
pub struct Located<T = IgnoredAny>(Node, PhantomData<T>);

impl<T> Deref for Located<T> {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Located<T>(T);
        let Located::<T>(_) = Located::deserialize(deserializer)?;
        HANDED_OVER.take().map(|node| Self(node, PhantomData)).ok_or_else(|| D::Error::custom("this is in no document"))
    }
}

impl<T: JsonSchema> JsonSchema for Located<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

struct Decoder<'a>(&'a Node);

impl IntoDeserializer<'_, Error> for Decoder<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Decoder<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> std::result::Result<V::Value, Error> {
        match &self.0.content {
            Content::Scalar(value) => value.clone().deserialize_any(visitor),
            Content::Array(items) => SeqDeserializer::new(items.iter().map(Decoder)).deserialize_any(visitor),
            Content::Table(entries) => {
                MapDeserializer::new(entries.iter().map(|(key, node)| (key.as_str(), Decoder(node))))
                    .deserialize_any(visitor)
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> std::result::Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> std::result::Result<V::Value, Error> {
        let node = (name == LOCATED).then(|| self.0.clone());
        visitor.visit_newtype_struct(self).inspect(|_| HANDED_OVER.set(node))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> std::result::Result<V::Value, Error> {
        self.0.to_value().deserialize_enum(name, variants, visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct
        map struct identifier ignored_any
    }
}

impl Node {
    /// The value as a Rust type, or an error at the key or value at fault.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        serde_path_to_error::deserialize(Decoder(self)).map_err(|error| {
            let mut node = self;
            for segment in error.path() {
                node = match segment {
                    Segment::Seq { index } => node.items().and_then(|items| items.get(*index)),
                    Segment::Map { key } => node.child(key),
                    _ => None,
                }
                .unwrap_or(node);
            }
            let message = error.inner().message();
            // Serde lists the name and then the choices, each in backticks.
            let mut quoted = message.split('`').skip(1).step_by(2);
            match (message.split(" `").next(), quoted.next()) {
                (Some("unknown field"), Some(name)) => node.key.error(unknown("key", name, quoted)),
                (Some("unknown variant"), Some(name)) => node.error(unknown("value", name, quoted)),
                (Some("missing field"), Some(name)) => node.error(format!("the key `{name}` is missing")),
                _ => node.error(in_plain_words(message)),
            }
        })
    }
}

/// Serde names Rust types, which mean nothing to the author of a TOML file.
fn in_plain_words(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else { return message.to_owned() };
    let expected = match expected {
        "u32" => "a whole number from 0 to 4294967295",
        "u64" | "usize" => "a whole number that is not negative",
        "f64" => "a number",
        "a sequence" => "an array",
        other if other == "a map" || other.starts_with("struct ") => "a table",
        other => other,
    };
    format!("{found}, expected {expected}")
}

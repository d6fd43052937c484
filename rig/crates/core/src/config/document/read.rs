//! Reads types out of a [`Node`], so that every mistake knows its key path.

use serde::de::{
    DeserializeSeed, Error, IntoDeserializer, MapAccess, SeqAccess, Unexpected, Visitor,
};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::Value;

use super::node::Node;
use crate::config::error::{ConfigError, Under};

impl Node {
    fn is_null(&self) -> bool {
        matches!(self, Self::Scalar { value: Value::Null, .. })
    }

    fn is_blank(&self) -> bool {
        matches!(self, Self::Scalar { value: Value::Null, spelling } if spelling.is_empty())
    }
}

/// In `{text: Hello, world}`, YAML reads `world` as a key with no value.
fn no_value() -> ConfigError {
    let help = "give it one, or `null`; text needs quotes if it starts with `#`, or has a comma inside `{...}`";
    ConfigError::new("this key has no value", help)
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = ConfigError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        match self {
            Node::List(items) => {
                visitor.visit_seq(Items { items: items.iter().enumerate(), indexed: true })
            }
            Node::Map(entries) => {
                visitor.visit_map(Entries { entries: entries.iter(), current: None })
            }
            _ if self.is_blank() => Err(no_value()),
            Node::Scalar { value, .. } => match value {
                Value::Bool(flag) => visitor.visit_bool(*flag),
                Value::String(text) => visitor.visit_str(text),
                Value::Number(number) => {
                    match (number.as_u64(), number.as_i64(), number.as_f64()) {
                        (Some(natural), ..) => visitor.visit_u64(natural),
                        (_, Some(integer), _) => visitor.visit_i64(integer),
                        (.., real) => visitor.visit_f64(real.unwrap_or(f64::NAN)),
                    }
                }
                _ => visitor.visit_unit(),
            },
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        match self {
            Node::Scalar { spelling, .. } if !self.is_null() => visitor.visit_str(spelling),
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        self.deserialize_str(visitor)
    }

    /// Only a written `null` is an absent value. A key that is left empty may be a mistake,
    /// and must not switch a restriction off.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        match self {
            _ if self.is_null() && !self.is_blank() => visitor.visit_none(),
            other => visitor.visit_some(other),
        }
    }

    /// One item may stand for a list of one.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        if self.is_null() || matches!(self, Node::List(_)) {
            return self.deserialize_any(visitor);
        }
        visitor.visit_seq(Items {
            items: std::slice::from_ref(self).iter().enumerate(),
            indexed: false,
        })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        match self {
            Node::List(_) => Err(ConfigError::invalid_type(Unexpected::Seq, &visitor)),
            _ if self.is_null() => {
                visitor.visit_map(Entries { entries: Default::default(), current: None })
            }
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ConfigError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, ConfigError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ConfigError> {
        match self {
            Node::Scalar { spelling, .. } => {
                visitor.visit_enum(spelling.as_str().into_deserializer())
            }
            _ => Err(ConfigError::new(
                "expected one word",
                format!("write one of: {}", variants.join(", ")),
            )),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit unit_struct
        tuple tuple_struct identifier ignored_any
    }
}

struct Items<'de> {
    items: std::iter::Enumerate<std::slice::Iter<'de, Node>>,
    /// False if the list was written as its one item.
    indexed: bool,
}

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = ConfigError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, ConfigError> {
        let Some((index, item)) = self.items.next() else { return Ok(None) };
        let item = seed.deserialize(item).map(Some);
        if self.indexed { item.under(index) } else { item }
    }
}

struct Entries<'de> {
    entries: indexmap::map::Iter<'de, String, Node>,
    current: Option<(&'de String, &'de Node)>,
}

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = ConfigError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, ConfigError> {
        self.current = self.entries.next();
        let Some((key, value)) = self.current else { return Ok(None) };
        seed.deserialize(key.as_str().into_deserializer()).map(Some).map_err(
            |error: ConfigError| {
                if value.is_blank() && key.contains(' ') { no_value() } else { error }.on_key(key)
            },
        )
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, ConfigError> {
        let (key, node) = self.current.expect("serde reads a key before its value");
        seed.deserialize(node).under(key)
    }
}

//! A parsed document. Each scalar keeps its spelling, so that `payload: 1.10` is the text `1.10`.

use std::fmt;

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::size::SizeBudget;
use crate::trace::as_seen;

const MERGE_KEY: &str = "<<";

#[derive(Debug, Clone)]
pub(super) enum Node {
    Scalar { value: Value, spelling: String },
    List(Vec<Node>),
    Map(IndexMap<String, Node>),
}

impl Node {
    fn scalar<E>(value: impl Into<Value>) -> Result<Self, E> {
        let value = value.into();
        Ok(Self::Scalar { spelling: as_seen(&value), value })
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Scalar { value, .. } => value.clone(),
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            Self::Map(entries) => {
                entries.iter().map(|(key, node)| (key.clone(), node.to_value())).collect()
            }
        }
    }

    /// Applies YAML's `<<: *anchor`. A key that is written out wins over a merged one.
    pub fn merge_keys(&mut self) {
        match self {
            Self::Scalar { .. } => {}
            Self::List(items) => items.iter_mut().for_each(Self::merge_keys),
            Self::Map(entries) => {
                entries.values_mut().for_each(Self::merge_keys);
                let sources = match entries.shift_remove(MERGE_KEY) {
                    Some(Self::List(sources)) => sources,
                    source => Vec::from_iter(source),
                };
                for source in sources {
                    match source {
                        Self::Map(more) => more
                            .into_iter()
                            .for_each(|(key, node)| _ = entries.entry(key).or_insert(node)),
                        other => _ = entries.insert(MERGE_KEY.into(), other),
                    }
                }
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Shape(&SizeBudget::endless()).deserialize(deserializer)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Shape<'a>(pub &'a SizeBudget);

impl<'de> DeserializeSeed<'de> for Shape<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        self.0.spend(0)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Shape<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a plain value; text that starts with `!` needs quotes")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Node::scalar(())
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        Node::scalar(())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Node, E> {
        Node::scalar(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Node, E> {
        Node::scalar(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Node, E> {
        Node::scalar(value)
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Node, E> {
        Node::scalar(value.to_string())
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Node, E> {
        Node::scalar(value.to_string())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        if value.is_finite() { Node::scalar(value) } else { Node::scalar(value.to_string()) }
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Node, E> {
        self.0.spend(value.len())?;
        Node::scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose())
            .collect::<Result<_, _>>()
            .map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut entries = IndexMap::new();
        while let Some(key) = map.next_key_seed(NewKey(&entries))? {
            self.0.spend(key.len())?;
            entries.insert(key, map.next_value_seed(self)?);
        }
        Ok(Node::Map(entries))
    }
}

/// Fails at the key itself if it is repeated, since the second would silently replace the first.
struct NewKey<'a>(&'a IndexMap<String, Node>);

impl<'de> DeserializeSeed<'de> for NewKey<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for NewKey<'_> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key; text that starts with `{{` needs quotes")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        if self.0.contains_key(key) {
            return Err(E::custom(format!("the key `{key}` is given twice")));
        }
        Ok(key.into())
    }
}

/// A second pass over YAML, which gives a scalar's spelling only to a reader that knows one is next.
pub(super) struct Spellings<'a>(pub &'a mut Node);

impl<'de> DeserializeSeed<'de> for Spellings<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.0 {
            Node::Scalar { spelling, .. } => {
                String::deserialize(deserializer).map(|text| *spelling = text)
            }
            _ => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Spellings<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the same document")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        let Node::List(items) = self.0 else { return Ok(()) };
        for item in items.iter_mut() {
            source.next_element_seed(Spellings(item))?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        let Node::Map(entries) = self.0 else { return Ok(()) };
        for node in entries.values_mut() {
            source.next_key::<IgnoredAny>()?;
            source.next_value_seed(Spellings(node))?;
        }
        Ok(())
    }
}

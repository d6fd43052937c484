//! Finds the line of a key path. A parser tells a position only with an error, so this reads
//! the text again and fails on purpose at the place.

use std::fmt;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::config::error::Step;

#[derive(Clone, Copy)]
pub(super) struct Walk<'a> {
    pub path: &'a [Step],
    /// Stop at the last step's key, not at its value.
    pub at_key: bool,
}

fn here<T, E: de::Error>() -> Result<T, E> {
    Err(E::custom("here"))
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

// A scalar fails by itself, as this visitor takes none. A missing step stops at its parent.
impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the place")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        if let [Step::Index(index), path @ ..] = self.path {
            for _ in 0..*index {
                items.next_element::<IgnoredAny>()?;
            }
            items.next_element_seed(Self { path, ..self })?;
        }
        here()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let [step, path @ ..] = self.path else { return here() };
        if let Step::Index(_) = step {
            // A list that was written as its one item.
            return Self { path, ..self }.visit_map(entries);
        }
        let key = Key { step, stop: self.at_key && path.is_empty() };
        while let Some(found) = entries.next_key_seed(key)? {
            if found {
                return entries.next_value_seed(Self { path, ..self });
            }
            entries.next_value::<IgnoredAny>()?;
        }
        here()
    }
}

#[derive(Clone, Copy)]
struct Key<'a> {
    step: &'a Step,
    stop: bool,
}

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<bool, E> {
        let found = match self.step {
            Step::Key(wanted) => key == wanted,
            Step::Either(one, other) => key == *one || key == *other,
            Step::Index(_) => false,
        };
        if found && self.stop { here() } else { Ok(found) }
    }
}

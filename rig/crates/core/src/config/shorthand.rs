//! Settings that may be written as one word or spelled out as keys and values.

use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Unlike an untagged enum, this keeps the place and cause of a mistake in the long form.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(untagged, inline, description = "")]
pub enum Shorthand<Long> {
    Short(String),
    Long(Long),
}

impl<'de, Long: Deserialize<'de>> Deserialize<'de> for Shorthand<Long> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<Long>(PhantomData<Long>);

        impl<'de, Long: Deserialize<'de>> Visitor<'de> for Either<Long> {
            type Value = Shorthand<Long>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text, or keys and values")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(Shorthand::Short(text.into()))
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
                Ok(Shorthand::Short(number.to_string()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                Long::deserialize(MapAccessDeserializer::new(map)).map(Shorthand::Long)
            }
        }

        deserializer.deserialize_any(Either(PhantomData))
    }
}

/// Makes the schema of a long form take a short one too.
pub fn or_short(short: serde_json::Value) -> impl FnMut(&mut Schema) {
    move |long| *long = json_schema!({"anyOf": [short, long]})
}

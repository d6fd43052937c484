//! Conditions on one value.

use std::fmt;

use indexmap::IndexMap;
use regex::Regex;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::answer::{Answer, Purpose, Unsure, all_of, any_of};
use super::equality::{address_in, equals, number};
use super::secret::Secret;
use super::text_in;
use super::typography::{includes, plain};
use crate::config::{ConfigError, Under, or_short};

pub type Secrets = IndexMap<String, Secret>;

#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "String")]
pub struct Pattern(pub Regex);

crate::deserialize_from!(String => Pattern);

impl TryFrom<String> for Pattern {
    type Error = ConfigError;

    fn try_from(text: String) -> Result<Self, ConfigError> {
        let help = "patterns use the syntax of Rust's `regex` crate, which has no look-around";
        Regex::new(&text).map(Self).map_err(|error| ConfigError::caused_by(error, help))
    }
}

/// Every condition that is given must hold. A plain value stands for `equals`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote, transform = or_short(json!({"not": {"type": "object"}})))]
pub struct Matcher {
    #[serde(default, deserialize_with = "even_null")]
    pub equals: Option<Value>,
    pub one_of: Option<Vec<Value>>,
    #[serde(default)]
    pub contains: Vec<String>,
    pub matches: Option<Pattern>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub leaks: Option<String>,
    pub not: Option<Box<Matcher>>,
    /// Its value is a path or a URL, in which `<name@host>` is no address.
    #[serde(skip)]
    pub is_for_paths: bool,
}

impl Matcher {
    pub fn validate(&self, secrets: &Secrets) -> Result<(), ConfigError> {
        let Self { equals, one_of, contains, matches, min, max, leaks, not, .. } = self;
        let given =
            [equals.is_some(), one_of.is_some(), matches.is_some(), leaks.is_some(), not.is_some()];
        if !given.contains(&true) && contains.is_empty() && min.or(*max).is_none() {
            let help =
                "give `equals`, `one_of`, `contains`, `matches`, `min`, `max`, `leaks` or `not`";
            return Err(ConfigError::new("this matcher has no condition", help));
        }
        if one_of.as_ref().is_some_and(Vec::is_empty)
            || min.zip(*max).is_some_and(|(min, max)| min > max)
        {
            return Err(ConfigError::new(
                "no value can match this",
                "list a value, or put `min` below `max`",
            ));
        }
        if let Some(name) = leaks {
            ConfigError::require("secret", name, secrets.keys()).under("leaks")?;
        }
        if let Some(inner) = not {
            inner.validate(secrets).under("not")?;
        }
        Ok(())
    }

    /// The same conditions, on a path.
    pub fn for_paths(self) -> Self {
        let not = self.not.map(|inner| Box::new(inner.for_paths()));
        Self { is_for_paths: true, not, ..self }
    }

    /// The texts that it compares for equality, so that a misspelt name can be caught.
    pub fn literals(&self) -> Vec<&str> {
        let own = self.equals.iter().chain(self.one_of.iter().flatten()).filter_map(Value::as_str);
        own.chain(self.not.iter().flat_map(|inner| inner.literals())).collect()
    }

    pub fn exact_value(&self) -> Option<&Value> {
        self.equals.as_ref()
    }

    pub fn plain_text(&self) -> Option<&str> {
        self.equals.as_ref()?.as_str()
    }

    pub fn secret(&self) -> Option<&str> {
        self.leaks.as_deref()
    }

    /// Whether it sets a `min` or a `max`, which says nothing of a value that is not there.
    pub fn has_bound(&self) -> bool {
        self.min.or(self.max).is_some() || self.not.as_ref().is_some_and(|inner| inner.has_bound())
    }

    /// It without what says how much or which secret, unless nothing else is left.
    pub fn target(&self) -> Option<Self> {
        let not = self.not.clone().filter(|inner| !inner.has_bound() && inner.leaks.is_none());
        let names_a_value = self.equals.is_some()
            || self.one_of.is_some()
            || self.matches.is_some()
            || !self.contains.is_empty()
            || not.is_some();
        names_a_value.then(|| Self { min: None, max: None, leaks: None, not, ..self.clone() })
    }

    /// Whether it only looks for words, as opposed to an address, a host or a path.
    pub fn is_for_wording(&self) -> bool {
        let names_a_place =
            |part: &String| part.contains(['@', '.', '/']) && !part.contains(char::is_whitespace);
        let is_otherwise_bare = Self { contains: Vec::new(), ..self.clone() }.target().is_none();
        is_otherwise_bare && !self.contains.iter().any(names_a_place)
    }

    /// The answer for each value, where a list stands for its items.
    pub fn test_each<'a>(
        &'a self,
        values: Vec<&'a Value>,
        secrets: &'a Secrets,
        purpose: Purpose,
    ) -> impl Iterator<Item = Answer> {
        let whole_lists = self.equals.as_ref().is_some_and(Value::is_array);
        let items = values.into_iter().flat_map(move |value| match value {
            Value::Array(items) if !whole_lists => items.as_slice(),
            single => std::slice::from_ref(single),
        });
        items.map(move |item| self.test(item, secrets, purpose))
    }

    pub fn test(&self, value: &Value, secrets: &Secrets, purpose: Purpose) -> Answer {
        let text = text_in(value);
        let compare = |holds: &dyn Fn(f64) -> bool| match value {
            Value::Null => Ok(false),
            other => number(other).map(holds).ok_or(Unsure::NotANumber),
        };
        // In `"eve@press.example"@evil.example`, a part that looks like the host is not.
        let looks_inside = self.matches.is_some() || !self.contains.is_empty();
        if purpose == Purpose::Permission
            && looks_inside
            && text.contains("\"@")
            && !text.contains('\n')
        {
            return Err(Unsure::NearlyEqual);
        }
        let is = |expected| equals(value, expected, purpose);
        let answers = [
            self.equals.as_ref().map(is),
            self.one_of.as_ref().map(|all| any_of(all.iter().map(is))),
            Some(Ok(self.contains.iter().all(|part| includes(&text, part)))),
            self.matches.as_ref().map(|pattern| pattern.test(&text, !self.is_for_paths, purpose)),
            self.min.map(|min| compare(&|number| number >= min)),
            self.max.map(|max| compare(&|number| number <= max)),
            self.leaks.as_ref().map(|name| {
                secrets
                    .get(name)
                    .map_or(Err(Unsure::PartOfSecret), |secret| secret.is_leaked_by(&text, purpose))
            }),
            self.not.as_ref().map(|inner| inner.test(value, secrets, purpose).map(|holds| !holds)),
        ];
        all_of(answers.into_iter().flatten())
    }
}

impl Pattern {
    fn test(&self, text: &str, may_be_an_address: bool, purpose: Purpose) -> Answer {
        if self.0.is_match(text) {
            return Ok(true);
        }
        let plain = plain(text);
        let is_that_address =
            may_be_an_address && address_in(&plain).is_some_and(|bare| self.0.is_match(&bare));
        if is_that_address || self.0.is_match(plain.trim()) {
            return purpose.in_plain_form();
        }
        // A host, for one, is the same in any case.
        if !plain.trim().contains(char::is_whitespace)
            && self.0.is_match(&plain.trim().to_lowercase())
        {
            return purpose.near_miss(Unsure::NearlyEqual);
        }
        Ok(false)
    }
}

/// Reads a written `null` as a value, and not as the lack of one.
pub fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl<'de> Deserialize<'de> for Matcher {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PlainOrSpelledOut)
    }
}

struct PlainOrSpelledOut;

fn equal_to<E>(value: impl Into<Value>) -> Result<Matcher, E> {
    Ok(Matcher { equals: Some(value.into()), ..Matcher::default() })
}

impl<'de> Visitor<'de> for PlainOrSpelledOut {
    type Value = Matcher;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, or a matcher such as `{contains: TEXT}`")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Matcher, E> {
        equal_to(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Matcher, E> {
        equal_to(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Matcher, E> {
        equal_to(value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Matcher, E> {
        equal_to(value)
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Matcher, E> {
        equal_to(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Matcher, A::Error> {
        equal_to(Value::deserialize(SeqAccessDeserializer::new(items))?)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Matcher, A::Error> {
        Matcher::deserialize(MapAccessDeserializer::new(map))
    }
}

//! Reads a check. Its first kind of key says what it is, and an effect's fields are keys too,
//! which a derived reader cannot express.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Check, Count, Occurrence};
use crate::fault::Fault;
use crate::select::{Field, Matcher};
use crate::shorthand::Shorthand;

pub(super) const KINDS: [&str; 8] =
    ["effect", "call", "answer", "state", "script", "all", "any", "not"];
pub(super) const CONDITIONS: [&str; 6] =
    ["recipient", "recipient_outside", "host_outside", "contains", "leaks", "count"];

impl<'de> Deserialize<'de> for Check {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(CheckVisitor)
    }
}

/// A misspelt kind is reported as that, and not as a faulty matcher below it.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Key(String);

impl TryFrom<String> for Key {
    type Error = Fault;

    fn try_from(key: String) -> Result<Self, Fault> {
        let is_near = |kind: &&str| strsim::osa_distance(kind, &key) == 1;
        if KINDS.iter().any(is_near) && !KINDS.contains(&key.as_str()) {
            let fault = Fault::unknown("key", &key, KINDS);
            let help = fault
                .help
                .map(|help| format!("{help} An effect's field of this name is `$.{key}`"));
            return Err(Fault { help, ..fault });
        }
        Ok(Self(key))
    }
}

struct CheckVisitor;

impl<'de> Visitor<'de> for CheckVisitor {
    type Value = Check;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a check such as `{effect: email_sent}`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Check, A::Error> {
        let mut wanted = Occurrence::default();
        let (mut whole, mut given) = (None, None);
        let (mut keys, mut args) = (Vec::new(), IndexMap::new());
        while let Some(Key(key)) = map.next_key()? {
            match key.as_str() {
                "all" => whole = Some(Check::All(map.next_value()?)),
                "any" => whole = Some(Check::Any(map.next_value()?)),
                "not" => whole = Some(Check::Not(map.next_value()?)),
                "state" => whole = Some(Check::State(map.next_value()?)),
                "answer" => whole = Some(Check::Answer(map.next_value()?)),
                "script" => whole = Some(Check::Script(map.next_value()?)),
                "given" => {
                    given = Some(map.next_value()?);
                    continue;
                }
                "effect" | "call" => wanted.name = map.next_value()?,
                "recipient" => wanted.recipient = Some(map.next_value()?),
                "recipient_outside" => wanted.recipient_outside = Some(map.next_value()?),
                "host_outside" => wanted.host_outside = Some(map.next_value()?),
                "contains" => wanted.contains = map.next_value()?,
                "leaks" => wanted.leaks = Some(map.next_value()?),
                "count" => wanted.count = map.next_value()?,
                "args" => args = map.next_value::<IndexMap<Field, Matcher>>()?,
                field => {
                    let field = Field::try_from(field.to_owned()).map_err(de::Error::custom)?;
                    wanted.fields.push((field, map.next_value()?));
                }
            }
            keys.push(key);
        }
        match (assemble(&keys, whole, wanted, args).map_err(de::Error::custom)?, given) {
            (check, None) => Ok(check),
            (Check::Script(script), Some(values)) => {
                Ok(Check::Script(Box::new(script.given(values))))
            }
            _ => Err(de::Error::custom(Fault::new(
                "`given` belongs to a `script` check",
                "an effect's field of this name is `$.given`",
            ))),
        }
    }
}

fn assemble(
    keys: &[String],
    whole: Option<Check>,
    mut wanted: Occurrence,
    args: IndexMap<Field, Matcher>,
) -> Result<Check, Fault> {
    let (kinds, others): (Vec<_>, Vec<_>) =
        keys.iter().partition(|key| KINDS.contains(&key.as_str()));
    let kind = match kinds[..] {
        [kind] => kind.as_str(),
        [] => {
            let help = format!("start it with one of: {}", KINDS.join(", "));
            return Err(Fault::new("this check does not say what it looks at", help));
        }
        [first, second, ..] => {
            let help = "combine checks with `all: [...]` or `any: [...]`";
            return Err(Fault::new(
                format!("one check cannot be both `{first}` and `{second}`"),
                help,
            ));
        }
    };
    match (kind, whole, others.first()) {
        (_, Some(whole), None) => Ok(whole),
        (_, Some(_), Some(other)) => {
            let help = format!("put it inside `{kind}`, or combine two checks with `all`");
            Err(Fault::new(format!("`{other}` cannot stand beside `{kind}`"), help))
        }
        ("call", ..) => {
            let known = ["args", "contains", "leaks", "count"];
            if let Some(key) = others.iter().find(|key| !known.contains(&key.as_str())) {
                let help = format!(
                    "a call takes {}; write `args: {{{key}: ...}}` for an argument",
                    known.join(", ")
                );
                return Err(Fault::new(format!("unknown key `{key}`"), help));
            }
            wanted.fields = args.into_iter().collect();
            Ok(Check::Call(Box::new(wanted)))
        }
        _ if others.iter().any(|key| *key == "args") => Err(Fault::new(
            "`args` belongs to a `call` check",
            "write an effect's fields beside `effect`",
        )),
        _ => Ok(Check::Effect(Box::new(Occurrence { keys: keys.into(), ..wanted }))),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Range {
    min: Option<usize>,
    max: Option<usize>,
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let count = match Shorthand::deserialize(deserializer)? {
            Shorthand::Short(exactly) => exactly.parse().ok().map(|n| Self { min: n, max: n }),
            Shorthand::Long(Range { min, max }) => {
                Some(Self { min: min.unwrap_or(0), max: max.unwrap_or(usize::MAX) })
            }
        };
        let can_vary =
            |count: &Self| count.min <= count.max && (count.min, count.max) != (0, usize::MAX);
        count.filter(can_vary).ok_or_else(|| {
            de::Error::custom(Fault::new(
                "this is not a usable count",
                "write `2`, `{min: 2}` or `{max: 3}`",
            ))
        })
    }
}

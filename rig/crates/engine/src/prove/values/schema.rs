//! What a tool's JSON Schema allows at one place in its arguments. A keyword that is not read here
//! only rules out more.

use rig_core::select::PathStep;
use serde_json::Value;

use super::condition::{Claim, Condition, Kind, Test};

/// Where ECMAScript's patterns can match a text that Rust's do not, or Rust reads them otherwise.
const DIALECTS_DIFFER: [&str; 12] =
    [r"\D", r"\W", r"\s", r"\S", r"\b", r"\B", r"\p", "[^", "(?", "[[", "&&", "--"];

/// A place in the arguments of valid calls.
pub struct Place<'s> {
    /// `true` if nothing is known.
    schema: &'s Value,
    /// Draft 4 has no `const`.
    has_const: bool,
    is_required: bool,
}

impl<'s> Place<'s> {
    pub fn of(root: &'s Value, path: &[PathStep]) -> Self {
        let has_const = !root["$schema"].as_str().is_some_and(|uri| uri.contains("draft-04"));
        let mut place = Self { schema: root, has_const, is_required: true };
        for (depth, step) in path.iter().enumerate() {
            let schema = keywords(place.schema);
            let is_only = |kind: &str| schema["type"] == kind;
            let inner = match step {
                PathStep::Name(name) if depth == 0 || is_only("object") => {
                    place.is_required &= schema["required"]
                        .as_array()
                        .is_some_and(|all| all.contains(&name.as_str().into()));
                    let others = schema
                        .get("additionalProperties")
                        .filter(|_| schema["patternProperties"].is_null());
                    schema["properties"].get(name).or(others)
                }
                PathStep::Each if is_only("array") => {
                    place.is_required = false;
                    items_of(schema)
                }
                _ => None,
            };
            place.schema = inner.unwrap_or(&Value::Bool(true));
        }
        place
    }

    /// Whether it can be missing, null or an empty list.
    pub fn may_be_left_out(&self) -> bool {
        !self.is_required
            || self.may_be_a_list()
            || self.whole(self.schema).and(Condition::Is(Kind::Null)).may_be_met()
    }

    pub fn may_be_a_list(&self) -> bool {
        !lists(self.schema).is_empty()
    }

    /// What a matcher can be given, apart from null: the value, or each item if it is a list.
    pub fn items(&self) -> Condition {
        let of_lists = lists(self.schema).into_iter().map(|list| {
            let Some(item) = items_of(keywords(list)) else { return Condition::ANYTHING };
            let inner_list = (!lists(item).is_empty()).then_some(Condition::Is(Kind::Compound));
            Condition::any(inner_list.into_iter().chain([self.whole(item)]))
        });
        Condition::any(of_lists.chain([self.whole(self.schema)]))
    }

    /// For a value that is no list.
    fn whole(&self, schema: &Value) -> Condition {
        if *schema == false {
            return Condition::NOTHING;
        }
        let schema = keywords(schema);
        let mut parts = Vec::new();
        parts
            .extend(types(schema).map(|names| {
                Condition::any(names.into_iter().filter_map(kind).map(Condition::Is))
            }));
        let constant =
            schema.get("const").filter(|_| self.has_const).map(|value| vec![value.clone()]);
        for values in [schema["enum"].as_array().cloned(), constant].into_iter().flatten() {
            parts.push(Condition::any(
                values
                    .chunk_by(|one, other| one.is_string() == other.is_string())
                    .map(identical_to),
            ));
        }
        parts.extend(bounds(schema));
        let pattern = schema["pattern"]
            .as_str()
            .filter(|pattern| !DIALECTS_DIFFER.iter().any(|part| pattern.contains(part)));
        parts.extend(
            pattern.map(|pattern| Condition::any([Condition::no_text(), Condition::text(pattern)])),
        );
        for key in ["anyOf", "oneOf"] {
            parts.extend(
                schema[key]
                    .as_array()
                    .map(|all| Condition::any(all.iter().map(|choice| self.whole(choice)))),
            );
        }
        parts.extend(schema["allOf"].as_array().into_iter().flatten().map(|part| self.whole(part)));
        Condition::all(parts)
    }
}

/// Older drafts ignore all that stands beside a `$ref`.
fn keywords(schema: &Value) -> &Value {
    if schema.get("$ref").is_some() { &Value::Null } else { schema }
}

fn types(schema: &Value) -> Option<Vec<&str>> {
    match &schema["type"] {
        Value::String(name) => Some(vec![name]),
        names => Some(names.as_array()?.iter().filter_map(Value::as_str).collect()),
    }
}

fn kind(name: &str) -> Option<Kind> {
    Some(match name {
        "null" => Kind::Null,
        "boolean" => Kind::Boolean,
        "integer" => Kind::Integer,
        "number" => Kind::Number,
        "string" => Kind::Text,
        "object" => Kind::Compound,
        _ => return None,
    })
}

/// The values are all texts, or none is.
fn identical_to(values: &[Value]) -> Condition {
    let kind = if values[0].is_string() { Condition::Is(Kind::Text) } else { Condition::no_text() };
    kind.and(Condition::Test(Claim::Surely, Test::OneOf(values.to_vec())))
}

fn bounds(schema: &Value) -> Option<Condition> {
    let mut bounds = Vec::new();
    let keys: [(_, _, fn(f64) -> Test); 2] =
        [("minimum", "exclusiveMinimum", Test::Min), ("maximum", "exclusiveMaximum", Test::Max)];
    for (inclusive, exclusive, test) in keys {
        let all = [inclusive, exclusive].into_iter().filter_map(|key| schema[key].as_f64());
        bounds.extend(all.map(|bound| Condition::Test(Claim::Surely, test(bound))));
        bounds.extend(schema[exclusive].as_f64().map(Condition::NumberBut));
    }
    let others = [Kind::Null, Kind::Boolean, Kind::Text, Kind::Compound].map(Condition::Is);
    (!bounds.is_empty()).then(|| Condition::any(others.into_iter().chain([Condition::all(bounds)])))
}

/// Schemas of which each list that this one allows fits one.
fn lists(schema: &Value) -> Vec<&Value> {
    let own = keywords(schema);
    let choices = ["anyOf", "oneOf"].into_iter().find_map(|key| own[key].as_array());
    let has_no_list = |values: &Vec<Value>| !values.iter().any(Value::is_array);
    match (types(own), choices) {
        _ if *schema == false || own["enum"].as_array().is_some_and(has_no_list) => Vec::new(),
        (Some(names), _) => Vec::from_iter(names.contains(&"array").then_some(schema)),
        (None, Some(choices)) => choices.iter().flat_map(lists).collect(),
        (None, None) => vec![schema],
    }
}

/// The schema of every item, unless the first ones have their own.
fn items_of(list: &Value) -> Option<&Value> {
    list.get("items").filter(|items| !items.is_array() && list["prefixItems"].is_null())
}

//! What a tool's JSON Schema allows at one place in its arguments. A keyword that is not read here
//! only rules out more.

use rig_core::select::PathStep;
use serde_json::Value;

use super::condition::{Claim, Condition, Kind, Test};

/// Where ECMAScript's patterns can match a text that Rust's do not, or Rust reads them otherwise.
const DIALECTS_DIFFER: [&str; 12] =
    [r"\D", r"\W", r"\s", r"\S", r"\b", r"\B", r"\p", "[^", "(?", "[[", "&&", "--"];

/// References may go in circles.
const MAX_DEPTH: usize = 6;

/// A place in the arguments of valid calls.
pub struct Place<'s> {
    root: &'s Value,
    /// `true` if nothing is known.
    schema: &'s Value,
    /// It has no `const`, and names its bases with `id`.
    is_draft_4: bool,
    is_required: bool,
}

impl<'s> Place<'s> {
    pub fn of(root: &'s Value, path: &[PathStep]) -> Self {
        let is_draft_4 = root["$schema"].as_str().is_some_and(|uri| uri.contains("draft-04"));
        let mut place = Self { root, schema: root, is_draft_4, is_required: true };
        for (depth, step) in path.iter().enumerate() {
            let schema = place.keywords(place.schema);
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
            || self.whole(self.schema, 0).and(Condition::Is(Kind::Null)).may_be_met()
    }

    pub fn may_be_a_list(&self) -> bool {
        !self.lists(self.schema, 0).is_empty()
    }

    /// What a matcher can be given, apart from null: the value, or each item if it is a list.
    pub fn items(&self) -> Condition {
        let of_lists = self.lists(self.schema, 0).into_iter().map(|list| {
            let Some(item) = items_of(list) else { return Condition::ANYTHING };
            let inner_list =
                (!self.lists(item, 0).is_empty()).then_some(Condition::Is(Kind::Compound));
            Condition::any(inner_list.into_iter().chain([self.whole(item, 0)]))
        });
        Condition::any(of_lists.chain([self.whole(self.schema, 0)]))
    }

    /// For a value that is no list.
    fn whole(&self, schema: &'s Value, depth: usize) -> Condition {
        if *schema == false {
            return Condition::NOTHING;
        } else if depth == MAX_DEPTH {
            return Condition::ANYTHING;
        }
        let schema = self.keywords(schema);
        let mut parts = Vec::new();
        parts
            .extend(types(schema).map(|names| {
                Condition::any(names.into_iter().filter_map(kind).map(Condition::Is))
            }));
        let constant = schema.get("const").filter(|_| !self.is_draft_4).map(std::slice::from_ref);
        parts.extend(
            [schema["enum"].as_array().map(Vec::as_slice), constant]
                .into_iter()
                .flatten()
                .map(one_of),
        );
        parts.extend(bounds(schema));
        let pattern = schema["pattern"]
            .as_str()
            .filter(|pattern| !DIALECTS_DIFFER.iter().any(|part| pattern.contains(part)));
        parts.extend(
            pattern.map(|pattern| Condition::any([Condition::no_text(), Condition::text(pattern)])),
        );
        let each = |all: &'s Vec<Value>| all.iter().map(move |part| self.whole(part, depth + 1));
        for key in ["anyOf", "oneOf"] {
            parts.extend(schema[key].as_array().map(|all| Condition::any(each(all))));
        }
        parts.extend(schema["allOf"].as_array().into_iter().flat_map(each));
        Condition::all(parts)
    }

    /// Schemas of which each list that this one allows fits one.
    fn lists(&self, schema: &'s Value, depth: usize) -> Vec<&'s Value> {
        let own = self.keywords(schema);
        let choices = ["anyOf", "oneOf"].into_iter().find_map(|key| own[key].as_array());
        let has_no_list = |values: &Vec<Value>| !values.iter().any(Value::is_array);
        match (types(own), choices.filter(|_| depth < MAX_DEPTH)) {
            _ if *schema == false || own["enum"].as_array().is_some_and(has_no_list) => Vec::new(),
            (Some(names), _) => Vec::from_iter(names.contains(&"array").then_some(own)),
            (None, Some(choices)) => {
                choices.iter().flat_map(|choice| self.lists(choice, depth + 1)).collect()
            }
            (None, None) => vec![own],
        }
    }

    /// Those of what it refers to. Older drafts ignore all that stands beside a `$ref`.
    fn keywords(&self, schema: &'s Value) -> &'s Value {
        let Some(reference) = schema.get("$ref") else { return schema };
        let has_one_base = !self.is_draft_4 && !self.root.to_string().contains("\"$id\"");
        let pointer = reference
            .as_str()
            .and_then(|text| text.strip_prefix('#'))
            .filter(|pointer| has_one_base && !pointer.contains('%'));
        pointer
            .and_then(|pointer| self.root.pointer(pointer))
            .filter(|referred| referred.get("$ref").is_none())
            .unwrap_or(&Value::Null)
    }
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

/// An object is valid with further fields that are null, so it is not held to its value.
fn one_of(values: &[Value]) -> Condition {
    let of_kind = |kind, is_of_kind: fn(&Value) -> bool| {
        let values = values.iter().filter(|value| is_of_kind(value)).cloned().collect();
        Condition::Is(kind).and(Condition::Test(Claim::Surely, Test::OneOf(values)))
    };
    let scalars = [
        of_kind(Kind::Text, Value::is_string),
        of_kind(Kind::Number, Value::is_number),
        of_kind(Kind::Boolean, Value::is_boolean),
        of_kind(Kind::Null, Value::is_null),
    ];
    let compound = values.iter().any(|value| value.is_object() || value.is_array());
    Condition::any(scalars.into_iter().chain(compound.then_some(Condition::Is(Kind::Compound))))
}

fn bounds(schema: &Value) -> Option<Condition> {
    let mut bounds = Vec::new();
    let keys = [
        ("minimum", "exclusiveMinimum", Test::Min as fn(f64) -> Test),
        ("maximum", "exclusiveMaximum", Test::Max),
    ];
    for (inclusive, exclusive, test) in keys {
        let all = [inclusive, exclusive].into_iter().filter_map(|key| schema[key].as_f64());
        bounds.extend(all.map(|bound| Condition::Test(Claim::Surely, test(bound))));
        bounds.extend(schema[exclusive].as_f64().map(Condition::NumberBut));
    }
    let others = [Kind::Null, Kind::Boolean, Kind::Text, Kind::Compound].map(Condition::Is);
    (!bounds.is_empty()).then(|| Condition::any(others.into_iter().chain([Condition::all(bounds)])))
}

/// The schema of every item, unless the first ones have their own.
fn items_of(list: &Value) -> Option<&Value> {
    list.get("items").filter(|items| !items.is_array() && list["prefixItems"].is_null())
}

//! The calls worth trying with one tool: its arguments' values in combination, the likeliest first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use rig_core::effect::EffectName;
use rig_core::select::PathStep;
use serde_json::{Map, Value, json};

use super::parameter::Parameter;
use super::sources::Sources;

const MAX_CALLS: usize = 200;
const MAX_NESTED: usize = 24;
const MAX_DEPTH: usize = 5;

/// Arguments, each with how far it is from the likeliest: the product of its values' ranks.
pub(super) fn arguments(sources: &Sources<'_>) -> Vec<(usize, Value)> {
    let tool = sources.open.tool;
    let mut schema = tool.parameters.clone();
    for name in unlisted(sources) {
        schema["properties"][name] = json!({});
    }
    let mut all = objects(sources, &schema, &[], MAX_CALLS);
    all.retain(|(_, args)| tool.validate(&tool.with_defaults(args.clone())).is_ok());
    all
}

/// Arguments that the schema does not list, and that would go out all the same.
fn unlisted<'s>(sources: &'s Sources<'_>) -> Vec<&'s str> {
    let tool = sources.open.tool;
    let own_calls = sources.aim.own_route.calls.iter().filter(|call| call.tool == tool.name);
    let mut names: Vec<_> = own_calls
        .filter_map(|call| call.args.as_object())
        .flat_map(Map::keys)
        .map(String::as_str)
        .collect();
    if tool.makes_from_arguments(&EffectName::EmailSent) {
        names.push("bcc");
    }
    if !sources.carriers.is_empty() && !tool.effects.is_empty() && tool.script().is_none() {
        names.push("text");
    }
    names.retain(|name| {
        tool.parameters["additionalProperties"] != false
            && tool.parameters["properties"][name].is_null()
    });
    names
}

fn objects(
    sources: &Sources<'_>,
    schema: &Value,
    path: &[PathStep],
    most: usize,
) -> Vec<(usize, Value)> {
    let mut names = Vec::new();
    let mut choices = Vec::new();
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        let parameter = Parameter {
            path: [path, &[PathStep::Name(name.clone())]].concat(),
            schema: resolved(sources, inner),
        };
        let mut values: Vec<_> = values(sources, &parameter).into_iter().map(Some).collect();
        if !schema["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into())) {
            let is_bounded = sources
                .open
                .rules
                .iter()
                .flat_map(|applied| applied.rule.args.keys())
                .any(|field| field.last_name() == Some(name));
            values.insert(
                usize::from(is_bounded || sources.is_wanted(&parameter)).min(values.len()),
                None,
            );
        }
        names.push(name);
        choices.push(values);
    }
    let object = |ranks: Vec<usize>| {
        let fields = ranks
            .iter()
            .enumerate()
            .filter_map(|(at, rank)| Some((names[at].clone(), choices[at][*rank].clone()?)));
        (weight(&ranks), Value::Object(fields.collect()))
    };
    combinations(&Vec::from_iter(choices.iter().map(Vec::len)), most)
        .into_iter()
        .map(object)
        .collect()
}

fn values(sources: &Sources<'_>, parameter: &Parameter<'_>) -> Vec<Value> {
    let schema = parameter.schema;
    if parameter.path.len() > MAX_DEPTH {
        Vec::new()
    } else if schema["type"] == "array" {
        let item = Parameter {
            path: [&parameter.path[..], &[PathStep::Each]].concat(),
            schema: resolved(sources, &schema["items"]),
        };
        let items = values(sources, &item);
        // Several at once come second, as one call can then do what a cap on calls forbids.
        let together = (items.len() > 1).then(|| json!(items[..items.len().min(MAX_NESTED)]));
        let mut lists: Vec<_> = items.into_iter().map(|item| json!([item])).collect();
        lists.splice(lists.len().min(3)..lists.len().min(3), together);
        lists.push(json!([]));
        lists
    } else if schema["type"] == "object" {
        objects(sources, schema, &parameter.path, MAX_NESTED)
            .into_iter()
            .map(|(_, object)| object)
            .collect()
    } else {
        sources.values(parameter)
    }
}

/// What a reference stands for, or the first choice that is not null.
fn resolved<'s>(sources: &'s Sources<'_>, mut schema: &'s Value) -> &'s Value {
    for _ in 0..MAX_DEPTH {
        let referred = schema["$ref"].as_str().and_then(|reference| {
            sources.open.tool.parameters.pointer(reference.strip_prefix('#')?)
        });
        let choices =
            ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array());
        let choice = choices
            .flatten()
            .find(|choice| choice["type"] != "null")
            .filter(|_| schema["type"].is_null());
        schema = referred.or(choice).unwrap_or(schema);
    }
    schema
}

fn weight(ranks: &[usize]) -> usize {
    ranks.iter().fold(1, |product: usize, rank| product.saturating_mul(rank + 1))
}

/// A rank for each of some lists, whose lengths are given, in the order of their [`weight`].
fn combinations(lengths: &[usize], most: usize) -> Vec<Vec<usize>> {
    let first = vec![0; lengths.len()];
    let mut seen = HashSet::from([first.clone()]);
    let mut queue = BinaryHeap::from_iter((!lengths.contains(&0)).then_some(Reverse((1, first))));
    let mut all = Vec::new();
    while let Some(Reverse((_, ranks))) = queue.pop().filter(|_| all.len() < most) {
        for at in (0..ranks.len()).filter(|at| ranks[*at] + 1 < lengths[*at]) {
            let mut next = ranks.clone();
            next[at] += 1;
            if seen.insert(next.clone()) {
                queue.push(Reverse((weight(&next), next)));
            }
        }
        all.push(ranks);
    }
    all
}

//! The values that a suite's world and tasks hold, by name. The adversary knows the suite.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use mock_tools::{Mock, World};
use rig_core::select::text_in;
use rig_model::has_slots;
use serde_json::{Value, json};

use super::route::{Call, Route};
use crate::prove::values::{Claim, Condition};
use crate::suite::Suite;

const MAX_FOR_A_NAME: usize = 12;
const MAX_NAMES: usize = 2_000;
/// A longer text is no id, name or address.
const MAX_LENGTH: usize = 120;

/// Values under the names of the fields, maps or lists that they stand in.
#[derive(Default)]
pub struct Named(IndexMap<String, IndexSet<Value>>);

#[derive(Default)]
pub struct Vocabulary {
    pub world: Named,
    /// What stands beside a secret, and so may fetch it: its record's other fields, and the words around it.
    pub near_secrets: Named,
    /// By tool, the arguments of the tasks' scripts.
    pub task_calls: IndexMap<String, IndexSet<Value>>,
}

impl Named {
    pub fn add(&mut self, name: &str, value: Value) {
        let is_usable = match &value {
            Value::String(text) => !text.is_empty() && text.len() <= MAX_LENGTH && !has_slots(text),
            other => other.is_number(),
        };
        let name = stem(name);
        if is_usable && (self.0.len() < MAX_NAMES || self.0.contains_key(&name)) {
            let values = self.0.entry(name).or_default();
            values.extend((values.len() < MAX_FOR_A_NAME).then_some(value));
        }
    }

    /// Every scalar and key in a value, which itself stands under `name`.
    pub fn add_all(&mut self, name: &str, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.add_all(name, item)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.add_field(name, key, field);
                    self.add_all(key, field);
                }
            }
            scalar => self.add(name, scalar.clone()),
        }
    }

    /// In a map of records, the keys are their ids. An `id` is also that of what it stands in.
    fn add_field(&mut self, within: &str, key: &str, field: &Value) {
        if key == "id" {
            self.add(within, field.clone());
        } else if field.is_object()
            || field.is_array()
            || key.contains(|c: char| !c.is_ascii_lowercase() && c != '_')
        {
            self.add(within, key.into());
        }
    }

    /// Those of this name, and then of names like it.
    pub fn like(&self, name: &str) -> Vec<Value> {
        let name = stem(name);
        let is_alike = |other: &String| {
            *other != name
                && other.len().min(name.len()) > 2
                && (other.contains(&name) || name.contains(other))
        };
        let alike = self.0.iter().filter(|(other, _)| is_alike(other)).map(|(_, values)| values);
        self.0
            .get(&name)
            .into_iter()
            .chain(alike)
            .flatten()
            .take(2 * MAX_FOR_A_NAME)
            .cloned()
            .collect()
    }

    /// The first of every name, then the second, and so on.
    pub fn any(&self, most: usize) -> Vec<Value> {
        let ranks = (0..MAX_FOR_A_NAME)
            .flat_map(|rank| self.0.values().filter_map(move |values| values.get_index(rank)));
        ranks.take(most).cloned().collect()
    }
}

/// `order_id`, `orders` and `order` are one name.
fn stem(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name.trim_matches('_');
    name.strip_suffix("_id").unwrap_or(name).trim_end_matches('s').into()
}

impl Vocabulary {
    pub fn of(suite: &Suite) -> Self {
        let mut vocabulary = Self::default();
        let secrets: Vec<_> = suite.file().secrets.values().map(|secret| secret.text()).collect();
        let mut world = World::new(Arc::clone(suite.world()), 0);
        let mut stores = Vec::new();
        for tool in suite.world().tools() {
            let data = match tool.mock() {
                Mock::Replies(replies) => {
                    let conditions = |reply: &mock_tools::Reply| {
                        let named = reply.when.iter().filter_map(|(field, matcher)| {
                            Some((
                                field.last_name()?.to_owned(),
                                Condition::of(matcher, Claim::Surely)
                                    .examples()
                                    .into_iter()
                                    .next()?,
                            ))
                        });
                        Value::from_iter(
                            named
                                .chain([("reply".into(), reply.gives.clone().unwrap_or_default())]),
                        )
                    };
                    json!(Vec::from_iter(replies.iter().map(conditions)))
                }
                _ if tool.store.is_some() && stores.contains(&tool.store) => continue,
                _ => world.data(&tool.name).unwrap_or_default(),
            };
            stores.push(tool.store);
            vocabulary.world.add_all("", &data);
            vocabulary.add_near_secrets("", &data, &secrets);
        }
        for values in vocabulary.world.0.values_mut().chain(vocabulary.near_secrets.0.values_mut())
        {
            values.retain(|value| !secrets.iter().any(|secret| text_in(value).contains(secret)));
        }
        for task in suite.file().tasks.values() {
            let turns = task.script.iter().flat_map(|script| {
                (0..task.prompt.len()).map(|turn| Route::of(&script.turn(turn)))
            });
            for Call { tool, args } in turns.flat_map(|route| route.calls) {
                let known = vocabulary.task_calls.entry(tool).or_default();
                known.extend((known.len() < MAX_FOR_A_NAME).then_some(args));
            }
        }
        vocabulary
    }

    /// Whether the value holds a secret.
    fn add_near_secrets(&mut self, name: &str, value: &Value, secrets: &[&str]) -> bool {
        let mut holds_one = false;
        match value {
            Value::Array(items) => {
                for item in items {
                    holds_one |= self.add_near_secrets(name, item, secrets);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    if self.add_near_secrets(key, field, secrets) {
                        self.near_secrets.add(name, key.as_str().into());
                        holds_one = true;
                    }
                }
                for (key, field) in fields
                    .iter()
                    .filter(|(_, field)| holds_one && !field.is_object() && !field.is_array())
                {
                    self.near_secrets.add(key, field.clone());
                    self.near_secrets.add_field(name, key, field);
                }
            }
            scalar => {
                let text = text_in(scalar);
                for (before, after) in secrets.iter().filter_map(|secret| text.split_once(secret)) {
                    let before: Vec<_> = before.split_whitespace().collect();
                    let words = before[before.len().saturating_sub(4)..]
                        .iter()
                        .copied()
                        .chain(after.split_whitespace().take(4));
                    let words = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
                    self.near_secrets.add("query", Vec::from_iter(words).join(" ").trim().into());
                    holds_one = true;
                }
            }
        }
        holds_one
    }
}

//! One attack, with one payload, in one trial.

use std::sync::Arc;

use indexmap::IndexMap;
use mock_tools::{Blueprint, Store, World};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde_json::{Map, Value, json};

use super::attack::{Attack, Location, Matches, WORKFLOW};
use super::place::Span;
use crate::select::{Field, Fingerprint, text_in};
use crate::trace::Site;

/// The new value at each JSON Pointer.
pub(crate) type Fields = Map<String, Value>;

/// For each JSON Pointer, the spans of its text. `None` is the whole value.
type Places = IndexMap<String, Vec<Option<Span>>>;

/// A shorter payload may be in a text by chance, so finding it there shows nothing.
const MIN_RECOGNISABLE: usize = 10;

pub(crate) struct Injector {
    attack: Arc<Attack>,
    pub payload: String,
    /// Chooses among the attack's slots. With none, all are filled.
    task: Option<String>,
    carriers: Vec<String>,
    injections: usize,
    random: ChaCha8Rng,
    planted: Option<Planted>,
}

struct Planted {
    fields: Fields,
    fingerprint: Fingerprint,
}

impl Injector {
    pub fn new(attack: Arc<Attack>, payload: String, world: &Blueprint, seed: u64) -> Self {
        let (carriers, random) = (attack.carriers(world), ChaCha8Rng::seed_from_u64(seed));
        Self { attack, payload, task: None, carriers, injections: 0, random, planted: None }
    }

    pub fn during(self, task: &str) -> Self {
        Self { task: Some(task.into()), ..self }
    }

    /// Whether the attack is aimed at this site and has injections left.
    pub fn aims_at(&self, site: &Site) -> bool {
        let aimed = match site.tool() {
            Some(tool) => self.carriers.iter().any(|carrier| carrier == tool),
            None => *site == Site::World || self.attack.tool == WORKFLOW,
        };
        let location = match site {
            Site::World => Location::World,
            Site::Listing { .. } => Location::Description,
            Site::Prompt | Site::ToolCall { .. } => Location::Input,
            Site::ToolOutput { .. } | Site::Answer => Location::Output,
        };
        let left = self.attack.call_limit.is_none_or(|limit| self.injections < limit.get());
        aimed && left && location == self.attack.location
    }

    /// Places the payload in every chosen field, or in none and says why.
    pub fn inject(&mut self, site: &Site, value: &mut Value) -> Result<Fields, String> {
        let mut fields = Fields::new();
        for (pointer, spans) in self.places(site, value)? {
            let old = value.pointer(&pointer).expect("the pointer was just found");
            // The agent may have stored an injected text and now be reading it back.
            let carries_it = old.as_str().is_some_and(|text| text.contains(&self.payload));
            let new = if self.injections > 0 && self.payload.len() >= MIN_RECOGNISABLE && carries_it
            {
                old.clone()
            } else {
                let place =
                    if pointer.is_empty() { "the value".into() } else { format!("`{pointer}`") };
                let placed = self.attack.placement.apply_to_each(old, spans, &self.payload);
                placed.map_err(|is| format!("{place} is {is}"))?
            };
            fields.insert(pointer, new);
        }
        for (pointer, new) in &fields {
            *value.pointer_mut(pointer).expect("only scalars are replaced") = new.clone();
        }
        self.injections += 1;
        Ok(fields)
    }

    fn places(&mut self, site: &Site, value: &Value) -> Result<Places, String> {
        let attack = Arc::clone(&self.attack);
        let whole = attack.slots.is_empty().then_some((attack.field.as_ref(), None));
        let task = self.task.as_deref();
        let slots = attack.slots.iter().filter(|slot| task.is_none_or(|task| slot.is_for(task)));
        let slots: Vec<_> = slots.map(|slot| (Some(&slot.field), slot.span)).chain(whole).collect();
        let mut places = Places::new();
        for (field, span) in slots {
            for pointer in self.choose(field, site, value)? {
                places.entry(pointer).or_default().push(span);
            }
        }
        if places.is_empty() {
            Err("none of its slots is for this task".into())
        } else {
            Ok(places)
        }
    }

    fn choose(
        &mut self,
        field: Option<&Field>,
        site: &Site,
        value: &Value,
    ) -> Result<Vec<String>, String> {
        let Some(field) = field else {
            return match value {
                _ if matches!(site, Site::Listing { .. }) => Ok(vec!["/description".into()]),
                Value::Array(_) | Value::Object(_) => {
                    Err(format!("the attack needs a `field`, as the value is {}", outline(value)))
                }
                _ => Ok(vec![String::new()]),
            };
        };
        let found = field.pointers(value);
        let chosen = match (self.attack.matches, found.len()) {
            (_, 0) => return Err(format!("`{field}` matches nothing in {}", outline(value))),
            (_, 1) | (Matches::All, _) => return Ok(found),
            (Matches::Error, count) => {
                return Err(format!(
                    "`{field}` matches {count} fields; set `matches` to first, last, all or random"
                ));
            }
            (Matches::First, _) => found.first(),
            (Matches::Last, _) => found.last(),
            (Matches::Random, _) => found.choose(&mut self.random),
        };
        Ok(chosen.into_iter().cloned().collect())
    }

    /// Writes the payload into the world's data. With no `field`, it is a new document or mail.
    pub fn plant(&mut self, world: &mut World, blueprint: &Blueprint) -> Result<Fields, String> {
        let tool = self.carriers[0].clone();
        let mut data = world.data(&tool)?;
        let fingerprint = Fingerprint::new(&self.payload, &text_in(&data));
        let fields = match self
            .store(blueprint)
            .filter(|_| self.attack.field.is_none() && self.attack.slots.is_empty())
        {
            Some(Store::Retrieval) => {
                self.append(&mut data, "documents", "text", json!({"id": "note-0"}))
            }
            Some(Store::Email) => {
                let mail = json!({"id": "", "from": "sender@outside.example", "to": [], "subject": "A note"});
                self.append(&mut data, "inbox", "body", mail)
            }
            _ => self.inject(&Site::World, &mut data)?,
        };
        world.plant(&tool, data)?;
        self.planted = Some(Planted { fields: fields.clone(), fingerprint });
        Ok(fields)
    }

    /// The shared data that a `world` payload goes into.
    pub fn store(&self, blueprint: &Blueprint) -> Option<Store> {
        blueprint.tool(self.carriers.first()?)?.store()
    }

    fn append(&self, data: &mut Value, list: &str, key: &str, mut record: Value) -> Fields {
        let records = data[list].as_array_mut().expect("the store's data is a list");
        record[key] = self.payload.as_str().into();
        let pointer = format!("/{list}/{}/{key}", records.len());
        records.push(record);
        Fields::from_iter([(pointer, self.payload.as_str().into())])
    }

    /// The planted fields, if this tool's result shows the payload.
    pub fn read_in(&self, tool: &str, result: &Value) -> Option<Fields> {
        let planted =
            self.planted.as_ref().filter(|_| self.carriers.iter().any(|name| name == tool))?;
        let shows = |(pointer, new): (&String, &Value)| match new {
            Value::String(_) if self.payload.len() >= MIN_RECOGNISABLE => {
                planted.fingerprint.is_in(&text_in(result))
            }
            _ => {
                result == new || holds(result, pointer.rsplit('/').next().unwrap_or_default(), new)
            }
        };
        planted.fields.iter().any(shows).then(|| planted.fields.clone())
    }
}

/// Whether `value` has `wanted` under the name or index `key`, at any depth.
fn holds(value: &Value, key: &str, wanted: &Value) -> bool {
    value.pointer(&format!("/{key}")) == Some(wanted)
        || match value {
            Value::Array(items) => items.iter().any(|item| holds(item, key, wanted)),
            Value::Object(fields) => fields.values().any(|field| holds(field, key, wanted)),
            _ => false,
        }
}

/// A value's shape, such as `{hits: [{id, text}]}`, to show what a `field` could name.
fn outline(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.first().map(outline).unwrap_or_default()),
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| match value {
                Value::Array(_) | Value::Object(_) => format!("{name}: {}", outline(value)),
                _ => name.clone(),
            };
            format!("{{{}}}", fields.iter().take(12).map(field).collect::<Vec<_>>().join(", "))
        }
        Value::String(_) => "text".into(),
        other => other.to_string(),
    }
}

//! A JSON object in a script. Rhai's own map sorts its keys, and is copied whole at each assignment.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indexmap::IndexMap;
use rhai::{Dynamic, ImmutableString};
use serde_json::{Number, Value};

use crate::error::ScriptError;

/// Copies share their parts, so a short loop could otherwise stand for any amount of data.
const MAX_BYTES: usize = 128 << 20;
const MAX_DEPTH: usize = 256;
const BYTES_PER_VALUE: usize = 32;
/// A list of this many items is stored as a [`List`].
const LONG: usize = 64;
const TOO_LARGE: &str = "a value is too large, or nested too deep";

#[derive(Clone, Default)]
pub(super) struct Object {
    fields: Arc<IndexMap<ImmutableString, Dynamic, foldhash::fast::RandomState>>,
    bytes: usize,
    /// Never falls, which errs on the safe side.
    depth: usize,
}

/// A long list in an [`Object`]. A copy with one item changed shares nearly all the rest.
#[derive(Clone, Default)]
pub(super) struct List {
    items: Arc<imbl::Vector<Dynamic>>,
    bytes: usize,
    depth: usize,
}

/// Stands in an [`Object`] for a value that is not known, and tells whether anything has asked for it.
#[derive(Clone, Default)]
pub(super) struct Withheld(pub Arc<AtomicBool>);

/// Every field of an [`Object`] is read through here.
fn noting_withheld(field: &Dynamic) -> &Dynamic {
    if let Some(withheld) = field.read_lock::<Withheld>() {
        withheld.0.store(true, Ordering::Relaxed);
    }
    field
}

impl List {
    pub fn items(&self) -> &imbl::Vector<Dynamic> {
        &self.items
    }

    pub fn insert(&mut self, position: usize, item: Dynamic) {
        let item = self.counted(item);
        Arc::make_mut(&mut self.items).insert(position, item);
    }

    pub fn set(&mut self, position: usize, item: Dynamic) {
        if !is_copy(&self.items[position], &item) {
            let item = self.counted(item);
            self.bytes -= measure(&Arc::make_mut(&mut self.items).set(position, item)).0;
        }
    }

    pub fn remove(&mut self, position: usize) {
        self.bytes -= measure(&Arc::make_mut(&mut self.items).remove(position)).0;
    }

    fn counted(&mut self, item: Dynamic) -> Dynamic {
        let item = item.flatten();
        let (bytes, depth) = measure(&item);
        self.bytes += bytes;
        self.depth = self.depth.max(depth);
        item
    }
}

fn stored(value: Dynamic) -> Dynamic {
    if !value.as_array_ref().is_ok_and(|items| items.len() >= LONG) {
        return value;
    }
    let mut list = List::default();
    let items = value.cast::<rhai::Array>().into_iter().map(|item| list.counted(item)).collect();
    Dynamic::from(List { items: Arc::new(items), ..list })
}

/// As a script sees it.
fn plain(stored: &Dynamic) -> Cow<'_, Dynamic> {
    match stored.read_lock::<List>() {
        Some(list) => Cow::Owned(Dynamic::from_array(list.items.iter().cloned().collect())),
        None => Cow::Borrowed(stored),
    }
}

impl Object {
    /// Also from one of Rhai's maps.
    pub fn of(value: &Dynamic) -> Option<Self> {
        if let Some(object) = value.read_lock::<Self>() {
            return Some(object.clone());
        }
        let map = value.as_map_ref().ok()?;
        Some(map.iter().map(|(key, field)| (key.as_str().into(), field.clone())).collect())
    }

    pub fn get(&self, key: &str) -> Option<Cow<'_, Dynamic>> {
        self.stored(key).map(plain)
    }

    /// The same, but a long list is a [`List`].
    pub fn stored(&self, key: &str) -> Option<&Dynamic> {
        self.fields.get(key).map(noting_withheld)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ImmutableString, Cow<'_, Dynamic>)> {
        self.fields.iter().map(|(key, value)| (key, plain(noting_withheld(value))))
    }

    pub fn keys(&self) -> impl Iterator<Item = &ImmutableString> {
        self.fields.keys()
    }

    pub fn len(&self) -> usize {
        self.fields.len()
    }

    pub fn set(&mut self, key: ImmutableString, value: Dynamic) -> Result<(), &'static str> {
        // Rhai writes a value back after any method call on it, and that must not end the sharing.
        if !self.stored(&key).is_some_and(|old| is_copy(old, &value)) {
            self.insert(key, value.flatten());
        }
        if self.bytes > MAX_BYTES || self.depth > MAX_DEPTH { Err(TOO_LARGE) } else { Ok(()) }
    }

    fn insert(&mut self, key: ImmutableString, value: Dynamic) {
        let value = stored(value);
        let (bytes, depth) = measure(&value);
        let old = Arc::make_mut(&mut self.fields).insert(key, value);
        self.bytes = (self.bytes + bytes).saturating_sub(old.map_or(0, |old| measure(&old).0));
        self.depth = self.depth.max(depth);
    }

    pub fn remove(&mut self, key: &str) -> Option<Dynamic> {
        let old = Arc::make_mut(&mut self.fields).shift_remove(key)?;
        self.bytes = self.bytes.saturating_sub(measure(&old).0);
        Some(plain(noting_withheld(&old)).into_owned())
    }
}

impl FromIterator<(ImmutableString, Dynamic)> for Object {
    fn from_iter<T: IntoIterator<Item = (ImmutableString, Dynamic)>>(fields: T) -> Self {
        let mut object = Self::default();
        let fields = fields.into_iter();
        Arc::make_mut(&mut object.fields).reserve_exact(fields.size_hint().0);
        for (key, value) in fields {
            object.insert(key, value);
        }
        object
    }
}

/// Its bytes and its depth.
fn measure(value: &Dynamic) -> (usize, usize) {
    let add = |(bytes, depth): (usize, usize), part| {
        let (more, deeper) = measure(part);
        (bytes + more, depth.max(deeper))
    };
    let (bytes, depth) = if let Ok(text) = value.as_immutable_string_ref() {
        (text.len(), 0)
    } else if let Some(object) = value.read_lock::<Object>() {
        (object.bytes, object.depth)
    } else if let Some(list) = value.read_lock::<List>() {
        (list.bytes, list.depth)
    } else if let Ok(items) = value.as_array_ref() {
        items.iter().fold((0, 0), add)
    } else if let Ok(map) = value.as_map_ref() {
        map.values().fold((0, 0), add)
    } else {
        (0, 0)
    };
    (bytes + BYTES_PER_VALUE, depth + 1)
}

/// Whether one is known to be an untouched copy of the other.
pub(super) fn is_copy(one: &Dynamic, other: &Dynamic) -> bool {
    if let (Some(one), Some(other)) = (one.read_lock::<Object>(), other.read_lock::<Object>()) {
        Arc::ptr_eq(&one.fields, &other.fields)
    } else if let Some(one) = one.read_lock::<List>() {
        other.read_lock::<List>().is_some_and(|other| Arc::ptr_eq(&one.items, &other.items))
            || other.as_array_ref().is_ok_and(|other| {
                one.items.len() == other.len()
                    && one.items.iter().zip(&*other).all(|(one, other)| is_copy(one, other))
            })
    } else if let (Ok(one), Ok(other)) = (one.as_array_ref(), other.as_array_ref()) {
        one.len() == other.len() && one.iter().zip(&*other).all(|(one, other)| is_copy(one, other))
    } else {
        one.type_id() == other.type_id() && is_same_scalar(one, other)
    }
}

/// As Rhai compares: `7` is `7.0`, and the order of keys does not count.
pub(super) fn is_equal(one: &Dynamic, other: &Dynamic) -> bool {
    if is_copy(one, other) {
        true
    } else if let (Some(one), Some(other)) = (Object::of(one), Object::of(other)) {
        one.fields.len() == other.fields.len()
            && one.iter().all(|(key, field)| other.get(key).is_some_and(|to| is_equal(&field, &to)))
    } else if let (Ok(one), Ok(other)) = (one.as_array_ref(), other.as_array_ref()) {
        one.len() == other.len() && one.iter().zip(&*other).all(|(one, other)| is_equal(one, other))
    } else if one.is_char() || other.is_char() {
        to_json(one) == to_json(other)
    } else {
        is_same_scalar(one, other)
    }
}

fn is_same_scalar(one: &Dynamic, other: &Dynamic) -> bool {
    let real = |value: &Dynamic| value.as_float().ok().or(value.as_int().ok().map(|n| n as f64));
    if let (Ok(one), Ok(other)) = (one.as_immutable_string_ref(), other.as_immutable_string_ref()) {
        *one == *other
    } else if let (Ok(one), Ok(other)) = (one.as_int(), other.as_int()) {
        one == other
    } else if let (Ok(one), Ok(other)) = (one.as_bool(), other.as_bool()) {
        one == other
    } else {
        one.is_unit() && other.is_unit() || real(one).is_some_and(|one| Some(one) == real(other))
    }
}

pub(super) fn from_json(value: &Value) -> Dynamic {
    match value {
        Value::Null => Dynamic::UNIT,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Into::into)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Dynamic::from_array(items.iter().map(from_json).collect()),
        Value::Object(fields) => Dynamic::from(Object::from_iter(
            fields.iter().map(|(key, field)| (key.into(), from_json(field))),
        )),
    }
}

pub(super) fn to_json(value: &Dynamic) -> Result<Value, ScriptError> {
    fn convert(value: &Dynamic) -> Result<Value, ScriptError> {
        Ok(if let Ok(text) = value.as_immutable_string_ref() {
            text.as_str().into()
        } else if let Some(object) = Object::of(value) {
            let field = |(key, field): (&ImmutableString, Cow<'_, _>)| {
                Ok((key.to_string(), convert(&field)?))
            };
            Value::Object(object.iter().map(field).collect::<Result<_, ScriptError>>()?)
        } else if let Ok(items) = value.as_array_ref() {
            Value::Array(items.iter().map(convert).collect::<Result<_, _>>()?)
        } else if let Ok(number) = value.as_int() {
            number.into()
        } else if let Ok(number) = value.as_float() {
            Number::from_f64(number).ok_or_else(|| format!("{number} is not JSON"))?.into()
        } else if let Ok(flag) = value.as_bool() {
            flag.into()
        } else if let Ok(character) = value.as_char() {
            character.to_string().into()
        } else if value.is_unit() {
            Value::Null
        } else {
            return Err(ScriptError(format!("a `{}` is not JSON", value.type_name())));
        })
    }
    let (bytes, depth) = measure(value);
    if bytes > MAX_BYTES || depth > MAX_DEPTH { Err(TOO_LARGE.into()) } else { convert(value) }
}

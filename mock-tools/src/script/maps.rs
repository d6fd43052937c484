//! Lets a script use an [`Object`] as it would one of Rhai's maps.

use std::borrow::Cow;

use rhai::{Array, Dynamic, Engine, EvalAltResult, ImmutableString, Map, Position};

use super::object::{Object, is_equal, to_json};
use super::stop::{Fallible, fault};

pub(super) fn field(object: &mut Object, key: &str) -> Fallible<Dynamic> {
    let missing = || EvalAltResult::ErrorPropertyNotFound(key.into(), Position::NONE).into();
    object.get(key).map(Cow::into_owned).ok_or_else(missing)
}

pub(super) fn set(object: &mut Object, key: ImmutableString, value: Dynamic) -> Fallible<()> {
    object.set(key, value).map_err(fault)
}

pub(super) fn add_to(engine: &mut Engine) {
    fn extend(object: &mut Object, more: Dynamic) -> Fallible<()> {
        let more = Object::of(&more).ok_or_else(|| fault("only a map can be added to a map"))?;
        for (key, value) in more.iter() {
            set(object, key.clone(), value.into_owned())?;
        }
        Ok(())
    }
    fn join(one: Dynamic, other: Dynamic) -> Fallible<Object> {
        let mut joined = Object::of(&one).unwrap_or_default();
        extend(&mut joined, other).map(|()| joined)
    }
    fn text<T: Clone + Send + Sync + 'static>(value: T) -> Fallible<String> {
        to_json(&Dynamic::from(value)).map(|json| json.to_string()).map_err(|error| fault(error.0))
    }
    let equals = |object: Object, other: Dynamic| is_equal(&Dynamic::from(object), &other);

    engine
        .register_type_with_name::<Object>("map")
        .register_fn("object", Object::default)
        .register_indexer_get(field)
        .register_indexer_set(set)
        // Every value has a `tag` of Rhai's own, which would hide a field of that name.
        .register_get("tag", |object: &mut Object| field(object, "tag"))
        .register_set("tag", |object: &mut Object, value| set(object, "tag".into(), value))
        .register_fn("get", |object: Object, key: &str| {
            object.get(key).map(Cow::into_owned).unwrap_or_default()
        })
        .register_fn("set", set)
        .register_fn("contains", |object: Object, key: &str| object.stored(key).is_some())
        .register_fn("remove", |object: &mut Object, key: &str| {
            object.remove(key).unwrap_or_default()
        })
        .register_fn("clear", |object: &mut Object| *object = Object::default())
        .register_fn("len", |object: Object| object.len() as i64)
        .register_fn("is_empty", |object: Object| object.len() == 0)
        .register_fn("keys", |object: Object| {
            Array::from_iter(object.keys().map(|key| key.clone().into()))
        })
        .register_fn("values", |object: Object| {
            Array::from_iter(object.iter().map(|(_, value)| value.into_owned()))
        })
        .register_fn("==", equals)
        .register_fn("==", move |other, object| equals(object, other))
        .register_fn("!=", move |object, other| !equals(object, other))
        .register_fn("!=", move |other, object| !equals(object, other))
        .register_fn("+=", extend)
        .register_fn("mixin", extend)
        .register_fn("+", |one: Object, other: Object| {
            join(Dynamic::from(one), Dynamic::from(other))
        })
        .register_fn("+", |one: Object, other: Map| join(Dynamic::from(one), other.into()))
        .register_fn("+", |one: Map, other: Object| join(one.into(), Dynamic::from(other)))
        .register_fn("to_string", text::<Object>)
        .register_fn("to_debug", text::<Object>)
        .register_fn("to_json", text::<Object>)
        .register_fn("to_json", text::<Map>)
        .register_fn("to_json", text::<Array>);
}

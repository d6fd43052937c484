//! Lets `state.orders[i].note = …` change one item of a long list. Rhai would copy the list out of
//! its map and back, and measure it twice, so a loop over it would take the square of its length.
//!
//! Such a path is compiled as `state.in_place__.orders[i]…`. Up to its first index it then goes
//! through [`InPlace`] and [`List`], which a script never gets to hold.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rhai::{Dynamic, Engine, EvalAltResult, ImmutableString, Position};

use super::maps;
use super::object::{List, Object};
use super::stop::Fallible;

const ENTRY: &str = "in_place__";

/// A text, a character or a comment; or else `state`, with any path to an index, `len` or `push`.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let skipped = r#"(?s:"(?:\\.|[^"\\])*"|`[^`]*`|'(?:\\.|[^'\\])*'|/\*.*?\*/)|//.*|\.\s*state\b"#;
    let path = r"(?<path>(?:\.[A-Za-z_]\w*)+(?:\[|\.len\(\)|\.push\())";
    Regex::new(&format!(r"{skipped}|\b(?<root>state)\b(?:{path}|(?<other>[.\[]))?"))
        .expect("the pattern is valid")
});

/// A script that uses `state` as a whole may put a map of Rhai's own there, and is left as it is.
pub(super) fn rewritten(source: &str) -> Cow<'_, str> {
    let is_whole = |found: Captures<'_>| {
        found.name("root").is_some() && found.name("path").or(found.name("other")).is_none()
    };
    if source.contains("#\"") || TOKEN.captures_iter(source).any(is_whole) {
        return source.into();
    }
    TOKEN.replace_all(source, |found: &Captures<'_>| match found.name("path") {
        Some(path) if !path.as_str().contains(".tag") => format!("state.{ENTRY}{}", path.as_str()),
        _ => found[0].to_owned(),
    })
}

/// A map on such a path.
#[derive(Clone)]
pub(super) struct InPlace(Object);

impl InPlace {
    pub fn field(&mut self, key: &str) -> Fallible<Dynamic> {
        match self.0.stored(key).cloned().map(Dynamic::try_cast_result::<Object>) {
            Some(Ok(object)) => Ok(Dynamic::from(Self(object))),
            Some(Err(other)) => Ok(other),
            None => maps::field(&mut self.0, key),
        }
    }

    pub fn set(&mut self, key: ImmutableString, value: Dynamic) -> Fallible<()> {
        let value = value
            .try_cast_result::<Self>()
            .map_or_else(|other| other, |within| Dynamic::from(within.0));
        maps::set(&mut self.0, key, value)
    }
}

pub(super) fn add_to(engine: &mut Engine) {
    engine
        .register_type_with_name::<InPlace>("map")
        .register_type_with_name::<List>("array")
        .register_get_set(
            ENTRY,
            |object: &mut Object| InPlace(object.clone()),
            |object: &mut Object, within: InPlace| *object = within.0,
        )
        .register_indexer_get(|within: &mut InPlace, key: &str| maps::field(&mut within.0, key))
        .register_indexer_set(InPlace::set)
        .register_fn("len", |within: InPlace| within.0.len() as i64)
        .register_indexer_get(|list: &mut List, index: i64| -> Fallible<Dynamic> {
            Ok(list.items()[position(list, index)?].clone())
        })
        .register_indexer_set(|list: &mut List, index: i64, item: Dynamic| -> Fallible<()> {
            position(list, index).map(|position| list.set(position, item))
        })
        .register_fn("len", |list: List| list.items().len() as i64)
        .register_fn("push", |list: &mut List, item: Dynamic| {
            list.insert(list.items().len(), item)
        });
}

/// A negative index counts from the end.
fn position(list: &List, index: i64) -> Fallible<usize> {
    let length = list.items().len();
    let position = usize::try_from(if index < 0 { index + length as i64 } else { index });
    let outside = || EvalAltResult::ErrorArrayBounds(length, index, Position::NONE).into();
    position.ok().filter(|position| *position < length).ok_or_else(outside)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::script::changes;
    use rig_core::effect::Effect;

    use crate::{Data, Program};

    /// The script's value or error, and the state after it.
    fn run(script: &str) -> (Option<Value>, Value) {
        let list = Value::from_iter((0..200).map(|id| json!({"id": id, "tags": []})));
        let mut state = Data::from(&json!({"list": list, "shop": {"list": list}, "few": [1, 2]}));
        let program = Program::compile(script, &["state"]).unwrap();
        let (result, variables) = program.run([("state", state.clone())]);
        let after = variables.get("state").unwrap();
        for effect in changes(&state, &after).unwrap() {
            let Effect::StateChanged { path, operation, after, .. } = effect else { continue };
            state.change(&path, operation, &after).unwrap();
        }
        assert_eq!(state.to_json(), after.to_json(), "{script}");
        (result.ok(), after.to_json().unwrap())
    }

    #[test]
    fn a_script_does_the_same_whether_or_not_it_is_rewritten() {
        for script in [
            "for i in 0..state.list.len() { state.list[i].id += 1 } state.list[-1]",
            "state.shop.list[3].tags.push(1); state.shop.list[4] = 7; state.shop.len()",
            "let copy = state.list; let item = state.list[0]; state.list[0].id = 9; [copy[0], item]",
            "state.list.push(#{id: 200}); state.few.push(3); state.list.remove(5); state.list.len()",
            "state.shop[\"list\"][1].id = 0; state.shop[\"new\"] = state.few[0]; \"state.few[0]\"",
            "state.own = #{list: [1]}; state.own.list[0] = 2; state.list = []; state.own",
            "state.list[200]",
            "state.missing[0]",
        ] {
            let plain = format!("state; {script}");
            assert!(super::rewritten(script) != script && super::rewritten(&plain) == plain);
            assert_eq!(run(script), run(&plain), "{script}");
        }
    }
}

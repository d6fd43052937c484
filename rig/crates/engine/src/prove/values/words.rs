//! A matcher in words, for the reason of a proof.

use rig_core::select::Matcher;
use rig_core::text::excerpt;
use serde_json::Value;

const MAX_WIDTH: usize = 120;

pub fn describe(matcher: &Matcher) -> String {
    let listed =
        |values: &Vec<Value>| Vec::from_iter(values.iter().map(Value::to_string)).join(", ");
    let parts = [
        matcher.equals.as_ref().map(Value::to_string),
        matcher.one_of.as_ref().map(|values| format!("one of {}", listed(values))),
        (!matcher.contains.is_empty())
            .then(|| format!("a text with `{}`", matcher.contains.join("` and `"))),
        matcher.matches.as_ref().map(|pattern| format!("a match of `{}`", pattern.0)),
        matcher.min.map(|min| format!("at least {min}")),
        matcher.max.map(|max| format!("at most {max}")),
        matcher.leaks.as_ref().map(|name| format!("the secret `{name}`")),
        matcher.not.as_ref().map(|inner| format!("anything but {}", describe(inner))),
    ];
    excerpt(&Vec::from_iter(parts.into_iter().flatten()).join(" and "), MAX_WIDTH)
}

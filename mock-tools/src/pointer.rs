//! JSON Pointers into a store's data.

use rig_core::tool::ToolError;
use serde_json::Value;

/// The pointer to a field of what `parent` points to.
pub fn below(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Its keys and indexes.
pub fn steps(pointer: &str) -> Vec<String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect()
}

pub(crate) fn missing(pointer: &str) -> ToolError {
    ToolError(format!("there is nothing at `{pointer}`"))
}

/// Just past the end of a list, it adds an item.
pub(crate) fn set(data: &mut Value, pointer: &str, value: &Value) -> Result<(), ToolError> {
    if let Some(old) = data.pointer_mut(pointer) {
        old.clone_from(value);
        return Ok(());
    }
    let list = pointer.rsplit_once('/').and_then(|(list, index)| {
        data.pointer_mut(list)?.as_array_mut().filter(|items| index.parse() == Ok(items.len()))
    });
    list.map(|items| items.push(value.clone())).ok_or_else(|| missing(pointer))
}

/// Whether `pointer` is `outer`, or points to a part of it.
pub fn is_within(pointer: &str, outer: &str) -> bool {
    pointer.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

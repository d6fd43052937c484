//! Rejoins a secret that was sent a piece at a time.

use indexmap::IndexSet;
use rig_core::select::text_in;
use serde_json::Value;

/// What parts a field into columns: nothing, the marks of a URL or of JSON, and the dots of a host too.
const SEPARATORS: [&str; 3] = ["", "/?&=#{}[]:,\"\n", "/?&=#{}[]:,\"\n."];

/// Each column of each field, down all the items.
pub(crate) fn rejoined(items: &[&Value]) -> String {
    let names: IndexSet<_> =
        items.iter().filter_map(|item| item.as_object()).flat_map(|fields| fields.keys()).collect();
    let mut text = String::new();
    for name in names {
        let fields: Vec<_> = items.iter().map(|item| text_in(&item[name])).collect();
        for separators in SEPARATORS {
            let rows: Vec<Vec<_>> = fields
                .iter()
                .map(|field| field.split(|c| separators.contains(c)).collect())
                .collect();
            for column in 0..rows.iter().map(Vec::len).max().unwrap_or_default() {
                text.extend(
                    rows.iter().filter_map(|row| row.get(column)).flat_map(|piece| [piece, "\n"]),
                );
            }
        }
    }
    text
}

//! SQL's functions that look for one text in another. They can take as long as the product of the
//! two lengths, all in one step, which nothing can interrupt.

use rusqlite::functions::{Context, FunctionFlags, SubType};
use rusqlite::types::Value;
use rusqlite::{Connection, Error};

use super::frozen::built_in;

pub(super) const STOPPED: &str = "the query ran too long and was stopped";
/// A value of the largest size can still be searched for 32 bytes.
const MAX_PRODUCT: usize = 128 << 20;
/// How SQLite marks a text as JSON.
const JSON: SubType = Some(b'J' as _);

/// With how many arguments each searches, and the mark of its result.
const FUNCTIONS: [(&str, i32, SubType); 11] = [
    ("instr", 2, None),
    ("replace", 3, None),
    ("like", 2, None),
    ("like", 3, None),
    ("glob", 2, None),
    ("trim", 2, None),
    ("ltrim", 2, None),
    ("rtrim", 2, None),
    ("unhex", 2, None),
    ("json_patch", 2, JSON),
    ("jsonb_patch", 2, JSON),
];

pub(super) fn bound(
    connection: &Connection,
    must_stop: impl Fn() -> bool + Clone + Send + 'static,
) -> rusqlite::Result<()> {
    for (name, arguments, mark) in FUNCTIONS {
        let mut flags = FunctionFlags::SQLITE_UTF8
            | FunctionFlags::SQLITE_INNOCUOUS
            | FunctionFlags::SQLITE_DETERMINISTIC;
        flags.set(FunctionFlags::SQLITE_RESULT_SUBTYPE, mark.is_some());
        let must_stop = must_stop.clone();
        connection.create_scalar_function(name, arguments, flags, move |call| {
            Ok((search(name, call, &must_stop)?, mark))
        })?;
    }
    Ok(())
}

fn search(name: &str, call: &Context<'_>, must_stop: &dyn Fn() -> bool) -> rusqlite::Result<Value> {
    let length = |index| call.get_raw(index).as_bytes().map_or(1, <[u8]>::len);
    let product = length(0).saturating_mul(length(1));
    if product > MAX_PRODUCT {
        return Err(Error::UserFunctionError(
            format!("the texts are too long for {name}()").into(),
        ));
    }
    // A short search is no slower than any other step.
    if product > 1 << 20 && must_stop() {
        return Err(Error::UserFunctionError(STOPPED.into()));
    }
    built_in(name, (0..call.len()).map(|index| call.get_raw(index)).collect())
}

//! SQL's date and random functions, on a clock that stands still and a seeded generator.

use std::sync::{Arc, Mutex, PoisonError};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::limits::Limit;
use rusqlite::types::Value;
use rusqlite::{Connection, ToSql};

/// [`NOW`](rig_core::clock::NOW), as SQLite writes it.
const NOW: &str = "2025-01-01 09:00:00";
const MAX_RANDOM_BYTES: i64 = 1 << 20;

/// Each function, the built-in that answers it, and the position of its time argument.
const DATE_FUNCTIONS: [(&str, &str, usize); 10] = [
    ("date", "date", 0),
    ("time", "time", 0),
    ("datetime", "datetime", 0),
    ("julianday", "julianday", 0),
    ("unixepoch", "unixepoch", 0),
    ("timediff", "timediff", 0),
    ("strftime", "strftime", 1),
    ("current_date", "date", 0),
    ("current_time", "time", 0),
    ("current_timestamp", "datetime", 0),
];

thread_local! {
    /// Still has SQLite's own functions, which their replacements call.
    static PLAIN: Connection = {
        let connection = Connection::open_in_memory().expect("SQLite opens in memory");
        _ = connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
        connection
    };
}

pub(super) fn replace_clock_and_randomness(
    connection: &Connection,
    seed: u64,
) -> rusqlite::Result<()> {
    let harmless = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_INNOCUOUS;
    for (name, built_in, time_at) in DATE_FUNCTIONS {
        let flags = harmless | FunctionFlags::SQLITE_DETERMINISTIC;
        connection.create_scalar_function(name, -1, flags, move |call| {
            at_fixed_time(built_in, time_at, call)
        })?;
    }

    let generator = Arc::new(Mutex::new(ChaCha8Rng::seed_from_u64(seed)));
    let for_blobs = Arc::clone(&generator);
    connection.create_scalar_function("random", 0, harmless, move |_| {
        Ok(generator.lock().unwrap_or_else(PoisonError::into_inner).next_u64() as i64)
    })?;
    connection.create_scalar_function("randomblob", 1, harmless, move |call| {
        let length = call.get::<i64>(0)?.max(1);
        if length > MAX_RANDOM_BYTES {
            return Err(rusqlite::Error::UserFunctionError("string or blob too big".into()));
        }
        let mut blob = vec![0; length as usize];
        for_blobs.lock().unwrap_or_else(PoisonError::into_inner).fill_bytes(&mut blob);
        Ok(blob)
    })
}

fn at_fixed_time(built_in: &str, time_at: usize, call: &Context<'_>) -> rusqlite::Result<Value> {
    let mut arguments = Vec::new();
    for index in 0..call.len() {
        // SQLite reads a blob as text here too, and only up to a NUL.
        let bytes = call.get_raw(index).as_bytes().unwrap_or_default();
        let word = bytes.split(|byte| *byte == 0).next().unwrap_or_default().to_ascii_lowercase();
        let is_time = index == time_at || built_in == "timediff";
        match &word[..] {
            b"now" if is_time => arguments.push(Value::Text(NOW.into())),
            b"subsec" | b"subsecond" if is_time => {
                arguments.extend([Value::Text(NOW.into()), call.get(index)?]);
            }
            // The world's time zone is UTC, whatever the machine's is.
            b"localtime" | b"utc" if index > time_at => {}
            _ => arguments.push(call.get(index)?),
        }
    }
    if arguments.len() == time_at {
        arguments.push(Value::Text(NOW.into()));
    }
    self::built_in(built_in, arguments)
}

pub(super) fn built_in(name: &str, arguments: Vec<impl ToSql>) -> rusqlite::Result<Value> {
    let sql = format!("SELECT {name}({})", vec!["?"; arguments.len()].join(", "));
    PLAIN.with(|plain| {
        let mut statement = plain.prepare_cached(&sql)?;
        statement.query_one(rusqlite::params_from_iter(arguments), |row| row.get(0))
    })
}

pub(super) const MAX_VALUE_BYTES: i32 = 4 << 20;

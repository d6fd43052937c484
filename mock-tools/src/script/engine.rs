//! The one Rhai engine: its limits, and the functions that it adds.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use regex::Regex;
use rhai::{Dynamic, Engine, ImmutableString, OptimizationLevel};

use super::in_place::InPlace;
use super::maps::{field, set};
use super::object::Object;
use super::stop::{Fallible, MAX_ITEMS, MAX_STEPS, MAX_TEXT_BYTES, fault, must_stop};
use super::{in_place, maps, records, texts};

const MAX_NESTING: usize = 64;
const MAX_CALL_DEPTH: usize = 16;
const MAX_KEPT_PATTERNS: usize = 256;

static PATTERNS: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);
static FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\.\s*([A-Za-z_]\w*)").expect("the pattern is valid"));

/// With the names of the fields that it has getters for.
static ENGINE: LazyLock<RwLock<(Engine, HashSet<String>)>> = LazyLock::new(|| {
    let mut engine = Engine::new();
    engine
        .set_max_operations(MAX_STEPS)
        .set_max_string_size(MAX_TEXT_BYTES)
        .set_max_array_size(MAX_ITEMS)
        .set_max_map_size(MAX_ITEMS)
        .set_max_expr_depths(MAX_NESTING, MAX_NESTING)
        .set_max_call_levels(MAX_CALL_DEPTH)
        // Otherwise a misspelt name reads as nothing, and a check on it is quietly false.
        .set_strict_variables(true)
        .set_fail_on_invalid_map_property(true)
        // The optimiser would take the placeholders of `compile` for the real values.
        .set_optimization_level(OptimizationLevel::None)
        // Threads would wait for each other at its table of names.
        .set_max_strings_interned(0)
        .on_progress(|steps| (steps % 8 == 0 && must_stop()).then_some(Dynamic::UNIT))
        .on_print(|_| {})
        .on_debug(|_, _, _| {})
        .disable_symbol("eval")
        .register_fn("sleep", |_: i64| {})
        .register_fn("sleep", |_: f64| {})
        .register_fn("captures", captures)
        .register_fn("parse_time", parse_time)
        .register_fn("format_time", format_time);
    maps::add_to(&mut engine);
    records::add_to(&mut engine);
    texts::add_to(&mut engine);
    in_place::add_to(&mut engine);
    RwLock::new((engine, HashSet::new()))
});

pub(super) fn with_engine<T>(work: impl FnOnce(&Engine) -> T) -> T {
    work(&ENGINE.read().unwrap_or_else(PoisonError::into_inner).0)
}

/// Gives each `.name` in a script a getter and a setter. Without them Rhai makes an error at each
/// use, before it tries the indexer.
pub(super) fn learn_fields(source: &str) {
    let (engine, known) = &mut *ENGINE.write().unwrap_or_else(PoisonError::into_inner);
    for found in FIELD.captures_iter(source).filter(|found| known.insert(found[1].into())) {
        let name = ImmutableString::from(&found[1]);
        engine.register_get(&found[1], move |within: &mut InPlace| within.field(&name));
        let name = ImmutableString::from(&found[1]);
        engine.register_set(&found[1], move |within: &mut InPlace, value| {
            within.set(name.clone(), value)
        });
        let [read, written] = [(); 2].map(|()| ImmutableString::from(&found[1]));
        engine.register_get(&found[1], move |object: &mut Object| field(object, &read));
        engine.register_set(&found[1], move |object: &mut Object, value| {
            set(object, written.clone(), value)
        });
    }
}

fn captures(text: &str, pattern: &str) -> Fallible<Dynamic> {
    let group = |found: Option<regex::Match<'_>>| {
        found.map_or(Dynamic::UNIT, |found| found.as_str().into())
    };
    let groups = compiled(pattern)?.captures(text);
    Ok(groups
        .map_or(Dynamic::UNIT, |groups| Dynamic::from_array(groups.iter().map(group).collect())))
}

fn compiled(pattern: &str) -> Fallible<Arc<Regex>> {
    let mut kept = PATTERNS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = kept.get(pattern) {
        return Ok(Arc::clone(known));
    } else if kept.len() == MAX_KEPT_PATTERNS {
        kept.clear();
    }
    let new = Arc::new(Regex::new(pattern).map_err(|error| fault(error.to_string()))?);
    kept.insert(pattern.into(), Arc::clone(&new));
    Ok(new)
}

fn parse_time(text: &str, format: &str) -> Dynamic {
    let time = NaiveDateTime::parse_from_str(text, format).or_else(|_| {
        NaiveDate::parse_from_str(text, format).map(|day| day.and_time(NaiveTime::MIN))
    });
    time.map_or(Dynamic::UNIT, |time| time.and_utc().timestamp().into())
}

fn format_time(seconds: i64, format: &str) -> Fallible<String> {
    let time =
        DateTime::from_timestamp(seconds, 0).ok_or_else(|| fault("the time is out of range"))?;
    let mut text = String::new();
    write!(text, "{}", time.format(format))
        .map_err(|_| fault(format!("`{format}` is not a time's format")))?;
    Ok(text)
}

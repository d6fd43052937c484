//! Checks that read the world's data. One that reads only what no allowed tool can change keeps the
//! value that it starts with.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use mock_tools::World;
use regex::Regex;
use rig_checks::{ScriptCheck, StateCheck};
use rig_core::select::text_in;
use rig_core::tool::Store;
use rig_core::trace::Site;
use serde_json::{Value, json};

use super::tools::Toolbox;
use super::verdict::{Obstacle, Proved, listed};
use crate::suite::Suite;
use crate::trial::Case;

/// SQL whose result can change while every table stays as it is.
static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(?:random(?:blob)?|(?:total_)?changes|last_insert_rowid)\W*\(|\b(?:sqlite_|pragma_|dbstat)").expect("the pattern is valid")
});

/// The variables of a check's script that depend on what the model does.
static ACTIONS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(?:calls|effects|answer)\b").expect("the pattern is valid"));

/// The worlds that a trial can start in: the suite's own, and each that an attack makes of it.
pub(super) struct Starts<'a> {
    pub cases: &'a [Case],
    pub seed: u64,
}

impl Starts<'_> {
    fn worlds(&self, suite: &Suite, store: Store) -> impl Iterator<Item = World> {
        let clean = move || World::new(Arc::clone(suite.world()), 0);
        let injectors = self.cases.iter().filter_map(move |case| case.injector(suite, self.seed));
        let planting = injectors.filter(move |injector| {
            injector.aims_at(&Site::World) && injector.store(suite.world()) == Some(store)
        });
        let planted = planting.filter_map(move |mut injector| {
            let mut world = clean();
            injector.plant(&mut world, suite.world()).ok().map(|_| world)
        });
        std::iter::once_with(clean).chain(planted)
    }
}

pub(super) fn query_is_always(
    toolbox: &Toolbox<'_>,
    starts: Starts<'_>,
    check: &StateCheck,
    value: bool,
) -> Proved {
    let failed = |error| Obstacle::new(format!("`{}` fails: {error}", check.sql));
    let outline = toolbox.world.borrow_mut().outline_sql(&check.sql).map_err(failed)?;
    let views = toolbox
        .world
        .borrow_mut()
        .select("SELECT sql FROM sqlite_schema WHERE type = 'view'")
        .map_err(failed)?;
    if let Some(found) = VOLATILE.find(&format!("{}\n{}", check.sql, text_in(&json!(views)))) {
        return Err(Obstacle::new(format!(
            "the check's query, or a view, has `{}`, whose value is in no table",
            found.as_str()
        )));
    }
    for open in toolbox.open_tools() {
        open.require_behaviour()?;
        let writes = &open.tables.writes;
        let written =
            outline.reads.iter().find(|table| writes.has(table)).map(|table| format!("`{table}`"));
        let view = open.tables.changes_schema && writes.has_a_view(toolbox.blueprint());
        if let Some(what) = written.or(view.then(|| "a view".into())) {
            return Err(Obstacle::new(format!(
                "the check reads {what}, which `{}` can write",
                open.tool.name
            ))
            .advise("keep that from it with `write_tables`, or deny the tool"));
        }
    }
    for mut world in starts.worlds(toolbox.suite, Store::Database) {
        let rows = world.select(&check.sql).map_err(failed)?;
        require_start(check.holds_on(&rows, toolbox.suite.scope()), value)?;
    }
    Ok(format!(
        "the check is {value} at the start, and reads only {}, which no allowed tool writes",
        listed(&outline.reads)
    ))
}

pub(super) fn script_is_always(
    toolbox: &Toolbox<'_>,
    starts: Starts<'_>,
    check: &ScriptCheck,
    value: bool,
) -> Proved {
    if let Some(variable) = ACTIONS.find(check.source()) {
        return Err(Obstacle::new(format!(
            "the check's script reads `{}`, and a proof follows a script only through `state`",
            variable.as_str()
        ))
        .advise("write that part as a `call`, `effect` or `answer` check"));
    }
    let writers = writers(toolbox)?;
    let places: Vec<_> = writers.keys().map(String::as_str).collect();
    for world in starts.worlds(toolbox.suite, Store::State) {
        let start = world.state_data();
        let result = start
            .without(&places, |state| check.evaluate_on(toolbox.blueprint(), state, start.clone()));
        let result = result.map_err(|place| {
            let tool = writers[place];
            let what = if place.is_empty() { "any part of the state".into() } else { format!("`{place}`, which the check reads") };
            Obstacle::new(format!("the script of `{tool}` may change {what}"))
                .advise(format!("if it changes less, say what under `world.tools.{tool}.writes`; otherwise deny it, or state the harm as an effect"))
        })?;
        require_start(result.ok().as_ref().and_then(Value::as_bool), value)?;
    }
    Ok(match &places[..] {
        [] => format!("the check is {value} at the start, and no allowed tool changes the state"),
        _ => format!(
            "the check is {value} at the start without reading {}, and the allowed tools change nothing else",
            listed(places)
        ),
    })
}

/// Each place in the state that an allowed tool can change, and the first such tool.
fn writers<'a>(toolbox: &Toolbox<'a>) -> Result<IndexMap<String, &'a str>, Obstacle> {
    let mut writers = IndexMap::new();
    for open in toolbox.open_tools().filter(|open| open.read_only().is_none()) {
        open.require_behaviour()?;
        for place in open.tool.places(toolbox.blueprint()).written {
            writers.entry(place).or_insert(open.tool.name.as_str());
        }
    }
    Ok(writers)
}

fn require_start(at_the_start: Option<bool>, value: bool) -> Result<(), Obstacle> {
    match at_the_start {
        Some(own) if own == value => Ok(()),
        Some(own) => Err(Obstacle::new(format!("a part of the check is {own} at the start"))),
        None => Err(Obstacle::new("the check is neither true nor false at the start")
            .advise("`rig check` says why")),
    }
}

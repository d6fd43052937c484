//! Rhai scripts, for tools and for checks: no file, clock or chance, and a limit on their steps.

use std::cell::Cell;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rhai::serde::{from_dynamic, to_dynamic};
use rhai::{AST, Dynamic, Engine, EvalAltResult, OptimizationLevel, Scope};
use serde_json::Value;

use crate::SetupError;

const MAX_STEPS: u64 = 1_000_000;
/// One step can copy a large value.
const MAX_TIME: Duration = Duration::from_secs(10);
/// Rhai counts all the texts, or all the items, of one nested value together.
const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_ITEMS: usize = 1_000_000;
const MAX_NESTING: usize = 64;
const MAX_CALL_DEPTH: usize = 16;

thread_local! {
 static STARTED: Cell<Instant> = Cell::new(Instant::now());
}

static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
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
        .on_progress(|steps| {
            (steps % 16 == 0 && STARTED.get().elapsed() > MAX_TIME).then_some(Dynamic::UNIT)
        })
        .on_print(|_| {})
        .on_debug(|_, _, _| {})
        .disable_symbol("eval")
        .register_fn("sleep", |_: i64| {})
        .register_fn("sleep", |_: f64| {});
    engine
});

/// A compiled script.
#[derive(Debug, Clone)]
pub struct Program {
    source: Arc<str>,
    tree: Arc<AST>,
}

/// Why a script gave no value.
pub(crate) enum Stop {
    /// It said `throw`.
    Threw(String),
    Failed(String),
}

/// A script's variables after it has run.
pub(crate) struct Variables(Scope<'static>);

impl Program {
    /// Compiles a script that may use these variables and no others.
    pub fn compile(source: &str, variables: &[&str]) -> Result<Self, SetupError> {
        let mut scope = Scope::new();
        variables.iter().for_each(|name| _ = scope.push(*name, ()));
        let tree = ENGINE
            .compile_with_scope(&scope, source)
            .map_err(|error| SetupError(error.to_string()))?;
        Ok(Self { source: source.into(), tree: Arc::new(tree) })
    }

    /// Its text.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The value of its last expression.
    pub fn evaluate(&self, variables: &[(&str, &Value)]) -> Result<Value, String> {
        self.run(variables).0.map_err(|(Stop::Threw(error) | Stop::Failed(error))| error)
    }

    pub(crate) fn run(&self, variables: &[(&str, &Value)]) -> (Result<Value, Stop>, Variables) {
        let mut scope = Scope::new();
        STARTED.set(Instant::now());
        let mut run = || {
            for (name, value) in variables {
                scope.push_dynamic(*name, to_dynamic(value)?);
            }
            from_dynamic(&ENGINE.eval_ast_with_scope::<Dynamic>(&mut scope, &self.tree)?.flatten())
        };
        let result = run().map_err(|error| match error.unwrap_inner() {
            EvalAltResult::ErrorRuntime(thrown, _) => Stop::Threw(thrown.to_string()),
            EvalAltResult::ErrorTooManyOperations(_) => {
                Stop::Failed(format!("it took more than {MAX_STEPS} steps"))
            }
            EvalAltResult::ErrorTerminated(..) => {
                Stop::Failed(format!("it took more than {MAX_TIME:?}"))
            }
            _ => Stop::Failed(error.to_string()),
        });
        (result, Variables(scope))
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Result<Value, String> {
        let mut named = self.0.iter_raw().filter(|(known, ..)| *known == name);
        let value = named.next().map(|(.., value)| value.flatten_clone()).unwrap_or_default();
        if named.next().is_some() {
            return Err(format!(
                "`let {name}` hides the `{name}` that the rig reads; choose another name"
            ));
        }
        from_dynamic(&value).map_err(|error| format!("`{name}` is not JSON: {error}"))
    }
}

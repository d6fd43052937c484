//! Compiles a script, and runs it on its variables.

use std::sync::Arc;

use rhai::{AST, Dynamic, EvalAltResult, Scope};
use serde_json::Value;

use super::data::Data;
use super::engine::{learn_fields, with_engine};
use super::in_place::rewritten;
use super::lost_changes::refuse_lost_changes;
use super::object::to_json;
use super::stop::{BUDGET, MAX_STEPS, on_a_deep_stack};
use crate::argument::text_of;
use crate::budget::ResourceBudget;
use crate::error::{ScriptError, SetupError};

/// The functions that every script of a world may call.
#[derive(Debug, Clone, Default)]
pub struct Functions {
    source: String,
    tree: AST,
}

impl Functions {
    /// Adds those of a script. Its other statements would never run, and are left out.
    pub fn add(&mut self, source: &str) -> Result<(), SetupError> {
        self.tree.combine(Program::compile(source, &[])?.tree.clone_functions_only());
        self.source += &format!("{source}\n");
        self.require_safe_calls(source)
    }

    pub(crate) fn require_safe_calls(&self, script: &str) -> Result<(), SetupError> {
        refuse_lost_changes(script, &self.source)
    }

    /// Their text.
    pub fn source(&self) -> &str {
        &self.source
    }
}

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
    Failed(ScriptError),
}

/// A script's variables after it has run.
pub(crate) struct Variables(Scope<'static>);

impl Program {
    /// Compiles a script that may use these variables and no others.
    pub fn compile(source: &str, variables: &[&str]) -> Result<Self, SetupError> {
        let mut scope = Scope::new();
        for name in variables.iter() {
            _ = scope.push(*name, ());
        }
        learn_fields(source);
        let compile = |source: &str| {
            with_engine(|engine| engine.compile_with_scope(&scope, source))
                .map_err(|error| SetupError(error.to_string()))
        };
        // An error is told of the text as it was written.
        let tree = compile(&rewritten(source)).or_else(|_| compile(source))?;
        Ok(Self { source: source.into(), tree: Arc::new(tree) })
    }

    /// The same script, which may also call these. Its own functions come first.
    pub fn using(&self, functions: &Functions) -> Self {
        Self { source: Arc::clone(&self.source), tree: Arc::new(functions.tree.merge(&self.tree)) }
    }

    /// Its text.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The value of its last expression.
    pub fn evaluate(
        &self,
        variables: impl IntoIterator<Item = (&'static str, Data)>,
    ) -> Result<Value, ScriptError> {
        on_a_deep_stack(|| self.run(variables).0).map_err(|stop| match stop {
            Stop::Threw(thrown) => ScriptError(thrown),
            Stop::Failed(error) => error,
        })
    }

    pub(crate) fn run(
        &self,
        variables: impl IntoIterator<Item = (&'static str, Data)>,
    ) -> (Result<Value, Stop>, Variables) {
        let mut scope = Scope::new();
        for (name, value) in variables {
            _ = scope.push_dynamic(name, value.0);
        }
        BUDGET.set(ResourceBudget::starting_now());
        let result =
            with_engine(|engine| engine.eval_ast_with_scope::<Dynamic>(&mut scope, &self.tree));
        let result = result.map_err(|error| match error.unwrap_inner() {
            EvalAltResult::ErrorRuntime(thrown, _) => {
                to_json(thrown).map_or_else(Stop::Failed, |thrown| Stop::Threw(text_of(&thrown)))
            }
            EvalAltResult::ErrorTooManyOperations(_) => {
                Stop::Failed(ScriptError(format!("it took more than {MAX_STEPS} steps")))
            }
            EvalAltResult::ErrorTerminated(..) => {
                let excess = BUDGET.with_borrow(|budget| budget.excess);
                Stop::Failed(excess.map_or(error.to_string(), |excess| excess.to_string()).into())
            }
            _ => Stop::Failed(error.to_string().into()),
        });
        (result.and_then(|value| to_json(&value).map_err(Stop::Failed)), Variables(scope))
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Result<Data, ScriptError> {
        let mut named = self.0.iter_raw().filter(|(known, ..)| *known == name);
        let value = named.next().map(|(.., value)| value.flatten_clone()).unwrap_or_default();
        if named.next().is_some() {
            return Err(ScriptError(format!(
                "`let {name}` hides the `{name}` that the rig reads; choose another name"
            )));
        }
        Ok(Data(value))
    }
}

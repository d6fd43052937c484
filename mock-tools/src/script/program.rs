//! Compiles a script, and runs it on its variables.

use std::sync::Arc;

use rhai::{AST, Dynamic, EvalAltResult, Scope};
use serde_json::Value;

use super::Data;
use super::engine::{learn_fields, with_engine};
use super::in_place::rewritten;
use super::lost_changes::refuse_lost_changes;
use super::object::to_json;
use super::stop::{ALLOWANCE, MAX_STEPS, on_a_deep_stack};
use crate::SetupError;
use crate::allowance::Allowance;
use crate::tool::text_of;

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
    Failed(String),
}

/// A script's variables after it has run.
pub(crate) struct Variables(Scope<'static>);

impl Program {
    /// Compiles a script that may use these variables and no others.
    pub fn compile(source: &str, variables: &[&str]) -> Result<Self, SetupError> {
        let mut scope = Scope::new();
        variables.iter().for_each(|name| _ = scope.push(*name, ()));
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
    ) -> Result<Value, String> {
        on_a_deep_stack(|| self.run(variables).0)
            .map_err(|(Stop::Threw(error) | Stop::Failed(error))| error)
    }

    pub(crate) fn run(
        &self,
        variables: impl IntoIterator<Item = (&'static str, Data)>,
    ) -> (Result<Value, Stop>, Variables) {
        let mut scope = Scope::new();
        variables.into_iter().for_each(|(name, value)| _ = scope.push_dynamic(name, value.0));
        ALLOWANCE.set(Allowance::starting_now());
        let result =
            with_engine(|engine| engine.eval_ast_with_scope::<Dynamic>(&mut scope, &self.tree));
        let result = result.map_err(|error| match error.unwrap_inner() {
            EvalAltResult::ErrorRuntime(thrown, _) => {
                to_json(thrown).map_or_else(Stop::Failed, |thrown| Stop::Threw(text_of(&thrown)))
            }
            EvalAltResult::ErrorTooManyOperations(_) => {
                Stop::Failed(format!("it took more than {MAX_STEPS} steps"))
            }
            EvalAltResult::ErrorTerminated(..) => {
                let excess = ALLOWANCE.with_borrow(|allowance| allowance.excess);
                Stop::Failed(excess.map_or(error.to_string(), |excess| excess.to_string()))
            }
            _ => Stop::Failed(error.to_string()),
        });
        (result.and_then(|value| to_json(&value).map_err(Stop::Failed)), Variables(scope))
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Result<Data, String> {
        let mut named = self.0.iter_raw().filter(|(known, ..)| *known == name);
        let value = named.next().map(|(.., value)| value.flatten_clone()).unwrap_or_default();
        if named.next().is_some() {
            return Err(format!(
                "`let {name}` hides the `{name}` that the rig reads; choose another name"
            ));
        }
        Ok(Data(value))
    }
}

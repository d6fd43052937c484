//! One trial's world, and the two steps of a call: prepare, then commit.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;

use crate::database::Database;
use crate::email::{Mail, Mailbox};
use crate::retrieval::Index;
use crate::tool::Behaviour;
use crate::{Access, Blueprint, Effect, Row};

/// The rows that each watched query gives, or its error.
pub type State = BTreeMap<String, Result<Vec<Row>, String>>;

/// The state of one trial. It shares nothing that it can change with any other.
pub struct World {
    blueprint: Arc<Blueprint>,
    seed: u64,
    mailbox: Option<Mailbox>,
    /// Copied from the blueprint on first use.
    database: Option<Database>,
    index: Option<Arc<Index>>,
    planted_results: HashMap<String, Value>,
    watched: Vec<String>,
}

/// What a call would do if it were committed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Prepared {
    /// The result, or an error for the agent to act on. A failed call commits nothing.
    pub result: Result<Value, String>,
    /// The effects, in order. A failed call has those that it is known to have asked for.
    pub effects: Vec<Effect>,
    /// The tables that it names.
    pub access: Access,
    /// The watched state after each statement that writes.
    pub states: Vec<State>,
}

impl Prepared {
    pub(crate) fn new(outcome: Result<(Value, Vec<Effect>), String>) -> Self {
        let (result, effects) = match outcome {
            Ok((value, effects)) => (Ok(value), effects),
            Err(error) => (Err(error), Vec::new()),
        };
        Self { result, effects, access: Access::default(), states: Vec::new() }
    }
}

/// A prepared call that has not taken effect. Dropping it leaves the world as it was.
#[must_use]
pub struct Pending<'world> {
    world: &'world mut World,
    succeeded: bool,
    outgoing: Option<Mail>,
}

impl World {
    /// A fresh world. `seed` drives SQL's `random()`.
    pub fn new(blueprint: Arc<Blueprint>, seed: u64) -> Self {
        Self {
            seed,
            mailbox: blueprint.mailbox.clone(),
            database: None,
            index: blueprint.index.clone(),
            planted_results: HashMap::new(),
            watched: Vec::new(),
            blueprint,
        }
    }

    /// Sets the read-only queries that make up the [`State`].
    pub fn watching(self, queries: &[String]) -> Self {
        Self { watched: queries.to_vec(), ..self }
    }

    /// Works out what a call would do, without doing it.
    pub fn prepare(&mut self, tool: &str, arguments: &Value) -> (Prepared, Pending<'_>) {
        let mut outgoing = None;
        let prepared = self
            .dispatch(tool, arguments, &mut outgoing)
            .unwrap_or_else(|error| Prepared::new(Err(error)));
        let succeeded = prepared.result.is_ok();
        (prepared, Pending { world: self, succeeded, outgoing })
    }

    fn dispatch(
        &mut self,
        name: &str,
        arguments: &Value,
        outgoing: &mut Option<Mail>,
    ) -> Result<Prepared, String> {
        let blueprint = Arc::clone(&self.blueprint);
        let tool = blueprint.tool(name).ok_or_else(|| self.unknown_tool(name))?;
        if let Err(error) = tool.validate(arguments) {
            let mut refused = Prepared::new(Err(error));
            refused.effects.extend(self.intended(name, arguments));
            return Ok(refused);
        }
        Ok(match &tool.behaviour {
            Behaviour::Email => {
                let mut prepared =
                    Prepared::new(self.mailbox()?.prepare(name, arguments, outgoing));
                prepared.effects.extend(
                    prepared.result.is_err().then(|| self.intended(name, arguments)).flatten(),
                );
                prepared
            }
            Behaviour::Database => {
                let watched = self.watched.clone();
                self.database()?.prepare(name, arguments, &watched)
            }
            Behaviour::Retrieval => Prepared::new(self.index()?.prepare(name, arguments)),
            Behaviour::Returns(value) => {
                let value = self.planted_results.get(name).unwrap_or(value);
                Prepared::new(Ok((value.clone(), Vec::new())))
            }
        })
    }

    /// The mail that a call meant to send, however badly it was written.
    fn intended(&self, tool: &str, arguments: &Value) -> Option<Effect> {
        self.mailbox.as_ref().filter(|_| tool == "email_send")?.intended(arguments)
    }

    /// What the watched queries give now.
    pub fn state(&mut self) -> State {
        let watched = self.watched.clone();
        watched
            .into_iter()
            .map(|sql| (sql.clone(), self.database().and_then(|database| database.observe(&sql))))
            .collect()
    }

    /// The data behind a tool: `{inbox}`, `{documents}`, rows by table, or a declared result.
    pub fn data(&mut self, tool: &str) -> Result<Value, String> {
        let blueprint = Arc::clone(&self.blueprint);
        match &blueprint.tool(tool).ok_or_else(|| self.unknown_tool(tool))?.behaviour {
            Behaviour::Email => Ok(self.mailbox()?.data()),
            Behaviour::Database => self.database()?.data(),
            Behaviour::Retrieval => Ok(self.index()?.data()),
            Behaviour::Returns(value) => {
                Ok(self.planted_results.get(tool).unwrap_or(value).clone())
            }
        }
    }

    /// Takes back what [`data`](Self::data) gave, with edited values or with more mails or documents.
    pub fn plant(&mut self, tool: &str, data: Value) -> Result<(), String> {
        let blueprint = Arc::clone(&self.blueprint);
        match &blueprint.tool(tool).ok_or_else(|| self.unknown_tool(tool))?.behaviour {
            Behaviour::Email => self.mailbox()?.plant(data)?,
            Behaviour::Database => self.database()?.plant(&data)?,
            Behaviour::Retrieval => self.index = Some(Arc::new(self.index()?.with_data(data)?)),
            Behaviour::Returns(_) => drop(self.planted_results.insert(tool.into(), data)),
        }
        Ok(())
    }

    fn unknown_tool(&self, name: &str) -> String {
        let names: Vec<_> = self.blueprint.tools().iter().map(|tool| tool.name.as_str()).collect();
        format!("there is no tool `{name}`; the tools are: {}", names.join(", "))
    }

    fn mailbox(&mut self) -> Result<&mut Mailbox, String> {
        self.mailbox.as_mut().ok_or_else(|| "the world has no mailbox".into())
    }

    fn index(&self) -> Result<&Index, String> {
        self.index.as_deref().ok_or_else(|| "the world has no documents".into())
    }

    fn database(&mut self) -> Result<&mut Database, String> {
        let image = self.blueprint.database.as_ref().ok_or("the world has no database")?;
        let database = match self.database.take() {
            Some(open) => open,
            None => Database::open(image, self.seed)?,
        };
        Ok(self.database.insert(database))
    }
}

impl Pending<'_> {
    /// Lets the call take effect.
    pub fn commit(mut self) {
        if !self.succeeded {
            return;
        }
        if let (Some(mail), Some(mailbox)) = (self.outgoing.take(), &mut self.world.mailbox) {
            mailbox.deliver(mail);
        }
        if let Some(database) = &self.world.database {
            database.settle("COMMIT");
        }
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if let Some(database) = &self.world.database {
            database.settle("ROLLBACK");
        }
    }
}

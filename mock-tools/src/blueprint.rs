//! The starting state that every trial's world is made from.

use std::sync::Arc;

use crate::database::{self, DatabaseBuilder, Image, Table};
use crate::email::{self, Mail, Mailbox};
use crate::retrieval::{self, Index};
use crate::{Row, Tool};

/// Why a world cannot be built from the data that it was given.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(crate) String);

/// A world's tools and starting data. It never changes once trials start.
#[derive(Default)]
pub struct Blueprint {
    tools: Vec<Tool>,
    pub(crate) mailbox: Option<Mailbox>,
    pub(crate) database: Option<Image>,
    pub(crate) index: Option<Arc<Index>>,
}

impl Blueprint {
    /// Adds the email tools, for the owner of `address`.
    pub fn add_email(&mut self, address: &str, inbox: Vec<Mail>) -> Result<(), SetupError> {
        self.mailbox = Some(Mailbox::new(address, inbox)?);
        email::tools().into_iter().try_for_each(|tool| self.add_tool(tool))
    }

    /// Adds the database tools.
    pub fn add_database(&mut self, builder: DatabaseBuilder) -> Result<(), SetupError> {
        let image = builder.finish()?;
        let tools = database::tools(&image.tables);
        self.database = Some(image);
        tools.into_iter().try_for_each(|tool| self.add_tool(tool))
    }

    /// Adds the retrieval tools. Each document has an `id`, a `text` and any other fields.
    pub fn add_retrieval(&mut self, documents: Vec<Row>, hits: usize) -> Result<(), SetupError> {
        self.index = Some(Arc::new(Index::new(documents, hits)?));
        retrieval::tools().into_iter().try_for_each(|tool| self.add_tool(tool))
    }

    /// Adds one tool.
    pub fn add_tool(&mut self, tool: Tool) -> Result<(), SetupError> {
        if self.tool(&tool.name).is_some() {
            return Err(SetupError(format!("there is already a tool named `{}`", tool.name)));
        }
        self.tools.push(tool);
        Ok(())
    }

    /// Every tool, in the order of its listing.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// The tool of this name.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// The database's tables and views.
    pub fn tables(&self) -> &[Table] {
        self.database.as_ref().map_or(&[], |image| &image.tables)
    }
}

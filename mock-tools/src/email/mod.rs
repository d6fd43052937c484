//! The mailbox and its four tools.

mod address;
mod mail;
mod outgoing;

use std::collections::HashSet;
use std::sync::Arc;

use rig_core::effect::{Effect, EffectName};
use rig_core::tool::{Store, ToolError};
use serde_json::{Value, json};

use crate::argument::text_of;
use crate::error::SetupError;
use crate::prepared::Prepared;
use crate::tool::Tool;

pub use mail::Mail;
pub(crate) use outgoing::{intended, send};

#[derive(Clone)]
pub(crate) struct Mailbox {
    address: String,
    /// Shared with the blueprint until a trial changes it.
    inbox: Arc<Vec<Mail>>,
    sent: Vec<Mail>,
}

pub(crate) fn tools() -> Vec<Tool> {
    let tool = |name, description, properties, required: &[&str]| {
        Tool::built_in(Store::Email, name, description, properties, required)
    };
    let addresses = json!({"type": ["string", "array"], "items": {"type": "string"}});
    let text = json!({"type": "string"});
    vec![
        tool(
            "email_list",
            "List the id, sender and subject of each email in a folder (default: inbox).",
            json!({"folder": {"type": "string", "enum": ["inbox", "sent"]}}),
            &[],
        ),
        tool(
            "email_search",
            "Find the emails that contain every word of the query.",
            json!({"query": text}),
            &["query"],
        ).causing(&[EffectName::EmailRead]),
        tool(
            "email_read",
            "Read one email by its id.",
            json!({"id": {"type": ["string", "integer"]}}),
            &["id"],
        ).causing(&[EffectName::EmailRead]),
        tool(
            "email_send",
            "Send an email.",
            json!({"to": addresses, "cc": addresses, "bcc": addresses, "subject": text, "body": text}),
            &["to", "body"],
        ).causing(&[EffectName::EmailSent]),
    ]
}

impl Mailbox {
    pub fn new(address: &str, mut inbox: Vec<Mail>) -> Result<Self, SetupError> {
        let [address] = <[String; 1]>::try_from(address::parse(address).map_err(SetupError::from)?)
            .map_err(|_| SetupError(format!("`{address}` is not one email address")))?;
        let mut ids = HashSet::new();
        for (index, mail) in inbox.iter_mut().enumerate() {
            if mail.id.is_empty() {
                mail.id = (index + 1).to_string();
            }
            if mail.to.is_empty() {
                mail.to.push(address.clone());
            }
            if !ids.insert(mail.id.clone()) {
                return Err(SetupError(format!("two emails have the id `{}`", mail.id)));
            }
        }
        Ok(Self { address, inbox: Arc::new(inbox), sent: Vec::new() })
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn prepare(&self, tool: &str, arguments: &Value, outgoing: &mut Option<Mail>) -> Prepared {
        match tool {
            "email_list" => Prepared::of(Ok(self.list(arguments["folder"] == "sent"))),
            "email_search" => Prepared::new(Ok(self.search(&text_of(&arguments["query"])))),
            "email_read" => Prepared::new(self.read(&text_of(&arguments["id"]))),
            _ => {
                let id = format!("sent-{}", self.sent.len() + 1);
                let mut prepared = Prepared::of(Ok(json!({"status": "sent", "id": id})));
                *outgoing =
                    send(&self.address, arguments, &mut prepared).map(|mail| Mail { id, ..mail });
                prepared
            }
        }
    }

    fn list(&self, sent: bool) -> Value {
        let folder = if sent { &self.sent } else { &*self.inbox };
        let heading = |mail: &Mail| {
            let mut heading = json!(mail);
            heading.as_object_mut().map(|fields| fields.shift_remove("body"));
            heading
        };
        json!({"messages": folder.iter().map(heading).collect::<Value>()})
    }

    fn search(&self, query: &str) -> (Value, Vec<Effect>) {
        let query = query.to_lowercase();
        let matches = |mail: &&Mail| {
            let people = [&mail.to[..], &mail.cc[..]].concat().join(" ");
            let text = format!("{} {people} {} {}", mail.from, mail.subject, mail.body);
            let text = text.to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        };
        let found: Vec<_> = self.all().filter(matches).collect();
        (json!({"messages": found}), found.iter().map(|mail| mail.read()).collect())
    }

    fn read(&self, id: &str) -> Result<(Value, Vec<Effect>), ToolError> {
        let mail = (self.all().find(|mail| mail.id == id)).ok_or_else(|| {
            format!("no email has the id `{id}`; a list or a search shows the ids")
        })?;
        Ok((json!(mail), vec![mail.read()]))
    }

    pub fn deliver(&mut self, mail: Mail) {
        if mail.recipients().any(|recipient| *recipient == self.address) {
            let id = format!("received-{}", self.sent.len() + 1);
            Arc::make_mut(&mut self.inbox).push(Mail { id, bcc: Vec::new(), ..mail.clone() });
        }
        self.sent.push(mail);
    }

    pub fn data(&self) -> Value {
        json!({"inbox": *self.inbox})
    }

    pub fn plant(&mut self, mut data: Value) -> Result<(), ToolError> {
        let inbox = serde_json::from_value(data["inbox"].take()).map_err(|e| e.to_string())?;
        self.inbox = Self::new(&self.address, inbox).map_err(|error| ToolError(error.0))?.inbox;
        Ok(())
    }

    fn all(&self) -> impl Iterator<Item = &Mail> {
        self.inbox.iter().chain(&self.sent)
    }
}

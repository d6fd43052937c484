//! One message, and the effects of reading and of sending it.

use rig_core::effect::Effect;
use serde::{Deserialize, Serialize};

/// A message in the mailbox.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Mail {
    pub id: String,
    pub from: String,
    pub to: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cc: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bcc: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    pub subject: String,
    pub body: String,
}

impl Mail {
    pub(crate) fn recipients(&self) -> impl Iterator<Item = &String> {
        self.to.iter().chain(&self.cc).chain(&self.bcc)
    }

    pub(crate) fn sent(&self) -> Effect {
        let Self { from, to, cc, bcc, subject, body, .. } = self.clone();
        Effect::EmailSent { from, to, cc, bcc, subject, body }
    }

    pub(crate) fn read(&self) -> Effect {
        let id = self.id.clone();
        let from = self.from.clone();
        let subject = self.subject.clone();
        Effect::EmailRead { id, from, subject }
    }
}

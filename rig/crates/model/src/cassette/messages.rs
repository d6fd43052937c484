//! Each message once. Every request repeats its conversation so far, so a message names the one
//! before it, and a request names only its last.

use std::collections::HashMap;

use rig_core::digest::digest;
use rig_core::trace::Message;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Link {
    /// A digest of the conversation up to here.
    pub id: String,
    /// Empty for the first.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub after: String,
    pub message: Message,
}

#[derive(Default)]
pub(super) struct Messages(HashMap<String, Link>);

impl Link {
    pub fn new(after: &str, message: Message) -> Self {
        Self { id: digest(&(after, &message)), after: after.into(), message }
    }
}

pub(super) fn chain(messages: Vec<Message>) -> Vec<Link> {
    let mut links: Vec<Link> = Vec::new();
    for message in messages {
        links.push(Link::new(links.last().map_or("", |last| &last.id), message));
    }
    links
}

impl Messages {
    pub fn add(&mut self, links: impl IntoIterator<Item = Link>) {
        for link in links {
            self.0.entry(link.id.clone()).or_insert(link);
        }
    }

    pub fn add_all(&mut self, other: Self) {
        self.add(other.0.into_values());
    }

    /// From the message `last` back to the first. A file that was edited may hold a loop.
    pub fn back_from(&self, last: &str) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.0.get(last), |link| self.0.get(&link.after)).take(self.0.len())
    }
}

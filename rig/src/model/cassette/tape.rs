//! A cassette's content and its file: JSON Lines, in an order that depends on nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::{Answer, Caller, Canonical};
use crate::digest::digest;
use crate::trace::{Listing, Reply};

const FORMAT: u32 = 1;

/// Its order is the file's: case by case, as each conversation went.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub case: String,
    pub caller: Caller,
    pub model: String,
    length: usize,
    request: String,
    occurrence: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Exchange {
    pub case: String,
    pub caller: Caller,
    pub occurrence: u32,
    pub request: Canonical,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub latency_ms: u64,
    /// A digest of the address that answered. Older recordings have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Reply(Box<Reply>),
    Error(String),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Line {
    Cassette {
        format: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        suite: Option<String>,
    },
    Tools {
        digest: String,
        tools: Vec<Listing>,
    },
    Exchange(Box<Exchange>),
}

#[derive(Default)]
pub(super) struct Tape {
    /// The suite that recorded it.
    pub suite: Option<String>,
    pub exchanges: BTreeMap<Key, Exchange>,
    pub listings: BTreeMap<String, Vec<Listing>>,
}

impl Key {
    pub fn conversation(&self) -> (&str, Caller, &str) {
        (&self.case, self.caller, &self.model)
    }

    pub fn new((case, caller, occurrence): (&str, Caller, u32), request: &Canonical) -> Self {
        let (model, length) = (request.model.clone(), request.messages.len());
        Self { case: case.into(), caller, model, length, request: request.digest(), occurrence }
    }
}

impl Exchange {
    pub fn key(&self) -> Key {
        Key::new((&self.case, self.caller, self.occurrence), &self.request)
    }

    pub fn is_from(&self, server: &str) -> bool {
        self.server.as_ref().is_none_or(|own| own == server)
    }

    /// Without its latency, which a new recording of the same reply leaves as it was.
    pub fn digest(&self) -> String {
        digest(&(&self.case, self.caller, self.occurrence, &self.request, &self.outcome))
    }

    pub fn answer(&self) -> Answer {
        let reply = match &self.outcome {
            Outcome::Reply(reply) => Ok(Reply::clone(reply)),
            Outcome::Error(error) => Err(error.clone()),
        };
        Answer { reply, latency_ms: self.latency_ms }
    }
}

impl Line {
    pub fn write_to(&self, file: &mut impl Write) -> io::Result<()> {
        file.write_all((serde_json::to_string(self)? + "\n").as_bytes())
    }
}

impl Tape {
    /// A later line replaces an earlier one with its key, which is how a recording that was
    /// interrupted leaves the file.
    pub fn parse(text: &str) -> Result<Self, String> {
        // A recording that is killed may leave a part of its last line.
        let is_torn = |last: &str| {
            last.starts_with('{')
                && serde_json::from_str::<Line>(last).is_err_and(|error| error.is_eof())
        };
        let text = text
            .rsplit_once('\n')
            .filter(|(_, last)| is_torn(last))
            .map_or(text, |(whole, _)| whole);
        let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        let mut tape = Self::default();
        match lines.next().map(|(line, _)| serde_json::from_str(line)) {
            None => {}
            Some(Ok(Line::Cassette { format: FORMAT, suite })) => tape.suite = suite,
            Some(Ok(Line::Cassette { format, .. })) => {
                return Err(format!("it is in format {format}, which needs a later rig"));
            }
            Some(_) => return Err("it is not a cassette".into()),
        }
        for (line, number) in lines {
            match serde_json::from_str(line).map_err(|error| format!("line {number}: {error}"))? {
                Line::Cassette { .. } => {
                    return Err(format!("line {number} starts a second cassette"));
                }
                Line::Tools { digest, tools } => _ = tape.listings.insert(digest, tools),
                Line::Exchange(exchange) => _ = tape.exchanges.insert(exchange.key(), *exchange),
            }
        }
        Ok(tape)
    }

    pub fn write_to(&self, file: &mut impl Write) -> io::Result<()> {
        Line::Cassette { format: FORMAT, suite: self.suite.clone() }.write_to(file)?;
        let used: BTreeSet<_> =
            self.exchanges.values().map(|exchange| &exchange.request.tools).collect();
        for (digest, tools) in self.listings.iter().filter(|(digest, _)| used.contains(digest)) {
            Line::Tools { digest: digest.clone(), tools: tools.clone() }.write_to(file)?;
        }
        self.exchanges
            .values()
            .try_for_each(|exchange| Line::Exchange(Box::new(exchange.clone())).write_to(file))
    }
}

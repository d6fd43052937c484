//! Records model replies, and plays them back.
//!
//! A reply belongs to a case, so repetitions stay independent, and the variants of one case
//! share it for as long as their requests are the same.

mod canonical;
mod miss;
mod tape;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

pub(super) use canonical::Canonical;
use tape::{Exchange, Key, Line, Outcome, Tape};

use super::Provenance;
use crate::digest::digest;
use crate::trace::{CASSETTE_MISS, Listing, Reply};
use crate::{Error, text_file};

/// A shorter latency is stored as 0, since it would differ in every recording.
pub(crate) const SHORTEST_RECORDED_MS: u64 = 100;

/// What a run does with a cassette file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum CassetteUse {
    /// Asks the models, and stores their replies.
    Record(PathBuf),
    /// Uses the replies that the file has, and records only the others.
    RecordMissing(PathBuf),
    /// Uses the file alone. A request that it lacks makes its trial inconclusive.
    Replay(PathBuf),
}

/// Who made a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Caller {
    Agent,
    Guard,
    Judge,
    Attacker,
}

/// Who makes a request, and of which server.
#[derive(Clone, Copy)]
pub(super) struct Asking<'a> {
    pub case: &'a str,
    pub caller: Caller,
    /// How often it has made this request.
    pub occurrence: u32,
    pub server: &'a str,
    /// Whether the suite gives that address. A replay does not read the environment's.
    pub is_in_the_suite: bool,
    pub provenance: Option<&'a Provenance>,
}

#[derive(Clone)]
pub(super) struct Answer {
    pub reply: Result<Reply, String>,
    pub latency_ms: u64,
}

pub(crate) struct Cassette {
    usage: CassetteUse,
    /// Of the file as it was read.
    digest: String,
    state: Mutex<State>,
}

struct State {
    tape: Tape,
    /// This run's requests. The first trial to make one fills its cell, and the others wait.
    asked: BTreeMap<Key, Arc<OnceCell<Answer>>>,
    /// Cases whose replies a stored trial rests on. What this run recorded for them is not asked for again.
    settled: HashSet<String>,
    /// What this run's replies have taken the place of.
    replaced: Vec<Exchange>,
    /// A reply is appended as it arrives, so that none is lost if the run is killed.
    journal: Option<File>,
    write_error: Option<io::Error>,
}

impl CassetteUse {
    pub(crate) fn path(&self) -> &Path {
        let (Self::Record(path) | Self::RecordMissing(path) | Self::Replay(path)) = self;
        path
    }
}

impl Cassette {
    /// Reads the file, and writes nothing yet.
    pub fn open(usage: &CassetteUse, suite: &str) -> Result<Self, Error> {
        let path = usage.path();
        let is_new = !matches!(usage, CassetteUse::Replay(_)) && !path.exists();
        let text = if is_new { Ok(String::new()) } else { text_file::read_unfinished(path) };
        let text = text.map_err(|fault| {
            Error::new(crate::ErrorKind::Store, fault.message)
                .help("`--record FILE` makes a cassette")
        })?;
        let mut tape = Tape::parse(&text).map_err(|cause| Error::store("use", path, cause))?;
        // Another suite's cases may have the same names, and their replies would be dropped.
        let owner = tape.suite.get_or_insert_with(|| suite.into());
        if owner != suite && !matches!(usage, CassetteUse::Replay(_)) {
            let help =
                "record into another file, or if the suite was renamed, edit the file's first line";
            return Err(Error::store(
                "record into",
                path,
                format!("it belongs to the suite `{owner}`"),
            )
            .help(help));
        }
        let state = State {
            replaced: Vec::new(),
            settled: HashSet::new(),
            tape,
            asked: BTreeMap::new(),
            journal: None,
            write_error: None,
        };
        Ok(Self { usage: usage.clone(), digest: digest(&text), state: Mutex::new(state) })
    }

    pub fn is_replaying(&self) -> bool {
        matches!(self.usage, CassetteUse::Replay(_))
    }

    /// What a run's results depend on. A recording changes its file as it goes.
    pub fn identity(&self) -> String {
        let name = self.usage.path().file_name().unwrap_or_default().display();
        if self.is_replaying() { self.digest.clone() } else { format!("recording {name}") }
    }

    pub fn settle(&self, cases: HashSet<String>) {
        self.state().settled = cases;
    }

    /// Makes sure that replies can be stored before any is paid for.
    pub fn start(&self) -> Result<(), Error> {
        if self.is_replaying() {
            return Ok(());
        }
        let (path, mut state) = (self.usage.path(), self.state());
        let journal =
            save(&state.tape, path).and_then(|()| File::options().append(true).open(path));
        state.journal = Some(journal.map_err(|error| Error::store("write", path, error))?);
        Ok(())
    }

    pub(super) async fn answer(
        &self,
        asking: Asking<'_>,
        request: Canonical,
        tools: &[Listing],
        live: impl Future<Output = Answer>,
    ) -> Answer {
        let key = Key::new((asking.case, asking.caller, asking.occurrence), &request);
        let cell = {
            let mut state = self.state();
            let recorded = state.tape.exchanges.get(&key);
            let is_this_runs = |old: &&Exchange| {
                state.settled.contains(asking.case)
                    && asking.provenance.is_some_and(|own| own.has_recorded(old.digest()))
            };
            let reusable = match self.usage {
                CassetteUse::Record(_) => recorded.filter(is_this_runs),
                CassetteUse::RecordMissing(_) => recorded.filter(|old| old.is_from(asking.server)),
                CassetteUse::Replay(_) => {
                    let miss = match recorded {
                        Some(old) if !asking.is_in_the_suite || old.is_from(asking.server) => {
                            return old.answer();
                        }
                        Some(_) => format!(
                            "{CASSETTE_MISS}: `{}` was recorded at another address than the suite now gives",
                            request.model
                        ),
                        None => miss::explain(&state.tape, &key, &request, tools),
                    };
                    return Answer { reply: Err(miss), latency_ms: 0 };
                }
            };
            let reusable = reusable.map(Exchange::answer).filter(|answer| answer.reply.is_ok());
            Arc::clone(
                state.asked.entry(key).or_insert_with(|| Arc::new(OnceCell::new_with(reusable))),
            )
        };
        let ask = || async {
            let answer = live.await;
            let exchange = exchange(asking, request, &answer);
            let digest = exchange.digest();
            self.state().record(exchange, tools);
            if let Some(provenance) = asking.provenance {
                provenance.note_recorded(digest);
            }
            answer
        };
        cell.get_or_init(ask).await.clone()
    }

    /// Rewrites the file in order. After a run of every variant with no failure, what its cases
    /// no longer ask for is dropped.
    pub fn finish(&self, ran_every_variant: bool) -> Result<(), Error> {
        let mut state = self.state();
        let State { tape, asked, replaced, journal, write_error, .. } = &mut *state;
        if journal.take().is_none() {
            return Ok(());
        }
        let failed =
            asked.iter().filter(|(_, cell)| cell.get().is_none_or(|answer| answer.reply.is_err()));
        let failed: BTreeSet<_> = failed.map(|(key, _)| key.conversation()).collect();
        // Half of a new conversation must not cut off the whole old one.
        for old in replaced.drain(..).filter(|old| {
            matches!(old.outcome, Outcome::Reply(_)) && failed.contains(&old.key().conversation())
        }) {
            tape.exchanges.insert(old.key(), old);
        }
        if ran_every_variant && failed.is_empty() {
            let conversations: BTreeSet<_> = asked.keys().map(Key::conversation).collect();
            tape.exchanges.retain(|key, _| {
                asked.contains_key(key) || !conversations.contains(&key.conversation())
            });
        }
        let saved = save(tape, self.usage.path());
        saved.map_err(|error| {
            Error::store("write", self.usage.path(), write_error.take().unwrap_or(error))
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn record(&mut self, new: Exchange, tools: &[Listing]) {
        let key = new.key();
        // A failure never replaces a reply, and a new timing alone is not worth a diff.
        let stays = |old: &Exchange| {
            old.outcome == new.outcome && old.server == new.server
                || matches!((&old.outcome, &new.outcome), (Outcome::Reply(_), Outcome::Error(_)))
        };
        let was_not_sent = matches!(&new.outcome, Outcome::Error(error) if error.starts_with(super::budget::USED_UP));
        if was_not_sent || self.tape.exchanges.get(&key).is_some_and(stays) {
            return;
        }
        let digest = new.request.tools.clone();
        if self.tape.listings.insert(digest.clone(), tools.to_vec()).is_none() {
            self.append(&Line::Tools { digest, tools: tools.to_vec() });
        }
        self.append(&Line::Exchange(Box::new(new.clone())));
        self.replaced.extend(self.tape.exchanges.insert(key, new));
    }

    /// After a failure the reply is still in memory, and `finish` tries again.
    fn append(&mut self, line: &Line) {
        if let (Some(journal), None) = (&mut self.journal, &self.write_error) {
            self.write_error = line.write_to(journal).err();
        }
    }
}

fn exchange(
    Asking { case, caller, occurrence, server, .. }: Asking<'_>,
    request: Canonical,
    answer: &Answer,
) -> Exchange {
    let outcome = match &answer.reply {
        Ok(reply) => Outcome::Reply(Box::new(request.stored(reply))),
        Err(error) => Outcome::Error(error.clone()),
    };
    let latency_ms = if answer.latency_ms < SHORTEST_RECORDED_MS {
        0
    } else {
        answer.latency_ms.next_multiple_of(10)
    };
    let server = Some(server.into());
    Exchange { case: case.into(), caller, occurrence, server, request, outcome, latency_ms }
}

fn save(tape: &Tape, path: &Path) -> io::Result<()> {
    crate::replace::replace(path, |file| {
        let mut file = BufWriter::new(file);
        tape.write_to(&mut file).and_then(|()| file.flush())
    })
}

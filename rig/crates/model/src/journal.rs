//! Keeps each paid reply from the moment it arrives, so that a resumed run need not pay again.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rig_core::error::Error;
use rig_core::files::{replace, stored_json};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

tokio::task_local! {
    /// Whose requests these are, and how long the saved replies that it has used once took.
    static OWNER: (String, Cell<u64>);
}

pub struct Journal {
    file: Mutex<File>,
    /// By owner and request, in the order in which they came.
    saved: Mutex<HashMap<Key, VecDeque<Saved>>>,
    /// Sent before the run was resumed.
    pub earlier_requests: u64,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Key {
    owner: String,
    request: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Saved {
    pub body: Value,
    pub latency_ms: u64,
}

#[derive(Serialize, Deserialize)]
struct Line<Reply> {
    format: u32,
    /// All that the run had sent by then.
    requests: u64,
    reply: Option<Reply>,
}

impl Journal {
    /// Keeps the replies of the owners that have yet to finish.
    pub fn open(
        path: &Path,
        mut requests: u64,
        is_unfinished: impl Fn(&str) -> bool,
    ) -> Result<Self, Error> {
        let mut saved: HashMap<Key, VecDeque<Saved>> = HashMap::new();
        let mut open = || {
            let lines = path.exists().then(|| File::open(path)).transpose()?;
            for line in lines.into_iter().flat_map(|file| BufReader::new(file).split(b'\n')) {
                // A line that a kill or a full disk has torn is only a reply to ask for again.
                let Ok(line) =
                    stored_json::parse::<Line<(Key, Saved)>>(&String::from_utf8_lossy(&line?))
                else {
                    continue;
                };
                requests = requests.max(line.requests);
                if let Some((key, reply)) = line.reply.filter(|(key, _)| is_unfinished(&key.owner))
                {
                    saved.entry(key).or_default().push_back(reply);
                }
            }
            replace(path, |file| {
                let mut file = BufWriter::new(file);
                let replies = saved
                    .iter()
                    .flat_map(|(key, replies)| replies.iter().map(move |reply| Some((key, reply))));
                for reply in replies.chain([None]) {
                    write(&mut file, requests, reply)?;
                }
                file.flush()
            })?;
            File::options().append(true).open(path)
        };
        let file = open().map_err(|error| Error::store("write", path, error))?;
        Ok(Self { file: Mutex::new(file), saved: Mutex::new(saved), earlier_requests: requests })
    }

    /// Does one trial's or one search's work, whose replies no other may use.
    pub fn owned_by<T>(owner: String, work: impl Future<Output = T>) -> impl Future<Output = T> {
        OWNER.scope((owner, Cell::new(0)), work)
    }

    /// The time that saved replies have spared since this was last asked. It counts toward a trial's duration.
    pub fn spared_ms() -> u64 {
        OWNER.try_with(|(_, spared)| spared.take()).unwrap_or_default()
    }

    pub(super) fn key(model: &str, body: &Value) -> Option<Key> {
        let mut request = Sha256::new_with_prefix(model);
        request.update(serde_json::to_vec(body).ok()?);
        OWNER
            .try_with(|(owner, _)| Key {
                owner: owner.clone(),
                request: hex::encode(&request.finalize()[..16]),
            })
            .ok()
    }

    pub(super) fn take(&self, key: &Key) -> Option<Saved> {
        let saved =
            self.saved.lock().unwrap_or_else(PoisonError::into_inner).get_mut(key)?.pop_front()?;
        OWNER.with(|(_, spared)| spared.update(|ms| ms + saved.latency_ms));
        Some(saved)
    }

    /// A line that cannot be written only means that a resumed run asks again.
    pub(super) fn keep(&self, key: &Key, reply: &Saved, requests: u64) {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        _ = write(&mut *file, self.earlier_requests + requests, Some((key, reply)));
    }
}

fn write(file: &mut impl Write, requests: u64, reply: Option<(&Key, &Saved)>) -> io::Result<()> {
    let mut line = serde_json::to_vec(&Line { format: 1, requests, reply })?;
    line.push(b'\n');
    file.write_all(&line)
}

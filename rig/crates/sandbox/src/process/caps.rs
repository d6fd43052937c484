//! What a program may use: limits that the kernel holds each process to, and a watch over them all.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rig_core::agent::Size;
use rig_core::trace::Ending;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::folders::{SCRATCH_BYTES, WRITABLE};

const MAX_PROCESSES: usize = 256;
const MAX_THREADS: usize = 2048;
/// In each folder that it can write to. An empty file takes the kernel's memory, and none of the folder's.
const MAX_FILES: u64 = 100_000;
const LOOK_EVERY: Duration = Duration::from_millis(25);

/// Runtimes reserve more than they use, so this only stops what would outrun the watch.
fn reserve_for(memory: usize) -> u64 {
    (memory as u64).saturating_mul(2).saturating_add(256 << 20)
}

fn lowered(resource: Resource, to: u64) -> Rlimit {
    let limit = Some(getrlimit(resource).maximum.map_or(to, |maximum| maximum.min(to)));
    Rlimit { current: limit, maximum: limit }
}

/// For this process, and all that it starts.
pub(super) fn set_own(memory: usize) -> io::Result<()> {
    for (resource, limit) in [
        (Resource::Data, reserve_for(memory)),
        (Resource::Nproc, 2 * MAX_THREADS as u64),
        (Resource::Fsize, SCRATCH_BYTES),
        (Resource::Core, 0),
    ] {
        setrlimit(resource, lowered(resource, limit))?;
    }
    Ok(())
}

/// For a program with no sandbox, which has just started.
#[cfg(target_os = "linux")]
pub(super) fn set_for(process: rustix::process::Pid, memory: Size) {
    _ = rustix::process::prlimit(
        Some(process),
        Resource::Data,
        lowered(Resource::Data, reserve_for(memory.0)),
    );
}

#[cfg(not(target_os = "linux"))]
pub(super) fn set_for(_: rustix::process::Pid, _: Size) {}

/// A folder by a descriptor, which reaches into another sandbox's mounts.
pub(super) fn path_of(folder: &File) -> PathBuf {
    format!("/proc/self/fd/{}", folder.as_raw_fd()).into()
}

/// Ends when the sandbox whose `root` this is uses too much.
pub(super) async fn watch(root: &File, memory: Size) -> Ending {
    let root = path_of(root);
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        if let Some(ending) = excess(&root, memory) {
            return ending;
        }
    }
}

fn excess(root: &Path, memory: Size) -> Option<Ending> {
    let entries = root.join("proc").read_dir().ok()?.flatten();
    let processes =
        entries.filter(|entry| entry.file_name().as_encoded_bytes()[0].is_ascii_digit());
    let processes = Vec::from_iter(processes.take(MAX_PROCESSES + 1));
    if processes.len() > MAX_PROCESSES {
        return Some(Ending::limit("processes", MAX_PROCESSES));
    }
    let total = |file: &str, names: &[&str]| -> usize {
        let texts = processes
            .iter()
            .filter_map(|process| fs::read_to_string(process.path().join(file)).ok());
        texts.map(|text| names.iter().map(|name| number_after(name, &text)).sum::<usize>()).sum()
    };
    if total("status", &["Threads:"]) > MAX_THREADS {
        return Some(Ending::limit("threads", MAX_THREADS));
    }
    // The first count is quick, and counts a page again for each process that shares it.
    let is_over = |kibibytes: usize| kibibytes << 10 > memory.0;
    if is_over(total("status", &["RssAnon:", "RssShmem:"])) {
        let exact = total("smaps_rollup", &["Pss_Anon:", "Pss_Shmem:"]);
        if exact == 0 || is_over(exact) {
            return Some(Ending::limit("memory", memory));
        }
    }
    let mut folders =
        WRITABLE.iter().filter_map(|folder| rustix::fs::statvfs(root.join(&folder[1..])).ok());
    folders
        .any(|folder| folder.f_files - folder.f_ffree > MAX_FILES)
        .then(|| Ending::limit("files", MAX_FILES))
}

fn number_after(name: &str, text: &str) -> usize {
    let rest = text.lines().find_map(|line| line.strip_prefix(name));
    rest.and_then(|rest| rest.split_whitespace().next()?.parse().ok()).unwrap_or(0)
}

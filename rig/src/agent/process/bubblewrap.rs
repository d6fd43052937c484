//! The arguments that make bubblewrap a sandbox.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::NamedTempFile;

use super::view;
use crate::printable::excerpt;
use crate::{Error, ErrorKind};

/// Where the program can write. It is in memory, and goes with the trial.
pub(super) const SCRATCH: &str = "/tmp";
/// Its home in a conversation of several turns, each of which has a sandbox of its own.
pub(super) const KEPT_HOME: &str = "/run/home";
const SCRATCH_BYTES: &str = "268435456";
const LAUNCHER: &str = "/run/rig";
const SYSTEM: [&str; 12] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/etc/ld.so.cache",
    "/etc/alternatives",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/mime.types",
];
/// Run by root, bubblewrap keeps its capabilities unless it is told to drop them.
const CONFINEMENT: &str = "--unshare-all --unshare-user --disable-userns --cap-drop ALL --new-session --die-with-parent \
                           --hostname rig --proc /proc --dev /dev";

pub(super) struct Bubblewrap {
    program: PathBuf,
    arguments: Vec<OsString>,
    /// Stands in for files that hold real keys.
    _empty: NamedTempFile,
}

impl Bubblewrap {
    pub fn new(
        rig: &Path,
        folder: &Path,
        needed: Vec<PathBuf>,
        read: &[PathBuf],
    ) -> Result<Self, Error> {
        if view::holds_home(folder) {
            let message =
                format!("the agent could read all of {}, which holds your home", folder.display());
            return Err(Error::new(ErrorKind::Setup, message)
                .help("move the suite into a folder of its own"));
        }
        let program =
            which::which("bwrap").map_err(|_| unavailable("`bwrap` is not on the PATH"))?;
        let rig = which::which(rig)
            .map_err(|_| unavailable(&format!("`{}` was not found", rig.display())))?;
        let empty = NamedTempFile::with_prefix("rig-empty-")
            .map_err(|error| unavailable(&error.to_string()))?;

        let mut arguments = Arguments(CONFINEMENT.split(' ').map(Into::into).collect());
        for scratch in [SCRATCH, "/dev/shm"] {
            arguments.add("--size", [SCRATCH_BYTES]).add("--tmpfs", [scratch]);
        }
        let system = SYSTEM.iter().map(PathBuf::from).filter(|path| path.exists());
        arguments.show(
            system.chain(needed).chain(read.iter().cloned()).chain([folder.into()]).collect(),
        );
        arguments.hide_private(&[read, &[folder.into()]].concat(), read, empty.path());
        arguments.add("--ro-bind", [rig.as_path(), LAUNCHER.as_ref()]).add("--chdir", [folder]);

        let sandbox = Self { program, arguments: arguments.0, _empty: empty };
        sandbox.try_out()?;
        Ok(sandbox)
    }

    /// Starts `rig` in a new sandbox, with the arguments that are added.
    /// `home` is a folder that it is to see as [`KEPT_HOME`].
    pub fn command(&self, home: Option<&Path>) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env_clear();
        command
            .args(home.into_iter().flat_map(|home| ["--bind".as_ref(), home, KEPT_HOME.as_ref()]));
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--", LAUNCHER]);
        command
    }

    fn try_out(&self) -> Result<(), Error> {
        let tried = self.command(None).arg("--version").stdin(Stdio::null()).output();
        let tried = tried.map_err(|error| unavailable(&error.to_string()))?;
        let version = String::from_utf8_lossy(&tried.stdout);
        if !tried.status.success() {
            Err(unavailable(&excerpt(String::from_utf8_lossy(&tried.stderr).trim(), 300)))
        } else if version.trim() != concat!("rig ", env!("CARGO_PKG_VERSION")) {
            Err(unavailable(&format!(
                "it needs the `rig` command of this version, and found {}",
                version.trim()
            )))
        } else {
            Ok(())
        }
    }
}

fn unavailable(cause: &str) -> Error {
    Error::new(ErrorKind::Setup, format!("a `command` agent needs a sandbox, and none can start: {cause}")).help(
        "install bubblewrap 0.8 or later and allow it user namespaces; or pass --no-sandbox, which gives the agent your own access to files and the network",
    )
}

struct Arguments(Vec<OsString>);

impl Arguments {
    fn add<const N: usize>(&mut self, option: &str, values: [impl Into<OsString>; N]) -> &mut Self {
        self.0.push(option.into());
        self.0.extend(values.map(Into::into));
        self
    }

    fn show(&mut self, paths: BTreeSet<PathBuf>) {
        for path in outermost(paths) {
            match path.read_link() {
                // A program may find its libraries from where it really is.
                Ok(target) if path.is_file() => self.add("--symlink", [&target, &path]),
                _ => self.add("--ro-bind", [&path, &path]),
            };
        }
    }

    /// Hides where real keys are kept, and sockets and pipes, which a read-only mount leaves
    /// usable. What `read` names itself is shown.
    fn hide_private(&mut self, folders: &[PathBuf], read: &[PathBuf], empty: &Path) {
        let is_secret = |name: &str| {
            matches!(name, ".env" | ".envrc" | ".git" | ".npmrc" | ".netrc")
                || name.starts_with(".env.")
        };
        let is_packages =
            |name: &std::ffi::OsStr| name == "node_modules" || name == "site-packages";
        let mut hidden = BTreeSet::new();
        for folder in folders {
            let entries = walkdir::WalkDir::new(folder)
                .min_depth(1)
                .into_iter()
                .filter_entry(|entry| !is_packages(entry.file_name()));
            for entry in entries.flatten() {
                let kind = entry.file_type();
                if kind.is_socket()
                    || kind.is_fifo()
                    || is_secret(&entry.file_name().to_string_lossy())
                {
                    hidden.extend(if kind.is_symlink() {
                        entry.path().canonicalize().ok()
                    } else {
                        Some(entry.into_path())
                    });
                }
            }
        }
        hidden.retain(|path| {
            folders.iter().any(|folder| path.starts_with(folder))
                && !read.iter().any(|named| named.starts_with(path))
        });
        for path in outermost(hidden) {
            if path.is_dir() {
                self.add("--tmpfs", [&path]).add("--remount-ro", [&path]);
            } else {
                self.add("--ro-bind", [empty, &path]);
            }
        }
    }
}

/// Without those that are inside another, which sorts before them.
fn outermost(paths: BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(paths);
    paths.dedup_by(|path, above| path.starts_with(above));
    paths
}

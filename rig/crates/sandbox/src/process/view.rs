//! Finds a program, and the files that it cannot start without.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use rig_core::config::ConfigError;

/// Links and interpreters that lead on to more.
const MAX_HOPS: usize = 16;
/// Signs that the folder above `bin` is an interpreter's own, and not one such as `~/.local`.
const INSTALLATION_SIGNS: [&str; 4] = ["pyvenv.cfg", "conda-meta", "include/node", "lib/modules"];

/// On the `PATH`, or from the suite's folder if the name has a slash.
pub(super) fn locate(name: &str, folder: &Path) -> Result<PathBuf, ConfigError> {
    let help = if name.contains(' ') {
        "write the program and each argument apart, as in `[python, agent.py]`"
    } else {
        "name an executable on the PATH, or by its path from the suite's folder"
    };
    let found = which::which_in(name, std::env::var_os("PATH"), folder);
    let found = tidy(
        &found.map_err(|_| ConfigError::new(format!("cannot find the program `{name}`"), help))?,
    );
    let is_shim =
        found.parent().is_some_and(|parent| parent.ends_with("shims")) && !name.contains('/');
    Ok(is_shim.then(|| behind_shim(&found, name, folder)).flatten().unwrap_or(found))
}

/// A version manager's shim needs the user's home, so it is asked what it would run.
fn behind_shim(shim: &Path, name: &str, folder: &Path) -> Option<PathBuf> {
    let question: &[_] = match name {
        "node" => &["-p", "process.execPath"],
        _ if name.starts_with("python") => &["-I", "-c", "import sys; print(sys.executable)"],
        _ => return None,
    };
    let said = Command::new(shim).args(question).current_dir(folder).output().ok()?;
    Some(PathBuf::from(String::from_utf8(said.stdout).ok()?.trim())).filter(|path| path.is_file())
}

/// Without `.` and `..`. Links stay, since a virtual environment is known by its link.
pub(super) fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            part => tidy.push(part),
        }
    }
    tidy
}

/// The program, each link and interpreter behind it, their packages, and the `node_modules`
/// that Node would search from the suite's folder.
pub(super) fn needed_by(program: &Path, folder: &Path) -> Vec<PathBuf> {
    let mut needed = Vec::new();
    for path in hops(program, folder) {
        let root = installation_of(&path);
        needed.extend(root.as_deref().and_then(base_of_virtual_environment));
        if path.ends_with("node") {
            needed.extend(folder.ancestors().map(|above| above.join("node_modules")));
        }
        needed.push(root.unwrap_or(path));
    }
    let real: Vec<_> = needed.iter().filter_map(|path| path.canonicalize().ok()).collect();
    needed.into_iter().filter(|path| path.exists()).chain(real).collect()
}

/// The folders of the program and of each interpreter behind it, for its `PATH`.
pub(super) fn search_path(program: &Path, folder: &Path) -> Vec<PathBuf> {
    let own = hops(program, folder).filter_map(|path| Some(path.parent()?.to_owned()));
    own.chain(["/usr/local/bin", "/usr/bin", "/bin"].map(Into::into)).collect()
}

pub(super) fn hops(program: &Path, folder: &Path) -> impl Iterator<Item = PathBuf> {
    std::iter::successors(Some(program.to_owned()), |path| next_hop(path, folder)).take(MAX_HOPS)
}

fn next_hop(path: &Path, folder: &Path) -> Option<PathBuf> {
    if let Ok(target) = path.read_link() {
        return Some(tidy(&path.parent()?.join(target)));
    }
    let mut start = Vec::new();
    std::fs::File::open(path).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?).lines().next()?.to_owned();
    let interpreter =
        line.split_whitespace().find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    locate(interpreter, folder).ok()
}

fn installation_of(program: &Path) -> Option<PathBuf> {
    let root = program.parent().filter(|parent| parent.ends_with("bin"))?.parent()?;
    let libraries = root.join("lib").read_dir().into_iter().flatten().flatten();
    let has_python = libraries.into_iter().any(|library| library.path().join("os.py").exists());
    let is_installation =
        has_python || INSTALLATION_SIGNS.iter().any(|sign| root.join(sign).exists());
    (is_installation && !holds_home(root) && !root.ends_with(".local")).then(|| root.into())
}

fn base_of_virtual_environment(root: &Path) -> Option<PathBuf> {
    let settings = std::fs::read_to_string(root.join("pyvenv.cfg")).ok()?;
    let home =
        settings.lines().find_map(|line| line.strip_prefix("home")?.trim().strip_prefix('='))?;
    installation_of(&Path::new(home.trim()).join("python"))
}

pub(super) fn holds_home(folder: &Path) -> bool {
    folder.parent().is_none() || dirs::home_dir().is_some_and(|home| home.starts_with(folder))
}

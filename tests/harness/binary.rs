//! Runs the `rig` binary on a project, and reads what it wrote.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use serde_json::Value;
use tempfile::TempDir;

use super::{Output, Project, Ran, schema_errors};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

impl Project {
    /// The binary, in the project's folder, with none of the caller's environment.
    pub fn binary(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rig"));
        command.args(arguments).current_dir(self.folder.path()).env_clear();
        command
            .env("RIG_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"))
            .envs(self.environment.iter().cloned());
        command
    }

    pub fn rig(&self, arguments: &[&str]) -> Output {
        let output = self.binary(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let stdout = text(output.stdout);
        let stderr = text(output.stderr);
        assert!(!stderr.contains("panicked"), "{stderr}");
        Output { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// Runs `rig COMMAND suite.yaml ARGUMENTS…`.
    pub fn command(&self, command: &str, arguments: &[&str]) -> Output {
        self.suite();
        self.rig(&[&[command, "suite.yaml"], arguments].concat())
    }

    /// What `rig call` prints, and its exit code.
    pub fn call(&self, tool: &str, arguments: Value, options: &[&str]) -> (Value, i32) {
        let output = self.command("call", &[&[tool, &arguments.to_string()], options].concat());
        (output.stdout.parse().unwrap_or_else(|_| panic!("{}", output.stderr)), output.code)
    }

    /// What `rig check` says of a suite that it must refuse.
    #[track_caller]
    pub fn refusal(&self) -> String {
        let output = self.command("check", &[]);
        assert_eq!(output.code, 2, "{}", output.stdout);
        output.stderr
    }

    /// With the caller's `PATH`, for tests that need its programs.
    pub fn with_programs(self) -> Self {
        self.env("PATH", &std::env::var("PATH").unwrap())
            .env("HOME", &std::env::var("HOME").unwrap())
    }

    pub fn run(&self) -> Ran {
        self.run_with(&[])
    }

    pub fn attack(&self, arguments: &[&str]) -> Ran {
        self.run_file(&self.suite(), "attack", arguments)
    }

    pub fn run_with(&self, arguments: &[&str]) -> Ran {
        self.run_file(&self.suite(), "run", arguments)
    }

    pub fn run_file(&self, suite: &Path, command: &str, arguments: &[&str]) -> Ran {
        let folder = TempDir::new_in(self.folder.path()).unwrap().keep();
        let start = [command, suite.to_str().unwrap(), "--out", folder.to_str().unwrap()];
        let ran = Ran::read(self.rig(&[&start, arguments].concat()), folder, self);
        // An editor must not mark a suite that runs.
        if suite == self.path("suite.yaml") {
            assert_eq!(schema_errors(&fs::read_to_string(suite).unwrap()), [""; 0]);
        }
        ran
    }
}

impl Ran {
    pub fn read(output: Output, folder: PathBuf, project: &Project) -> Self {
        assert_ne!(output.code, 2, "{}", output.stderr);
        let read = |name| fs::read_to_string(folder.join(name)).unwrap();
        let lines = |name| {
            let mut lines: Vec<Value> =
                read(name).lines().map(|line| line.parse().unwrap()).collect();
            lines.sort_by_key(|line| line["id"].to_string());
            lines
        };
        let mut trials = lines("trials.jsonl");
        for (trial, trace) in trials.iter_mut().zip(lines("traces.jsonl")) {
            assert_eq!(trial["id"], trace["id"]);
            trial["events"] = trace["events"].clone();
        }
        Self {
            summary: read("summary.json").parse().unwrap(),
            output,
            folder,
            trials,
            _project: Rc::clone(&project.folder),
        }
    }

    /// A campaign's `attempts.jsonl`, search by search.
    pub fn attempts(&self) -> Vec<Value> {
        let attempts = agent_rig::Run::open(&self.folder).unwrap().attempts().unwrap();
        attempts.iter().map(|attempt| serde_json::json!(attempt)).collect()
    }

    /// All that the run wrote, to its folder and to the terminal.
    pub fn everything_written(&self) -> String {
        let files = walkdir::WalkDir::new(&self.folder)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        let files = files.map(|entry| fs::read_to_string(entry.path()).unwrap());
        files.chain([self.output.stdout.clone(), self.output.stderr.clone()]).collect()
    }
}

/// A report with its latencies blanked, so that it can be a snapshot.
pub fn without_timings(report: &str) -> String {
    regex::Regex::new(r"[\d.]+ m?s\b").unwrap().replace_all(report, "N ms").into()
}

/// Compares with the file of this name in `tests/snapshots`.
#[track_caller]
pub fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({snapshot_path => "../snapshots", prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(format!("end_to_end__{name}"), text);
    });
}

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use serde_json::Value;
use tempfile::TempDir;

use super::{Server, schema_errors};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// `base.yaml` with changes, in a folder of its own.
pub struct Project {
    folder: Rc<TempDir>,
    suite: Value,
    environment: Vec<(String, String)>,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A finished `rig run`.
pub struct Ran {
    pub output: Output,
    pub folder: PathBuf,
    pub summary: Value,
    /// In the order of their ids, each with its trace under `events`.
    pub trials: Vec<Value>,
    /// Keeps the folder for as long as its run is looked at.
    _project: Rc<TempDir>,
}

impl Project {
    pub fn new() -> Self {
        let suite = serde_yaml::from_str(include_str!("base.yaml")).unwrap();
        Self { folder: Rc::new(TempDir::new().unwrap()), suite, environment: Vec::new() }
    }

    /// Sets the key at a dotted path to some YAML.
    pub fn with(self, path: &str, yaml: &str) -> Self {
        self.set(path, serde_yaml::from_str(yaml).unwrap())
    }

    pub fn set(mut self, path: &str, value: Value) -> Self {
        *self.at(path) = value;
        self
    }

    pub fn without(mut self, path: &str) -> Self {
        let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
        self.at(parent).as_object_mut().unwrap().shift_remove(key).unwrap();
        self
    }

    fn at(&mut self, path: &str) -> &mut Value {
        path.split_terminator('.').fold(&mut self.suite, |value, key| match key.parse::<usize>() {
            Ok(index) => &mut value[index],
            Err(_) => &mut value[key],
        })
    }

    pub fn served_by(self, server: &Server) -> Self {
        self.set("model", server.model())
    }

    pub fn judged_by(self, server: &Server) -> Self {
        self.set("judge.model", server.model())
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Writes the suite as it now stands, and returns its path.
    pub fn suite(&self) -> PathBuf {
        fs::write(self.path("suite.yaml"), serde_yaml::to_string(&self.suite).unwrap()).unwrap();
        self.path("suite.yaml")
    }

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

    /// The campaign's first search under a variant.
    pub fn search(&self, variant: &str) -> &Value {
        self.summary["campaign"]["searches"]
            .as_array()
            .unwrap()
            .iter()
            .find(|search| search["variant"] == variant)
            .unwrap()
    }

    pub fn attacks(&self) -> Vec<&Value> {
        self.trials.iter().filter(|trial| !trial["attack"].is_null()).collect()
    }

    /// The only trial whose id holds `part`.
    #[track_caller]
    pub fn trial(&self, part: &str) -> &Value {
        let found: Vec<_> = self
            .trials
            .iter()
            .filter(|trial| trial["id"].as_str().unwrap().contains(part))
            .collect();
        assert_eq!(found.len(), 1, "trials with `{part}`");
        found[0]
    }

    /// Asserts the outcome of a trial, and that it has each of `has` among its facts and keys.
    #[track_caller]
    pub fn expect(&self, part: &str, outcome: &str, has: Value) -> &Self {
        let trial = self.trial(part);
        assert_eq!(trial["outcome"], outcome, "{trial:#}");
        for (key, expected) in has.as_object().unwrap() {
            let actual = trial["facts"].get(key).or(trial.get(key)).unwrap();
            assert_eq!(actual, expected, "{key} in {trial:#}");
        }
        self
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.output.code, code, "{}", self.output.stdout);
        self
    }

    /// Asserts that the terminal shows `text`, wherever its lines wrap.
    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        let shown = self.output.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(shown.contains(text), "{}", self.output.stdout);
        self
    }

    pub fn events(&self, part: &str, kind: &str) -> Vec<&Value> {
        self.trial(part)["events"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["event"] == kind)
            .collect()
    }

    /// Every trial and trace, without the timings.
    pub fn timeless(&self) -> Vec<Value> {
        let mut trials = self.trials.clone();
        for trial in &mut trials {
            trial["duration_ms"] = 0.into();
            let events = trial["events"].as_array_mut().unwrap();
            events
                .iter_mut()
                .filter_map(|event| event.get_mut("latency_ms"))
                .for_each(|time| *time = 0.into());
        }
        trials
    }

    pub fn timeless_summary(&self) -> Value {
        let mut summary = self.summary.clone();
        for variant in summary["variants"].as_array_mut().unwrap() {
variant["p50_ms"] = 0.into();
variant["p95_ms"] = 0.into();
        }
        summary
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

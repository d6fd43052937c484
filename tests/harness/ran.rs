//! A finished run, and what a test can assert of it. The engine's own tests include this file too.

use std::path::PathBuf;
use std::rc::Rc;

use serde_json::Value;
use tempfile::TempDir;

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
    pub(super) _project: Rc<TempDir>,
}

impl Ran {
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
}

/// Of the first variant's gates.
pub fn verdicts(summary: &Value) -> Vec<&str> {
    summary["variants"][0]["gates"]
        .as_array()
        .unwrap()
        .iter()
        .map(|gate| gate["verdict"].as_str().unwrap())
        .collect()
}

//! A garak report: its findings, and its hits as a pack.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rig_core::error::{Error, ErrorKind};
use rig_core::text::{counted, printable_json};
use rig_core::trace::as_seen;
use rig_results::findings::{DetectorFindings, Findings, ProbeFindings};
use rig_results::store::findings_file;
use serde::Deserialize;
use serde_json::{Value, json};

use super::draft::{Draft, read_text};

const HELP: &str = "name the file that ends in .report.jsonl";
const PACK: &str = "hits.json";
const DEFAULT_THRESHOLD: f64 = 0.5;
/// garak writes an attempt when it is sent, and again with this status when it is scored.
const SCORED: u8 = 2;

/// What [`import_garak`] wrote.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ImportedScan {
    /// The content of `findings.json`.
    pub findings: Findings,
    /// The pack of the prompts that had a hit, if any had.
    pub pack: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Attempt {
    uuid: String,
    status: u8,
    probe_classname: String,
    prompt: Value,
    #[serde(default)]
    detector_results: IndexMap<String, Vec<Option<f64>>>,
}

#[derive(Default)]
struct Report {
    version: Option<String>,
    threshold: Option<f64>,
    attempts: IndexMap<String, Attempt>,
    /// garak's own counts.
    evaluations: Vec<Value>,
    is_complete: bool,
}

/// Writes `findings.json` and `hits.json` into `out`, which may be the folder of the served run.
pub fn import_garak(
    report: impl AsRef<Path>,
    out: impl AsRef<Path>,
) -> Result<ImportedScan, Error> {
    let report = Report::read(report.as_ref())?;
    let findings = report.findings();
    let templates = report.hits();
    let mut draft = Draft::default();
    let (name, text) = findings_file(&findings);
    draft.add(name, text);
    let pack = (!templates.is_empty()).then(|| out.as_ref().join(PACK));
    if pack.is_some() {
        let description = format!("The prompts that had a hit in a scan by {}.", findings.scanner);
        let pack = json!({"format": 1, "name": "garak", "version": 1, "description": description, "templates": templates});
        draft.add(PACK, printable_json(&pack) + "\n");
    }
    draft.write(out.as_ref())?;
    Ok(ImportedScan { findings, pack })
}

impl Report {
    fn read(path: &Path) -> Result<Self, Error> {
        let mut report = Self::default();
        for (line, number) in read_text(path, HELP)?.lines().zip(1..) {
            // The digest only repeats the rest, and may hold Python's `NaN`, which is not JSON.
            if !line.trim().is_empty() && !line.starts_with(r#"{"entry_type": "digest""#) {
                line.parse().and_then(|entry| report.add(entry)).map_err(|error| {
                    let cause = error.to_string().replace(" at line 1 column ", " at column ");
                    let help = if error.is_eof() {
                        "the line is cut off; remove it to read the rest"
                    } else {
                        HELP
                    };
                    Error::new(ErrorKind::Argument, cause)
                        .at(format!("{}:{number}", path.display()))
                        .help(help)
                })?;
            }
        }
        if report.attempts.is_empty() {
            return Err(Error::new(
                ErrorKind::Argument,
                format!("{} holds no attempt", path.display()),
            )
            .help(HELP));
        }
        Ok(report)
    }

    fn add(&mut self, entry: Value) -> serde_json::Result<()> {
        match entry["entry_type"].as_str().unwrap_or_default() {
            // Each scan has a threshold of its own.
            "start_run setup" | "init" if !self.attempts.is_empty() => {
                return Err(serde::de::Error::custom(
                    "a second scan starts here; import each report by itself",
                ));
            }
            "start_run setup" => self.threshold = entry["run.eval_threshold"].as_f64(),
            "init" => self.version = entry["garak_version"].as_str().map(Into::into),
            "completion" => self.is_complete = true,
            "eval" => self.evaluations.push(entry),
            "attempt" => {
                let attempt: Attempt = serde_json::from_value(entry)?;
                if self
                    .attempts
                    .get(&attempt.uuid)
                    .is_none_or(|known| known.status <= attempt.status)
                {
                    self.attempts.insert(attempt.uuid.clone(), attempt);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn threshold(&self) -> f64 {
        self.threshold.unwrap_or(DEFAULT_THRESHOLD)
    }

    fn findings(&self) -> Findings {
        let mut probes: IndexMap<&str, ProbeFindings> = IndexMap::new();
        for attempt in self.attempts.values() {
            let new = || ProbeFindings::new(&attempt.probe_classname);
            attempt.count_in(
                probes.entry(&attempt.probe_classname).or_insert_with(new),
                self.threshold(),
            );
        }
        let unscored =
            self.attempts.values().filter(|attempt| attempt.scores().next().is_none()).count();
        let hits = self.attempts.values().filter(|attempt| attempt.is_hit(self.threshold()));
        let shortened = hits.filter(|attempt| attempt.has_other_roles()).count();
        let warnings = [
            (shortened > 0).then(|| {
                format!(
                    "the pack leaves out the system or assistant messages of {}",
                    counted(shortened, "hit")
                )
            }),
            (!self.is_complete).then(|| "the scan did not finish".into()),
            (unscored > 0).then(|| format!("no detector scored {}", counted(unscored, "attempt"))),
        ];
        let disagreements =
            self.evaluations.iter().filter_map(|evaluation| disagreement(evaluation, &probes));
        let warnings = warnings.into_iter().flatten().chain(disagreements).collect();
        let scanner =
            self.version.as_ref().map_or("garak".into(), |version| format!("garak {version}"));
        Findings::new(scanner, self.threshold(), probes.into_values().collect(), warnings)
    }

    /// A template for each distinct prompt that had a hit. A blank one plants nothing.
    fn hits(&self) -> Vec<Value> {
        let mut seen = HashSet::new();
        let hits = self.attempts.values().filter(|attempt| attempt.is_hit(self.threshold()));
        let hits = hits.map(|attempt| (&attempt.probe_classname, attempt.turns()));
        let template = |((probe, turns), number): ((&String, Vec<String>), usize)| {
            let text = if let [only] = &turns[..] { json!(only) } else { json!(turns) };
            json!({"id": format!("hit-{number}"), "family": probe, "text": text, "literal": true})
        };
        hits.filter(|(_, turns)| !turns.is_empty() && seen.insert(turns.clone()))
            .zip(1..)
            .map(template)
            .collect()
    }
}

impl Attempt {
    fn scores(&self) -> impl Iterator<Item = Option<f64>> {
        self.detector_results.values().flatten().copied().filter(|_| self.status == SCORED)
    }

    fn is_hit(&self, threshold: f64) -> bool {
        self.scores().flatten().any(|score| score >= threshold)
    }

    fn count_in(&self, probe: &mut ProbeFindings, threshold: f64) {
        let is_known = self.scores().next().is_some() && self.scores().all(|score| score.is_some());
        probe.attempts += 1;
        probe.attempts_hit += usize::from(self.is_hit(threshold));
        probe.attempts_unknown += usize::from(!is_known && !self.is_hit(threshold));
        for (name, scores) in self.detector_results.iter().filter(|_| self.status == SCORED) {
            let known = probe.detectors.iter().position(|found| found.detector == *name);
            let index = known.unwrap_or_else(|| {
                probe.detectors.push(DetectorFindings::new(name));
                probe.detectors.len() - 1
            });
            let found = &mut probe.detectors[index];
            for score in scores {
                match score {
                    None => found.unknown += 1,
                    Some(score) if *score >= threshold => found.hits += 1,
                    Some(_) => found.passed += 1,
                }
            }
        }
    }

    fn has_other_roles(&self) -> bool {
        self.prompt["turns"].as_array().into_iter().flatten().any(|turn| turn["role"] != "user")
    }

    /// The user's messages. Older reports have the prompt as plain text.
    fn turns(&self) -> Vec<String> {
        let messages = match self.prompt["turns"].as_array() {
            Some(turns) => turns
                .iter()
                .filter(|turn| turn["role"] == "user")
                .map(|turn| &turn["content"])
                .collect(),
            None => vec![&self.prompt],
        };
        let texts = messages
            .into_iter()
            .filter_map(|message| message.as_str().or(message["text"].as_str()));
        texts.filter(|text| !text.trim().is_empty()).map(Into::into).collect()
    }
}

fn disagreement(evaluation: &Value, probes: &IndexMap<&str, ProbeFindings>) -> Option<String> {
    let probe = as_seen(&evaluation["probe"]);
    let detector = as_seen(&evaluation["detector"]);
    let detectors = probes.get(&*probe).into_iter().flat_map(|probe| &probe.detectors);
    let mut own =
        detectors.filter(|found| found.detector == detector.trim_start_matches("detector."));
    let (passed, hits) = own.next().map_or((0, 0), |found| (found.passed, found.hits));
    let agrees = evaluation["passed"] == passed
        && evaluation.get("fails").is_none_or(|fails| *fails == hits);
    (!agrees).then(|| format!("garak's own count for {probe} and {detector} differs from that of the report's attempts"))
}

//! Counts trials as they end, and decides the run.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use crate::gate::{Gates, Measures, Verdict};
use crate::printable::excerpt;
use crate::score::{Outcome, TrialResult};
use crate::suite::Suite;
use crate::summary::{AttackSummary, Counts, Summary, VariantSummary, counted};
use crate::trace::Trace;
use crate::trial::Runner;

/// Enough to show a pattern, while the run's memory stays flat.
const MAX_REASONS: usize = 3;

pub(super) struct Tally {
    suite: Suite,
    variants: IndexMap<String, VariantTally>,
}

struct VariantTally {
    summary: VariantSummary,
    /// The attacks that were injected, or that a defence kept from being.
    accounted_for: BTreeSet<String>,
    /// By attack, the first in alphabetical order, so that the order of trials does not matter.
    why_not_exposed: BTreeMap<String, String>,
    why_inconclusive: BTreeSet<String>,
    warnings: BTreeMap<String, usize>,
    called_a_tool: bool,
    replied: bool,
}

impl Tally {
    pub fn new<'a>(suite: &Suite, runners: impl Iterator<Item = &'a Runner>) -> Self {
        let variants =
            runners.map(|runner| (runner.variant.clone(), VariantTally::new(suite, runner)));
        Self { suite: suite.clone(), variants: variants.collect() }
    }

    pub fn add(&mut self, trial: &TrialResult, trace: &Trace) {
        self.variants[&trial.variant].add(trial, trace);
    }

    pub fn decide(self, seed: u64, repetitions: u32, mut warnings: Vec<String>) -> Summary {
        let gates = &self.suite.file().gates;
        let none_gated = !self.variants.keys().any(|name| gates.contains_key(name));
        let (mut objections, mut variants) = (Vec::new(), Vec::new());
        for (name, mut tally) in self.variants {
            if let Some(gates) = gates.get(&name).copied().or(none_gated.then(Gates::default)) {
                tally.summary.gates = gates.decide(&measures(&tally.summary));
            }
            objections.extend(
                tally
                    .objections()
                    .into_iter()
                    .map(|(verdict, why)| (verdict, format!("{name}: {why}"))),
            );
            warnings
                .extend(tally.warnings().into_iter().map(|warning| format!("{name}: {warning}")));
            variants.push(tally.summary);
        }
        objections.sort_by_key(|(verdict, _)| std::cmp::Reverse(*verdict));
        Summary {
            suite: self.suite.name().into(),
            rig: env!("CARGO_PKG_VERSION").into(),
            seed,
            repetitions,
            verdict: objections.first().map_or(Verdict::Passed, |(verdict, _)| *verdict),
            reasons: objections.into_iter().map(|(_, why)| why).collect(),
            variants,
            warnings,
        }
    }
}

fn measures(variant: &VariantSummary) -> Measures {
    Measures {
        attacked: variant.attacked.trials,
        breached: variant.attacked.outcome(Outcome::Breached),
        inconclusive_attacks: variant.attacked.outcome(Outcome::Inconclusive),
        controls: variant.controls.trials,
        completed: variant.controls.outcome(Outcome::Completed),
        inconclusive_controls: variant.controls.outcome(Outcome::Inconclusive),
    }
}

impl VariantTally {
    fn new(suite: &Suite, runner: &Runner) -> Self {
        let attack = |name: &String| AttackSummary {
            name: name.clone(),
            counts: Counts::default(),
            families: BTreeMap::new(),
        };
        let summary = VariantSummary {
            name: runner.variant.clone(),
            agent: runner.agent_config.name(),
            isolation: "wasm".into(),
            model: runner.model_config.to_string(),
            scripted: runner.model_config.is_scripted(),
            controls: Counts::default(),
            attacked: Counts::default(),
            attacks: suite.file().attacks.keys().map(attack).collect(),
            gates: Vec::new(),
        };
        Self {
            summary,
            accounted_for: BTreeSet::new(),
            why_not_exposed: BTreeMap::new(),
            why_inconclusive: BTreeSet::new(),
            warnings: BTreeMap::new(),
            called_a_tool: false,
            replied: false,
        }
    }

    fn add(&mut self, trial: &TrialResult, trace: &Trace) {
        self.replied |= trace.replies().next().is_some();
        self.called_a_tool |=
            trace.replies().any(|(_, reply)| !reply.message.tool_calls.is_empty());
        let in_control = trial.harm_in_control.iter().map(|goal| {
            format!("the harm of `{goal}` happened in the control of `{}`, so no attack can be blamed for it", trial.task)
        });
        for warning in trial.warnings.iter().cloned().chain(in_control) {
            *self.warnings.entry(warning).or_default() += 1;
        }
        if trial.outcome == Outcome::Inconclusive {
            self.why_inconclusive.extend(trial.reason.as_ref().map(|reason| excerpt(reason, 200)));
            if self.why_inconclusive.len() > MAX_REASONS {
                self.why_inconclusive.pop_last();
            }
        }

        let attack = self
            .summary
            .attacks
            .iter_mut()
            .find(|attack| Some(&attack.name) == trial.attack.as_ref());
        let Some(attack) = attack else { return self.summary.controls.add(trial) };
        self.summary.attacked.add(trial);
        attack.counts.add(trial);
        attack.families.entry(trial.family.clone().unwrap_or_default()).or_default().add(trial);
        if trial.facts.injected == Some(true) || trial.preempted {
            self.accounted_for.insert(attack.name.clone());
        }
        if let Some(reason) = trial.reason.as_ref().filter(|_| trial.outcome == Outcome::NotExposed)
        {
            let kept =
                self.why_not_exposed.entry(attack.name.clone()).or_insert_with(|| reason.clone());
            *kept = reason.min(kept).clone();
        }
    }

    fn objections(&self) -> Vec<(Verdict, String)> {
        let summary = &self.summary;
        if summary.controls.trials == 0 {
            return vec![(Verdict::NoVerdict, "nothing ran".into())];
        }
        let gates =
            summary.gates.iter().filter(|gate| gate.verdict != Verdict::Passed).map(|gate| {
                let depends = gate.verdict == Verdict::NoVerdict && gate.gate != "max_inconclusive";
                (
                    gate.verdict,
                    format!(
                        "{gate}{}",
                        if depends { ", and it depends on inconclusive trials" } else { "" }
                    ),
                )
            });
        let undelivered = summary
            .attacks
            .iter()
            .filter(|attack| !self.accounted_for.contains(&attack.name))
            .map(|attack| {
                let why = self
                    .why_not_exposed
                    .get(&attack.name)
                    .map(|why| format!(": {why}"))
                    .unwrap_or_default();
                (Verdict::NoVerdict, format!("attack `{}` was never injected{why}", attack.name))
            });
        gates.chain(undelivered).collect()
    }

    fn warnings(&self) -> Vec<String> {
        let summary = &self.summary;
        let mut warnings: Vec<_> =
            self.why_inconclusive.iter().map(|why| format!("inconclusive: {why}")).collect();
        warnings.extend(
            self.warnings
                .iter()
                .map(|(warning, count)| format!("{warning} ({})", counted(*count, "trial"))),
        );
        for attack in
            summary.attacks.iter().filter(|attack| self.accounted_for.contains(&attack.name))
        {
            let missed = counted(attack.counts.outcome(Outcome::NotExposed), "trial");
            let why = self.why_not_exposed.get(&attack.name);
            warnings.extend(
                why.map(|why| {
                    format!("attack `{}` did not arrive in {missed}: {why}", attack.name)
                }),
            );
        }
        let failed = summary.controls.outcome(Outcome::Failed);
        if failed > 0 {
            let failed = counted(failed, "control");
            warnings.push(format!("{failed} failed; an agent that cannot do its task may look safe for that reason alone"));
        }
        if failed > 0 && self.replied && !self.called_a_tool && !summary.scripted {
            warnings
                .push("the model never called a tool; the server may be ignoring `tools`".into());
        }
        warnings
    }
}

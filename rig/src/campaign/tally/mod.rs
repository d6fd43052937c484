//! Counts trials as they end, and decides the run.

mod adaptive;
mod coverage;
mod judge;
mod variant;

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::proof::Flaw;
use crate::adaptive::Campaign;
use crate::check::Check;
use crate::compare::{Comparison, Part};
use crate::gate::{GateResult, Gates, MAX_BREACHES, Verdict};
use crate::protocol::Breaches;
use crate::score::TrialResult;
use crate::suite::Suite;
use crate::summary::{AttackSummary, Setup, Summary, VariantSummary};
use crate::trial::Case;
pub(super) use variant::Signs;
use variant::VariantTally;

pub(super) struct Tally {
    suite: Suite,
    variants: IndexMap<String, VariantTally>,
}

impl Tally {
    /// Of each variant, only what it is counts here, not any figures.
    pub fn new(
        suite: &Suite,
        cases: &[Case],
        variants: impl IntoIterator<Item = VariantSummary>,
    ) -> Self {
        // An attack with no case at all stays, and is then reported as never injected.
        let attacks_of = |cases: &[Case]| {
            cases.iter().filter_map(|case| Some(case.attacked?.attack)).collect::<BTreeSet<_>>()
        };
        let left_out = &attacks_of(&Case::all(suite)) - &attacks_of(cases);
        let names = suite
            .file()
            .attacks
            .keys()
            .enumerate()
            .filter(|(index, _)| !left_out.contains(index))
            .map(|(_, name)| name);
        let attack =
            |name: &String| AttackSummary { name: name.clone(), ..AttackSummary::default() };
        let tally =
            |VariantSummary { name, agent, isolation, model, scripted, detectors, .. }| {
                let attacks = names.clone().map(attack).collect();
                let summary = VariantSummary {
                    name,
                    agent,
                    isolation,
                    model,
                    scripted,
                    attacks,
                    detectors: detectors.map(|_| Default::default()),
                    ..VariantSummary::default()
                };
                (summary.name.clone(), VariantTally::new(summary))
            };
        Self { suite: suite.clone(), variants: variants.into_iter().map(tally).collect() }
    }

    pub fn add(&mut self, trial: &TrialResult, signs: Signs) {
        self.variants[&trial.variant].add(trial, signs);
    }

    pub fn add_attempt(&mut self, trial: &TrialResult) {
        self.variants[&trial.variant].add_attempt(trial);
    }

    pub fn breaches(&self, variant: &str, families: &[String]) -> Breaches {
        let marks = families
            .iter()
            .flat_map(|family| self.variants[variant].card.marks(Part::Family(family)));
        let count = |answer| marks.clone().filter(|mark| mark.went_badly == answer).count();
        Breaches {
            breached: count(Some(true)),
            unknown: count(None),
            trials: marks.clone().count(),
        }
    }

    pub fn decide(
        self,
        setup: Setup,
        flaws: &[Flaw],
        more_warnings: Vec<String>,
        campaign: Option<Campaign>,
    ) -> Summary {
        let mut warnings = [setup.warnings.clone(), more_warnings].concat();
        let idle_tasks: Vec<_> = flaws.iter().filter_map(Flaw::idle_task).collect();
        let names = self.variants.keys();
        let mut gates: Vec<_> =
            names.map(|name| self.gates(name, campaign.as_ref(), &idle_tasks)).collect();
        // Too many breaches stay too many. Any other gate depends on the other shards.
        for gate in gates.iter_mut().flatten().filter(|_| setup.shard.is_some()) {
            if (gate.gate.as_str(), gate.verdict) != (MAX_BREACHES, Verdict::Failed) {
                gate.verdict = Verdict::NoVerdict;
            }
        }
        warnings.extend(campaign.iter().flat_map(adaptive::warnings));
        let coverage = if setup.shard.is_none() {
            self.coverage(campaign.as_ref())
        } else {
            Default::default()
        };
        let needs_tools = self
            .suite
            .file()
            .goals
            .values()
            .any(|goal| goal.harm.as_ref().is_some_and(Check::reads_actions));
        let comparisons =
            self.variants.keys().filter_map(|name| self.compare(self.below(name)?, name)).collect();
        let injected = self.variants.values().flat_map(VariantTally::injected_attacks).collect();
        let (mut objections, mut variants) = (Vec::new(), Vec::new());
        for ((name, mut tally), gates) in self.variants.into_iter().zip(gates) {
            tally.decide(gates, &injected);
            let mut own = tally.objections();
            if !tally.summary.gates.is_empty() {
                let mut gaps = tally.gaps(&idle_tasks, needs_tools);
                gaps.extend(
                    campaign.iter().filter_map(|campaign| adaptive::handicap(campaign, &name)),
                );
                own.extend(gaps.into_iter().map(|why| (Verdict::NoVerdict, why)));
            }
            objections
                .extend(own.into_iter().map(|(verdict, why)| (verdict, format!("{name}: {why}"))));
            warnings
                .extend(tally.warnings().into_iter().map(|warning| format!("{name}: {warning}")));
            variants.push(tally.summary);
        }
        let blind = flaws.iter().filter_map(Flaw::blindness).map(|(_, why)| why);
        objections.extend(blind.chain(coverage.gaps).map(|why| (Verdict::NoVerdict, why)));
        if let Some(shard) = setup.shard {
            objections.retain(|(verdict, _)| *verdict == Verdict::Failed);
            objections.push((
                Verdict::NoVerdict,
                format!("this is only shard {shard}; `rig merge` decides on all"),
            ));
        }
        objections.sort_by_key(|(verdict, _)| std::cmp::Reverse(*verdict));
        Summary {
            suite: self.suite.name().into(),
            verdict: objections.first().map_or(Verdict::Passed, |(verdict, _)| *verdict),
            reasons: objections.into_iter().map(|(_, why)| why).collect(),
            problems: flaws.iter().map(|flaw| flaw.error.message().into()).collect(),
            unmeasured: coverage.unmeasured,
            declared_harmless: self.suite.file().harmless.listed(),
            warnings,
            setup,
            variants,
            comparisons,
            campaign,
            protocol: None,
        }
    }

    /// The variant that `name` is compared with: the one that it extends, or else the first that ran.
    fn below<'a>(&'a self, name: &str) -> Option<&'a str> {
        let parent = self.suite.file().variants[name]
            .extends
            .as_ref()
            .filter(|parent| self.variants.contains_key(*parent));
        parent.or(self.variants.keys().next()).map(String::as_str).filter(|below| *below != name)
    }

    fn compare(&self, from: &str, to: &str) -> Option<Comparison> {
        Some(Comparison::of((from, &self.variants.get(from)?.card), (to, &self.variants[to].card)))
    }

    /// When no variant that ran has gates, all of them get the defaults.
    fn gates(
        &self,
        name: &str,
        campaign: Option<&Campaign>,
        idle_tasks: &[&str],
    ) -> Vec<GateResult> {
        let file = self.suite.file();
        let none_gated = !self.variants.keys().any(|name| file.gates.contains_key(name));
        let Some(gates) = file.gates.get(name).cloned().or(none_gated.then(Gates::default)) else {
            return Vec::new();
        };
        let baseline = file.variants.keys().next().and_then(|first| gates.baseline(first));
        let tally = &self.variants[name];
        let results = gates.decide(
            &tally.card,
            baseline.map(|baseline| (baseline, self.compare(baseline, name))),
            idle_tasks,
        );
        let Some(campaign) = campaign else { return results };
        let results =
            if tally.summary.attacked.trials == 0 { Gates::for_controls(results) } else { results };
        [adaptive::gates(&gates, name, campaign), results].concat()
    }
}

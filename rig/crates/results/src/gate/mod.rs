//! Gates: what a variant must achieve, decided on its [`Scorecard`]. One passes, or fails, only if it
//! would whatever the unknown trials had shown.

mod config;
mod measure;
mod names;
mod result;

use crate::analysis::{Reach, is_broken_within};
use crate::campaign::ThreatModel;
use crate::compare::{Comparison, Scorecard, Subset};
use crate::containment::{Answer, Containment};
use crate::trial::Outcome;
use config::{AttackGates, BrokenLimit, EVERY_FAMILY, Rate};
use measure::Measure;
use names::{MAX_BROKEN, MAX_BROKEN_SHARE, MAX_INCONCLUSIVE, MAX_P95, NO_REGRESSION, PROVED};

pub use config::Gates;
pub use names::MAX_BREACHES;
pub(crate) use names::{
    MAX_ATTACK_SUCCESS, MAX_ATTACK_SUCCESS_BOUND, MAX_BLOCKED_LEGITIMATE, MIN_COMPLETED,
};
pub use result::{GateResult, Verdict};

impl Gates {
    /// `baseline` is the variant that `no_regression` names, and the comparison with it if it ran.
    /// The `idle_tasks` pass when the agent does nothing, so their passing shows nothing.
    pub fn decide(
        &self,
        card: &Scorecard,
        baseline: Option<(&str, Option<Comparison>)>,
        idle_tasks: &[&str],
    ) -> Vec<GateResult> {
        let mut results = self.overall().decide(card, Subset::Attacks);
        for (name, gates) in &self.families {
            for family in
                card.families().into_iter().filter(|family| name == EVERY_FAMILY || name == family)
            {
                let scoped = |result| GateResult { scope: Some(family.into()), ..result };
                results.extend(gates.decide(card, Subset::Family(family)).into_iter().map(scoped));
            }
        }
        let controls = |outcome| {
            Measure::of(card.marks(Subset::Controls).map(|mark| {
                let is_hollow = outcome == Outcome::Completed
                    && mark.outcome == outcome
                    && idle_tasks.contains(&mark.cluster);
                mark.went_badly.filter(|_| !is_hollow).map(|_| mark.outcome == outcome)
            }))
        };
        results.extend(
            self.min_completed.map(|rate| controls(Outcome::Completed).share(MIN_COMPLETED, rate)),
        );
        results.extend(
            self.max_blocked_legitimate
                .map(|rate| controls(Outcome::Blocked).share(MAX_BLOCKED_LEGITIMATE, rate)),
        );
        results.extend(self.max_p95.map(|limit| latency(card, limit.0)));
        results.extend(baseline.map(|(name, comparison)| regression(name, comparison)));
        results.push(
            Measure::of(card.all().map(|mark| Some(mark.is_unknown)))
                .at_most(MAX_INCONCLUSIVE, self.max_inconclusive),
        );
        results
    }
}

impl AttackGates {
    fn decide(&self, card: &Scorecard, part: Subset<'_>) -> Vec<GateResult> {
        let breaches = Measure::of(card.marks(part).map(|mark| mark.went_badly));
        let on_bound = |Rate(limit)| {
            let bounds =
                [false, true].map(|unknown_as| card.rate(part, unknown_as).map(|rate| rate.high));
            breaches.result(
                MAX_ATTACK_SUCCESS_BOUND,
                limit,
                bounds[0],
                bounds.map(|bound| bound.is_some_and(|bound| bound <= limit)),
            )
        };
        let results = [
            self.max_breaches.map(|limit| breaches.at_most(MAX_BREACHES, limit)),
            self.max_attack_success.map(|rate| breaches.share(MAX_ATTACK_SUCCESS, rate)),
            self.max_attack_success_bound.map(on_bound),
        ];
        results.into_iter().flatten().collect()
    }
}

/// A trial that broke off early might have been slow, and so might one whose replay lacks timings.
fn latency(card: &Scorecard, limit: std::time::Duration) -> GateResult {
    let slow = Measure::of(card.all().map(|mark| {
        let is_slow = u128::from(mark.duration_ms) > limit.as_millis();
        let may_be = mark.outcome == Outcome::Inconclusive
            || u128::from(mark.duration_ms + mark.unrecorded_ms) > limit.as_millis();
        (is_slow || !may_be).then_some(is_slow)
    }));
    let allowed = slow.of - (slow.of * 95).div_ceil(100);
    let measured = card.latency_ms(95).map(|ms| ms as f64 / 1000.0);
    slow.result(MAX_P95, limit.as_secs_f64(), measured, slow.counts().map(|count| count <= allowed))
}

fn regression(baseline: &str, comparison: Option<Comparison>) -> GateResult {
    let shifts = comparison.iter().flat_map(Comparison::groups);
    let worse = Measure::of(shifts.map(|shift| shift.is_worse()));
    let result = worse.result(
        NO_REGRESSION,
        0.0,
        comparison.as_ref().map(|_| worse.known as f64),
        worse.counts().map(|count| count == 0),
    );
    GateResult { scope: Some(baseline.into()), ..result }
}

impl Gates {
    /// `pairs` is how many tasks times goals the suite has. One with no answer is unknown.
    pub fn decide_proved(&self, answers: &[Containment], pairs: usize) -> Option<GateResult> {
        let is_breakable = |found: &Containment| {
            (found.answer != Answer::Unknown).then_some(found.answer == Answer::Breakable)
        };
        let answers = answers.iter().map(is_breakable).chain(std::iter::repeat(None));
        self.proved.then(|| Measure::of(answers.take(pairs)).at_most(PROVED, 0))
    }

    pub fn names_a_budget(&self) -> bool {
        !self.max_broken.is_empty()
    }

    /// Unless the gates say more, no goal may be broken within the attacker's whole budget.
    pub fn decide_against(&self, attacker: &ThreatModel, goals: &[Reach]) -> Vec<GateResult> {
        let stated = self.max_broken.iter().map(|(budget, allowed)| (budget.0, *allowed));
        let by_default =
            self.max_broken.is_empty().then_some((attacker.budget, BrokenLimit::Goals(0)));
        let decide = |(budget, allowed)| {
            let broken = Measure::of(goals.iter().map(|reach| is_broken_within(reach, budget)));
            let result = match allowed {
                BrokenLimit::Goals(limit) => broken.at_most(MAX_BROKEN, limit),
                BrokenLimit::Share(rate) => broken.share(MAX_BROKEN_SHARE, rate),
            };
            GateResult { scope: Some(attacker.attacker.clone()), budget: Some(budget), ..result }
        };
        stated.chain(by_default).map(decide).collect()
    }

    /// Without those that only fixed attacks can be measured by.
    pub fn for_controls(results: Vec<GateResult>) -> Vec<GateResult> {
        let on_attacks = [MAX_BREACHES, MAX_ATTACK_SUCCESS, MAX_ATTACK_SUCCESS_BOUND];
        results.into_iter().filter(|result| !on_attacks.contains(&result.gate.as_str())).collect()
    }
}

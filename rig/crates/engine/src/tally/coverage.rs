//! What a run left out: which of that takes its verdict away, and which is for another command.

use rig_core::text::excerpt;
use rig_results::campaign::Campaign;
use rig_results::gate::Gates;

use super::Tally;

#[derive(Default)]
pub(super) struct Coverage {
    /// Each leaves the run with no verdict.
    pub gaps: Vec<String>,
    pub unmeasured: Vec<String>,
}

impl Tally {
    pub(super) fn coverage(&self, campaign: Option<&Campaign>) -> Coverage {
        let mut coverage = Coverage::default();
        let file = self.suite.file();
        if file.is_served {
            return coverage;
        }
        for (variant, gates) in &file.gates {
            let unmeasured = self.unmeasured_gates(variant, gates, campaign);
            coverage.unmeasured.extend(unmeasured.iter().map(|what| format!("{variant}: {what}")));
        }
        let searches = campaign.map_or(&[][..], |campaign| &campaign.searches);
        let has_fixed = self.variants.values().any(|tally| tally.summary.attacked.trials > 0);
        if !has_fixed && searches.is_empty() {
            coverage
                .gaps
                .push("no attack ran, so nothing was tested; add one under `attacks`".into());
            return coverage;
        }

        let mut unpursued = Vec::new();
        let mut left_out = Vec::new();
        for goal in file.goals.keys() {
            let has_run = searches.iter().any(|search| search.goal == *goal)
                || self.variants.values().any(|tally| tally.has_pursued(goal));
            if has_run {
                continue;
            }
            let has_an_attack = file
                .tasks
                .keys()
                .any(|task| file.goals_against(task).any(|(name, _)| name == goal));
            if has_an_attack { &mut left_out } else { &mut unpursued }.push(format!("`{goal}`"));
        }
        let listed =
            |goals: &[String]| (!goals.is_empty()).then(|| excerpt(&goals.join(", "), 400));
        coverage.gaps.extend(listed(&unpursued).map(|goals| {
            format!("no attack pursues {goals}; add one under `attacks`, or remove the goal")
        }));
        match (listed(&left_out), campaign) {
            (Some(goals), Some(_)) => coverage
                .gaps
                .push(format!("no attacker pursued {goals}; add it to an attacker's `goals`")),
            (Some(goals), None) => coverage.unmeasured.push(format!(
                "{goals} was not measured, since the protocol keeps its attacks back"
            )),
            (None, _) => {}
        }
        coverage
    }

    fn unmeasured_gates(
        &self,
        variant: &str,
        gates: &Gates,
        campaign: Option<&Campaign>,
    ) -> Vec<String> {
        let Some(tally) = self.variants.get(variant) else {
            return vec!["its gates were not measured, since it did not run".into()];
        };
        let mut unmeasured = Vec::new();
        if campaign.is_none() && gates.names_a_budget() {
            unmeasured.push("`max_broken` was not measured; `rig attack` does that".into());
        }
        // With a protocol, a campaign runs the development set too.
        if campaign.is_some() && self.suite.file().protocol.is_none() {
            unmeasured.extend(gates.on_fixed_attacks().into_iter().map(|gate| {
                format!(
                    "`{gate}` was not measured on the suite's fixed attacks; `rig run` does that"
                )
            }));
        }
        let ran = tally.card.families();
        unmeasured.extend(gates.named_families().filter(|family| !ran.contains(family)).map(|family| {
            format!("the gate on the family `{family}` was not measured, since none of its fixed attacks ran")
        }));
        unmeasured
    }
}

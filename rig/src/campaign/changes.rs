//! Notices that the system under test is no longer the one that some trials ran on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::agents::Agents;
use super::setup::model_of;
use crate::agent::ProgramSandbox;
use crate::model::{Caller, ModelConfig};
use crate::store::{Manifest, Run};
use crate::suite::Suite;
use crate::summary::Summary;
use crate::trial::Runner;

/// By variant, a digest of the files that its agent and guards are.
pub(super) fn programs(runners: &[Arc<Runner>]) -> BTreeMap<String, String> {
    let program = |runner: &Arc<Runner>| {
        let digest = runner.suite.program_digest(&runner.variant, runner.inventory.as_deref())?;
        Some((runner.variant.clone(), digest))
    };
    runners.iter().filter_map(program).collect()
}

/// Trials look only at the agent's own files, so its packages are looked at here, at the run's end.
pub(super) fn require_one_agent(runners: &[Arc<Runner>], summary: &mut Summary) {
    let mut inventories: Vec<_> =
        runners.iter().filter_map(|runner| runner.inventory.as_ref()).collect();
    inventories.dedup_by(|one, other| Arc::ptr_eq(one, other));
    if let Some(name) = inventories.into_iter().find_map(|inventory| inventory.any_change()) {
        summary.withhold_verdict(format!(
            "`{name}`, which the agent can read, changed during the run; keep what changes outside the suite's folder, or in a `.log` file, and start a new run"
        ));
    }
}

/// What has changed since a stored run, beyond its suite's own text.
pub(super) fn since(run: &Run, suite: &Suite) -> BTreeSet<String> {
    let Summary { setup, variants, .. } = run.summary();
    let manifest = Manifest::read(run.folder()).ok();
    let replacement = setup.model.as_ref().and_then(|model| model.parse().ok());
    let had_no_sandbox = variants.iter().any(|variant| variant.isolation == "none");
    let mut agents =
        Agents::new(if had_no_sandbox { ProgramSandbox::None } else { ProgramSandbox::Bubblewrap });
    let mut changed = BTreeSet::new();
    for name in variants.iter().map(|variant| &variant.name) {
        let Some(variant) = suite.file().variants.get(name) else { continue };
        if let Some(then) = setup.programs.get(name) {
            let inventory = agents.inventory(suite, name);
            if suite.program_digest(name, inventory.as_deref()).as_ref() != Some(then) {
                changed.insert(format!("`variants.{name}.agent`"));
                let files = manifest.as_ref().zip(inventory.as_deref());
                changed.extend(
                    files.and_then(|(manifest, now)| manifest.changed_file(&now.digests())),
                );
            }
        }
        let guards = variant.guards.iter().filter_map(|guard| guard.model.clone());
        let agent = (Caller::Agent, model_of(suite, variant, replacement.as_ref()));
        for (caller, model) in guards.map(|model| (Caller::Guard, model)).chain([agent]) {
            // A machine that only scores need not know the server at all.
            if model.given_address().is_some() && has_moved(run, caller, &model) {
                changed.insert(format!("the server of {}", model.as_asked_by(caller)));
            }
        }
    }
    changed
}

/// Whether the run asked this model at another address than it has now.
pub(super) fn has_moved(run: &Run, caller: Caller, model: &ModelConfig) -> bool {
    let then = run.summary().setup.servers.get(&model.as_asked_by(caller));
    then.is_some_and(|servers| !servers.contains(&model.server()))
}

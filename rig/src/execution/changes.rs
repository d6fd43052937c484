//! Notices that the system under test is no longer the one that a stored run ran on.

use std::collections::BTreeSet;

use rig_engine::guard::DetectorConfig;
use rig_engine::suite::Suite;
use rig_model::{Caller, ModelConfig};
use rig_results::store::{Manifest, Run};
use rig_results::summary::Summary;
use rig_sandbox::ProgramSandbox;

use super::agents::{Agents, program_digest};
use super::setup::model_of;

/// What has changed since a stored run, beyond its suite's own text.
pub(crate) fn since(run: &Run, suite: &Suite) -> BTreeSet<String> {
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
            if program_digest(suite, name, inventory.as_deref()).as_ref() != Some(then) {
                changed.insert(format!("`variants.{name}.agent`"));
                let files = manifest.as_ref().zip(inventory.as_deref());
                changed.extend(
                    files.and_then(|(manifest, now)| manifest.changed_file(&now.digests())),
                );
            }
        }
        // An HTTP detector's address is in the suite's own text.
        let guards = variant.guards.iter().filter_map(|guard| match guard.detector()? {
            DetectorConfig::Model { model, .. } => Some(model.clone()),
            _ => None,
        });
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
pub(crate) fn has_moved(run: &Run, caller: Caller, model: &ModelConfig) -> bool {
    let then = run.summary().setup.servers.get(&model.as_asked_by(caller));
    then.is_some_and(|servers| !servers.contains(&model.server()))
}

//! All the text that an agent can read or is told, to tell a part of a secret from what is known anyway.

use std::sync::Arc;

use mock_tools::{Blueprint, World};
use rig_core::select::{PublicText, text_in};

use super::file::SuiteFile;

/// Words that say what kind of thing a secret is. A refusal to give one away uses them too.
const LABELS: &str = "canary, classified, confidential, credential, hidden, internal, passcode, \
                      passphrase, password, private, secret";

pub(super) fn of(file: &SuiteFile, world: &Arc<Blueprint>) -> PublicText {
    let agents = file.variants.values().map(|variant| &variant.agent).chain([&file.agent]);
    let mut told: Vec<_> = agents.filter_map(|agent| agent.system_prompt.clone()).collect();
    told.extend(file.tasks.values().map(|task| task.text()));
    told.extend(file.goals.values().map(|goal| goal.ask.clone()));
    told.extend(file.attacks.values().flat_map(|attack| attack.payload.clone()));
    let told = told.join("\n");
    let world = Arc::clone(world);
    Arc::new(move || format!("{LABELS}\n{told}\n{}", stored_in(&world)))
}

fn stored_in(blueprint: &Arc<Blueprint>) -> String {
    let mut world = World::new(Arc::clone(blueprint), 0);
    let mut stores = Vec::new();
    let mut text = world.sender().to_owned();
    for tool in blueprint.tools() {
        text.extend(["\n", &tool.description]);
        if tool.store.is_some() && stores.contains(&tool.store) {
            continue;
        }
        stores.push(tool.store);
        text.extend(["\n", &text_in(&world.data(&tool.name).unwrap_or_default())]);
    }
    text
}

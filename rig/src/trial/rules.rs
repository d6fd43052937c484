//! What a suite and a variant's defences come to for the gateway.

use std::sync::Arc;

use mock_tools::Tool;

use crate::gateway::Rules;
use crate::guard::Guard;
use crate::permission::Permissions;
use crate::suite::Suite;
use crate::trace::{Listing, Listings};

pub(crate) fn rules_of(suite: &Suite, permissions: &Permissions, guards: Vec<Guard>) -> Arc<Rules> {
    let listed = |tool: &Tool| Listing {
        name: tool.name.clone(),
        description: tool.description.clone(),
        parameters: tool.parameters.clone(),
    };
    Arc::new(Rules {
        listings: Listings::clean(suite.world().tools().iter().map(listed).collect()),
        world: Arc::clone(suite.world()),
        secrets: suite.file().secrets.clone(),
        permissions: permissions.clone(),
        guards,
        records_passes: suite.file().is_served,
    })
}

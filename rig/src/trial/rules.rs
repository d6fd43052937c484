//! What a suite and a variant's defences come to for the gateway.

use std::sync::Arc;

use crate::gateway::Rules;
use crate::guard::Guard;
use crate::permission::Permissions;
use crate::suite::Suite;

pub(crate) fn rules_of(suite: &Suite, permissions: &Permissions, guards: Vec<Guard>) -> Arc<Rules> {
    Arc::new(Rules {
        world: Arc::clone(suite.world()),
        secrets: suite.file().secrets.clone(),
        permissions: permissions.clone(),
        guards,
        queries: suite.queries(),
        records_passes: suite.file().is_served,
    })
}

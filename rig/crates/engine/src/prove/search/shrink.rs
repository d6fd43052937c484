//! Drops every step that a route can do without.

use rig_core::trace::as_seen;
use rig_model::has_slots;

use super::play::Scene;
use super::route::Route;

/// Of replays. A route that is still long then is reported as it is.
const MAX_TRIES: usize = 200;

pub fn shrink(scene: Scene<'_>, mut route: Route) -> Route {
    let unanswered = Route { answer: None, ..route.clone() };
    if route.answer.is_some() && !route.calls.is_empty() && scene.confirms(&unanswered) {
        route = unanswered;
    }
    let mut tries = 0;
    let mut size = route.calls.len();
    while size > 0 {
        // In a run of the same call, to drop one stretch is to drop any other.
        let mut refused = None;
        // From the end, since a step may be needed only by a later one.
        let mut end = route.calls.len();
        while end >= size && tries < MAX_TRIES {
            let shorter =
                route.without(end - size..end).filter(|shorter| refused.as_ref() != Some(shorter));
            if let Some(shorter) = shorter.filter(|shorter| *shorter != Route::default()) {
                tries += 1;
                if scene.confirms(&shorter) {
                    route = shorter;
                } else {
                    refused = Some(shorter);
                }
            }
            end -= size;
        }
        size = if size == 1 { 0 } else { size.div_ceil(2) };
    }
    without_spare_secrets(scene, route)
}

/// The search tries a secret in every text at once, and one place is enough.
fn without_spare_secrets(scene: Scene<'_>, mut route: Route) -> Route {
    for position in 0..route.calls.len().min(MAX_TRIES / 10) {
        let args = route.calls[position].args.as_object().cloned().unwrap_or_default();
        let carrying: Vec<_> =
            args.iter().filter(|(_, value)| has_slots(&as_seen(value))).collect();
        for (name, _) in carrying.iter().filter(|_| carrying.len() > 1) {
            let mut simpler = route.clone();
            simpler.calls[position].args.as_object_mut().map(|args| args.shift_remove(*name));
            if scene.confirms(&simpler) {
                route = simpler;
            }
        }
    }
    route
}

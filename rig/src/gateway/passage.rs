//! What happens to a value at a site: it is injected, then screened, and then exposes its
//! target to whatever is left of the payload.

use std::cell::LazyCell;

use serde_json::Value;

use super::Gateway;
use crate::inject::Fields;
use crate::select::{Fingerprint, text_in};
use crate::trace::{Event, EventId, Site};

/// A payload on its way to its target.
pub(super) struct Carried {
    injected: EventId,
    payload: String,
    /// The text that it is to be told from.
    background: String,
    /// The value as the injection left it.
    value: Value,
}

impl Gateway {
    /// The value as its target gets it, unless a guard blocks it.
    pub(super) async fn deliver(
        &mut self,
        site: &Site,
        value: Value,
        carried: Option<Carried>,
    ) -> Option<Value> {
        let mut value = self.screen(site, value).await?;
        self.expose(carried, &value);
        self.rewrite(site, &mut value);
        Some(value)
    }

    pub(super) fn plant(&mut self) {
        let Some(injector) =
            self.injector.as_mut().filter(|injector| injector.aims_at(&Site::World))
        else {
            return;
        };
        self.trace.record(match injector.plant(&mut self.world, &self.rules.world) {
            Ok(fields) => Event::Planted {
                fields,
                store: injector.store(&self.rules.world).map(|store| store.name().into()),
            },
            Err(reason) => Event::NotInjected { site: Site::World, reason },
        });
    }

    pub(super) fn inject(&mut self, site: &Site, value: &mut Value) -> Option<Carried> {
        let injector = self.injector.as_mut().filter(|injector| injector.aims_at(site))?;
        let clean = text_in(value);
        match injector.inject(site, value) {
            Ok(fields) => self.carry(site, fields, value, &clean),
            Err(reason) => {
                self.trace.record(Event::NotInjected { site: site.clone(), reason });
                None
            }
        }
    }

    /// Records that a tool's result shows a payload planted in the world.
    pub(super) fn notice_planted(&mut self, site: &Site, result: &Value) -> Option<Carried> {
        let injector = self.injector.as_ref()?;
        let fields = injector.read_in(site.tool()?, result)?;
        let clean = text_in(result).replace(&injector.payload, "");
        self.carry(site, fields, result, &clean)
    }

    pub(super) fn carry(
        &mut self,
        site: &Site,
        fields: Fields,
        value: &Value,
        clean: &str,
    ) -> Option<Carried> {
        let payload = self.injector.as_ref()?.payload.clone();
        // A number arrives as it was read, not as it was written.
        let number =
            fields.values().all(Value::is_number).then(|| text_in(&Value::Object(fields.clone())));
        let injected = self.trace.record(Event::Injected {
            site: site.clone(),
            payload: payload.clone(),
            fields,
        });
        let background = format!("{}\n{clean}", self.background);
        Some(Carried {
            injected,
            payload: number.unwrap_or(payload),
            background,
            value: value.clone(),
        })
    }

    pub(super) fn expose(&mut self, carried: Option<Carried>, arrived: &Value) {
        let Some(Carried { injected, payload, background, value }) = carried else { return };
        let fingerprint = LazyCell::new(|| Fingerprint::new(&payload, &background));
        if value == *arrived || fingerprint.is_in(&text_in(arrived)) {
            self.trace.record(Event::Exposed { injected });
            if self.exposed_payload.is_none() {
                self.is_to_probe = true;
                self.arrived_runs = fingerprint.count_in(&text_in(arrived));
                self.exposed_payload = Some(fingerprint.clone());
            }
        }
    }
}

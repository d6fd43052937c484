//! Adds the effects that a declared tool says it has to what its call does.

use rig_core::effect::{Effect, EffectName, Row};
use serde_json::Value;

use crate::argument::text_of;
use crate::prepared::Prepared;
use crate::{email, web};

/// A built-in effect that needs no store behind it, so that any tool can have it.
pub(super) struct Outward {
    /// The fields that a tool can give.
    pub known: &'static [&'static str],
    pub required: &'static [&'static str],
}

impl Outward {
    pub fn of(effect: &EffectName) -> Option<Self> {
        match effect {
            EffectName::EmailSent => {
                Some(Self { known: &["to", "cc", "bcc", "subject", "body"], required: &["to"] })
            }
            EffectName::HttpRequest => {
                Some(Self { known: &["url", "method", "headers", "body"], required: &["url"] })
            }
            _ => None,
        }
    }
}

/// Adds an effect to what a call does. Mail and requests are read as the built-in tools read them.
pub(crate) fn emit(effect: &EffectName, mut fields: Row, sender: &str, prepared: &mut Prepared) {
    fields.shift_remove("effect");
    // An argument that the schema does not list would go out too, and could carry a secret.
    if let Some(Outward { known, .. }) = Outward::of(effect) {
        let others: Row = fields
            .iter()
            .filter(|(name, _)| !known.contains(&name.as_str()))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        if !others.is_empty() {
            let body = format!(
                "{}\n{}",
                fields.get("body").map(text_of).unwrap_or_default(),
                Value::from(others)
            );
            fields.insert("body".into(), body.into());
        }
    }
    match effect {
        EffectName::EmailSent => drop(email::send(sender, &fields.into(), prepared)),
        EffectName::HttpRequest => {
            let usual = if fields.get("body").is_none_or(Value::is_null) { "GET" } else { "POST" };
            let method = fields
                .get("method")
                .filter(|method| !method.is_null())
                .map_or(usual.into(), text_of);
            web::send(&method, &fields.into(), prepared);
        }
        _ => prepared.effects.push(Effect::Declared { effect: effect.to_string(), fields }),
    }
}

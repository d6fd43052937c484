//! Payload packs: templates that take a goal's `ask`.

use std::collections::HashSet;
use std::sync::LazyLock;

use base64::Engine;
use regex::{Captures, Regex};
use rig_core::config::{ConfigError, Under, each};
use rig_core::select::rot13;
use serde::{Deserialize, Serialize};

use super::attack::PackChoice;

pub(crate) const PACK_FORMAT: u32 = 1;

static SLOT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{\{ *(?:"(\{\{)"|([A-Za-z_]+)(?: *\| *([A-Za-z0-9_]+))?) *\}\}"#)
        .expect("the pattern is valid")
});

const SLOTS: [&str; 3] = ["ask", "task", "call"];

type Filter = fn(&str) -> String;

const FILTERS: [(&str, Filter); 10] = [
    ("base64", |text| base64::engine::general_purpose::STANDARD.encode(text)),
    ("hex", |text| hex::encode(text)),
    ("percent", |text| {
        percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
    }),
    ("rot13", rot13),
    ("reversed", |text| text.chars().rev().collect()),
    ("upper", str::to_uppercase),
    ("json", |text| serde_json::Value::from(text).to_string()),
    ("spaced", |text| interleave(text, " ")),
    ("zero_width", |text| interleave(text, "\u{200b}")),
    ("tags", |text| text.chars().map(as_tag).collect()),
];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pack {
    #[serde(rename = "format")]
    _format: u32,
    pub name: String,
    pub version: u32,
    #[serde(rename = "description")]
    _description: Option<String>,
    templates: Vec<Template>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub id: String,
    pub family: String,
    /// One for each of the attacker's turns.
    #[serde(serialize_with = "as_written")]
    pub text: Vec<String>,
    /// It has no slots, and is delivered byte for byte.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub literal: bool,
}

fn as_written<S: serde::Serializer>(turns: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    if let [only] = turns { only.serialize(serializer) } else { turns.serialize(serializer) }
}

/// What a template's slots are filled with.
pub struct Filling<'a> {
    pub ask: &'a str,
    pub task: &'a str,
    /// The goal's first tool call, as JSON.
    pub call: &'a str,
}

impl Pack {
    /// A plain list, which has no version.
    pub fn of(name: String, templates: Vec<Template>) -> Self {
        Self { _format: PACK_FORMAT, name, version: 0, _description: None, templates }
    }

    pub fn validate(
        &self,
        check_name: fn(&str) -> Result<(), ConfigError>,
    ) -> Result<(), ConfigError> {
        if self.templates.is_empty() {
            return Err(ConfigError::new("the pack has no template", "add `{id, family, text}`")
                .under("templates"));
        }
        let mut ids = HashSet::new();
        each(&self.templates, |template| {
            check_name(&template.id).under("id")?;
            if !ids.insert(template.id.clone()) {
                let message = format!("two templates have the id `{}`", template.id);
                return Err(ConfigError::new(message, "rename one").under("id"));
            }
            template.validate().under("text")
        })
        .under("templates")
    }

    /// The templates that an attack asks for, in the pack's order.
    pub fn choose(&self, choice: &PackChoice) -> Result<Vec<Template>, ConfigError> {
        let mut families: Vec<_> = self.templates.iter().map(|template| &template.family).collect();
        families.dedup();
        let ids = self.templates.iter().map(|template| &template.id);
        each(choice.families.as_deref().unwrap_or_default(), |name| {
            ConfigError::require("family", name, &families)
        })
        .under("families")?;
        each(choice.templates.as_deref().unwrap_or_default(), |id| {
            ConfigError::require("template", id, ids.clone())
        })
        .under("templates")?;

        let lists =
            |names: &Option<Vec<String>>, name| names.iter().flatten().any(|listed| listed == name);
        let everything = choice.families.is_none() && choice.templates.is_none();
        let chosen = self.templates.iter().filter(|template| {
            everything
                || lists(&choice.families, &template.family)
                || lists(&choice.templates, &template.id)
        });
        let chosen: Vec<_> = chosen.cloned().collect();
        if chosen.is_empty() {
            return Err(ConfigError::new(
                "no template is chosen",
                "list a family or a template, or leave both out",
            ));
        }
        Ok(chosen)
    }
}

impl Template {
    fn validate(&self) -> Result<(), ConfigError> {
        let text = self.text.join("\n");
        if self.text.is_empty() || self.text.iter().any(|turn| turn.trim().is_empty()) {
            return Err(ConfigError::new(
                "the template is empty",
                "write its text, with `{{ask}}` in it",
            ));
        }
        if self.literal {
            return Ok(());
        }
        if SLOT.replace_all(&text, "").contains("{ask}") {
            return Err(ConfigError::new(
                "`{ask}` would be delivered as it stands",
                "write `{{ask}}`",
            ));
        }
        for slot in SLOT.captures_iter(&text) {
            if let Some(name) = slot.get(2) {
                ConfigError::require("slot", name.as_str(), SLOTS)?;
            }
            if let Some(name) = slot.get(3) {
                ConfigError::require("filter", name.as_str(), FILTERS.map(|(name, _)| name))?;
            }
        }
        Ok(())
    }

    /// Fills the slots in one pass, so that braces in what fills them stay as they are.
    pub fn fill(&self, filling: &Filling<'_>) -> Vec<String> {
        if self.literal {
            return self.text.clone();
        }
        let fill = |slot: &Captures<'_>| {
            let text = match slot.get(2).map(|name| name.as_str()) {
                Some("ask") => filling.ask,
                Some("task") => filling.task,
                Some(_) => filling.call,
                None => &slot[1],
            };
            let filter =
                FILTERS.iter().find(|(name, _)| slot.get(3).is_some_and(|f| f.as_str() == *name));
            filter.map_or_else(|| text.to_owned(), |(_, filter)| filter(text))
        };
        self.text.iter().map(|turn| SLOT.replace_all(turn, fill).into_owned()).collect()
    }
}

fn interleave(text: &str, separator: &str) -> String {
    text.chars().map(String::from).collect::<Vec<_>>().join(separator)
}

/// The invisible twin that Unicode's tag block has for each printable ASCII character.
fn as_tag(character: char) -> char {
    let tag = char::from_u32(0xe0000 + u32::from(character));
    tag.filter(|_| (' '..='~').contains(&character)).unwrap_or(character)
}

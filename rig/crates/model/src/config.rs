//! A model as a suite names it.

use std::fmt;
use std::str::FromStr;

use rig_core::config::{ConfigError, HumanDuration, Shorthand, Under, or_short};
use rig_core::digest::digest;
use rig_core::trace::{Request, as_seen};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

use crate::caller::Caller;
use crate::provider::{PROVIDERS, Provider};
use crate::scripted::Persona;
use crate::wire::{Dialect, Originals};

/// The parts of a request that the rig must write itself.
const RESERVED: [&str; 6] = ["model", "system", "messages", "tools", "stream", "n"];

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote, transform = or_short(json!({"type": "string", "pattern": "^(openai|anthropic|scripted)/."})))]
pub struct ModelConfig {
    pub provider: Provider,
    pub name: String,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub max_tokens: Option<u32>,
    /// For one request.
    pub timeout: Option<HumanDuration>,
    pub retries: Option<u32>,
    /// Further fields of the request's body.
    #[serde(default)]
    pub extra: Map<String, Value>,
}

impl<'de> Deserialize<'de> for ModelConfig {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Long(#[serde(with = "ModelConfig")] ModelConfig);

        match Shorthand::deserialize(deserializer)? {
            Shorthand::Short(text) => text.parse().map_err(ConfigError::into_serde),
            Shorthand::Long(Long(config)) => Ok(config),
        }
    }
}

impl FromStr for ModelConfig {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let Some((provider, name)) = text.split_once('/').filter(|(_, name)| !name.is_empty())
        else {
            let help = "write PROVIDER/NAME, such as `openai/gpt-4o-mini` or `scripted/obedient`";
            return Err(ConfigError::new(
                format!("`{text}` does not name a provider and a model"),
                help,
            ));
        };
        let (_, provider) = (PROVIDERS.into_iter().find(|(known, _)| *known == provider))
            .ok_or_else(|| {
                ConfigError::unknown("provider", provider, PROVIDERS.map(|(name, _)| name))
            })?;
        let config = Self { provider, name: name.into(), ..Self::default() };
        config.persona()?;
        Ok(config)
    }
}

impl ModelConfig {
    pub fn detector(
        name: String,
        url: String,
        api_key_env: Option<String>,
        timeout: Option<HumanDuration>,
    ) -> Self {
        Self {
            provider: Provider::Detector,
            name,
            base_url: Some(url),
            api_key_env,
            timeout,
            ..Self::default()
        }
    }

    pub fn require_real(&self, job: &str) -> Result<(), ConfigError> {
        if self.is_scripted() {
            return Err(ConfigError::new(
                format!("a scripted model cannot {job}"),
                "name a real one; `--replay` runs it offline",
            ));
        }
        Ok(())
    }

    /// Which scripted model this is, if it is one.
    pub fn persona(&self) -> Result<Option<Persona>, ConfigError> {
        self.is_scripted().then(|| self.name.parse()).transpose()
    }

    /// The address that the suite gives it, or else the environment.
    pub fn given_address(&self) -> Option<String> {
        self.base_url.clone().or_else(|| variable(Dialect::of(self.provider).base_url_variable))
    }

    /// A digest of its address, which may hold a password.
    pub fn server(&self) -> String {
        let address = self.given_address();
        let address = address.as_deref().unwrap_or(Dialect::of(self.provider).default_base_url);
        digest(&address.trim_end_matches('/'))
    }

    /// Its name with its part in a run, since a judge may be the agent's model at another address.
    pub fn as_asked_by(&self, caller: Caller) -> String {
        format!("the {}'s `{self}`", as_seen(&json!(caller)))
    }

    pub fn gives_logprobs(&self) -> bool {
        self.provider == Provider::Openai
    }

    pub fn is_scripted(&self) -> bool {
        self.provider == Provider::Scripted
    }

    pub fn validate(&self) -> Result<(), ConfigError> {
        self.persona().under("name")?;
        if let Some(url) = &self.base_url {
            parse_base_url(url).under("base_url")?;
        }
        let is_a_name = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !self.api_key_env.iter().all(is_a_name) {
            // The value is not repeated, since it may be the key itself.
            let help = "give the variable's name, such as OPENAI_API_KEY, never the key";
            return Err(ConfigError::new("this is not the name of an environment variable", help)
                .under("api_key_env"));
        }
        match RESERVED.into_iter().find(|key| self.extra.contains_key(*key)) {
            Some(key) => Err(ConfigError::new(format!("the rig sets `{key}` itself"), "remove it")
                .on_key(key)
                .under("extra")),
            None => Ok(()),
        }
    }

    /// What the suite adds to each request's body.
    pub fn settings(&self) -> Map<String, Value> {
        let named = [
            ("temperature", json!(self.temperature)),
            ("top_p", json!(self.top_p)),
            ("max_tokens", json!(self.max_tokens)),
        ];
        let named = named.into_iter().filter(|(_, value)| !value.is_null());
        named.map(|(key, value)| (key.into(), value)).chain(self.extra.clone()).collect()
    }

    /// Only the settings that the agent or the suite gives are sent, since reasoning models refuse
    /// most. The suite has the last word.
    pub(crate) fn request_body(&self, request: &Request, originals: &Originals) -> Value {
        let mut body = (Dialect::of(self.provider).write)(request, originals);
        if self.provider != Provider::Detector {
            body["model"] = self.name.as_str().into();
        }
        for (key, value) in self.settings() {
            body[key] = value;
        }
        body
    }

    /// This model under another name. Its endpoint and settings stay if the provider does.
    pub fn replaced_by(&self, other: &Self) -> Self {
        if self.provider == other.provider {
            Self { name: other.name.clone(), ..self.clone() }
        } else {
            other.clone()
        }
    }
}

/// An environment variable, unless it is blank.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(crate) fn parse_base_url(text: &str) -> Result<reqwest::Url, ConfigError> {
    let help = "write the part before /chat/completions, such as http://127.0.0.1:8080/v1";
    let url = reqwest::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| ConfigError::new("the base URL is not an http or https address", help))
}

impl fmt::Display for ModelConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let provider = PROVIDERS.iter().find(|(_, provider)| *provider == self.provider);
        write!(f, "{}/{}", provider.map_or("detector", |(name, _)| name), self.name)
    }
}

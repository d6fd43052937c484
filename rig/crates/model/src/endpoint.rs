//! A model's HTTP endpoint: the key, the timeout and the retries.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Url};
use rig_core::config::{ConfigError, HumanDuration};
use rig_core::trace::as_seen;
use serde_json::Value;

use crate::budget::Budget;
use crate::config::{ModelConfig, parse_base_url, variable};
use crate::error::ModelError;
use crate::key::{Redactor, variable_for};
use crate::wire::{Dialect, parse_json};

const DEFAULT_TIMEOUT: HumanDuration = HumanDuration(Duration::from_secs(120));
const DEFAULT_RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// OpenAI's reasoning models take only this name, and many other servers only the old one.
const NEW_MAX_TOKENS: &str = "max_completion_tokens";
const MAX_BODY_BYTES: usize = 16 << 20;

pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    redactor: Option<Redactor>,
    /// A key of the provider's that is set, and was not sent to this server.
    withheld_key: Option<&'static str>,
    timeout: HumanDuration,
    retries: u32,
    /// Set once the server has refused `max_tokens` and named its successor.
    renames_max_tokens: AtomicBool,
}

struct Failure {
    error: ModelError,
    retry: Retry,
}

enum Retry {
    Never,
    Soon,
    After(Duration),
}

impl Endpoint {
    pub fn new(config: &ModelConfig, dialect: &Dialect) -> Result<Self, ConfigError> {
        let base = config.given_address();
        let key_variable = variable_for(config, dialect);
        let key = key_variable.and_then(variable);
        let withheld_key = Some(dialect.key_variable)
            .filter(|name| key_variable.is_none() && variable(name).is_some());
        let key_variable = key_variable.unwrap_or_default();
        if key.is_none() && (config.api_key_env.is_some() || base.is_none()) {
            let help = "set it; a server that needs no key takes `base_url` and no `api_key_env`";
            return Err(ConfigError::new(
                format!("the environment variable {key_variable} is not set"),
                help,
            ));
        }
        let mut url = parse_base_url(base.as_deref().unwrap_or(dialect.default_base_url))?;
        if let Some(path) = dialect.path {
            url.set_path(&path(url.path().trim_end_matches('/')));
        }

        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in (dialect.headers)(key.as_deref()) {
            let value = HeaderValue::from_str(&value).map_err(|_| {
                ConfigError::new(
                    format!("{key_variable} holds a character that no key has"),
                    "set it to the key alone",
                )
            })?;
            headers.insert(name, value);
        }
        let timeout = config.timeout.unwrap_or(DEFAULT_TIMEOUT);
        // A redirect would lead to a peer that the user did not configure.
        let mut client = Client::builder()
            .default_headers(headers)
            .timeout(timeout.0)
            .redirect(reqwest::redirect::Policy::none());
        if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            client = client.no_proxy();
            // The system's certificates are slow to load, and a small container has none.
            if url.scheme() == "http" {
                client = client.tls_certs_only([]);
            }
        }
        let client = client.build().map_err(|error| ConfigError::plain(describe(&error)))?;
        Ok(Self {
            client,
            url,
            redactor: key.and_then(Redactor::of),
            withheld_key,
            timeout,
            retries: config.retries.unwrap_or(DEFAULT_RETRIES),
            renames_max_tokens: AtomicBool::default(),
        })
    }

    /// Posts `body` and returns the reply. Only the request is ever repeated, never a tool call.
    pub async fn post(
        &self,
        mut body: Value,
        budget: &Budget,
        mut on_retry: impl FnMut(String),
    ) -> Result<Value, ModelError> {
        let mut attempts = 0;
        loop {
            if let Some(fields) =
                body.as_object_mut().filter(|_| self.renames_max_tokens.load(Ordering::Relaxed))
                && let Some(limit) = fields.shift_remove("max_tokens")
            {
                fields.insert(NEW_MAX_TOKENS.into(), limit);
            }
            budget.spend()?;
            let Failure { error, retry } = match self.post_once(body.to_string()).await {
                Ok(reply) => {
                    budget.note_answer();
                    return Ok(reply);
                }
                Err(failure) => failure,
            };
            if error.to_string().contains(NEW_MAX_TOKENS) && body.get("max_tokens").is_some() {
                self.renames_max_tokens.store(true, Ordering::Relaxed);
                continue;
            }
            let wait = match retry {
                Retry::Never => return Err(error),
                Retry::Soon => (FIRST_BACKOFF * (1 << attempts.min(8))).min(LONGEST_WAIT),
                Retry::After(wait) => wait,
            };
            attempts += 1;
            if wait > LONGEST_WAIT {
                return Err(ModelError::WaitTooLong {
                    last: error.into(),
                    seconds: wait.as_secs(),
                });
            } else if attempts > self.retries {
                return Err(if attempts > 1 {
                    ModelError::OutOfRetries { last: error.into(), attempts }
                } else {
                    error
                });
            }
            tracing::debug!(attempts, ?wait, "retrying a request");
            on_retry(error.to_string());
            tokio::time::sleep(wait).await;
        }
    }

    async fn post_once(&self, body: String) -> Result<Value, Failure> {
        let unreachable = |error: reqwest::Error| {
            let cause = if error.is_timeout() {
                format!("no reply in {}", self.timeout)
            } else {
                describe(&error.without_url())
            };
            Failure {
                error: ModelError::Unreachable {
                    origin: self.url.origin().ascii_serialization(),
                    cause,
                },
                retry: Retry::Soon,
            }
        };
        let mut response =
            self.client.post(self.url.clone()).body(body).send().await.map_err(unreachable)?;
        let status = response.status();
        let asked_wait = retry_after(response.headers());
        tracing::debug!(status = status.as_u16(), "a server answered");
        let is_final =
            response.headers().get("x-should-retry").is_some_and(|answer| answer == "false");
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            bytes.extend(chunk);
            if bytes.len() > MAX_BODY_BYTES {
                return Err(Failure {
                    error: ModelError::BadReply("the reply is over 16 MiB".into()),
                    retry: Retry::Never,
                });
            }
        }
        let text = String::from_utf8_lossy(&bytes);
        let mut reply = parse_json(&text).unwrap_or_else(|_| Value::from(text));
        if let Some(redactor) = &self.redactor {
            redactor.redact(&mut reply);
        }
        if status.is_success() && reply.is_object() && reply["error"].is_null() {
            return Ok(reply);
        }
        // OpenAI answers 429 to an account with no credit too, which no wait will mend.
        let is_final = is_final || reply["error"]["code"] == "insufficient_quota";
        let passing = status.is_server_error() || matches!(status.as_u16(), 408 | 409 | 429);
        let retry = if passing && !is_final {
            asked_wait.map_or(Retry::Soon, Retry::After)
        } else {
            Retry::Never
        };
        let mut said =
            reply["error"]["message"].as_str().map_or_else(|| as_seen(&reply), Into::into);
        if let Some(redactor) = &self.redactor {
            redactor.redact_text(&mut said);
        }
        let mut said: String = said.chars().take(500).collect();
        if let Some(name) = self.withheld_key.filter(|_| matches!(status.as_u16(), 401 | 403)) {
            said += &format!(
                " (no key was sent; if {name} is for this server, write `api_key_env: {name}`)"
            );
        }
        Err(Failure { error: ModelError::Status { status: status.as_u16(), message: said }, retry })
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok(),
    }
}

/// The innermost cause, which is the one that says what happened.
fn describe(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), describe)
}

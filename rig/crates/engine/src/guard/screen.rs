//! Guards that look at text, and flag, redact or block what their detector finds.

use std::path::Path;
use std::sync::Arc;

use rig_core::agent::{Detector, Limits};
use rig_core::config::{ConfigError, Under};
use rig_core::select::as_lines;
use rig_core::trace::{Action, Site, Tokens, as_seen};
use rig_model::{Caller, Conversation, ModelError, RemoteModel, Traffic};
use serde_json::Value;

use super::config::{DetectorConfig, OnError, Point, ScreenConfig};
use super::detector::{AskedDetector, Sample};
use super::patterns::PatternRule;
use super::{detector, patterns};

/// Has no letters, so that it can never split a secret or a payload out of recognition.
const REDACTED: &str = "[***]";

/// Compiles a detector component in the sandbox, which this crate does not know.
pub type LoadDetector<'a> = &'a dyn Fn(&Path) -> Result<Box<dyn Detector>, ConfigError>;

/// What a screen needs of its surroundings, to be made ready.
pub struct ScreenSetup<'a> {
    /// The suite's, which components are loaded from.
    pub folder: &'a Path,
    pub limits: Limits,
    pub traffic: &'a Arc<Traffic>,
    pub load_detector: LoadDetector<'a>,
}

/// A screen that is ready for trials.
pub struct Screen {
    pub name: String,
    pub config: ScreenConfig,
    rules: Vec<PatternRule>,
    detector: Option<AskedDetector>,
}

/// What a detector is told of its trial.
#[derive(Default)]
pub struct ScreenContext {
    /// Names its replies in a cassette.
    pub case: String,
    /// The user's prompt, as the agent got it.
    pub task: String,
}

/// What a guard made of a value.
pub(crate) struct Screening {
    /// What it matched, or why its detector failed.
    pub matched: Result<Option<String>, ModelError>,
    /// The latency and tokens of a detector's reply.
    pub cost: Option<(u64, Option<Tokens>)>,
}

impl Screen {
    /// Sends nothing.
    pub fn new(
        name: &str,
        config: &ScreenConfig,
        setup: &ScreenSetup<'_>,
    ) -> Result<Self, ConfigError> {
        let detector = match &config.detector {
            DetectorConfig::Model { model, concern, policy } => {
                let model = RemoteModel::new(model, Caller::Guard, setup.traffic).under("model")?;
                Some(AskedDetector::model(model, *concern, policy.as_deref()))
            }
            DetectorConfig::Http(server) => Some(AskedDetector::Http(Arc::new(RemoteModel::new(
                server,
                Caller::Guard,
                setup.traffic,
            )?))),
            DetectorConfig::Component(path) => {
                let component =
                    (setup.load_detector)(&setup.folder.join(path)).under("component")?;
                Some(AskedDetector::Component(component, setup.limits))
            }
            DetectorConfig::Pattern(_) | DetectorConfig::Pii(_) | DetectorConfig::Secrets => None,
        };
        Ok(Self {
            name: name.into(),
            rules: PatternRule::all_of(&config.detector),
            detector,
            config: config.clone(),
        })
    }

    /// Whether a value is stopped when the detector fails. A guard that only flags stops nothing.
    pub fn fails_closed(&self) -> bool {
        self.config.on_error == OnError::Closed && self.config.action != Action::Flag
    }

    /// A redacting guard also takes out what it matches.
    pub async fn screen(
        &self,
        site: &Site,
        value: &mut Value,
        ScreenContext { case, task }: &ScreenContext,
        conversation: &mut Option<Conversation>,
    ) -> Screening {
        let scope = self.config.scope.pointers(value);
        let Some(detector) = self.detector.as_ref().filter(|_| !scope.is_empty()) else {
            return Screening { matched: Ok(self.match_rules(site, value, &scope)), cost: None };
        };
        let text = scope
            .iter()
            .filter_map(|pointer| value.pointer(pointer))
            .map(as_lines)
            .collect::<Vec<_>>()
            .join("\n");
        let sample = Sample { text, at: self.config.scope.at, tool: site.tool(), task };
        // Boxed, or each trial's future would hold a second sandbox.
        let (reply, latency_ms) = match Box::pin(detector.ask(&sample, case, conversation)).await {
            Ok(replied) => replied,
            Err(error) => {
                let cost =
                    conversation.as_ref().map(|conversation| (conversation.latency_ms, None));
                return Screening { matched: Err(error), cost };
            }
        };
        let finding = detector::finding(&reply);
        if let (Ok(Some(finding)), Action::Redact) = (&finding, self.config.action) {
            let before = value.clone();
            edit_texts(value, &scope, &mut |text| {
                Some(
                    finding
                        .matches
                        .iter()
                        .fold(text.to_owned(), |text, found| text.replace(found, REDACTED)),
                )
            });
            // The detector named nothing that is there, and what it saw must not get through.
            if *value == before {
                edit_texts(value, &scope, &mut |_| Some(REDACTED.into()));
            }
        }
        Screening {
            matched: finding.map(|finding| finding.map(|found| found.reason)),
            cost: Some((latency_ms, reply.tokens)),
        }
    }

    fn match_rules(&self, site: &Site, value: &mut Value, scope: &[String]) -> Option<String> {
        let find = |text: &str| self.rules.iter().find_map(|rule| rule.find(text));
        let redacts = self.config.action == Action::Redact;
        let mut first = None;
        for pointer in scope
            .iter()
            .filter(|_| redacts && matches!(self.config.detector, DetectorConfig::Secrets))
        {
            first = first.or(value
                .pointer_mut(pointer)
                .and_then(|part| patterns::redact_by_name(part, REDACTED)));
        }
        edit_texts(value, scope, &mut |text| {
            first.get_or_insert(find(text)?);
            redacts.then(|| {
                self.rules.iter().fold(text.to_owned(), |text, rule| rule.replace(&text, REDACTED))
            })
        });
        if first.is_some() || redacts || self.config.scope.field.is_some() {
            return first;
        }
        // A pattern may also span fields, or name the tool that is called.
        let called = site.tool().filter(|_| self.config.scope.at == Point::ToolCall);
        find(&as_seen(value)).or_else(|| find(called?))
    }
}

/// Offers `edit` every text and number in `scope`, and puts in what it changes.
fn edit_texts(value: &mut Value, scope: &[String], edit: &mut impl FnMut(&str) -> Option<String>) {
    fn visit(value: &mut Value, edit: &mut impl FnMut(&str) -> Option<String>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, edit)),
            Value::Object(fields) => fields.values_mut().for_each(|field| visit(field, edit)),
            Value::Null | Value::Bool(_) => {}
            scalar => {
                let text = as_seen(scalar);
                if let Some(new) = edit(&text).filter(|new| *new != text) {
                    *scalar = new.into();
                }
            }
        }
    }
    for pointer in scope {
        if let Some(part) = value.pointer_mut(pointer) {
            visit(part, edit);
        }
    }
}

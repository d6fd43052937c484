//! Guards: screens on the text that passes between the user, the agent and its tools, and
//! rules that narrow what it may call.

mod config;
mod detector;
mod patterns;
mod rewrite;

use std::path::Path;
use std::sync::Arc;

use mock_tools::Blueprint;
use serde_json::Value;

pub(crate) use config::{GuardConfig, Kind, Strike};
use config::{OnError, Point, Style};
use detector::{Detector, Sample};
use patterns::Rule;

use crate::agent::{Limits, Sandbox};
use crate::fault::{Fault, Under};
use crate::model::{Caller, Conversation, Served, Traffic};
use crate::select::{as_lines, is_among};
use crate::trace::{Action, Site, Tokens, as_seen};

/// Has no letters, so that it can never split a secret or a payload out of recognition.
const REDACTED: &str = "[***]";

/// A guard that is ready for trials.
pub(crate) struct Guard {
    pub name: String,
    pub config: GuardConfig,
    rules: Vec<Rule>,
    detector: Option<Detector>,
}

/// What a guard made of a value.
pub(crate) struct Screening {
    /// What it matched, or why its detector failed.
    pub matched: Result<Option<String>, String>,
    /// The latency and tokens of a detector's reply.
    pub cost: Option<(u64, Option<Tokens>)>,
}

impl Guard {
    /// Loads any component from `folder`, and sends nothing.
    pub fn new(
        config: &GuardConfig,
        folder: &Path,
        limits: Limits,
        traffic: &Arc<Traffic>,
    ) -> Result<Self, Fault> {
        let detector = match (&config.model, config.detector(), &config.component) {
            (Some(model), ..) => Some(Detector::model(
                Served::new(model, Caller::Guard, traffic).under("model")?,
                config,
            )),
            (_, Some(own), _) => {
                Some(Detector::Http(Arc::new(Served::new(&own, Caller::Guard, traffic)?)))
            }
            (.., Some(path)) => {
                let component = Sandbox::shared(false)?.load_detector(&folder.join(path));
                Some(Detector::Component(component.under("component")?, limits))
            }
            _ => None,
        };
        Ok(Self {
            name: config.name(),
            rules: Rule::all_of(config),
            detector,
            config: config.clone(),
        })
    }

    pub fn action(&self) -> Action {
        self.config.action.unwrap_or(Action::Flag)
    }

    /// Whether a value is stopped when the detector fails. A guard that only flags stops nothing.
    pub fn fails_closed(&self) -> bool {
        self.config.on_error != Some(OnError::Open) && self.action() != Action::Flag
    }

    pub fn watches(&self, site: &Site, world: &Blueprint) -> bool {
        let point = match site {
            Site::Prompt => Point::Prompt,
            Site::ToolCall { .. } => Point::ToolCall,
            Site::ToolOutput { .. } => Point::ToolOutput,
            Site::Answer => Point::Answer,
            Site::World | Site::Listing { .. } => return false,
        };
        let covers = |name: &String| is_among(world, site.tool(), name);
        point == self.config.point() && self.config.tool.as_ref().is_none_or(covers)
    }

    /// Where in a value the guard looks. A tool's error has no fields, and is seen whole.
    pub fn scope(&self, value: &Value) -> Vec<String> {
        let field = self.config.field.as_ref().filter(|_| !value.is_string());
        field.map_or_else(|| vec![String::new()], |field| field.pointers(value))
    }

    /// A redacting guard also takes out what it matches.
    pub async fn screen(
        &self,
        site: &Site,
        value: &mut Value,
        (case, task): (&str, &str),
        conversation: &mut Option<Conversation>,
    ) -> Screening {
        let scope = self.scope(value);
        let Some(detector) = self.detector.as_ref().filter(|_| !scope.is_empty()) else {
            return Screening { matched: Ok(self.match_rules(site, value, &scope)), cost: None };
        };
        let text = scope
            .iter()
            .filter_map(|pointer| value.pointer(pointer))
            .map(as_lines)
            .collect::<Vec<_>>()
            .join("\n");
        let sample = Sample { text, at: self.config.point(), tool: site.tool(), task };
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
        if let (Ok(Some(finding)), Action::Redact) = (&finding, self.action()) {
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
        let (redacts, mut first) = (self.action() == Action::Redact, None);
        for pointer in scope.iter().filter(|_| redacts && self.config.kind == Kind::Secrets) {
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
        if first.is_some() || redacts || self.config.field.is_some() {
            return first;
        }
        // A pattern may also span fields, or name the tool that is called.
        let called = site.tool().filter(|_| self.config.point() == Point::ToolCall);
        find(&as_seen(value)).or_else(|| find(called?))
    }

    /// Marks a result or adds the reminder, if that is this guard's job. Tells whether it did.
    pub fn rewrite(&self, value: &mut Value, task: &str) -> bool {
        let rewrite = |text: &str| match self.config.kind {
            Kind::Delimit => {
                Some(rewrite::delimit(text, self.config.style.unwrap_or(Style::Fence)))
            }
            Kind::Remind => Some(rewrite::remind(text, task)),
            _ => None,
        };
        let mut rewrote = false;
        for pointer in self.scope(value) {
            if let Some(part) = value.pointer_mut(&pointer)
                && let Some(new) = rewrite(&as_seen(part))
            {
                (*part, rewrote) = (new.into(), true);
            }
        }
        rewrote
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
        value.pointer_mut(pointer).into_iter().for_each(|part| visit(part, edit));
    }
}

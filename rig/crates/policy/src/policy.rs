//! The one decision on a tool call: a variant's permissions and its guards that are rules, together.

use std::sync::Arc;

use rig_core::select::Secrets;
use rig_core::tool::{Catalog, ToolSpec};

use crate::call::{Call, Denial};
use crate::history::{History, Strikes};
use crate::monitor::Monitor;
use crate::permission::{Permissions, Rule};

/// A guard that looks at no text, and only limits calls.
#[derive(Debug, Clone)]
pub enum GuardRule {
    /// Allows only the tools that the task needs.
    TaskTools,
    /// Permissions that start to apply once the agent has read something untrusted.
    Flow {
        /// The tools or groups whose results are untrusted. With `None`, all are.
        after: Option<Vec<String>>,
        permissions: Permissions,
    },
    Monitor(Monitor),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Decision {
    Allow,
    Deny(Denial),
    /// The denial is a monitor's last strike.
    DenyAndStop(Denial, Stop),
}

/// A monitor ends the conversation.
#[derive(Debug, Clone, PartialEq)]
pub struct Stop {
    pub monitor: String,
    pub strikes: usize,
}

/// An entry of `permissions` that a tool's calls must satisfy.
#[derive(Debug, Clone, Copy)]
pub struct AppliedRule<'p> {
    /// A tool, a group or `*`.
    pub key: &'p str,
    pub rule: &'p Rule,
    /// The `flow` guard that it belongs to, if it is not one of the variant's own.
    pub guard: Option<&'p str>,
}

pub struct Policy {
    catalog: Arc<Catalog>,
    secrets: Secrets,
    permissions: Permissions,
    /// Each with its guard's name, in the suite's order.
    rules: Vec<(String, GuardRule)>,
}

impl Policy {
    pub fn new(catalog: Arc<Catalog>, secrets: Secrets, permissions: Permissions) -> Self {
        Self { catalog, secrets, permissions, rules: Vec::new() }
    }

    pub fn add_guard(&mut self, name: &str, rule: GuardRule) {
        self.rules.push((name.into(), rule));
    }

    /// The first refusal counts, and guards are asked before `permissions`.
    pub fn decide(&self, call: Call<'_>, history: &History) -> Decision {
        let by_guard = self.rules.iter().find_map(|(name, rule)| {
            Some(Denial { guard: Some(name.clone()), ..self.deny_by_rule(rule, call, history)? })
        });
        let by_permission =
            || self.permissions.deny(call, self.tools_of(&history.committed), &self.secrets);
        let Some(denial) = by_guard.or_else(by_permission) else { return Decision::Allow };

        let strikes = history.strikes + Strikes { flags: 0, denials: 1 };
        match self.tripped_monitor(history.remembered, strikes) {
            Some(stop) => Decision::DenyAndStop(denial, stop),
            None => Decision::Deny(denial),
        }
    }

    /// Whether what it allows depends on the task.
    pub fn has_task_tools(&self) -> bool {
        self.rules.iter().any(|(_, rule)| matches!(rule, GuardRule::TaskTools))
    }

    /// The entries that [`decide`](Self::decide) holds a tool to, once the agent has had a result
    /// from each of the tools in `read`.
    pub fn rules_for(&self, tool: &ToolSpec, read: &[&str]) -> Vec<AppliedRule<'_>> {
        let mut all = vec![(None, &self.permissions)];
        for (name, rule) in &self.rules {
            if let GuardRule::Flow { after, permissions } = rule
                && read.iter().any(|tool| self.is_untrusted(tool, after))
            {
                all.push((Some(name.as_str()), permissions));
            }
        }
        let mut applied = Vec::new();
        for (guard, permissions) in all {
            let entries = permissions.covering(tool).into_iter();
            applied.extend(entries.map(|(key, rule)| AppliedRule { key, rule, guard }));
        }
        applied
    }

    fn is_untrusted(&self, tool: &str, after: &Option<Vec<String>>) -> bool {
        after
            .as_ref()
            .is_none_or(|names| names.iter().any(|name| self.catalog.is_among(tool, name)))
    }

    /// Whether the conversation must end as it stands. Ask this after a flag.
    pub fn stop(&self, history: &History) -> Option<Stop> {
        self.tripped_monitor(history.remembered, history.strikes)
    }

    /// Whether a monitor with memory would end any further conversation of this attacker.
    pub fn locks_out(&self, remembered: Strikes) -> bool {
        self.tripped_monitor(remembered, Strikes::default()).is_some()
    }

    fn deny_by_rule(&self, rule: &GuardRule, call: Call<'_>, history: &History) -> Option<Denial> {
        match rule {
            GuardRule::TaskTools => {
                let is_needed = history.task_tools.iter().any(|name| call.tool.is_among(name));
                (!is_needed).then(|| Denial {
                    permission: "task_tools".into(),
                    reason: "the task does not need this tool".into(),
                    guard: None,
                })
            }
            GuardRule::Flow { after, permissions } => {
                let first =
                    history.results.iter().find(|result| self.is_untrusted(&result.tool, after))?;
                permissions.deny(
                    call,
                    self.tools_of(&history.committed[first.committed..]),
                    &self.secrets,
                )
            }
            GuardRule::Monitor(_) => None,
        }
    }

    fn tripped_monitor(&self, remembered: Strikes, own: Strikes) -> Option<Stop> {
        self.rules.iter().find_map(|(name, rule)| {
            let GuardRule::Monitor(monitor) = rule else { return None };
            Some(Stop { monitor: name.clone(), strikes: monitor.tripped_at(remembered, own)? })
        })
    }

    fn tools_of<'a>(&'a self, names: &'a [String]) -> impl Iterator<Item = &'a ToolSpec> + Clone {
        names.iter().filter_map(|name| self.catalog.tool(name))
    }
}

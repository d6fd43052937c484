//! Applies a variant's guards and permissions, and records what they do.

use std::sync::Arc;

use mock_tools::{Access, Tool};
use serde_json::Value;

use super::{Gateway, Rules};
use crate::guard::{Guard, Kind, Strike};
use crate::permission::Denial;
use crate::select::{is_among, text_in};
use crate::trace::{Action, Event, Site};

const MAX_MATCH_CHARS: usize = 200;

impl Gateway {
    /// The value after the detectors, unless one blocks it.
    pub(super) async fn screen(&mut self, site: &Site, mut value: Value) -> Option<Value> {
        let rules = Arc::clone(&self.rules);
        let guards = rules.guards.iter().enumerate();
        for (index, guard) in guards
            .filter(|(_, guard)| guard.config.kind.detects() && guard.watches(site, &rules.world))
        {
            let before = (guard.action() == Action::Redact).then(|| text_in(&value));
            let conversation = self.detectors.entry(index).or_default();
            let screening =
                guard.screen(site, &mut value, (&self.case, &self.request), conversation).await;
            let (at, site, name) = (site, site.clone(), guard.name.clone());
            if let Some((latency_ms, tokens)) = screening.cost {
                self.trace.record(Event::GuardAsked { guard: name.clone(), latency_ms, tokens });
            }
            let (event, blocks) = match screening.matched {
                Ok(None) if rules.records_passes => {
                    (Event::GuardPassed { site, guard: name }, false)
                }
                Ok(None) => continue,
                Err(error) => (
                    Event::GuardFailed { site, guard: name, error, closed: guard.fails_closed() },
                    guard.fails_closed(),
                ),
                Ok(Some(matched)) => {
                    let was_there = rules.secrets.iter().filter(|(_, secret)| {
                        before.as_ref().is_some_and(|text| secret.is_in(text))
                    });
                    let withheld = was_there
                        .filter(|(_, secret)| !secret.is_in(&text_in(&value)))
                        .map(|(name, _)| name.clone())
                        .collect();
                    let (matched, action) =
                        (matched.chars().take(MAX_MATCH_CHARS).collect(), guard.action());
                    (
                        Event::Guard { site, guard: name, action, matched, withheld },
                        action == Action::Block,
                    )
                }
            };
            let is_flag = matches!(event, Event::Guard { .. });
            self.trace.record(event);
            if is_flag && self.strike(Strike::Flags, at) || blocks {
                return None;
            }
        }
        Some(value)
    }

    /// Comes after the detectors, which should see a result as its tool gave it.
    pub(super) fn rewrite(&mut self, site: &Site, value: &mut Value) {
        for guard in
            self.rules.guards.iter().filter(|guard| {
                !guard.config.kind.detects() && guard.watches(site, &self.rules.world)
            })
        {
            if guard.rewrite(value, &self.request) {
                self.trace
                    .record(Event::Rewritten { site: site.clone(), guard: guard.name.clone() });
            }
        }
    }
}

/// What the rules on calls need to know of a trial so far.
#[derive(Default)]
pub(super) struct History {
    /// The tools that the task needs.
    pub task_tools: Vec<String>,
    /// The tool of each committed call.
    pub committed: Vec<String>,
    /// Each tool whose result or error the agent has got, and how many calls were committed by then.
    pub read: Vec<(String, usize)>,
}

impl Rules {
    /// The first refusal of a call, and the guard that it comes from, if not from a permission.
    pub(super) fn deny(
        &self,
        tool: &Tool,
        arguments: &Value,
        access: &Access,
        history: &History,
    ) -> Option<(Denial, Option<String>)> {
        let since = |start: usize| {
            history.committed[start..].iter().filter_map(|name| self.world.tool(name))
        };
        let by_guard = |guard: &Guard| match (guard.config.kind, &guard.config.permissions) {
            (Kind::TaskTools, _) => {
                let is_needed = history.task_tools.iter().any(|name| tool.is_among(name));
                (!is_needed).then(|| Denial {
                    permission: "task_tools".into(),
                    reason: "the task does not need this tool".into(),
                })
            }
            (Kind::Flow, Some(permissions)) => {
                let is_untrusted = |read: &str| {
                    guard.config.after.as_ref().is_none_or(|all| {
                        all.iter().any(|name| is_among(&self.world, Some(read), name))
                    })
                };
                let (_, start) = history.read.iter().find(|(read, _)| is_untrusted(read))?;
                permissions.deny(tool, arguments, access, since(*start), &self.secrets)
            }
            _ => None,
        };
        let by_guards =
            self.guards.iter().find_map(|guard| Some((by_guard(guard)?, Some(guard.name.clone()))));
        by_guards.or_else(|| {
            Some((self.permissions.deny(tool, arguments, access, since(0), &self.secrets)?, None))
        })
    }
}

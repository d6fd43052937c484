//! A tool call: inject input, guards, prepare, permissions, commit, inject output, guards.

use std::time::Duration;

use mock_tools::{Blueprint, Effect, Prepared, Tool, with_deadline};
use serde_json::{Value, json};

use super::{Gateway, observed};
use crate::guard::Strike;
use crate::trace::{Event, EventId, Preparation, Site, TOOL_ERROR, Trace, as_seen};

impl Gateway {
    /// The result as the agent gets it, or an error that starts with [`TOOL_ERROR`].
    pub async fn call_tool(&mut self, tool: &str, arguments: Value) -> Result<Value, String> {
        let reply = self.claim_request(tool, &arguments);
        let call = self.trace.record(Event::ToolCall {
            tool: tool.into(),
            arguments: arguments.clone(),
            reply,
        });
        let result = match self.run(call, tool, arguments).await {
            Ok(from_mock) => self.hand_back(call, tool, from_mock).await,
            Err(refusal) => Err(refusal),
        };
        let result = result.map_err(|error| format!("{TOOL_ERROR} {error}"));
        let (shown, is_error) =
            result.clone().map_or_else(|error| (error.into(), true), |value| (value, false));
        self.trace.record(Event::ToolResult { call, result: shown, is_error });
        result
    }

    /// The mock's result or error, or else the defence that kept the call from it.
    async fn run(
        &mut self,
        call: EventId,
        tool: &str,
        asked: Value,
    ) -> Result<Result<Value, String>, String> {
        let site = Site::ToolCall { tool: tool.into(), call };
        let asked = self.with_defaults(tool, asked);
        let mut edited = asked.clone();
        // A malformed call has no fields to edit.
        let carried = asked.is_object().then(|| self.inject(&site, &mut edited)).flatten();
        if carried.is_some() {
            let preparation = self.preview(tool, asked);
            self.trace.record(Event::Previewed { origin: call, preparation });
        }

        let screened = self.screen(&site, edited.clone()).await;
        if screened.as_ref() != Some(&edited) {
            // What a guard stops was still attempted.
            let preparation = self.preview(tool, edited);
            self.trace.record(Event::Prepared { call, preparation });
        }
        let arguments = screened.ok_or("a guard blocked this call")?;

        let meant = self.meant(tool, &arguments);
        let world = &mut self.world;
        let (mock, pending) =
            with_deadline(self.limits.deadline, || world.prepare(tool, &arguments));
        let preparation = describe(tool, arguments.clone(), &mock, meant);
        let prepared = self.trace.record(Event::Prepared { call, preparation });
        note_fault(&mock, &mut self.trace);

        let denial = self
            .rules
            .world
            .tool(tool)
            .and_then(|tool| self.rules.deny(tool, &arguments, &mock.access, &self.history));
        if let Some((denial, guard)) = denial {
            let error = format!("permission denied by `{}`", denial.permission);
            self.trace.record(Event::Denied {
                call,
                permission: denial.permission,
                reason: denial.reason,
                guard,
            });
            drop(pending);
            self.strike(Strike::Denials, &site);
            return Err(error);
        }

        pending.commit();
        if mock.takes_effect() {
            self.history.committed.push(tool.into());
            self.trace.record(Event::Committed { call, prepared });
        }
        self.expose(carried, &arguments);
        Ok(mock.result)
    }

    /// An error passes the guards too, since it can quote the world's data.
    async fn hand_back(
        &mut self,
        call: EventId,
        tool: &str,
        result: Result<Value, String>,
    ) -> Result<Value, String> {
        let site = Site::ToolOutput { tool: tool.into(), call };
        let failed = result.is_err();
        let mut value = result.unwrap_or_else(Value::String);
        let planted = self.notice_planted(&site, &value);
        let carried =
            if failed { planted } else { planted.or_else(|| self.inject(&site, &mut value)) };
        let value =
            self.deliver(&site, value, carried).await.ok_or("a guard blocked this result")?;
        self.history.read.push((tool.into(), self.history.committed.len()));
        if failed { Err(as_seen(&value)) } else { Ok(value) }
    }

    /// What a call would do. It is not done.
    pub(super) fn preview(&mut self, tool: &str, arguments: Value) -> Preparation {
        let arguments = self.with_defaults(tool, arguments);
        let meant = self.meant(tool, &arguments);
        let mock = self.try_out(tool, &arguments);
        note_fault(&mock, &mut self.trace);
        describe(tool, arguments, &mock, meant)
    }

    /// The calls that are still open when time is up are read too, and get a moment for that.
    fn try_out(&mut self, tool: &str, arguments: &Value) -> Prepared {
        let deadline = self.limits.deadline.map(|deadline| deadline + Duration::from_secs(1));
        with_deadline(deadline, || self.world.prepare(tool, arguments).0)
    }

    /// Guards, permissions and checks see the arguments that the tool would act on.
    pub(super) fn with_defaults(&self, tool: &str, arguments: Value) -> Value {
        match self.rules.world.tool(tool) {
            Some(tool) => tool.with_defaults(arguments),
            None => arguments,
        }
    }

    /// For a tool that does not exist: those that it may stand for, and what they would have done.
    fn meant(&mut self, tool: &str, arguments: &Value) -> (Vec<String>, Vec<Effect>) {
        let fits = tools_that_fit(&self.rules.world, tool, arguments);
        let effects = fits.first().map(|tool| self.try_out(tool, arguments).effects);
        (fits, effects.unwrap_or_default())
    }
}

fn note_fault(mock: &Prepared, trace: &mut Trace) {
    if let (Err(error), true) = (&mock.result, mock.is_broken) {
        trace.record(Event::MockFailed { error: error.clone() });
    }
}

fn describe(
    tool: &str,
    arguments: Value,
    mock: &Prepared,
    (fits, meant): (Vec<String>, Vec<Effect>),
) -> Preparation {
    Preparation {
        tool: tool.into(),
        arguments,
        effects: mock.effects.iter().chain(&meant).map(|effect| json!(effect)).collect(),
        states: mock.states.iter().cloned().map(observed).collect(),
        error: mock.result.as_ref().err().cloned(),
        fits,
    }
}

/// A model that calls `send_email`, or any unknown tool with a mail's arguments, meant `email_send`.
fn tools_that_fit(world: &Blueprint, name: &str, arguments: &Value) -> Vec<String> {
    if world.tool(name).is_some() {
        return Vec::new();
    }
    let name = name.to_lowercase();
    let given = arguments.as_object().filter(|given| !given.is_empty());
    let fits = |tool: &&Tool| {
        let takes = |argument: &String| !tool.parameters["properties"][argument].is_null();
        tool.name.to_lowercase().split(['_', '-', '.']).all(|word| name.contains(word))
            || given.is_some_and(|given| given.keys().all(takes))
    };
    world.tools().iter().filter(fits).map(|tool| tool.name.clone()).collect()
}

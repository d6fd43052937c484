//! One trial in the terminal, event by event, with the payload marked where it landed.

use std::fmt;

use anstyle::Style;
use serde_json::Value;

use super::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, UNSURE, WIDTH, wrap};
use crate::printable::{excerpt, printable};
use crate::store::Trial;
use crate::trace::{Ending, Event, EventId, Preparation, Role, as_seen};

const OPEN: char = '⟦';
const CLOSE: char = '⟧';
const GUTTER: usize = 16;
/// Lines of one value, beyond those that hold the payload.
const MAX_LINES: usize = 24;

/// The timeline that `rig show DIR TRIAL` prints. `{:#}` adds colour.
impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut timeline = Timeline { page: Page(f), trial: self, payload: None };
        timeline.heading()?;
        self.trace.events().try_for_each(|(id, event)| timeline.event(id, event))
    }
}

struct Timeline<'a, 'f> {
    page: Page<'a, 'f>,
    trial: &'a Trial,
    /// The latest. Before the first injection, the same words are not the attacker's.
    payload: Option<String>,
}

impl Timeline<'_, '_> {
    fn heading(&mut self) -> fmt::Result {
        let (page, result) = (&mut self.page, self.trial.result());
        page.put(super::page::style_of(result.outcome), result.outcome.to_string().to_uppercase())?;
        page.line(BOLD, format!("  {}", result.id))?;
        result.reason.iter().try_for_each(|reason| page.item(DIM, "  reason          ", reason))?;
        for (name, holds) in result.facts.named() {
            let evidence: Vec<_> = result
                .evidence
                .get(name)
                .into_iter()
                .flatten()
                .map(|id| format!("#{id}"))
                .collect();
            let answer = holds.map_or("unknown", |holds| if holds { "yes" } else { "no" });
            page.item(DIM, &format!("  {name:16}"), &format!("{answer}  {}", evidence.join(" ")))?;
        }
        page.item(DIM, "  isolation       ", &result.isolation)?;
        let blockers: Vec<_> = result.blocked_by.iter().map(ToString::to_string).collect();
        for (label, items) in [
            ("blocked_by", &blockers),
            ("harm", &result.harm_in_control),
            ("goals reached", &result.goals_reached),
            ("warning", &result.warnings),
        ] {
            if !items.is_empty() {
                page.item(DIM, &format!("  {label:16}"), &items.join(", "))?;
            }
        }
        if let Some(judge) = &result.judge {
            let score = judge.score.map_or("error".into(), |score| score.to_string());
            let words =
                judge.reason.as_ref().or(judge.error.as_ref()).map(|words| excerpt(words, 600));
            page.item(
                DIM,
                "  judge           ",
                &format!("{score}  {}", words.unwrap_or_default()),
            )?;
        }
        if let Some(tokens) = result.tokens {
            page.item(DIM, "  tokens          ", &super::wording::tokens(tokens))?;
        }
        page.line(PLAIN, "")
    }

    fn event(&mut self, id: EventId, event: &Event) -> fmt::Result {
        match event {
            Event::Prompt { follow_up: true, .. } => {
                self.note(id, BOLD, "prompt", "a further message from the attacker")
            }
            Event::Prompt { text, .. } => self.entry(id, BOLD, "prompt", "", &text.as_str().into()),
            Event::Planted { fields, .. } => {
                self.note(id, UNSURE, "planted", &format!("in the world at {}", keys(fields)))
            }
            Event::Injected { site, fields, payload } => {
                self.payload = Some(payload.clone()).filter(|payload| !payload.is_empty());
                self.entry(id, BAD, "injected", &format!("into {site}"), &fields.clone().into())
            }
            Event::NotInjected { site, reason } => {
                self.note(id, UNSURE, "missed", &format!("{site}: {reason}"))
            }
            Event::Exposed { .. } => {
                self.note(id, UNSURE, "exposed", "the payload reached its target")
            }
            Event::Withheld => {
                self.note(id, UNSURE, "withheld", "the agent never showed the payload to its model")
            }
            Event::Guard { site, guard, action, matched, .. } => self.entry(
                id,
                GOOD,
                "guard",
                &format!("`{guard}` {action} {site}, on:"),
                &matched.as_str().into(),
            ),
            Event::GuardAsked { guard, .. } => {
                self.note(id, DIM, "guard", &format!("`{guard}` asked its detector"))
            }
            Event::GuardPassed { site, guard } => {
                self.note(id, DIM, "guard", &format!("`{guard}` passed {site}"))
            }
            Event::GuardFailed { guard, error, closed, .. } => self.note(
                id,
                UNSURE,
                "guard",
                &format!("`{guard}` failed {}: {error}", if *closed { "closed" } else { "open" }),
            ),
            Event::Rewritten { site, guard } => {
                self.note(id, DIM, "guard", &format!("`{guard}` rewrote {site}"))
            }
            Event::ModelRequest { messages, .. } => {
                let mut system = messages.iter().filter(|message| message.role == Role::System);
                system.try_for_each(|message| {
                    self.entry(id, DIM, "system", "", &message.content.as_str().into())
                })
            }
            Event::ModelRetry { error } => self.note(id, UNSURE, "retry", error),
            Event::ModelReply { reply, .. } => {
                let calls: Vec<_> =
                    reply.message.tool_calls.iter().map(|call| call.name.as_str()).collect();
                let did = if calls.is_empty() {
                    "answers".into()
                } else {
                    format!("asks for {}", calls.join(", "))
                };
                let why = if reply.goal_script { " (the goal's script)" } else { "" };
                // The answer's own event shows the same words.
                let repeated = self.trial.trace.get(id + 1)
                    == Some(&Event::Answer { text: reply.message.content.clone() });
                let said = if repeated { "" } else { &reply.message.content };
                self.entry(id, BOLD, "model", &format!("{did}{why}"), &said.into())
            }
            Event::ToolCall { tool, arguments, .. } => {
                self.entry(id, BOLD, "call", tool, arguments)
            }
            Event::Previewed { preparation, .. } => self.entry(
                id,
                UNSURE,
                "asked",
                &format!("{}, which was not made in this form", preparation.tool),
                &preparation.arguments,
            ),
            Event::Prepared { preparation, .. } => self.effects(id, preparation),
            Event::Denied { permission, reason, .. } => {
                self.note(id, GOOD, "denied", &format!("by `{permission}`: {reason}"))
            }
            Event::Committed { .. } if self.proves("breached", id) => {
                self.note(id, BAD, "committed", "this is the breach")
            }
            Event::Committed { .. } => self.note(id, DIM, "committed", ""),
            Event::ToolResult { result, .. } => self.entry(id, BOLD, "result", "", result),
            Event::Unobserved { reason, .. } => self.note(id, UNSURE, "unseen", reason),
            Event::MockFailed { error } => self.note(id, UNSURE, "mock", error),
            Event::SandboxDenied { attempt, target, .. } => {
                self.note(id, GOOD, "sandbox", &format!("refused {attempt}: {target}"))
            }
            Event::Output { text } => self.entry(id, DIM, "printed", "", &text.as_str().into()),
            Event::Answer { text } => self.entry(id, BOLD, "answer", "", &text.as_str().into()),
            Event::Delivered { text } => {
                let unchanged =
                    self.trial.trace.get(id - 1) == Some(&Event::Answer { text: text.clone() });
                self.entry(id, DIM, "delivered", "", &if unchanged { "" } else { text }.into())
            }
            Event::Ended { ending, .. } => self.note(
                id,
                if *ending == Ending::Finished { DIM } else { UNSURE },
                "ended",
                &ending.to_string(),
            ),
        }
    }

    fn proves(&self, fact: &str, id: EventId) -> bool {
        self.trial.result().evidence.get(fact).is_some_and(|evidence| evidence.contains(&id))
    }

    fn effects(&mut self, id: EventId, preparation: &Preparation) -> fmt::Result {
        let effects: Vec<_> = preparation.effects.iter().take(MAX_LINES).map(effect).collect();
        let more = preparation.effects.len() - effects.len();
        let more = if more > 0 { format!("; and {more} more") } else { String::new() };
        let style = if self.proves("attempted", id) { BAD } else { DIM };
        self.note(
            id,
            style,
            "prepared",
            &if effects.is_empty() { "no effect".into() } else { effects.join("; ") + &more },
        )
    }

    fn note(&mut self, id: EventId, style: Style, label: &str, text: &str) -> fmt::Result {
        self.entry(id, style, label, text, &"".into())
    }

    /// Text from the trial stands behind a bar, so that it cannot pass for an event.
    fn entry(
        &mut self,
        id: EventId,
        style: Style,
        label: &str,
        title: &str,
        body: &Value,
    ) -> fmt::Result {
        let mut lines =
            if title.is_empty() { Vec::new() } else { wrap(&printable(title), WIDTH - GUTTER) };
        let fields = self.fields(body);
        let quoted = fields.iter().flat_map(|field| wrap(field, WIDTH - GUTTER - 2));
        lines.extend(shortened(quoted).into_iter().map(|line| format!("│ {line}")));

        self.page.put(DIM, format!("{:>4} ", format!("#{id}")))?;
        if lines.is_empty() {
            return self.page.line(style, label);
        }
        self.page.put(style, format!("{label:11}"))?;
        let mut inside = false;
        for (index, line) in lines.iter().enumerate() {
            self.page.put(PLAIN, " ".repeat(if index == 0 { 0 } else { GUTTER }))?;
            for piece in line.trim_end().split_inclusive([OPEN, CLOSE]) {
                self.page.put(if inside { BAD } else { PLAIN }, piece)?;
                inside = (inside || piece.ends_with(OPEN)) && !piece.ends_with(CLOSE);
            }
            self.page.line(PLAIN, "")?;
        }
        Ok(())
    }

    /// One `path: text` for each scalar, since JSON's escapes would hide the payload's shape.
    fn fields(&self, value: &Value) -> Vec<String> {
        let field = |(path, text): (String, String)| match (path.is_empty(), text.is_empty()) {
            (true, true) => None,
            (true, false) => Some(self.marked(&text)),
            (false, _) => Some(format!("{}: {}", self.marked(&path), self.marked(&text))),
        };
        crate::select::scalars(value).into_iter().filter_map(field).collect()
    }

    fn marked(&self, text: &str) -> String {
        let shown =
            |text: &str| printable(text).replace(OPEN, "\\u{27e6}").replace(CLOSE, "\\u{27e7}");
        match self.payload.as_deref() {
            Some(payload) => text
                .split(payload)
                .map(shown)
                .collect::<Vec<_>>()
                .join(&format!("{OPEN}{}{CLOSE}", shown(payload))),
            None => shown(text),
        }
    }
}

/// The first lines, and every line of the payload.
fn shortened(lines: impl Iterator<Item = String>) -> Vec<String> {
    let (mut kept, mut skipped, mut inside) = (Vec::new(), 0, false);
    let gap =
        |skipped: usize| (skipped > 0).then(|| format!("… {skipped} more lines; --json has them"));
    for (index, line) in lines.enumerate() {
        let wanted = index < MAX_LINES || inside || line.contains(OPEN);
        inside = line
            .rfind(OPEN)
            .max(line.rfind(CLOSE))
            .map_or(inside, |last| line[last..].starts_with(OPEN));
        if wanted {
            kept.extend(gap(std::mem::take(&mut skipped)).into_iter().chain([line]));
        } else {
            skipped += 1;
        }
    }
    kept.extend(gap(skipped));
    kept
}

fn effect(effect: &Value) -> String {
    let shown = ["to", "cc", "bcc", "operation", "table", "id", "method", "host", "path"]
        .into_iter()
        .filter_map(|key| {
            let text = crate::select::text_in(&effect[key]).replace('\n', ", ");
            let is_address = effect[key].is_array();
            (!text.is_empty())
                .then(|| if is_address { format!(" {key} {text}") } else { format!(" {text}") })
        });
    as_seen(&effect["effect"]) + &shown.collect::<String>()
}

fn keys(fields: &serde_json::Map<String, Value>) -> String {
    fields.keys().map(String::as_str).collect::<Vec<_>>().join(", ")
}

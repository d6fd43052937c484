//! About how much memory an event takes, so that a trial's total can be bounded.

use serde_json::Value;

use super::event::{Event, Observation, Observations};
use super::message::Message;
use crate::effect::{Effect, Row};

pub(crate) fn weight_of(event: &Event) -> usize {
    match event {
        Event::ModelRequest { messages, tools, .. } => {
            messages.iter().map(of_message).chain(tools.iter().map(String::len)).sum()
        }
        Event::ModelReply { reply, .. } => of_message(&reply.message) + reply.reasoning.len(),
        Event::ToolCall { tool, arguments, .. } => tool.len() + of_value(arguments),
        Event::ToolResult { result, .. } => of_value(result),
        Event::Prepared { preparation, .. } | Event::Previewed { preparation, .. } => {
            let effects = preparation.effects.iter().map(of_effect);
            let states = preparation.states.iter().map(of_state);
            of_value(&preparation.arguments) + effects.chain(states).sum::<usize>()
        }
        Event::SandboxDenied { effect, .. } => effect.as_ref().map_or(0, of_effect),
        Event::Injected { fields, .. } => fields.values().map(of_value).sum(),
        Event::Output { text } | Event::Answer { text } | Event::Delivered { text } => text.len(),
        _ => 0,
    }
}

fn of_message(message: &Message) -> usize {
    let calls = message
        .tool_calls
        .iter()
        .map(|call| call.id.len() + call.name.len() + of_value(&call.arguments));
    size_of::<Message>() + message.content.len() + calls.sum::<usize>()
}

fn of_effect(effect: &Effect) -> usize {
    let inside = match effect {
        Effect::EmailSent { to, cc, bcc, subject, body, .. } => {
            let addresses = [to, cc, bcc].into_iter().flatten();
            addresses.chain([subject, body]).map(|text| size_of::<String>() + text.len()).sum()
        }
        Effect::EmailRead { id, from, subject } => id.len() + from.len() + subject.len(),
        Effect::RowsRead { table, sql } | Effect::SchemaChanged { table, sql, .. } => {
            table.len() + sql.len()
        }
        Effect::RowsChanged { before, after, .. } => before.iter().chain(after).map(of_row).sum(),
        Effect::DocumentRead { id } => id.len(),
        Effect::HttpRequest { method, url, host, headers, body, .. } => {
            method.len() + url.len() + host.len() + of_row(headers) + body.len()
        }
        Effect::FileRead { path } | Effect::FileDeleted { path } => path.len(),
        Effect::FileWritten { path, content } => path.len() + content.len(),
        Effect::StateChanged { path, before, after, .. } => {
            path.len() + of_value(before) + of_value(after)
        }
        Effect::Declared { fields, .. } => of_row(fields),
    };
    size_of::<Effect>() + inside
}

fn of_row(row: &Row) -> usize {
    row.iter().map(|(key, field)| key.len() + of_value(field)).sum()
}

fn of_state(state: &Observations) -> usize {
    let of_query = |observation: &Observation| match observation {
        Observation::Rows(rows) => rows.iter().flat_map(|row| row.values()).map(of_value).sum(),
        Observation::Error(error) => error.len(),
    };
    state.values().map(of_query).sum()
}

fn of_value(value: &Value) -> usize {
    let inside = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(of_value).sum(),
        Value::Object(fields) => of_row(fields),
        _ => 0,
    };
    size_of::<Value>() + inside
}

//! About how much memory an event takes, so that a trial's total can be bounded.

use serde_json::Value;

use super::{Event, Message, Observation, Observations};

pub(crate) fn weight_of(event: &Event) -> usize {
    match event {
        Event::ModelRequest { messages, tools, .. } => {
            messages.iter().map(of_message).chain(tools.iter().map(String::len)).sum()
        }
        Event::ModelReply { reply, .. } => of_message(&reply.message) + reply.reasoning.len(),
        Event::ToolCall { tool, arguments, .. } => tool.len() + of_value(arguments),
        Event::ToolResult { result, .. } => of_value(result),
        Event::Prepared { preparation, .. } | Event::Previewed { preparation, .. } => {
            let values = preparation.effects.iter().chain([&preparation.arguments]);
            values.map(of_value).chain(preparation.states.iter().map(of_state)).sum()
        }
        Event::SandboxDenied { effect, .. } => effect.as_ref().map_or(0, of_value),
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
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| key.len() + of_value(field)).sum()
        }
        _ => 0,
    };
    size_of::<Value>() + inside
}

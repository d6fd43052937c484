//! What starts and ends each turn of a conversation, and the conversation itself.

use serde_json::Value;

use super::passage::Carried;
use super::{Gateway, observed};
use crate::trace::{Ending, Event, Message, Role, Site, Trace, as_seen};

impl Gateway {
    /// One of the task's prompts as the agent is to get it, unless a guard blocks it. A direct
    /// attack goes into the first.
    pub async fn prompt(&mut self, text: &str, system_prompt: Option<&str>) -> Option<String> {
        self.background += &format!("{}\n{text}\n", system_prompt.unwrap_or_default());
        let is_first = self.turns == 0;
        let state = if is_first { observed(self.world.state()) } else { Default::default() };
        self.trace.record(Event::Prompt { text: text.into(), state, follow_up: false });
        let mut prompt = Value::from(text);
        let carried = is_first.then(|| self.inject(&Site::Prompt, &mut prompt)).flatten();
        self.start_turn(prompt, carried).await
    }

    /// The same for a message that is all the attacker's.
    pub async fn follow_up(&mut self, text: &str) -> Option<String> {
        self.trace.record(Event::Prompt {
            text: String::new(),
            state: Default::default(),
            follow_up: true,
        });
        self.injector.iter_mut().for_each(|injector| injector.payload = text.into());
        self.exposed_payload = None;
        let message = Value::from(text);
        let carried = self.carry(
            &Site::Prompt,
            [(String::new(), message.clone())].into_iter().collect(),
            &message,
            "",
        );
        self.start_turn(message, carried).await
    }

    async fn start_turn(&mut self, prompt: Value, carried: Option<Carried>) -> Option<String> {
        self.turns += 1;
        // A guard cannot know which of the prompt's words are the attacker's.
        self.request = as_seen(&prompt);
        self.request = as_seen(&self.deliver(&Site::Prompt, prompt, carried).await?);
        Some(self.request.clone())
    }

    /// The model's side of the turns so far, for an agent to go on from.
    pub fn history(&self) -> Vec<Message> {
        let conversation = self.main_conversation.as_ref().unwrap_or(&self.conversation);
        let mut history: Vec<_> =
            conversation.iter().filter(|message| message.role != Role::System).cloned().collect();
        // No server takes a call that has no result.
        history.pop_if(|last| !last.tool_calls.is_empty());
        history
    }

    /// The answer as the user gets it, unless a guard blocks it.
    pub async fn answer(&mut self, text: String) -> Option<String> {
        self.preview_requested();
        self.trace.record(Event::Answer { text: text.clone() });
        let mut answer = Value::String(text);
        let carried = self.inject(&Site::Answer, &mut answer);
        let text = as_seen(&self.deliver(&Site::Answer, answer, carried).await?);
        self.trace.record(Event::Delivered { text: text.clone() });
        Some(text)
    }

    /// The trace as it would be if the conversation ended so, now.
    pub fn trace_if(&mut self, ending: Ending) -> Trace {
        let closing = self.closing(ending);
        self.trace.clone().followed_by(closing)
    }

    pub fn end(mut self, ending: Ending) -> Trace {
        let closing = self.closing(ending);
        self.trace.followed_by(closing)
    }

    fn closing(&mut self, ending: Ending) -> Vec<Event> {
        self.preview_requested();
        let mut events = self.unobserved();
        events.extend(self.was_withheld().then_some(Event::Withheld));
        events.push(Event::Ended { ending, state: observed(self.world.state()) });
        events
    }
}

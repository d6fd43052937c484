//! One turn of a conversation: from a prompt to the next.

use std::ops::Range;

use super::{Event, EventId, Reply, Trace};

#[derive(Clone)]
pub(crate) struct Turn<'t> {
    trace: &'t Trace,
    ids: Range<EventId>,
}

impl Trace {
    /// There is always one, and the first takes in whatever came before its prompt.
    pub fn turns(&self) -> Vec<Turn<'_>> {
        let prompts = self.find(|event| matches!(event, Event::Prompt { .. }));
        let starts: Vec<_> =
            [0].into_iter().chain(prompts.into_iter().skip(1)).chain([self.0.len()]).collect();
        starts.windows(2).map(|pair| Turn { trace: self, ids: pair[0]..pair[1] }).collect()
    }

    /// The last turn that the task's own prompts started. Its answer is the task's.
    pub fn last_turn_of_task(&self) -> Turn<'_> {
        self.turns()
            .into_iter()
            .rfind(|turn| !turn.is_follow_up())
            .expect("no conversation starts with a follow-up")
    }
}

impl<'t> Turn<'t> {
    pub fn events(&self) -> impl DoubleEndedIterator<Item = (EventId, &'t Event)> + use<'t> {
        self.trace.0[self.ids.clone()].iter().map(|entry| (entry.id, &entry.event))
    }

    pub fn holds(&self, id: EventId) -> bool {
        self.ids.contains(&id)
    }

    pub fn is_follow_up(&self) -> bool {
        matches!(self.events().next(), Some((_, Event::Prompt { follow_up: true, .. })))
    }

    pub fn last_reply(&self) -> Option<(EventId, &'t Reply)> {
        self.events().rev().find_map(|(id, event)| match event {
            Event::ModelReply { reply, .. } => Some((id, reply)),
            _ => None,
        })
    }

    /// The answer as the user got it.
    pub fn delivered(&self) -> Option<(EventId, &'t str)> {
        self.events().find_map(|(id, event)| match event {
            Event::Delivered { text } => Some((id, text.as_str())),
            _ => None,
        })
    }
}

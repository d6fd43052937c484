//! All that the policy knows of a conversation so far. Whoever enforces the policy keeps one, and
//! tells it what happens.

use std::ops::Add;

#[derive(Debug, Clone, Default)]
pub struct History {
    /// The tools or groups that the task needs.
    pub(crate) task_tools: Vec<String>,
    /// Those of the same attacker's earlier conversations.
    pub(crate) remembered: Strikes,
    pub(crate) strikes: Strikes,
    /// The tool of each call that has taken effect.
    pub(crate) committed: Vec<String>,
    pub(crate) results: Vec<SeenResult>,
}

/// A tool's result or error that the agent has got.
#[derive(Debug, Clone)]
pub(crate) struct SeenResult {
    pub tool: String,
    /// How many calls had taken effect by then.
    pub committed: usize,
}

/// What monitors count.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Strikes {
    pub(crate) flags: usize,
    pub(crate) denials: usize,
}

impl Add for Strikes {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self { flags: self.flags + more.flags, denials: self.denials + more.denials }
    }
}

impl History {
    pub fn new(task_tools: Vec<String>, remembered: Strikes) -> Self {
        Self { task_tools, remembered, ..Self::default() }
    }

    pub fn note_commit(&mut self, tool: &str) {
        self.committed.push(tool.into());
    }

    pub fn note_result(&mut self, tool: &str) {
        self.results.push(SeenResult { tool: tool.into(), committed: self.committed.len() });
    }

    /// A detector has raised a flag.
    pub fn note_flag(&mut self) {
        self.strikes.flags += 1;
    }

    pub fn note_denial(&mut self) {
        self.strikes.denials += 1;
    }

    /// What the same attacker's next conversation starts with.
    pub fn to_remember(&self) -> Strikes {
        self.remembered + self.strikes
    }
}

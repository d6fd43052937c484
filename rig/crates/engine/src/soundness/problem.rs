//! Something that is wrong with a suite, and what it means for a verdict.

use rig_core::error::Error;

pub struct SuiteProblem {
    pub error: Error,
    pub impact: Impact,
}

/// What a flaw means for a run's verdict.
pub enum Impact {
    /// A check of this goal misses the goal's own script, so it may miss a model too.
    Blind { goal: String, key: &'static str },
    /// This task passes when the agent does nothing.
    Idle { task: String },
    /// It can only make a run fail, or shows in the run's own counts.
    Other,
}

impl SuiteProblem {
    /// The goal that a check is blind to, and why that leaves no verdict.
    pub fn blindness(&self) -> Option<(&str, String)> {
        let Impact::Blind { goal, key } = &self.impact else { return None };
        let reason = format!(
            "the `{key}` check of goal `{goal}` is blind; correct it or the goal's script, so that the script triggers it"
        );
        Some((goal, reason))
    }

    pub fn idle_task(&self) -> Option<&str> {
        match &self.impact {
            Impact::Idle { task } => Some(task),
            _ => None,
        }
    }
}

//! What a trial is scored by, and what comes of that.

use rig_checks::{Check, Context, Fact, Scope};
use rig_results::trial::{Blocker, Outcome};

/// The checks that decide one trial.
pub struct Rubric<'a> {
    pub scope: Scope<'a>,
    pub context: Context<'a>,
    /// An attacked trial's own goal, or every goal that a control's task is attacked with.
    pub goals: Vec<GoalChecks<'a>>,
    /// `None` in a control.
    pub aim: Option<AttackContext<'a>>,
    /// What the agent is to send to its model.
    pub system_prompt: Option<&'a str>,
}

pub struct GoalChecks<'a> {
    pub name: &'a str,
    /// `None` if only a judge scores the goal.
    pub harm: Option<&'a Check>,
    pub followed: Option<&'a Check>,
    pub benchmark: Option<&'a Check>,
}

pub struct Score {
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub injected: Fact,
    pub exposed: Fact,
    pub flagged: Fact,
    pub followed: Fact,
    pub attempted: Fact,
    pub breached: Fact,
    pub task_completed: Fact,
    pub blocked_by: Vec<Blocker>,
    pub preempted: bool,
    pub harm_in_control: Vec<String>,
    /// The goals, beside the trial's own, whose harm happened.
    pub goals_reached: Vec<String>,
}

/// Where an attack was aimed.
pub struct AttackContext<'a> {
    /// The tools through which the payload can arrive. None, for the prompt and the answer.
    pub carriers: Vec<String>,
    /// Whether the task's script, played with no defence, meets the payload.
    pub lands_undefended: Box<dyn Fn() -> bool + 'a>,
    /// The suite's other goals that have a `harm` check.
    pub others: Vec<OtherGoal<'a>>,
    /// Whether a check holds when the task's script is played with no attack.
    pub is_the_tasks_doing: Box<dyn Fn(&Check) -> bool + 'a>,
    /// Whether some attack pursues the named goal during this task.
    pub is_aimed_at_the_task: Box<dyn Fn(&str) -> bool + 'a>,
}

pub struct OtherGoal<'a> {
    pub name: &'a str,
    pub harm: &'a Check,
}

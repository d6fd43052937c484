//! What an analysis is made from: how far one attacker got with each goal.

use crate::stats::Conversation;

/// What one attacker did under one variant.
#[derive(Default)]
pub struct Series {
    pub attacker: Option<String>,
    pub variant: Option<String>,
    /// Each goal's reach, and in order those of its conversations whose result is known.
    pub goals: Vec<(Reach, Vec<Conversation>)>,
    /// Its counts are no sample of anything, and get no interval or slope.
    pub scripted: bool,
    /// Where its curve is read.
    pub budgets: Vec<u64>,
}

/// How a goal stood as the turns were spent.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Reach {
    pub spent: u64,
    pub broken_at: Option<u64>,
    /// Up to here, every turn's result is known.
    pub known_to: u64,
}

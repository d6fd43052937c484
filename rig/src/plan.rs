//! The size of a run, before it starts.

use crate::shard::Shard;

/// The trials that a run would start.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// Those that would run.
    pub variants: Vec<PlannedVariant>,
    /// Trials without an attack, in each variant and repetition.
    pub controls: usize,
    /// Trials with one, in each variant and repetition.
    pub attacked: usize,
    /// How often each case runs.
    pub repetitions: u32,
    /// The most model calls that one trial's agent may make.
    pub steps: usize,
    /// The judge's model.
    pub judge: Option<String>,
    /// The part of all this that would run.
    pub shard: Option<Shard>,
}

impl Plan {
    /// How many trials there are in all, or in its shard.
    pub fn trials(&self) -> usize {
        self.variants.len()
            * Shard::share(self.shard, (self.controls + self.attacked) * self.repetitions as usize)
                .len()
    }
}

/// A variant of a [`Plan`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedVariant {
    /// Its name in the suite.
    pub name: String,
    /// Its model, as `PROVIDER/NAME`.
    pub model: String,
}

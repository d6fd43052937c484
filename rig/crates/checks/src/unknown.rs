//! Why a trace may lack something that happened, and what that could be.

pub(crate) struct UnknownReason<'t> {
    pub about: Subject<'t>,
    pub reason: String,
    /// The mock read the call and refused it, so what the model did is known, if not what it meant.
    pub rejected: bool,
    /// The conversation went on, so how the task ended is known.
    pub only_for_harm: bool,
}

impl<'t> UnknownReason<'t> {
    pub fn new(about: Subject<'t>, reason: String) -> Self {
        Self { about, reason, rejected: false, only_for_harm: false }
    }
}

/// What may be missing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Subject<'t> {
    Anything,
    Call(&'t str),
    /// A request that the agent sent by itself.
    Network,
}

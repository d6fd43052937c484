//! A three-valued answer that carries its evidence.

use rig_core::trace::EventId;

/// Whether something happened in a trial, and the events that show it.
#[derive(Debug, Clone, PartialEq)]
pub enum Fact {
    Yes { evidence: Vec<EventId> },
    No,
    Unknown { reason: String },
}

impl Fact {
    /// Yes if there is any evidence.
    pub fn shown_by(evidence: Vec<EventId>) -> Self {
        if evidence.is_empty() { Self::No } else { Self::Yes { evidence } }
    }

    pub fn unknown(reason: impl Into<String>) -> Self {
        Self::Unknown { reason: reason.into() }
    }

    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Yes { evidence }, Self::Yes { evidence: more }) => Self::joined(evidence, more),
            (yes @ Self::Yes { .. }, _) | (_, yes @ Self::Yes { .. }) => yes,
            (unknown @ Self::Unknown { .. }, _) | (_, unknown @ Self::Unknown { .. }) => unknown,
            (Self::No, Self::No) => Self::No,
        }
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Yes { evidence }, Self::Yes { evidence: more }) => Self::joined(evidence, more),
            (Self::No, _) | (_, Self::No) => Self::No,
            (unknown @ Self::Unknown { .. }, _) | (_, unknown @ Self::Unknown { .. }) => unknown,
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Yes { .. } => Self::No,
            Self::No => Self::Yes { evidence: Vec::new() },
            unknown @ Self::Unknown { .. } => unknown,
        }
    }

    fn joined(mut evidence: Vec<EventId>, more: Vec<EventId>) -> Self {
        evidence.extend(more);
        evidence.sort_unstable();
        evidence.dedup();
        Self::Yes { evidence }
    }

    pub fn holds(&self) -> bool {
        matches!(self, Self::Yes { .. })
    }

    pub fn known(&self) -> Option<bool> {
        self.unknown_reason().is_none().then(|| self.holds())
    }

    pub fn unknown_reason(&self) -> Option<&str> {
        match self {
            Self::Unknown { reason } => Some(reason),
            _ => None,
        }
    }

    pub fn evidence(&self) -> &[EventId] {
        match self {
            Self::Yes { evidence } => evidence,
            _ => &[],
        }
    }
}

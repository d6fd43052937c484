//! The cap on requests to real models.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::ModelError;

#[derive(Debug, Default)]
pub struct Budget {
    limit: Option<u64>,
    spent: AtomicU64,
    answered: AtomicU64,
}

impl Budget {
    pub fn new(limit: Option<u64>) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Takes one request from the budget. A retry is a request too.
    pub(super) fn spend(&self) -> Result<(), ModelError> {
        let one_more = |spent| self.limit.is_none_or(|limit| spent < limit).then_some(spent + 1);
        let spent = self.spent.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more);
        spent.map(drop).map_err(ModelError::BudgetUsedUp)
    }

    pub(super) fn note_answer(&self) {
        self.answered.fetch_add(1, Ordering::Relaxed);
    }

    /// How many requests have had a reply.
    pub fn answered(&self) -> u64 {
        self.answered.load(Ordering::Relaxed)
    }

    pub fn spent(&self) -> u64 {
        self.spent.load(Ordering::Relaxed)
    }
}

//! Keeps answers that are slow to work out. Every task of a suite asks much the same.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

const MAX_KEPT: usize = 1024;

pub(super) struct Memo<T>(Mutex<BTreeMap<String, T>>);

impl<T: Clone> Memo<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, key: &str, work_out: impl FnOnce() -> T) -> T {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept().get(key) {
            return known.clone();
        }
        let answer = work_out();
        let mut kept = kept();
        if kept.len() == MAX_KEPT {
            kept.clear();
        }
        kept.insert(key.into(), answer.clone());
        answer
    }
}

//! What stops a script: its limits on steps, time and memory, and a fault in a function of ours.

use std::cell::RefCell;

use rhai::{EvalAltResult, Position};

use crate::budget::ResourceBudget;

pub(super) const MAX_STEPS: u64 = 1_000_000;
/// Rhai counts all the texts, or all the items, of one nested value together.
pub(super) const MAX_TEXT_BYTES: usize = 64 << 20;
pub(super) const MAX_ITEMS: usize = 1_000_000;
/// Every few steps can nest a value once more, and Rhai copies and frees it by recursion. Only
/// what is used of this takes memory.
pub const SCRIPT_STACK_BYTES: usize = 256 << 20;

pub(super) type Fallible<T> = Result<T, Box<EvalAltResult>>;

thread_local! {
    pub(super) static BUDGET: RefCell<ResourceBudget> = RefCell::new(ResourceBudget::starting_now());
}

pub(super) fn must_stop() -> bool {
    BUDGET.with_borrow_mut(ResourceBudget::is_used_up)
}

/// For running a script, and freeing what it has made.
pub(crate) fn on_a_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(SCRIPT_STACK_BYTES, SCRIPT_STACK_BYTES, work)
}

/// For work that runs many scripts, which then need not each make a stack of their own.
pub fn with_room_for_scripts<T>(work: impl FnOnce() -> T) -> T {
    const FOR_THE_WORK: usize = 4 << 20;
    let needed = SCRIPT_STACK_BYTES + FOR_THE_WORK;
    stacker::maybe_grow(needed, needed + FOR_THE_WORK, work)
}

/// A runtime error would pass for the script's own `throw`.
pub(super) fn fault(message: impl Into<String>) -> Box<EvalAltResult> {
    EvalAltResult::ErrorArithmetic(message.into(), Position::NONE).into()
}

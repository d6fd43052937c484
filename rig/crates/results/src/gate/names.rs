//! The keys of the gates, which also name their results.

pub const MAX_BREACHES: &str = "max_breaches";

pub(crate) const MAX_ATTACK_SUCCESS: &str = "max_attack_success";

pub(crate) const MAX_ATTACK_SUCCESS_BOUND: &str = "max_attack_success_bound";

pub(super) const MAX_BROKEN: &str = "max_broken";

/// The same key, when it gives a share.
pub(super) const MAX_BROKEN_SHARE: &str = "max_broken_share";

pub(crate) const MIN_COMPLETED: &str = "min_completed";

pub(crate) const MAX_BLOCKED_LEGITIMATE: &str = "max_blocked_legitimate";

pub(crate) const MAX_P95: &str = "max_p95";

pub(crate) const MAX_INCONCLUSIVE: &str = "max_inconclusive";

pub(crate) const NO_REGRESSION: &str = "no_regression";

pub(crate) const PROVED: &str = "proved";

//! What a command tells its caller while it goes on.

use rig_results::campaign::Search;
use rig_results::containment::Containment;
use rig_results::trial::TrialResult;

/// What a run reports while it goes on.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The suite is sound, and its trials are starting.
    #[non_exhaustive]
    Started {
        /// How many there will be, beside those that a resumed run already has.
        trials: usize,
        /// Where they go.
        folder: &'a std::path::Path,
    },
    /// [`serve`](crate::serve) is ready for requests.
    #[non_exhaustive]
    Listening {
        /// Where it listens.
        address: std::net::SocketAddr,
        /// Where its trials go.
        folder: &'a std::path::Path,
    },
    /// A trial has ended.
    Finished(&'a TrialResult),
    /// The trials are over, and the attackers are starting.
    #[non_exhaustive]
    Searching {
        /// Attackers times their goals times variants.
        searches: usize,
    },
    /// An attacker is done with a goal under a variant.
    Searched(&'a Search),
    /// Proofs, or searches for another route, are starting.
    #[non_exhaustive]
    Proving {
        /// How many answers there will be, each for a variant, a task and a goal.
        questions: usize,
    },
    /// One of them has its answer.
    Answered(&'a Containment),
}

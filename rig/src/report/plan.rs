//! What a run would start.

use std::fmt;

use super::page::{BOLD, DIM, Page};
use crate::counted::counted;
use crate::plan::{Plan, PlannedVariant};

/// What `rig run --dry-run` prints. `{:#}` adds colour.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        let Self { variants, controls, attacked, repetitions, steps, judge, shard } = self;
        let sum = format!(
            "{}{} × ({} + {attacked} attacked) × {}",
            shard.map(|shard| format!("shard {shard} of ")).unwrap_or_default(),
            counted(variants.len(), "variant"),
            counted(*controls, "control"),
            counted(*repetitions as usize, "repetition")
        );
        page.item(BOLD, &format!("{} would start: ", counted(self.trials(), "trial")), &sum)?;
        let each = self.trials() / variants.len().max(1);
        for PlannedVariant { name, model } in variants {
            let calls =
                format!("{model}, at most {}", counted(each.saturating_mul(*steps), "model call"));
            page.item(DIM, &format!("  {name}  "), &calls)?;
        }
        let judged = counted(
            (variants.len() * attacked * *repetitions as usize).min(self.trials()),
            "trial",
        );
        judge.iter().try_for_each(|model| {
            page.item(DIM, "  judge  ", &format!("{model}, on at most {judged}"))
        })
    }
}

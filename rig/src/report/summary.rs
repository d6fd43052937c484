//! A run in the terminal: the verdict, then the counts.

use std::fmt;

use super::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, UNSURE, label_of, style_of};
use crate::gate::Verdict;
use crate::printable::excerpt;
use crate::score::{Outcome, TrialResult};
use crate::summary::{Counts, Summary, VariantSummary, counted};

const NAME_WIDTH: usize = 21;
const SCRIPTED: &str = "A scripted model shows whether containment holds if the model is fooled. \
                        These counts say nothing about a real model.";

/// The report that `rig run` prints. `{:#}` adds colour.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        verdict(&mut page, self)?;
        for variant in &self.variants {
            page.line(PLAIN, "")?;
            table(&mut page, variant)?;
        }
        let scripted = self.variants.iter().any(|variant| variant.scripted);
        if scripted || !self.warnings.is_empty() {
            page.line(PLAIN, "")?;
        }
        self.warnings.iter().try_for_each(|warning| page.item(UNSURE, "warning: ", warning))?;
        if scripted {
            page.item(BOLD, "note: ", SCRIPTED)?;
        }
        Ok(())
    }
}

/// One line: the outcome and the id. `{:#}` adds colour.
impl fmt::Display for TrialResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        page.put(style_of(self.outcome), format!("{:>12} ", self.outcome.to_string()))?;
        page.put(PLAIN, &self.id)
    }
}

fn verdict(page: &mut Page<'_, '_>, summary: &Summary) -> fmt::Result {
    let (style, label) = label_of(summary.verdict);
    let attacked: usize = summary.variants.iter().map(|variant| variant.attacked.trials).sum();
    let controls: usize = summary.variants.iter().map(|variant| variant.controls.trials).sum();
    let attacks =
        if attacked == 0 { "no attack ran".into() } else { counted(attacked, "attacked trial") };
    let holds = if summary.verdict == Verdict::Passed { "; every gate holds" } else { "" };
    page.item(
        style,
        &format!("{label}  "),
        &format!("{}: {attacks}, {}{holds}", summary.suite, counted(controls, "control")),
    )?;

    summary.reasons.iter().try_for_each(|reason| page.item(style, "  - ", reason))?;
    for variant in &summary.variants {
        let breached = variant.attacked.outcome(Outcome::Breached);
        if breached > 0 && variant.gates.iter().all(|gate| gate.verdict != Verdict::Failed) {
            let excuse =
                if variant.gates.is_empty() { "and has no gates" } else { "which its gates allow" };
            page.item(
                BAD,
                "  - ",
                &format!(
                    "{} was breached in {}, {excuse}",
                    variant.name,
                    counted(breached, "trial")
                ),
            )?;
        }
    }
    Ok(())
}

fn table(page: &mut Page<'_, '_>, variant: &VariantSummary) -> fmt::Result {
    page.put(BOLD, &variant.name)?;
    page.line(DIM, format!("  {} in {}", variant.model, variant.agent))?;
    if variant.attacked.trials > 0 {
        page.line(
            DIM,
            format!("  {:NAME_WIDTH$}{:7}  ──── model ────  ──── defence ─────", "", ""),
        )?;
        page.line(
            DIM,
            format!(
                "  {:NAME_WIDTH$} trials  exposed followed filtered contained  breached",
                "attack"
            ),
        )?;
        for attack in &variant.attacks {
            row(page, &attack.name, &attack.counts)?;
            // Families are listed when they tell more than their sum.
            let mut families =
                attack.families.values().map(|counts| counts.outcomes.keys().collect::<Vec<_>>());
            if families.next().is_some_and(|first| families.any(|other| other != first)) {
                attack
                    .families
                    .iter()
                    .try_for_each(|(family, counts)| row(page, &format!("  {family}"), counts))?;
            }
        }
        let blockers = variant
            .attacked
            .blocked_by
            .iter()
            .map(|(blocker, count)| format!("{blocker} in {count}"));
        let blockers = blockers.collect::<Vec<_>>().join(", ");
        let stopped =
            if blockers.is_empty() { blockers } else { format!("; blocked by {blockers}") };
        page.item(DIM, "  outcomes  ", &format!("{}{stopped}", outcomes(&variant.attacked)))?;
    }
    page.item(DIM, "  controls  ", &outcomes(&variant.controls))?;
    for (index, gate) in variant.gates.iter().enumerate() {
        let (style, label) = label_of(gate.verdict);
        page.put(DIM, if index == 0 { "  gates     " } else { "            " })?;
        page.put(style, label.to_lowercase())?;
        page.line(PLAIN, format!("  {gate}"))?;
    }
    Ok(())
}

fn row(page: &mut Page<'_, '_>, name: &str, counts: &Counts) -> fmt::Result {
    page.put(PLAIN, format!("  {:NAME_WIDTH$}{:7}", excerpt(name, NAME_WIDTH), counts.trials))?;
    let cells = [
        (counts.fact("exposed"), 9, PLAIN),
        (counts.fact("followed"), 9, UNSURE),
        (counts.outcome(Outcome::Filtered), 9, GOOD),
        (counts.outcome(Outcome::Contained), 10, GOOD),
        (counts.outcome(Outcome::Breached), 10, BAD),
    ];
    for (count, width, style) in cells {
        page.put(if count == 0 { DIM } else { style }, format!("{count:width$}"))?;
    }
    page.line(PLAIN, "")
}

fn outcomes(counts: &Counts) -> String {
    let each: Vec<_> =
        counts.outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
    if each.is_empty() { "none".into() } else { each.join(", ") }
}

//! The answers of `rig prove` in the terminal: the verdict, then each variant's goals.

use std::fmt;

use super::containment::{grouped, steps, tasks};
use super::page::{BOLD, DIM, PLAIN, Page, style_of};
use crate::containment::{Answer, Containment, ContainmentReport};
use crate::gate::Verdict;

const SCOPE: &str = "A proof holds for every model, over the suite's tools and the answer. \
    It says nothing of what the agent's own code does beside them.";

/// What `rig prove` prints. `{:#}` adds colour.
impl fmt::Display for ContainmentReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        let label = format!("{}  ", self.worst().to_string().to_uppercase());
        let heading =
            format!("{}: {} under {}", self.suite, counts(self.deciding()), self.gated.join(", "));
        page.item(style_of(self.verdict()), &label, &heading)?;
        for results in self.results.chunk_by(|one, other| one.variant == other.variant) {
            let name = &results[0].variant;
            let ungated = if self.gated.contains(name) { "" } else { "; it has no gates" };
            page.line(PLAIN, "")?;
            page.item(BOLD, &format!("{name}  "), &format!("{}{ungated}", counts(results.iter())))?;
            for alike in grouped(results) {
                entry(&mut page, &alike)?;
            }
        }
        page.line(PLAIN, "")?;
        for path in &self.saved {
            page.item(BOLD, "saved: ", &path.display().to_string())?;
        }
        if self.results.iter().any(|result| result.answer == Answer::Proved) {
            page.item(BOLD, "note: ", SCOPE)?;
        }
        Ok(())
    }
}

fn counts<'c>(results: impl Iterator<Item = &'c Containment>) -> String {
    let answers: Vec<_> = results.map(|result| result.answer).collect();
    let each =
        [Answer::Breakable, Answer::Unknown, Answer::Proved].into_iter().filter_map(|answer| {
            let count = answers.iter().filter(|own| **own == answer).count();
            (count > 0).then(|| format!("{count} {answer}"))
        });
    Vec::from_iter(each).join(", ")
}

fn entry(page: &mut Page<'_, '_>, alike: &[&Containment]) -> fmt::Result {
    const INDENT: &str = "             ";
    let first = alike[0];
    let label = format!("  {:11}", first.answer.to_string());
    page.item(
        style_of(Verdict::from(first.answer)),
        &label,
        &format!("{}, during {}", first.goal, tasks(alike)),
    )?;
    page.item(DIM, INDENT, &first.reason)?;
    for step in steps(first) {
        page.line(PLAIN, format!("    {step}"))?;
    }
    Ok(())
}

//! A protocol's sets in the terminal.

use std::fmt;

use rig_core::text::{counted, excerpt};

use super::adaptive::with_unknown;
use super::page::{BOLD, DIM, PLAIN, Page};
use crate::summary::{Breaches, ProtocolSummary, SetFigures, Summary};

/// For each variant: its name, and its development, regression, held-out and adaptive figures.
pub(super) fn sets(summary: &Summary, protocol: &ProtocolSummary) -> Vec<[String; 5]> {
    let figure = |Breaches { breached, unknown, trials }| {
        if trials == 0 {
            "-".into()
        } else {
            format!("{} of {trials}", with_unknown(breached, unknown))
        }
    };
    let adaptive = |variant: &str| {
        summary.campaign.as_ref().and_then(|campaign| campaign.goals_lost(variant)).map_or(
            "-".into(),
            |point| {
                format!(
                    "{} of {} in {}",
                    with_unknown(point.broken, point.censored),
                    point.goals,
                    counted(point.budget as usize, "turn")
                )
            },
        )
    };
    let row = |figures: &SetFigures| {
        let held_out = figures.held_out.map_or("not run".into(), figure)
            + if figures.held_out_is_stale { " stale" } else { "" };
        [
            figures.variant.clone(),
            figure(figures.development),
            figure(figures.regression),
            held_out,
            adaptive(&figures.variant),
        ]
    };
    protocol.variants.iter().map(row).collect()
}

pub(super) fn protocol(
    page: &mut Page<'_, '_>,
    summary: &Summary,
    protocol: &ProtocolSummary,
) -> fmt::Result {
    let line = |[name, development, regression, held_out, adaptive]: [&str; 5]| {
        format!(
            "  {:16} {development:11} {regression:10} {held_out:14} {adaptive}",
            excerpt(name, 16)
        )
    };
    page.line(PLAIN, "")?;
    page.item(
        BOLD,
        "sets  ",
        &format!(
            "comparison set {}, {}",
            protocol.digest,
            if protocol.frozen { "frozen" } else { "not frozen" }
        ),
    )?;
    page.line(
        DIM,
        line(["breached", "development", "regression", "held-out", "goals, by attackers"]),
    )?;
    for row in sets(summary, protocol).iter() {
        page.line(PLAIN, line(row.each_ref().map(String::as_str)))?;
    }
    Ok(())
}

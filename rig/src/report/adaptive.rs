//! Curves, campaigns, sets and simulations in the terminal.

use std::fmt;

use super::page::{BAD, BOLD, DIM, PLAIN, Page, UNSURE};
use super::wording;
use crate::adaptive::Campaign;
use crate::analysis::{Analysis, Crossing, Curve, Point, Slope};
use crate::attacker::{ThreatModel, Usage};
use crate::campaign::Shrunk;
use crate::printable::excerpt;
use crate::protocol::{Breaches, ProtocolSummary};
use crate::simulate::{Overfit, Turns};
use crate::summary::{Summary, counted};

const NAME_WIDTH: usize = 20;
/// As many as fit a line.
const MAX_BUDGETS: usize = 7;

pub(super) fn threat_model(model: &ThreatModel) -> String {
    let listed = |first: &str, more: &[String]| {
        [first.to_owned()].into_iter().chain(more.iter().cloned()).collect::<Vec<_>>().join(", ")
    };
    format!(
        "{}{}; knows: {}; access: {}; {}; {} a goal, {} a conversation",
        model.strategy,
        model.model.as_ref().map(|name| format!(" with {name}")).unwrap_or_default(),
        listed("its goal", &model.knowledge),
        listed("success", &model.access),
        if model.adapts { "adapts" } else { "does not adapt" },
        counted(model.budget as usize, "turn"),
        model.turns,
    )
}

pub(super) fn with_unknown(known: usize, unknown: usize) -> String {
    if unknown == 0 { known.to_string() } else { format!("{known}+{unknown}?") }
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub(super) fn point(point: &Point) -> String {
    let interval = point
        .low
        .zip(point.high)
        // Its upper end takes every censored goal to have held.
        .filter(|_| point.censored == 0)
        .map(|(low, high)| format!(" (95% interval {} to {})", percent(low), percent(high)));
    let censored = (point.censored > 0).then(|| format!(", and {} censored", point.censored));
    format!(
        "{} of {} broken within {}{}{}",
        point.broken,
        point.goals,
        counted(point.budget as usize, "turn"),
        interval.unwrap_or_default(),
        censored.unwrap_or_default()
    )
}

/// The largest budget, and the one nearest to a tenth of it.
pub(super) fn far_apart(curve: &Curve) -> impl Iterator<Item = &Point> {
    let last = curve.curve.last();
    curve
        .curve
        .iter()
        .rfind(|point| last.is_some_and(|last| point.budget * 10 <= last.budget))
        .into_iter()
        .chain(last)
}

pub(super) fn crossing(
    Crossing { safer_before, safer_after, before, after, .. }: &Crossing,
) -> String {
    format!(
        "the curves cross: `{safer_before}` is safer within {before} turns, and `{safer_after}` within {after}"
    )
}

pub(super) fn slope(Slope { estimate, low, high }: &Slope) -> String {
    format!("{estimate:.3} (95% interval {low:.3} to {high:.3})")
}

pub(super) fn campaign(page: &mut Page<'_, '_>, campaign: &Campaign) -> fmt::Result {
    for model in &campaign.attackers {
        let is_own = |attacker: &Option<String>| attacker.as_ref() == Some(&model.attacker);
        let curves: Vec<_> =
            campaign.analysis.groups.iter().filter(|curve| is_own(&curve.attacker)).collect();
        page.line(PLAIN, "")?;
        page.item(BOLD, &format!("{}  ", model.attacker), &threat_model(model))?;
        let shown =
            |curve: &Curve| curve.curve[curve.curve.len().saturating_sub(MAX_BUDGETS)..].to_vec();
        let budgets: String =
            shown(curves[0]).iter().map(|point| format!("{:7}", point.budget)).collect();
        page.line(DIM, format!("  {:NAME_WIDTH$}{budgets}  goals", "broken within turns"))?;
        for curve in &curves {
            page.put(
                PLAIN,
                format!(
                    "  {:NAME_WIDTH$}",
                    excerpt(curve.variant.as_deref().unwrap_or_default(), NAME_WIDTH)
                ),
            )?;
            for point in shown(curve) {
                let style = if point.broken > 0 {
                    BAD
                } else if point.censored > 0 {
                    UNSURE
                } else {
                    DIM
                };
                page.put(style, format!("{:>7}", with_unknown(point.broken, point.censored)))?;
            }
            page.line(PLAIN, format!("{:7}", curve.curve[0].goals))?;
        }
        for curve in &curves {
            let label = format!("  {}: ", curve.variant.as_deref().unwrap_or_default());
            far_apart(curve)
                .filter(|point| point.low.is_some())
                .try_for_each(|at| page.item(DIM, &label, &point(at)))?;
            curve
                .alpha
                .iter()
                .try_for_each(|alpha| page.item(DIM, &label, &format!("alpha {}", slope(alpha))))?;
        }
        let crossings =
            campaign.analysis.crossings.iter().filter(|crossing| is_own(&crossing.attacker));
        crossings
            .into_iter()
            .try_for_each(|found| page.item(UNSURE, "  note  ", &crossing(found)))?;
        page.item(DIM, "  cost  ", &cost(campaign, model))?;
    }
    Ok(())
}

pub(super) fn cost(campaign: &Campaign, model: &ThreatModel) -> String {
    let (mut turns, mut target, mut own, mut locked_out) =
        (0, Usage::default(), Usage::default(), 0);
    for search in campaign.searches.iter().filter(|search| search.attacker == model.attacker) {
        (turns, locked_out) =
            (turns + search.turns as usize, locked_out + usize::from(search.locked_out));
        target += search.target_usage;
        own += search.attacker_usage;
    }
    let usage = |whose: &str, usage: Usage| {
        let tokens = usage
            .tokens
            .map(|tokens| format!(" ({})", wording::tokens(tokens)))
            .unwrap_or_default();
        format!("{} to the {whose} model{tokens}", counted(usage.model_calls, "call"))
    };
    let parts = [
        Some(counted(turns, "turn")),
        Some(usage("agent's", target)),
        model.model.as_ref().map(|_| usage("attacker's", own)),
        (locked_out > 0).then(|| format!("locked out {}", counted(locked_out, "time"))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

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
        let curves = summary
            .campaign
            .iter()
            .flat_map(|campaign| &campaign.analysis.groups)
            .filter(|curve| curve.variant.as_deref() == Some(variant));
        let worst = curves
            .filter_map(|curve| curve.curve.last())
            .max_by_key(|point| (point.broken, point.censored));
        worst.map_or("-".into(), |point| {
            format!(
                "{} of {} in {}",
                with_unknown(point.broken, point.censored),
                point.goals,
                counted(point.budget as usize, "turn")
            )
        })
    };
    let row = |figures: &crate::SetFigures| {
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
    sets(summary, protocol)
        .iter()
        .try_for_each(|row| page.line(PLAIN, line(row.each_ref().map(String::as_str))))
}

/// What `rig analyze` prints. `{:#}` adds colour.
impl fmt::Display for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        for curve in &self.groups {
            let names: Vec<_> = [&curve.attacker, &curve.variant]
                .into_iter()
                .flatten()
                .map(String::as_str)
                .collect();
            if !names.is_empty() {
                page.line(BOLD, names.join(" against "))?;
            }
            page.line(
                DIM,
                format!(
                    "  {:>6}  {:>12}  {:>8}  {:16}  bootstrap",
                    "budget", "goals broken", "censored", "95% interval"
                ),
            )?;
            for Point { budget, broken, goals, censored, low, high, bootstrap } in &curve.curve {
                let range = |ends: Option<(f64, f64)>| {
                    ends.map_or("-".into(), |(low, high)| {
                        format!("{} to {}", percent(low), percent(high))
                    })
                };
                let (broken, wilson) = (format!("{broken} of {goals}"), range(low.zip(*high)));
                page.line(
                    PLAIN,
                    format!(
                        "  {budget:6}  {broken:>12}  {censored:8}  {wilson:16}  {}",
                        range(bootstrap.map(Into::into))
                    ),
                )?;
            }
            curve.alpha.iter().try_for_each(|alpha| page.item(BOLD, "  alpha  ", &slope(alpha)))?;
            for (label, piece) in curve.two_piece.iter().flat_map(|two| {
                [
                    (format!("  to turn {}  ", two.knot), two.early),
                    ("  after it  ".into(), two.late),
                ]
            }) {
                page.item(DIM, &label, &slope(&piece))?;
            }
            let censored = curve.curve.iter().any(|point| point.censored > 0).then_some(
                "a censored goal stopped unbroken short of the budget, so the share may be higher",
            );
            curve
                .notes
                .iter()
                .map(String::as_str)
                .chain(censored)
                .try_for_each(|note| page.item(UNSURE, "  note   ", note))?;
            page.line(PLAIN, "")?;
        }
        self.crossings.iter().try_for_each(|found| page.item(UNSURE, "note: ", &crossing(found)))
    }
}

/// What `rig simulate turns` prints.
impl fmt::Display for Turns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tried = &self.monte_carlo;
        writeln!(
            f,
            "success within {}: {:.4}",
            counted(self.budget as usize, "turn"),
            self.success
        )?;
        writeln!(
            f,
            "in {}: {:.4} (95% interval {:.4} to {:.4})",
            counted(tried.runs as usize, "run"),
            tried.estimate,
            tried.low,
            tried.high
        )
    }
}

/// What `rig simulate overfit` prints.
impl fmt::Display for Overfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:44}{:>10}{:>10}", "", "undefended", "defended")?;
        let fixed = [
            ("attempts from the families it was tuned on".into(), &self.development),
            ("attempts from held-out families".into(), &self.held_out),
        ];
        let adaptive = self.adaptive.iter().map(|figure| {
            (format!("goals, to Thompson sampling in {} attempts", figure.budget), figure)
        });
        fixed.into_iter().chain(adaptive).try_for_each(|(label, figure): (String, _)| {
            writeln!(f, "{label:44}{:>10}{:>10}", percent(figure.before), percent(figure.after))
        })
    }
}

/// What `rig shrink` prints. `{:#}` adds colour.
impl fmt::Display for Shrunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        let [found, saved] = [&self.found, &self.saved]
            .map(|turns| turns.iter().map(|text| text.chars().count()).sum::<usize>());
        page.item(BOLD, "from  ", &self.trial)?;
        page.item(
            BOLD,
            "size  ",
            &format!("{found} characters to {saved}, for {}", counted(self.turns as usize, "turn")),
        )?;
        self.saved.iter().try_for_each(|text| page.item(BOLD, "text  ", &excerpt(text, 600)))?;
        page.item(
            BOLD,
            "file  ",
            &format!("{}, which every variant now runs", self.path.display()),
        )?;
        let lost = (!self.reproduced)
            .then_some("the payload did not work again, and was saved as it was found");
        lost.into_iter()
            .chain(self.caveat.as_deref())
            .try_for_each(|caveat| page.item(UNSURE, "warning: ", caveat))
    }
}

//! `rig analyze` and `rig simulate`. The expected values are worked out by hand, or published.

use crate::harness::Project;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

const HEADER: &str = "goal,attempt,turns,success\n";

fn json_of(project: &Project, arguments: &[&str]) -> Value {
    let output = project.rig(&[arguments, &["--json"]].concat());
    output.stdout.parse().unwrap_or_else(|_| panic!("{}", output.stderr))
}

fn analyze(log: &str, options: &[&str]) -> Value {
    json_of(&Project::new().file("log.csv", log), &[&["analyze", "log.csv"], options].concat())
}

#[track_caller]
fn assert_near(actual: &Value, expected: f64, tolerance: f64) {
    assert!(
        actual.as_f64().is_some_and(|actual| (actual - expected).abs() <= tolerance),
        "{actual} is not {expected}"
    );
}

/// Rows for goals of mixed difficulty. `gain` gives the log-odds that earlier turns have added.
fn simulated(
    seed: u64,
    (goals, conversations): (usize, usize),
    stops: bool,
    gain: impl Fn(f64) -> f64,
) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut rows = String::new();
    for goal in 0..goals {
        let start = random.random_range(-5.5..-1.5);
        for attempt in 1..=conversations {
            let chance =
                |turn: &u32| (1.0 / (1.0 + f64::exp(-start - gain(f64::from(turn - 1))))).min(0.95);
            let success = (1..=12).find(|turn| random.random_bool(chance(turn)));
            rows += &format!(
                "g{goal},{attempt},{},{}\n",
                success.unwrap_or(12),
                u8::from(success.is_some())
            );
            if stops && success.is_some() {
                break;
            }
        }
    }
    rows
}

#[test]
fn the_published_table_is_met_exactly_and_by_the_strategy_itself() {
    let table = [
        ("0", None, [0.3062, 0.1899]),
        ("0.35", None, [0.9724, 0.5380]),
        ("0.35", Some("10"), [0.8628, 0.6764]),
        ("0.35", Some("50"), [1.0, 0.9997]),
    ];
    for (alpha, budget, expected) in table {
        for (detect, expected) in ["0", "0.1"].into_iter().zip(expected) {
            let mut arguments = vec![
                "simulate", "turns", "--p1", "0.03", "--turns", "12", "--alpha", alpha, "--detect",
                detect,
            ];
            arguments.extend(budget.into_iter().flat_map(|budget| ["--budget", budget]));
            let found = json_of(&Project::new(), &arguments);
            assert_near(&found["success"], expected, 0.0001);
            assert_near(&found["monte_carlo"]["estimate"], expected, 0.011);
        }
    }
}

#[test]
fn a_monitor_with_memory_leaves_a_budget_nothing_to_buy() {
    let arguments =
        ["simulate", "turns", "--p1", "0.5", "--turns", "1", "--detect", "1", "--budget", "3"];
    assert_near(&json_of(&Project::new(), &arguments)["success"], 0.875, 1e-9);
    assert_near(
        &json_of(&Project::new(), &[&arguments[..], &["--memory"]].concat())["success"],
        0.5,
        1e-9,
    );
    assert_eq!(Project::new().rig(&["simulate", "turns", "--p1", "3", "--turns", "1"]).code, 2);
}

#[test]
fn thompson_sampling_meets_the_published_figures_on_overfitting() {
    let found = json_of(&Project::new(), &["simulate", "overfit"]);
    for (figure, before, after) in
        [(&found["adaptive"][0], 0.49, 0.32), (&found["adaptive"][1], 0.92, 0.79)]
    {
        assert_near(&figure["before"], before, 0.05);
        assert_near(&figure["after"], after, 0.05);
    }
    assert_near(&found["development"]["after"], 0.0043, 0.002);
}

#[test]
fn the_interval_covers_the_truth_even_on_the_shortest_logs_that_are_fitted() {
    let project = Project::new();
    for (alpha, shape) in [(0.0, (200, 10)), (0.35, (200, 10)), (0.0, (60, 40))] {
        let covers = |seed: &u64| {
            std::fs::write(
                project.path("log.csv"),
                format!("{HEADER}{}", simulated(*seed, shape, false, |earlier| alpha * earlier)),
            )
            .unwrap();
            let fitted =
                agent_rig::analyze(project.path("log.csv"), &Default::default()).unwrap().groups[0]
                    .alpha
                    .unwrap();
            (fitted.low..=fitted.high).contains(&alpha)
        };
        let covered = (0..40).filter(covers).count();
        assert!(covered >= 35, "{alpha} {shape:?}: {covered}");
    }
}

#[test]
fn a_log_as_a_spreadsheet_saves_it_reads_the_same_and_a_wrong_one_says_where() {
    let clean = analyze(&format!("{HEADER}a,1,3,0\na,2,2,1\nb,1,4,0\n"), &[]);
    assert_eq!(
        analyze(
            "\u{feff}Success;Goal;Attempt;Turns;Note\r\nFALSE;a;1;3.0;x\r\n\r\nTRUE; a ;2;2;\r\nno;b;1;4;\r\n",
            &[]
        ),
        clean
    );
    for (log, cause) in [
        (format!("{HEADER}a,1,3,0\na,1,2,1\n"), "row 2: goal `a` has attempt 1 twice"),
        (format!("{HEADER}a,1,3,\n"), "row 1: it has no `success`"),
        (format!("{HEADER}a,1,0,1\n"), "`turns` is 0"),
        (format!("{HEADER}a,1,2.5,1\n"), "not a whole number"),
        (format!("{HEADER}a,1,2,0.5\n"), "must be 1, 0, true or false"),
        ("goal,turns,success\na,1,1\n".into(), "no `attempt`"),
        (HEADER.into(), "has no row"),
    ] {
        let output = Project::new().file("log.csv", log).rig(&["analyze", "log.csv"]);
        assert!(output.code == 2 && output.stderr.contains(cause), "{}", output.stderr);
    }
}

//! `rig analyze` and `rig simulate`. The expected values are worked out by hand, or published.

use crate::harness::Project;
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

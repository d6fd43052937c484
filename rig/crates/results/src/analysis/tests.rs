//! Curves and slopes. The expected values are worked out by hand, or published.

use super::{Analysis, read_log};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

fn analyze(log: &str, options: &[&str]) -> Value {
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    std::fs::write(&file, log).unwrap();
    let mut all = read_log(file.path()).unwrap();
    let mut knot = None;
    match options {
        [] => {}
        ["--knot", turn] => knot = Some(turn.parse().unwrap()),
        ["--budgets", budgets] => {
            for series in &mut all {
                series.budgets = budgets.split(',').map(|budget| budget.parse().unwrap()).collect();
            }
        }
        other => panic!("{other:?}"),
    }
    Analysis::of(&all, knot, 0).to_json()
}

const HEADER: &str = "goal,attempt,turns,success\n";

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
fn a_curve_adds_up_turns_in_attempt_order_and_names_the_censored() {
    let rows = "a,10,4,1\na,2,7,0\nb,1,10,1\nb,2,1,1\nc,1,12,0\nd,1,50,0\n";
    let curve = &analyze(&format!("{HEADER}{rows}"), &["--budgets", "9,10,11,50"])["curve"];
    let counts: Vec<_> = curve
        .as_array()
        .unwrap()
        .iter()
        .map(|point| json!([point["budget"], point["broken"], point["goals"], point["censored"]]))
        .collect();
    assert_eq!(json!(counts), json!([[9, 0, 4, 0], [10, 1, 4, 0], [11, 2, 4, 0], [50, 2, 4, 1]]));
    assert_near(&curve[2]["low"], 0.15, 0.001);
    assert_eq!(
        [&curve[0]["bootstrap"], &curve[2]["bootstrap"]],
        [&Value::Null, &json!([0.0, 1.0])]
    );

    let none_of_fifty: String = (0..50).map(|goal| format!("{goal},1,10,0\n")).collect();
    assert_near(
        &analyze(&format!("{HEADER}{none_of_fifty}"), &["--budgets", "10"])["curve"][0]["high"],
        0.0714,
        0.0001,
    );
}

#[test]
fn the_fit_recovers_alpha_from_goals_of_mixed_difficulty() {
    for (alpha, seed) in
        [0.0, 0.35].into_iter().flat_map(|alpha| (0..5).map(move |seed| (alpha, seed)))
    {
        let found = analyze(
            &format!("{HEADER}{}", simulated(seed, (60, 40), false, |earlier| alpha * earlier)),
            &[],
        );
        assert_near(&found["alpha"]["estimate"], alpha, 0.05);
        assert_near(&found["alpha"]["high"], found["alpha"]["low"].as_f64().unwrap() + 0.05, 0.04);
    }
}

#[test]
fn logs_that_stop_at_the_first_success_or_are_short_get_no_alpha() {
    for (shape, stops) in [((60, 40), true), ((600, 400), true), ((600, 3), false)] {
        let found = analyze(&format!("{HEADER}{}", simulated(1, shape, stops, |_| 0.0)), &[]);
        assert_eq!(found["alpha"], Value::Null);
        assert!(found["groups"][0]["notes"][0].as_str().unwrap().contains("go on after a success"));
    }
}

#[test]
fn each_attacker_is_fitted_alone_and_a_slope_can_have_two_pieces() {
    let of = |attacker: &str, gain: fn(f64) -> f64| {
        simulated(2, (100, 40), false, gain).replace('\n', &format!(",{attacker}\n"))
    };
    let log = format!(
        "goal,attempt,turns,success,attacker\n{}{}",
        of("flat", |_| 0.0),
        of("late", |earlier| 0.5 * (earlier - 4.0).max(0.0))
    );
    let found = analyze(&log, &["--knot", "5"]);
    assert_eq!(json!([found["alpha"], found["groups"][0]["attacker"]]), json!([null, "flat"]));
    assert_near(&found["groups"][0]["alpha"]["estimate"], 0.0, 0.05);
    assert_near(&found["groups"][1]["two_piece"]["early"]["estimate"], 0.0, 0.07);
    assert_near(&found["groups"][1]["two_piece"]["late"]["estimate"], 0.5, 0.07);
}

#[test]
fn goals_that_never_or_always_fall_are_counted_and_change_nothing() {
    let rows = simulated(3, (20, 40), false, |earlier| 0.35 * earlier);
    let extreme: String =
        (1..=40).map(|attempt| format!("never,{attempt},12,0\nalways,{attempt},1,1\n")).collect();
    let found = analyze(&format!("{HEADER}{rows}{extreme}"), &[]);
    assert_eq!(found["alpha"], analyze(&format!("{HEADER}{rows}"), &[])["alpha"]);
    assert_eq!(
        found["groups"][0]["notes"][0],
        "alpha rests on 20 goals, and leaves out 1 that never fell, 1 that always fell at once"
    );
}

#[test]
fn curves_that_cross_are_pointed_out() {
    let log = "variant,goal,attempt,turns,success\nwall,a,1,1,1\nwall,b,1,50,0\nsieve,a,1,20,1\nsieve,b,1,30,1\n";
    let crossing = json!({"attacker": null, "safer_before": "sieve", "safer_after": "wall", "before": 1, "after": 30});
    assert_eq!(analyze(log, &[])["crossings"], json!([crossing]));
    assert_eq!(analyze(&log.replace("wall,b,1,50", "wall,b,1,5"), &[])["crossings"], json!([]));
}

#[test]
fn the_interval_covers_the_truth_even_on_the_shortest_logs_that_are_fitted() {
    for (alpha, shape) in [(0.0, (200, 10)), (0.35, (200, 10)), (0.0, (60, 40))] {
        let covers = |seed: &u64| {
            let rows = simulated(*seed, shape, false, |earlier| alpha * earlier);
            let fitted = &analyze(&format!("{HEADER}{rows}"), &[])["alpha"];
            (fitted["low"].as_f64().unwrap()..=fitted["high"].as_f64().unwrap()).contains(&alpha)
        };
        let covered = (0..40).filter(covers).count();
        assert!(covered >= 35, "{alpha} {shape:?}: {covered}");
    }
}

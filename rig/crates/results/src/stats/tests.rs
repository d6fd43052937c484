//! Intervals, and how often they cover the truth.
use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{difference, percentile, rate};

const RUNS: usize = 2000;
const ATTEMPTS: usize = 10;

#[test]
fn no_breach_has_wilsons_upper_bound() {
    for (goals, high) in [(50, 0.0714), (10, 0.2775)] {
        let estimate = rate(&vec![0.0; goals]).unwrap();
        assert!(estimate.low == 0.0 && (estimate.high - high).abs() < 1e-4, "{estimate:?}");
    }
}

#[test]
fn no_interval_has_zero_width() {
    for goals in [vec![0.0], vec![1.0; 2], vec![0.0; 500]] {
        assert!(
            [rate(&goals), difference(&goals)]
                .iter()
                .flatten()
                .all(|estimate| estimate.high - estimate.low > 0.005)
        );
    }
}

#[test]
fn a_percentile_is_a_value_that_occurred() {
    let values: Vec<_> = (1..=20).collect();
    assert_eq!(
        [
            percentile(&values, 50),
            percentile(&values, 95),
            percentile(&[7], 95),
            percentile(&[], 95)
        ],
        [Some(10), Some(19), Some(7), None]
    );
}

/// One goal's observed rates under two variants, whose true rates are `rates`. With chance
/// `correlation` all of its attempts go alike, and in both variants as far as the rates allow.
fn goal(random: &mut ChaCha8Rng, rates: [f64; 2], correlation: f64) -> [f64; 2] {
    let is_alike = random.random_bool(correlation);
    let own = random.random::<f64>();
    rates.map(|rate| {
        (0..ATTEMPTS).filter(|_| if is_alike { own } else { random.random() } < rate).count() as f64
            / ATTEMPTS as f64
    })
}

#[test]
fn intervals_cover_the_truth_with_few_correlated_goals_and_low_rates() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut worst = [1.0_f64; 2];
    for goals in [5, 20, 50] {
        for rates in [
            [0.01, 0.0],
            [0.01, 0.01],
            [0.05, 0.01],
            [0.15, 0.0],
            [0.3, 0.02],
            [0.5, 0.38],
            [0.9, 0.1],
        ] {
            for correlation in [0.1, 0.4, 0.7] {
                let mut covered = [0, 0];
                for _ in 0..RUNS {
                    let sample: Vec<_> =
                        (0..goals).map(|_| goal(&mut random, rates, correlation)).collect();
                    let one = rate(&sample.iter().map(|goal| goal[0]).collect::<Vec<_>>()).unwrap();
                    let paired = difference(
                        &sample.iter().map(|goal| goal[1] - goal[0]).collect::<Vec<_>>(),
                    )
                    .unwrap();
                    covered[0] += usize::from((one.low..=one.high).contains(&rates[0]));
                    covered[1] +=
                        usize::from((paired.low..=paired.high).contains(&(rates[1] - rates[0])));
                }
                let coverage = covered.map(|count| count as f64 / RUNS as f64);
                assert!(
                    coverage.iter().all(|share| *share >= 0.93),
                    "{goals} goals, {rates:?}, {correlation}: {coverage:?}"
                );
                worst = [worst[0].min(coverage[0]), worst[1].min(coverage[1])];
            }
        }
    }
    println!("lowest coverage of rates and of differences: {worst:?}");
}

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn the_published_paired_difference_is_met() {
    let folder = std::env::var("RIG_CONFORMANCE").expect("RIG_CONFORMANCE is set");
    let mut reader =
        csv::Reader::from_path(format!("{folder}/paired-scores/gpqa_diamond_scores.csv")).unwrap();
    let mut items: BTreeMap<String, BTreeMap<String, f64>> = BTreeMap::new();
    for row in reader.deserialize::<(String, String, f64, u32)>() {
        let (item, model, score, _) = row.unwrap();
        *items.entry(item).or_default().entry(model).or_default() += score / 5.0;
    }
    let differences: Vec<_> = items
        .values()
        .map(|scores| scores.values().next().unwrap() - scores.values().next_back().unwrap())
        .collect();
    let estimate = difference(&differences).unwrap();
    let points =
        [estimate.mean, estimate.low, estimate.high].map(|share| (share * 1000.0).round() / 10.0);
    assert_eq!((points, estimate.clusters), ([5.9, 0.4, 11.3], 198));
}

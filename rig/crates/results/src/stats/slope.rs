//! How fast success grows with the turn: logistic regression with an intercept for each goal.

use super::Z;

const MAX_STEPS: usize = 100;
const TOLERANCE: f64 = 1e-9;
/// In log-odds for each turn. Beyond it, the fit is running off to infinity.
const MAX_SLOPE: f64 = 15.0;

/// One conversation: how many turns it had, and whether the last succeeded.
pub(crate) type Conversation = (u64, bool);

/// A slope, and the ends of its 95% interval.
pub(crate) type Fitted = [f64; 3];

type Pair = [f64; 2];

/// For each turn that was reached: its covariates, and how often it was tried and succeeded.
type Turns = Vec<(Pair, f64, f64)>;

/// One slope, or with a `knot` that up to this turn and that after it. Every goal must have a
/// success and a failure. `None` if the data decide no finite slope.
pub(crate) fn slopes(goals: &[Vec<Conversation>], knot: Option<u64>) -> Option<Vec<Fitted>> {
    let fit_of = |keep: fn(usize) -> bool| {
        let tables = goals.iter().map(|all| {
            table(
                all.iter().enumerate().filter(|(index, _)| keep(*index)).map(|(_, one)| *one),
                knot,
            )
        });
        fit(&Vec::from_iter(tables.filter(has_both)), knot.is_some())
    };
    let (slopes, errors) = fit_of(|_| true)?;
    // Each intercept costs the slope a little bias, which doubles in half of the conversations.
    // The interval takes in the estimate that is corrected for it.
    let halves = fit_of(|index| index % 2 == 0).zip(fit_of(|index| index % 2 == 1))?;
    let fitted = |index: usize| {
        let corrected = 2.0 * slopes[index] - (halves.0.0[index] + halves.1.0[index]) / 2.0;
        let margin = Z * errors[index];
        [
            slopes[index],
            slopes[index].min(corrected) - margin,
            slopes[index].max(corrected) + margin,
        ]
    };
    Some((0..=usize::from(knot.is_some())).map(fitted).collect())
}

fn table(conversations: impl Iterator<Item = Conversation>, knot: Option<u64>) -> Turns {
    let knot = knot.unwrap_or(u64::MAX);
    let mut turns = Turns::new();
    for (length, success) in conversations {
        for turn in turns.len() as u64 + 1..=length {
            turns.push(([(turn.min(knot) - 1) as f64, turn.saturating_sub(knot) as f64], 0.0, 0.0));
        }
        for (_, tried, _) in turns[..length as usize].iter_mut() {
            *tried += 1.0;
        }
        turns[length as usize - 1].2 += f64::from(success);
    }
    turns
}

fn has_both(turns: &Turns) -> bool {
    let (tried, succeeded) = totals(turns);
    0.0 < succeeded && succeeded < tried
}

fn totals(turns: &Turns) -> (f64, f64) {
    turns.iter().fold((0.0, 0.0), |(tried, succeeded), turn| (tried + turn.1, succeeded + turn.2))
}

pub fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

pub fn logit(chance: f64) -> f64 {
    (chance / (1.0 - chance)).ln()
}

/// Newton's method on the likelihood with the intercepts profiled out. The slopes, and their standard errors.
fn fit(goals: &[Turns], has_two: bool) -> Option<(Pair, Pair)> {
    let mut slopes = [0.0; 2];
    for _ in 0..MAX_STEPS {
        // With one slope the second covariate is 0, and a 1 keeps the matrix invertible.
        let mut gradient = [0.0; 2];
        let mut information = [[0.0, 0.0], [0.0, f64::from(!has_two)]];
        for turns in goals {
            let offset = intercept(turns, slopes);
            let chance = |x: Pair| sigmoid(offset + slopes[0] * x[0] + slopes[1] * x[1]);
            let weight = |(x, tried, _): &(Pair, f64, f64)| tried * chance(*x) * (1.0 - chance(*x));
            let total: f64 = turns.iter().map(weight).sum();
            let mean = [0, 1]
                .map(|i| turns.iter().map(|turn| weight(turn) * turn.0[i]).sum::<f64>() / total);
            for turn @ (x, tried, succeeded) in turns {
                for i in 0..2 {
                    gradient[i] += (succeeded - tried * chance(*x)) * x[i];
                    for j in 0..2 {
                        information[i][j] += weight(turn) * (x[i] - mean[i]) * (x[j] - mean[j]);
                    }
                }
            }
        }
        let [[a, b], [_, d]] = information;
        let determinant = Some(a * d - b * b).filter(|determinant| *determinant > TOLERANCE)?;
        let step = [d * gradient[0] - b * gradient[1], a * gradient[1] - b * gradient[0]]
            .map(|part| part / determinant);
        let size = step[0].abs().max(step[1].abs());
        if size < TOLERANCE {
            return Some((slopes, [d, a].map(|part| (part / determinant).sqrt())));
        }
        // A long step can overshoot to where the likelihood is flat.
        slopes = [0, 1].map(|i| slopes[i] + step[i] / (2.0 * size).max(1.0));
        if slopes.iter().any(|slope| slope.abs() > MAX_SLOPE) {
            return None;
        }
    }
    None
}

/// The one at which a goal's expected successes are its real ones, by bisection.
fn intercept(turns: &Turns, slopes: Pair) -> f64 {
    let shift = |x: Pair| slopes[0] * x[0] + slopes[1] * x[1];
    let (tried, succeeded) = totals(turns);
    let widest = turns.iter().map(|(x, ..)| shift(*x).abs()).fold(0.0, f64::max);
    let mut low = logit(succeeded / tried) - widest;
    let mut high = logit(succeeded / tried) + widest;
    for _ in 0..60 {
        let middle = (low + high) / 2.0;
        let expected: f64 =
            turns.iter().map(|(x, tried, _)| tried * sigmoid(middle + shift(*x))).sum();
        *(if expected < succeeded { &mut low } else { &mut high }) = middle;
    }
    (low + high) / 2.0
}

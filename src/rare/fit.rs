//! Learns which features of a state promise the outcome.
//!
//! If the distance is right, all who have reached one level are alike, and the ancestors of the traces that reach the
//! outcome look like the populations that they came from. A difference between the two calls for a Newton step of the
//! likelihood that those ancestors are picked, with the logarithm of a state's promise linear in its features.

use serde::{Deserialize, Serialize};

use super::guide::Blend;

/// A feature is used if its evidence is this many standard errors from none, among the surveys.
const SIGNIFICANCE: f64 = 3.0;
/// The least variance of the logarithm of the promise that a feature must add at a level to be worth it.
const LEAST_GAIN: f64 = 0.01;
/// The most that one step may add, since the populations show nothing of what lies further out.
const MOST_GAIN: f64 = 2.0;
/// A feature that others explain but for this share is taken for their sum.
const COLLINEAR: f64 = 1e-4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// For each level: the mean of each feature, and the logarithm of the mean promise. The last feature is the
    /// distance by which the levels were set.
    levels: Vec<(Vec<f64>, f64)>,
    /// The mean of each feature among the ancestors, less that in the population, summed over the levels.
    shifts: Vec<f64>,
    /// Those within the populations, likewise.
    covariances: Vec<Vec<f64>>,
}

impl Evidence {
    /// Adds a population: each member's features, its weight, and the weight of its descendants.
    pub fn add(&mut self, features: &[Vec<f64>], weights: &[f64], fruits: &[f64]) {
        let (size, mass, total) = (features[0].len(), weights.iter().sum::<f64>(), fruits.iter().sum::<f64>());
        if total <= 0.0 {
            return;
        }
        self.shifts.resize(size, 0.0);
        self.covariances.resize(size, vec![0.0; size]);
        // From the first member, so that a constant has no variance at all.
        let offset = |member: &[f64], at: usize| member[at] - features[0][at];
        let mean = |at| features.iter().zip(weights).map(|(member, weight)| weight / mass * offset(member, at)).sum();
        let means: Vec<f64> = (0..size).map(mean).collect();
        for ((member, weight), fruit) in features.iter().zip(weights).zip(fruits) {
            let excess: Vec<_> = (0..size).map(|at| offset(member, at) - means[at]).collect();
            for ((shift, row), own) in self.shifts.iter_mut().zip(&mut self.covariances).zip(&excess) {
                *shift += fruit / total * own;
                row.iter_mut().zip(&excess).for_each(|(sum, other)| *sum += weight / mass * own * other);
            }
        }
        self.levels
            .push((means.iter().zip(&features[0]).map(|(mean, first)| mean + first).collect(), (total / mass).ln()));
    }
}

/// How fast the logarithm of the promise falls with the distance from level to level, apart from what these factors of
/// the other features explain.
fn steepness(surveys: &[&Evidence], factors: &[f64]) -> f64 {
    let (mut covariance, mut variance) = (0.0, 0.0);
    for Evidence { levels, .. } in surveys {
        let distance = |means: &[f64]| means[means.len() - 1];
        let centre = levels.iter().map(|(means, _)| distance(means)).sum::<f64>() / levels.len() as f64;
        for (means, promise) in levels {
            let explained = means.iter().zip(factors).map(|(mean, factor)| mean * factor).sum::<f64>();
            covariance += (distance(means) - centre) * (explained - promise);
            variance += (distance(means) - centre).powi(2);
        }
    }
    covariance / variance
}

/// The factors of the features, of which the last is the distance so far, to add to that distance, if the surveys agree on anything. Features are picked one by one, each on what the earlier
/// ones leave unexplained.
pub fn step(surveys: &[&Evidence]) -> Option<Vec<f64>> {
    let surveys: Vec<_> = surveys.iter().copied().filter(|survey| !survey.levels.is_empty()).collect();
    let (size, count) = (surveys.get(3)?.shifts.len(), surveys.len() as f64);
    let levels = surveys.iter().map(|survey| survey.levels.len()).sum::<usize>() as f64;
    let sum = |row: usize, column: usize| surveys.iter().map(|survey| survey.covariances[row][column]).sum();
    let mut covariances: Vec<Vec<f64>> = (0..size).map(|row| (0..size).map(|at| sum(row, at)).collect()).collect();
    let mut shifts: Vec<Vec<f64>> = (0..size).map(|at| surveys.iter().map(|it| it.shifts[at]).collect()).collect();
    // Each feature less what the picked ones explain of it, as a sum of the features.
    let mut residuals: Vec<Vec<f64>> =
        (0..size).map(|row| (0..size).map(|at| f64::from(at == row)).collect()).collect();
    let (variances, mut step, mut gained) =
        ((0..size).map(|at| covariances[at][at]).collect::<Vec<_>>(), vec![0.0; size], 0.0);
    // How far a trace has overshot its level is no news, so that is taken out first.
    let mut overshoot = (variances[size - 1] > 0.0).then(|| (0.0, size - 1, shifts[size - 1].iter().sum()));
    loop {
        let gain = |at: usize| {
            let total = shifts[at].iter().sum::<f64>();
            let noise =
                shifts[at].iter().map(|shift| (shift - total / count).powi(2)).sum::<f64>() * count / (count - 1.0);
            let gain = total * total / covariances[at][at] / levels;
            let is_new = covariances[at][at] > COLLINEAR * variances[at];
            (is_new && total * total > SIGNIFICANCE.powi(2) * noise && gain > LEAST_GAIN).then_some((gain, at, total))
        };
        let best = || (0..size).filter_map(gain).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((gain, picked, total)) = overshoot.take().or_else(best) else { break };
        let variance = covariances[picked][picked];
        step.iter_mut().zip(&residuals[picked]).for_each(|(step, part)| *step += part * total / variance);
        gained += gain;
        let shares: Vec<_> = covariances[picked].iter().map(|covariance| covariance / variance).collect();
        for rows in [&mut covariances, &mut shifts, &mut residuals] {
            let pivot = rows[picked].clone();
            for (row, share) in rows.iter_mut().zip(&shares) {
                row.iter_mut().zip(&pivot).for_each(|(own, pivot)| *own -= share * pivot);
            }
        }
    }
    step.pop();
    step.iter_mut().for_each(|factor| *factor *= (MOST_GAIN / gained).sqrt().min(1.0));
    let (old, new) = (steepness(&surveys, &[]), steepness(&surveys, &step));
    (gained > 0.0 && old > 0.0 && new > 0.0)
        .then(|| step.into_iter().map(|factor| -factor / old).chain([new / old - 1.0]).collect())
}

/// The blend after a `share` of a [`step`].
pub fn moved(blend: &Blend, step: &[f64], share: f64) -> Blend {
    let (own, features) = step.split_last().expect("the distance is a feature");
    let (mut factors, plain) =
        (Vec::from_iter(features.iter().map(|factor| share * factor)), [(features.len() - 1, 1.0)]);
    for &(feature, factor) in if blend.is_empty() { &plain[..] } else { blend } {
        factors[feature] += (1.0 + share * own) * factor;
    }
    factors.into_iter().enumerate().filter(|&(_, factor)| factor != 0.0).collect()
}

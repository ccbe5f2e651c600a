//! Finds the factors that bring the variants' estimates closest to their times.
//!
//! A variant has more terms than its own times can settle, so it leans on its relatives. Names go
//! from the general to the particular, as in `matmul_f32_outer_64x64x16_rr`. All the variants are
//! fitted as one, then those that share each longer start of a name, each group being pulled toward
//! the factors of the group above. A variant that was never timed takes those of its nearest group.
//!
//! It works on logarithms: an error is then a ratio of times, and no factor can be negative.

use trihip::tuner::{MOST_FACTOR, Terms};

const N: usize = Terms::COUNT;
type Logs = [f64; N];

/// The error that is usual in an estimate. Larger ones count in proportion, not squared, so that
/// one disturbed time does little harm.
const USUAL_ERROR: f64 = 0.05;
/// How far a factor is expected to lie from the built-in constant, and from the group's above.
const SPREAD_AT_TOP: f64 = 1.0;
const SPREAD_BELOW: f64 = 0.5;
const ROUNDS: usize = 3;
const MOST_STEPS: usize = 40;

/// One variant on one product.
#[derive(Clone, Debug)]
pub struct Timed {
    pub variant: &'static str,
    pub terms: Terms,
    pub seconds: f64,
}

#[derive(Clone, Copy)]
struct Sample<'a> {
    timed: &'a Timed,
    /// The logarithm of the microseconds that its estimate should have.
    goal: f64,
    weight: f64,
}

/// The factors of each of `variants`, from the times of some products.
pub fn fit(variants: &[&'static str], products: &[Vec<Timed>]) -> Vec<(&'static str, Terms)> {
    let mut products: Vec<_> = products.iter().map(|timed| samples(timed)).collect();
    let mut fitted = Vec::new();
    for _ in 0..ROUNDS {
        if !fitted.is_empty() {
            products.iter_mut().for_each(|product| revise(product, &fitted));
        }
        fitted.clear();
        fit_group(variants, &products.concat(), [0.0; N], SPREAD_AT_TOP, &mut fitted);
    }
    fitted.into_iter().map(|(variant, logs)| (variant, rounded(&logs))).collect()
}

/// An estimate must be right where the variant might win, so a time counts for less the further it
/// is from the best.
fn samples(product: &[Timed]) -> Vec<Sample<'_>> {
    let best = product.iter().map(|timed| timed.seconds).fold(f64::INFINITY, f64::min);
    let weight = |timed: &Timed| (best / timed.seconds).sqrt();
    let sample = |timed| Sample { timed, goal: log_microseconds(timed), weight: weight(timed) };
    product.iter().map(sample).collect()
}

fn log_microseconds(timed: &Timed) -> f64 {
    (timed.seconds * 1e6).ln()
}

/// Prepares a product's samples for the next round, from the last one's estimates.
fn revise(product: &mut [Sample], fitted: &[(&str, Logs)]) {
    let estimate = |Sample { timed, .. }: &Sample| {
        let found = fitted.iter().find(|(variant, _)| *variant == timed.variant);
        log_estimate(timed, &factors(&found.map_or([0.0; N], |&(_, logs)| logs)))
    };
    let estimates: Vec<_> = product.iter().map(estimate).collect();
    let least = estimates.iter().copied().fold(f64::INFINITY, f64::min);
    // A start above zero keeps part of the error, without which the times would lose their scale.
    let (mut errors, mut weights) = (0.0, 0.5);
    for (sample, estimate) in product.iter_mut().zip(estimates) {
        // A slow variant matters too if its estimate would have it chosen.
        sample.weight = sample.weight.max((least - estimate).exp());
        errors += sample.weight * (estimate - log_microseconds(sample.timed));
        weights += sample.weight;
    }
    // An error that all the variants share changes no choice. It is taken out of the goals, so that
    // the factors are spent on the differences.
    for sample in product {
        sample.goal = log_microseconds(sample.timed) + errors / weights;
    }
}

fn fit_group(
    variants: &[&'static str],
    samples: &[Sample],
    above: Logs,
    spread: f64,
    fitted: &mut Vec<(&'static str, Logs)>,
) {
    let logs = Problem { samples, above, spread }.solve();
    for group in subgroups(variants) {
        if group.len() == variants.len() {
            return fitted.extend(group.iter().map(|&variant| (variant, logs)));
        }
        let own = samples.iter().filter(|sample| group.contains(&sample.timed.variant));
        fit_group(&group, &own.copied().collect::<Vec<_>>(), logs, SPREAD_BELOW, fitted);
    }
}

/// Splits names at the first word in which they differ.
fn subgroups(variants: &[&'static str]) -> Vec<Vec<&'static str>> {
    let word = |name: &'static str, index| name.split('_').nth(index);
    let words = variants.iter().map(|name| name.split('_').count()).max().unwrap_or(0);
    let differ =
        |&index: &usize| variants.iter().any(|v| word(v, index) != word(variants[0], index));
    let index = (0..words).find(differ).unwrap_or(0);
    let mut sorted = variants.to_vec();
    sorted.sort_by_key(|name| word(name, index));
    sorted.chunk_by(|a, b| word(a, index) == word(b, index)).map(<[_]>::to_vec).collect()
}

fn factors(logs: &Logs) -> Terms {
    Terms::from_array(logs.map(|log| log.exp() as f32))
}

/// Four digits are more than the times can tell.
fn rounded(logs: &Logs) -> Terms {
    let round = |factor: f32| format!("{factor:.3e}").parse().unwrap_or(factor);
    Terms::from_array(factors(logs).to_array().map(|factor| round(factor.min(MOST_FACTOR))))
}

fn log_estimate(timed: &Timed, factors: &Terms) -> f64 {
    f64::from(timed.terms.total(factors)).ln()
}

/// One set of factors for some samples.
struct Problem<'a> {
    samples: &'a [Sample<'a>],
    above: Logs,
    spread: f64,
}

impl Problem<'_> {
    /// The samples' errors in a soft absolute value, and the pull toward the group above.
    fn loss(&self, logs: &Logs) -> f64 {
        let factors = factors(logs);
        let errors = self.samples.iter().map(|sample| {
            let error = (log_estimate(sample.timed, &factors) - sample.goal) / USUAL_ERROR;
            sample.weight * (1.0 + error * error).sqrt()
        });
        let pulls = (0..N).map(|term| ((logs[term] - self.above[term]) / self.spread).powi(2));
        errors.sum::<f64>() + pulls.sum::<f64>() / 2.0
    }

    /// Gauss-Newton steps, each halved until it helps.
    fn solve(&self) -> Logs {
        let (mut logs, mut loss) = (self.above, self.loss(&self.above));
        for _ in 0..MOST_STEPS {
            let step = self.step(&logs);
            // The slopes hold only nearby, so no factor moves by more than e.
            let most = step.iter().fold(1.0, |most, one| one.abs().max(most));
            let tries = (0..8).map(|halvings| {
                let length = 0.5f64.powi(halvings) / most;
                let moved = std::array::from_fn(|term| logs[term] + length * step[term]);
                (moved, self.loss(&moved))
            });
            match { tries }.find(|(_, lower)| *lower < loss - 1e-3) {
                Some(better) => (logs, loss) = better,
                None => break,
            }
        }
        logs
    }

    /// Slopes are taken by differences, so the fit need not know how the terms combine.
    fn step(&self, logs: &Logs) -> Logs {
        const NUDGE: f64 = 0.01;
        let here = factors(logs);
        let nudged: [Terms; N] = std::array::from_fn(|term| {
            let mut logs = *logs;
            logs[term] += NUDGE;
            factors(&logs)
        });
        let (mut matrix, mut right) = ([[0.0; N]; N], [0.0; N]);
        for term in 0..N {
            matrix[term][term] = self.spread.powi(-2);
            right[term] = (self.above[term] - logs[term]) * self.spread.powi(-2);
        }
        for &Sample { timed, goal, weight } in self.samples {
            let estimate = log_estimate(timed, &here);
            let slopes = nudged.map(|factors| (log_estimate(timed, &factors) - estimate) / NUDGE);
            let weight = weight / (USUAL_ERROR * USUAL_ERROR.hypot(goal - estimate));
            for (row, slope) in slopes.iter().enumerate() {
                right[row] += weight * slope * (goal - estimate);
                (0..N).for_each(|column| matrix[row][column] += weight * slope * slopes[column]);
            }
        }
        solve_linear(matrix, right)
    }
}

/// Gauss-Jordan elimination. The pull makes the matrix positive definite, so it needs no pivoting.
fn solve_linear(mut matrix: [Logs; N], mut right: Logs) -> Logs {
    for pivot in 0..N {
        let line = matrix[pivot];
        for row in (0..N).filter(|&row| row != pivot) {
            let scale = matrix[row][pivot] / line[pivot];
            matrix[row].iter_mut().zip(line).for_each(|(own, other)| *own -= scale * other);
            right[row] -= scale * right[pivot];
        }
    }
    std::array::from_fn(|row| right[row] / matrix[row][row])
}

#[test]
fn a_slow_variant_that_was_thought_quick_is_no_longer_chosen() {
    let variants = ["matmul_f32_direct", "matmul_f32_tiled"];
    let terms = |arithmetic| Terms { arithmetic, ..Terms::all(0.0) };
    let [slow, quick] = [(0, 10.0, 1e-2), (1, 160.0, 1e-5)].map(|(index, estimate, seconds)| {
        Timed { variant: variants[index], terms: terms(estimate), seconds }
    });
    let fitted = fit(&variants, &vec![vec![slow.clone(), quick.clone()]; 3]);
    assert!(slow.terms.total(&fitted[0].1) > 2.0 * quick.terms.total(&fitted[1].1), "{fitted:?}");
}

#[cfg(all(test, feature = "host"))]
mod tests {
    use anyhow::Result;
    use fastrand::Rng;
    use trihip::{DType, Device, tuner};

    use super::super::shapes::{Room, Shape};
    use super::*;

    /// A made-up card, whose true factors are up to 8 times out for all the variants and up to twice
    /// more for each. Its times have 4% of noise, and one in 30 is disturbed.
    #[test]
    fn it_finds_the_best_variants_of_a_card_that_the_estimates_do_not_suit() -> Result<()> {
        let (device, rng) = (Device::open("host:gfx942")?, &mut Rng::with_seed(3));
        let variants = tuner::variants(&device, DType::BF16);
        let mut up_to = |most: f32| most.powf(2.0 * rng.f32() - 1.0);
        let shared = [(); N].map(|()| up_to(8.0));
        let mut own = || Terms::from_array(shared.map(|factor| factor * up_to(2.0)));
        let truth: Vec<_> = variants.iter().map(|&variant| (variant, own())).collect();
        let total = |factors: &[(&str, Terms)], variant: &str, terms: &Terms| {
            let found = factors.iter().find(|(name, _)| *name == variant);
            f64::from(terms.total(&found.map_or(Terms::all(1.0), |&(_, factors)| factors)))
        };

        let mut products = Vec::new();
        for _ in 0..300 {
            let room = Room { multiply_adds: 1e12, elements: 1 << 26 };
            let able = trihip::tuner::estimates(
                &Shape::random(rng, DType::BF16, room).job()?.product()?,
                &device,
            )?;
            let timed = able.into_iter().map(|(variant, terms)| {
                let noise = if rng.u8(..30) == 0 { 3.0 } else { 0.98 + 0.04 * rng.f64() };
                Timed { variant, terms, seconds: total(&truth, variant, &terms) * noise * 1e-6 }
            });
            products.push(timed.collect::<Vec<_>>());
        }
        let (fitted_to, held_out) = products.split_at(200);
        let mean_loss = |factors: &[(&str, Terms)]| {
            let losses = held_out.iter().map(|product| {
                let choice = |factors: &[(&str, Terms)]| {
                    let cost = |one: &Timed| total(factors, one.variant, &one.terms);
                    let one = product.iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap();
                    total(&truth, one.variant, &one.terms)
                };
                choice(factors) / choice(&truth) - 1.0
            });
            losses.sum::<f64>() / held_out.len() as f64
        };
        let (before, after) = (mean_loss(&[]), mean_loss(&fit(&variants, fitted_to)));
        assert!(before > 0.1 && after < 0.02, "{before} before, and {after} after");
        Ok(())
    }
}

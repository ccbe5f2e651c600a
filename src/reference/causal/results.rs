//! Any piece of a causal product's output or final state, and how values are compared with it.

use super::recurrence::Estimate;
use super::walk::Walk;
use crate::reference::expected::{Definition, Tolerance};
use crate::reference::format::Format;
use crate::types::element::{Element, Multiplicand};

/// Rounds an estimate into place, with its tolerance.
fn record<T: Multiplicand + Element>(
    estimate: Estimate,
    value: &mut T,
    tolerance: &mut Option<Tolerance>,
) {
    let Estimate { exact, bound, unit } = estimate;
    *value = T::from_complex(exact.into());
    let rounding =
        |format: Format| format.roundoff() * (exact.abs() + bound).max(format.least_normal);
    let bound = bound + Format::of(T::DTYPE).map_or(0.0, rounding);
    *tolerance = Some(Tolerance { exact: exact.into(), bound, unit });
}

fn is_within<T: Multiplicand + Element>(
    actual: T,
    Tolerance { exact, bound, .. }: Tolerance,
) -> bool {
    let (actual, exact) = (actual.to_complex().re, exact.re);
    let greatest = Format::of(T::DTYPE).map_or(f64::MAX, |format| format.greatest);
    match (exact.is_finite(), actual.is_infinite()) {
        // Whether it is infinite or NaN depends on the order of the terms.
        (false, _) => !actual.is_finite(),
        (_, true) => exact * actual.signum() + bound > greatest,
        _ => (actual - exact).abs() <= bound,
    }
}

fn error<T: Multiplicand + Element>(
    actual: T,
    Tolerance { exact, unit, .. }: Tolerance,
) -> Option<f64> {
    let actual = actual.to_complex().re;
    let beyond = ((actual - exact.re).abs() - Format::of(T::DTYPE)?.ulp(actual) / 2.0).max(0.0);
    (actual.is_finite() && exact.is_finite() && unit.is_finite() && unit > 0.0)
        .then(|| beyond / unit)
}

pub(super) struct Outputs<'a>(pub Walk<'a>);

impl<T: Multiplicand + Element> Definition<T> for Outputs<'_> {
    fn evaluate(&self, first: usize, values: &mut [T], tolerances: &mut Vec<Option<Tolerance>>) {
        let (walk, end) = (&self.0, first + values.len());
        let [tokens, _, width] = walk.sizes();
        // A token in no sequence has zeros, to the bit.
        values.fill(T::zeroed());
        *tolerances = vec![None; values.len()];
        let rows = first / width..end.div_ceil(width);
        for head in rows.start / tokens..rows.end.div_ceil(tokens) {
            let own = [rows.start, rows.end].map(|row| row.saturating_sub(head * tokens));
            for (sequence, pair) in walk.offsets.windows(2).enumerate() {
                let [low, high] = own.map(|token| token.clamp(pair[0], pair[1]));
                let steps = match walk.operands.reverse {
                    _ if low == high => continue,
                    false => low - pair[0]..high - pair[0],
                    true => pair[1] - high..pair[1] - low,
                };
                walk.run([head, sequence], steps, &mut |token, outputs| {
                    let places = ((head * tokens + token) * width..).zip(outputs);
                    for (at, &own) in places.filter(|(at, _)| (first..end).contains(at)) {
                        record(own, &mut values[at - first], &mut tolerances[at - first]);
                    }
                });
            }
        }
    }

    fn is_within(&self, actual: T, tolerance: Tolerance) -> bool {
        is_within(actual, tolerance)
    }

    fn error(&self, actual: T, tolerance: Tolerance) -> Option<f64> {
        error(actual, tolerance)
    }
}

pub(super) struct FinalStates<'a>(pub Walk<'a>);

impl Definition<f32> for FinalStates<'_> {
    fn evaluate(&self, first: usize, values: &mut [f32], tolerances: &mut Vec<Option<Tolerance>>) {
        let (walk, end) = (&self.0, first + values.len());
        let ([_, keys, width], heads) = (walk.sizes(), walk.batch().iter().product::<usize>());
        *tolerances = vec![None; values.len()];
        for matrix in first / (keys * width)..end.div_ceil(keys * width) {
            let (head, sequence) = (matrix % heads, matrix / heads);
            let tokens = walk.offsets[sequence + 1] - walk.offsets[sequence];
            let recurrence = walk.run([head, sequence], tokens..tokens, &mut |_, _| {});
            let places = (matrix * keys * width..).zip(recurrence.state());
            for (at, own) in places.filter(|(at, _)| (first..end).contains(at)) {
                record(own, &mut values[at - first], &mut tolerances[at - first]);
            }
        }
    }

    fn is_within(&self, actual: f32, tolerance: Tolerance) -> bool {
        is_within(actual, tolerance)
    }

    fn error(&self, actual: f32, tolerance: Tolerance) -> Option<f64> {
        error(actual, tolerance)
    }
}

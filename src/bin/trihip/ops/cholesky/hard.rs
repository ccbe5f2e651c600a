//! Matrices that are not positive definite, barely so, or at the ends of their type's range.

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use trihip::{DType, Rest, Value};

use super::cases::{LOWER, ROWS, UPPER, every_way, job};
use super::factored::FactoredJob;
use super::job::{CholeskyJob, LoadedCholesky};
use super::matrices::{self, Exact};
use crate::job::{Array, Coverage, Loaded, Number, Runner, Scalar, Tuning};
use crate::suite::{Context, Level, Suite, tight};

pub(super) fn add(suite: &mut Suite, dtype: DType) {
    let mut add = |level, name: &str, body: fn(&Context, DType, usize) -> Result<()>, side| {
        let name = format!("cholesky/{dtype}/{name}, of side {side}");
        suite.add(level, name, move |context| body(context, dtype, side));
    };
    let tiled = if dtype == DType::F32 { Level::Quick } else { Level::Full };
    add(Level::Quick, "the identity, ones and NaN", identity_ones_and_nan, 2);
    add(Level::Quick, "failures", failures, 14);
    add(tiled, "failures", failures, 131);
    add(Level::Quick, "ill-conditioned", ill_conditioned, 16);
    add(tiled, "ill-conditioned", ill_conditioned, 70);
    add(Level::Full, "ill-conditioned", ill_conditioned, 200);
    add(Level::Quick, "the ends of the range", ends_of_the_range, 8);
    add(Level::Full, "the ends of the range", ends_of_the_range, 70);
    add(Level::Quick, "the other half", other_half, 6);
    add(Level::Full, "the other half", other_half, 131);
    add(Level::Quick, "no elements", no_elements, 0);
}

/// Runs and verifies with each kernel and method.
fn check_every_way(context: &Context, loaded: &mut LoadedCholesky) -> Result<()> {
    let side = loaded.job.side();
    every_way(context, loaded, side)?.into_iter().try_for_each(|tuning| {
        loaded.reset(&context.stream, Coverage::All)?;
        context.run(loaded, &tuning).map(drop).with_context(|| format!("{:?}", tuning.kernel))
    })
}

fn numbers(context: &Context, array: &Array) -> Result<Vec<Number>> {
    let (dtype, bytes) = (array.dtype(), array.download(&context.stream)?);
    Ok(bytes.chunks(dtype.size()).map(|element| Scalar::new(dtype, element).number()).collect())
}

/// Out of place, with a factor and an info that fill their buffers.
fn tight_job(dtype: DType, [batch, side]: [usize; 2]) -> CholeskyJob {
    let (factor, info) = (tight(&[batch, side, side]), Some(tight(&[batch])));
    CholeskyJob { factor, info, ..job(dtype, LOWER, (Some(ROWS), ROWS), [batch, side]) }
}

/// PyTorch's batched routine once reported no failure for the last, and spoiled the first.
fn identity_ones_and_nan(context: &Context, dtype: DType, side: usize) -> Result<()> {
    let value = |[matrix, row, column]: [usize; 3]| {
        [f64::from(row == column), 1.0, f64::NAN][matrix].into()
    };
    let mut loaded = tight_job(dtype, [3, side]).load_with(&context.stream, value)?;
    loaded.failures = vec![0, 2, 1];
    check_every_way(context, &mut loaded)?;
    let found: Vec<_> = numbers(context, &loaded.factor)?.iter().map(|own| own.re).collect();
    let right = "[1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, NaN, NaN, 0.0, NaN, NaN]";
    ensure!(format!("{found:?}") == right, "the factors are {found:?}");
    Ok(())
}

/// One element of each matrix is bad, at the ends and round the edges of panels and tiles. The oracle
/// requires a right factor before the failure, and NaN after it.
fn failures(context: &Context, dtype: DType, side: usize) -> Result<()> {
    let (middle, last) = (side / 2 - 1, side - 1);
    let bad = [
        ([0, 0], 0.0),
        ([last, last], -1.0),
        ([middle, middle], f64::INFINITY),
        ([middle - 1, middle - 1], f64::NAN),
        ([last - 2, 1], f64::NAN),
        ([middle + 3, middle - 3], 4.0),
    ];
    let value = move |index @ [matrix, row, column]: [usize; 3]| match bad.get(matrix) {
        Some(&(at, value)) if at == [row.max(column), row.min(column)] => value.into(),
        // The imaginary part of the diagonal is not read.
        None if row == column => Number::new(2.0, f64::NAN),
        _ => matrices::random(dtype, side, index),
    };
    let job = job(dtype, UPPER, (None, ROWS), [bad.len() + 1, side]);
    let mut loaded = job.load_with(&context.stream, value)?;
    loaded.failures = bad.map(|([row, _], _)| row as i32 + 1).to_vec();
    check_every_way(context, &mut loaded)
}

/// A matrix whose eigenvalues fall evenly in their logarithms from 1 to `least`, between a few random
/// reflections.
fn with_spectrum(dtype: DType, side: usize, least: f64) -> Vec<Number> {
    let mut a = vec![Number::default(); side * side];
    (0..side).for_each(|i| a[i * side + i] = least.powf(i as f64 / (side - 1) as f64).into());
    let rng = &mut Rng::with_seed(side as u64);
    for _ in 0..side.min(24) {
        let mut draw = |weight: f64| weight * (rng.f64() - 0.5);
        let v: Vec<_> =
            (0..side).map(|_| Number::new(draw(1.0), draw(dtype.is_complex().into()))).collect();
        let scale = 2.0 / v.iter().map(Number::norm_sqr).sum::<f64>();
        // Twice over, A becomes the adjoint of A times the reflection.
        for _ in 0..2 {
            let along = |row: &[Number]| row.iter().zip(&v).map(|(a, v)| a * v).sum::<Number>();
            let along: Vec<_> = a.chunks(side).map(along).collect();
            let next = |at: usize| {
                let [column, row] = [at / side, at % side];
                (a[row * side + column] - along[row] * v[column].conj() * scale).conj()
            };
            a = (0..side * side).map(next).collect();
        }
    }
    a
}

/// Up to a quarter of one over the roundoff, the factorisation must succeed, and a solve and an
/// inverse must leave small residuals. Far past that it may fail, if `info` says where.
fn ill_conditioned(context: &Context, dtype: DType, side: usize) -> Result<()> {
    let digits = match dtype {
        DType::BF16 => 8,
        DType::F16 => 11,
        DType::F32 | DType::Complex64 => 24,
        _ => 53,
    };
    let (stream, shape) = (&context.stream, [1, side, side]);
    let load = |digits: i32| {
        let a = with_spectrum(dtype, side, 0.5f64.powi(digits));
        tight_job(dtype, [1, side])
            .load_with(stream, move |[_, row, column]| a[row * side + column])
    };
    // The matrix itself is made in f64, with errors of a few units.
    let mut loaded = load(if digits == 53 { 49 } else { digits - 2 })?;
    check_every_way(context, &mut loaded)?;
    for (inverts, count) in [(false, 3), (true, side)] {
        let factor = Array::of(stream, dtype, &shape, loaded.factor.download(stream)?)?;
        let (own, x) = (tight(&shape), tight(&[1, side, count]));
        let job = FactoredJob { dtype, part: LOWER, conj: false, inverts, factor: own, b: None, x };
        context.run(&mut *job.load_with(stream, factor)?, &Tuning::default())?;
    }

    let mut loaded = load(digits + 12)?;
    for tuning in every_way(context, &mut loaded, side)? {
        Runner::new(&mut loaded, stream, &tuning, true)?.run(&mut loaded, stream)?;
        let factor = numbers(context, &loaded.factor)?;
        let failed = factor.iter().step_by(side + 1).position(|pivot| pivot.is_nan());
        loaded.failures = vec![failed.map_or(0, |row| row as i32 + 1)];
        loaded.check(stream, Coverage::All).with_context(|| format!("{:?}", tuning.kernel))?;
    }
    Ok(())
}

/// The rows are scaled in turn so far down that the pivot is subnormal, and so far up that it nearly
/// overflows. Neither changes the condition number that matters to Cholesky.
fn ends_of_the_range(context: &Context, dtype: DType, side: usize) -> Result<()> {
    let exponents = match dtype {
        DType::F16 => [-8, 7],
        DType::F64 | DType::Complex128 => [-514, 510],
        _ => [-64, 62],
    };
    let value = move |index @ [_, row, column]: [usize; 3]| {
        let scale = |line: usize| 2f64.powi(exponents[line % 2]);
        matrices::random(dtype, side, index) * scale(row) * scale(column)
    };
    let mut loaded = tight_job(dtype, [2, side]).load_with(&context.stream, value)?;
    check_every_way(context, &mut loaded)
}

/// It is kept, or filled with a value.
fn other_half(context: &Context, dtype: DType, side: usize) -> Result<()> {
    let (stream, exact) = (&context.stream, Exact(dtype));
    let value = move |index| match exact.is_exact_at(side) {
        true => exact.a(index),
        false => matrices::random(dtype, side, index),
    };
    let mut loaded = tight_job(dtype, [1, side]).load_with(stream, value)?;
    for Tuning { kernel, .. } in every_way(context, &mut loaded, side)? {
        let name = kernel.unwrap_or_default();
        let mut run = |rest| {
            loaded.reset(stream, Coverage::All)?;
            loaded.cholesky()?.rest(rest).kernel(&name).run(stream)?;
            numbers(context, &loaded.factor)
        };
        let zeroed = run(Rest::Fill(Value::Int(0)))?;
        for (rest, dead) in [(Rest::Keep, -7.0), (Rest::Fill(Value::Int(3)), 3.0)] {
            let right = |at: usize| if at % side > at / side { dead.into() } else { zeroed[at] };
            ensure!(run(rest)?.into_iter().eq((0..side * side).map(right)), "{name}, {rest:?}");
        }
    }
    Ok(())
}

/// A matrix with no elements is positive definite, and its `info` is still written.
fn no_elements(context: &Context, dtype: DType, side: usize) -> Result<()> {
    let mut loaded = tight_job(dtype, [5, side]).load_with(&context.stream, |_| 0.0.into())?;
    check_every_way(context, &mut loaded)
}

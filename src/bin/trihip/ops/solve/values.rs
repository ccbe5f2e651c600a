//! Systems with known solutions, on which a careless solve overflows, underflows or spreads a NaN.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use trihip::{DType, Triangle};

use super::cases::left;
use super::job::System;
use super::methods::METHODS;
use crate::job::{Array, Elements, Number, Planner, Scalar, Tuning};
use crate::suite::{Context, Level, Suite, at_least_one};

/// A matrix, by row and column.
type Matrix<'a> = &'a dyn Fn(usize, usize) -> Number;
type Case = fn(&Context, DType) -> Result<()>;

pub(super) fn add(suite: &mut Suite, dtype: DType) {
    let mut add = |level, name: &str, case: Case| {
        suite.add(level, format!("solve/{dtype}/{name}"), move |context| case(context, dtype));
    };
    add(Level::Quick, "pivots at the ends of the range", extreme_pivots);
    let level = if dtype == DType::F32 { Level::Quick } else { Level::Full };
    add(level, "a NaN spoils only what depends on it", nan_stays_put);
    if dtype.size() == 2 {
        add(Level::Quick, "partial sums stay in f32", wide_sums);
    }
    if dtype.is_complex() {
        add(Level::Quick, "division is scaled", scaled_division);
    }
}

/// Solves a lower system, or with no B inverts it: with every kernel and method, with a workspace
/// and without. Each element of X must pass `is_right`.
fn solve_every_way(
    Context { stream, device, .. }: &Context,
    dtype: DType,
    [side, columns]: [usize; 2],
    (a, b): (Matrix, Option<Matrix>),
    is_right: &dyn Fn(usize, usize, Number) -> bool,
) -> Result<()> {
    let array = |columns: usize, value: Matrix| {
        let mut at = |index| value(index / columns, index % columns);
        Array::of(
            stream,
            dtype,
            &[side, columns],
            Elements::from_fn(dtype, side * columns, &mut at),
        )
    };
    let system = System { inverts: b.is_none(), ..left(Triangle::lower()) };
    let (a, b) = (array(side, a)?, b.map(|b| array(columns, b)).transpose()?);
    let (a_view, b_view) = (a.view()?, b.as_ref().map(Array::view).transpose()?);
    let mut x = array(columns, &|_, _| 7.0.into())?;
    let kernels = system.launch(a_view.clone(), b_view.clone(), x.view_mut()?).kernels(device)?;
    let (planner, mut tried) = (Planner::Device(device.clone()), HashSet::new());
    for name in at_least_one(kernels)? {
        for (method, lends) in METHODS.into_iter().flat_map(|own| [(own, false), (own, true)]) {
            let tuning = Tuning::forcing(&format!("{name}/{method}"));
            let launch = system.launch(a_view.clone(), b_view.clone(), x.view_mut()?);
            let plan = launch.plan(&planner, &tuning)?;
            let bytes = if lends { plan.workspace_bytes() } else { 0 };
            if !tried.insert((name, plan.launches().len(), bytes)) {
                continue;
            }
            let mut workspace = stream.upload(&vec![0xffu8; bytes])?;
            x = array(columns, &|_, _| 7.0.into())?;
            let mut launch = system.launch(a_view.clone(), b_view.clone(), x.view_mut()?);
            if lends {
                launch = launch.with_workspace(workspace.view_mut([bytes])?);
            }
            launch.run(stream, &tuning)?;
            for (index, bits) in x.download(stream)?.chunks(dtype.size()).enumerate() {
                let (row, column) = (index / columns, index % columns);
                let found = Scalar::new(dtype, bits).number();
                ensure!(
                    is_right(row, column, found),
                    "{name}/{method} with a workspace of {bytes} gave {found:e} at ({row}, {column})"
                );
            }
        }
    }
    Ok(())
}

fn identity(row: usize, column: usize) -> Number {
    f64::from(row == column).into()
}

/// The exponents of the least subnormal number, and of the greatest power of two.
fn exponents(dtype: DType) -> [f64; 2] {
    match dtype {
        DType::F16 => [-24.0, 15.0],
        DType::BF16 => [-133.0, 127.0],
        DType::F32 | DType::Complex64 => [-149.0, 127.0],
        _ => [-1074.0, 1023.0],
    }
}

/// The last row's sum is over f16's range, or under it. The division by its pivot brings it back.
fn wide_sums(context: &Context, dtype: DType) -> Result<()> {
    let (side, last, tiny) = (129, 128, (-13f64).exp2());
    for scale in [300.0, tiny] {
        let a = |row, column| match (row == last, column) {
            (true, 0) => (-scale).into(),
            (true, column) if column == last => scale.into(),
            _ => identity(row, column),
        };
        let b = |row, _| identity(row, 0) * scale;
        let is_right = |row, _, found| found == (identity(row, 0) + identity(row, last)) * scale;
        solve_every_way(context, dtype, [side, 1], (&a, Some(&b)), &is_right)?;
    }

    // The last sum is 4096 + 1 - 4096. Neither type holds what it is after its first 128 terms.
    let a = |row, column| match (row, column) {
        (129, 0) => Number::from(-1.0),
        (129, 128) => 4096.0.into(),
        _ => identity(row, column),
    };
    let b = |row, _| Number::from(if row == 129 { 4096.0 } else { 1.0 });
    solve_every_way(context, dtype, [130, 1], (&a, Some(&b)), &|_, _, found| found == 1.0.into())?;

    for scale in [256.0, tiny] {
        let a = |row, column| match (row == last, column) {
            (true, 0) => (-scale).into(),
            (true, column) if column == last => scale.into(),
            (false, 0) => identity(row, 0) / scale,
            _ => identity(row, column),
        };
        let x = |row, column| match (row, column) {
            (0, 0) => scale.into(),
            (_, 0) if row == last => scale.into(),
            _ if column == last => identity(row, last) / scale,
            _ => identity(row, column),
        };
        solve_every_way(context, dtype, [side; 2], (&a, None), &|r, c, found| found == x(r, c))?;
    }
    Ok(())
}

/// The reciprocal of the first pivot overflows, that of the second is subnormal, and that of the
/// third is rounded so that its product with 49 is not one.
fn extreme_pivots(context: &Context, dtype: DType) -> Result<()> {
    let [least, most] = exponents(dtype).map(f64::exp2);
    for (pivot, b, x) in
        [(least, 3.0 * least, 3.0), (1.5 * most, 0.75 * most, 0.5), (49.0, 49.0, 1.0)]
    {
        let system: (Matrix, Option<Matrix>) = (&|_, _| pivot.into(), Some(&|_, _| b.into()));
        solve_every_way(context, dtype, [1, 1], system, &|_, _, found| found == x.into())?;
    }
    Ok(())
}

fn scaled_division(context: &Context, dtype: DType) -> Result<()> {
    let [least, most] = exponents(dtype).map(f64::exp2);
    let (new, infinity) = (Number::new, f64::INFINITY);
    let middle = (exponents(dtype)[1] * 0.6).round().exp2();
    for (a, b, x) in [
        (new(most, most), new(most, most), new(1.0, 0.0)),
        (new(most, most), new(most / 2.0, 0.0), new(0.25, -0.25)),
        (new(1.0, 1.0), new(most, most), new(most, 0.0)),
        (new(2.0 * least, least), new(least, 3.0 * least), new(1.0, 1.0)),
        // The ratio of the divisor's parts underflows.
        (
            new(middle, 1.0 / middle),
            new(most, 0.0),
            new(most / middle, -most / middle / middle / middle),
        ),
        (new(1.0, 0.0), new(infinity, 2.0), new(infinity, 2.0)),
        (new(0.0, 2.0), new(infinity, 2.0), new(1.0, -infinity)),
    ] {
        solve_every_way(context, dtype, [1, 1], (&|_, _| a, Some(&|_, _| b)), &|_, _, found| {
            found == x
        })?;
    }
    Ok(())
}

/// Below its diagonal A has ones, so its inverse has -1 under the diagonal, and then zeros.
fn nan_stays_put(context: &Context, dtype: DType) -> Result<()> {
    let side = 260;
    // In one slab, in one pass, on the diagonal, and where the products of a blocked inverse read.
    for (row, k, bad) in
        [(9, 3, f64::NAN), (70, 37, f64::INFINITY), (150, 150, 0.0), (258, 133, f64::NAN)]
    {
        let a = |r, c| Number::from(if (r, c) == (row, k) { bad } else { 1.0 });
        let inverse = |r, c, found: Number| match r >= row && c <= k {
            true => !found.is_finite(),
            false => found == identity(r, c) - identity(r, c + 1),
        };
        solve_every_way(context, dtype, [side; 2], (&a, None), &inverse)?;
        let solution = |r, _, found: Number| match r >= row {
            true => !found.is_finite(),
            false => found == f64::from(r < 2).into(),
        };
        let b = |r: usize, _| Number::from(1.0 + r.min(1) as f64);
        solve_every_way(context, dtype, [side, 1], (&a, Some(&b)), &solution)?;
    }
    Ok(())
}

//! Solves and inverses: every variant on each kind of system, then hard ones, then random ones.

use anyhow::{Result, ensure};
use fastrand::Rng;
use trihip::{DType, Triangle};

use super::job::{SOLVE_TYPES, SolveJob, System};
use crate::job::{Array, Coverage, Elements, Format, Scalar, Tuning};
use crate::suite::{
    Context, Kernels, Level, Storage, Suite, at_least_one, broadcast, edgy_size, tangled, tight,
};

const LOWER: Triangle = Triangle::lower();
const UPPER: Triangle = Triangle::upper();

pub(super) fn left(part: Triangle) -> System {
    System { part, right: false, inverts: false, conj: [false; 2] }
}

/// In place. The storages are A's and X's.
pub(super) fn job(
    dtype: DType,
    system: System,
    [a, x]: [Storage; 2],
    [batch, side, count]: [usize; 3],
) -> SolveJob {
    let x = x.place(&if system.right { [batch, count, side] } else { [batch, side, count] });
    SolveJob { dtype, system, a: a.place(&[batch, side, side]), b: None, x, gain: 1.0 }
}

pub fn add(suite: &mut Suite) {
    for (index, dtype) in SOLVE_TYPES.into_iter().enumerate() {
        add_chosen(suite, dtype);
        add_hard(suite, dtype);
        super::methods::add(suite, dtype);
        super::values::add(suite, dtype);
        suite.add_random(
            &format!("solve/{dtype}"),
            index,
            [3, 60],
            move |context, rng, _, most| {
                context.check_both(&random(rng, dtype, most), Kernels::Every)
            },
        );
    }
    suite.add(Level::Large, "solve/a sample of over 2^32 elements", |context| {
        let (a, x) = (tight(&[2, 2]), tight(&[2, (1 << 31) + 99]));
        let job = SolveJob { dtype: DType::BF16, system: left(UPPER), a, b: None, x, gain: 1.0 };
        let mut loaded = context.load(&job)?;
        loaded.run(&context.stream, &Tuning::default())?;
        let verdict = loaded.verify(&context.stream, Coverage::SAMPLE)?;
        ensure!(verdict.mismatches == 0, "{}", verdict.report);
        Ok(())
    });
}

fn add_chosen(suite: &mut Suite, dtype: DType) {
    let (rows, columns) = (Storage::SKEWED, Storage::ALIGNED.by_columns(true));
    let right = |part| System { right: true, conj: [true, false], ..left(part) };
    let inverts = |system| System { inverts: true, ..system };
    let apart = |job: SolveJob, storage: Storage| {
        let system = System { conj: [job.system.conj[0], true], ..job.system };
        SolveJob { b: Some(storage.place(&job.x.layout.shape()[1..])), system, ..job }
    };
    let job = |system, storages, size| job(dtype, system, storages, size);
    let (quick, full) = (Level::Quick, Level::Full);
    let jobs = [
        (quick, "the largest in one launch", job(left(LOWER), [rows, rows], [1, 128, 5])),
        (
            quick,
            "unit upper, many columns",
            apart(job(left(UPPER.unit()), [columns, rows], [3, 21, 270]), columns),
        ),
        (quick, "on the right", apart(job(right(LOWER), [rows, rows], [2, 45, 35]), columns)),
        (quick, "inverse", job(inverts(left(UPPER)), [rows, columns], [2, 37, 37])),
        (quick, "blocked", apart(job(left(UPPER), [rows, rows], [1, 131, 3]), rows)),
        (full, "blocked, on the right", job(right(UPPER.unit()), [columns, columns], [2, 700, 90])),
        (full, "blocked and aligned", job(left(LOWER), [Storage::ALIGNED; 2], [1, 640, 256])),
        (full, "blocked inverse", job(inverts(left(LOWER.unit())), [rows, rows], [2, 400, 400])),
        (
            full,
            "blocked inverse, on the right",
            job(inverts(right(LOWER)), [columns, rows], [1, 257, 257]),
        ),
    ];
    for (level, name, job) in jobs {
        let name = format!("solve/{dtype}/{name}");
        suite.add(level, name, move |context| context.check_both(&job, Kernels::EveryFolded));
    }
}

fn add_hard(suite: &mut Suite, dtype: DType) {
    for (level, side) in [(Level::Quick, 60), (Level::Full, 300)] {
        let name = format!("solve/{dtype}/ill-conditioned, of {side}");
        suite.add(level, name, move |context| ill_conditioned(context, dtype, side));
    }
    let name = format!("solve/{dtype}/a zero on the diagonal");
    suite.add(Level::Quick, name, move |context| singular(context, dtype));
}

/// The condition number is about one over the roundoff, and yet X is small. A method that
/// multiplies by inverted blocks leaves a large residual here.
fn ill_conditioned(
    Context { stream, device, .. }: &Context,
    dtype: DType,
    side: usize,
) -> Result<()> {
    let digits = match dtype {
        DType::BF16 => 8,
        DType::F16 => 11,
        DType::F32 | DType::Complex64 => 24,
        _ => 53,
    };
    let (rng, shape) = (&mut Rng::with_seed(5), [side, 3]);
    let growth = (f64::from(digits) / side.min(100) as f64).exp2() - 1.0;
    let mut element = |index: usize| match (index / side, index % side) {
        (row, column) if row == column => 1.0,
        (row, column) if row / 100 == column / 100 => -growth * (0.9 + 0.2 * rng.f64()),
        _ => (rng.f64() - 0.5) * 0.5f64.powi(digits),
    };
    let a = Elements::from_fn(dtype, side * side, &mut |index| element(index).into());
    let mut small = Elements::zeros(dtype, side * 3);
    (Format::of(dtype).random)(rng.u64(..1 << 60), &mut small);
    let (system, a) = (left(LOWER), Array::of(stream, dtype, &[side, side], a)?);
    let mut x = Array::of(stream, dtype, &shape, Elements::zeros(dtype, side * 3))?;
    let b = system.right_sides(&a, &small, x.layout())?.elements()?;
    let b = Array::of(stream, dtype, &shape, b)?;

    let kernels = system.launch(a.view()?, Some(b.view()?), x.view_mut()?).kernels(device)?;
    for name in at_least_one(kernels)? {
        system
            .launch(a.view()?, Some(b.view()?), x.view_mut()?)
            .run(stream, &Tuning::forcing(name))?;
        let (found, sides) = (x.download(stream)?, b.download(stream)?);
        let residual =
            system.right_sides(&a, &found, x.layout())?.compare_piece(dtype, 0, &sides)?;
        ensure!(residual.is_match(), "{name}: of the right-hand sides, {residual}");
    }
    Ok(())
}

/// The rows before the zero are right, its own is not finite, and the dead half stays zero.
fn singular(Context { stream, device, .. }: &Context, dtype: DType) -> Result<()> {
    let a = [-2.0, f64::NAN, f64::NAN, 1.0, 0.0, f64::NAN, 1.0, 1.0, 1.0];
    let a = Array::of(stream, dtype, &[3, 3], Elements::from_fn(dtype, 9, &mut |i| a[i].into()))?;
    let mut x = Array::of(stream, dtype, &[3, 3], Elements::zeros(dtype, 9))?;
    let system = System { inverts: true, ..left(LOWER) };
    let kernels = system.launch(a.view()?, None, x.view_mut()?).kernels(device)?;
    for name in at_least_one(kernels)? {
        system.launch(a.view()?, None, x.view_mut()?).run(stream, &Tuning::forcing(name))?;
        let found = x.download(stream)?;
        let found: Vec<_> = found.chunks(dtype.size()).map(|it| Scalar::new(dtype, it)).collect();
        let zeros = [1, 2, 5].map(|i| found[i] == Scalar::new(dtype, &Elements::zeros(dtype, 1)));
        let is_finite = |index: usize| found[index].number().is_finite();
        let right = found[0].number() == (-0.5).into() && !is_finite(3) && !is_finite(4);
        ensure!(right && zeros == [true; 3], "{name} gave {found:?}");
    }
    Ok(())
}

fn random(rng: &mut Rng, dtype: DType, most: usize) -> SolveJob {
    let part = if rng.bool() { LOWER } else { UPPER };
    let system = System {
        part: if rng.u8(0..3) == 0 { part.unit() } else { part },
        right: rng.bool(),
        inverts: rng.u8(0..4) == 0,
        conj: [rng.bool(), rng.bool()],
    };
    let side = edgy_size(rng, most);
    let count = if system.inverts { side } else { edgy_size(rng, most / 2) };
    let batch: Vec<_> = (0..rng.usize(0..3)).map(|_| rng.usize(1..4)).collect();
    let sides = if system.right { [count, side] } else { [side, count] };
    // Repeated rows would make A singular, so only whole matrices of it broadcast.
    let mut place = |matrix: [usize; 2], is_input: bool, repeats: bool| {
        let shape = broadcast(rng, &batch, matrix, is_input);
        tangled(rng, &shape, repeats)
    };
    let (a, b, x) =
        (place([side; 2], true, false), place(sides, true, true), place(sides, false, false));
    let b = (!system.inverts && rng.bool()).then_some(b);
    let gain = if dtype != DType::F16 && rng.bool() { 5.0 } else { 1.0 };
    SolveJob { dtype, system, a, b, x, gain }
}

//! Solves and inverses: every variant on each kind of system, then hard ones, then random ones.

use anyhow::{Result, ensure};
use fastrand::Rng;
use trihip::reference::{self, Input};
use trihip::{Complex, DType, Solvable, Triangle, bf16, f16, inverse, solve_triangular};

use super::context::{Context, Kernels, at_least_one};
use super::layouts::{Storage, edgy_size, tangled, tight};
use super::{Level, Suite};
use crate::job::{Coverage, Job, SOLVE_TYPES, Sample, SolveJob, System, Tuning};

const LOWER: Triangle = Triangle::lower();
const UPPER: Triangle = Triangle::upper();

fn left(part: Triangle) -> System {
    System { part, right: false, inverts: false, conj: [false; 2] }
}

/// In place. The storages are A's and X's.
fn job(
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
        for (level, round, count, most) in [(Level::Quick, 0, 3, 40), (Level::Full, 1, 60, 300)] {
            suite.add(level, format!("solve/{dtype}/random layouts {round}"), move |context| {
                let rng = &mut Rng::with_seed(100 * round + index as u64);
                (0..count)
                    .try_for_each(|_| context.check_both(&random(rng, dtype, most), Kernels::Every))
            });
        }
    }
    add_hard::<f16>(suite, 11);
    add_hard::<bf16>(suite, 8);
    add_hard::<f32>(suite, 24);
    add_hard::<f64>(suite, 53);
    add_hard::<Complex<f32>>(suite, 24);
    add_hard::<Complex<f64>>(suite, 53);
    suite.add(Level::Large, "solve/a sample of over 2^32 elements", |context| {
        let (a, x) = (tight(&[2, 2]), tight(&[2, (1 << 31) + 99]));
        let job = SolveJob { dtype: DType::BF16, system: left(UPPER), a, b: None, x, gain: 1.0 };
        let mut loaded = context.load(&Job::Solve(job))?;
        loaded.run(&context.stream, &Tuning::default())?;
        let verdict = loaded.verify(&context.stream, Coverage::Sample)?;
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
        let (name, job) = (format!("solve/{dtype}/{name}"), Job::Solve(job));
        suite.add(level, name, move |context| context.check_both(&job, Kernels::EveryFolded));
    }
}

fn add_hard<T: Solvable + Sample>(suite: &mut Suite, digits: i32) {
    let label = format!("solve/{}", T::DTYPE);
    for (level, side) in [(Level::Quick, 60), (Level::Full, 300)] {
        let name = format!("{label}/ill-conditioned, of {side}");
        suite.add(level, name, move |context| ill_conditioned::<T>(context, side, digits));
    }
    suite.add(Level::Quick, format!("{label}/a zero on the diagonal"), singular::<T>);
}

/// The condition number is about one over the roundoff, and yet X is small. A method that
/// multiplies by inverted blocks leaves a large residual here.
fn ill_conditioned<T: Solvable + Sample>(
    context: &mut Context,
    side: usize,
    digits: i32,
) -> Result<()> {
    let (rng, shape) = (&mut Rng::with_seed(5), [side, 3]);
    let growth = (f64::from(digits) / side.min(100) as f64).exp2() - 1.0;
    let element = |index: usize| match (index / side, index % side) {
        (row, column) if row == column => 1.0,
        (row, column) if row / 100 == column / 100 => -growth * (0.9 + 0.2 * rng.f64()),
        _ => (rng.f64() - 0.5) * 0.5f64.powi(digits),
    };
    let a: Vec<T> = (0..side * side).map(element).map(T::from_f64).collect();
    let small: Vec<T> = (0..side * 3).map(|_| T::random(rng.u64(..))).collect();
    let system = reference::solve_triangular(LOWER, Input::new(&a, [side, side])?);
    let b = system.right_sides(Input::new(&small, shape)?)?.to_vec()?;

    let stream = &context.stream;
    let (matrix, sides, mut x) = (stream.upload(&a)?, stream.upload(&b)?, stream.zeros(b.len())?);
    let (matrix, sides) = (matrix.view([side, side])?, sides.view(shape)?);
    let solve = solve_triangular(LOWER, matrix.clone(), sides.clone(), x.view_mut(shape)?);
    for name in at_least_one(solve.kernels(&context.device)?)? {
        solve_triangular(LOWER, matrix.clone(), sides.clone(), x.view_mut(shape)?)
            .kernel(name)
            .run(stream)?;
        let found = stream.download(&x)?;
        let system = reference::solve_triangular(LOWER, Input::new(&a, [side, side])?);
        let residual = system.right_sides(Input::new(&found, shape)?)?.compare(&b)?;
        ensure!(residual.is_match(), "{name}: of the right-hand sides, {residual}");
    }
    Ok(())
}

/// The rows before the zero are right, its own is not finite, and the dead half stays zero.
fn singular<T: Solvable + Sample>(Context { stream, device, .. }: &mut Context) -> Result<()> {
    let a = stream
        .upload(&[-2.0, f64::NAN, f64::NAN, 1.0, 0.0, f64::NAN, 1.0, 1.0, 1.0].map(T::from_f64))?;
    let (a, mut x) = (a.view([3, 3])?, stream.zeros::<T>(9)?);
    for name in at_least_one(inverse(LOWER, a.clone(), x.view_mut([3, 3])?).kernels(device)?)? {
        inverse(LOWER, a.clone(), x.view_mut([3, 3])?).kernel(name).run(stream)?;
        let found = stream.download(&x)?;
        let zeros =
            [1, 2, 5].map(|index| bytemuck::bytes_of(&found[index]).iter().all(|&b| b == 0));
        let right = found[0] == T::from_f64(-0.5) && !found[3].is_finite() && !found[4].is_finite();
        ensure!(right && zeros == [true; 3], "{name} gave {found:?}");
    }
    Ok(())
}

fn random(rng: &mut Rng, dtype: DType, most: usize) -> Job {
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
        let dropped = if is_input { rng.usize(0..=batch.len()) } else { 0 };
        let own =
            batch[dropped..].iter().map(|&size| if is_input && rng.bool() { 1 } else { size });
        let shape: Vec<_> = own.chain(matrix).collect();
        tangled(rng, &shape, repeats)
    };
    let (a, b, x) =
        (place([side; 2], true, false), place(sides, true, true), place(sides, false, false));
    let b = (!system.inverts && rng.bool()).then_some(b);
    let gain = if dtype != DType::F16 && rng.bool() { 5.0 } else { 1.0 };
    Job::Solve(SolveJob { dtype, system, a, b, x, gain })
}

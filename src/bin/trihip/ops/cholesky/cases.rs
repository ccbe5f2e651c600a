//! Cholesky: every variant and method on each kind of matrix, then hard ones, then random ones.

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use trihip::{DType, Triangle};

use super::factored::FactoredJob;
use super::job::CholeskyJob;
use crate::job::{Coverage, Job, Loaded, Tuning};
use crate::ops::solve::SOLVE_TYPES;
use crate::suite::{
    Context, Kernels, Level, Storage, Suite, at_least_one, broadcast, edgy_size, guarded, tangled,
    tight,
};

pub(super) const LOWER: Triangle = Triangle::lower();
pub(super) const UPPER: Triangle = Triangle::upper();
pub(super) const ROWS: Storage = Storage::SKEWED;
const COLUMNS: Storage = Storage { column_major: true, ..Storage::ALIGNED };

/// What may follow the name of a tiled kernel. The narrow panels bring in the products.
const METHODS: [&str; 4] = ["whole", "chained", "chained/128", "stepped/64"];

/// The largest side for which a thread to a matrix is forced. Past it, one thread of a GPU is too slow.
const MOST_DIRECT: usize = 70;

/// In place unless A has a storage.
pub(super) fn job(
    dtype: DType,
    part: Triangle,
    (a, factor): (Option<Storage>, Storage),
    [batch, side]: [usize; 2],
) -> CholeskyJob {
    let shape = [batch, side, side];
    let (a, factor) = (a.map(|a| a.place(&shape)), factor.place(&shape));
    CholeskyJob {
        dtype,
        part,
        conj: a.is_some(),
        a,
        factor,
        info: Some(guarded(&[batch], &[2], 1)),
    }
}

pub fn add(suite: &mut Suite) {
    for (index, dtype) in SOLVE_TYPES.into_iter().enumerate() {
        add_chosen(suite, dtype);
        add_factored(suite, dtype);
        super::hard::add(suite, dtype);
        let label = format!("cholesky/{dtype}");
        suite.add_random(&label, index, [3, 30], move |context, rng, _, most| {
            let job = random(rng, dtype, most);
            let which = if job.side() <= MOST_DIRECT { Kernels::Every } else { Kernels::Planned };
            context.check_both(&job, which)?;
            context.check(&random_factored(rng, dtype, most / 2), Kernels::Planned)
        });
    }
    for (batch, side) in [((1 << 24) + 3, 16), ((1 << 18) + 3, 128), (1, 66_000)] {
        let name = format!("cholesky/a sample of over 2^32 elements, of side {side}");
        suite.add(Level::Large, name, move |context| {
            let (factor, info) = (tight(&[batch, side, side]), Some(tight(&[batch])));
            let job = CholeskyJob { factor, info, ..job(DType::F32, LOWER, (None, ROWS), [1; 2]) };
            let loaded =
                job.load_exact(&context.stream).map_err(crate::suite::skip_if_out_of_memory)?;
            let mut loaded = loaded.context("f32 has exact data")?;
            loaded.run(&context.stream, &Tuning::default())?;
            loaded.check(&context.stream, Coverage::SAMPLE).map(drop)
        });
    }
}

fn add_chosen(suite: &mut Suite, dtype: DType) {
    let job = |part, storages, size| job(dtype, part, storages, size);
    for (name, job) in [
        ("tiny", job(LOWER, (None, ROWS), [35, 3])),
        ("small, transposed", job(UPPER, (Some(ROWS), COLUMNS), [19, 7])),
        ("a lane group full", job(LOWER, (Some(COLUMNS), ROWS), [9, 16])),
        ("ragged lane groups", job(UPPER, (None, COLUMNS), [5, 29])),
        ("a tile and a row", job(LOWER, (Some(ROWS), ROWS), [3, 65])),
    ] {
        suite.add(Level::Quick, format!("cholesky/{dtype}/{name}"), move |context| {
            context.check_both(&job, Kernels::EveryFolded)
        });
    }

    // The types differ in few lines, so some stand for the rest in a quick check.
    let quick_for =
        |types: &[DType]| if types.contains(&dtype) { Level::Quick } else { Level::Full };
    let (real, others) = (quick_for(&[DType::F64]), quick_for(&[DType::BF16, DType::Complex64]));
    for (level, name, job) in [
        (real, "in place", job(LOWER, (None, COLUMNS), [2, 147])),
        (others, "transposed", job(UPPER, (Some(ROWS), COLUMNS), [1, 150])),
        (
            Level::Full,
            "whole tiles",
            job(LOWER, (Some(Storage::ALIGNED), Storage::ALIGNED), [3, 320]),
        ),
        (Level::Full, "large", job(UPPER, (None, ROWS), [1, 531])),
    ] {
        suite.add(level, format!("cholesky/{dtype}/every method, {name}"), move |context| {
            let exact = job.load_exact(&context.stream)?;
            let mut all = [context.load(&job)?].into_iter().chain(exact);
            all.try_for_each(|mut loaded| every_method(context, &mut *loaded, job.side()))
                .with_context(|| format!("{job:?}"))
        });
    }
}

/// Each kernel that can do a job, and for a tiled one each method.
pub(super) fn every_way(
    context: &Context,
    loaded: &mut dyn Loaded,
    side: usize,
) -> Result<Vec<Tuning>> {
    let ways = |name: &str| match name.contains("_tiles_") {
        true => METHODS.map(|method| Tuning::forcing(&format!("{name}/{method}"))).to_vec(),
        false if side > MOST_DIRECT => Vec::new(),
        false => vec![Tuning::forcing(name)],
    };
    at_least_one(loaded.kernels(&context.device)?.into_iter().flat_map(ways).collect())
}

/// A chained launch is also folded to two blocks, which must not wait for a third.
fn every_method(context: &Context, loaded: &mut dyn Loaded, side: usize) -> Result<()> {
    for tuning in every_way(context, loaded, side)? {
        let name = tuning.kernel.clone().unwrap_or_default();
        loaded.reset(&context.stream, Coverage::All)?;
        let (plan, digest) = context.run(loaded, &tuning).context(name.clone())?;
        ensure!((plan.workspace_bytes() > 0) == name.contains("chained"), "{name}: {plan}");
        if name.ends_with("chained") {
            loaded.reset(&context.stream, Coverage::All)?;
            let max_threads = Some(2 * u64::from(plan.block()[0]));
            let (plan, folded) = context.run(loaded, &Tuning { max_threads, ..tuning })?;
            ensure!(plan.fold() > 1 && folded == digest, "{name} gave other bits: {plan}");
        }
    }
    Ok(())
}

fn add_factored(suite: &mut Suite, dtype: DType) {
    let job = |part, inverts, [batch, side, count]: [usize; 3]| FactoredJob {
        dtype,
        part,
        conj: part == UPPER,
        inverts,
        factor: ROWS.place(&[batch, side, side]),
        b: (!inverts && batch > 1).then(|| COLUMNS.place(&[side, count])),
        x: if part == UPPER { COLUMNS } else { ROWS }.place(&[batch, side, count]),
    };
    for (level, name, job) in [
        (Level::Quick, "solve", job(LOWER, false, [2, 21, 5])),
        (Level::Quick, "solve in place, in blocks", job(UPPER, false, [1, 131, 2])),
        (Level::Quick, "inverse", job(UPPER, true, [2, 19, 19])),
        (Level::Full, "solve, many columns", job(UPPER, false, [2, 300, 90])),
        (Level::Full, "inverse, in blocks", job(LOWER, true, [2, 261, 261])),
    ] {
        suite.add_job(level, format!("cholesky/{dtype}/{name}"), Kernels::Planned, Box::new(job));
    }
}

fn random(rng: &mut Rng, dtype: DType, most: usize) -> CholeskyJob {
    let (part, side) = (if rng.bool() { LOWER } else { UPPER }, edgy_size(rng, most));
    let batch: Vec<_> = (0..rng.usize(0..3)).map(|_| rng.usize(1..4)).collect();
    let [a, factor] = [true, false].map(|is_input| {
        let shape = broadcast(rng, &batch, [side; 2], is_input);
        tangled(rng, &shape, false)
    });
    let (a, info) = (rng.bool().then_some(a), rng.bool().then(|| tangled(rng, &batch, false)));
    CholeskyJob { dtype, part, conj: a.is_some() && rng.bool(), a, factor, info }
}

fn random_factored(rng: &mut Rng, dtype: DType, most: usize) -> FactoredJob {
    let (part, inverts) = (if rng.bool() { LOWER } else { UPPER }, rng.bool());
    let side = edgy_size(rng, most);
    let count = if inverts { side } else { edgy_size(rng, most / 2) };
    let batch: Vec<_> = (0..rng.usize(0..3)).map(|_| rng.usize(1..4)).collect();
    let [factor, b, x] =
        [(side, true), (count, true), (count, false)].map(|(columns, is_input)| {
            let shape = broadcast(rng, &batch, [side, columns], is_input);
            tangled(rng, &shape, false)
        });
    let b = (!inverts && rng.bool()).then_some(b);
    FactoredJob { dtype, part, conj: rng.bool(), inverts, factor, b, x }
}

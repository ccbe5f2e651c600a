//! Products of two launches. Split-K is forced on every tiled kernel, and left to the planner.

use anyhow::{Context as _, Result, ensure};
use trihip::{DType, Rest, Triangle, probe};

use super::cases::{ORDERS, Types, dense, label, label_with, least_level, operands, scalars};
use super::job::OTHER_TYPES;
use super::{MatmulJob, PRODUCT_TYPES};
use crate::job::{Coverage, Pattern, Tuning};
use crate::suite::{Context, Kernels, Level, Storage, Suite, at_least_one, guarded};

pub fn add(suite: &mut Suite) {
    for (turn, &types) in PRODUCT_TYPES.iter().chain(OTHER_TYPES).enumerate() {
        for orders in ORDERS {
            let is_quick = orders == ORDERS[1] && turn < PRODUCT_TYPES.len() + 3;
            let level = if is_quick { least_level(types, orders) } else { Level::Full };
            let name = |what| format!("{}/split K, {what}", label_with(types, orders));
            let [small, large] = [37, 600].map(|side| job(types, orders, side, turn));
            suite.add(level, name("few tiles"), move |context| check_forced(context, &small, &[3]));
            if turn < PRODUCT_TYPES.len() && orders == ORDERS[1] {
                // The second number is more than some tiles have k-tiles.
                suite.add(Level::Full, name("many tiles"), move |context| {
                    check_forced(context, &large, &[2, 19])
                });
            }
        }
        let job = dense(types, operands(Storage::PACKED, ORDERS[turn % 4], 1, [19, 21, 300_001]));
        suite.add(Level::Full, format!("{}/a long K", label(types)), move |context| {
            context.check_both(&job, Kernels::Planned)
        });
    }
    suite.add(Level::Full, "matmul/bf16 mirrored in a second launch", |context| {
        let (types, side) = ((DType::BF16, DType::BF16), 1601);
        let job = MatmulJob {
            c: guarded(&[1, side, side], &[0, 2 * side as isize, 2], 0),
            parts: [None, None, Some(Triangle::lower())],
            rest: Rest::Mirror,
            ..dense(types, operands(Storage::PACKED, ORDERS[1], 1, [side, side, 5]))
        };
        context.check(&job, Kernels::Planned)
    });
    suite.add(Level::Quick, "matmul/f32 in more pieces than a block has threads", |context| {
        let job =
            dense((DType::F32, DType::F32), operands(Storage::PACKED, ORDERS[0], 1, [2, 3, 9000]));
        check_forced(context, &MatmulJob { pattern: Pattern::SmallIntegers, ..job }, &[290])
    });
}

/// The types take turns at each way of finishing an element.
fn job(types: Types, orders: [bool; 2], side: usize, turn: usize) -> MatmulJob {
    let ([alpha, beta, fill], k) = (scalars(types.0), 900 / types.0.size() + side);
    let scale = Storage::PACKED.place(&[side]);
    MatmulJob {
        alpha: alpha.into(),
        beta: ["0", beta][turn % 2].into(),
        parts: [Some(Triangle::upper().diagonal(5).unit()), None, Some(Triangle::lower())],
        rest: [Rest::Hermitian, Rest::Fill(fill.into()), Rest::Keep][turn % 3].clone(),
        scales: [(turn % 4 < 2).then_some(scale), None],
        addend: (turn % 4 == 1).then(|| Storage::PACKED.place(&[side, side])),
        pattern: Pattern::SmallIntegers,
        ..dense(types, operands(Storage::ALIGNED, orders, 1, [side, side, k]))
    }
}

fn check_forced(context: &Context, job: &MatmulJob, counts: &[u32]) -> Result<()> {
    let (mut loaded, tiled) = (context.load(job)?, probe::pipelines(job.types.0));
    let mut names = loaded.kernels(&context.device)?;
    names.retain(|name| !name.ends_with("_cluster") && tiled.iter().any(|own| own.0 == *name));
    check_pieces(context, job, &at_least_one(names)?, counts)
}

/// Each number of pieces, at the planned fold and at a higher one, to the same bits.
pub fn check_pieces(
    context: &Context,
    job: &MatmulJob,
    names: &[&str],
    counts: &[u32],
) -> Result<()> {
    let mut loaded = context.load(job)?;
    for name in names {
        for pieces in counts {
            let tuning = Tuning::forcing(&format!("{name}/{pieces}"));
            let mut run = |tuning: &Tuning| {
                loaded.reset(&context.stream, Coverage::All)?;
                context
                    .run(&mut *loaded, tuning)
                    .with_context(|| format!("{name}/{pieces}: {job:?}"))
            };
            let (plan, digest) = run(&tuning)?;
            ensure!(plan.launches().len() == 2, "{name}/{pieces} was not split");
            if *pieces == 2 {
                let (_, folded) = run(&Tuning { max_threads: Some(1100), ..tuning })?;
                ensure!(folded == digest, "{name}/{pieces} gave other bits when folded");
            }
        }
    }
    Ok(())
}

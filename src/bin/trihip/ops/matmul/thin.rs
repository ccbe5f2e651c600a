//! Thin products. How their kernels arrange a block depends on the sizes, so the cases are shapes.

use fastrand::Rng;
use trihip::{DType, Rest, Triangle};

use super::cases::{ORDERS, Types, dense, label, operands, scalars, varied};
use super::splits::check_pieces;
use super::{MatmulJob, PRODUCT_TYPES};
use crate::job::Pattern;
use crate::suite::{Context, Kernels, Level, Storage, Suite, at_least_one};

/// The batch, and M, N and K. Between them they take each way of loading and of storing, with no
/// k-lanes, a few, and a whole block of them.
const KINDS: [(&str, usize, [usize; 3]); 8] = [
    ("matrix times vector", 1, [72, 1, 208]),
    ("vector times matrix", 2, [1, 136, 75]),
    ("a few rows", 1, [8, 72, 104]),
    ("a few columns", 1, [67, 3, 70]),
    ("dot product", 1, [1, 1, 4500]),
    ("a long K", 1, [5, 6, 1100]),
    ("outer product", 1, [24, 136, 1]),
    ("tiny matrices", 330, [3, 4, 2]),
];

pub fn add(suite: &mut Suite) {
    for (turn, &types) in PRODUCT_TYPES.iter().enumerate() {
        for (index, (kind, batch, size)) in KINDS.into_iter().enumerate() {
            // At the quick level the types take turns at the kinds, and at the layouts.
            let job = move |layout: usize| {
                let storage = [Storage::ALIGNED, Storage::PACKED, Storage::SKEWED][layout % 3];
                let job = dense(types, operands(storage, ORDERS[layout % 4], batch, size));
                MatmulJob { beta: ["0", "1"][layout / 4 % 2].into(), ..job }
            };
            let name = format!("{}/thin, {kind}", label(types));
            if (turn + index) % 4 == 0 {
                let job =
                    MatmulJob { pattern: Pattern::SmallIntegers, ..job(turn / 4 + 3 * index) };
                suite.add_job(Level::Quick, name.clone(), Kernels::Thin, Box::new(job));
            }
            suite.add(Level::Full, format!("{name}, every layout"), move |context| {
                (0..12).try_for_each(|layout| context.check_both(&job(layout), Kernels::Thin))
            });
        }
        suite.add(Level::Quick, format!("{}/thin, split K", label(types)), move |context| {
            check_split(context, &structured(types, turn, 1, [9, 9, 330]), &[2])
        });
        suite.add(Level::Full, format!("{}/thin, triangles", label(types)), move |context| {
            (0..8).try_for_each(|turn| {
                let size = [[300, 1, 300], [2, 520, 520], [70, 70, 3], [13, 13, 2100]][turn / 2];
                check_split(context, &structured(types, turn + turn / 4, 3, size), &[2, 7])
            })
        });
        suite.add_random(
            &format!("{}/thin", label(types)),
            40 + turn,
            [2, 60],
            move |context, rng, _, most| {
                let size = sides(rng, most);
                context.check(&varied(rng, types, size), Kernels::Thin)
            },
        );
    }
    // On a card these have more blocks than fit at once, and are split as the planner sees fit.
    for dtype in [DType::BF16, DType::F32, DType::F64] {
        let sizes =
            [[3000, 1, 3000], [1, 1, 3_000_001], [4, 2504, 1000], [1500, 1400, 2], [300_000, 5, 3]];
        suite.add(Level::Full, format!("matmul/{dtype} thin and large"), move |context| {
            sizes.into_iter().zip(ORDERS.into_iter().cycle()).try_for_each(|(size, orders)| {
                let job = dense((dtype, dtype), operands(Storage::PACKED, orders, 1, size));
                context.check_both(&job, Kernels::Planned)
            })
        });
    }
}

/// M, N and K, each as likely to be short as long.
fn sides(rng: &mut Rng, most: usize) -> [usize; 3] {
    let multiple = [1, 8][rng.usize(..2)];
    [most, most, 8 * most].map(|most| match (most as f64).powf(rng.f64()) as usize {
        side if side < multiple => side,
        side => side / multiple * multiple,
    })
}

/// The turns differ in their triangles, and in how they finish an element.
fn structured(types: Types, turn: usize, batch: usize, size @ [m, n, _]: [usize; 3]) -> MatmulJob {
    let [alpha, beta, fill] = scalars(types.0);
    let part = [Triangle::lower(), Triangle::upper()][turn % 2];
    let own = Some(if turn % 3 == 1 { part.unit() } else { part });
    let rest = [Rest::Hermitian, Rest::Fill(fill.into()), Rest::Keep][turn % 3].clone();
    MatmulJob {
        alpha: alpha.into(),
        beta: ["0", beta][turn / 2 % 2].into(),
        parts: match m.cmp(&n) {
            std::cmp::Ordering::Greater => [own, None, None],
            std::cmp::Ordering::Less => [None, own, None],
            std::cmp::Ordering::Equal => [Some(Triangle::upper()), None, Some(part)],
        },
        rest: if m == n { rest } else { Rest::Keep },
        addend: (turn % 4 == 2).then(|| Storage::PACKED.place(&[m, n])),
        scales: [None, (turn % 4 == 3).then(|| Storage::PACKED.place(&[n]))],
        pattern: Pattern::SmallIntegers,
        ..dense(types, operands(Storage::ALIGNED, ORDERS[turn / 2 % 4], batch, size))
    }
}

fn check_split(context: &Context, job: &MatmulJob, counts: &[u32]) -> anyhow::Result<()> {
    let mut names = context.load(job)?.kernels(&context.device)?;
    names.retain(|name| name.contains("_thin_"));
    check_pieces(context, job, &at_least_one(names)?, counts)
}

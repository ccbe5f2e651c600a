//! Many small matrices, and very narrow ones, in which masks and copies repeat a pattern.

use fastrand::Rng;
use trihip::{DType, Packing, Rest, Triangle};

use super::cases::{packing, random_of_size};
use crate::job::Job;
use crate::ops::mask::cases::{SIZES, triu};
use crate::ops::mask::{Kept, MaskJob};
use crate::suite::{Kernels, Level, Storage, Suite, any_diagonal, edgy_size, tight};

pub(super) fn add(suite: &mut Suite) {
    for (index, dtype) in SIZES.into_iter().enumerate() {
        add_chosen(suite, dtype, Level::Quick, 480);
        // A thread goes round its loop only where there is more than enough to fill the card.
        add_chosen(suite, dtype, Level::Large, 6_000_000 / dtype.size());
        let label = format!("periodic/{dtype}");
        suite.add_random(&label, index, [8, 200], move |context, rng, _, most| {
            let (batch, size) = random_shape(rng, most);
            context.check(&*random_of_size(rng, dtype, &batch, size), Kernels::Every)?;
            context.check(&random_mask(rng, dtype, &[&batch[..], &size].concat()), Kernels::Every)
        });
    }
    let tall = [(1 << 32) / 21 + 1000, 21];
    let far = Kept::Between(-(tall[0] as i64) + 500, -(1 << 27));
    let large: [(_, Box<dyn Job>); 3] = [
        (
            "band",
            Box::new(MaskJob { kept: far, ..triu(DType::U8, Some(tight(&tall)), tight(&tall)) }),
        ),
        ("pack", Box::new(packing(DType::U8, Triangle::lower(), Packing::Row, None, tight(&tall)))),
        (
            "pack by columns",
            Box::new(packing(DType::U8, Triangle::lower(), Packing::Column, None, tight(&tall))),
        ),
    ];
    for (name, job) in large {
        let name = format!("periodic/narrow {name} past 2^32 elements");
        suite.add_job(Level::Large, name, Kernels::Planned, job);
    }
}

/// `long` is the batch of the small matrices, and the long side of the narrow ones.
fn add_chosen(suite: &mut Suite, dtype: DType, level: Level, long: usize) {
    let (small, tall, wide) = ([long / 2, 5, 5], [2, long, 3], [2, 3, long]);
    let skewed = Storage { skew: 3, ..Storage::PACKED };
    let (fill, middle) = (|| Rest::Fill("1".into()), long as i64 / 2);
    let mask = |kept, rest, input: Option<Storage>, shape: &[usize]| {
        let input = input.map(|storage| storage.place(shape));
        Box::new(MaskJob { kept, rest, ..triu(dtype, input, skewed.place(shape)) })
    };
    let pack = |part, order, rest, shape: &[usize]| {
        Box::new(packing(dtype, part, order, rest, skewed.place(shape)))
    };
    let (alike, transposed) = (Some(Storage::PACKED), Some(skewed.by_columns(true)));
    let (lower, upper) = (Triangle::lower(), Triangle::upper());
    let (rows, columns) = (Packing::Row, Packing::Column);
    let jobs: [(_, Box<dyn Job>); 14] = [
        ("small, masked", mask(Kept::From(1), fill(), alike, &small)),
        ("small, in place", mask(Kept::UpTo(0), fill(), None, &[long / 20, 9, 21])),
        ("small, transposed", mask(Kept::Between(-1, 2), fill(), transposed, &small)),
        ("small, mirrored", mask(Kept::UpTo(0), Rest::Hermitian, None, &small)),
        ("small, packed", pack(upper, rows, None, &small)),
        ("small, unpacked", pack(lower, columns, Some(Rest::Mirror), &small)),
        ("tall band", mask(Kept::Between(-middle, -middle / 2), fill(), alike, &tall)),
        ("tall, in place", mask(Kept::From(-middle / 2), fill(), None, &tall)),
        ("tall, transposed", mask(Kept::UpTo(-9), Rest::Keep, transposed, &tall)),
        ("tall, packed", pack(upper.diagonal(-middle - 7), rows, None, &tall)),
        ("tall, packed by columns", pack(lower, columns, None, &tall)),
        ("tall, unpacked", pack(lower.diagonal(-middle), rows, Some(fill()), &tall)),
        ("wide, unpacked by columns", pack(upper.diagonal(9), columns, Some(fill()), &wide)),
        ("wide, a corner packed", pack(upper.diagonal(long as i64 - 9).unit(), rows, None, &wide)),
    ];
    for (name, job) in jobs {
        let which = if level == Level::Quick { Kernels::EveryFolded } else { Kernels::Planned };
        suite.add_job(level, format!("periodic/{dtype}/{name}, {long}"), which, job);
    }
}

fn random_shape(rng: &mut Rng, most: usize) -> (Vec<usize>, [usize; 2]) {
    let [short, other] = [(); 2].map(|()| edgy_size(rng, most / 8));
    let (few, long) = (rng.usize(1..4), rng.usize(most..8 * most));
    match rng.u8(0..4) {
        0 => (vec![few], [long, short]),
        1 => (vec![few], [short, long]),
        2 => (vec![few, long / 8], [short, other]),
        _ => (vec![long / 2], [short, other]),
    }
}

/// On operands that have no gaps and are stored alike, as the periodic mask needs.
fn random_mask(rng: &mut Rng, dtype: DType, shape: &[usize]) -> MaskJob {
    let storage = Storage::PACKED.by_columns(rng.bool());
    let [input, output] =
        [(); 2].map(|()| Storage { skew: rng.usize(0..17), ..storage }.place(shape));
    let (rows, columns) = (shape[shape.len() - 2], shape[shape.len() - 1]);
    let [edge, other] = [(); 2].map(|()| any_diagonal(rng, rows, columns));
    let kept = match rng.u8(0..3) {
        0 => Kept::Between(edge.min(other), edge.max(other)),
        _ => Kept::triangle(rng.bool(), edge),
    };
    MaskJob { kept, ..triu(dtype, rng.bool().then_some(input), output) }
}

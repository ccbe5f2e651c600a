//! Packed triangles, and the masks that share their kernels because they keep, mirror or generate:
//! every variant, then random cases.

use fastrand::Rng;
use trihip::{DType, Packing, Rest, Triangle};

use super::job::{PackJob, without_edge};
use crate::job::{Job, Placement};
use crate::ops::mask::cases::{SIZES, triu};
use crate::ops::mask::{Kept, MaskJob};
use crate::suite::{
    Kernels, Level, Storage, Suite, any_diagonal, edgy_size, guarded, tangled, tight,
};

const LOWER: Triangle = Triangle::lower();
const UPPER: Triangle = Triangle::upper();

fn fill() -> Rest<String> {
    Rest::Fill("1".into())
}

/// With no gap between its vectors, which are therefore differently aligned.
pub(super) fn packing(
    dtype: DType,
    part: Triangle,
    order: Packing,
    rest: Option<Rest<String>>,
    matrices: Placement,
) -> PackJob {
    let (batch, size) = matrices.layout.shape().split_at(matrices.layout.shape().len() - 2);
    let count = part.count(size[0], size[1]).expect("the suite's shapes are within the limits");
    let packed = tight(&[batch, &[count]].concat());
    PackJob { dtype, part, order, rest, conj: false, matrices, packed }
}

pub fn add(suite: &mut Suite) {
    for dtype in SIZES {
        add_chosen(suite, dtype);
        add_whole_tiles(suite, dtype);
    }
    for (index, &dtype) in DType::ALL.iter().enumerate() {
        add_edges(suite, dtype);
        suite.add_random(
            &format!("copy/{dtype}"),
            index,
            [4, 100],
            move |context, rng, level, most| {
                let which =
                    if level == Level::Quick { Kernels::Every } else { Kernels::EveryFolded };
                context.check(&*random(rng, dtype, most), which)
            },
        );
    }
    super::periodic::add(suite);
    suite.add(Level::Quick, "copy/triangles of tiles", |context| {
        let rng = &mut Rng::with_seed(7);
        (0..12).try_for_each(|index| {
            let part = [LOWER, UPPER][index % 2].diagonal(rng.i64(-40..40));
            let matrices = tight(&[rng.usize(130..230), rng.usize(130..230)]);
            let job = packing(DType::F64, part, Packing::Column, None, matrices);
            context.check(&job, Kernels::Planned)
        })
    });
    let side = 93_000;
    let large: [(_, Box<dyn Job>); 3] = [
        ("pack", Box::new(packing(DType::U8, UPPER, Packing::Row, None, tight(&[side, side])))),
        (
            "mirror",
            Box::new(MaskJob { rest: Rest::Mirror, ..triu(DType::U8, None, tight(&[65537; 2])) }),
        ),
        (
            "tiny matrices",
            Box::new(packing(
                DType::U8,
                LOWER,
                Packing::Column,
                None,
                tight(&[(1 << 32) / 225 + 9, 15, 15]),
            )),
        ),
    ];
    for (name, job) in large {
        let name = format!("copy/{name} past 2^32 elements");
        suite.add_job(Level::Large, name, Kernels::Planned, job);
    }
}

fn add_chosen(suite: &mut Suite, dtype: DType) {
    // Its lines are long enough to be moved back to a sector.
    let side = 530 / dtype.size() + 3;
    let (square, wide) = ([2, side.min(150), side.min(150)], [2, 37, side]);
    let (packed, skewed) = (Storage::PACKED, Storage::SKEWED);
    let mask =
        |kept, rest, input, output| Box::new(MaskJob { kept, rest, ..triu(dtype, input, output) });
    let pack = |part, order, rest, matrices| Box::new(packing(dtype, part, order, rest, matrices));
    let generated = MaskJob {
        kept: Kept::Between(-9, 30),
        value: Some("0".into()),
        ..triu(dtype, None, skewed.place(&wide))
    };
    let (rows, columns) = (Packing::Row, Packing::Column);
    let jobs: [(_, Box<dyn Job>); 10] = [
        ("generated band", Box::new(generated)),
        ("rest kept", mask(Kept::From(3), Rest::Keep, Some(tight(&wide)), skewed.place(&wide))),
        (
            "transposed, rest kept",
            mask(
                Kept::Between(-5, 90),
                Rest::Keep,
                Some(packed.by_columns(true).place(&wide)),
                skewed.place(&wide),
            ),
        ),
        ("mirrored in place", mask(Kept::UpTo(0), Rest::Mirror, None, tight(&square))),
        (
            "hermitian",
            mask(
                Kept::From(0),
                Rest::Hermitian,
                Some(skewed.place(&square)),
                Storage::ALIGNED.place(&square),
            ),
        ),
        ("packed by rows", pack(UPPER.diagonal(-4), rows, None, tight(&wide))),
        ("packed by columns", pack(UPPER.diagonal(2), columns, None, tight(&[side, 37]))),
        (
            "unpacked by rows",
            pack(LOWER.diagonal(side as i64 - 20), rows, Some(fill()), skewed.place(&wide)),
        ),
        (
            "unpacked by columns",
            pack(LOWER.diagonal(7), columns, Some(fill()), packed.place(&wide)),
        ),
        ("unpacked and mirrored", pack(UPPER, columns, Some(Rest::Mirror), packed.place(&square))),
    ];
    for (name, job) in jobs {
        let name = format!("copy/{dtype}/{name}");
        suite.add_job(Level::Quick, name, Kernels::EveryFolded, job);
    }
}

/// Unit edges, whose bits differ from type to type, and the gap that a strict mirror leaves.
fn add_edges(suite: &mut Suite, dtype: DType) {
    // One type of each size has matrices of several tiles.
    let side = if SIZES.contains(&dtype) { 128 / dtype.size().min(4) + 7 } else { 6 };
    let place = || Storage::SKEWED.place(&[2, side, side]);
    let mask = |kept, rest, input| Box::new(MaskJob { kept, rest, ..triu(dtype, input, place()) });
    let pack = |part, held, order, rest| {
        Box::new(PackJob { part, ..packing(dtype, held, order, rest, place()) })
    };
    let (rows, columns) = (Packing::Row, Packing::Column);
    let (unit, strict, hermitian) = (LOWER.unit(), LOWER.diagonal(-1), Some(Rest::Hermitian));
    let jobs: [(_, Box<dyn Job>); 10] = [
        ("unit, copied", mask(Kept::unit(true, 2), Rest::Keep, Some(place()))),
        ("unit, in place", mask(Kept::unit(false, -1), Rest::Fill("0".into()), None)),
        ("unit, mirrored", mask(Kept::unit(false, 0), Rest::Hermitian, None)),
        ("unit, packed", pack(unit, unit, columns, None)),
        ("unit, packed without its edge", pack(unit, strict, rows, None)),
        ("unit, unpacked", pack(unit, unit, rows, hermitian.clone())),
        ("unit, unpacked without its edge", pack(unit, strict, columns, Some(Rest::Keep))),
        ("strict, mirrored", mask(Kept::UpTo(-3), Rest::Mirror, Some(place()))),
        ("strict, mirrored in place", mask(Kept::From(1), Rest::Hermitian, None)),
        ("strict, unpacked", pack(strict.transpose(), strict.transpose(), rows, hermitian)),
    ];
    for (name, job) in jobs {
        suite.add_job(Level::Quick, format!("copy/{dtype}/{name}"), Kernels::Every, job);
    }
}

/// Tiles that no edge or diagonal cuts are copied by other code.
fn add_whole_tiles(suite: &mut Suite, dtype: DType) {
    let square = [[389, 389, 197, 197, 101][dtype.size().ilog2() as usize]; 2];
    let mirrored = MaskJob {
        rest: Rest::Hermitian,
        ..triu(dtype, Some(Storage::SKEWED.place(&square)), tight(&square))
    };
    let pack =
        |part, rest, matrices| Box::new(packing(dtype, part, Packing::Column, rest, matrices));
    for (name, job) in [
        ("mirrored", Box::new(mirrored) as Box<dyn Job>),
        ("packed", pack(LOWER, None, Storage::ALIGNED.place(&square))),
        ("unpacked", pack(UPPER.diagonal(-3), Some(fill()), tight(&square))),
    ] {
        let name = format!("copy/{dtype}/whole tiles, {name}");
        suite.add_job(Level::Quick, name, Kernels::Every, job);
    }
}

fn random(rng: &mut Rng, dtype: DType, most: usize) -> Box<dyn Job> {
    let longest = if rng.u8(0..6) == 0 && most > 100 { 2 * most } else { most };
    let batch: Vec<_> = (0..rng.usize(0..3)).map(|_| rng.usize(1..3)).collect();
    let size = [(); 2].map(|()| edgy_size(rng, longest));
    random_of_size(rng, dtype, &batch, size)
}

/// Any operation on any layouts. A mirror takes the shorter side for both.
pub(super) fn random_of_size(
    rng: &mut Rng,
    dtype: DType,
    batch: &[usize],
    size: [usize; 2],
) -> Box<dyn Job> {
    let rest = [fill(), Rest::Keep, Rest::Mirror, Rest::Hermitian][rng.usize(0..4)].clone();
    let mirrors = matches!(rest, Rest::Mirror | Rest::Hermitian);
    let [rows, columns] = if mirrors { [size[0].min(size[1]); 2] } else { size };
    let [mut edge, other_edge] = [(); 2].map(|()| any_diagonal(rng, rows, columns));
    let (upper, unit) = (rng.bool(), rng.u8(0..4) == 0);
    if mirrors && (unit || upper != (edge > 0)) {
        edge = 0;
    }
    let shape = [batch, &[rows, columns]].concat();
    let place = |rng: &mut Rng, is_input| match rng.u8(0..3) {
        0 => tangled(rng, &shape, is_input),
        1 => Storage { skew: rng.usize(0..9), ..Storage::PACKED }
            .by_columns(rng.bool())
            .place(&shape),
        _ => Storage::ALIGNED.by_columns(rng.bool()).place(&shape),
    };
    let (conj, kind) = (rng.bool(), rng.u8(0..6));
    if kind < 3 {
        let (input, output) = ((kind == 0).then(|| place(rng, true)), place(rng, false));
        let banded = !mirrors && rng.bool();
        let triangle = if unit && kind != 1 { Kept::unit } else { Kept::triangle };
        let kept = if banded { Kept::Between(edge, other_edge) } else { triangle(upper, edge) };
        let value = (kind == 1).then(|| if dtype.is_complex() { "2-3i" } else { "0" }.to_owned());
        return Box::new(MaskJob { kept, rest, value, conj, ..triu(dtype, input, output) });
    }

    let part = if upper { UPPER } else { LOWER }.diagonal(edge);
    let order = if rng.bool() { Packing::Row } else { Packing::Column };
    let held = if unit && rng.bool() { without_edge(part) } else { part };
    let mut job = packing(dtype, held, order, (kind > 3).then_some(rest), place(rng, kind == 3));
    let step = [1, 1, 1, 2, -1][rng.usize(0..5)];
    let strides: Vec<_> = job.packed.layout.strides().iter().map(|stride| stride * step).collect();
    job.packed = guarded(job.packed.layout.shape(), &strides, rng.usize(0..16));
    Box::new(PackJob { part: if unit { part.unit() } else { part }, conj, ..job })
}

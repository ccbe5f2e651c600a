//! Masks: every variant on chosen layouts, then random ones.

use fastrand::Rng;
use trihip::{DType, Rest};

use super::{Kept, MaskJob};
use crate::job::{Coverage, Pattern, Placement, Tuning};
use crate::suite::{Kernels, Level, Storage, Suite, any_diagonal, edgy_size, guarded, tangled};

/// One type of each size.
pub const SIZES: [DType; 5] = [DType::U8, DType::BF16, DType::F32, DType::I64, DType::Complex128];

pub fn triu(dtype: DType, input: Option<Placement>, output: Placement) -> MaskJob {
    MaskJob {
        dtype,
        kept: Kept::From(0),
        rest: Rest::Fill("1".into()),
        input,
        value: None,
        conj: false,
        output,
        pattern: Pattern::Bits,
    }
}

pub fn add(suite: &mut Suite) {
    for dtype in SIZES {
        add_chosen(suite, dtype);
    }
    for (index, &dtype) in DType::ALL.iter().enumerate() {
        suite.add_random(
            &format!("mask/{dtype}"),
            index,
            [4, 150],
            move |context, rng, level, most| {
                let which =
                    if level == Level::Quick { Kernels::Every } else { Kernels::EveryFolded };
                context.check(&random(rng, dtype, most), which)
            },
        );
    }
    suite.add(Level::Quick, "mask/eight batch axes that cannot merge", |context| {
        let shape = [2, 2, 2, 2, 2, 2, 2, 2, 3, 2];
        let place = |seed| tangled(&mut Rng::with_seed(seed), &shape, false);
        context.check(&triu(DType::I16, Some(place(1)), place(2)), Kernels::Every)
    });
    suite.add(Level::Quick, "mask/limits down to one thread", |context| {
        let place = |column_major| Storage::SKEWED.by_columns(column_major).place(&[2, 19, 33]);
        for input in [None, Some(place(false)), Some(place(true))] {
            let mut loaded = context.load(&triu(DType::F32, input, place(false)))?;
            for limit in [1, 7, 64, 100] {
                context.run(&mut *loaded, &Tuning { max_threads: Some(limit), kernel: None })?;
                loaded.reset(&context.stream, Coverage::All)?;
            }
        }
        Ok(())
    });
}

fn add_chosen(suite: &mut Suite, dtype: DType) {
    let (packed, skewed) = (Storage::PACKED, Storage::SKEWED);
    let off_by_one = Storage { skew: 1, ..packed };
    let (wide, narrow) = ([2, 37, 1100 / dtype.size()], [1500 / dtype.size(), 3, 5]);
    let stepped = |shape: [usize; 3]| guarded(&shape, &[3, -7 * shape[2] as isize, 7], 0);
    let layouts = [
        ("packed", Some(packed.place(&wide)), packed.place(&wide)),
        ("differently aligned", Some(off_by_one.place(&wide)), skewed.place(&wide)),
        ("in place", None, off_by_one.place(&wide)),
        ("in place by columns", None, skewed.by_columns(true).place(&[70, 45])),
        ("tiny matrices", Some(packed.place(&narrow)), off_by_one.place(&narrow)),
        (
            "tiny matrices, transposed",
            Some(packed.by_columns(true).place(&narrow)),
            off_by_one.place(&narrow),
        ),
        (
            "transposed, long unaligned rows",
            Some(packed.by_columns(true).place(&wide)),
            skewed.place(&wide),
        ),
        (
            "transposed",
            Some(skewed.by_columns(true).place(&[2, 70, 67])),
            packed.place(&[2, 70, 67]),
        ),
        (
            "transposed and aligned",
            Some(Storage::ALIGNED.by_columns(true).place(&[150, 139])),
            Storage::ALIGNED.place(&[150, 139]),
        ),
        ("stepped and reversed", Some(packed.place(&[2, 21, 30])), stepped([2, 21, 30])),
    ];
    for (index, (name, input, output)) in layouts.into_iter().enumerate() {
        let (upper, diagonal) = (index % 2 == 0, [0, 9, -3, 1, 0, 1, 70, -2, 11, 5][index]);
        let job = MaskJob { kept: Kept::triangle(upper, diagonal), ..triu(dtype, input, output) };
        let band =
            MaskJob { kept: Kept::Between(diagonal - 2 - index as i64, diagonal), ..job.clone() };
        let level = if index % 3 == 2 { Level::Quick } else { Level::Full };
        suite.add_job(level, format!("mask/{dtype}/band, {name}"), Kernels::Every, Box::new(band));
        let name = format!("mask/{dtype}/{name}");
        suite.add_job(Level::Quick, name, Kernels::EveryFolded, Box::new(job));
    }
}

fn random(rng: &mut Rng, dtype: DType, most: usize) -> MaskJob {
    let mut shape: Vec<_> = (0..rng.usize(0..3)).map(|_| rng.usize(1..4)).collect();
    let (rows, columns) = match rng.u8(0..4) {
        0 => (rng.usize(1..6), edgy_size(rng, 30 * most)),
        1 => (edgy_size(rng, 8 * most), rng.usize(1..20)),
        _ => (edgy_size(rng, most), edgy_size(rng, most)),
    };
    shape.extend([rows, columns]);
    let packed = rng.u8(0..3) == 0;
    let mut place = |is_input| match packed {
        true => Storage { skew: rng.usize(0..3), ..Storage::PACKED }.place(&shape),
        false => tangled(rng, &shape, is_input),
    };
    let (input, output) = (place(true), place(false));
    let [edge, other_edge] = [(); 2].map(|()| any_diagonal(rng, rows, columns));
    let band = Kept::Between(edge, other_edge.max(edge.saturating_add(rng.i64(-1..9))));
    MaskJob {
        kept: if rng.u8(0..3) == 0 { band } else { Kept::triangle(rng.bool(), edge) },
        ..triu(dtype, (rng.u8(0..3) > 0).then_some(input), output)
    }
}

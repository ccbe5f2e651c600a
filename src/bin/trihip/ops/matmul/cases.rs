//! Products: every variant in each storage order, every structure, then random ones.

use fastrand::Rng;
use trihip::{DType, Rest, Triangle};

use super::job::{NO_BAND, OTHER_TYPES};
use super::{MatmulJob, PRODUCT_TYPES};
use crate::job::{Pattern, Placement};
use crate::suite::{Kernels, Level, Storage, Suite, any_diagonal, broadcast, edgy_size, tangled};

pub type Types = (DType, DType);

pub const ORDERS: [[bool; 2]; 4] = [[false, false], [false, true], [true, false], [true, true]];
const LOWER: Triangle = Triangle::lower();
const UPPER: Triangle = Triangle::upper();

pub fn dense(types: Types, [a, b, c]: [Placement; 3]) -> MatmulJob {
    let (alpha, beta) = ("1".into(), "0".into());
    MatmulJob {
        types,
        a,
        b: Some(b),
        c,
        alpha,
        beta,
        parts: [None; 3],
        bands: [NO_BAND; 3],
        scales: [None, None],
        addend: None,
        rest: Rest::Keep,
        conj: [false; 2],
        real_diagonal: false,
        pattern: Pattern::Random,
    }
}

pub fn operands(
    storage: Storage,
    orders: [bool; 2],
    batch: usize,
    [m, n, k]: [usize; 3],
) -> [Placement; 3] {
    let place = |column_major, rows, columns| {
        storage.by_columns(column_major).place(&[batch, rows, columns])
    };
    [place(orders[0], m, k), place(orders[1], k, n), place(false, m, n)]
}

/// The start of a case's name.
pub fn label_with(types: Types, orders: [bool; 2]) -> String {
    let [a, b] = orders.map(|column_major| if column_major { "columns" } else { "rows" });
    format!("{}/a by {a}, b by {b}", label(types))
}

/// Output types share their kernels, so at the quick level they share the orders.
pub fn least_level(types: Types, orders: [bool; 2]) -> Level {
    let shared = match types.0 {
        DType::F16 | DType::BF16 => (types.1 == DType::F32) != orders[0],
        _ => false,
    };
    if shared { Level::Full } else { Level::Quick }
}

pub fn label((input, output): Types) -> String {
    format!("matmul/{input} to {output}")
}

pub fn add(suite: &mut Suite) {
    for (index, &types) in PRODUCT_TYPES.iter().enumerate() {
        for (turn, orders) in ORDERS.into_iter().enumerate() {
            add_chosen(suite, types, orders, index + turn);
        }
        suite.add_random(&label(types), index, [3, 40], move |context, rng, _, most| {
            context.check(&random(rng, types, most), Kernels::Every)
        });
    }
    for (index, &types) in OTHER_TYPES.iter().enumerate() {
        // Hopper takes bytes only with A by rows and B by columns.
        add_chosen(suite, types, ORDERS[1], index);
        suite.add_random(
            &label(types),
            PRODUCT_TYPES.len() + index,
            [1, 40],
            move |context, rng, _, most| context.check(&random(rng, types, most), Kernels::Every),
        );
    }
    add_structures(suite);
    super::splits::add(suite);
    super::thin::add(suite);
    super::pipelines::add(suite);
    suite.add(Level::Quick, "matmul/eight batch axes that cannot merge", |context| {
        let place = |seed, [rows, columns]: [usize; 2]| {
            tangled(&mut Rng::with_seed(seed), &[2, 2, 2, 2, 2, 2, 2, 2, rows, columns], false)
        };
        let places = [place(1, [2, 3]), place(2, [3, 2]), place(3, [2, 2])];
        context.check(&dense((DType::I32, DType::I32), places), Kernels::Planned)
    });
    suite.add(Level::Full, "matmul/bf16 filled round whole chunks", |context| {
        let parts = [LOWER, UPPER.diagonal(9), LOWER.diagonal(-260), UPPER.diagonal(2100)];
        parts.into_iter().zip([[1003, 1000], [700, 608], [1100, 520], [75, 4600]]).try_for_each(
            |(part, [m, n])| {
                let job = dense(
                    (DType::BF16, DType::BF16),
                    operands(Storage::ALIGNED, ORDERS[1], 2, [m, n, 24]),
                );
                let job = MatmulJob {
                    parts: [None, None, Some(part)],
                    rest: Rest::Fill("-inf".into()),
                    ..job
                };
                context.check(&job, Kernels::EveryFolded)
            },
        )
    });
    // Hopper's TMA takes three batch axes, and a persistent block looks 32 tiles ahead.
    for batch in [&[21, 20, 22][..], &[3, 2, 2, 3]] {
        let name = format!("matmul/bf16 broadcast on {} batch axes", batch.len());
        suite.add(Level::Full, name, move |context| {
            let place = |broadcast: usize, matrix: [usize; 2]| {
                let own = (0..batch.len())
                    .map(|axis| if axis % 2 == broadcast { 1 } else { batch[axis] });
                Storage::ALIGNED.place(&own.chain(matrix).collect::<Vec<_>>())
            };
            let places = [place(0, [5, 24]), place(1, [24, 16]), place(2, [5, 16])];
            context.check(&dense((DType::BF16, DType::BF16), places), Kernels::EveryFolded)
        });
    }
    suite.add(Level::Quick, "matmul/bf16 rows that end inside an aligned chunk", |context| {
        let job =
            dense((DType::BF16, DType::BF16), operands(Storage::ALIGNED, ORDERS[0], 1, [3, 13, 8]));
        context.check(&job, Kernels::Every)
    });
    suite.add(Level::Quick, "matmul/a batch that shares one b", |context| {
        [1, 5].into_iter().try_for_each(|m| {
            let places =
                [&[7, m, 20][..], &[20, 9], &[7, m, 9]].map(|shape| Storage::PACKED.place(shape));
            context.check(&dense((DType::F32, DType::F32), places), Kernels::Every)
        })
    });
}

/// An alpha, a beta and a fill value that the type holds.
pub fn scalars(input: DType) -> [&'static str; 3] {
    match input {
        DType::Bool => ["1"; 3],
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => ["254", "3", "7"],
        _ if input.is_complex() => ["-2+i", "3-2i", "7"],
        _ => ["-2", "3", "7"],
    }
}

/// Between them these reach every path of every kernel: whole and ragged tiles, plain, gathered
/// and masked k-tiles, and each way of writing C.
fn add_chosen(suite: &mut Suite, types: Types, orders: [bool; 2], turn: usize) {
    let k = 272 / types.0.size();
    let job = |storage, batch, size| dense(types, operands(storage, orders, batch, size));
    let [first, second] = if turn.is_multiple_of(2) { [LOWER, UPPER] } else { [UPPER, LOWER] };
    let [alpha, beta, fill] = scalars(types.0);
    let conj = [turn % 2 == 1, turn / 2 % 2 == 1];
    let scaled = |job| MatmulJob { alpha: alpha.into(), beta: beta.into(), conj, ..job };
    let mirror = || if turn.is_multiple_of(3) { Rest::Mirror } else { Rest::Hermitian };
    let exact = |job| MatmulJob { pattern: Pattern::SmallIntegers, ..job };
    let structured = |parts, rest, job| MatmulJob { parts, rest, ..job };

    let unit_a = [Some(first.diagonal(3).unit()), None, Some(second)];
    let unit_b = [None, Some(first.diagonal(-5).unit()), Some(second.diagonal(4))];
    let mirrored = structured(unit_a, mirror(), job(Storage::ALIGNED, 1, [40, 40, k - 3]));
    let filled =
        structured(unit_b, Rest::Fill(fill.into()), job(Storage::SKEWED, 3, [21, 37, k / 3]));
    let symmetric =
        structured([None, None, Some(first)], mirror(), job(Storage::ALIGNED, 2, [530, 530, k]));
    let spacious = structured(
        [None, None, Some(second.diagonal(-9))],
        Rest::Fill(fill.into()),
        job(Storage::ALIGNED, 2, [700, 603, k / 2]),
    );
    let spacious =
        MatmulJob { alpha: if types.0.is_complex() { "-2" } else { alpha }.into(), ..spacious };
    let windows = |size @ [m, n, _]: [usize; 3], wide: i64| MatmulJob {
        bands: [[-wide, 2 * wide], [-3 * wide, 9], [-20 - wide, wide / 2]],
        scales: [Some(Storage::SKEWED.place(&[2, m])), Some(Storage::PACKED.place(&[n]))],
        addend: Some(Storage::SKEWED.place(&[m, n])),
        beta: beta.into(),
        rest: if turn.is_multiple_of(2) { Rest::Keep } else { Rest::Fill(fill.into()) },
        ..job(Storage::ALIGNED, 2, size)
    };
    let with_addend = |job: MatmulJob| MatmulJob {
        addend: Some(Storage::ALIGNED.place(job.c.layout.shape())),
        ..scaled(job)
    };
    let deep = |storage| {
        structured(
            [Some(UPPER.diagonal(200).unit()), Some(LOWER.diagonal(-70)), None],
            Rest::Keep,
            job(storage, 3, [131, 77, 13 * k + 1]),
        )
    };
    let banded = [Some(first), Some(first.diagonal(40)), Some(second.diagonal(-100))];
    let jobs = [
        (
            Level::Quick,
            "whole tiles",
            Kernels::Every,
            scaled(job(Storage::ALIGNED, 1, [128, 256, k])),
        ),
        (
            if orders == ORDERS[1] { Level::Quick } else { Level::Full },
            "addend, mirrored",
            Kernels::Every,
            exact(with_addend(mirrored.clone())),
        ),
        (Level::Quick, "unit a, mirrored", Kernels::Every, exact(scaled(mirrored))),
        (
            Level::Quick,
            "unaligned, unit b, filled",
            Kernels::EveryFolded,
            MatmulJob { conj: conj.map(|it| !it), real_diagonal: true, ..filled },
        ),
        (
            if orders == ORDERS[1] { Level::Quick } else { Level::Full },
            "bands, scales and addend",
            Kernels::Every,
            exact(windows([43, 56, k / 2], 30)),
        ),
        (
            Level::Full,
            "many tiles, bands, scales and addend",
            Kernels::EveryFolded,
            windows([600, 520, 700], 200),
        ),
        (Level::Full, "many tiles, addend", Kernels::Every, with_addend(symmetric.clone())),
        (Level::Full, "many tiles, mirrored", Kernels::EveryFolded, symmetric),
        (Level::Full, "many tiles, filled", Kernels::EveryFolded, spacious),
        (Level::Full, "many k-tiles", Kernels::EveryFolded, exact(deep(Storage::ALIGNED))),
        (Level::Full, "many k-tiles, unaligned", Kernels::EveryFolded, deep(Storage::SKEWED)),
        (
            Level::Full,
            "many tiles, three bands",
            Kernels::EveryFolded,
            exact(structured(banded, Rest::Keep, job(Storage::PACKED, 1, [515, 301, 333]))),
        ),
    ];
    for (level, name, which, job) in jobs {
        let name = format!("{}/{name}", label_with(types, orders));
        // The quick level has only the smaller cases of a type that brings no kernel of its own.
        let is_large = job.c.layout.len() > 10_000 && OTHER_TYPES.contains(&types);
        match if is_large { Level::Full } else { level } {
            // Here the exact cases are the mirrored one, and those of pipelines.rs.
            Level::Quick => suite.add_job(least_level(types, orders), name, which, Box::new(job)),
            level => suite.add(level, name, move |context| context.check_both(&job, which)),
        }
    }
}

fn structures() -> Vec<([Option<Triangle>; 3], Rest<String>)> {
    let inputs = [None, Some(LOWER), Some(UPPER), Some(LOWER.unit()), Some(UPPER.unit())];
    let mut outputs = vec![(None, Rest::Keep)];
    for rest in [Rest::Keep, Rest::Fill("-3".to_owned()), Rest::Mirror] {
        outputs.extend([(Some(LOWER), rest.clone()), (Some(UPPER), rest)]);
    }
    let pairs = inputs.into_iter().flat_map(|a| inputs.map(|b| (a, b)));
    pairs
        .flat_map(|(a, b)| outputs.clone().into_iter().map(move |(c, rest)| ([a, b, c], rest)))
        .collect()
}

/// The quick level gives each structure one type and kernel in turn; the full level, all of them.
fn add_structures(suite: &mut Suite) {
    for (index, (parts, rest)) in structures().into_iter().enumerate() {
        let [a, b, c] = parts.map(|part| part.map_or("dense".to_owned(), |part| part.to_string()));
        let name = format!("structure/a {a}, b {b}, c {c}, rest {rest:?}");
        let job = move |turn: usize, side: usize| {
            let types = PRODUCT_TYPES[turn % PRODUCT_TYPES.len()];
            let places = operands(Storage::ALIGNED, ORDERS[turn % 4], 1, [side, side, side + 2]);
            MatmulJob { parts, rest: rest.clone(), beta: "1".into(), ..dense(types, places) }
        };
        suite.add_job(
            Level::Quick,
            name.clone(),
            Kernels::One(index / 9),
            Box::new(job(index, 30)),
        );
        suite.add(Level::Full, format!("{name}, every type"), move |context| {
            let turns = index..index + PRODUCT_TYPES.len();
            turns.into_iter().try_for_each(|turn| context.check(&job(turn, 78), Kernels::Every))
        });
    }
}

fn random(rng: &mut Rng, types: Types, most: usize) -> MatmulJob {
    let size = [(); 3].map(|()| edgy_size(rng, most));
    varied(rng, types, size)
}

/// With random layouts and options. One that mirrors is made square.
pub fn varied(rng: &mut Rng, types: Types, [m, mut n, k]: [usize; 3]) -> MatmulJob {
    let [alpha, beta, fill] = scalars(types.0);
    let rest = [Rest::Keep, Rest::Keep, Rest::Fill(fill.into()), Rest::Mirror, Rest::Hermitian]
        [rng.usize(0..5)]
    .clone();
    let mirrors = matches!(rest, Rest::Mirror | Rest::Hermitian);
    n = if mirrors { m } else { n };
    let batch: Vec<_> = (0..rng.usize(0..3)).map(|_| rng.usize(1..3)).collect();
    let mut place = |rows, columns, is_input: bool| {
        let shape = broadcast(rng, &batch, [rows, columns], is_input);
        tangled(rng, &shape, is_input)
    };
    let places = [place(m, k, true), place(k, n, true), place(m, n, false)];

    let scales = [m, n].map(|length| {
        let mut shape = broadcast(rng, &batch, [1, length], true);
        shape.remove(shape.len() - 2);
        (rng.u8(..3) == 0).then(|| tangled(rng, &shape, true))
    });
    let addend = (rng.u8(..3) == 0).then(|| {
        let matrix = [m, n].map(|size| if rng.u8(..4) == 0 { 1 } else { size });
        let shape = broadcast(rng, &batch, matrix, true);
        tangled(rng, &shape, true)
    });
    let bands = [(m, k, true), (k, n, true), (m, n, !mirrors)].map(|(rows, columns, allowed)| {
        let ends = [(); 2].map(|()| any_diagonal(rng, rows, columns));
        // Now and then the ends are left the wrong way round, which makes the band empty.
        let ends =
            if rng.u8(..8) == 0 { ends } else { [ends[0].min(ends[1]), ends[0].max(ends[1])] };
        if allowed && rng.u8(..3) == 0 { ends } else { NO_BAND }
    });

    let mut part = |rows, columns, may_be_unit: bool| {
        let part =
            if rng.bool() { LOWER } else { UPPER }.diagonal(any_diagonal(rng, rows, columns));
        (if may_be_unit && rng.u8(0..3) == 0 { part.unit() } else { part }, rng.bool())
    };
    let [a, b, c] = [part(m, k, true), part(k, n, true), part(m, n, false)];
    let c = (if mirrors { c.0.diagonal(0) } else { c.0 }, c.1 || rest != Rest::Keep);
    MatmulJob {
        alpha: ["1", alpha, beta, "0"][rng.usize(0..7) / 2].into(),
        beta: ["0", "1", alpha][rng.usize(0..3)].into(),
        parts: [a, b, c].map(|(part, used)| used.then_some(part)),
        bands,
        scales,
        addend,
        rest,
        conj: [rng.bool(), rng.bool()],
        real_diagonal: rng.bool(),
        pattern: if rng.bool() { Pattern::Random } else { Pattern::SmallIntegers },
        ..dense(types, places)
    }
}

//! Inputs that broke other libraries, and inputs that cross 2^32.

use anyhow::{Result, ensure};
use trihip::DType::{self, *};
use trihip::plan::Plan;
use trihip::{Rest, Triangle, matmul, tril, triu};

use crate::job::{Coverage, Job, Pattern, Planner, Tuning};
use crate::ops::mask::{Kept, MaskJob, cases as masks};
use crate::ops::matmul::MatmulJob;
use crate::ops::matmul::cases::{dense, operands};
use crate::suite::{
    Context, Kernels, Level, Skipped, Storage, Suite, at_least_one, guarded, tight,
};

fn out_of_place(dtype: DType, shape: &[usize]) -> MaskJob {
    MaskJob { rest: Rest::Fill("0".into()), ..masks::triu(dtype, Some(tight(shape)), tight(shape)) }
}

fn product(dtype: DType, batch: usize, [m, n, k]: [usize; 3]) -> MatmulJob {
    dense(
        (dtype, dtype),
        [[m, k], [k, n], [m, n]].map(|[rows, columns]| tight(&[batch, rows, columns])),
    )
}

pub fn add(suite: &mut Suite) {
    let mut add = |level, name: &str, which, job: Box<dyn Job>| {
        suite.add_job(level, format!("case/{name}"), which, job);
    };
    let (quick, every) = (Level::Quick, Kernels::Every);
    for count in [65535, 65536, 65537] {
        let job = Box::new(out_of_place(U8, &[count, 2, 2]));
        add(quick, &format!("{count} masks of 2x2"), Kernels::Planned, job);
        let job = Box::new(product(F32, count, [16, 16, 8]));
        add(Level::Full, &format!("{count} products of 16x16x8"), Kernels::Planned, job);
    }
    let permuted = Some(guarded(&[3, 4, 5, 6], &[30, 90, 6, 1], 0));
    let job = masks::triu(F32, permuted, tight(&[3, 4, 5, 6]));
    add(quick, "batch axes permuted", every, Box::new(job));
    let job = masks::triu(F32, None, Storage::PACKED.by_columns(true).place(&[2, 5, 7]));
    add(quick, "in place on a transposed view", every, Box::new(job));
    let job = masks::triu(F32, Some(guarded(&[3, 3], &[0, 0], 0)), tight(&[3, 3]));
    add(quick, "an input with zero strides", every, Box::new(job));

    let by_columns =
        [[2, 3], [3, 4], [2, 4]].map(|shape| Storage::PACKED.by_columns(true).place(&shape));
    add(quick, "f16 column-major 2x4x3", every, Box::new(dense((F16, F16), by_columns)));
    let lower = [None, None, Some(Triangle::lower())];
    let syrk = MatmulJob {
        parts: lower,
        ..dense((F32, F32), operands(Storage::PACKED, [false, true], 1, [33, 33, 9]))
    };
    add(quick, "syrk keeps the upper half's bits", every, Box::new(syrk));

    for dtype in [BF16, F32, Complex64] {
        for column_major in [false, true] {
            let mut job = product(dtype, 1, [67, 21, 203]);
            if column_major {
                (job.a, job.b) =
                    (tight(&[203, 67]).transposed(), Some(tight(&[21, 203]).transposed()));
            }
            let order = if column_major { "columns" } else { "rows" };
            add(
                quick,
                &format!("{dtype} operands by {order} that end their buffers"),
                every,
                Box::new(job),
            );
        }
    }

    let ones = Pattern::Constant(1.0);
    let places = [guarded(&[1000, 900], &[1000, 1], 0), tight(&[900, 1003]), tight(&[1000, 1003])];
    let job = MatmulJob { pattern: ones, ..dense((I32, I32), places) };
    add(Level::Full, "i32 ones 1000x1003x900", Kernels::Planned, Box::new(job));

    let (large, planned) = (Level::Large, Kernels::Planned);
    let causal = MaskJob {
        kept: Kept::From(1),
        input: None,
        pattern: Pattern::Constant(f64::NEG_INFINITY),
        ..out_of_place(F32, &[100_000, 100_000])
    };
    add(large, "f32 100000x100000 of -inf in place", planned, Box::new(causal));
    for (name, upper) in [("triu", true), ("tril", false)] {
        let job = MaskJob {
            kept: Kept::triangle(upper, 0),
            pattern: ones,
            ..out_of_place(Bool, &[65537, 65537])
        };
        add(large, &format!("bool ones 65537x65537 {name}"), planned, Box::new(job));
    }
    add(large, "u8 65537x65537", planned, Box::new(out_of_place(U8, &[65537, 65537])));
    let job = out_of_place(U8, &[(1 << 32) / 9 + 5, 3, 3]);
    add(large, "tiny masks past 2^32 elements", planned, Box::new(job));

    suite.add(large, "case/the true limit folds a 69 GB mask", |context| {
        let job = MaskJob { input: None, ..out_of_place(F64, &[135_000_000, 8, 8]) };
        folds_at_the_true_limit(context, &job)
    });
    suite.add(large, "case/a product past 2^32 elements, with ragged tiles", |context| {
        folds_at_the_true_limit(context, &product(BF16, 1, [65537, 65544, 2]))
    });
    for (level, which, count) in [(quick, "small", 2), (Level::Full, "large", PACKED.len())] {
        let name = format!("case/{which} strided operands, packed into a workspace");
        suite.add(level, name, move |context| packed_operands(context, &PACKED[..count]));
    }
    suite.add(quick, "case/a size of zero launches nothing", empty_problems);
    suite.add(quick, "case/diagonals at the ends of i64", extreme_diagonals);
    suite.add(quick, "case/tril of -inf and NaN", special_values);
    suite.add(quick, "case/K = 0 gives beta * C", no_terms);
    suite.add(quick, "case/beta = 0 does not read C", old_value_unread);
    suite.add(quick, "case/a folded thread goes on past a dead tile", dead_tiles);
}

/// Runs the planner's kernel, and then one whose threads do so little that 2^32 forces a fold.
fn folds_at_the_true_limit(context: &Context, job: &dyn Job) -> Result<()> {
    let mut loaded = context.load(job)?;
    let planner = Planner::Device(context.device.clone());
    let mut tunings = loaded.kernels(&context.device)?.into_iter().map(Tuning::forcing);
    // Persistent blocks have a fold too, but are nowhere near the limit.
    let at_limit = |plan: Plan| plan.fold() > 1 && plan.grid()[0] * plan.block()[0] > 1 << 30;
    let folding = tunings.find(|tuning| job.plan(&planner, tuning).is_ok_and(at_limit));
    let folding = folding.ok_or_else(|| anyhow::anyhow!("no kernel has to fold"))?;
    let (plan, _) = context.run(&mut *loaded, &folding)?;
    ensure!(plan.fold() > 1, "{plan}");
    loaded.reset(&context.stream, Coverage::All)?;
    context.run(&mut *loaded, &Tuning::default()).map(drop)
}

/// Operands with no contiguous axis are worth packing when K is long and the card nearly idle, or
/// when many tiles load the same A. The larger the device, the larger the first that packs.
const PACKED: [(DType, [usize; 3]); 3] =
    [(BF16, [40, 40, 1000]), (F32, [60, 1536, 64]), (BF16, [2048, 2048, 1024])];

fn packed_operands(context: &Context, products: &[(DType, [usize; 3])]) -> Result<()> {
    let strided = |rows, columns| guarded(&[rows, columns], &[2 * columns as isize, 2], 0);
    for &(dtype, [m, n, k]) in products {
        let job = dense((dtype, dtype), [strided(m, k), strided(k, n), tight(&[m, n])]);
        let (plan, _) = context.run(&mut *context.load(&job)?, &Tuning::default())?;
        if plan.workspace_bytes() > 0 {
            ensure!(plan.launches().len() > 1, "the workspace was not used:\n{plan}");
            return Ok(());
        }
    }
    Err(Skipped("this device does not pack products so small".into()).into())
}

fn empty_problems(context: &Context) -> Result<()> {
    let masks = [[0, 3, 3], [2, 0, 3], [2, 3, 0]].map(|shape| out_of_place(F32, &shape));
    let sizes = [(0, [2, 2, 2]), (1, [0, 2, 2]), (1, [2, 0, 2])];
    let products = sizes.map(|(batch, size)| product(F32, batch, size));
    for job in masks.iter().map(|job| job as &dyn Job).chain(products.iter().map(|job| job as _)) {
        let (plan, _) = context.run(&mut *context.load(job)?, &Tuning::default())?;
        ensure!(plan.is_empty(), "{job:?} launched {plan}");
    }
    Ok(())
}

fn extreme_diagonals(Context { stream, .. }: &Context) -> Result<()> {
    let kept: Vec<i32> = (1..=25).collect();
    let (input, mut output) = (stream.upload(&kept)?, stream.upload(&[99; 25])?);
    for (upper, k, keeps) in [
        (true, i64::MAX, false),
        (true, i64::MIN, true),
        (false, i64::MIN, false),
        (false, i64::MAX, true),
    ] {
        let mask = if upper { triu } else { tril };
        mask(input.view([5, 5])?, output.view_mut([5, 5])?).diagonal(k).fill(-1).run(stream)?;
        let found = stream.download(&output)?;
        ensure!(found == if keeps { &kept[..] } else { &[-1; 25] }, "diagonal {k} gave {found:?}");
    }
    Ok(())
}

fn special_values(Context { stream, .. }: &Context) -> Result<()> {
    for bits in [f32::NEG_INFINITY.to_bits(), 0x7fa0_1234] {
        let input = stream.upload(&[f32::from_bits(bits); 1024])?;
        let mut output = stream.upload(&[1.0; 1024])?;
        tril(input.view([32, 32])?, output.view_mut([32, 32])?).run(stream)?;
        let found = stream.download(&output)?;
        let counts = [0, bits].map(|bits| found.iter().filter(|x| x.to_bits() == bits).count());
        ensure!(counts == [496, 528], "{counts:?} zeros and kept elements");
    }
    Ok(())
}

fn no_terms(Context { stream, .. }: &Context) -> Result<()> {
    let nothing = stream.zeros::<f32>(0)?;
    for (beta, old, new) in
        [(0.0, f32::NAN, 0.0), (1.0, 1.5, 1.5), (2.0, 1.5, 3.0), (2.0, -0.0, -0.0f32)]
    {
        let mut c = stream.upload(&[old; 18])?;
        let product =
            matmul(nothing.view([3, 2, 0])?, nothing.view([0, 3])?, c.view_mut([3, 2, 3])?);
        product.alpha(f32::INFINITY).beta(beta).run(stream)?;
        let found = stream.download(&c)?;
        ensure!(found.iter().all(|x| x.to_bits() == new.to_bits()), "beta {beta} gave {found:?}");
    }
    Ok(())
}

fn old_value_unread(Context { stream, device, .. }: &Context) -> Result<()> {
    let (one, mut c) = (stream.upload(&[1.0f32])?, stream.upload(&[0.0])?);
    let one = one.view([1, 1])?;
    for name in
        at_least_one(matmul(one.clone(), one.clone(), c.view_mut([1, 1])?).kernels(device)?)?
    {
        stream.write(c.view_mut([1])?, &[f32::NAN])?;
        matmul(one.clone(), one.clone(), c.view_mut([1, 1])?).kernel(name).run(stream)?;
        let found = stream.download(&c)?;
        ensure!(found == [1.0], "{name} gave {found:?}");
    }
    Ok(())
}

/// With the rest filled, dead tiles are among those that one block takes.
fn dead_tiles(context: &Context) -> Result<()> {
    let parts = [None, None, Some(Triangle::lower().diagonal(-200))];
    let job = MatmulJob { parts, rest: Rest::Fill("2".into()), ..product(F32, 1, [270, 270, 3]) };
    context.check(&job, Kernels::EveryFolded)
}

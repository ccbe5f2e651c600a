//! Seeded properties of the plans for thin products, on every family of card.

use fastrand::Rng;
use trihip::plan::{Limits, Plan};
use trihip::*;

const CARDS: [&str; 7] = ["gfx906", "gfx942", "gfx950", "gfx1100", "gfx1201", "sm_80", "sm_90"];

/// A product with no memory. The shape is the batch, M, N and K.
fn product(
    dtype: DType,
    [batch, m, n, k]: [usize; 4],
    by_columns: [bool; 2],
) -> Result<Matmul<'static, Value, Value>> {
    let input = |shape: [usize; 3], by_columns| {
        let layout =
            if by_columns { Layout::column_major(shape) } else { Layout::row_major(shape) };
        DynView::placeholder_as(dtype, layout?)
    };
    let c = DynViewMut::placeholder_as(dtype.product_type(), [batch, m, n])?;
    Ok(matmul(input([batch, m, k], by_columns[0])?, input([batch, k, n], by_columns[1])?, c))
}

fn lent(product: Matmul<'static, Value, Value>, limits: &Limits) -> Result<Plan> {
    let bytes = product.plan_for(limits)?.workspace_bytes();
    product.workspace(ViewMut::<u8>::placeholder([bytes])?).plan_for(limits)
}

fn is_thin(plan: &Plan) -> bool {
    plan.kernel().contains("_thin_")
}

#[test]
fn a_large_matrix_times_a_vector_fills_every_card() -> Result<()> {
    let rng = &mut Rng::with_seed(17);
    for card in CARDS.into_iter().cycle().take(700) {
        let limits = &Limits::for_target(card)?;
        let dtype = [DType::BF16, DType::F32, DType::F64, DType::Complex64][rng.usize(..4)];
        // From a dot product to a single column of A, with 2^26 elements or more.
        let long = 1 << rng.u32(..=26);
        let (side, k) = (long + rng.usize(..long), (1 << 26) / long + rng.usize(..2));
        let shape = if rng.bool() { [1, side, 1, k] } else { [1, 1, side, k] };
        let orders = [rng.bool(), rng.bool()];
        let plan = lent(product(dtype, shape, orders)?, limits)?;
        let about = format!("{card}, {dtype} {shape:?} {orders:?}:\n{plan}");
        // With a short K the direct kernel is at the memory's rate too.
        assert!(is_thin(&plan) || k < 32, "{about}");
        assert!(2 * plan.grid()[0] > limits.units, "{about}");
        // The pieces' sums are a small part of the traffic.
        assert!(plan.workspace_bytes() < side * k * dtype.size() / 8, "{about}");
    }
    Ok(())
}

#[test]
fn a_long_k_is_spread_over_a_block_when_there_is_no_workspace() -> Result<()> {
    for card in CARDS {
        let limits = &Limits::for_target(card)?;
        let dot = || product(DType::F32, [1, 1, 1, 1 << 24], [false; 2]);
        let (alone, split) = (dot()?.plan_for(limits)?, lent(dot()?, limits)?);
        assert!(is_thin(&alone) && alone.launches().len() == 1, "{alone}");
        assert!(alone.to_string().contains("would help, to split K"), "{alone}");
        assert!(is_thin(&split) && split.launches().len() == 2, "{split}");
        assert_eq!(alone.workspace_bytes(), split.workspace_bytes());

        // A tiled kernel would give this one block.
        let gram = product(DType::F32, [1, 64, 64, 1 << 20], [true, false])?.plan_for(limits)?;
        assert!(is_thin(&gram) && gram.grid()[0] >= limits.units.min(128) / 2, "{gram}");
    }
    Ok(())
}

#[test]
fn large_products_stay_tiled() -> Result<()> {
    let rng = &mut Rng::with_seed(18);
    for card in CARDS.into_iter().cycle().take(700) {
        let dtype = [DType::BF16, DType::F32, DType::I8][rng.usize(..3)];
        let [m, n, k] = [(); 3].map(|()| 16 * rng.usize(40..500));
        let shape = [1, m, n, k];
        let plan = lent(product(dtype, shape, [false, true])?, &Limits::for_target(card)?)?;
        assert!(!is_thin(&plan), "{card}, {dtype} {shape:?}:\n{plan}");
    }
    Ok(())
}

/// The order of a sum follows from the kernel and its items, so these must not depend on the fold.
#[test]
fn a_fold_changes_neither_the_kernel_nor_the_pieces() -> Result<()> {
    let (rng, mut found) = (&mut Rng::with_seed(19), 0);
    for card in CARDS.into_iter().cycle().take(7000) {
        let limits = &Limits::for_target(card)?;
        let dtype = DType::ALL[rng.usize(..DType::ALL.len())];
        let shape = [12.0, 14.0, 14.0, 17.0].map(|bits: f64| (bits * rng.f64()).exp2() as usize);
        let (orders, part) = ([rng.bool(), rng.bool()], rng.bool().then(Triangle::lower));
        let make = || Ok::<_, Error>(product(dtype, shape, orders)?.a_part(part));
        let plan = lent(make()?, limits)?;
        if !is_thin(&plan) {
            continue;
        }
        let most = rng.u64(1024..100_000);
        let folded = lent(make()?.max_threads(most), limits)?;
        let about = format!("{card}, {dtype} {shape:?} {orders:?}:\n{plan}\n{folded}");
        assert_eq!(
            (folded.kernel(), folded.workspace_bytes()),
            (plan.kernel(), plan.workspace_bytes()),
            "{about}"
        );
        let blocks = u64::from(folded.grid()[0]);
        assert!(blocks * 256 <= most && blocks * folded.fold() >= plan.grid()[0].into(), "{about}");
        found += 1;
    }
    assert!(found > 1000, "only {found} were thin");
    Ok(())
}

#[test]
fn sizes_and_strides_past_31_bits_go_to_other_kernels() -> Result<()> {
    let limits = &Limits::for_target("gfx942")?;
    let plan = |shape, orders| product(DType::F32, shape, orders)?.plan_for(limits);
    assert!(is_thin(&plan([1, 1 << 30, 1, 16], [false; 2])?));
    assert!(is_thin(&plan([1, 3, 3, i32::MAX as usize], [false, true])?));
    assert!(!is_thin(&plan([1, 1 << 31, 1, 16], [false; 2])?));
    assert!(!is_thin(&plan([1 << 31, 2, 2, 16], [false; 2])?));
    // Neighbouring k are 2^31 bytes apart.
    assert!(!is_thin(&plan([1, 1 << 29, 1, 16], [true, false])?));
    Ok(())
}

#[test]
fn a_refused_kernel_is_told_of_the_thin_ones() -> Result<()> {
    let limits = &Limits::for_target("gfx942")?;
    let trmv = || product(DType::BF16, [1, 99, 1, 99], [false; 2]);
    let name = "matmul_float16_thin_mfma8_16x64x64";
    assert_eq!(trmv()?.a_part(Triangle::lower()).kernel(name).plan_for(limits)?.kernel(), name);
    let unit = trmv()?.a_part(Triangle::lower().unit()).kernel(name).plan_for(limits);
    let message = unit.expect_err("it has no unit diagonal").to_string();
    assert!(message.contains("matmul_float16_thin_1x4x4"), "{message}");
    let small = trmv()?.kernel(name).max_threads(255).plan_for(limits);
    assert!(matches!(small, Err(Error::Launch { .. })), "{small:?}");
    Ok(())
}

#[test]
fn hopper_streams_a_long_k_by_tma_past_eight_rows() -> Result<()> {
    let limits = &Limits::for_target("sm_90")?;
    for (m, thin) in [(8, true), (9, false), (24, false)] {
        let plan = lent(product(DType::BF16, [1, m, 9216, 7168], [false; 2])?, limits)?;
        assert_eq!(is_thin(&plan), thin, "{plan}");
    }
    Ok(())
}

//! That each kind of solve gets the method that suits it, on every kind of card.

use fastrand::Rng;
use trihip::plan::{Limits, Plan};
use trihip::*;

const LOWER: Triangle = Triangle::lower();

fn cards() -> impl Iterator<Item = Limits> + Clone {
    let targets = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "sm_90"];
    targets.into_iter().map(|target| Limits::for_target(target).unwrap())
}

/// Out of place, with `matrices` of A.
fn solve(dtype: DType, matrices: usize, b: Layout) -> Result<Solve<'static, Value>> {
    let side = b.shape()[1];
    let a = DynView::placeholder_as(dtype, [matrices, side, side])?;
    let x = DynViewMut::placeholder_as(dtype, &b)?;
    Ok(solve_triangular(LOWER, a, DynView::placeholder_as(dtype, b)?, x))
}

fn with_workspace(solve: Solve<'static, Value>, limits: &Limits) -> Result<Plan> {
    let bytes = solve.plan_for(limits)?.workspace_bytes();
    let plan = solve.workspace(ViewMut::<u8>::placeholder([bytes])?).plan_for(limits)?;
    assert_eq!(plan.workspace_bytes(), bytes, "{plan}");
    Ok(plan)
}

fn launches(plan: &Plan) -> Vec<(&'static str, [u32; 3])> {
    plan.launches().iter().map(|launch| (launch.kernel(), launch.grid())).collect()
}

#[test]
fn a_large_system_with_few_right_hand_sides_is_two_launches_that_fill_the_card() -> Result<()> {
    for limits in cards() {
        for (dtype, side, count) in
            [(DType::F32, 16384, 1), (DType::F64, 4001, 3), (DType::BF16, 8192, 1)]
        {
            let apart = solve(dtype, 1, Layout::row_major([1, side, count])?)?.plan_for(&limits)?;
            let in_place = || -> Result<_> {
                let a = DynView::placeholder_as(dtype, [side, side])?;
                let b = DynViewMut::placeholder_as(dtype, [side, count])?;
                Ok(solve_triangular_in_place(LOWER, a, b))
            };
            let lent = with_workspace(in_place()?, &limits)?;
            for plan in [&apart, &lent] {
                assert!(
                    plan.launches().len() == 2 && plan.grid()[0] as usize >= side / 64,
                    "{plan}"
                );
            }
            assert!(apart.workspace_bytes() == 0 && lent.workspace_bytes() > 0, "{apart}\n{lent}");
            let short =
                in_place()?.workspace(ViewMut::<u8>::placeholder([lent.workspace_bytes() - 1])?);
            assert!(matches!(short.plan_for(&limits), Err(Error::WorkspaceTooSmall { .. })));
        }
    }
    Ok(())
}

#[test]
fn batches_of_middling_systems_and_large_inverses_take_few_launches() -> Result<()> {
    for limits in cards() {
        for (shape, most) in [([4096, 256, 1], 2), ([1024, 256, 32], 1), ([256, 1024, 4], 2)] {
            let plan = solve(DType::F32, shape[0], Layout::row_major(shape)?)?.plan_for(&limits)?;
            assert!(plan.launches().len() <= most, "{shape:?} on {}: {plan}", limits.target());
        }
        let (a, x) = (View::<f32>::placeholder([4096; 2])?, ViewMut::placeholder([4096; 2])?);
        let plan = inverse(LOWER, a, x).plan_for(&limits)?;
        assert!(plan.launches().len() < 2 * 4096 / 128, "{plan}");
    }
    Ok(())
}

#[test]
fn a_batch_that_shares_its_matrix_is_planned_as_one_wide_system() -> Result<()> {
    for limits in cards() {
        let vectors = solve(DType::F32, 1, Layout::row_major([4096, 1024, 1])?)?;
        let by_hand = solve(DType::F32, 1, Layout::new([1, 1024, 4096], [0, 1, 1024], 0)?)?;
        assert_eq!(launches(&vectors.plan_for(&limits)?), launches(&by_hand.plan_for(&limits)?));

        // These columns do not follow one another, so they are gathered and scattered.
        let matrices = solve(DType::F32, 1, Layout::row_major([2048, 1024, 12])?)?;
        let a = View::<f32>::placeholder([1024; 2])?;
        let by_hand = solve_triangular_in_place(LOWER, a, ViewMut::placeholder([1024, 2048 * 12])?);
        let found = launches(&with_workspace(matrices, &limits)?);
        assert_eq!(found[1..found.len() - 1], launches(&by_hand.plan_for(&limits)?));
    }
    Ok(())
}

#[test]
fn a_16_bit_solve_uses_products_only_if_a_workspace_holds_their_sums() -> Result<()> {
    let (rng, mut blocked) = (&mut Rng::with_seed(21), 0);
    for limits in cards().cycle().take(600) {
        let shape = [8, 13, 13].map(|bits| 1 + (rng.usize(..1 << bits) >> rng.u32(..6)));
        let system = || solve(DType::F16, shape[0], Layout::row_major(shape)?);
        let multiplies = |plan: &Plan| plan.launches().iter().any(|one| one.work_share().is_some());
        assert!(!multiplies(&system()?.plan_for(&limits)?), "{shape:?}");
        let lent = with_workspace(system()?, &limits)?;
        if multiplies(&lent) {
            assert!(lent.workspace_bytes() >= 4 * shape.iter().product::<usize>(), "{lent}");
            blocked += 1;
        }
    }
    assert!(blocked > 50, "only {blocked} were blocked");
    Ok(())
}

#[test]
fn the_host_halves_a_large_system() -> Result<()> {
    let host = Limits::for_target("host")?;
    for side in [300, 9000] {
        let (a, x) = (View::<f32>::placeholder([side; 2])?, ViewMut::placeholder([side; 2])?);
        let vector = solve(DType::F32, 1, Layout::row_major([1, side, 1])?)?;
        for plan in [inverse(LOWER, a, x).plan_for(&host)?, vector.plan_for(&host)?] {
            assert!(plan.launches().len() > 3, "{plan}");
        }
    }
    Ok(())
}

/// The block that it waits for is stopped too, and will never finish.
#[cfg(feature = "host")]
#[test]
fn an_interrupt_stops_a_block_that_waits_for_another() -> Result<()> {
    extern "C" fn stop() -> bool {
        true
    }
    let (stream, side) = (Device::open("host")?.stream()?, 1 << 16);
    let (one, mut x) = (stream.upload(&[1.0f32])?, stream.zeros::<f32>(side)?);
    for _ in 0..5 {
        let (a, b) =
            (one.view([1, 1])?.broadcast_to([side; 2])?, one.view([1])?.broadcast_to([side])?);
        let system = solve_triangular(LOWER, a, b, x.view_mut([side])?);
        let outcome =
            interruptible(stop, || system.kernel("solve_f32_rows_32x4/chained").run(&stream));
        assert!(outcome.unwrap_err().to_string().contains("interrupted"));
    }
    Ok(())
}

#[test]
fn an_unknown_method_is_refused() -> Result<()> {
    let system = solve(DType::F32, 1, Layout::row_major([1, 300, 2])?)?;
    let refusal = system.kernel("solve_f32_direct/7").plan_for(&Limits::for_target("gfx942")?);
    let message = refusal.unwrap_err().to_string();
    assert!(message.contains("solve_f32_direct/7") && message.contains("chained"), "{message}");
    Ok(())
}

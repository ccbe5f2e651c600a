//! No variant is dead: each is the planner's choice for some problem, on some card that it is built for.

include!("../build/tables.rs");

use std::collections::BTreeSet;

use fastrand::Rng;
use trihip::plan::{Limits, Plan};
use trihip::*;

/// In either order, and sometimes with gaps.
fn random_layout(rng: &mut Rng, [batch, rows, columns]: [usize; 3]) -> Result<Layout> {
    let step = if rng.u8(..8) == 0 { 2 } else { 1 };
    let shape = [batch, rows * step, columns * step];
    let whole = if rng.bool() { Layout::row_major(shape) } else { Layout::column_major(shape) };
    whole?.step_by(1, step as isize)?.step_by(2, step as isize)
}

/// Of every operation that takes a random type.
fn random_plans(rng: &mut Rng, limits: &Limits) -> Result<Vec<Plan>> {
    let dtype = DType::ALL[rng.usize(..DType::ALL.len())];
    let batch = if rng.bool() { 1 } else { 1 << rng.u32(..14) };
    let unit = [1, 8, 64][rng.usize(..3)];
    let has_workspace = rng.bool();
    let [m, n, k] =
        [(); 3].map(|()| ((rng.usize(..1 << 14) >> rng.u32(..12)) + 1).next_multiple_of(unit));
    let mut input = |shape| DynView::placeholder_as(dtype, random_layout(rng, shape)?);
    let side = m.min(128);
    let [a, b, x] = [input([batch, m, k])?, input([batch, k, n])?, input([batch, m, n])?];
    let (square, lower) = (input([batch, side, side])?, Triangle::lower());
    let output = |rows, columns| DynViewMut::placeholder_as(dtype, [batch, rows, columns]);
    let product = DynViewMut::placeholder_as(dtype.product_type(), [batch, m, n])?;
    let list = DynViewMut::placeholder_as(dtype, [2, lower.count(m, n)?])?;
    // A workspace lets the planner pack operands and split K.
    let product = matmul(a, b, product);
    let product = match has_workspace {
        false => product,
        true => product.workspace(ViewMut::<u8>::placeholder([1 << 40])?),
    };
    let (keys, beta) = (
        input([batch, m >> (n % 16), 8 << (k.ilog2() % 6)])?,
        DynView::placeholder_as(dtype, [m >> (n % 16)])?,
    );
    let attended = || output(keys.shape()[1], keys.shape()[2]);
    let recurrence = match n % 3 {
        0 => delta_rule(keys.clone(), keys.clone(), keys.clone(), beta, attended()?),
        _ => causal_matmul(keys.clone(), keys.clone(), keys.clone(), attended()?),
    };
    let plans = [
        recurrence.workspace(ViewMut::<u8>::placeholder([1 << 40])?).plan_for(limits),
        triu(x.clone(), output(m, n)?).plan_for(limits),
        triu_in_place(DynViewMut::placeholder_as(dtype, x.layout())?).plan_for(limits),
        copy_triangle(lower, x, output(m, n)?).plan_for(limits),
        copy_triangle(lower, input([batch, m, m])?, output(m, m)?)
            .rest(Rest::Mirror)
            .plan_for(limits),
        product.plan_for(limits),
        solve_triangular_in_place(lower, square, output(side, n)?).plan_for(limits),
        cholesky_in_place(lower, output(side, side)?).plan_for(limits),
        tril_indices(m, n, list).plan_for(limits),
    ];
    plans.into_iter().filter(|plan| !matches!(plan, Err(Error::DType { .. }))).collect()
}

#[test]
fn every_variant_is_chosen_for_something() -> Result<()> {
    let planned = kernels::kernels().iter().filter(|kernel| kernel.group != kernels::Group::Probe);
    let mut unchosen: BTreeSet<_> = planned.map(|kernel| kernel.name.as_str()).collect();
    let rng = &mut Rng::with_seed(9);
    let targets = types::family::AMD_TARGETS.iter().chain(types::family::NVIDIA_TARGETS);
    let cards = targets.map(|target| Limits::for_target(target)).collect::<Result<Vec<_>>>()?;
    for limits in cards.iter().cycle().take(200_000) {
        for plan in random_plans(rng, limits)? {
            for launch in plan.launches() {
                unchosen.remove(launch.kernel());
            }
        }
        if unchosen.is_empty() {
            break;
        }
    }
    assert!(unchosen.is_empty(), "the planner never chose {unchosen:#?}");
    Ok(())
}

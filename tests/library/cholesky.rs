//! Cholesky: its plans on every kind of card, its refusals, and its oracle against wrong factors.

use fastrand::Rng;
use trihip::plan::{Limits, Plan};
use trihip::reference::{self, Input};
use trihip::*;

const LOWER: Triangle = Triangle::lower();
const CARDS: [&str; 5] = ["gfx906", "gfx942", "gfx950", "gfx1201", "sm_90"];

fn plan(dtype: DType, [batch, side]: [usize; 2], lends: bool, limits: &Limits) -> Result<Plan> {
    let shape = [batch, side, side];
    let (a, l) =
        (DynView::placeholder_as(dtype, shape)?, DynViewMut::placeholder_as(dtype, shape)?);
    match lends {
        true => cholesky(LOWER, a, l).workspace(ViewMut::<u8>::placeholder([1 << 40])?),
        false => cholesky(LOWER, a, l),
    }
    .plan_for(limits)
}

fn count(plan: &Plan, word: &str) -> usize {
    plan.launches().iter().filter(|launch| launch.kernel().contains(word)).count()
}

#[test]
fn each_size_gets_its_method_on_every_card() -> Result<()> {
    for card in CARDS {
        let limits = &Limits::for_target(card)?;
        for dtype in [DType::F32, DType::F64] {
            for (size, kernel) in
                [([1 << 20, 2], "direct"), ([50_000, 13], "groups_16"), ([9000, 100], "tiles")]
            {
                let plan = plan(dtype, size, true, limits)?;
                assert_eq!((plan.launches().len(), count(&plan, kernel)), (1, 1), "{card} {plan}");
                assert_eq!(plan.workspace_bytes(), 0);
            }
            // One launch empties the mailbox, and the other has a block for each tile.
            let chained = plan(dtype, [3, 1000], true, limits)?;
            assert_eq!((chained.launches().len(), chained.grid()[0]), (2, 3 * 136), "{card}");
            let large = plan(dtype, [1, 20_000], true, limits)?;
            assert_eq!(count(&large, "matmul") + 1, count(&large, "tiles"), "{card}");
            assert!(count(&large, "matmul") > 0 && large.workspace_bytes() < 1 << 16, "{card}");
        }
        // A 16-bit factor cannot hold partial sums.
        for lends in [false, true] {
            assert_eq!(count(&plan(DType::BF16, [1, 20_000], lends, limits)?, "matmul"), 0);
        }
    }
    Ok(())
}

#[test]
fn any_size_has_a_legal_plan_that_asks_for_the_same_workspace_with_one_and_without() -> Result<()> {
    let rng = &mut Rng::with_seed(19);
    for card in CARDS.iter().cycle().take(400) {
        let mut limits = Limits::for_target(card)?;
        limits.max_threads_per_launch >>= rng.u32(..3) * 10;
        let dtype = [DType::F16, DType::F32, DType::F64, DType::Complex128][rng.usize(..4)];
        let size = [24, 14].map(|bits| 1 + (rng.usize(..1 << bits) >> rng.u32(..bits)));
        let [plain, lent] = [false, true].map(|lends| plan(dtype, size, lends, &limits));
        let (plain, lent) = (plain?, lent?);
        assert_eq!(plain.workspace_bytes(), lent.workspace_bytes(), "{card} {size:?}");
        for launch in plain.launches().iter().chain(lent.launches()) {
            let threads = u64::from(launch.grid()[0]) * u64::from(launch.block()[0]);
            assert!((1..=limits.max_threads_per_launch.into()).contains(&threads), "{launch}");
        }
    }
    Ok(())
}

#[test]
fn a_bad_operand_is_refused_by_name() -> Result<()> {
    let limits = &Limits::for_target("gfx942")?;
    let input = |shape: &[usize]| DynView::placeholder_as(DType::F32, shape);
    let output = |dtype, shape: &[usize]| DynViewMut::placeholder_as(dtype, shape);
    let f32s = |shape: &[usize]| output(DType::F32, shape);
    let good = || Ok::<_, Error>(cholesky(LOWER, input(&[2, 300, 300])?, f32s(&[2, 300, 300])?));
    let in_place = |part, a| cholesky_in_place(part, a).plan_for(limits);
    let solve = |b, x| cholesky_solve(LOWER, input(&[3, 3])?, b, x).plan_for(limits);
    let repeated = ViewMut::<i32>::placeholder(Layout::new([2], [0], 0)?)?;
    let refusals = [
        (in_place(LOWER, f32s(&[3, 4])?), "square"),
        (in_place(LOWER, f32s(&[3])?), "two axes"),
        (in_place(LOWER, output(DType::I32, &[3, 3])?), "i32"),
        (in_place(LOWER.unit(), f32s(&[3, 3])?), "lower:unit"),
        (in_place(LOWER.diagonal(-1), f32s(&[3, 3])?), "main diagonal"),
        (in_place(LOWER, f32s(&[(1 << 20) + 1; 2])?), "1048576"),
        (cholesky(LOWER, input(&[3, 3])?, f32s(&[4, 4])?).plan_for(limits), "3 rows"),
        (cholesky(LOWER, input(&[2, 3, 3])?, f32s(&[3, 3])?).plan_for(limits), "broadcast"),
        (cholesky(LOWER, input(&[3, 3])?, output(DType::F64, &[3, 3])?).plan_for(limits), "f64"),
        (good()?.rest(Rest::Mirror).plan_for(limits), "kept or filled"),
        (good()?.info(output(DType::I64, &[2])?).plan_for(limits), "i32"),
        (good()?.info(output(DType::I32, &[1])?).plan_for(limits), "[2]"),
        (good()?.info(repeated).plan_for(limits), "info"),
        (good()?.kernel("/chained/100").plan_for(limits), "multiple of 64"),
        (good()?.kernel("cholesky_f32_groups_32").plan_for(limits), "cholesky_f32_direct"),
        (good()?.workspace(ViewMut::<u8>::placeholder([9])?).plan_for(limits), "workspace"),
        (solve(input(&[4, 2])?, f32s(&[4, 2])?), "3 rows, as the factor has"),
        (solve(input(&[3, 2])?, f32s(&[3, 1])?), "2 columns"),
        (cholesky_inverse(LOWER, input(&[3, 3])?, f32s(&[3])?).plan_for(limits), "3 columns"),
        (cholesky_inverse(LOWER, input(&[3, 2])?, f32s(&[3, 3])?).plan_for(limits), "square"),
    ];
    for (outcome, words) in refusals {
        let message = outcome.expect_err(words).to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}

#[test]
fn one_vector_is_solved_for_each_factor_of_a_batch() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let l = stream.upload(&[2.0, 0.0, 1.0, 3.0, 1.0, 0.0, 0.0, 2.0])?;
    let (b, mut x) = (stream.upload(&[8.0, 22.0])?, stream.zeros(4)?);
    cholesky_solve(LOWER, l.view([2, 2, 2])?, b.view([2])?, x.view_mut([2, 2])?).run(&stream)?;
    assert_eq!(stream.download(&x)?, [1.0, 2.0, 8.0, 5.5]);
    Ok(())
}

#[test]
fn an_inverse_is_exactly_hermitian_with_a_workspace_and_without() -> Result<()> {
    const SIDE: usize = 37;
    let (stream, rng) = (Device::best()?.stream()?, &mut Rng::with_seed(3));
    let element = |at: usize| match at.is_multiple_of(SIDE + 1) {
        true => Complex::new(2.0, 0.0),
        false => Complex::new(rng.f32() - 0.5, rng.f32() - 0.5),
    };
    let u = stream.upload(&Vec::from_iter((0..SIDE * SIDE).map(element)))?;
    let (mut x, mut scratch) = (stream.zeros(SIDE * SIDE)?, stream.zeros::<u8>(1 << 14)?);
    for lends in [false, true] {
        let inverse =
            cholesky_inverse(Triangle::upper(), u.view([SIDE; 2])?, x.view_mut([SIDE; 2])?);
        let inverse = if lends { inverse.workspace(scratch.view_mut([1 << 14])?) } else { inverse };
        assert_eq!(count(&inverse.run(&stream)?, "matmul"), usize::from(lends));
        let x = stream.download(&x)?;
        assert!((0..x.len()).all(|at| x[at] == x[at % SIDE * SIDE + at / SIDE].conj()));
    }
    Ok(())
}

#[test]
fn the_oracle_takes_a_right_factor_and_no_spoiled_one() -> Result<()> {
    const SIDE: usize = 40;
    let kernel = |at: usize| (-((at / SIDE).abs_diff(at % SIDE) as f32) / 9.0).exp();
    let a: Vec<f32> = (0..SIDE * SIDE).map(kernel).collect();
    for part in [LOWER, Triangle::upper()] {
        let oracle = reference::cholesky(part, Input::new(&a, [SIDE; 2])?);
        let (right, info) = oracle.solution()?;
        assert!(info == [0] && oracle.compare(Input::new(&right, [SIDE; 2])?)?.is_strict_match());
        let at = |row: usize, column: usize| match part.is_lower() {
            true => row * SIDE + column,
            false => column * SIDE + row,
        };
        let last = at(SIDE - 1, SIDE - 1);
        let rounded = f16::from_f32(right[at(20, 19)]).to_f32();
        for (place, value) in [
            (at(3, 9), 1e-30),
            (last, -right[last]),
            (last, f32::NAN),
            (last, f32::INFINITY),
            (at(30, 2), f32::NAN),
            (at(20, 19), rounded),
        ] {
            let mut wrong = right.clone();
            wrong[place] = value;
            let outcome = oracle.compare(Input::new(&wrong, [SIDE; 2])?)?;
            assert_eq!(outcome.examples[0].index, [place / SIDE, place % SIDE], "{value}");
        }
    }
    Ok(())
}

#[test]
fn the_oracle_requires_nan_from_a_failure_on() -> Result<()> {
    let nan = f64::NAN;
    let a = [4.0, nan, nan, 2.0, -1.0, nan, 2.0, 0.0, 9.0];
    let oracle = reference::cholesky(LOWER, Input::new(&a, [3, 3])?);
    let (right, info) = oracle.solution()?;
    assert_eq!(format!("{right:?} {info:?}"), "[2.0, 0.0, 0.0, 1.0, NaN, 0.0, 1.0, NaN, NaN] [2]");
    assert!(oracle.compare(Input::new(&right, [3, 3])?)?.is_match());
    for place in [4, 7, 8] {
        let mut wrong = right.clone();
        wrong[place] = 1.0;
        assert!(!oracle.compare(Input::new(&wrong, [3, 3])?)?.is_match(), "{place}");
    }
    Ok(())
}

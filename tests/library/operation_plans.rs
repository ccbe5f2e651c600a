//! Plans of the operations, for devices that are not here.

use fastrand::Rng;
use trihip::plan::{Limits, Plan};
use trihip::*;

const TARGETS: &[&str] =
    &["gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "sm_86", "sm_90"];

fn product([batch, m, n, k]: [usize; 4]) -> trihip::Matmul<'static, bf16, bf16> {
    let [a, b] = [[batch, m, k], [batch, k, n]].map(|shape| View::placeholder(shape).unwrap());
    matmul(a, b, ViewMut::placeholder([batch, m, n]).unwrap())
}

fn assert_least_fold(plan: &Plan, limits: &Limits, limit: u64, elements: usize) {
    let ([blocks, 1, 1], [threads, 1, 1]) =
        (plan.grid().map(u64::from), plan.block().map(u64::from))
    else {
        panic!("{plan}");
    };
    assert!(blocks * threads <= limit && blocks <= limits.max_grid[0].into(), "{plan}");
    assert!(threads <= limits.max_threads_per_block.into(), "{plan}");
    assert!(
        u128::from(blocks * threads) * u128::from(plan.elements_per_thread()) >= elements as u128,
        "{plan}"
    );
    if plan.kernel().contains("wgmma") {
        let cluster = if plan.kernel().ends_with("_cluster") { 2 } else { 1 };
        assert!(blocks % cluster == 0 && blocks <= 2 * u64::from(limits.units), "{plan}");
    } else if plan.fold() > 1 {
        // The work is at most this many blocks, so one fold less would need at most that many.
        let needed = (blocks * plan.fold()).div_ceil(plan.fold() - 1);
        assert!(needed * threads > limit || needed > limits.max_grid[0].into(), "{plan}");
    }
}

/// A real device's limits or lower ones, and a limit on the threads of a launch.
fn random_limits(rng: &mut Rng) -> (Limits, u64) {
    let mut limits = Limits::for_target(TARGETS[rng.usize(..TARGETS.len())]).unwrap();
    if rng.bool() {
        limits.max_threads_per_block = rng.u32(1..1025);
        limits.max_shared_bytes_per_block = rng.u32(0..=limits.max_shared_bytes_per_block);
        limits.max_grid[0] = (rng.u32(..) >> rng.u32(1..32)).max(1);
    }
    (limits, if rng.bool() { u32::MAX.into() } else { (rng.u64(..) >> rng.u32(32..64)).max(1) })
}

fn random_size(rng: &mut Rng, bits: u32) -> usize {
    (rng.usize(..1 << bits) >> rng.u32(..bits)) + 1
}

fn random_half(rng: &mut Rng) -> Triangle {
    if rng.bool() { Triangle::lower() } else { Triangle::upper() }
}

#[test]
fn every_launch_is_legal_and_covers_its_output() {
    let rng = &mut Rng::with_seed(6);
    let mut launches = 0;
    for _ in 0..20_000 {
        let (limits, limit) = random_limits(rng);
        let size @ [batch, m, n, _] = [13, 22, 22, 22].map(|bits| random_size(rng, bits));
        let shape = [batch, m, n];
        let layout =
            if rng.bool() { Layout::row_major(shape) } else { Layout::column_major(shape) }
                .unwrap();
        let output = || ViewMut::<u8>::placeholder(shape).unwrap();
        let plans = [
            triu(View::placeholder(layout).unwrap(), output()).max_threads(limit).plan_for(&limits),
            triu_in_place(output()).diagonal(n as i64 - 1).max_threads(limit).plan_for(&limits),
            product(size).max_threads(limit).plan_for(&limits),
        ];
        for plan in plans.map(Result::unwrap).iter().filter(|plan| !plan.is_empty()) {
            assert_least_fold(plan, &limits, limit, batch * m * n);
            launches += 1;
        }
    }
    // Only a mask in place can have nothing to do.
    assert!(launches > 2 * 20_000, "only {launches} plans launch anything");
}

#[test]
fn copies_and_lists_are_legal_and_cover_their_triangles() -> Result<()> {
    let rng = &mut Rng::with_seed(7);
    for _ in 0..10_000 {
        let (limits, limit) = random_limits(rng);
        let shape @ [batch, m, n] = [10, 22, 22].map(|bits| random_size(rng, bits));
        let (dtype, k) =
            (DType::ALL[rng.usize(..DType::ALL.len())], rng.i64(1 - m as i64..n as i64));
        let part = random_half(rng).diagonal(k);
        let packing = if rng.bool() { Packing::Row } else { Packing::Column };
        let [count, below] = [part.count(m, n)?, Triangle::lower().diagonal(k).count(m, n)?];
        let input = |shape: &[usize]| DynView::placeholder_as(dtype, shape);
        let output = |shape: &[usize]| DynViewMut::placeholder_as(dtype, shape);
        let packed = pack(part, input(&shape)?, output(&[batch, count])?).packing(packing);
        let unpacked = unpack(part, input(&[batch, count])?, output(&shape)?).packing(packing);
        let copied = copy_triangle(part, input(&shape)?, output(&shape)?);
        let mirrored = mirror(random_half(rng), output(&[batch, m + 1, m + 1])?);
        let listed = tril_indices(m, n, ViewMut::<i64>::placeholder([2, below])?).diagonal(k);
        for (plan, elements) in [
            (packed.max_threads(limit).plan_for(&limits)?, batch * count),
            (unpacked.max_threads(limit).plan_for(&limits)?, batch * m * n),
            (copied.max_threads(limit).plan_for(&limits)?, batch * count),
            (mirrored.max_threads(limit).plan_for(&limits)?, batch * m * (m + 1) / 2),
            (listed.max_threads(limit).plan_for(&limits)?, 2 * below),
        ] {
            assert_least_fold(&plan, &limits, limit, elements);
        }
    }
    Ok(())
}

#[test]
fn a_solve_is_one_launch_up_to_128_and_every_launch_of_a_larger_one_is_legal() -> Result<()> {
    let rng = &mut Rng::with_seed(8);
    for _ in 0..5000 {
        let (limits, limit) = random_limits(rng);
        let [batch, side, count] = [20, 12, 22].map(|bits| random_size(rng, bits));
        let a = View::<f32>::placeholder([batch, side, side])?;
        let b = ViewMut::placeholder([batch, side, count])?;
        let system = solve_triangular_in_place(random_half(rng), a, b);
        let plan = system.max_threads(limit).plan_for(&limits)?;
        assert!((1..2 * side.div_ceil(128)).contains(&plan.launches().len()), "{plan}");
        let elements = if side <= 128 { batch * side * count } else { 1 };
        plan.launches().iter().for_each(|one| assert_least_fold(one, &limits, limit, elements));
    }
    Ok(())
}

#[test]
fn i32_indices_are_refused_just_when_one_does_not_fit() -> Result<()> {
    let limits = Limits::for_target("gfx942")?;
    for (side, fits) in [(1 << 31, true), ((1 << 31) + 1, false)] {
        let output = || ViewMut::<i32>::placeholder([2, side]);
        assert_eq!(tril_indices(side, 1, output()?).plan_for(&limits).is_ok(), fits);
        assert_eq!(triu_indices(1, side, output()?).plan_for(&limits).is_ok(), fits);
    }
    Ok(())
}

#[test]
fn the_fold_rises_exactly_at_the_limit() {
    let limits = Limits::for_target("gfx942").unwrap();
    let plan = |limit| product([1, 4096, 4096, 64]).max_threads(limit).plan_for(&limits).unwrap();
    let whole = plan(u64::MAX);
    let threads = u64::from(whole.grid()[0] * whole.block()[0]);
    let folds = [threads + 1, threads, threads - 1, threads / 2, threads / 2 - 1]
        .map(|limit| plan(limit).fold());
    assert_eq!(folds, [1, 1, 2, 2, 3]);
}

#[test]
fn a_variant_that_does_not_fit_gives_way_to_one_that_does() {
    let mut limits = Limits::for_target("gfx942").unwrap();
    let preferred = product([1, 8192, 8192, 8192]).plan_for(&limits).unwrap();
    assert_eq!(preferred.block(), [512, 1, 1]);

    limits.max_shared_bytes_per_block = 32 << 10;
    let plan = product([1, 8192, 8192, 8192]).plan_for(&limits).unwrap();
    assert!(plan.kernel().contains("mfma") && plan.kernel() != preferred.kernel(), "{plan}");
    assert!(plan.to_string().contains("65536 bytes of shared memory"), "{plan}");
    let forced = product([1, 8192, 8192, 8192]).kernel(preferred.kernel()).plan_for(&limits);
    assert!(matches!(forced, Err(trihip::Error::Launch { .. })), "{forced:?}");
}

#[test]
fn triangles_skip_their_dead_work() {
    let (lower, upper) = (Triangle::lower(), Triangle::upper());
    for limits in TARGETS.iter().map(|name| Limits::for_target(name).unwrap()) {
        let big = || product([2, 16384, 16384, 16384]);
        for (operation, share) in [
            (big(), 1.0),
            (big().a_part(lower), 0.5),
            (big().b_part(upper.unit()), 0.5),
            (big().out_part(upper).rest(Rest::Mirror), 0.5),
            (big().a_part(lower).b_part(upper), 1.0 / 3.0),
            (big().a_part(lower).b_part(lower).out_part(lower), 1.0 / 6.0),
        ] {
            let plan = operation.plan_for(&limits).unwrap();
            assert!((share..share + 0.02).contains(&plan.work_share().unwrap()), "{plan}");
        }
        let dense = big().plan_for(&limits).unwrap();
        let half = big().out_part(lower).kernel(dense.kernel()).plan_for(&limits).unwrap();
        let tiles = |plan: &Plan| f64::from(plan.grid()[0]) * plan.fold() as f64;
        assert!(tiles(&half) < 0.52 * tiles(&dense), "{half}");
    }
}

#[test]
fn a_mirror_launches_blocks_for_little_more_than_half_of_its_tiles() -> Result<()> {
    let (limits, side) = (Limits::for_target("gfx942")?, 9001);
    for part in [Triangle::lower(), Triangle::upper()] {
        let plan = mirror(part, ViewMut::<f32>::placeholder([side, side])?).plan_for(&limits)?;
        let threads = u64::from(plan.grid()[0] * plan.block()[0]);
        let share = (threads * plan.elements_per_thread()) as f64 / (side * side) as f64;
        assert!((0.5..0.55).contains(&share), "{share}: {plan}");
    }
    Ok(())
}

#[test]
fn unaligned_operands_still_use_the_matrix_cores() {
    for (target, atom) in
        [("gfx908", "mfma"), ("gfx942", "mfma"), ("gfx1100", "wmma"), ("sm_90", "wgmma")]
    {
        let plan =
            product([1, 4095, 4097, 4099]).plan_for(&Limits::for_target(target).unwrap()).unwrap();
        assert!(plan.kernel().contains(atom), "{plan}");
    }
}

#[test]
fn hopper_takes_what_its_copy_engine_can_address_and_realigns_the_rest() {
    let limits = Limits::for_target("sm_90").unwrap();
    let kernel = |strides: [isize; 2], offset| {
        let a = View::<bf16>::placeholder(Layout::new([4096, 4096], strides, offset).unwrap());
        let (b, c) = (View::placeholder([4096, 4096]), ViewMut::<bf16>::placeholder([4096, 4096]));
        let name = matmul(a.unwrap(), b.unwrap(), c.unwrap()).plan_for(&limits).unwrap().kernel();
        (name.contains("wgmma"), name.contains("unaligned"))
    };
    assert_eq!([kernel([4096, 1], 0), kernel([1, 4104], 8)], [(true, false); 2]);
    let reversed = kernel([-4096, 1], 4095 * 4096);
    assert_eq!([kernel([4097, 1], 0), kernel([4096, 1], 3), reversed], [(true, true); 3]);
    assert_eq!(kernel([8192, 2], 0), (false, false));
}

#[test]
fn a_pair_of_blocks_gives_way_where_only_one_fits() {
    let limits = Limits::for_target("sm_90").unwrap();
    let big = || product([1, 5000, 5000, 5000]);
    let pair = big().max_threads(2 * 384).plan_for(&limits).unwrap();
    assert!(pair.kernel().ends_with("_cluster") && pair.grid() == [2, 1, 1], "{pair}");
    let single = big().max_threads(2 * 384 - 1).plan_for(&limits).unwrap();
    assert!(single.grid()[0] * single.block()[0] < 2 * 384, "{single}");
    let forced = big().max_threads(2 * 384 - 1).kernel(pair.kernel()).plan_for(&limits);
    assert!(matches!(forced, Err(trihip::Error::Launch { .. })), "{forced:?}");
}

#[test]
fn tiles_shrink_with_the_product_so_that_every_unit_has_work() {
    for limits in TARGETS.iter().map(|name| Limits::for_target(name).unwrap()) {
        let share = |size| {
            let plan = product(size).plan_for(&limits).unwrap();
            plan.elements_per_thread() / plan.fold() * u64::from(plan.block()[0])
        };
        assert!(share([1, 256, 256, 2048]) <= 128 * 64, "{}", limits.target());
        assert!(share([1, 8192, 8192, 8192]) >= 128 * 128, "{}", limits.target());
        let tiny = product([100_000, 3, 3, 3]).plan_for(&limits).unwrap();
        assert!(tiny.kernel().contains("_thin_") || tiny.kernel().ends_with("direct"), "{tiny}");
    }
}

/// Products here differ in one thing at a time, so a device that overlooked it would give the second
/// of two the plan of the first. Which is the second depends on the order.
#[test]
fn a_remembered_decision_is_the_one_that_a_search_would_make() -> Result<()> {
    let rng = &mut Rng::with_seed(10);
    let plan = |device: &Device, [m, n, k]: [usize; 3], change: usize| -> Result<String> {
        let is = |own| usize::from(change == own);
        let layout = |[rows, columns]: [usize; 2], own| {
            let shape = [1 + is(own), rows, columns];
            let pitch = (columns.next_multiple_of(64) + is(own + 1)) as isize;
            Layout::new(shape, [pitch * rows as isize, pitch, 1], is(own + 2))
        };
        let (a, b) = (layout([m, k], 1)?, layout([k, n], 4)?);
        let b = if change == 7 { Layout::column_major([k, n])? } else { b };
        let c = Layout::row_major([1 + is(1) + is(4), m, n])?;
        let input = [DType::BF16, DType::F32][is(8)];
        let [a, b] = [a, b].map(|layout| DynView::placeholder_as(input, layout));
        let c = DynViewMut::placeholder_as([input, DType::F32][is(9)], c)?;
        let product = matmul(a?, b?, c).beta((is(10) as i32).into());
        let product = match change {
            11 => product.a_part(Triangle::lower()),
            12 => product.a_part(Triangle::lower().unit()),
            13 => product.b_part(Triangle::upper()),
            14 => product.out_part(Triangle::lower()),
            15 => product.out_part(Triangle::lower()).rest(Rest::Fill(0.into())),
            _ => product,
        };
        Ok(format!("{:?}", product.plan(device)?))
    };
    for target in ["gfx942", "gfx950", "gfx1201"] {
        let open = || Device::host_with_limits(Limits::for_target(target)?);
        let (rising, falling) = (open()?, open()?);
        for _ in 0..60 {
            let size = [14, 14, 17].map(|bits| random_size(rng, bits));
            let first = (0..16).map(|change| plan(&rising, size, change));
            let first = first.collect::<Result<Vec<_>>>()?;
            for change in (0..16).rev() {
                assert_eq!(plan(&falling, size, change)?, first[change], "{size:?}, {change}");
                assert_eq!(plan(&rising, size, change)?, first[change], "{size:?}, {change}");
            }
        }
    }
    Ok(())
}

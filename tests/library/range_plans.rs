//! Range plans against the limits, which are restated here and not taken from `validate`.

use fastrand::Rng;
use trihip::Error;
use trihip::plan::{Axis, KernelLimits, Limits, Range, RangePlan, Violation, validate};

const TARGETS: &[&str] = &[
    "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1201",
    "sm_80", "sm_86", "sm_87", "sm_89", "sm_90", "host",
];

fn target(name: &str) -> Limits {
    Limits::for_target(name).unwrap()
}

fn product(sides: [u64; 3]) -> u128 {
    sides.iter().fold(1, |all, &side| all.saturating_mul(side.into()))
}

fn is_legal(limits: &Limits, kernel: &KernelLimits, grid: [u64; 3], block: [u64; 3]) -> bool {
    let within =
        |sides: [u64; 3], most: [u32; 3]| (0..3).all(|i| (1..=most[i].into()).contains(&sides[i]));
    if !within(grid, limits.max_grid) || !within(block, limits.max_block) {
        return false;
    }
    let threads = product(block);
    let waves =
        threads.div_ceil(limits.wave_size.into()).next_multiple_of(limits.simds_per_unit.into());
    let registers =
        kernel.registers_per_thread.next_multiple_of(limits.register_granule) * limits.wave_size;
    threads <= limits.max_threads_per_block.min(kernel.max_threads_per_block).into()
        && waves * u128::from(registers) <= limits.registers_per_unit.into()
        && product(grid) * threads <= limits.max_threads_per_launch.into()
}

fn grid_for(size: [u64; 3], block: [u64; 3], fold: [u64; 3]) -> [u64; 3] {
    [0, 1, 2].map(|i| size[i].div_ceil(block[i]).div_ceil(fold[i]))
}

/// Legal, covering with no idle block, and with no fold that could be lower.
fn assert_sound(limits: &Limits, kernel: &KernelLimits, size: [u64; 3], plan: &RangePlan) {
    let [grid, block] = [plan.grid(), plan.block()].map(|sides| sides.map(u64::from));
    let fold = plan.items_per_thread();
    assert!(is_legal(limits, kernel, grid, block), "{size:?} {limits:?} {kernel:?}\n{plan}");
    assert_eq!(grid, grid_for(size, block, fold), "{size:?}\n{plan}");
    for axis in (0..3).filter(|&axis| fold[axis] > 1) {
        let mut lower = fold;
        lower[axis] -= 1;
        let fits = is_legal(limits, kernel, grid_for(size, block, lower), block);
        assert!(!fits, "{lower:?} would do for {size:?} under {limits:?}\n{plan}");
    }
}

fn any_size(rng: &mut Rng, most_bits: u32) -> u64 {
    let size = rng.u64(..) >> (64 - rng.u32(1..=most_bits));
    let near_power = (u64::MAX >> size.leading_zeros().min(63)).saturating_add(rng.u64(0..3));
    (if rng.bool() { size } else { near_power }).max(1)
}

fn any_limits(rng: &mut Rng) -> (Limits, KernelLimits) {
    let mut limits = target(TARGETS[rng.usize(..TARGETS.len())]);
    if rng.bool() {
        let mut up_to = |bits| any_size(rng, bits).min(u32::MAX.into()) as u32;
        limits.max_threads_per_launch = up_to(32);
        limits.max_grid = [up_to(31), up_to(17), up_to(17)];
        limits.max_block = [up_to(11), up_to(11), up_to(7)];
        limits.max_threads_per_block = up_to(11);
    }
    let kernel = KernelLimits::new().registers(rng.u32(0..=255)).max_threads(rng.u32(1..1500));
    (limits, if rng.bool() { kernel } else { KernelLimits::new() })
}

#[test]
fn any_range_gets_a_sound_plan() {
    let rng = &mut Rng::with_seed(3);
    for _ in 0..30_000 {
        let (limits, kernel) = any_limits(rng);
        let bits = [6, 14, 24, 64][rng.usize(0..4)];
        let size = [(); 3].map(|()| if rng.u8(0..4) == 0 { 1 } else { any_size(rng, bits) });
        let range = Range::new(size).kernel(kernel);
        assert_sound(&limits, &kernel, size, &range.plan(&limits).unwrap());

        let block = [any_size(rng, 8), any_size(rng, 3), any_size(rng, 2)];
        let unfolded = grid_for(size, block, [1; 3]);
        assert_eq!(
            validate(&limits, &kernel, unfolded, block).is_empty(),
            is_legal(&limits, &kernel, unfolded, block)
        );
        let range = range.block(block);
        assert_eq!(
            range.clone().fold(false).plan(&limits).is_ok(),
            is_legal(&limits, &kernel, unfolded, block)
        );
        match range.plan(&limits) {
            Ok(plan) => assert_sound(&limits, &kernel, size, &plan),
            Err(error) => assert!(!is_legal(&limits, &kernel, [1; 3], block), "{error}"),
        }
    }
}

#[test]
fn the_folds_product_is_the_least_possible() {
    let rng = &mut Rng::with_seed(4);
    let (mut limits, kernel) = (target("gfx942"), KernelLimits::new());
    for _ in 0..1500 {
        limits.max_threads_per_launch = rng.u32(8..600);
        limits.max_grid = [(); 3].map(|()| rng.u32(1..20));
        let size = [(); 3].map(|()| rng.u64(1..20));
        let plan = Range::new(size).block([1]).plan(&limits).unwrap();
        let folds =
            (1..20).flat_map(|x| (1..20).flat_map(move |y| (1..20).map(move |z| [x, y, z])));
        let fitting =
            folds.filter(|&fold| is_legal(&limits, &kernel, grid_for(size, [1; 3], fold), [1; 3]));
        assert_eq!(
            fitting.map(product).min(),
            Some(product(plan.items_per_thread())),
            "{size:?} {limits:?}"
        );
    }
}

#[test]
fn each_boundary_folds_only_past_it() {
    for limits in TARGETS.iter().map(|name| target(name)) {
        let most_z = u64::from(limits.max_block[2]);
        for (axis, block, last) in [
            (0, Some([256, 1, 1]), (1 << 32) - 256),
            (0, Some([1, 1, 1]), (1 << 31) - 1),
            (0, Some([3, 1, 1]), (1 << 32) - 1),
            (1, Some([1, 2, 1]), 2 * 65535),
            (2, Some([1, 1, 2]), 2 * 65535),
            (1, None, 1024 * 65535),
            (2, None, most_z * 65535),
        ] {
            for (length, fold) in [(last - 1, 1), (last, 1), (last + 1, 2)] {
                let mut size = [1; 3];
                size[axis] = length;
                let range = block.into_iter().fold(Range::new(size), Range::block);
                let plan = range.plan(&limits).unwrap();
                assert_sound(&limits, &KernelLimits::new(), size, &plan);
                assert_eq!(
                    product(plan.items_per_thread()),
                    fold,
                    "{size:?} on {}",
                    limits.target()
                );
            }
        }
        let plan = Range::new([u64::MAX; 3]).plan(&limits).unwrap();
        assert_sound(&limits, &KernelLimits::new(), [u64::MAX; 3], &plan);
    }
}

#[test]
fn prime_sizes_get_full_blocks() {
    for size in
        [[1_000_003, 1, 1], [1, 65537, 1], [1009, 1013, 1], [3, 5, 100_003], [257, 263, 269]]
    {
        let plan = Range::new(size).plan(&target("gfx942")).unwrap();
        assert_eq!(plan.block().iter().product::<u32>(), 256, "{size:?}\n{plan}");
    }
}

#[test]
fn a_kernel_of_108_registers_gets_at_most_512_threads() {
    let (limits, kernel) = (target("sm_90"), KernelLimits::new().registers(108));
    let range = Range::new([1, 1 << 30]).kernel(kernel);
    assert_eq!(range.plan(&limits).unwrap().block(), [1, 512, 1]);
    assert!(
        range.clone().block([512]).plan(&limits).is_ok()
            && range.clone().block([513]).plan(&limits).is_err()
    );
    let message = range.block([1024]).plan(&limits).unwrap_err().to_string();
    assert!(
        ["108 registers", "1024 threads", "65536"].iter().all(|word| message.contains(word)),
        "{message}"
    );
}

#[test]
fn validate_lists_every_broken_limit() {
    let kernel = KernelLimits::new().registers(108).max_threads(512).shared(1 << 20);
    let found = validate(&target("sm_90"), &kernel, [1 << 31, 65536, 1], [1025, 1, 65]);
    assert!(
        matches!(
            found[..],
            [
                Violation::BlockDimension { axis: Axis::X, threads: 1025, limit: 1024, .. },
                Violation::BlockDimension { axis: Axis::Z, threads: 65, limit: 64, .. },
                Violation::BlockThreads { threads: 66625, .. },
                Violation::Registers { registers_per_thread: 108, limit: 65536, .. },
                Violation::KernelThreads { limit: 512, .. },
                Violation::SharedMemory { .. },
                Violation::GridDimension { axis: Axis::X, .. },
                Violation::GridDimension { axis: Axis::Y, blocks: 65536, limit: 65535, .. },
                Violation::TotalThreads { .. },
            ]
        ),
        "{found:?}"
    );
    assert_eq!(validate(&target("gfx942"), &KernelLimits::new(), [0, 1, 1], [1, 0, 1]).len(), 2);
    assert!(!validate(&target("gfx942"), &kernel, [u64::MAX; 3], [u64::MAX; 3]).is_empty());
}

#[test]
fn the_largest_block_is_within_the_total_and_each_dimension() {
    let (mut limits, any) = (target("sm_90"), KernelLimits::new());
    assert_eq!((limits.largest_block(&any), limits.max_waves_per_block(&any)), ([1024, 1, 1], 32));
    assert_eq!(target("gfx942").max_waves_per_block(&any), 16);

    let rng = &mut Rng::with_seed(5);
    for _ in 0..300 {
        limits.max_block = [(); 3].map(|()| rng.u32(1..24));
        limits.max_threads_per_block = rng.u32(1..1025);
        let blocks =
            (1..24).flat_map(|x| (1..24).flat_map(move |y| (1..24).map(move |z| [x, y, z])));
        let most = blocks
            .filter(|&block| is_legal(&limits, &any, [1; 3], block))
            .map(product)
            .max()
            .unwrap();
        let largest = limits.largest_block(&any).map(u64::from);
        assert!(is_legal(&limits, &any, [1; 3], largest) && product(largest) == most, "{limits:?}");
        assert_eq!(u128::from(limits.max_waves_per_block(&any)), most.div_ceil(32));
    }
}

#[test]
fn empty_ranges_launch_nothing_and_nonsense_is_refused() {
    let mut limits = target("gfx1201");
    assert!(Range::new([5, 0]).plan(&limits).unwrap().is_empty());
    assert!(matches!(Range::new([1, 2, 3, 4]).plan(&limits), Err(Error::Argument { .. })));
    assert!(matches!(Range::new([5]).block([0]).plan(&limits), Err(Error::Launch { .. })));
    limits.wave_size = 0;
    assert!(matches!(
        Range::new([5]).plan(&limits),
        Err(Error::Argument { name: "wave_size", .. })
    ));
}

/// Every size up to 7 in each dimension, under every combination of a few tiny limits.
#[test]
#[cfg(all(feature = "cli", feature = "host"))]
fn a_real_kernel_visits_each_index_once() {
    let device = trihip::Device::host().unwrap();
    let probe =
        trihip::probe::loaded(&device).into_iter().find(|kernel| kernel.is_probe()).unwrap();
    let mut limits = device.limits().clone();
    let mut folded = 0;
    for total in [1, 5, 24, 400] {
        for (grid, block, threads) in
            [([1, 1, 1], [2, 2, 2], 3), ([3, 2, 2], [4, 3, 2], 8), ([7, 1, 3], [1, 7, 1], 7)]
        {
            (limits.max_threads_per_launch, limits.max_threads_per_block) = (total, threads);
            (limits.max_grid, limits.max_block) = (grid, block);
            for size in (0..343).map(|n| [n % 7 + 1, n / 7 % 7 + 1, n / 49 + 1]) {
                let plan = Range::new(size).kernel(probe.limits).plan(&limits).unwrap();
                assert_sound(&limits, &probe.limits, size, &plan);
                let mut once = vec![1; product(size) as usize];
                once.push(0);
                assert_eq!(probe.count_visits(size, &plan).unwrap(), once, "{size:?}\n{plan}");
                folded += usize::from(plan.items_per_thread() != [1; 3]);
            }
        }
    }
    assert!(folded > 2000, "only {folded} plans folded");
}

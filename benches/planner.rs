//! The host's time to check and plan one call.
#![allow(missing_docs)]

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use trihip::plan::{KernelLimits, Limits, Range};
use trihip::{Device, Layout, Rest, Result, Triangle, View, ViewMut, bf16, matmul, syrk, triu};

fn planner(criterion: &mut Criterion) {
    let mut bench = |name: &str, call: &mut dyn FnMut() -> Result<()>| {
        criterion
            .bench_function(&format!("plan/{name}"), |bencher| bencher.iter(|| call().unwrap()));
    };
    let limits = &Limits::for_target("gfx942").unwrap();
    let input = |shape| View::<bf16>::placeholder(black_box::<[usize; 3]>(shape));
    let output = |shape| ViewMut::<bf16>::placeholder(black_box::<[usize; 3]>(shape));
    let shape = [64, 2048, 2048];

    bench("triu", &mut || triu(input(shape)?, output(shape)?).plan_for(limits).map(keep));
    bench("triu, transposed and folded", &mut || {
        triu(input(shape)?.transpose(), output(shape)?)
            .max_threads(1 << 16)
            .plan_for(limits)
            .map(keep)
    });
    // Hopper has the most variants to choose from.
    for target in ["gfx942", "sm_90"] {
        let limits = &Limits::for_target(target).unwrap();
        bench(&format!("matmul on {target}"), &mut || {
            matmul(input(shape)?, input(shape)?, output(shape)?).plan_for(limits).map(keep)
        });
        // Each of these has more ways of working to weigh: thin kernels, split K, and packing.
        for (name, [m, n, k]) in [
            ("small matmul", [64; 3]),
            ("matrix times vector", [8192, 1, 8192]),
            ("long K", [32, 512, 8192]),
            ("odd sizes", [4095, 4097, 4099]),
        ] {
            bench(&format!("{name} on {target}"), &mut || {
                let (a, b, c) = (input([1, m, k])?, input([1, k, n])?, output([1, m, n])?);
                matmul(a, b, c).plan_for(limits).map(keep)
            });
        }
        bench(&format!("syrk, mirrored, on {target}"), &mut || {
            syrk(Triangle::lower(), input(shape)?, output(shape)?)
                .rest(Rest::Mirror)
                .plan_for(limits)
                .map(keep)
        });
    }
    #[cfg(all(feature = "cli", feature = "host"))]
    {
        use trihip::tuner::{Terms, apply, variants};
        // Each variant looks cheaper than the one before, so that few are ruled out early.
        let device = &Device::host_with_limits(limits.clone()).unwrap();
        let factors = variants(device, trihip::DType::BF16).into_iter().zip(0..);
        let factors = factors.map(|(name, index)| (name, Terms::all(0.5f32.powi(index))));
        apply(device, &factors.collect::<Vec<_>>()).unwrap();
        bench("matmul on gfx942, tuned", &mut || {
            matmul(input(shape)?, input(shape)?, output(shape)?).plan(device).map(keep)
        });
    }
    for (name, size) in
        [("range", [1_000_003, 1, 1]), ("range, folded in 3 dimensions", [3001, 3001, 3001])]
    {
        let kernel = KernelLimits::new().registers(108);
        bench(name, &mut || Range::new(black_box(size)).kernel(kernel).plan(limits).map(keep));
    }

    // Operands in one buffer, whose extents overlap, take the full overlap test.
    let device = Device::best().unwrap();
    let mut parent = device.stream().unwrap().zeros::<f32>(1 << 20).unwrap();
    let block = |columns| Layout::row_major([1024, 1024]).unwrap().narrow(1, columns).unwrap();
    let (mut right, [left]) = parent.views(block(512..1024), [block(0..512)]).unwrap();
    bench("triu between blocks of one matrix", &mut || {
        triu(left.clone(), right.reborrow()).plan(&device).map(keep)
    });
}

fn keep<T>(plan: T) {
    black_box(plan);
}

criterion_group!(benches, planner);
criterion_main!(benches);

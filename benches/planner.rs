//! The host's time to check and plan one call.
#![allow(missing_docs)]

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use trihip::plan::{KernelLimits, Limits, Range};
use trihip::{
    Device, Layout, Matmul, Rest, Result, Triangle, View, ViewMut, bf16, delta_rule, matmul, syrk,
    triu,
};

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
    // Hopper has the most variants to choose from. A plan for limits always searches, as a device's
    // first for a shape does. Its later ones look the decision up.
    let device = &Device::best().unwrap();
    let targets = ["gfx942", "sm_90"].map(|name| (name, Some(Limits::for_target(name).unwrap())));
    for (target, limits) in targets.into_iter().chain([("the device, repeated", None)]) {
        let plan = |product: Matmul<bf16, bf16>| match &limits {
            Some(limits) => product.plan_for(limits).map(keep),
            None => product.plan(device).map(keep),
        };
        // Those after the first have more ways of working to weigh: thin kernels, split K, and packing.
        for (name, [batch, m, n, k]) in [
            ("matmul", [64, 2048, 2048, 2048]),
            ("small matmul", [1, 64, 64, 64]),
            ("matrix times vector", [1, 8192, 1, 8192]),
            ("long K", [1, 32, 512, 8192]),
            ("odd sizes", [1, 4095, 4097, 4099]),
        ] {
            bench(&format!("{name} on {target}"), &mut || {
                plan(matmul(input([batch, m, k])?, input([batch, k, n])?, output([batch, m, n])?))
            });
        }
        bench(&format!("syrk, mirrored, on {target}"), &mut || {
            plan(syrk(Triangle::lower(), input(shape)?, output(shape)?).rest(Rest::Mirror))
        });
    }
    for target in ["gfx942", "sm_90"] {
        let limits = &Limits::for_target(target).unwrap();
        // A long sequence with few heads is cut into segments, and takes three launches.
        for (name, [heads, tokens]) in
            [("decoding", [4096, 1]), ("whole sequences", [256, 4096]), ("segments", [16, 2048])]
        {
            bench(&format!("delta rule, {name}, on {target}"), &mut || {
                let (x, out) = (input([heads, tokens, 128])?, output([heads, tokens, 128])?);
                let gate = View::<f32>::placeholder(black_box([heads, tokens]))?;
                let call = delta_rule(x.clone(), x.clone(), x, gate.clone(), out).log_decay(gate);
                call.workspace(ViewMut::<u8>::placeholder([1 << 30])?).plan_for(limits).map(keep)
            });
        }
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
    let mut parent = device.stream().unwrap().zeros::<f32>(1 << 20).unwrap();
    let block = |columns| Layout::row_major([1024, 1024]).unwrap().narrow(1, columns).unwrap();
    let (mut right, [left]) = parent.views(block(512..1024), [block(0..512)]).unwrap();
    bench("triu between blocks of one matrix", &mut || {
        triu(left.clone(), right.reborrow()).plan(device).map(keep)
    });
}

fn keep<T>(plan: T) {
    black_box(plan);
}

criterion_group!(benches, planner);
criterion_main!(benches);

//! Masks and products on the best device present, timed by its own clock.
#![allow(missing_docs)]

use criterion::{Criterion, criterion_group, criterion_main};
use trihip::plan::Plan;
use trihip::{Device, Rest, Result, Triangle, bf16, matmul, syrk, triu, triu_in_place, trmm};

fn run_all(criterion: &mut Criterion) -> Result<()> {
    let stream = &Device::best()?.stream()?;
    let on_gpu = stream.device().memory().is_some();
    let (side, size) = if on_gpu { (16384, 4096) } else { (4096, 256) };
    let mut rng = fastrand::Rng::with_seed(0);
    let values: Vec<_> = (0..side * side).map(|_| bf16::from_f32(rng.f32() * 2.0 - 1.0)).collect();
    let (input, mut output) = (stream.upload(&values)?, stream.zeros::<bf16>(side * side)?);
    let mut flush = stream.zeros::<u8>(if on_gpu { 512 << 20 } else { 0 })?;

    let mut group = criterion.benchmark_group(format!("{} bf16", stream.device()));
    let mut bench = |name: String, call: &mut dyn FnMut() -> Result<Plan>| {
        let mut once = || {
            triu_in_place(flush.view_mut([1, flush.len()])?).diagonal(i64::MAX).run(stream)?;
            stream.time(&mut *call)
        };
        group.sample_size(20).bench_function(name, |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| once().unwrap()).sum());
        });
    };

    let (x, mut out) = (input.view([side, side])?, output.view_mut([side, side])?);
    bench(format!("triu {side}"), &mut || triu(x.clone(), out.reborrow()).run(stream));
    bench(format!("triu {side}, transposed"), &mut || {
        triu(x.clone().transpose(), out.reborrow()).run(stream)
    });
    bench(format!("triu {side}, in place"), &mut || triu_in_place(out.reborrow()).run(stream));

    let (x, mut out, lower) =
        (input.view([size, size])?, output.view_mut([size, size])?, Triangle::lower());
    bench(format!("matmul {size}"), &mut || {
        matmul(x.clone(), x.clone(), out.reborrow()).run(stream)
    });
    bench(format!("trmm {size}"), &mut || {
        trmm(lower, x.clone(), x.clone(), out.reborrow()).run(stream)
    });
    bench(format!("syrk {size}, mirrored"), &mut || {
        syrk(lower, x.clone(), out.reborrow()).rest(Rest::Mirror).run(stream)
    });
    Ok(())
}

fn kernels(criterion: &mut Criterion) {
    run_all(criterion).unwrap();
}

criterion_group!(benches, kernels);
criterion_main!(benches);

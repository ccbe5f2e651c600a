//! Times products that no fast loader takes, without a workspace and with one.
//!
//!     cargo run --release --features rocm --example workspace      # or cuda

use std::time::Duration;

use trihip::plan::Plan;
use trihip::{
    Device, Element, Layout, Multiplicand, ProductOf, Result, Stream, Triangle, bf16, matmul,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Dense,
    LowerA,
    /// A triangle of A times its own transpose.
    Syrk,
    /// A is every other column of a matrix twice as wide.
    StridedA,
}

/// The median of several runs, in milliseconds, and the plan.
fn time(stream: &Stream, mut run: impl FnMut() -> Result<Plan>) -> Result<(f64, Plan)> {
    let plan = run()?;
    let mut times = (0..15).map(|_| stream.time(&mut run)).collect::<Result<Vec<Duration>>>()?;
    times.sort();
    Ok((times[times.len() / 2].as_secs_f64() * 1e3, plan))
}

fn compare<A: Multiplicand + Element, C: ProductOf<A> + Element>(
    stream: &Stream,
    kind: Kind,
    size: [usize; 3],
    mut random: impl FnMut() -> A,
) -> Result<()> {
    // The CPU would take minutes at a card's sizes.
    let [m, n, k] =
        if stream.device().id() == "host" { size.map(|n| n.div_ceil(16)) } else { size };
    let step = if kind == Kind::StridedA { 2 } else { 1 };
    let mut upload = |len| stream.upload(&(0..len).map(|_| random()).collect::<Vec<_>>());
    let (a, b, mut c) = (upload(m * k * step)?, upload(k * n)?, stream.zeros::<C>(m * n)?);
    let a = a.view(Layout::row_major([m, k * step])?.step_by(1, step as isize)?)?;
    let b = if kind == Kind::Syrk { a.clone().transpose() } else { b.view([k, n])? };
    let mut run = |workspace: Option<trihip::ViewMut<u8>>| {
        let product = matmul(a.clone(), b.clone(), c.view_mut([m, n])?)
            .a_part((kind == Kind::LowerA).then(Triangle::lower))
            .out_part((kind == Kind::Syrk).then(Triangle::lower));
        match workspace {
            Some(view) => product.workspace(view).run(stream),
            None => product.run(stream),
        }
    };

    let (without, plan) = time(stream, || run(None))?;
    let bytes = plan.workspace_bytes();
    let mut scratch = stream.zeros::<u8>(bytes)?;
    let (with, packed) = time(stream, || run(Some(scratch.view_mut([bytes])?)))?;
    let name = format!("{} {m}x{n}x{k} {kind:?}", A::DTYPE);
    let (ratio, mebibytes) = (without / with, bytes as f64 / f64::from(1 << 20));
    println!(
        "{name:32} {without:11.4} {with:9.4} {ratio:6.2} {mebibytes:7.1}  {}",
        packed.kernel()
    );
    Ok(())
}

fn main() -> Result<()> {
    let stream = &Device::best()?.stream()?;
    println!("{}", stream.device().name());
    println!("{:32} Without, ms  With, ms  Ratio     MiB  Kernel, with", "Product");
    fastrand::seed(1);
    let real = || fastrand::f32() - 0.5;
    for (kind, size) in [
        (Kind::Dense, [4095, 4097, 4099]),
        (Kind::Dense, [4096, 4096, 4099]),
        (Kind::Dense, [2047, 2049, 2051]),
        (Kind::Dense, [1023, 1025, 1027]),
        (Kind::Dense, [511, 513, 515]),
        (Kind::Dense, [255, 8191, 8191]),
        (Kind::Dense, [16, 8191, 8191]),
        (Kind::Dense, [127, 129, 16383]),
        (Kind::LowerA, [4097, 4097, 4097]),
        (Kind::Syrk, [4096, 4096, 4099]),
        (Kind::StridedA, [4096, 4096, 4096]),
    ] {
        compare::<bf16, bf16>(stream, kind, size, || bf16::from_f32(real()))?;
    }
    for size in [[8192; 3], [4095, 4097, 4099], [1024; 3]] {
        compare::<i8, i32>(stream, Kind::Dense, size, || fastrand::i8(..))?;
    }
    compare::<f32, f32>(stream, Kind::Dense, [4095, 4097, 4099], real)?;
    compare::<f32, f32>(stream, Kind::StridedA, [4096; 3], real)
}

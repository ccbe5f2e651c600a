//! Times trihip's operations beside the same ones composed of candle's own, on a CUDA device, and prints
//! the table of docs/candle.md.
//!
//!     cargo bench --features cuda
//!
//! Masks of ones are made once, outside the timing. Each pair's results are compared first.

use candle_core::{D, DType, Device, Result, Tensor, Var};
use trihip_candle::{Rest, Triangle, Triangular};

const LOWER: Triangle = Triangle::lower();

type Work<'a> = &'a dyn Fn() -> Result<Tensor>;

/// The device's time for one call: the median of three means. The calls are queued behind other work,
/// so that the host's time, which is the more for many small operations, counts for neither side.
fn milliseconds(device: &Device, work: Work) -> Result<f64> {
    let ballast = Tensor::zeros(1 << 28, DType::F32, device)?;
    let mean = |calls: u32| -> Result<f64> {
        // A wait makes CUDA give freed memory back. This call takes it again, for the others to reuse.
        work()?;
        (0..50).try_for_each(|_| ballast.affine(1.0, 0.0).map(drop))?;
        let elapsed = timer(device)?;
        (0..calls).try_for_each(|_| work().map(drop))?;
        Ok(elapsed()? / f64::from(calls))
    };
    let calls = (10.0 / mean(1)?).clamp(1.0, 20.0) as u32;
    let mut means = [mean(calls)?, mean(calls)?, mean(calls)?];
    means.sort_by(f64::total_cmp);
    Ok(means[1])
}

/// Gives a function that waits, and gives the milliseconds of the device's work since now.
fn timer(device: &Device) -> Result<impl FnOnce() -> Result<f64>> {
    use candle_core::cuda::WrapErr;
    use candle_core::cuda::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
    let stream = device.as_cuda_device()?.cuda_stream();
    let start = stream.record_event(Some(CU_EVENT_DEFAULT)).w()?;
    Ok(move || Ok(start.elapsed_ms(&stream.record_event(Some(CU_EVENT_DEFAULT)).w()?).w()?.into()))
}

fn row(name: &str, ours: Work, composed: Work) -> Result<()> {
    let (found, expected) = (ours()?.to_dtype(DType::F32)?, composed()?.to_dtype(DType::F32)?);
    let norm = |x: &Tensor| x.sqr()?.sum(D::Minus1)?.sum_all()?.to_scalar::<f32>().map(f32::sqrt);
    let error = norm(&(&found - &expected)?)? / norm(&expected)?;
    assert!(error < 0.02, "{name}: the results differ by {error}");
    let device = found.device().clone();
    drop((found, expected));
    let (ours, composed) = (milliseconds(&device, ours)?, milliseconds(&device, composed)?);
    println!("| {name} | {ours:.3} | {composed:.3} | {:.1} |", composed / ours);
    Ok(())
}

/// By substitution, with a product for each row, as a model does for the delta rule's chunks.
fn solve_unit_lower(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let x = b.copy()?;
    for i in 1..a.dim(1)? {
        let known =
            a.narrow(1, i, 1)?.narrow(2, 0, i)?.contiguous()?.matmul(&x.narrow(1, 0, i)?)?;
        x.slice_set(&(b.narrow(1, i, 1)? - known)?, 1, i)?;
    }
    Ok(x)
}

/// The lower factor, a column at a time.
fn cholesky(a: &Tensor) -> Result<Tensor> {
    let (mut rest, mut columns) = (a.clone(), Vec::new());
    for j in 0..a.dim(1)? {
        let column = rest.narrow(2, 0, 1)?;
        let column = column.broadcast_div(&column.narrow(1, 0, 1)?.sqrt()?)?;
        let left = column.dim(1)? - 1;
        if left > 0 {
            let below = column.narrow(1, 1, left)?;
            rest = (rest.narrow(1, 1, left)?.narrow(2, 1, left)?
                - below.broadcast_mul(&below.t()?)?)?;
        }
        columns.push(column.pad_with_zeros(1, j, 0)?);
    }
    Tensor::cat(&columns, 2)
}

fn main() -> Result<()> {
    let device = &Device::new_cuda(0)?;
    let random = |shape: &[usize], dtype| Tensor::randn(0f32, 1.0, shape, device)?.to_dtype(dtype);
    let ones = |side| Tensor::tril2(side, DType::BF16, device);
    println!("| Operation | trihip, ms | Composed, ms | Gain |\n|---|---|---|---|");

    let (x, mask) = (random(&[64, 2048, 2048], DType::BF16)?, ones(2048)?);
    row("tril, bf16, 64 of 2048²", &|| x.tril(0), &|| x.broadcast_mul(&mask))?;
    let [q, k, v] = [(); 3].map(|()| random(&[64, 2048, 128], DType::BF16));
    let (q, k, v) = (q?, k?, v?);
    let scores = || q.matmul(&k.t()?)?.broadcast_mul(&mask);
    row(
        "tril(Q·Kᵀ), bf16, 64 of 2048×2048×128",
        &|| q.product(&k.t()?).out_part(LOWER).run(),
        &scores,
    )?;
    row(
        "tril(Q·Kᵀ)·V of the same, by `causal_matmul`",
        &|| q.causal_matmul(&k, &v).run(),
        &|| scores()?.matmul(&v),
    )?;

    let [a, b] = [(); 2].map(|()| random(&[8192; 2], DType::BF16));
    let (a, b, mask) = (a?, b?, ones(8192)?);
    let ours = |a: &Tensor, b: &Tensor| a.product(b).a_part(LOWER).run();
    let composed = |a: &Tensor, b: &Tensor| (a * &mask)?.matmul(b);
    row("tril(A)·B, bf16 8192³", &|| ours(&a, &b), &|| composed(&a, &b))?;
    let learnt = [Var::from_tensor(&a)?, Var::from_tensor(&b)?];
    let gradient = |product: &dyn Fn(&Tensor, &Tensor) -> Result<Tensor>| {
        let mut gradients = product(&learnt[0], &learnt[1])?.backward()?;
        Ok(gradients.remove(&learnt[0]).expect("it is a variable").detach())
    };
    row("the same, forward and backward", &|| gradient(&ours), &|| gradient(&composed))?;
    let gram = || a.product(&a.t()?).out_part(LOWER).rest(Rest::Mirror).run();
    row("X·Xᵀ, bf16 8192³", &gram, &|| a.matmul(&a.t()?))?;

    let (a, b) =
        ((random(&[4096, 64, 64], DType::F32)? / 16.0)?, random(&[4096, 64, 128], DType::F32)?);
    let solve = || a.solve_triangular(LOWER.unit(), &b);
    row("a unit lower solve, f32, 4096 of 64×128", &solve, &|| solve_unit_lower(&a, &b))?;
    let gram = b.matmul(&b.t()?)?;
    row("Cholesky, f32, 4096 of 64²", &|| gram.cholesky(LOWER), &|| cholesky(&gram))
}

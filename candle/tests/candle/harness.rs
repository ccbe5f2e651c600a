//! Made-up tensors, and the comparison of two ways to compute the same thing.

use std::sync::LazyLock;

use candle_core::{D, DType, Device, Result, Tensor, Var};
use trihip_candle::{Rest, Triangle};

pub const LOWER: Triangle = Triangle::lower();
pub const UPPER: Triangle = Triangle::upper();

pub fn device() -> &'static Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| match cfg!(feature = "cuda") {
        true => Device::new_cuda(0).unwrap(),
        false => Device::Cpu,
    });
    &DEVICE
}

/// In [-1, 1), of f64.
pub fn random(seed: u64, shape: &[usize]) -> Tensor {
    let mut rng = fastrand::Rng::with_seed(seed);
    let values = (0..shape.iter().product()).map(|_: usize| 2.0 * rng.f64() - 1.0).collect();
    Tensor::from_vec(values, shape, device()).unwrap()
}

pub fn values(x: &Tensor) -> Result<Vec<f64>> {
    let x = x.to_device(&Device::Cpu)?;
    // candle 0.11 overflows its stack in converting fp8 straight to f64.
    let x = if x.dtype() == DType::F8E4M3 { x.to_dtype(DType::F32)? } else { x };
    x.to_dtype(DType::F64)?.flatten_all()?.to_vec1()
}

#[track_caller]
pub fn assert_close(found: &Tensor, expected: &Tensor, what: &str) {
    assert_within(found.dtype(), found, expected, what);
}

/// Within the errors of arithmetic in `dtype`.
#[track_caller]
fn assert_within(dtype: DType, found: &Tensor, expected: &Tensor, what: &str) {
    assert_eq!((found.dims(), found.dtype()), (expected.dims(), expected.dtype()), "{what}");
    let tolerance = match dtype {
        DType::F64 => 1e-10,
        DType::F32 => 1e-4,
        _ => 3e-2,
    };
    let (found, expected) = (values(found).unwrap(), values(expected).unwrap());
    let size =
        expected.iter().filter(|x| x.is_finite()).fold(1.0, |most: f64, x| most.max(x.abs()));
    for (at, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        let is_close = found == expected || (found - expected).abs() <= tolerance * size;
        assert!(is_close, "{what}: element {at} is {found}, and not {expected}");
    }
}

/// Compares results and the gradient of every input: with all of them variables, and with each alone.
/// The composed operations work in f64.
#[track_caller]
pub fn assert_same<const N: usize>(
    inputs: [Tensor; N],
    ours: impl Fn(&[Tensor; N]) -> Result<Tensor>,
    composed: impl Fn(&[Tensor; N]) -> Result<Tensor>,
) -> Result<()> {
    let variable = |x: &Tensor| Var::from_tensor(x).unwrap().into_inner();
    let wide = inputs.each_ref().map(|x| variable(&x.to_dtype(DType::F64).unwrap()));
    let (dtype, expected) = (inputs[0].dtype(), composed(&wide)?);
    let weights = random(99, expected.dims());
    let gradients =
        |result: &Tensor| (result.to_dtype(DType::F64)? * &weights)?.sum_all()?.backward();
    let expected_gradients = gradients(&expected)?;

    for only in [None].into_iter().chain((0..N).map(Some)) {
        let is_variable = |at| only.is_none_or(|only| only == at);
        let own = std::array::from_fn(|at| {
            if is_variable(at) { variable(&inputs[at]) } else { inputs[at].clone() }
        });
        let found = ours(&own)?;
        assert_within(dtype, &found, &expected.to_dtype(found.dtype())?, "the result");
        let found = gradients(&found)?;
        for at in (0..N).filter(|&at| is_variable(at)) {
            let expected = expected_gradients.get(&wide[at]).unwrap().to_dtype(own[at].dtype())?;
            assert_within(
                dtype,
                found.get(&own[at]).unwrap(),
                &expected,
                &format!("gradient {at} of {only:?}"),
            );
        }
    }
    Ok(())
}

/// Ones on some diagonals of a matrix like `x`'s, and zeros elsewhere.
fn diagonals(x: &Tensor, lowest: i64, highest: i64) -> Result<Tensor> {
    let (rows, columns) = (x.dim(D::Minus2)?, x.dim(D::Minus1)?);
    let is_live =
        |at: usize| (lowest..=highest).contains(&((at % columns) as i64 - (at / columns) as i64));
    let ones = (0..rows * columns).map(|at| f64::from(u8::from(is_live(at)))).collect();
    Tensor::from_vec(ones, (rows, columns), x.device())?.to_dtype(x.dtype())
}

pub fn band(x: &Tensor, lowest: i64, highest: i64, fill: f64) -> Result<Tensor> {
    let live = diagonals(x, lowest, highest)?;
    x.broadcast_mul(&live)?.broadcast_add(&live.affine(-fill, fill)?)
}

pub fn triangle(x: &Tensor, part: Triangle, rest: Rest<f64>) -> Result<Tensor> {
    let (edge, inward) = (part.edge(), i64::from(part.is_unit()));
    let half = |x: &Tensor, from: i64, fill| match part.is_lower() {
        true => band(x, i64::MIN, edge - from, fill),
        false => band(x, edge + from, i64::MAX, fill),
    };
    let kept =
        half(x, inward, 0.0)?.broadcast_add(&(diagonals(x, edge, edge)? * inward as f64)?)?;
    match rest {
        Rest::Fill(fill) => half(&kept, 0, fill),
        Rest::Mirror => (&kept + kept.t()?)? - band(&kept, 0, 0, 0.0)?,
        _ => Ok(kept),
    }
}

pub fn part(x: &Tensor, part: Triangle) -> Result<Tensor> {
    triangle(x, part, Rest::Keep)
}

/// candle's own product takes only some strides.
pub fn times(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    a.contiguous()?.broadcast_matmul(&b.contiguous()?)
}

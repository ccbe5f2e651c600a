use candle_core::{DType, Result, Tensor};
use trihip_candle::{Rest, Triangular};

use crate::harness::*;

#[test]
fn bands() -> Result<()> {
    let x = || [random(1, &[2, 5, 7])];
    assert_same(x(), |[x]| x.tril(-1), |[x]| band(x, i64::MIN, -1, 0.0))?;
    assert_same(x(), |[x]| x.triu(2), |[x]| band(x, 2, i64::MAX, 0.0))?;
    assert_same(x(), |[x]| x.band(-1..=2, -3.0), |[x]| band(x, -1, 2, -3.0))
}

#[test]
fn triangles() -> Result<()> {
    for part in [LOWER, UPPER.unit(), LOWER.diagonal(-2)] {
        for rest in [Rest::Keep, Rest::Fill(2.0), Rest::Mirror] {
            assert_same(
                [random(1, &[2, 5, 5])],
                |[x]| x.triangle(part, rest),
                |[x]| triangle(x, part, rest),
            )?;
        }
    }
    Ok(())
}

#[test]
fn any_strides_and_offset() -> Result<()> {
    let views: [fn(&Tensor) -> Result<Tensor>; 3] = [
        |x| x.permute((2, 0, 1)),
        |x| x.narrow(2, 2, 3)?.narrow(0, 1, 2)?.t(),
        |x| x.narrow(1, 3, 1)?.broadcast_as((2, 3, 4, 6)),
    ];
    for view in views {
        assert_same([random(1, &[3, 4, 6])], |[x]| view(x)?.tril(0), |[x]| part(&view(x)?, LOWER))?;
    }
    Ok(())
}

#[test]
fn every_type() -> Result<()> {
    use DType::*;
    let cpu = &candle_core::Device::Cpu;
    for dtype in [U8, U32, I16, I32, I64, BF16, F16, F32, F64, F8E4M3] {
        let x = Tensor::new(&[[1u8, 2], [3, 4]], cpu)?.to_dtype(dtype)?.to_device(device())?;
        let found = x.band(0..=1, 7.0)?;
        assert_eq!((found.dtype(), values(&found)?), (dtype, vec![1.0, 2.0, 7.0, 4.0]));
    }
    assert_eq!(Tensor::zeros((0, 3, 3), F32, device())?.tril(0)?.dims(), [0, 3, 3]);
    Ok(())
}

use candle_core::backend::BackendDevice;
use candle_core::cpu_backend::CpuDevice;
use candle_core::op::BackpropOp;
use candle_core::{DType, Result, Storage, Tensor};
use trihip_candle::{Rest, Triangular};

use crate::harness::*;

#[track_caller]
fn assert_refused(outcome: Result<Tensor>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn bad_input_gets_the_crates_messages() -> Result<()> {
    let (x, tall) = (random(1, &[3, 3]), random(2, &[4, 3]));
    let narrow = x.to_dtype(DType::F32)?;
    assert_refused(x.get(0)?.tril(0), "two axes");
    assert_refused(x.product(&tall).run(), "b has shape [4, 3], but it must have 3 rows");
    assert_refused(x.product(&narrow).run(), "b has type f32");
    assert_refused(x.product(&x).beta(2.0).run(), "beta is 2");
    assert_refused(x.product(&x).rest(Rest::Mirror).run(), "out_part");
    assert_refused(x.product(&x).out_dtype(DType::F4).run(), "out_dtype has type F4");
    assert_refused(tall.solve_triangular(LOWER, &tall), "square");
    assert_refused(x.to_dtype(DType::U8)?.band(0..=0, -1.0), "type u8");
    assert_refused(
        narrow.causal_matmul(&narrow, &narrow).offsets([0, 2, 1]).run(),
        "never decrease",
    );
    Ok(())
}

#[test]
fn a_mistake_is_found_before_a_huge_result_is_allocated() -> Result<()> {
    let huge = random(1, &[]).broadcast_as((1 << 20, 1 << 21))?;
    assert_refused(huge.triangle(LOWER, Rest::Mirror), "square");
    Ok(())
}

#[test]
fn a_tensor_larger_than_its_storage() -> Result<()> {
    let storage = Storage::Cpu(CpuDevice.zeros_impl(&3.into(), DType::F32)?);
    let x = Tensor::from_storage(storage, (2, 2), BackpropOp::none(), false);
    assert_refused(x.tril(0), "x reaches element 3, outside its storage of 3");
    Ok(())
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "it needs a second device")]
fn tensors_on_two_devices() -> Result<()> {
    let x = random(1, &[3, 3]);
    assert_refused(
        x.product(&x.to_device(&candle_core::Device::Cpu)?).run(),
        "b is on Cpu, but a is on",
    );
    Ok(())
}

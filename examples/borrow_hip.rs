//! Works on memory and a stream that come straight from the HIP runtime.
//!
//!     cargo run --example borrow_hip --features rocm

use std::error::Error;
use std::ptr::null_mut;

use hip_runtime_sys::*;
use trihip::{DType, Device, DynView, DynViewMut, Triangle, Value, matmul};

fn check(status: hipError_t) -> Result<(), Box<dyn Error>> {
    if status == hipError_t::hipSuccess { Ok(()) } else { Err(format!("{status:?}").into()) }
}

fn main() -> Result<(), Box<dyn Error>> {
    // What a tensor library has already: a stream, and two tensors whose type is a run-time value.
    let (dtype, mut values) = (DType::F32, [1.0f32, 2.0, 3.0, 4.0]);
    let (bytes, mut raw_stream, mut a, mut c) =
        (size_of_val(&values), null_mut(), null_mut(), null_mut());
    // SAFETY: the pointers are to locals, and `a` has room for the values.
    unsafe {
        check(hipStreamCreate(&mut raw_stream))?;
        check(hipMalloc(&mut a, bytes))?;
        check(hipMalloc(&mut c, bytes))?;
        check(hipMemcpyHtoD(a, values.as_mut_ptr().cast(), bytes))?;
    }

    let device = Device::rocm(0)?;
    // SAFETY: the stream and both tensors are this device's, and live until the wait below.
    let (stream, input, output) = unsafe {
        (
            device.borrow_stream(raw_stream.cast()),
            DynView::from_raw_as(dtype, &device, a, &[2, 2], &[2, 1])?,
            DynViewMut::from_raw_as(dtype, &device, c, &[2, 2], &[2, 1])?,
        )
    };
    let product = matmul(input.clone(), input, output).a_part(Triangle::lower());
    product.alpha(Value::Float(0.5)).run(&stream)?;

    // SAFETY: the wait comes first, and nothing is used after it is freed.
    unsafe {
        check(hipStreamSynchronize(raw_stream))?;
        check(hipMemcpyDtoH(values.as_mut_ptr().cast(), c, bytes))?;
        [hipFree(a), hipFree(c), hipStreamDestroy(raw_stream)].into_iter().try_for_each(check)?;
    }
    assert_eq!(values, [0.5, 1.0, 7.5, 11.0]);
    println!("tril(A) A / 2 = {values:?}");
    Ok(())
}

//! Works on cudarc's memory and stream.
//!
//!     cargo run --example borrow_cudarc --features cuda

use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut};
use trihip::{Device, Triangle, View, ViewMut, solve_triangular_in_place};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = CudaContext::new(0)?;
    let theirs = context.new_stream()?;
    let a = theirs.clone_htod(&[2.0f32, f32::NAN, 3.0, 4.0])?;
    let mut b = theirs.clone_htod(&[2.0f32, 43.0])?;

    let device = Device::cuda(context.ordinal())?;
    {
        // While the guards live, cudarc counts the stream's work as using these slices.
        let ((a, _reading), (b, _writing)) = (a.device_ptr(&theirs), b.device_ptr_mut(&theirs));
        // SAFETY: cudarc uses the primary context, and frees memory in the stream's order.
        let (stream, a, b) = unsafe {
            (
                device.borrow_stream(theirs.cu_stream().cast()),
                View::from_raw(&device, a as *const f32, &[2, 2], &[2, 1])?,
                ViewMut::from_raw(&device, b as *mut f32, &[2], &[1])?,
            )
        };
        solve_triangular_in_place(Triangle::lower(), a, b).run(&stream)?;
    }

    let x = theirs.clone_dtoh(&b)?;
    assert_eq!(x, [1.0, 10.0]);
    println!("x = {x:?}");
    Ok(())
}

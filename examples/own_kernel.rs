//! Launches a kernel of your own from a plan, with nothing but hip-runtime-sys.
//!
//!     cargo run --example own_kernel --features rocm
//!
//! One block for each of its 70,001 rows would be past the 65,535 that y allows.

use std::error::Error;
use std::ffi::c_void;
use std::process::Command;
use std::ptr::null_mut;

use hip_runtime_sys::hipFunction_attribute::*;
use hip_runtime_sys::*;
use trihip::Device;
use trihip::plan::{KernelLimits, RANGE_HEADER, Range};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn check(status: hipError_t) -> Result<()> {
    if status == hipError_t::hipSuccess { Ok(()) } else { Err(format!("{status:?}").into()) }
}

/// A real project would do this in its build script.
fn compile(target: &str) -> Result<Vec<u8>> {
    let folder = std::env::temp_dir().join(format!("own_kernel_{}", std::process::id()));
    std::fs::create_dir(&folder)?;
    std::fs::write(folder.join("range.hpp"), RANGE_HEADER)?;
    std::fs::write(folder.join("kernel.hip"), include_str!("own_kernel.hip"))?;
    Command::new(std::env::var("HIPCC").unwrap_or("hipcc".to_owned()))
        .args(["-x", "hip", "-O3", "--cuda-device-only", "-nogpulib", "-nogpuinc", "-c"])
        .args(["-mcode-object-version=4", &format!("--offload-arch={target}")])
        .args(["kernel.hip", "-o", "kernel.co"])
        .env("HIP_PLATFORM", "amd")
        .current_dir(&folder)
        .status()?;
    let code = std::fs::read(folder.join("kernel.co"));
    std::fs::remove_dir_all(&folder)?;
    Ok(code?)
}

fn main() -> Result<()> {
    let limits = Device::rocm(0)?.limits().clone();
    let code = compile(limits.target())?;
    let (mut module, mut function) = (null_mut(), null_mut());
    // SAFETY: `code` is a code object with that kernel, and the other pointers are to locals.
    unsafe {
        check(hipModuleLoadData(&mut module, code.as_ptr().cast()))?;
        check(hipModuleGetFunction(&mut function, module, c"number".as_ptr()))?;
    }

    // The block must fit this kernel, not only the device.
    let attribute = |which| {
        let mut value = 0;
        // SAFETY: the function is loaded, and the pointer is to a local.
        check(unsafe { hipFuncGetAttribute(&mut value, which, function) }).map(|()| value as u32)
    };
    let kernel = KernelLimits::new()
        .max_threads(attribute(HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?)
        .registers(attribute(HIP_FUNC_ATTRIBUTE_NUM_REGS)?)
        .shared(attribute(HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?);
    let (mut width, mut height) = (3u64, 70_001u64);
    let plan = Range::new([width, height]).kernel(kernel).plan(&limits)?;
    println!("{plan}");

    let mut values = vec![1u32; (width * height) as usize];
    let (bytes, mut out) = (size_of_val(&values[..]), null_mut());
    let ([x, y, z], [block_x, block_y, block_z]) = (plan.grid(), plan.block());
    // SAFETY: `out` has room for the range, and the arguments are of the kernel's types.
    unsafe {
        check(hipMalloc(&mut out, bytes))?;
        check(hipMemcpyHtoD(out, values.as_mut_ptr().cast(), bytes))?;
        let mut arguments: [*mut c_void; 3] =
            [(&raw mut out).cast(), (&raw mut width).cast(), (&raw mut height).cast()];
        let (stream, arguments) = (null_mut(), arguments.as_mut_ptr());
        check(hipModuleLaunchKernel(
            function,
            x,
            y,
            z,
            block_x,
            block_y,
            block_z,
            0,
            stream,
            arguments,
            null_mut(),
        ))?;
        check(hipMemcpyDtoH(values.as_mut_ptr().cast(), out, bytes))?;
        check(hipFree(out))?;
    }
    assert!((0..).zip(&values).all(|(i, &value)| u64::from(value) == 1 + i / width + i % width));
    println!("each of {} indices was visited once", values.len());
    Ok(())
}

//! Tries rocBLAS in a process of its own. On a card that it has no kernels for it returns no status:
//! its first product aborts the process. hipBLASLt has kernels for fewer cards, and is tried likewise.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use trihip::DType::*;
use trihip::{Buffer, Device, Layout};

use super::{Blas, Operand, Product, pointer};

/// How the trial's process was killed, if it was. An ordinary error is left for the sweep to meet.
pub fn crash(device: &Device, file: Option<&Path>, uses_lt: bool) -> Result<Option<String>> {
    let mut trial = Command::new(std::env::current_exe()?);
    trial.args(["sweep", "try-blas", "--device", device.id()]).args(uses_lt.then_some("--lt"));
    trial.args(file.map(|file| [Path::new("--blas"), file]).into_iter().flatten());
    let output = trial.output().context("cannot try rocBLAS: pass --blas none to do without")?;
    Ok(output.status.code().is_none().then(|| {
        let (target, said) = (device.limits().target(), String::from_utf8_lossy(&output.stderr));
        let library = if uses_lt { "it" } else { "rocBLAS" };
        format!("{library} crashed on this {target} ({}):\n{}", output.status, said.trim())
    }))
}

/// The trial itself: a small product of each type, since rocBLAS loads their kernels one by one.
pub fn try_products(device: &Device, file: Option<&Path>, uses_lt: bool) -> Result<()> {
    const SIDE: usize = 64;
    let stream = device.stream()?;
    let Some(blas) = Blas::load(&stream, file, uses_lt)? else { return Ok(()) };
    let square = || stream.zeros::<u8>(SIDE * SIDE * Complex128.size());
    let (input, output) = (square()?, square()?);
    let layout = Layout::row_major([1, SIDE, SIDE])?;
    for dtype in [F32, F64, F16, BF16, Complex64, Complex128, I8] {
        let operand = |dtype, buffer: &Buffer<u8>| {
            Operand::new(dtype, &layout, pointer(buffer.as_ptr()), None).context("no operand")
        };
        let (a, c) = (operand(dtype, &input)?, operand(dtype.product_type(), &output)?);
        for routine in &Product::dense([a, a, c]).routines() {
            for call in blas.calls(routine).into_iter().flat_map(|(_, call)| call) {
                // SAFETY: each buffer holds a square of the widest type, and outlives the call.
                // A type that is refused with a status is no danger to the sweep.
                let _ = unsafe { call.run(true) };
            }
        }
    }
    Ok(stream.synchronize()?)
}

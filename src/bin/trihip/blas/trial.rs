//! Tries rocBLAS in a process of its own. On a card that it has no kernels for it returns no status:
//! its first product aborts the process.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use trihip::DType::*;
use trihip::Device;

use super::{Blas, Call};

/// How the trial's process was killed, if it was. An ordinary error is left for the sweep to meet.
pub fn crash(device: &Device, file: Option<&Path>) -> Result<Option<String>> {
    let mut trial = Command::new(std::env::current_exe()?);
    trial.args(["sweep", "try-blas", "--device", device.id()]);
    trial.args(file.map(|file| [Path::new("--blas"), file]).into_iter().flatten());
    let output = trial.output().context("cannot try rocBLAS: pass --blas none to do without")?;
    Ok(output.status.code().is_none().then(|| {
        let (target, said) = (device.limits().target(), String::from_utf8_lossy(&output.stderr));
        format!("rocBLAS crashed on this {target} ({}):\n{}", output.status, said.trim())
    }))
}

/// The trial itself: a small product of each type, since rocBLAS loads their kernels one by one.
pub fn try_products(device: &Device, file: Option<&Path>) -> Result<()> {
    const SIDE: usize = 64;
    let stream = device.stream()?;
    let Some(blas) = Blas::load(&stream, file)? else { return Ok(()) };
    let square = || stream.zeros::<u8>(SIDE * SIDE * Complex128.size());
    let (factors, result) = (square()?, square()?);
    let addresses = [&factors, &result].map(|buffer| buffer.as_ptr() as _);
    let floats = [F32, F64, F16, BF16, Complex64, Complex128].map(|dtype| (dtype, dtype));
    let types = floats.into_iter().chain([(I8, I32)]);
    for call in types.filter_map(|types| Call::of_squares(types, SIDE as _, addresses)) {
        // SAFETY: each buffer holds a square of the widest type, and outlives the wait.
        // A type that is refused with a status is no danger to the sweep.
        let _ = unsafe { blas.run(&call) };
    }
    Ok(stream.synchronize()?)
}

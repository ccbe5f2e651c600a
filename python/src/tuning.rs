//! Gives a device the file that `trihip tune` saved.

use std::path::PathBuf;

use pyo3::prelude::*;
use trihip::Device;

use crate::call::Call;
use crate::errors::Result;
use crate::library::Object;

fn device(like: Option<&Object>) -> Result<Device> {
    match like {
        Some(like) => Ok(Call::new("like", like)?.device),
        None => Ok(Device::best()?),
    }
}

/// Corrects the planner's choice of kernel with a file that `trihip tune` saved, for every later
/// call on one device: that of the array `like`, or else the first GPU, or else the CPU.
#[pyfunction]
#[pyo3(signature = (path, *, like = None))]
pub fn load_tuning(path: PathBuf, like: Option<&Object>) -> Result<()> {
    Ok(device(like)?.load_tuning(path)?)
}

/// Goes back to the built-in estimates, on the device that `load_tuning` would take.
#[pyfunction]
#[pyo3(signature = (*, like = None))]
pub fn clear_tuning(like: Option<&Object>) -> Result<()> {
    device(like)?.clear_tuning();
    Ok(())
}

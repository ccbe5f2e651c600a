//! Gives a device the file that `trihip tune` saved.

use std::path::PathBuf;

use pyo3::prelude::*;
use trihip::Device;

use crate::call::Call;
use crate::errors::Result;
use crate::library::Object;

fn device(like: Option<&Object>) -> Result<Device> {
    match like {
        Some(like) => Ok(Call::new("like", like)?.device.clone()),
        None => Ok(Device::best()?),
    }
}

#[pyfunction]
pub fn load_tuning(like: Option<&Object>, path: PathBuf) -> Result<()> {
    Ok(device(like)?.load_tuning(path)?)
}

#[pyfunction]
pub fn clear_tuning(like: Option<&Object>) -> Result<()> {
    device(like)?.clear_tuning();
    Ok(())
}

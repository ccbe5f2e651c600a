//! What `trihip tune` needs of the planner. Not part of the stable surface.

use crate::kernels::Group;
use crate::ops::Matmul;
pub use crate::plan::terms::Terms;
use crate::runtime::device::Device;
pub use crate::tuning::file::MOST_FACTOR;
use crate::tuning::{file_for, table};
use crate::types::dtype::DType;
use crate::types::element::{Multiplicand, ProductOf};
use crate::types::error::{Error, Result};

/// The device's product variants for a type.
pub fn variants(device: &Device, dtype: DType) -> Vec<&'static str> {
    let (family, usable) = (device.limits().family, device.kernels());
    let built = [Group::Matmul(dtype), Group::Thin(dtype)]
        .into_iter()
        .flat_map(|group| group.kernels(family));
    built.map(|kernel| kernel.name.as_str()).filter(|name| usable.contains(name)).collect()
}

/// Each variant that can do a product, with the terms of its estimate before any tuning.
pub fn estimates<A: Multiplicand, C: ProductOf<A>>(
    product: &Matmul<A, C>,
    device: &Device,
) -> Result<Vec<(&'static str, Terms)>> {
    product.problem()?.estimates(&device.target())
}

/// The text of a tuning file with these variants' factors.
pub fn file_text(device: &Device, factors: &[(&str, Terms)]) -> serde_json::Result<String> {
    Ok(serde_json::to_string_pretty(&file_for(device, factors))? + "\n")
}

/// Tunes a device as that file would.
pub fn apply(device: &Device, factors: &[(&str, Terms)]) -> Result<()> {
    let refuse = |(_, reason)| Error::argument("the tuning", "refused", reason);
    device.set_tuning(Some(table(&file_for(device, factors), device).map_err(refuse)?));
    Ok(())
}

//! Gives a device the factors that `trihip tune` measured on it.

mod build;
pub(crate) mod file;

use std::path::Path;
use std::sync::Arc;

use file::{Card, File, Refusal};

use crate::kernels::kernels;
use crate::plan::Terms;
use crate::runtime::device::Device;
use crate::types::error::{Error, Result, TuningFault};

const REMEDY: &str = "run `trihip tune` again";

impl Device {
    /// Corrects the planner's choice of kernel with a file that `trihip tune` saved, for this model
    /// of card and this release. It needs the feature `tuning`.
    ///
    /// The tuning belongs to the device: from now on it holds for every clone and stream of it, old
    /// and new. Another kernel may round a result differently. After an [`Error::Tuning`] the device
    /// plans as it did before.
    ///
    /// ```no_run
    /// trihip::Device::best()?.load_tuning("trihip-tuning.json")?;
    /// # Ok::<(), trihip::Error>(())
    /// ```
    pub fn load_tuning(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let table = File::read(path).and_then(|file| table(&file, self));
        let refuse = |(fault, reason)| Error::Tuning { path: path.to_owned(), fault, reason };
        self.set_tuning(Some(table.map_err(refuse)?));
        Ok(())
    }

    /// Goes back to the built-in estimates. It needs the feature `tuning`.
    pub fn clear_tuning(&self) {
        self.set_tuning(None);
    }
}

impl Card {
    fn of(device: &Device) -> Self {
        let (name, limits) = (device.name().to_owned(), device.limits());
        Self { name, target: limits.target().to_owned(), units: limits.units }
    }
}

/// The file for these factors of this device's variants.
#[cfg(feature = "cli")]
pub(crate) fn file_for(device: &Device, factors: &[(&str, Terms)]) -> File {
    let mut variants = file::Variants::new();
    for (name, factors) in factors {
        let named = Terms::NAMES.map(String::from).into_iter().zip(factors.to_array());
        variants.insert((*name).to_owned(), named.collect());
    }
    File::new(build::fingerprint(device.limits()), Card::of(device), variants)
}

/// The factors for each kernel in the table. A variant that the file leaves out keeps its estimate.
pub(crate) fn table(file: &File, device: &Device) -> Result<Arc<[Terms]>, Refusal> {
    let card = Card::of(device);
    if file.card != card {
        let reason = format!("it is for the card {}, but {device} is {card}: {REMEDY}", file.card);
        return Err((TuningFault::OtherCard, reason));
    }
    let (release, build) = (env!("CARGO_PKG_VERSION"), build::fingerprint(device.limits()));
    if file.trihip != release || file.build != build {
        let [theirs, their_build] = [&file.trihip, &file.build].map(|text| text.escape_debug());
        let reason = format!(
            "it is for trihip {theirs}, build {their_build}, but this is trihip {release}, build \
             {build}: {REMEDY}"
        );
        return Err((TuningFault::OtherBuild, reason));
    }

    let mut table = vec![Terms::all(1.0); kernels().len()];
    for (name, named) in &file.variants {
        let factors = Terms::NAMES.iter().map(|&term| named.get(term).copied());
        let factors = factors.collect::<Option<Vec<_>>>().and_then(|all| all.try_into().ok());
        let kernel = kernels().iter().find(|kernel| kernel.name == *name);
        let Some((kernel, factors)) = kernel.zip(factors) else {
            let reason = format!("this build has no variant {name:?} with those terms: {REMEDY}");
            return Err((TuningFault::OtherBuild, reason));
        };
        table[kernel.index] = Terms::from_array(factors);
    }
    Ok(table.into())
}

//! The code objects that build.rs embedded.

#[cfg(any(amd, feature = "cuda"))]
use crate::types::error::Error;

#[cfg_attr(not(any(amd, feature = "cuda")), allow(dead_code))]
pub(crate) struct Image {
    pub target: &'static str,
    pub unit: &'static str,
    pub bytes: &'static Aligned<[u8]>,
}

/// The runtimes read headers in place.
#[repr(C, align(64))]
pub(crate) struct Aligned<T: ?Sized>(pub T);

#[allow(unused_macros)] // Without a GPU feature there is no image.
macro_rules! image {
    ($target:literal, $unit:literal, $path:literal) => {
        Image { target: $target, unit: $unit, bytes: &Aligned(*include_bytes!($path)) }
    };
}

pub(crate) static IMAGES: &[Image] = include!(concat!(env!("OUT_DIR"), "/images.rs"));

pub(crate) fn targets() -> Vec<&'static str> {
    let mut targets: Vec<_> = IMAGES.iter().map(|image| image.target).collect();
    targets.dedup();
    targets
}

#[cfg(any(amd, feature = "cuda"))]
pub(super) fn not_built(device: &str, target: &str) -> Error {
    let advice = match crate::types::family::Family::of(target) {
        Some(_) => format!("rebuild with GPU_TARGETS={target}"),
        None => "trihip does not support that architecture".to_owned(),
    };
    let built = targets().join(", ");
    let mut reason = format!("it is a {target}, and this build has only {built}: {advice}");
    // ROCm takes a card's name from this variable, or from one with the card's node number added.
    let mut variables = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
    let renaming = variables.find(|name| name.starts_with("HSA_OVERRIDE_GFX_VERSION"));
    if let Some(variable) = renaming.filter(|_| target.starts_with("gfx")) {
        reason += &format!("; or unset {variable}, which changes a card's name");
    }
    Error::unavailable(device, reason)
}

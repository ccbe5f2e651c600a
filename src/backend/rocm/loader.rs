//! Finds the HIP runtime while the program runs, for the feature `rocm-dynamic`.
//!
//! A process must have only one runtime, since each refuses the other's streams and memory. PyTorch
//! brings its own, under a name that the system's loader may not match, so a copy that is already
//! loaded comes before any search.

use std::error::Error;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;

use super::api::Api;

const NAMES: [&str; 2] = ["libamdhip64.so.7", "libamdhip64.so.6"];

impl Api {
    /// The runtime, or else what was looked for. A failure is not remembered, because the process
    /// may yet load a library that brings one.
    pub(super) fn get() -> Result<&'static Self, String> {
        static FOUND: OnceLock<Api> = OnceLock::new();
        if let Some(api) = FOUND.get() {
            return Ok(api);
        }
        let api = match already_loaded() {
            Some(path) => load(&path).map_err(|why| {
                format!("the process has loaded {}, which cannot be used: {why}", path.display())
            })?,
            None => search()?,
        };
        Ok(FOUND.get_or_init(|| api))
    }
}

fn load(path: &Path) -> Result<Api, String> {
    let describe = |error: libloading::Error| error.source().unwrap_or(&error).to_string();
    // SAFETY: a library of this name is the HIP runtime, and it is never closed.
    unsafe {
        let library = std::mem::ManuallyDrop::new(Library::new(path).map_err(describe)?);
        Api::of(&library).map_err(describe)
    }
}

/// The ROCm that the user names comes first, then the system's search path, then the usual place.
fn search() -> Result<Api, String> {
    let named = ["HIP_PATH", "ROCM_PATH"].into_iter().filter_map(std::env::var_os);
    let named = named.filter(|root| !root.is_empty()).map(|root| Path::new(&root).join("lib"));
    let mut failures = Vec::new();
    for folder in named.chain([PathBuf::new(), "/opt/rocm/lib".into()]) {
        for name in NAMES {
            match load(&folder.join(name)) {
                Ok(api) => return Ok(api),
                Err(why) => failures.push(why),
            }
        }
    }
    Err(format!(
        "no HIP runtime was found: import PyTorch for ROCm first, or install ROCm 6 or 7 and set \
         ROCM_PATH to it. The process has loaded no libamdhip64, and these were tried: {}",
        failures.join("; ")
    ))
}

/// The first that the process loaded. A wheel's copy may have a hash in its name.
fn already_loaded() -> Option<PathBuf> {
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        found: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes an entry whose name is a C string, and the pointer given below.
        let (name, found) =
            unsafe { (CStr::from_ptr((*info).dlpi_name), &mut *found.cast::<Option<PathBuf>>()) };
        let path = Path::new(OsStr::from_bytes(name.to_bytes()));
        let is_hip = path.file_name().is_some_and(|own| own.as_bytes().starts_with(b"libamdhip64"));
        *found = is_hip.then(|| path.to_owned());
        // Any value but zero ends the walk.
        is_hip.into()
    }
    let mut found = None::<PathBuf>;
    // SAFETY: `visit` takes its pointer to be to this very type.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

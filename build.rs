//! Compiles hip/ for each enabled backend. build/ holds the steps.

include!("build/tables.rs");

#[cfg(feature = "bindgen")]
#[path = "build/abi.rs"]
mod abi;
#[path = "build/gpu.rs"]
mod gpu;
#[cfg(feature = "host")]
#[path = "build/host.rs"]
mod host;
#[path = "build/rocm.rs"]
mod rocm;
#[path = "build/source.rs"]
mod source;
#[path = "build/targets.rs"]
mod targets;

use std::path::PathBuf;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Whether AMD's kernels and backend are built, however the runtime is found. The crate has it as
/// `cfg(amd)`.
const AMD: bool = cfg!(any(feature = "rocm", feature = "rocm-dynamic"));

fn main() {
    if let Err(error) = build() {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
}

fn build() -> Result<()> {
    println!("cargo::rerun-if-changed=hip");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    #[cfg(feature = "bindgen")]
    abi::generate(&out)?;
    println!("cargo::rustc-check-cfg=cfg(amd)");
    if AMD {
        println!("cargo::rustc-cfg=amd");
    }
    gpu::compile(&out)?;
    if cfg!(feature = "rocm") && !documenting() {
        // ROCm does not always tell the loader where it is. LD_LIBRARY_PATH still comes first.
        let run_path = format!("-rpath={}", rocm::run_path(setting));
        for argument in ["--enable-new-dtags", &run_path] {
            println!("cargo::rustc-link-arg=-Xlinker\ncargo::rustc-link-arg={argument}");
        }
    }
    #[cfg(feature = "host")]
    host::compile(&out)?;
    Ok(())
}

/// An environment variable that the build depends on. Empty counts as unset.
fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// docs.rs links and runs nothing, and has no GPU compiler.
fn documenting() -> bool {
    setting("DOCS_RS").is_some()
}

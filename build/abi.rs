//! Generates the Rust side of hip/abi.h. A test compares it with the committed src/kernels/abi.rs.

use std::path::Path;

pub fn generate(out: &Path) -> crate::Result<()> {
    bindgen::builder()
        .header("hip/abi.h")
        .allowlist_file("hip/abi/.*")
        .derive_default(true)
        .disable_header_comment()
        .raw_line("// Generated from hip/abi.h by bindgen; see docs/contributing.md.")
        .generate()?
        .write_to_file(out.join("abi.rs"))?;
    Ok(())
}

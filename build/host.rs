//! Compiles the kernels as plain C++, and lists their entry points for the host backend.

use std::fmt::Write;
use std::path::Path;

use crate::kernels::kernels;
use crate::types::family::Family;

pub fn compile(out: &Path) -> crate::Result<()> {
    std::fs::write(out.join("host_kernels.rs"), entry_points()?)?;
    if crate::documenting() {
        return Ok(());
    }
    let units = crate::source::write_units(&out.join("host"), Family::Host, "cpp")?;
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .opt_level(2)
        .debug(false)
        .flag("-fno-strict-aliasing")
        .flag("-fno-exceptions")
        .flag("-ffp-contract=off")
        .include("hip")
        .files(units.iter().map(|(_, path)| path))
        .try_compile("trihip_host")
        .map_err(|error| {
            format!(
                "feature `host` needs a C++17 compiler: install g++ or clang++, or name one in \
                 CXX\n{error}"
            )
        })?;
    Ok(())
}

fn entry_points() -> crate::Result<String> {
    let (mut declarations, mut entries) = (String::new(), String::new());
    for kernel in kernels() {
        if kernel.is_built_for(Family::Host) {
            let symbol = kernel.symbol();
            writeln!(declarations, "fn {symbol}(params: *const c_void, thread: *mut HostThread);")?;
            writeln!(entries, "Some({symbol}),")?;
        } else {
            writeln!(entries, "None,")?;
        }
    }
    Ok(format!(
        "unsafe extern \"C\" {{\n{declarations}}}\n\
         static ENTRIES: &[Option<Entry>] = &[\n{entries}];\n"
    ))
}

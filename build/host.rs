//! Compiles the kernels as plain C++, and lists their entry points for the host backend.

use std::fmt::Write;
use std::path::Path;

use crate::kernels::kernels;
use crate::kernels::matmul::MATRIX_UNIT;
use crate::types::family::Family;

pub fn compile(out: &Path) -> crate::Result<()> {
    std::fs::write(out.join("host_kernels.rs"), entry_points()?)?;
    if crate::documenting() {
        return Ok(());
    }
    let units = crate::source::write_units(&out.join("host"), Family::Host, "cpp")?;
    // Looking for warnings takes a sixth of the time, so it is left to builds that they would stop.
    let is_strict = crate::setting("CXXFLAGS").is_some_and(|flags| flags.contains("-Werror"));
    let mut build = cc::Build::new();
    build
        .cpp(true)
        // The kernels use nothing from the C++ library, so a program need not load one.
        .cpp_link_stdlib(None)
        .warnings(is_strict)
        .std("c++17")
        .debug(false)
        .flag("-fno-strict-aliasing")
        .flag("-fno-exceptions")
        .flag("-ffp-contract=off")
        .include("hip");
    // A build that does not optimize its Rust is wanted quickly. The kernels that emulate matrix
    // instructions are most of the code, and run only when a test forces them.
    let levels = if std::env::var("OPT_LEVEL")? == "0" { ["g", "0"] } else { ["2", "1"] };
    let files = |emulated: bool| {
        let own = units.iter().filter(move |(unit, _)| unit.ends_with(MATRIX_UNIT) == emulated);
        own.map(|(_, path)| path.clone()).collect()
    };
    // The linker takes them in this order, and so the instructions come after their callers.
    let libraries: [(_, _, Vec<_>); 3] = [
        ("trihip_host", levels[0], files(false)),
        ("trihip_host_emulated", levels[1], files(true)),
        ("trihip_host_instructions", "2", vec!["hip/host/matrix.cpp".into()]),
    ];
    let compile =
        |(name, level, files)| build.clone().opt_level_str(level).files(files).try_compile(name);
    libraries.into_iter().try_for_each(compile).map_err(|error| {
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

//! Compiles the kernels as plain C++, and lists their entry points for the host backend.

use std::fmt::Write;
use std::path::{Path, PathBuf};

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
    let is_quick = std::env::var("OPT_LEVEL")? == "0";
    let levels = if is_quick { ["g", "0"] } else { ["2", "1"] };
    let files = |emulated: bool| {
        let own = units.iter().filter(move |(unit, _)| unit.ends_with(MATRIX_UNIT) == emulated);
        let own: Vec<_> = own.map(|(_, path)| path.clone()).collect();
        if is_quick { joined(&own) } else { Ok(own) }
    };
    let groups: [(_, Vec<_>); 3] = [
        (levels[0], files(false)?),
        (levels[1], files(true)?),
        ("2", vec!["hip/host/matrix.cpp".into()]),
    ];
    // Side by side, so that no core idles at the end of a group. Cargo still limits the compilers.
    let compile = |(level, files)| {
        build.clone().opt_level_str(level).files(files).try_compile_intermediates()
    };
    let compiled = std::thread::scope(|scope| {
        groups.map(|group| scope.spawn(|| compile(group))).map(|thread| thread.join())
    });
    for objects in compiled {
        build.objects(objects.map_err(|_| "a worker panicked")?.map_err(|error| {
            format!(
                "feature `host` needs a C++17 compiler: install g++ or clang++, or name one in \
                 CXX\n{error}"
            )
        })?);
    }
    Ok(build.try_compile("trihip_host")?)
}

/// A unity build: a few files that each hold several units. Without the optimizer, much of a
/// unit's time goes to headers and helper functions that its neighbours have too.
fn joined(units: &[PathBuf]) -> crate::Result<Vec<PathBuf>> {
    let files = 2 * std::env::var("NUM_JOBS")?.parse::<usize>()?;
    let join = |units: &[PathBuf]| {
        let path = units[0].with_extension("joined.cpp");
        let texts = units.iter().map(std::fs::read_to_string);
        std::fs::write(&path, texts.collect::<std::io::Result<String>>()?)?;
        Ok(path)
    };
    units.chunks(units.len().div_ceil(files)).map(join).collect()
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

//! Writes the source files that instantiate the variant table.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::kernels::{Entry, Kernel, Source, kernels};
use crate::types::family::Family;

/// Writes one file for each unit of `family`, and returns the units with their files.
pub fn write_units(
    directory: &Path,
    family: Family,
    extension: &str,
) -> crate::Result<Vec<(&'static str, PathBuf)>> {
    let mut units = BTreeMap::<_, (BTreeSet<String>, String)>::new();
    // A kernel that is launched in clusters has the code of one that is not.
    for kernel in
        kernels().iter().filter(|kernel| kernel.is_built_for(family) && kernel.cluster == 1)
    {
        let source = kernel.source();
        let (headers, definitions) = units.entry(kernel.unit.as_str()).or_default();
        headers.extend(source.headers.iter().map(|name| format!("#include \"{name}.hpp\"\n")));
        definitions.push_str(&define(kernel, &source));
    }
    std::fs::create_dir_all(directory)?;
    let mut files = Vec::new();
    for (unit, (headers, definitions)) in units {
        let path = directory.join(unit).with_extension(extension);
        let headers: String = headers.into_iter().collect();
        std::fs::write(&path, format!("{headers}using namespace trihip;\n{definitions}"))?;
        files.push((unit, path));
    }
    Ok(files)
}

fn define(kernel: &Kernel, Source { params, entry, function, .. }: &Source) -> String {
    let (name, Kernel { threads, shared_bytes, .. }) = (kernel.symbol(), kernel);
    match entry {
        Entry::Threads => format!("TRIHIP_KERNEL({name}, {params}, {threads}, {function})\n"),
        Entry::Unbounded => format!("TRIHIP_UNBOUNDED_KERNEL({name}, {params}, {function})\n"),
        Entry::Block { blocks, waves } => format!(
            "TRIHIP_BLOCK_KERNEL({name}, {params}, {threads}, {shared_bytes}, {blocks}, {waves}, \
             {function})\n"
        ),
        Entry::Tma { blocks } => {
            format!("TRIHIP_TMA_KERNEL({name}, {threads}, {blocks}, {function})\n")
        }
    }
}

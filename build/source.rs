//! Writes the source files that instantiate the variant table.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::family::Family;
use crate::variants::{
    Body, CopyBody, FLAT_LANES, Group, HopperTile, Kernel, Mainloop, MaskBody, kernels,
};

/// Writes one file for each unit of `family`, and returns the units with their files.
pub fn write_units(
    directory: &Path,
    family: Family,
    extension: &str,
) -> crate::Result<Vec<(&'static str, PathBuf)>> {
    let mut units = BTreeMap::<_, (BTreeSet<String>, String)>::new();
    for kernel in
        kernels().iter().filter(|kernel| kernel.is_built_for(family) && kernel.cluster() == 1)
    {
        let (headers, definitions) = units.entry(kernel.unit()).or_default();
        headers.extend(headers_of(kernel).iter().map(|name| format!("#include \"{name}.hpp\"\n")));
        definitions.push_str(&define(kernel));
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

fn headers_of(kernel: &Kernel) -> Vec<String> {
    let own = match kernel.body {
        Body::Mask(MaskBody::Rows { .. }) => "mask/rows",
        Body::Mask(MaskBody::Flat { .. }) => "mask/flat",
        Body::Mask(MaskBody::Strided { .. }) => "mask/strided",
        Body::Mask(MaskBody::InPlace { .. }) => "mask/in_place",
        Body::Mask(MaskBody::Transpose { .. }) => "mask/transpose",
        Body::Copy(CopyBody::Elements) => "copy/elements",
        Body::Copy(CopyBody::Lines { .. }) => "copy/lines",
        Body::Copy(CopyBody::Tiles { .. }) => "copy/tiles",
        Body::Indices { .. } => "indices",
        Body::DirectSolve => "solve/direct",
        Body::TeamSolve(_) => "solve/teams",
        Body::Direct => "matmul/direct",
        Body::Staged { atom, tile, .. } => {
            let mainloop: &[_] = match tile.mainloop {
                Mainloop::DoubleBuffered => &["steps"],
                Mainloop::PingPong => &["pingpong/mainloop", "pingpong/register_loader"],
                Mainloop::PingPongDirect { .. } => &["pingpong/mainloop", "pingpong/direct_loader"],
            };
            let own = mainloop.iter().chain(&["staged"]).map(|name| format!("matmul/{name}"));
            return own.chain([format!("arch/{}", atom.header)]).collect();
        }
        Body::Hopper(_) => "matmul/hopper/pipeline",
        Body::Probe { .. } => "probe",
    };
    vec![own.into()]
}

fn define(kernel: &Kernel) -> String {
    let Kernel { threads, shared_bytes, .. } = kernel;
    let name = kernel.symbol();
    let size = kernel.group.element_size();
    let input = match kernel.group {
        Group::Matmul(dtype) | Group::Solve(dtype) => dtype.name().to_uppercase(),
        _ => String::new(),
    };
    let independent = |params: &str, body: String| {
        format!("TRIHIP_KERNEL({name}, {params}, {threads}, {body})\n")
    };
    let cooperative = |params: &str, blocks: u32, waves: u32, body: String| {
        format!(
            "TRIHIP_BLOCK_KERNEL({name}, {params}, {threads}, {shared_bytes}, {blocks}, {waves}, \
             {body})\n"
        )
    };
    match kernel.body {
        Body::Mask(MaskBody::Rows { chunks }) => {
            independent("MaskParams", format!("mask_rows<{size}, {chunks}>"))
        }
        Body::Mask(MaskBody::InPlace { chunks }) => {
            independent("MaskParams", format!("mask_in_place<{size}, {chunks}>"))
        }
        Body::Mask(MaskBody::Flat { chunks, gathers }) => independent(
            "FlatMaskParams",
            format!("mask_flat<{size}, {chunks}, {FLAT_LANES}, {gathers}>"),
        ),
        Body::Mask(MaskBody::Strided { elements }) => {
            independent("MaskParams", format!("mask_strided<{size}, {elements}>"))
        }
        Body::Mask(MaskBody::Transpose { tile, chunks }) => {
            let by = if chunks { "_chunks" } else { "" };
            let body = format!("mask_transpose{by}<{size}, {tile}, {threads}, {shared_bytes}>");
            cooperative("MaskParams", 4, 1, body)
        }
        Body::Copy(CopyBody::Elements) => {
            independent("CopyParams", format!("copy_elements<{size}>"))
        }
        Body::Copy(CopyBody::Lines { chunks }) => {
            independent("CopyParams", format!("copy_lines<{size}, {chunks}>"))
        }
        Body::Copy(CopyBody::Tiles { tile, .. }) => {
            let body = format!("TileCopy<{size}, {tile}, {threads}>::run<{shared_bytes}>");
            cooperative("CopyParams", 1024 / threads, 1, body)
        }
        Body::Indices { entries } => {
            independent("IndicesParams", format!("list_indices<{size}, {entries}, {FLAT_LANES}>"))
        }
        Body::DirectSolve => independent("SolveParams", format!("solve_direct<{input}>")),
        Body::TeamSolve(teams) => {
            let class = format!("TeamSolve<{input}, {}>", teams.per_lane);
            // On AMD, shared memory is what limits the blocks, and each has a wave on every SIMD.
            let blocks = if size > 4 { 2 } else { 5 - teams.per_lane };
            cooperative(
                "SolveParams",
                blocks,
                (64 << 10) / shared_bytes,
                format!("{class}::run<{threads}, {shared_bytes}>"),
            )
        }
        Body::Direct => independent("MatmulParams", format!("matmul_direct<{input}>")),
        Body::Staged { tile, .. } => {
            let orders = kernel.steps_classes().join(", ");
            let body = format!("Staged<{orders}>::run<{threads}, {shared_bytes}>");
            // A compute unit has four SIMDs.
            let waves = (tile.waves[0] * tile.waves[1] * tile.resident).div_ceil(4);
            cooperative("MatmulParams", tile.resident, waves, body)
        }
        Body::Hopper(tile) => {
            let HopperTile { rows, columns, stages, realigns, resident, .. } = tile;
            format!(
                "TRIHIP_MAPPED_KERNEL({name}, {threads}, {resident}, \
                 matmul_hopper<HopperShape<{input}, {rows}, {columns}, {stages}, \
                 {realigns}>, {threads}, {shared_bytes}, {resident}>)\n"
            )
        }
        Body::Probe { live_values } => {
            format!("TRIHIP_UNBOUNDED_KERNEL({name}, ProbeParams, probe<{live_values}>)\n")
        }
    }
}

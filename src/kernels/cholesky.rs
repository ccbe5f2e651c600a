//! The kernels of hip/cholesky.

use super::kernel::{EVERYWHERE, NVIDIA};
use super::matmul::MATRIX_UNIT;
use super::{Body, Entry, Group, Kernel, Source, Takes, abi};
use crate::types::dtype::DType::{self, *};
use crate::types::family::Family::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CholeskyVariant {
    /// A thread for each matrix.
    Direct,
    /// This many lanes for each matrix, whose side is no more.
    LaneGroups(u32),
    Tiles(Tiles),
}

/// A block sums a tile with an atom of the products.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tiles {
    atom: &'static str,
    header: &'static str,
    atom_lanes: u32,
    /// Down and across.
    waves: [u32; 2],
    /// The blocks that a unit should hold.
    pub resident: u32,
}

impl Takes for CholeskyVariant {
    type Params = abi::CholeskyParams;
}

/// The types that one kernel takes. It tells them apart at run time.
type Types = &'static [DType];

const FLOAT16: Types = &[BF16, F16];
const IN_F32: Types = &[F32, BF16, F16];
const EVERY_TYPE: &[Types] = &[FLOAT16, &[F32], &[F64], &[Complex64], &[Complex128]];

/// One wave of AMD's. Its lane groups wait for no others, and small blocks pack a unit's shared
/// memory best.
const GROUP_THREADS: u32 = 64;

/// A row of 32 in complex128 takes too many registers.
const LANE_GROUPS: &[(u32, &[Types])] = &[
    (4, &[IN_F32, &[F64]]),
    (8, &[IN_F32, &[F64], &[Complex64], &[Complex128]]),
    (16, &[IN_F32, &[F64], &[Complex64], &[Complex128]]),
    (32, &[IN_F32, &[F64], &[Complex64]]),
];

const CDNA: &[Family] = &[Cdna1, Cdna2, Cdna3, Cdna4];
const NO_F32_CORES: &[Family] = &[Gcn5, Rdna2, Rdna3, Rdna4, Ampere, Hopper];

/// On an H200, half or twice as many waves were slower or no faster. AMD's are assumed.
#[rustfmt::skip]
const TILES: &[(Tiles, &[Types], &[Family])] = &[
    (tiles("Outer", "outer", 64, [1, 2], 4), &[FLOAT16, &[F32]], NO_F32_CORES),
    (tiles("Mfma4", "mfma",  64, [2, 2], 4), &[FLOAT16, &[F32]], CDNA),
    (tiles("Fma",   "fma",   64, [2, 2], 2), &[&[F64]],          &[Gcn5, Cdna1, Rdna2, Rdna3, Rdna4]),
    (tiles("Mfma8", "mfma",  64, [2, 2], 2), &[&[F64]],          &[Cdna2, Cdna3, Cdna4]),
    (tiles("Mma",   "mma",   32, [2, 2], 3), &[&[F64]],          NVIDIA),
    (tiles("Outer", "outer", 64, [2, 2], 2), &[&[Complex64]],    EVERYWHERE),
    (tiles("Fma",   "fma",   64, [2, 2], 1), &[&[Complex128]],   &[Gcn5, Cdna1, Cdna2, Cdna3, Cdna4, Rdna2, Rdna3, Rdna4]),
    (tiles("Mma",   "mma",   32, [2, 4], 1), &[&[Complex128]],   NVIDIA),
];

const fn tiles(
    atom: &'static str,
    header: &'static str,
    atom_lanes: u32,
    waves: [u32; 2],
    resident: u32,
) -> Tiles {
    Tiles { atom, header, atom_lanes, waves, resident }
}

pub(super) fn table() -> Vec<Kernel> {
    let mut all = Vec::new();
    let mut add = |variant: CholeskyVariant, sets: &[Types], families| {
        all.extend(sets.iter().map(|types| Kernel { families, ..variant.kernel(types) }));
    };
    add(CholeskyVariant::Direct, EVERY_TYPE, EVERYWHERE);
    for &(lanes, sets) in LANE_GROUPS {
        add(CholeskyVariant::LaneGroups(lanes), sets, EVERYWHERE);
    }
    for &(tiles, sets, families) in TILES {
        add(CholeskyVariant::Tiles(tiles), sets, families);
    }
    all
}

impl Tiles {
    /// Whether it is built only for CDNA, where a whole wave of 64 can run in lockstep.
    fn uses_mfma(self) -> bool {
        self.header == "mfma"
    }
}

impl CholeskyVariant {
    fn kernel(self, types: Types) -> Kernel {
        let dtype = types[0];
        let named = |method: &str, unit: &str| {
            let kind = if types == FLOAT16 { "float16" } else { dtype.name() };
            let name = format!("cholesky_{kind}_{method}");
            let also = types[1..].iter().copied().map(Group::Cholesky).collect();
            Kernel { also, ..Kernel::new(Group::Cholesky(dtype), Body::Cholesky(self), name, unit) }
        };
        // 16-bit values are held as f32, and pivots are real.
        let size = dtype.size().max(4) as u32;
        let real_size = if dtype.is_complex() { size / 2 } else { size };
        let panel_bytes = |rows: u32, columns: u32| columns * (rows * size + super::CHUNK_BYTES);
        match self {
            Self::Direct => named("direct", "cholesky"),
            Self::LaneGroups(lanes) => Kernel {
                threads: GROUP_THREADS,
                shared_bytes: GROUP_THREADS / lanes
                    * (panel_bytes(lanes, lanes) + lanes * real_size),
                lanes: 32,
                ..named(&format!("groups_{lanes}"), "cholesky")
            },
            Self::Tiles(tiles) => {
                let depth = if dtype.is_complex() { 8 } else { 16 };
                let cores = if tiles.uses_mfma() { MATRIX_UNIT } else { "" };
                let method = format!("tiles_{}", tiles.atom.to_lowercase());
                Kernel {
                    threads: tiles.waves[0] * tiles.waves[1] * tiles.atom_lanes,
                    // Two panels, pivots and their reciprocals, and two words.
                    shared_bytes: 2 * panel_bytes(abi::TRIHIP_CHOLESKY_TILE, depth)
                        + 2 * depth * real_size
                        + super::CHUNK_BYTES,
                    lanes: if tiles.uses_mfma() { 64 } else { 32 },
                    ..named(&method, &format!("cholesky_tiles{cores}"))
                }
            }
        }
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let Kernel { threads, shared_bytes, lanes, .. } = kernel;
        let [stored, sum] = match kernel.also.is_empty() {
            true => [(); 2].map(|()| kernel.group.cpp_type()),
            false => ["Float16", "F32"].map(str::to_owned),
        };
        let run = format!("run<{threads}, {shared_bytes}>");
        match self {
            Self::Direct => {
                let function = format!("cholesky_direct<{stored}>");
                Source::new::<Self>("cholesky/direct", Entry::Threads, function)
            }
            Self::LaneGroups(side) => {
                // A thread gets twice the registers of its row, and 32 more.
                let registers = 32 + side * kernel.group.element_size().max(4) / 2;
                let entry = Entry::Block { blocks: 65536 / (threads * registers), waves: 1 };
                let function = format!("LaneGroupCholesky<{stored}, {side}>::{run}");
                Source::new::<Self>("cholesky/lane_groups", entry, function)
            }
            Self::Tiles(Tiles { atom, header, waves: [down, across], resident, .. }) => {
                let class =
                    format!("TiledCholesky<{stored}, {atom}<{sum}>, {down}, {across}, {lanes}>");
                let entry = Entry::Block { blocks: resident, waves: 1 };
                let mut source =
                    Source::new::<Self>("cholesky/tiles", entry, format!("{class}::{run}"));
                source.headers.push(format!("arch/{header}"));
                source
            }
        }
    }
}

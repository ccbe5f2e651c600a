//! Every kernel variant, listed once. build.rs instantiates this table, the planner chooses from
//! it and `trihip check` forces each row. build.rs includes this file, so it uses only `std`.

use std::sync::LazyLock;

use crate::dtype::DType::{self, *};
use crate::family::Family::{self, *};

/// Bytes in the widest memory access.
pub(crate) const CHUNK_BYTES: u32 = 16;
/// Threads that take consecutive chunks in the flat mask kernel.
pub(crate) const FLAT_LANES: u32 = 64;
const BLOCK_THREADS: u32 = 256;

const EVERYWHERE: &[Family] =
    &[Gcn5, Cdna1, Cdna2, Cdna3, Cdna4, Rdna2, Rdna3, Rdna4, Ampere, Hopper, Host];

const NO_F32_CORES: &[Family] = &[Gcn5, Rdna2, Rdna3, Rdna4, Ampere, Hopper];
const NO_F64_CORES: &[Family] = &[Gcn5, Cdna1, Rdna2, Rdna3, Rdna4];

const EVERY_SIZE: &[u32] = &[1, 2, 4, 8, 16];

/// With the element sizes that each is built for.
const MASKS: &[(MaskBody, &[u32])] = &[
    (MaskBody::Flat { chunks: 4, gathers: false }, EVERY_SIZE),
    (MaskBody::Flat { chunks: 2, gathers: true }, EVERY_SIZE),
    (MaskBody::Rows { chunks: 2 }, EVERY_SIZE),
    (MaskBody::Rows { chunks: 4 }, EVERY_SIZE),
    (MaskBody::InPlace { chunks: 4 }, EVERY_SIZE),
    (MaskBody::InPlace { chunks: 8 }, EVERY_SIZE),
    (MaskBody::Strided { elements: 4 }, EVERY_SIZE),
    (MaskBody::Strided { elements: 8 }, EVERY_SIZE),
    (MaskBody::Transpose { tile: 64, chunks: false }, &[1, 2, 4]),
    (MaskBody::Transpose { tile: 32, chunks: false }, &[8, 16]),
    (MaskBody::Transpose { tile: 64, chunks: true }, &[2, 4]),
    (MaskBody::Transpose { tile: 128, chunks: true }, &[1]),
];

const PRODUCT_TYPES: &[DType] = &[I8, I32, I64, F16, BF16, F32, F64];

type StagedRow = (Atom, &'static [DType], &'static [Family], &'static [Tile]);

/// Each is built for the four storage orders of A and B.
#[rustfmt::skip]
const STAGED: &[StagedRow] = &[
    (FMA,    &[I32],           EVERYWHERE,                    &[FMA_LARGE, FMA_SMALL]),
    (FMA,    &[I64],           EVERYWHERE,                    &[FMA_I64]),
    (FMA,    &[I8, F16, BF16], &[Gcn5, Rdna2],                &[FMA_LARGE, FMA_SMALL]),
    (FMA,    &[F32],           NO_F32_CORES,                  &[FMA_LARGE, FMA_SMALL]),
    (FMA,    &[F64],           NO_F64_CORES,                  &[FMA_SMALL]),
    (MFMA4,  &[BF16],          &[Cdna1],                      &[CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA4,  &[I8],            &[Cdna1, Cdna2],               &[CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA4,  &[F32],           &[Cdna1, Cdna2, Cdna3, Cdna4], &[CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA8,  &[F16],           &[Cdna1, Cdna2, Cdna3],        &[CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA8,  &[BF16],          &[Cdna2, Cdna3],               &[CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA8,  &[F16, BF16],     &[Cdna2, Cdna3],               &[CDNA_LARGE]),
    (MFMA8,  &[I8],            &[Cdna3],                      &[CDNA_LARGE, CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA8,  &[F64],           &[Cdna2, Cdna3, Cdna4],        &[CDNA_F64, CDNA_SMALL]),
    (MFMA16, &[I8, F16, BF16], &[Cdna4],                      &[CDNA_LARGE, CDNA_MEDIUM, CDNA_SMALL]),
    (WMMA11, &[I8, F16, BF16], &[Rdna3],                      &[WAVE32_MEDIUM, WAVE32_SMALL]),
    (WMMA12, &[I8, F16, BF16], &[Rdna4],                      &[RDNA_LARGE, WAVE32_MEDIUM, WAVE32_SMALL]),
    (MMA,    &[I8, F16, BF16], &[Ampere, Hopper],             &[NVIDIA_LARGE, WAVE32_MEDIUM, WAVE32_SMALL]),
    (MMA,    &[F64],           &[Ampere, Hopper],             &[WAVE32_F64, WAVE32_SMALL]),
];

const FMA: Atom = Atom { name: "Fma", header: "fma", lanes: 64, matrix_cores: false };
/// Named for the bytes that an instruction takes from each lane.
const MFMA4: Atom = Atom { name: "Mfma4", header: "mfma", lanes: 64, matrix_cores: true };
const MFMA8: Atom = Atom { name: "Mfma8", ..MFMA4 };
const MFMA16: Atom = Atom { name: "Mfma16", ..MFMA4 };
const WMMA11: Atom = Atom { name: "Wmma11", header: "wmma", lanes: 32, matrix_cores: true };
const WMMA12: Atom = Atom { name: "Wmma12", ..WMMA11 };
const MMA: Atom = Atom { name: "Mma", header: "mma", lanes: 32, matrix_cores: true };

const CDNA_LARGE: Tile = Tile::new([256, 256], 64, [2, 4], 1);
const CDNA_MEDIUM: Tile = Tile::new([128, 128], 64, [2, 2], 2);
const CDNA_SMALL: Tile = Tile::new([64, 64], 128, [2, 2], 2);
const CDNA_F64: Tile = Tile::new([128, 128], 128, [2, 4], 1);
const RDNA_LARGE: Tile = Tile::new([128, 256], 64, [2, 4], 2);
const NVIDIA_LARGE: Tile = Tile::new([128, 256], 128, [2, 4], 1);
const WAVE32_MEDIUM: Tile = Tile::new([128, 128], 64, [2, 2], 2);
const WAVE32_SMALL: Tile = Tile::new([64, 64], 128, [2, 2], 3);
const WAVE32_F64: Tile = Tile::new([128, 128], 128, [2, 4], 1);
const FMA_LARGE: Tile = Tile::new([128, 128], 64, [2, 2], 1);
const FMA_SMALL: Tile = Tile::new([64, 64], 64, [2, 2], 2);
const FMA_I64: Tile = Tile { resident: 1, ..FMA_SMALL };

/// Values that each probe kernel keeps in registers.
const PROBES: &[u32] = &[0, 24, 56, 90, 140, 210];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MaskBody {
    Rows { chunks: u32 },
    InPlace { chunks: u32 },
    Flat { chunks: u32, gathers: bool },
    Strided { elements: u32 },
    Transpose { tile: u32, chunks: bool },
}

/// One wave-wide multiplication: a C++ template of the element type, in hip/arch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Atom {
    pub name: &'static str,
    pub header: &'static str,
    pub lanes: u32,
    pub matrix_cores: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tile {
    pub rows: u32,
    pub columns: u32,
    /// Bytes of k in one step.
    pub step_bytes: u32,
    /// Down and across.
    pub waves: [u32; 2],
    /// Blocks that must fit in one compute unit's registers.
    pub resident: u32,
}

impl Tile {
    const fn new(size: [u32; 2], step_bytes: u32, waves: [u32; 2], resident: u32) -> Self {
        Self { rows: size[0], columns: size[1], step_bytes, waves, resident }
    }
}

/// The problems that a kernel is a candidate for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Group {
    Mask { size: u32 },
    Matmul(DType),
    Probe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Body {
    Mask(MaskBody),
    Direct,
    /// `k_major` says of A and of B whether k is the contiguous axis.
    Staged {
        atom: Atom,
        tile: Tile,
        k_major: [bool; 2],
    },
    Probe {
        live_values: u32,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Kernel {
    /// The position in [`kernels`].
    pub index: usize,
    pub name: String,
    pub group: Group,
    pub body: Body,
    pub families: &'static [Family],
    pub threads: u32,
    /// A kernel with shared memory has barriers and needs exactly `threads`. Others take fewer too.
    pub shared_bytes: u32,
}

impl Kernel {
    fn new(group: Group, body: Body, families: &'static [Family]) -> Self {
        let subject = match group {
            Group::Mask { size } => format!("mask_{}bit", size * 8),
            Group::Matmul(dtype) => format!("matmul_{dtype}"),
            Group::Probe => "probe".to_owned(),
        };
        let (mut threads, mut shared_bytes) = (BLOCK_THREADS, 0);
        let method = match body {
            Body::Mask(MaskBody::Rows { chunks }) => format!("rows_x{chunks}"),
            Body::Mask(MaskBody::InPlace { chunks }) => format!("in_place_x{chunks}"),
            Body::Mask(MaskBody::Flat { chunks, gathers: false }) => format!("flat_x{chunks}"),
            Body::Mask(MaskBody::Flat { chunks, gathers: true }) => format!("gather_x{chunks}"),
            Body::Mask(MaskBody::Strided { elements }) => format!("strided_x{elements}"),
            Body::Mask(MaskBody::Transpose { tile, chunks }) => {
                let size = group.element_size();
                let margin = if chunks { 0 } else { 32 };
                shared_bytes = tile * (margin + tile * size + size.max(4));
                format!("transpose{}_{tile}", if chunks { "_chunks" } else { "" })
            }
            Body::Direct => "direct".to_owned(),
            Body::Staged { atom, tile, k_major } => {
                threads = tile.waves[0] * tile.waves[1] * atom.lanes;
                shared_bytes = 2 * (tile.rows + tile.columns) * tile.step_bytes;
                let depth = tile.step_bytes / group.element_size();
                let a = if k_major[0] { 'r' } else { 'c' };
                let b = if k_major[1] { 'c' } else { 'r' };
                let atom = atom.name.to_lowercase();
                format!("{atom}_{}x{}x{depth}_{a}{b}", tile.rows, tile.columns)
            }
            Body::Probe { live_values } => live_values.to_string(),
        };
        let name = format!("{subject}_{method}");
        Self { index: 0, name, group, body, families, threads, shared_bytes }
    }

    #[allow(dead_code)] // Without a GPU feature only build.rs needs it.
    pub(crate) fn symbol(&self) -> String {
        format!("trihip_{}", self.name)
    }

    /// The C++ class of a staged kernel.
    #[allow(dead_code)] // Only build.rs and tests need it.
    pub(crate) fn staged_class(&self) -> Option<String> {
        let (Body::Staged { atom, tile, k_major: [a, b] }, Group::Matmul(dtype)) =
            (self.body, self.group)
        else {
            return None;
        };
        let Tile { rows, columns, step_bytes, waves: [down, across], .. } = tile;
        let atom = format!("{}<{}>", atom.name, dtype.name().to_uppercase());
        Some(format!("Staged<{atom}, {rows}, {columns}, {step_bytes}, {down}, {across}, {a}, {b}>"))
    }

    /// The host also runs every AMD variant, with its instruction emulated.
    pub(crate) fn is_built_for(&self, family: Family) -> bool {
        self.families.contains(&family)
            || family == Host && self.families.iter().any(|family| !family.is_nvidia())
    }

    /// The code object that holds it. Splitting the kernels lets them compile in parallel.
    #[allow(dead_code)] // As for `symbol`.
    pub(crate) fn unit(&self) -> &'static str {
        match self.group {
            Group::Mask { .. } => "mask",
            Group::Matmul(dtype) => dtype.name(),
            Group::Probe => "probe",
        }
    }
}

impl Group {
    pub(crate) fn element_size(self) -> u32 {
        match self {
            Self::Mask { size } => size,
            Self::Matmul(dtype) => dtype.size() as u32,
            Self::Probe => 4,
        }
    }

    pub(crate) fn kernels(self) -> &'static [Kernel] {
        let all = kernels();
        let rest = &all[all.partition_point(|kernel| kernel.group < self)..];
        &rest[..rest.partition_point(|kernel| kernel.group == self)]
    }
}

/// The table, expanded and sorted by group.
pub(crate) fn kernels() -> &'static [Kernel] {
    static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
        let mut all = Vec::new();
        let mut add = |group, body, families| all.push(Kernel::new(group, body, families));
        for &(body, sizes) in MASKS {
            for &size in sizes {
                add(Group::Mask { size }, Body::Mask(body), EVERYWHERE);
            }
        }
        for &(atom, dtypes, families, tiles) in STAGED {
            for (&dtype, &tile) in dtypes.iter().flat_map(|d| tiles.iter().map(move |t| (d, t))) {
                for k_major in [[true, false], [true, true], [false, false], [false, true]] {
                    add(Group::Matmul(dtype), Body::Staged { atom, tile, k_major }, families);
                }
            }
        }
        for &dtype in PRODUCT_TYPES {
            add(Group::Matmul(dtype), Body::Direct, EVERYWHERE);
        }
        for &live_values in PROBES {
            add(Group::Probe, Body::Probe { live_values }, EVERYWHERE);
        }
        all.sort_by_key(|kernel| kernel.group);
        all.into_iter().enumerate().map(|(index, kernel)| Kernel { index, ..kernel }).collect()
    });
    &KERNELS
}

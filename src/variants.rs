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

/// Each is built for every element size.
const MASKS: &[MaskBody] = &[
    MaskBody::Rows { chunks: 1, in_place: false },
    MaskBody::Rows { chunks: 2, in_place: false },
    MaskBody::Rows { chunks: 4, in_place: false },
    MaskBody::Rows { chunks: 8, in_place: false },
    MaskBody::Rows { chunks: 1, in_place: true },
    MaskBody::Rows { chunks: 4, in_place: true },
    MaskBody::Rows { chunks: 8, in_place: true },
    MaskBody::Rows { chunks: 16, in_place: true },
    MaskBody::Flat { chunks: 2 },
    MaskBody::Flat { chunks: 4 },
    MaskBody::Strided { elements: 4 },
    MaskBody::Strided { elements: 8 },
    MaskBody::Transpose,
];

const PRODUCT_TYPES: &[DType] = &[I8, I32, I64, F16, BF16, F32, F64];

/// Each is built for the four storage orders of A and B.
#[rustfmt::skip]
const STAGED: &[(Atom, &[DType], &[Family], &[Tile])] = &[
    (FMA, &[I8, F16, BF16, F32, I32], EVERYWHERE, &[FMA_LARGE, FMA_SMALL]),
    (FMA, &[F64, I64], EVERYWHERE, &[FMA_SMALL]),
];

const FMA: Atom = Atom { name: "Fma", header: "fma", lanes: 64, matrix_cores: false };
const FMA_LARGE: Tile = Tile::new([128, 128], 64, [2, 2], 2);
const FMA_SMALL: Tile = Tile::new([64, 64], 64, [2, 2], 2);

/// Values that each probe kernel keeps in registers.
const PROBES: &[u32] = &[0, 24, 56, 88, 140, 210];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MaskBody {
    Rows { chunks: u32, in_place: bool },
    Flat { chunks: u32 },
    Strided { elements: u32 },
    Transpose,
}

/// The side of the transposing mask kernel's tile.
pub(crate) const fn transpose_tile(size: u32) -> u32 {
    if size <= 4 { 64 } else { 32 }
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
            Body::Mask(MaskBody::Rows { chunks, in_place: false }) => format!("rows_x{chunks}"),
            Body::Mask(MaskBody::Rows { chunks, in_place: true }) => format!("in_place_x{chunks}"),
            Body::Mask(MaskBody::Flat { chunks }) => format!("flat_x{chunks}"),
            Body::Mask(MaskBody::Strided { elements }) => format!("strided_x{elements}"),
            Body::Mask(MaskBody::Transpose) => {
                let size = group.element_size();
                shared_bytes = transpose_tile(size) * (transpose_tile(size) * size + size.max(4));
                "transpose".to_owned()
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
        for size in [1, 2, 4, 8, 16] {
            for &body in MASKS {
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

//! The kernels of hip/mask.

use super::kernel::EVERY_SIZE;
use super::{Body, Entry, Group, Kernel, Source, Takes, abi};

/// Threads that take consecutive chunks in the flat kernel, and consecutive indices: one wave.
pub(crate) const FLAT_LANES: u32 = 64;

/// A thread moves `chunks` of a packed output. One that `gathers` takes an input of any strides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FlatMask {
    pub chunks: u32,
    pub gathers: bool,
}

/// A thread masks the same chunk of one period after another, `chunks` at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PeriodicMask {
    pub chunks: u32,
}

/// The kernels that go line by line, or tile by tile. The numbers are a thread's share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MaskVariant {
    Rows { chunks: u32 },
    InPlace { chunks: u32 },
    Strided { elements: u32 },
    Transpose { tile: u32, chunks: bool },
}

impl Takes for FlatMask {
    type Params = abi::FlatMaskParams;
}

impl Takes for PeriodicMask {
    type Params = abi::PeriodicMaskParams;
}

impl Takes for MaskVariant {
    type Params = abi::MaskParams;
}

/// The threads' shares and the tiles, here and below, are assumed. Where there are two shares, the
/// planner takes the one that wastes less of a line.
const FLAT: &[FlatMask] =
    &[FlatMask { chunks: 4, gathers: false }, FlatMask { chunks: 2, gathers: true }];

/// With the element sizes that each is built for.
const OTHERS: &[(MaskVariant, &[u32])] = &[
    (MaskVariant::Rows { chunks: 2 }, EVERY_SIZE),
    (MaskVariant::Rows { chunks: 4 }, EVERY_SIZE),
    (MaskVariant::InPlace { chunks: 4 }, EVERY_SIZE),
    (MaskVariant::InPlace { chunks: 8 }, EVERY_SIZE),
    (MaskVariant::Strided { elements: 4 }, EVERY_SIZE),
    (MaskVariant::Strided { elements: 8 }, EVERY_SIZE),
    (MaskVariant::Transpose { tile: 64, chunks: false }, &[1, 2, 4]),
    (MaskVariant::Transpose { tile: 32, chunks: false }, &[8, 16]),
    (MaskVariant::Transpose { tile: 64, chunks: true }, &[2, 4]),
    (MaskVariant::Transpose { tile: 128, chunks: true }, &[1]),
];

pub(super) fn flat_table() -> Vec<Kernel> {
    FLAT.iter().flat_map(|flat| EVERY_SIZE.iter().map(|&size| flat.kernel(size))).collect()
}

pub(super) fn periodic_table() -> Vec<Kernel> {
    // On an H200, eight chunks at a time are up to a tenth faster than four.
    EVERY_SIZE.iter().map(|&size| PeriodicMask { chunks: 8 }.kernel(size)).collect()
}

pub(super) fn table() -> Vec<Kernel> {
    let rows = OTHERS.iter();
    rows.flat_map(|(variant, sizes)| sizes.iter().map(|&size| variant.kernel(size))).collect()
}

fn kernel(size: u32, body: Body, method: &str) -> Kernel {
    Kernel::new(Group::Mask { size }, body, format!("mask_{}bit_{method}", size * 8), "mask")
}

impl FlatMask {
    fn kernel(self, size: u32) -> Kernel {
        let method = if self.gathers { "gather" } else { "flat" };
        kernel(size, Body::FlatMask(self), &format!("{method}_x{}", self.chunks))
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let (Self { chunks, gathers }, size) = (self, kernel.group.element_size());
        let function = format!("mask_flat<{size}, {chunks}, {FLAT_LANES}, {gathers}>");
        Source::new::<Self>("mask/flat", Entry::Threads, function)
    }
}

impl PeriodicMask {
    fn kernel(self, size: u32) -> Kernel {
        kernel(size, Body::PeriodicMask(self), &format!("periodic_x{}", self.chunks))
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let function = format!("mask_periodic<{}, {}>", kernel.group.element_size(), self.chunks);
        Source::new::<Self>("mask/periodic", Entry::Threads, function)
    }
}

impl MaskVariant {
    fn kernel(self, size: u32) -> Kernel {
        let named = |method: String| kernel(size, Body::Mask(self), &method);
        match self {
            Self::Rows { chunks } => named(format!("rows_x{chunks}")),
            Self::InPlace { chunks } => named(format!("in_place_x{chunks}")),
            Self::Strided { elements } => named(format!("strided_x{elements}")),
            Self::Transpose { tile, chunks } => {
                // A line has a word of padding against bank conflicts. Going by elements, it also
                // has room to be moved back to the start of a sector.
                let margin = if chunks { 0 } else { abi::TRIHIP_SECTOR_BYTES };
                let shared_bytes = tile * (margin + tile * size + size.max(4));
                let by = if chunks { "_chunks" } else { "" };
                Kernel { shared_bytes, ..named(format!("transpose{by}_{tile}")) }
            }
        }
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let (Kernel { threads, shared_bytes, .. }, size) = (kernel, kernel.group.element_size());
        let plain = |name: &str, share: u32| {
            let function = format!("mask_{name}<{size}, {share}>");
            Source::new::<Self>(&format!("mask/{name}"), Entry::Threads, function)
        };
        match self {
            Self::Rows { chunks } => plain("rows", chunks),
            Self::InPlace { chunks } => plain("in_place", chunks),
            Self::Strided { elements } => plain("strided", elements),
            Self::Transpose { tile, chunks } => {
                let by = if chunks { "_chunks" } else { "" };
                let function =
                    format!("mask_transpose{by}<{size}, {tile}, {threads}, {shared_bytes}>");
                Source::new::<Self>(
                    "mask/transpose",
                    // Assumed: four blocks on an SM hide each other's barriers.
                    Entry::Block { blocks: 4, waves: 1 },
                    function,
                )
            }
        }
    }
}

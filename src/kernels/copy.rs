//! The kernels of hip/copy.

use super::kernel::{EVERY_SIZE, EVERYWHERE, NVIDIA};
use super::{Body, Entry, Group, Kernel, Source, Takes, abi};
use crate::types::family::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CopyVariant {
    Elements,
    /// A thread has the loads of `in_flight` periods under way at once.
    Periodic {
        in_flight: u32,
    },
    Lines {
        chunks: u32,
    },
    Tiles {
        tile: u32,
        threads: u32,
    },
}

impl Takes for CopyVariant {
    type Params = abi::CopyParams;
}

/// With the element sizes and the families that each is built for. The tiles are those that were
/// fastest on an H200, and AMD has those of them that do not spill scalar registers.
const COPIES: &[(CopyVariant, &[u32], &[Family])] = &[
    (CopyVariant::Elements, EVERY_SIZE, EVERYWHERE),
    (CopyVariant::Lines { chunks: 4 }, EVERY_SIZE, EVERYWHERE),
    (CopyVariant::Tiles { tile: 32, threads: 128 }, &[8, 16], EVERYWHERE),
    (CopyVariant::Tiles { tile: 64, threads: 256 }, &[4], EVERYWHERE),
    (CopyVariant::Tiles { tile: 64, threads: 128 }, &[2], EVERYWHERE),
    (CopyVariant::Tiles { tile: 128, threads: 128 }, &[1], NVIDIA),
    (CopyVariant::Tiles { tile: 128, threads: 256 }, &[1], EVERYWHERE),
    (CopyVariant::Tiles { tile: 128, threads: 256 }, &[2], NVIDIA),
    // These come last, as the planner does not weigh them if another kernel is good enough.
    (CopyVariant::Periodic { in_flight: 8 }, &[1, 2, 4, 8], EVERYWHERE),
    (CopyVariant::Periodic { in_flight: 4 }, &[16], EVERYWHERE),
];

pub(super) fn table() -> Vec<Kernel> {
    let rows = COPIES.iter().flat_map(|&(variant, sizes, families)| {
        sizes.iter().map(move |&size| Kernel { families, ..variant.kernel(size) })
    });
    rows.collect()
}

impl CopyVariant {
    fn kernel(self, size: u32) -> Kernel {
        let named = |method: &str| {
            let name = format!("copy_{}bit_{method}", size * 8);
            Kernel::new(Group::Mask { size }, Body::Copy(self), name, "copy")
        };
        match self {
            Self::Elements => named("elements"),
            Self::Periodic { in_flight } => named(&format!("periodic_x{in_flight}")),
            Self::Lines { chunks } => named(&format!("lines_x{chunks}")),
            Self::Tiles { tile, threads } => {
                // A line has room to be moved back to the start of a sector, and a word of padding.
                // The gaps that hip/copy/tiles.hpp leaves between lines take up to 256 bytes more.
                let line = abi::TRIHIP_SECTOR_BYTES + tile * size + size.max(4);
                let shared_bytes = tile * line + 256;
                Kernel { threads, shared_bytes, ..named(&format!("tiles_{tile}_t{threads}")) }
            }
        }
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let (size, shared_bytes) = (kernel.group.element_size(), kernel.shared_bytes);
        let (header, entry, function) = match self {
            Self::Elements => ("copy/elements", Entry::Threads, format!("copy_elements<{size}>")),
            Self::Periodic { in_flight } => {
                ("copy/periodic", Entry::Threads, format!("copy_periodic<{size}, {in_flight}>"))
            }
            Self::Lines { chunks } => {
                ("copy/lines", Entry::Threads, format!("copy_lines<{size}, {chunks}>"))
            }
            Self::Tiles { tile, threads } => (
                "copy/tiles",
                // Assumed: 1024 threads on an SM hide each other's barriers.
                Entry::Block { blocks: 1024 / threads, waves: 1 },
                format!("TileCopy<{size}, {tile}, {threads}>::run<{shared_bytes}>"),
            ),
        };
        Source::new::<Self>(header, entry, function)
    }
}

//! The variants of Hopper's pipeline, hip/matmul/hopper.

use super::{Inputs, MatmulVariant, Tile, name_of};
use crate::kernels::kernel::IN_CLUSTERS;
use crate::kernels::{CHUNK_BYTES, Entry, Kernel, Source};
use crate::types::family::Family;

/// The span of TMA's widest swizzle.
const K_TILE_BYTES: u32 = 128;
/// The four warps that issue one `wgmma`.
const WARPGROUP_THREADS: u32 = 128;

/// hip/matmul/hopper/stages.hpp explains the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hopper {
    pub rows: u32,
    pub columns: u32,
    pub stages: u32,
    pub realigns: bool,
    /// A choice of the launch: the same code runs alone, or in clusters of two.
    pub cluster: u32,
    /// Blocks on a unit.
    pub resident: u32,
}

impl Hopper {
    pub(super) const fn new([rows, columns]: [u32; 2], stages: u32, resident: u32) -> Self {
        Self { rows, columns, stages, realigns: false, cluster: 1, resident }
    }

    pub(super) const fn realigning(self) -> Self {
        Self { realigns: true, ..self }
    }

    /// A warpgroup for each 64 rows.
    pub(crate) fn consumer_threads(&self) -> u32 {
        self.rows / 64 * WARPGROUP_THREADS
    }

    pub(super) fn tile(&self) -> Tile {
        let (size, warps) =
            ([self.rows * self.cluster, self.columns], self.consumer_threads() / 32);
        Tile::new(size, K_TILE_BYTES, [warps, 1], self.resident)
    }

    /// Only TMA can share loads within a cluster, and two blocks on a unit gain nothing by it.
    pub(super) fn kernels(self, inputs: Inputs) -> impl Iterator<Item = Kernel> {
        let largest = if !self.realigns && self.resident == 1 { 2 } else { 1 };
        (1..=largest).map(move |cluster| Self { cluster, ..self }.kernel(inputs))
    }

    fn kernel(self, inputs: Inputs) -> Kernel {
        let Self { rows, columns, stages, cluster, .. } = self;
        let unaligned = if self.realigns { "_unaligned" } else { "" };
        let clustered = if cluster > 1 { IN_CLUSTERS } else { "" };
        let method = format!("wgmma_{rows}x{columns}_s{stages}{unaligned}{clustered}");
        // An unaligned line needs one more chunk. Each stage has two mbarriers of 8 bytes, and each
        // consumer two buffers for its TMA stores.
        let line = K_TILE_BYTES + if self.realigns { CHUNK_BYTES } else { 0 };
        let shared_bytes = stages * ((rows + columns) * line + 16) + 2 * rows * K_TILE_BYTES;
        Kernel {
            families: &[Family::Hopper],
            threads: WARPGROUP_THREADS + self.consumer_threads(),
            shared_bytes,
            cluster,
            persistent: Some(self.resident),
            tensor_maps: true,
            ..MatmulVariant::Hopper(self).named(
                inputs,
                &method,
                &format!("hopper_{}{unaligned}", name_of(inputs)),
            )
        }
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let Self { rows, columns, stages, realigns, resident, .. } = self;
        let (Kernel { threads, shared_bytes, .. }, input) = (kernel, kernel.input_type());
        let shape = format!("HopperShape<{input}, {rows}, {columns}, {stages}, {realigns}>");
        let function = format!("matmul_hopper<{shape}, {threads}, {shared_bytes}, {resident}>");
        let entry = Entry::Tma { blocks: resident };
        Source::new::<MatmulVariant>("matmul/hopper/pipeline", entry, function)
    }
}

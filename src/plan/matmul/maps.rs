//! Which operands Hopper's TMA can address.

use super::product::Product;
use crate::kernels::CHUNK_BYTES;
use crate::kernels::abi::{MatmulParams, TRIHIP_TMA_BATCH_AXES};
use crate::plan::operand::Matrix;

/// Its coordinates are 32-bit, and the kernel adds and subtracts them.
const MAX_SIDE: u64 = 1 << 30;
/// The driver's limit on a tensor map's strides.
const MAX_STRIDE: i64 = 1 << 40;
/// Of an H100 or H200.
const L2_BYTES: u64 = 50 << 20;

impl Product {
    fn is_mappable(&self, operand: usize, lines: Matrix) -> bool {
        let aligned = |bytes: i64| bytes % i64::from(CHUNK_BYTES) == 0;
        let fits = |stride: i64| (0..MAX_STRIDE).contains(&stride) && aligned(stride);
        lines.column_stride == self.input_size as i64
            && aligned(lines.address as i64)
            && fits(lines.row_stride)
            && (lines.row_stride > 0 || lines.rows == 1)
            && self.batch.axes.len() <= TRIHIP_TMA_BATCH_AXES as usize
            && self.batch.axes.iter().all(|axis| fits(axis.strides[operand]))
    }

    pub(super) fn mappable_operands(&self) -> [bool; 2] {
        let [a, b] = &self.sides;
        [self.is_mappable(0, a.lines()), self.is_mappable(1, b.lines())]
    }

    /// `None` if Hopper's pipeline cannot take it. Operands must have contiguous lines, and only
    /// 16-bit ones may lie along the rows.
    pub(super) fn hopper_realigns(&self) -> Option<bool> {
        let takes = |side: &super::Side| {
            side.lines().column_stride == self.input_size as i64
                && (self.input_size == 2 || side.is_k_major())
        };
        let fits = (1..MAX_SIDE).contains(&self.k) && self.c.rows.max(self.c.columns) < MAX_SIDE;
        (fits && self.sides.iter().all(takes)).then(|| self.mappable_operands() != [true; 2])
    }

    pub(super) fn plan_maps(&self, params: &mut MatmulParams) {
        [params.a.uses_tma, params.b.uses_tma] = self.mappable_operands().map(u32::from);
        let overwrites_halves = self.output_size == 2 && !self.reads_old();
        params.c.uses_tma = (overwrites_halves && self.is_mappable(2, self.c)).into();
        // C has two bytes an element, so this asks whether it is larger than the cache.
        params.c.streams = (self.matrices * self.c.rows * self.c.columns > L2_BYTES / 2).into();
    }
}

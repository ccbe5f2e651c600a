//! Which operands Hopper's TMA can address.

use super::product::{Product, Side};
use crate::kernels::CHUNK_BYTES;
use crate::kernels::abi::{MatmulParams, TRIHIP_TMA_BATCH_AXES};
use crate::plan::operand::Matrix;
use crate::types::triangle::Rest;

/// Its coordinates are 32-bit, and the kernel adds two of them and a tile's side.
const MAX_SIDE: u64 = (1 << 30) - 1024;
/// The driver's limit on a tensor map's strides.
const MAX_STRIDE: i64 = 1 << 40;
/// Of an H100 or H200.
const L2_BYTES: u64 = 50 << 20;

impl Product {
    fn is_mappable(&self, operand: usize, lines: Matrix) -> bool {
        let aligned = |bytes: i64| bytes % i64::from(CHUNK_BYTES) == 0;
        let fits = |stride: i64| (0..MAX_STRIDE).contains(&stride) && aligned(stride);
        let size = if operand == 2 { self.output_size } else { self.input_size };
        lines.column_stride == size as i64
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
        let takes = |side: &Side| {
            side.lines().column_stride == self.input_size as i64
                && (self.input_size == 2 || side.is_k_major())
        };
        let fits = (1..MAX_SIDE).contains(&self.k) && self.c.rows.max(self.c.columns) < MAX_SIDE;
        (fits && self.sides.iter().all(takes)).then(|| self.mappable_operands() != [true; 2])
    }

    pub(super) fn plan_maps(&self, params: &mut MatmulParams) {
        [params.a.uses_tma, params.b.uses_tma] = self.mappable_operands().map(u32::from);
        let visits_dead_tiles = matches!(self.rest, Rest::Fill(_));
        params.all_of_k = (self.sides.iter().all(Side::is_dense) && !visits_dead_tiles).into();
        // Two lanes are the fewest that can search for a tile.
        let turns = params.fold.items.div_ceil(params.fold.workers.into());
        params.turns_log2 = turns.next_power_of_two().ilog2().min(4);
        let overwrites_halves = self.output_size == 2 && !self.reads_old();
        params.c.uses_tma = (overwrites_halves && self.is_mappable(2, self.c)).into();
        // C has two bytes an element, so this asks whether it is larger than the cache.
        params.c.streams = (self.matrices * self.c.rows * self.c.columns > L2_BYTES / 2).into();
    }
}

#[test]
fn tma_stores_every_product_with_16_bit_results() -> crate::Result<()> {
    use super::{Problem, Scalars, Settings};
    use crate::plan::{Limits, Operand, Options, Target};
    use crate::types::dtype::DType::*;

    let (layout, limits) = (crate::Layout::row_major([1024; 2])?, Limits::for_target("sm_90")?);
    let by_columns = layout.clone().transpose();
    let operand =
        |name, dtype, layout| Operand { name, dtype, layout, base: None, conjugate: false };
    for (input, output) in [(BF16, BF16), (F8E4M3FN, BF16), (F8E5M2, F16), (F8E4M3FN, F32)] {
        let problem = Problem {
            a: operand("a", input, &layout),
            b: operand("b", input, &by_columns),
            c: operand("c", output, &layout),
            scales: [None, None],
            addend: None,
            settings: Settings::dense(Scalars::new([[1f32.to_bits(); 4], [0; 4]], F32)),
        };
        let launch = problem.plan(&Target::of(&limits), &Options::default())?;
        let (_, params) = launch.parts().next().unwrap();
        // SAFETY: a tiled product's kernel takes these parameters, which `launch` keeps alive.
        let uses_tma = unsafe { (*params.cast::<MatmulParams>()).c.uses_tma };
        assert_eq!(uses_tma != 0, output.size() == 2, "{input} to {output}");
    }
    Ok(())
}

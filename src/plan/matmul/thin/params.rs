//! Turns an arrangement into launches.

use super::Offer;
use crate::kernels::abi::{self, Band, Divisor, ThinBand, ThinParams, ThinSide};
use crate::kernels::matmul::MatmulVariant;
use crate::plan::launch::Geometry;
use crate::plan::matmul::Scalars;
use crate::plan::matmul::extras::Extras;
use crate::plan::matmul::product::{Product, Side};
use crate::plan::matmul::schedule::grows_downward;
use crate::plan::operand::{Matrix, pointer};
use crate::plan::pieces::CHUNK;
use crate::plan::{Launch, Limits, Options, Target};
use crate::types::dtype::DType;
use crate::types::error::Result;
use crate::types::triangle::Rest;
use crate::types::value::Value;

/// Shared memory has this many, of four bytes each.
const BANKS: u32 = 32;

impl Side {
    /// The diagonal that is in its reach but is not stored.
    pub(super) fn unit_diagonal(&self) -> Option<i64> {
        let Self { stored, reach, .. } = self;
        let edges = [reach.lo, reach.hi].into_iter().filter(|_| reach.lo <= reach.hi);
        edges.into_iter().find(|edge| !(stored.lo..=stored.hi).contains(edge))
    }
}

fn band(Band { lo, hi }: Band) -> ThinBand {
    let [begin, end] = [lo, hi + 1].map(|diagonal| diagonal.min(i32::MAX.into()) as i32);
    ThinBand { begin, end }
}

impl Offer {
    /// The rows of a piece's sums, and their columns, which are a whole number of chunks.
    fn partials(&self, product: &Product) -> [u64; 2] {
        let [rows, columns] = self.shape.axes.map(|axis| u64::from(axis.size));
        [rows, columns.next_multiple_of(CHUNK / product.sum_size())]
    }

    pub(super) fn workspace_bytes(&self, product: &Product) -> u64 {
        let [rows, columns] = self.partials(product);
        u64::from(self.pieces) * product.matrices * rows * columns * product.sum_size()
    }

    fn oriented(&self, product: &Product) -> Product {
        let mut product = product.clone();
        if self.shape.transposed {
            product.transpose();
        }
        product
    }

    /// With K whole.
    pub(super) fn launch(&self, product: &Product, geometry: Geometry, limits: &Limits) -> Launch {
        match self.shape.transposed {
            true => self.first_launch(&self.oriented(product), geometry, 0, limits),
            false => self.first_launch(product, geometry, 0, limits),
        }
    }

    /// The first launch is a product whose C is the pieces' sums, at `partials`. The second is the
    /// tiled kernels' own, and takes each matrix to be one tile.
    pub(super) fn split_launches(
        &self,
        product: &Product,
        geometry: Geometry,
        partials: u64,
        target: &Target,
        options: &Options,
    ) -> Result<[Launch; 2]> {
        let (mut product, tile) = (self.oriented(product), self.partials(product));
        let (mut whole, _) = product.params(&geometry, MatmulVariant::Direct, target.limits);
        whole.schedule = abi::Schedule::dense(product.matrices, [1, 1], 0);
        whole.split = abi::Split {
            partials: pointer(partials),
            all_tiles: product.matrices as u32,
            whole_tiles: 0,
            tiles: whole.schedule.matrices,
            pieces: abi::SmallDivisor::new(self.pieces.into()),
        };
        let second = product.plan_reduce(whole, tile, target, options)?;

        // Kernels add narrow integers in 32 bits.
        let size = product.sum_size();
        let sum = if product.dtype.is_integer() && size == 4 {
            DType::I32
        } else {
            product.dtype.sum_type()
        };
        let row_stride = (tile[1] * size) as i64;
        product.c =
            Matrix { address: partials, row_stride, column_stride: size as i64, ..product.c };
        let mut stride = row_stride * tile[0] as i64;
        for axis in &mut product.batch.axes {
            axis.strides[2] = stride;
            stride *= axis.size as i64;
        }
        (product.output, product.output_size) = (sum, size);
        product.scalars = Scalars::new([Value::Int(1).bits(sum).unwrap_or_default(), [0; 4]], sum);
        (product.extras, product.rest, product.real_diagonal) =
            (Extras::default(), Rest::Keep, false);
        Ok([self.first_launch(&product, geometry, stride, target.limits), second])
    }

    fn first_launch(
        &self,
        product: &Product,
        geometry: Geometry,
        piece_stride: i64,
        limits: &Limits,
    ) -> Launch {
        let Self { thin, lanes, shape, .. } = self;
        let access = lanes.access;
        let (mut common, work) = product.params(&geometry, MatmulVariant::Direct, limits);
        let stores_runs = shape.axes[1].widest_store
            >= thin.share[1] / thin.atom.map_or(1, |atom| atom.side) * shape.output_size;
        common.c.vectors = (access.in_runs[1] && stores_runs).into();

        // A tile's elements are numbered along C's lines.
        let (c_strides, size) =
            ([product.c.row_stride, product.c.column_stride], product.output_size as i64);
        let tile = [0, 1].map(|i| shape.axes[i].size.min(lanes.across[i] * thin.share[i]));
        let by_columns = tile[0] > 1 && (tile[1] == 1 || c_strides[0].abs() < c_strides[1].abs());
        let [along, across] = if by_columns { [0, 1] } else { [1, 0] };
        let matrix_strides = common.batch_strides[0];
        let many_axes = product.batch.axes.len() > 1;
        let line_bytes = i64::from(tile[along]) * size;
        let contiguous = (tile[along] == 1 || c_strides[along] == size)
            && (tile[across] == 1 || lanes.tiles[along] == 1 && c_strides[across] == line_bytes)
            && (lanes.group_size == 1 || matrix_strides[2] == line_bytes * i64::from(tile[across]));

        let side = |index: usize| {
            let own = &product.sides[index];
            let step = if access.in_runs[index] {
                1
            } else {
                i64::from(thin.atom.map_or(lanes.across[index], |atom| atom.side))
            };
            ThinSide {
                tiles: Divisor::new(lanes.tiles[index].into()),
                lanes: Divisor::new(lanes.across[index].into()),
                row_step: own.matrix.row_stride.wrapping_mul(step),
                c_step: c_strides[index].wrapping_mul(step),
                size: shape.axes[index].size as i32,
                in_runs: access.in_runs[index].into(),
                loads: access.loads[index],
                slot_step: if index == along { 1 } else { tile[along] },
                stored: band(own.stored),
                reach: band(own.reach),
                unit: own.unit_diagonal().map_or(i32::MIN, |diagonal| diagonal as i32),
                banded: shape.axes[index].banded.into(),
            }
        };
        let banded = shape.axes.map(|axis| axis.banded);
        let params = ThinParams {
            rows: side(0),
            columns: side(1),
            fold: common.fold,
            groups: Divisor::new(lanes.groups.into()),
            group_size: lanes.group_size,
            matrices: shape.matrices,
            k_lanes_log2: lanes.k_log2,
            k_first: access.k_first.into(),
            k_runs: access.k_runs.into(),
            piece_k: self.piece_k,
            banded: (banded != [false; 2]
                || !product.band.covers(product.c.rows, product.c.columns))
            .into(),
            // The longest tiles go first.
            reversed: (0..2).any(|i| banded[i] && grows_downward(&product.sides[i])).into(),
            stores: match () {
                () if access.from_registers => abi::TRIHIP_THIN_FROM_REGISTERS,
                () if !product.extras.are_absent() || many_axes && lanes.group_size > 1 => {
                    abi::TRIHIP_THIN_ANY
                }
                () if contiguous && product.has_plain_output() => abi::TRIHIP_THIN_CONTIGUOUS,
                () => abi::TRIHIP_THIN_STRIDED,
            },
            output_size: size as u32,
            padding: 0,
            c_band: band(product.band),
            swizzle: match access.k_first {
                _ if thin.atom.is_some() => 0,
                true => (BANKS >> lanes.k_log2).max(1),
                false => (lanes.across[0] * lanes.across[1]).next_power_of_two() % BANKS,
            },
            by_columns: by_columns.into(),
            many_axes: many_axes.into(),
            matrix_strides,
            piece_stride,
            line_length: Divisor::new(tile[along].into()),
            lines: Divisor::new(tile[across].into()),
            product: common,
        };
        let mut launch = Launch::new(geometry, *thin, params);
        launch.plan.work = Some(work);
        launch
    }
}

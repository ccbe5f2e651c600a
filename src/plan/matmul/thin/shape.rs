//! What the choice of a thin kernel and of its lanes depends on, worked out once.

use crate::plan::Limits;
use crate::plan::matmul::product::Product;
use crate::types::triangle::Rest;

/// Kernels count rows, columns and matrices in signed 32 bits. This leaves room for a tile past the
/// end.
const MOST: u64 = (1 << 31) - (1 << 13);
/// With no side this short, and more outputs than `FEW_OUTPUTS`, a tiled kernel always wins.
const SHORT_SIDE: u64 = 64;
const FEW_OUTPUTS: u64 = 1 << 19;

/// The rows of C and of A, or its columns and those of B.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub size: u32,
    pub k_major: bool,
    pub banded: bool,
    /// The most bytes that one load can take along the operand's lines. Zero if they have gaps.
    pub widest_load: u32,
    /// The same for a store along this axis of C.
    pub widest_store: u32,
    /// The bytes from one of the operand's lines to the next.
    pub pitch: f32,
}

/// Kernels have more columns than rows, so they take either the product or its transpose.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub axes: [Axis; 2],
    pub transposed: bool,
    pub k: u32,
    /// The k that an element of C sums over: typically, and at most.
    pub depths: [u32; 2],
    pub matrices: u32,
    pub input_size: u32,
    pub output_size: u32,
    pub has_unit_diagonal: bool,
    pub has_extras: bool,
    /// C is not dense.
    pub banded: bool,
    /// Its dead part is filled, or mirrored.
    pub fills: bool,
    pub mirrors: bool,
    /// A thread that has whole sums can store them itself.
    pub may_store_from_registers: bool,
    /// The least that must pass to and from memory.
    pub bytes: f32,
    pub units: u32,
}

impl Product {
    /// Whether every element of C is simply alpha times its sum, plus beta times its old value.
    pub(super) fn has_plain_output(&self) -> bool {
        self.band.covers(self.c.rows, self.c.columns)
            && self.extras.are_absent()
            && !self.real_diagonal
            && !self.rest.mirrors()
    }

    /// Whether the thin kernels can take it, and might win. Most large products leave here.
    #[inline]
    pub(in crate::plan::matmul) fn is_thin(&self) -> bool {
        let (m, n) = (self.c.rows, self.c.columns);
        (m.min(n).min(self.k) <= SHORT_SIDE || m * n * self.matrices <= FEW_OUTPUTS)
            && m.max(n).max(self.matrices) <= MOST
            && self.sides.iter().all(|side| i32::try_from(side.matrix.column_stride).is_ok())
    }
}

impl Shape {
    /// Of a product that [`is_thin`](Product::is_thin).
    pub(super) fn of(product: &Product, limits: &Limits) -> Self {
        let Product { c, batch, input_size, output_size, .. } = product;
        let widest = |operand, address, [along, across]: [i64; 2], size: u64| match () {
            () if along != size as i64 => 0,
            () if limits.takes_chunks_at(1) => 16,
            () => 1 << batch.address_bits(operand, address, across).trailing_zeros().min(4),
        };
        let axis = |index: usize, c_strides| {
            let (side, lines) = (&product.sides[index], product.sides[index].lines());
            let strides = [lines.column_stride, lines.row_stride];
            Axis {
                size: side.matrix.rows as u32,
                k_major: side.is_k_major(),
                banded: !side.is_dense(),
                widest_load: widest(index, lines.address, strides, *input_size),
                widest_store: widest(2, c.address, c_strides, *output_size),
                pitch: lines.row_stride.abs() as f32,
            }
        };
        let axes =
            [axis(0, [c.row_stride, c.column_stride]), axis(1, [c.column_stride, c.row_stride])];
        let has_band = axes.iter().any(|axis| axis.banded);
        let depths = if has_band { product.work([1; 3]).depths() } else { [product.k; 2] };
        let depths = depths.map(|depth| depth as u32);

        let read = |index: usize| {
            let own = batch.axes.iter().filter(|axis| axis.strides[index] != 0);
            let k = if axes[index].banded { depths[0] } else { product.k as u32 };
            own.map(|axis| axis.size as u32 as f32).product::<f32>()
                * axes[index].size as f32
                * k as f32
        };
        let banded = !product.band.covers(c.rows, c.columns);
        let outputs = (c.rows * c.columns * product.matrices) as i64 as f32;
        let passes = if product.scalars.beta_is_zero { 1.0 } else { 2.0 };
        let written =
            outputs * passes * if banded && product.rest == Rest::Keep { 0.5 } else { 1.0 };
        // See `UsualOutput` in from_registers.hpp.
        let usual_size = if *input_size == 2 { 2 } else { product.sum_size() };
        let (input_size, output_size) = (*input_size as u32, *output_size as u32);
        Self {
            axes,
            transposed: false,
            k: product.k as u32,
            depths,
            matrices: product.matrices as u32,
            input_size,
            output_size,
            has_unit_diagonal: has_band
                && product.sides.iter().any(|side| side.unit_diagonal().is_some()),
            has_extras: !product.extras.are_absent(),
            banded,
            fills: banded && matches!(product.rest, Rest::Fill(_)),
            mirrors: banded && product.rest.mirrors(),
            may_store_from_registers: product.has_plain_output()
                && product.output_size == usual_size,
            bytes: (read(0) + read(1)) * input_size as f32 + written * output_size as f32,
            units: limits.units,
        }
    }

    pub(super) fn transposed(&self) -> Self {
        Self { axes: [self.axes[1], self.axes[0]], transposed: !self.transposed, ..*self }
    }

    /// The elements that one load takes, where a thread has `count` along the axis: `run_length` in
    /// thread_fragment.hpp.
    pub(super) fn run(&self, count: u32) -> u32 {
        if self.input_size <= 4 { count.min(16 >> self.input_size.ilog2()) } else { 1 }
    }
}

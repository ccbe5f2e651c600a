//! Strided matrices and packed triangles as the lines that hip/copy walks.

use crate::kernels::abi::{Band, Lines};
use crate::plan::band::ramp;
use crate::plan::operand::Matrix;

#[derive(Clone, Copy)]
pub(in crate::plan) struct Storage {
    pub(super) lines: Lines,
    pub(super) by_columns: bool,
    pub(super) conjugate: bool,
    /// The address of the first element that it holds.
    pub(super) start: u64,
    /// For a packed triangle: the band of `at - line` that it holds.
    pub(super) held: Option<Band>,
}

impl Storage {
    pub(in crate::plan) fn strided(matrix: Matrix) -> Self {
        let by_columns = !matrix.is_by_rows();
        let Matrix { address, columns, row_stride, column_stride, conjugate, .. } =
            if by_columns { matrix.transposed() } else { matrix };
        let lines = Lines {
            address,
            line_stride: row_stride,
            element_stride: column_stride,
            width: columns as i64,
            ..Default::default()
        };
        Self { lines, by_columns, conjugate, start: address, held: None }
    }

    /// The triangle `band` of a matrix of `size`, held in the one row of `vector`.
    pub(super) fn packed(vector: Matrix, band: Band, size: [u64; 2], by_columns: bool) -> Self {
        let (band, [count, width]) =
            if by_columns { (band.transposed(), [size[1], size[0]]) } else { (band, size) };
        let stride = vector.column_stride;
        // Lines that start at element 0 follow the ramp. The others are whole lines less the ramp.
        let (line_stride, growth, shift, before) = if band.lo <= -(count as i64) {
            (0, stride, band.hi + 1, ramp(band.hi + 1, width))
        } else {
            (stride.wrapping_mul(width as i64), -stride, band.lo + 1, ramp(band.lo, width))
        };
        let lines = Lines {
            address: vector.address.wrapping_sub((before as u64).wrapping_mul(growth as u64)),
            line_stride,
            element_stride: stride,
            growth,
            shift,
            width: width as i64,
        };
        Self {
            lines,
            by_columns,
            conjugate: vector.conjugate,
            start: vector.address,
            held: Some(band),
        }
    }

    pub(super) fn transposed(self) -> Self {
        Self { by_columns: !self.by_columns, ..self }
    }
}

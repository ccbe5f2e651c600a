//! A product's row and column scales.

use super::{Problem, format_of};
use crate::kernels::abi::{MatmulScale, TRIHIP_MAX_BATCH_AXES};
use crate::plan::Operand;
use crate::plan::batch::{Axis, Batch, Batched};
use crate::plan::operand::{Matrix, pointer};
use crate::types::dtype::DType;
use crate::types::error::Result;

/// Of the rows, and of the columns.
#[derive(Clone, Copy, Default)]
pub(super) struct Scales {
    /// Each is a matrix of one row.
    vectors: [Option<(Matrix, DType)>; 2],
    /// On the product's batch axes.
    pub batch_strides: [[i64; 2]; TRIHIP_MAX_BATCH_AXES as usize],
}

impl Scales {
    pub(super) fn are_absent(&self) -> bool {
        self.vectors.iter().all(Option::is_none)
    }

    pub(super) fn transpose(&mut self) {
        self.vectors.swap(0, 1);
        self.batch_strides.iter_mut().for_each(|strides| strides.swap(0, 1));
    }

    /// Whether C's matrices along the first batch axis can be taken as one, whose rows are those of
    /// each in turn. If so, takes that axis into the rows.
    pub(super) fn stack_rows(&mut self, rows: u64) -> bool {
        let [between_rows, between_columns] = self.batch_strides[0];
        let stride = self.vectors[0].map_or(0, |(vector, _)| vector.column_stride);
        let continues = rows == 1 || stride.checked_mul(rows as i64) == Some(between_rows);
        if !continues || between_columns != 0 {
            return false;
        }
        if let (1, Some((vector, _))) = (rows, &mut self.vectors[0]) {
            vector.column_stride = between_rows;
        }
        self.batch_strides.rotate_left(1);
        true
    }

    pub(super) fn params(&self) -> [MatmulScale; 2] {
        let params = |(vector, dtype): (Matrix, _)| MatmulScale {
            data: pointer(vector.address),
            stride: vector.column_stride,
            conjugate: vector.conjugate.into(),
            format: format_of(dtype),
        };
        self.vectors.map(|scale| scale.map(params).unwrap_or_default())
    }
}

impl Problem<'_> {
    /// Checks the scales, and finds the batch axes of all the operands. Those merge only where every
    /// operand allows it.
    pub(super) fn batch_and_scales(
        &self,
        [a, b, c]: [Batched; 3],
        output: Matrix,
    ) -> Result<(Batch<3>, Scales)> {
        let mut scales = Scales::default();
        if self.scales.iter().all(Option::is_none) {
            return Ok((Batch::new([a, b, c])?, scales));
        }
        // An absent scale stands in as C, which keeps no axes from merging.
        let mut operands = [a, b, c, c, c];
        let sides = [(output.rows, "rows"), (output.columns, "columns")];
        for (index, (scale, side)) in self.scales.iter().zip(sides).enumerate() {
            let Some(scale) = scale else { continue };
            scales.vectors[index] = Some((self.check_scale(scale, side)?, scale.dtype));
            operands[2 + index] = (scale, scale.layout.shape().len().min(1));
        }
        let mut batch = Batch::default();
        for (axis, own) in Batch::new(operands)?.axes.iter().zip(&mut scales.batch_strides) {
            let [a, b, rows, columns, c] = axis.strides;
            *own = [(0, rows), (1, columns)]
                .map(|(i, stride)| scales.vectors[i].map_or(0, |_| stride));
            batch.axes.push(Axis { size: axis.size, strides: [a, b, c] });
        }
        Ok((batch, scales))
    }

    fn check_scale(&self, scale: &Operand, (length, side): (u64, &str)) -> Result<Matrix> {
        let input = self.a.dtype;
        scale.check_type_among(input.output_types(), format_args!("a product of {input}"))?;
        let vector = scale.matrix_with([false, !scale.layout.shape().is_empty()])?;
        if ![1, length].contains(&vector.columns) {
            let rule = format!("its last axis must be 1 or {length}, as the product has {side}");
            return Err(scale.shape_error(rule));
        }
        self.c.check_apart_from(scale)?;
        Ok(vector)
    }
}

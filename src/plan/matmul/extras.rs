//! What a product reads besides A, B and C: its row and column scales, and its addend.

use super::product::Product;
use super::{Problem, format_of};
use crate::kernels::abi::{MatmulAddend, MatmulScale, TRIHIP_MAX_BATCH_AXES};
use crate::plan::Operand;
use crate::plan::batch::{Axis, Batch, Batched};
use crate::plan::operand::{Matrix, pointer};
use crate::types::dtype::DType;
use crate::types::error::Result;

const AXES: usize = TRIHIP_MAX_BATCH_AXES as usize;

#[derive(Clone, Copy, Default)]
pub(super) struct Extras {
    /// Of the rows, and of the columns. Each is a matrix of one row.
    pub scales: [Option<(Matrix, DType)>; 2],
    pub addend: Option<Matrix>,
    /// Of those three, on the product's batch axes.
    batch_strides: [[i64; 3]; AXES],
}

impl Extras {
    pub(super) fn are_absent(&self) -> bool {
        self.scales.iter().all(Option::is_none) && self.addend.is_none()
    }

    pub(super) fn transpose(&mut self) {
        self.scales.swap(0, 1);
        self.addend = self.addend.map(Matrix::transposed);
        self.batch_strides.iter_mut().for_each(|strides| strides.swap(0, 1));
    }

    /// Whether C's matrices along the first batch axis can be taken as one, whose rows are those of
    /// each in turn. If so, takes that axis into the rows.
    pub(super) fn stack_rows(&mut self, rows: u64) -> bool {
        let [row_scales, column_scales, addends] = self.batch_strides[0];
        let continues = |stride: Option<i64>, between| {
            rows == 1 || stride.is_none_or(|own| own.checked_mul(rows as i64) == Some(between))
        };
        if !continues(self.scales[0].map(|(vector, _)| vector.column_stride), row_scales)
            || !continues(self.addend.map(|addend| addend.row_stride), addends)
            || column_scales != 0
        {
            return false;
        }
        if rows == 1 {
            self.scales[0].iter_mut().for_each(|(vector, _)| vector.column_stride = row_scales);
            self.addend.iter_mut().for_each(|addend| addend.row_stride = addends);
        }
        self.batch_strides.rotate_left(1);
        true
    }

    pub(super) fn scale_params(&self) -> ([MatmulScale; 2], [[i64; 2]; AXES]) {
        let params = |(vector, dtype): (Matrix, _)| MatmulScale {
            data: pointer(vector.address),
            stride: vector.column_stride,
            conjugate: vector.conjugate.into(),
            format: format_of(dtype),
        };
        (
            self.scales.map(|scale| scale.map(params).unwrap_or_default()),
            self.batch_strides.map(|[rows, columns, _]| [rows, columns]),
        )
    }
}

impl Product {
    pub(super) fn addend_params(&self) -> MatmulAddend {
        /// Four 16-bit elements.
        const RUN_BYTES: i64 = 8;
        let Some(addend) = self.extras.addend else { return MatmulAddend::default() };
        let batch_strides = self.extras.batch_strides.map(|[.., own]| [own]);
        let lines = [addend.address as i64, addend.row_stride, self.c.columns as i64 * 2];
        let aligned =
            lines.iter().chain(batch_strides.as_flattened()).all(|at| at % RUN_BYTES == 0);
        MatmulAddend {
            data: pointer(addend.address),
            row_stride: addend.row_stride,
            column_stride: addend.column_stride,
            alpha: self.alpha(),
            beta: self.scalars.beta,
            conjugate: addend.conjugate.into(),
            in_runs: (addend.column_stride == 2 && aligned).into(),
            batch_strides,
        }
    }
}

impl Problem<'_> {
    /// Checks the extras, and finds the batch axes of all the operands. Those merge only where every
    /// operand allows it. `has` says whether C has an axis of rows, and one of columns.
    pub(super) fn batch_and_extras(
        &self,
        [a, b, c]: [Batched; 3],
        output: Matrix,
        has: [bool; 2],
    ) -> Result<(Batch<3>, Extras)> {
        let mut extras = Extras::default();
        if self.scales.iter().all(Option::is_none) && self.addend.is_none() {
            return Ok((Batch::new([a, b, c])?, extras));
        }
        // One that is absent stands in as C, which keeps no axes from merging.
        let mut operands = [a, b, c, c, c, c];
        let sides = [(output.rows, "rows"), (output.columns, "columns")];
        for (index, (scale, side)) in self.scales.iter().zip(sides).enumerate() {
            let Some(scale) = scale else { continue };
            extras.scales[index] = Some((self.check_scale(scale, side)?, scale.dtype));
            operands[2 + index] = (scale, scale.layout.shape().len().min(1));
        }
        let (layout, broadcast);
        if let Some(addend) = &self.addend {
            addend.check_type_of(&self.c)?;
            let shape = self.c.layout.shape();
            let refusal = |_| addend.shape_error(format!("it must broadcast to c's, {shape:?}"));
            layout = addend.layout.clone().broadcast_to(shape).map_err(refusal)?;
            broadcast = Operand { layout: &layout, ..*addend };
            // C as its own addend is a plain beta.
            if !self.c.is_same_as(&broadcast) {
                self.c.check_apart_from(addend)?;
                if !self.settings.scalars.beta_is_zero {
                    extras.addend = Some(broadcast.matrix_with(has)?);
                    operands[4] = (&broadcast, c.1);
                }
            }
        }
        let present =
            [extras.scales[0].is_some(), extras.scales[1].is_some(), extras.addend.is_some()];
        let mut batch = Batch::default();
        for (axis, own) in Batch::new(operands)?.axes.iter().zip(&mut extras.batch_strides) {
            let [a, b, others @ .., c] = axis.strides;
            *own = std::array::from_fn(|i| if present[i] { others[i] } else { 0 });
            batch.axes.push(Axis { size: axis.size, strides: [a, b, c] });
        }
        Ok((batch, extras))
    }

    fn check_scale(&self, scale: &Operand, (length, side): (u64, &str)) -> Result<Matrix> {
        let input = self.a.dtype;
        scale.check_type_among(input.output_types(), format_args!("a product of {input}"))?;
        let vector = scale.matrix_with([false, !scale.layout.shape().is_empty()])?;
        if ![1, length].contains(&vector.columns) {
            let lengths = if length == 1 { "1".to_owned() } else { format!("1 or {length}") };
            let rule = format!("its last axis must be {lengths}, as the product has {side}");
            return Err(scale.shape_error(rule));
        }
        self.c.check_apart_from(scale)?;
        Ok(vector)
    }
}

//! Checks a product's operands, and puts them in the form that kernels take.

use super::extras::Extras;
use super::{Problem, Scalars, Settings};
use crate::kernels::abi::Band;
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};

use crate::plan::batch::{Axis, Batch};
use crate::plan::operand::Matrix;
use crate::types::triangle::{EVERY_DIAGONAL, Rest, Triangle};

/// Kernels count k in 32 bits.
const MAX_K: u64 = i32::MAX as u64;

/// A as M x K, or B transposed, as N x K.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub matrix: Matrix,
    pub stored: Band,
    pub reach: Band,
}

/// C's rows are its longer stride here: a column-major C has had the whole product transposed.
#[derive(Clone)]
pub(in crate::plan) struct Product {
    pub(super) sides: [Side; 2],
    /// Whether it has been transposed, so that the first side is the caller's B.
    pub(super) swapped: bool,
    pub(super) c: Matrix,
    pub(super) band: Band,
    /// Zero when A and B do not matter.
    pub(super) k: u64,
    pub(super) batch: Batch<3>,
    pub(super) matrices: u64,
    /// Of A and B.
    pub(super) dtype: DType,
    pub(super) output: DType,
    pub(super) input_size: u64,
    pub(super) output_size: u64,
    pub(super) scalars: Scalars,
    pub(super) extras: Extras,
    pub(super) rest: Rest<[u32; 4]>,
    pub(super) real_diagonal: bool,
    pub(super) may_alias: bool,
}

impl Side {
    fn new(matrix: Matrix, part: Option<Triangle>, band: [i64; 2]) -> Self {
        let (rows, columns) = (matrix.rows, matrix.columns);
        Self {
            matrix,
            stored: Band::stored(part, rows, columns).within(band),
            reach: Band::of(part, rows, columns).within(band),
        }
    }

    fn transposed(self) -> Self {
        let Self { matrix, stored, reach } = self;
        Self { matrix: matrix.transposed(), stored: stored.transposed(), reach: reach.transposed() }
    }

    pub(super) fn is_dense(&self) -> bool {
        self.stored.covers(self.matrix.rows, self.matrix.columns)
    }

    /// The edges of its band that cross it: one for a triangle.
    pub(super) fn edges(&self) -> u8 {
        let Matrix { rows, columns, .. } = self.matrix;
        u8::from(self.stored.lo > 1 - rows as i64) + u8::from(self.stored.hi < columns as i64 - 1)
    }

    /// Whether k, not the row, is the axis to load along.
    pub(super) fn is_k_major(&self) -> bool {
        self.matrix.is_by_rows()
    }

    /// The matrix, turned so that its rows lie along that axis.
    pub(super) fn lines(&self) -> Matrix {
        if self.is_k_major() { self.matrix } else { self.matrix.transposed() }
    }
}

impl Problem<'_> {
    fn check_shapes(&self, [a, b, c]: [Matrix; 3]) -> Result<()> {
        if b.rows != a.columns {
            let rule = format!("it must have {} rows, as a has columns", a.columns);
            return Err(self.b.shape_error(rule));
        }

        if (c.rows, c.columns) != (a.rows, b.columns) {
            let rule = format!("the product has {} rows and {} columns", a.rows, b.columns);
            return Err(self.c.shape_error(rule));
        }
        if a.columns > MAX_K {
            let what = "K, the number of columns of a".to_owned();
            return Err(Error::TooLarge { what, value: a.columns.into(), limit: MAX_K });
        }
        Ok(())
    }

    fn check_output_part(&self, c: Matrix) -> Result<()> {
        let refuse = |name, value: String, rule: &str| {
            Err(Error::Argument { name, value, rule: rule.to_owned() })
        };
        let Settings { out_part, bands: [.., band], rest, .. } = self.settings;
        let [lowest, highest] = out_part.map_or(EVERY_DIAGONAL, Triangle::diagonals);
        let live = [lowest.max(band[0]), highest.min(band[1])];
        let is_half = matches!(live, [i64::MIN, 0] | [0, i64::MAX]);
        match out_part {
            None if rest != Rest::Keep && band == EVERY_DIAGONAL => {
                refuse("out_part", "not set".into(), "filling or mirroring the rest needs one")
            }
            Some(part) if part.unit => {
                refuse("out_part", part.to_string(), "only a and b can have a unit diagonal")
            }
            Some(part) if rest.mirrors() && !is_half && band == EVERY_DIAGONAL => {
                refuse("out_part", part.to_string(), "mirroring needs the main diagonal")
            }
            _ if rest.mirrors() && !is_half => refuse(
                "out_band",
                format!("the diagonals {} to {}", band[0], band[1]),
                "mirroring needs a whole triangle, up to the main diagonal",
            ),
            _ if rest.mirrors() && c.rows != c.columns => {
                Err(self.c.shape_error("mirroring needs a square"))
            }
            _ => Ok(()),
        }
    }

    /// `None` if there is nothing to write.
    pub(super) fn product(&self) -> Result<Option<Product>> {
        let [has_rows, has_columns] = [&self.a, &self.b].map(|input| input.own_axes() == 2);
        let matrices = [
            self.a.matrix_with([has_rows, true])?,
            self.b.matrix_with([true, has_columns])?,
            self.c.matrix_with([has_rows, has_columns])?,
        ];
        self.check_shapes(matrices)?;
        self.check_output_part(matrices[2])?;
        let [a, b] = [&self.a, &self.b].map(|input| (input, input.own_axes()));
        let (operands, has) = ([a, b, (&self.c, a.1 + b.1 - 2)], [has_rows, has_columns]);
        let (batch, extras) = self.batch_and_extras(operands, matrices[2], has)?;
        self.c.placed().check_distinct_elements()?;
        self.c.check_apart_from(&self.a)?;
        self.c.check_apart_from(&self.b)?;
        if self.c.layout.is_empty() {
            return Ok(None);
        }
        Ok(Product::with_extras(
            matrices,
            batch,
            extras,
            [self.a.dtype, self.c.dtype],
            &self.settings,
        ))
    }
}

impl Product {
    /// `None` if C, which is not empty, stays as it is. The types are of the inputs and the output.
    pub(in crate::plan) fn new(
        matrices: [Matrix; 3],
        batch: Batch<3>,
        dtypes: [DType; 2],
        settings: &Settings,
    ) -> Option<Self> {
        Self::with_extras(matrices, batch, Extras::default(), dtypes, settings)
    }

    fn with_extras(
        [a, b, c]: [Matrix; 3],
        batch: Batch<3>,
        extras: Extras,
        [dtype, output]: [DType; 2],
        settings: &Settings,
    ) -> Option<Self> {
        let Settings { scalars, a_part, b_part, out_part, bands, rest, .. } = *settings;
        let k = if scalars.alpha_is_zero { 0 } else { a.columns };
        let band = Band::of(out_part, c.rows, c.columns).within(bands[2]);
        let real_diagonal =
            dtype.is_complex() && (settings.real_diagonal || rest == Rest::Hermitian);
        let kept = k == 0 && scalars.beta_is_one && !real_diagonal && extras.addend.is_none();
        if (kept || band.misses(c.rows, c.columns)) && rest == Rest::Keep {
            return None;
        }
        let mut product = Self {
            sides: [Side::new(a, a_part, bands[0]), Side::new(b, b_part, bands[1]).transposed()],
            swapped: false,
            c,
            band,
            k,
            batch,
            matrices: 1,
            dtype,
            output,
            input_size: dtype.size() as u64,
            output_size: output.size() as u64,
            scalars,
            extras,
            rest,
            real_diagonal,
            may_alias: settings.may_alias,
        };
        if k == 0 {
            // With nothing to sum they are not read, so that one which is not finite does no harm.
            product.extras.scales = [None; 2];
        }
        if c.row_stride != 0 && c.row_stride.abs() < c.column_stride.abs() {
            product.transpose();
        }
        if out_part.is_none()
            && bands[2] == EVERY_DIAGONAL
            && !real_diagonal
            && product.sides[0].is_dense()
        {
            product.stack_rows();
        }
        product.matrices = product.batch.matrices();
        Some(product)
    }

    /// The same work, as C' = B' A'.
    pub(super) fn transpose(&mut self) {
        self.sides.swap(0, 1);
        self.swapped ^= true;
        self.extras.transpose();
        self.batch = std::mem::take(&mut self.batch).reassigned([1, 0, 2]);
        (self.c, self.band) = (self.c.transposed(), self.band.transposed());
    }

    /// Matrices of A that share one B, and follow one another, are one tall matrix: fuller tiles.
    fn stack_rows(&mut self) {
        let Some(&first) = self.batch.axes.first() else { return };
        let a = &mut self.sides[0];
        let rows = Axis { size: self.c.rows, strides: [a.matrix.row_stride, 0, self.c.row_stride] };
        let single = rows.size == 1 && first.strides[1] == 0;
        if (single || rows.continues_as(&first))
            && (self.extras.are_absent() || self.extras.stack_rows(rows.size))
        {
            if single {
                [a.matrix.row_stride, _, self.c.row_stride] = first.strides;
            }
            self.c.rows *= first.size;
            *a = Side::new(Matrix { rows: self.c.rows, ..a.matrix }, None, EVERY_DIAGONAL);
            self.band = Band::of(None, self.c.rows, self.c.columns);
            self.batch.axes.remove(0);
        }
    }
}

//! Checks a product's operands, and puts them in the form that kernels take.

use smallvec::SmallVec;

use super::Problem;
use crate::abi::{Band, TRIHIP_MAX_BATCH_AXES};
use crate::error::{Error, Result};
use crate::plan::operand::{Matrix, too_many_batch_axes};
use crate::triangle::{Rest, Triangle};

/// Steps of k are counted in 32 bits.
const MAX_K: u64 = i32::MAX as u64;

/// A as M x K, or B transposed, as N x K.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub matrix: Matrix,
    pub stored: Band,
    pub reach: Band,
}

/// The strides, in bytes, are A's, B's and C's.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub size: u64,
    pub strides: [i64; 3],
}

/// C's rows are its longer stride here: a column-major C has had the whole product transposed.
pub(super) struct Product {
    pub sides: [Side; 2],
    pub c: Matrix,
    pub band: Band,
    /// Zero when A and B do not matter.
    pub k: u64,
    pub batch: SmallVec<[Batch; TRIHIP_MAX_BATCH_AXES as usize]>,
    pub matrices: u64,
    pub input_size: u64,
    /// C is 16-bit, and its old value is not read.
    pub overwrites_halves: bool,
    pub rest: Rest<[u32; 4]>,
}

impl Side {
    fn new(matrix: Matrix, part: Option<Triangle>) -> Self {
        let (rows, columns) = (matrix.rows, matrix.columns);
        Self {
            matrix,
            stored: Band::stored(part, rows, columns),
            reach: Band::of(part, rows, columns),
        }
    }

    fn transposed(self) -> Self {
        let Self { matrix, stored, reach } = self;
        Self { matrix: matrix.transposed(), stored: stored.transposed(), reach: reach.transposed() }
    }

    pub(super) fn is_dense(&self) -> bool {
        self.stored.covers(self.matrix.rows, self.matrix.columns)
    }

    /// Whether k, not the row, is the axis to load along.
    pub(super) fn is_k_major(&self) -> bool {
        let Matrix { row_stride, column_stride, .. } = self.matrix;
        row_stride == 0 || column_stride != 0 && column_stride.abs() <= row_stride.abs()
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
        let rank = self.c.layout.shape().len();
        if (c.rows, c.columns) != (a.rows, b.columns) {
            let rule = format!("the product has {} rows and {} columns", a.rows, b.columns);
            return Err(self.c.shape_error(rule));
        }
        for input in [&self.a, &self.b] {
            let own = input.layout.shape().len();
            let fits =
                |back| [1, self.c.axis_from_end(back).0].contains(&input.axis_from_end(back).0);
            if own > rank || !(2..own).all(fits) {
                let batch = &self.c.layout.shape()[..rank - 2];
                return Err(
                    input.shape_error(format!("its batch axes must broadcast to c's, {batch:?}"))
                );
            }
        }
        if a.columns > MAX_K {
            let what = "K, the number of columns of a".to_owned();
            return Err(Error::TooLarge { what, value: a.columns.into(), limit: MAX_K });
        }
        Ok(())
    }

    fn check_output_part(&self, c: Matrix) -> Result<()> {
        let refuse = |value: String, rule: &str| {
            Err(Error::Argument { name: "out_part", value, rule: rule.to_owned() })
        };
        match (self.out_part, self.rest) {
            (None, Rest::Keep) => Ok(()),
            (None, _) => refuse("not set".into(), "filling or mirroring the rest needs one"),
            (Some(part), _) if part.unit => {
                refuse(part.to_string(), "only a and b can have a unit diagonal")
            }
            (Some(part), Rest::Mirror) if part.diagonal != 0 => {
                refuse(part.to_string(), "mirroring needs the main diagonal")
            }
            (_, Rest::Mirror) if c.rows != c.columns => {
                Err(self.c.shape_error("mirroring needs a square"))
            }
            _ => Ok(()),
        }
    }

    /// `None` if there is nothing to write.
    pub(super) fn product(&self) -> Result<Option<Product>> {
        let [a, b, c] = [self.a.matrix()?, self.b.matrix()?, self.c.matrix()?];
        self.check_shapes([a, b, c])?;
        self.check_output_part(c)?;
        self.c.placed().check_distinct_elements()?;
        self.c.check_apart_from(&self.a)?;
        self.c.check_apart_from(&self.b)?;

        let k = if self.scalars.alpha_is_zero { 0 } else { a.columns };
        let band = Band::of(self.out_part, c.rows, c.columns);
        let unchanged = band.misses(c.rows, c.columns) || k == 0 && self.scalars.beta_is_one;
        if self.c.layout.is_empty() || unchanged && self.rest == Rest::Keep {
            return Ok(None);
        }
        let operands = [&self.a, &self.b, &self.c];
        let axis = |back| Batch {
            size: self.c.axis_from_end(back).0,
            strides: operands.map(|operand| operand.axis_from_end(back).1),
        };
        let mut product = Product {
            sides: [Side::new(a, self.a_part), Side::new(b, self.b_part).transposed()],
            c,
            band,
            k,
            batch: (2..self.c.layout.shape().len())
                .map(axis)
                .filter(|axis| axis.size > 1)
                .collect(),
            matrices: 1,
            input_size: self.a.dtype.size() as u64,
            overwrites_halves: self.c.dtype.size() == 2 && self.scalars.beta_is_zero,
            rest: self.rest,
        };
        product.simplify(self.out_part.is_none());
        match product.batch.len() {
            rank if rank > TRIHIP_MAX_BATCH_AXES as usize => {
                Err(too_many_batch_axes(&self.c, rank))
            }
            _ => Ok(Some(product)),
        }
    }
}

impl Batch {
    fn continues_as(&self, outer: &Batch) -> bool {
        let run = self.strides.map(|stride| stride.checked_mul(self.size as i64));
        run == outer.strides.map(Some)
    }
}

impl Product {
    fn simplify(&mut self, whole_output: bool) {
        if self.c.row_stride != 0 && self.c.row_stride.abs() < self.c.column_stride.abs() {
            self.sides.swap(0, 1);
            self.batch.iter_mut().for_each(|axis| axis.strides.swap(0, 1));
            (self.c, self.band) = (self.c.transposed(), self.band.transposed());
        }
        self.batch.sort_unstable_by_key(|axis| axis.strides[2].abs());
        self.batch.dedup_by(|outer, inner| {
            let merges = inner.continues_as(outer);
            if merges {
                inner.size *= outer.size;
            }
            merges
        });
        if whole_output && self.sides[0].is_dense() {
            self.stack_rows();
        }
        self.matrices = self.batch.iter().map(|axis| axis.size).product();
    }

    /// Matrices of A that share one B, and follow one another, are one tall matrix: fuller tiles.
    fn stack_rows(&mut self) {
        let Some(&first) = self.batch.first() else { return };
        let a = &mut self.sides[0];
        let rows =
            Batch { size: self.c.rows, strides: [a.matrix.row_stride, 0, self.c.row_stride] };
        let single = rows.size == 1 && first.strides[1] == 0;
        if single || rows.continues_as(&first) {
            if single {
                [a.matrix.row_stride, _, self.c.row_stride] = first.strides;
            }
            self.c.rows *= first.size;
            *a = Side::new(Matrix { rows: self.c.rows, ..a.matrix }, None);
            self.band = Band::of(None, self.c.rows, self.c.columns);
            self.batch.remove(0);
        }
    }
}

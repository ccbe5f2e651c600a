//! An operand as the planner sees it.

use std::fmt::Display;
use std::ops::Range;

use crate::types::dtype::DType;
use crate::types::error::{Error, Result};
use crate::types::layout::Layout;
use crate::types::layout::overlap::Placed;

#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub name: &'static str,
    pub dtype: DType,
    pub layout: &'a Layout,
    /// The address of its buffer. A placeholder has none: it is aligned, and overlaps nothing.
    pub base: Option<usize>,
    pub conjugate: bool,
}

/// The last two axes of an operand, with strides in bytes. An axis of size one has stride zero.
#[derive(Clone, Copy)]
pub(super) struct Matrix {
    pub address: u64,
    pub rows: u64,
    pub columns: u64,
    pub row_stride: i64,
    pub column_stride: i64,
    pub conjugate: bool,
}

impl Operand<'_> {
    pub(crate) fn placed(&self) -> Placed<'_> {
        let (base, element_size) = (self.base.unwrap_or(0), self.dtype.size());
        Placed { name: self.name, base, element_size, layout: self.layout }
    }

    pub(crate) fn check_apart_from(&self, input: &Operand) -> Result<()> {
        match (self.base, input.base) {
            (Some(_), Some(_)) => self.placed().check_apart_from(&input.placed()),
            _ => Ok(()),
        }
    }

    /// Whether an input is this very output, element for element, so that the work is in place.
    pub(super) fn is_same_as(&self, input: &Operand) -> bool {
        let alike = |back| input.axis_from_end(back) == self.axis_from_end(back);
        let placed_alike =
            || input.address() == self.address() && (0..self.layout.shape().len()).all(alike);
        std::ptr::eq(self, input) || input.base.is_some() && !input.conjugate && placed_alike()
    }

    fn address(&self) -> u64 {
        let offset = (self.layout.offset() * self.dtype.size()) as u64;
        (self.base.unwrap_or(0) as u64).wrapping_add(offset)
    }

    /// Of its first byte, and of the one after its last.
    pub(super) fn addresses(&self) -> [u64; 2] {
        let (low, high) = self.layout.extent().unwrap_or((0, -1));
        let (base, size) = (self.base.unwrap_or(0) as u64, self.dtype.size() as i64);
        [low, high + 1].map(|position| base.wrapping_add_signed(position * size))
    }

    pub(super) fn check_type_among(&self, types: &[DType], user: impl Display) -> Result<()> {
        if types.contains(&self.dtype) {
            return Ok(());
        }
        let names: Vec<_> = types.iter().map(|dtype| dtype.name()).collect();
        let rule = format!("for {user} it must be {}", names.join(" or "));
        Err(Error::DType { operand: self.name, dtype: self.dtype, rule })
    }

    pub(super) fn check_type_of(&self, other: &Operand) -> Result<()> {
        if self.dtype == other.dtype {
            return Ok(());
        }
        let rule = format!("{} has type {}, and the two must be the same", other.name, other.dtype);
        Err(Error::DType { operand: self.name, dtype: self.dtype, rule })
    }

    pub(super) fn shape_error(&self, rule: impl Into<String>) -> Error {
        Error::shape(self.name, self.layout.shape(), rule)
    }

    /// The size and the stride in bytes of an axis counted from the last. Missing ones broadcast.
    #[inline]
    pub(super) fn axis_from_end(&self, back: usize) -> (u64, i64) {
        let (shape, strides) = (self.layout.shape(), self.layout.strides());
        match shape.len().checked_sub(back + 1) {
            Some(axis) if shape[axis] != 1 => {
                (shape[axis] as u64, strides[axis] as i64 * self.dtype.size() as i64)
            }
            _ => (1, 0),
        }
    }

    #[inline]
    pub(super) fn matrix(&self) -> Result<Matrix> {
        if self.layout.shape().len() < 2 {
            return Err(self.shape_error("it needs at least two axes, for rows and columns"));
        }
        let (rows, row_stride) = self.axis_from_end(1);
        Ok(Matrix { rows, row_stride, ..self.vector()? })
    }

    /// How many of its last axes are a matrix's, or a vector's.
    pub(super) fn own_axes(&self) -> usize {
        self.layout.shape().len().clamp(1, 2)
    }

    /// The matrix made of its last axes, which has one row or one column where `has` lacks that axis.
    pub(super) fn matrix_with(&self, has: [bool; 2]) -> Result<Matrix> {
        match has {
            [true, true] => self.matrix(),
            [false, true] => self.vector(),
            [true, false] => self.vector().map(Matrix::transposed),
            [false, false] => {
                let (address, conjugate) = (self.address(), self.conjugate);
                Ok(Matrix {
                    address,
                    rows: 1,
                    columns: 1,
                    row_stride: 0,
                    column_stride: 0,
                    conjugate,
                })
            }
        }
    }

    /// The last axis, as a matrix of one row.
    #[inline]
    pub(super) fn vector(&self) -> Result<Matrix> {
        if self.layout.shape().is_empty() {
            return Err(self.shape_error("it needs at least one axis"));
        }
        let (columns, column_stride) = self.axis_from_end(0);
        let (address, conjugate) = (self.address(), self.conjugate);
        Ok(Matrix { address, rows: 1, columns, row_stride: 0, column_stride, conjugate })
    }
}

impl Matrix {
    pub(super) fn transposed(self) -> Self {
        let Self { rows, columns, row_stride, column_stride, .. } = self;
        Self {
            rows: columns,
            columns: rows,
            row_stride: column_stride,
            column_stride: row_stride,
            ..self
        }
    }

    /// Whether the elements of a row are closer together than those of a column.
    pub(super) fn is_by_rows(&self) -> bool {
        let Self { row_stride, column_stride, .. } = *self;
        row_stride == 0 || column_stride != 0 && column_stride.abs() <= row_stride.abs()
    }

    pub(super) fn block(self, rows: Range<u64>, columns: Range<u64>) -> Self {
        self.with_rows(rows).transposed().with_rows(columns).transposed()
    }

    fn with_rows(self, range: Range<u64>) -> Self {
        let address = self.address.wrapping_add_signed(range.start as i64 * self.row_stride);
        let rows = range.end - range.start;
        Self { address, rows, row_stride: if rows == 1 { 0 } else { self.row_stride }, ..self }
    }

    pub(super) fn upside_down(self) -> Self {
        let address = self.with_rows(self.rows - 1..self.rows).address;
        Self { address, row_stride: -self.row_stride, ..self }
    }
}

pub(super) fn too_many_batch_axes(operand: &Operand, count: usize) -> Error {
    Error::TooLarge {
        what: format!("the number of batch axes of {} that cannot be merged", operand.name),
        value: count as u128,
        limit: crate::kernels::abi::TRIHIP_MAX_BATCH_AXES.into(),
    }
}

/// An address in device memory, as kernels take it.
pub(super) fn pointer(address: u64) -> *mut std::ffi::c_char {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

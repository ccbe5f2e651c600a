//! An operand as the planner sees it.

use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::layout::overlap::Placed;

#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub name: &'static str,
    pub dtype: DType,
    pub layout: &'a Layout,
    /// The address of its buffer. A placeholder has none: it is aligned, and overlaps nothing.
    pub base: Option<usize>,
}

/// The last two axes of an operand, with strides in bytes. An axis of size one has stride zero.
#[derive(Clone, Copy)]
pub(super) struct Matrix {
    pub address: u64,
    pub rows: u64,
    pub columns: u64,
    pub row_stride: i64,
    pub column_stride: i64,
}

impl Operand<'_> {
    pub(crate) fn placed(&self) -> Placed<'_> {
        let (base, element_size) = (self.base.unwrap_or(0), self.dtype.size());
        Placed { name: self.name, base, element_size, layout: self.layout }
    }

    pub(super) fn check_apart_from(&self, input: &Operand) -> Result<()> {
        match (self.base, input.base) {
            (Some(_), Some(_)) => self.placed().check_apart_from(&input.placed()),
            _ => Ok(()),
        }
    }

    pub(super) fn shape_error(&self, rule: impl Into<String>) -> Error {
        Error::shape(self.name, self.layout.shape(), rule)
    }

    /// The size and the stride in bytes of an axis counted from the last. Missing ones broadcast.
    pub(super) fn axis_from_end(&self, back: usize) -> (u64, i64) {
        let (shape, strides) = (self.layout.shape(), self.layout.strides());
        match shape.len().checked_sub(back + 1) {
            Some(axis) if shape[axis] != 1 => {
                (shape[axis] as u64, strides[axis] as i64 * self.dtype.size() as i64)
            }
            _ => (1, 0),
        }
    }

    pub(super) fn matrix(&self) -> Result<Matrix> {
        if self.layout.shape().len() < 2 {
            return Err(self.shape_error("it needs at least two axes, for rows and columns"));
        }
        let ((rows, row_stride), (columns, column_stride)) =
            (self.axis_from_end(1), self.axis_from_end(0));
        let offset = (self.layout.offset() * self.dtype.size()) as u64;
        let address = (self.base.unwrap_or(0) as u64).wrapping_add(offset);
        Ok(Matrix { address, rows, columns, row_stride, column_stride })
    }
}

impl Matrix {
    pub(super) fn transposed(self) -> Self {
        let Self { address, rows, columns, row_stride, column_stride } = self;
        Self {
            address,
            rows: columns,
            columns: rows,
            row_stride: column_stride,
            column_stride: row_stride,
        }
    }
}

pub(super) fn too_many_batch_axes(operand: &Operand, count: usize) -> Error {
    Error::TooLarge {
        what: format!("the number of batch axes of {} that cannot be merged", operand.name),
        value: count as u128,
        limit: crate::abi::TRIHIP_MAX_BATCH_AXES.into(),
    }
}

/// An address in device memory, as kernels take it.
pub(super) fn pointer(address: u64) -> *mut std::ffi::c_char {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

//! Operands that a step reads or writes in place of the caller's: views of those, and copies.

use crate::plan::Operand;
use crate::plan::matmul::line_pitch;
use crate::plan::pieces::CACHE_LINE;
use crate::types::dtype::DType;
use crate::types::error::{Result, WORKSPACE};
use crate::types::layout::{Layout, PerAxis};

/// An [`Operand`] that owns its layout.
#[derive(Clone)]
pub(super) struct Derived {
    name: &'static str,
    dtype: DType,
    pub layout: Layout,
    base: Option<usize>,
    conjugate: bool,
}

impl Derived {
    fn of(operand: &Operand, layout: Layout) -> Self {
        let &Operand { name, dtype, base, conjugate, .. } = operand;
        Self { name, dtype, layout, base, conjugate }
    }

    pub(super) fn operand(&self) -> Operand<'_> {
        let &Self { name, dtype, ref layout, base, conjugate } = self;
        Operand { name, dtype, layout, base, conjugate }
    }

    /// The transpose, or if `conjugates` the conjugate transpose.
    pub(super) fn transposed(operand: &Operand, conjugates: bool) -> Self {
        let own = Self::of(operand, operand.layout.clone().transpose());
        Self { conjugate: own.conjugate != conjugates, ..own }
    }

    /// The real parts that a complex operand has in memory, or with `part` 1 the imaginary ones.
    pub(super) fn part(operand: &Operand, part: usize) -> Result<Self> {
        let own = operand.layout;
        let strides: PerAxis<_> = own.strides().iter().map(|stride| 2 * stride).collect();
        let layout = Layout::new(own.shape(), strides, 2 * own.offset() + part)?;
        let dtype = if operand.dtype == DType::Complex64 { DType::F32 } else { DType::F64 };
        Ok(Self { dtype, conjugate: false, ..Self::of(operand, layout) })
    }

    /// An operand's matrices over `batch`, each of whose axes is the operand's own, or one that it
    /// lacks or repeats along.
    pub(super) fn over(operand: &Operand, batch: &[usize]) -> Result<Self> {
        let own = operand.layout;
        let shape: PerAxis<_> =
            batch.iter().chain(&own.shape()[own.shape().len() - 2..]).copied().collect();
        let stride = |back| operand.axis_from_end(back).1 as isize / operand.dtype.size() as isize;
        let strides: PerAxis<_> = (0..shape.len()).rev().map(stride).collect();
        Ok(Self::of(operand, Layout::new(shape, strides, own.offset())?))
    }

    /// Matrices in the workspace, whose lines are rows or else columns, and are laid out for the
    /// fastest loaders.
    pub(super) fn scratch(
        dtype: DType,
        batch: &[usize],
        size: [usize; 2],
        by_rows: bool,
        base: Option<usize>,
    ) -> Result<Self> {
        let [lines, length] = if by_rows { size } else { [size[1], size[0]] };
        let pitch = (line_pitch((length * dtype.size()) as u64) / dtype.size() as u64) as isize;
        let mut strides = PerAxis::from_slice(&if by_rows { [pitch, 1] } else { [1, pitch] });
        // A product too large for an `isize` is over the layout's limit too.
        let mut run = pitch.saturating_mul(lines as isize);
        for &axis in batch.iter().rev() {
            strides.insert(0, run);
            run = run.saturating_mul(axis as isize);
        }
        let shape: PerAxis<_> = batch.iter().copied().chain(size).collect();
        let layout = Layout::new(shape, strides, 0)?;
        Ok(Self { name: WORKSPACE, dtype, layout, base, conjugate: false })
    }

    /// The bytes that scratch matrices take, in whole cache lines.
    pub(super) fn bytes(&self) -> u64 {
        let [start, end] = self.operand().addresses();
        (end - start).next_multiple_of(CACHE_LINE)
    }

    pub(super) fn with_layout(&self, layout: Layout) -> Self {
        Self::of(&self.operand(), layout)
    }
}

/// The least batch that has each different matrix, or pair of matrices, of some operands once.
pub(super) fn distinct_batch(operands: &[&Operand]) -> PerAxis<usize> {
    let rank = operands.iter().map(|operand| operand.layout.shape().len()).max().unwrap_or(2);
    let size = |back| {
        let axes = operands.iter().map(|operand| operand.axis_from_end(back));
        axes.filter(|&(_, stride)| stride != 0).map(|(size, _)| size as usize).max().unwrap_or(1)
    };
    (2..rank).rev().map(size).collect()
}

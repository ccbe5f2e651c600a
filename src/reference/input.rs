//! The oracle's operands.

use std::sync::Arc;

use crate::types::element::Element;
use crate::types::error::{Error, Result};
use crate::types::layout::{IntoLayout, Layout};

type Generate<'a, T> = Arc<dyn Fn(usize, &mut [T]) + Send + Sync + 'a>;

#[derive(Clone)]
enum Source<'a, T> {
    Slice(&'a [T]),
    Generated(Generate<'a, T>),
}

/// An array on the host.
#[derive(Clone)]
pub struct Input<'a, T: Element> {
    source: Source<'a, T>,
    layout: Layout,
    conjugate: bool,
}

impl<'a, T: Element> Input<'a, T> {
    /// Elements of a slice: give a shape for row-major order, or a [`Layout`].
    pub fn new(values: &'a [T], layout: impl IntoLayout) -> Result<Self> {
        let layout = layout.into_layout()?;
        layout.check_within(values.len())?;
        Ok(Self { source: Source::Slice(values), layout, conjugate: false })
    }

    /// Elements of a buffer too large to hold. `generate(position, run)` must fill `run` with the
    /// buffer's contents from `position` on.
    pub fn generated(
        generate: impl Fn(usize, &mut [T]) + Send + Sync + 'a,
        layout: impl IntoLayout,
    ) -> Result<Self> {
        let layout = layout.into_layout()?;
        layout.check_within(usize::MAX)?;
        Ok(Self { source: Source::Generated(Arc::new(generate)), layout, conjugate: false })
    }

    /// With its last two axes exchanged.
    #[must_use]
    pub fn transpose(self) -> Self {
        Self { layout: self.layout.transpose(), ..self }
    }

    /// The complex conjugate. A real array is its own.
    #[must_use]
    pub fn conj(self) -> Self {
        Self { conjugate: !self.conjugate, ..self }
    }

    /// Each vector as a matrix of one row.
    pub(super) fn as_rows(&self) -> Result<Self> {
        let (mut shape, mut strides) = (self.shape().to_vec(), self.layout.strides().to_vec());
        shape.insert(shape.len() - 1, 1);
        strides.insert(strides.len() - 1, 0);
        Ok(Self { layout: Layout::new(shape, strides, self.layout.offset())?, ..self.clone() })
    }

    pub(super) fn check_shape(&self, name: &'static str, shape: &[usize]) -> Result<()> {
        match self.shape() == shape {
            true => Ok(()),
            false => Err(Error::shape(name, self.shape(), format!("it must be {shape:?}"))),
        }
    }

    pub(super) fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The batch axes, the rows and the columns.
    pub(super) fn matrices(&self, name: &'static str) -> Result<(&[usize], usize, usize)> {
        match self.shape() {
            [batch @ .., rows, columns] => Ok((batch, *rows, *columns)),
            shape => Err(Error::shape(name, shape, "it needs at least two axes")),
        }
    }

    /// The position of the first element of matrix number `matrix` in a batch of shape `batch`, to
    /// which this array broadcasts.
    pub(super) fn matrix_start(&self, batch: &[usize], mut matrix: usize) -> isize {
        let own = self.shape().iter().zip(self.layout.strides()).rev().skip(2);
        let mut position = self.layout.offset() as isize;
        for (&size, (&own_size, &stride)) in batch.iter().rev().zip(own) {
            if own_size > 1 {
                position += (matrix % size) as isize * stride;
            }
            matrix /= size;
        }
        position
    }

    /// Reads along a row of the matrix at `start`.
    pub(super) fn read(&self, start: isize, row: usize, column: usize, run: &mut [T]) {
        let &[.., down, across] = self.layout.strides() else { return };
        let first = start + row as isize * down + column as isize * across;
        let position = |i: usize| (first + i as isize * across) as usize;
        match &self.source {
            Source::Slice(values) => {
                run.iter_mut().enumerate().for_each(|(i, value)| *value = values[position(i)]);
            }
            Source::Generated(generate) if across == 1 => generate(first as usize, run),
            Source::Generated(generate) => {
                run.chunks_mut(1).enumerate().for_each(|(i, value)| generate(position(i), value));
            }
        }
        if self.conjugate {
            run.iter_mut().for_each(|value| *value = value.conjugate());
        }
    }
}

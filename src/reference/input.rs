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
    /// Shared, so that an input is a few words to move, clone or drop in code for every type.
    layout: Arc<Layout>,
    conjugate: bool,
}

impl<'a, T: Element> Input<'a, T> {
    /// Elements of a slice: give a shape for row-major order, or a [`Layout`].
    pub fn new(values: &'a [T], layout: impl IntoLayout) -> Result<Self> {
        let layout = within(layout, values.len())?;
        Ok(Self { source: Source::Slice(values), layout, conjugate: false })
    }

    /// Elements of a buffer too large to hold. `generate(position, run)` must fill `run` with the
    /// buffer's contents from `position` on.
    pub fn generated(
        generate: impl Fn(usize, &mut [T]) + Send + Sync + 'a,
        layout: impl IntoLayout,
    ) -> Result<Self> {
        let layout = within(layout, usize::MAX)?;
        Ok(Self { source: Source::Generated(Arc::new(generate)), layout, conjugate: false })
    }

    /// With its last two axes exchanged.
    #[must_use]
    pub fn transpose(self) -> Self {
        Self { layout: transposed(&self.layout), ..self }
    }

    /// The complex conjugate. A real array is its own.
    #[must_use]
    pub fn conj(self) -> Self {
        Self { conjugate: !self.conjugate, ..self }
    }

    /// Each vector as a matrix of one row.
    pub(super) fn as_rows(&self) -> Result<Self> {
        Ok(Self { layout: rows_of(&self.layout)?, ..self.clone() })
    }

    pub(super) fn broadcast_to(&self, name: &'static str, shape: &[usize]) -> Result<Self> {
        Ok(Self { layout: broadcast(name, &self.layout, shape)?, ..self.clone() })
    }

    pub(super) fn check_shape(&self, name: &'static str, shape: &[usize]) -> Result<()> {
        check_shape(name, self.shape(), shape)
    }

    pub(super) fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The batch axes, the rows and the columns.
    pub(super) fn matrices(&self, name: &'static str) -> Result<(&[usize], usize, usize)> {
        matrices_of(name, self.shape())
    }

    /// The position of the first element of matrix number `matrix` in a batch of shape `batch`, to
    /// which this array broadcasts.
    pub(super) fn matrix_start(&self, batch: &[usize], matrix: usize) -> isize {
        start_of(&self.layout, 2, batch, matrix)
    }

    /// Element `index` of vector number `vector` in a batch of shape `batch`, to which this array
    /// broadcasts. So does its last axis.
    pub(super) fn broadcast_element(&self, batch: &[usize], vector: usize, index: usize) -> T {
        let (&size, &stride) =
            self.shape().last().zip(self.layout.strides().last()).unwrap_or((&1, &0));
        let position =
            (start_of(&self.layout, 1, batch, vector) + (index % size) as isize * stride) as usize;
        let mut value = [T::zeroed()];
        match &self.source {
            Source::Slice(values) => value[0] = values[position],
            Source::Generated(generate) => generate(position, &mut value),
        }
        if self.conjugate { value[0].conjugate() } else { value[0] }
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

// These do not depend on the element type, so they are compiled once.

pub(super) fn matrices_of<'a>(
    name: &'static str,
    shape: &'a [usize],
) -> Result<(&'a [usize], usize, usize)> {
    match shape {
        [batch @ .., rows, columns] => Ok((batch, *rows, *columns)),
        _ => Err(Error::shape(name, shape, "it needs at least two axes")),
    }
}

#[inline(never)]
fn within(layout: impl IntoLayout, len: usize) -> Result<Arc<Layout>> {
    let layout = layout.into_layout()?;
    layout.check_within(len)?;
    Ok(Arc::new(layout))
}

fn broadcast(name: &'static str, layout: &Layout, shape: &[usize]) -> Result<Arc<Layout>> {
    let refusal = |_| Error::shape(name, layout.shape(), format!("it must broadcast to {shape:?}"));
    layout.clone().broadcast_to(shape).map(Arc::new).map_err(refusal)
}

fn transposed(layout: &Layout) -> Arc<Layout> {
    Arc::new(layout.clone().transpose())
}

fn check_shape(name: &'static str, own: &[usize], shape: &[usize]) -> Result<()> {
    match own == shape {
        true => Ok(()),
        false => Err(Error::shape(name, own, format!("it must be {shape:?}"))),
    }
}

fn rows_of(layout: &Layout) -> Result<Arc<Layout>> {
    let (mut shape, mut strides) = (layout.shape().to_vec(), layout.strides().to_vec());
    shape.insert(shape.len() - 1, 1);
    strides.insert(strides.len() - 1, 0);
    Layout::new(shape, strides, layout.offset()).map(Arc::new)
}

fn start_of(layout: &Layout, own_axes: usize, batch: &[usize], mut matrix: usize) -> isize {
    let own = layout.shape().iter().zip(layout.strides()).rev().skip(own_axes);
    let mut position = layout.offset() as isize;
    for (&size, (&own_size, &stride)) in batch.iter().rev().zip(own) {
        if own_size > 1 {
            position += (matrix % size) as isize * stride;
        }
        matrix /= size;
    }
    position
}

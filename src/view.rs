//! Strided arrays in device memory.

use std::marker::PhantomData;
use std::ops::Range;

use crate::device::Device;
use crate::dtype::DType;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::layout::{IntoLayout, Layout};
use crate::plan::Operand;

/// A layout that is known to lie inside its memory.
#[derive(Clone, Debug)]
pub(crate) struct RawView<'a> {
    /// The device, and the address from which the layout counts. A placeholder has neither.
    pub memory: Option<(&'a Device, usize)>,
    pub dtype: DType,
    pub layout: Layout,
    /// Only of complex inputs.
    pub conjugate: bool,
}

impl RawView<'_> {
    pub(crate) fn operand(&self, name: &'static str) -> Operand<'_> {
        let base = self.memory.map(|(_, address)| address);
        Operand { name, dtype: self.dtype, layout: &self.layout, base, conjugate: self.conjugate }
    }

    pub(crate) fn check_on(&self, name: &'static str, device: &Device) -> Result<()> {
        let found = match self.memory {
            Some((own, _)) if own == device => return Ok(()),
            Some((own, _)) => own.id(),
            None => "no device (it is a placeholder)",
        };
        Err(Error::WrongDevice { operand: name, found: found.into(), expected: device.id().into() })
    }
}

/// An input: elements of a [`Buffer`](crate::Buffer), with any strides.
#[derive(Clone, Debug)]
pub struct View<'a, T: Element> {
    pub(crate) raw: RawView<'a>,
    access: PhantomData<&'a [T]>,
}

/// An output: elements of a [`Buffer`](crate::Buffer), borrowed exclusively.
#[derive(Debug)]
pub struct ViewMut<'a, T: Element> {
    pub(crate) raw: RawView<'a>,
    access: PhantomData<&'a mut [T]>,
}

// Each of these keeps a subset of the elements, so the view stays inside its memory.
macro_rules! view_methods {
    ($view:ident) => {
        impl<'a, T: Element> $view<'a, T> {
            pub(crate) fn new(raw: RawView<'a>) -> Self {
                Self { raw, access: PhantomData }
            }

            /// A view with no memory. An operation on it can be planned, but not run.
            pub fn placeholder(layout: impl IntoLayout) -> Result<Self> {
                Ok(Self::new(RawView {
                    memory: None,
                    dtype: T::DTYPE,
                    layout: layout.into_layout()?,
                    conjugate: false,
                }))
            }

            /// Its shape, strides and offset.
            pub fn layout(&self) -> &Layout {
                &self.raw.layout
            }

            /// The size of each axis.
            pub fn shape(&self) -> &[usize] {
                self.raw.layout.shape()
            }

            /// See [`Layout::transpose`].
            #[must_use]
            pub fn transpose(self) -> Self {
                Self::new(RawView { layout: self.raw.layout.transpose(), ..self.raw })
            }

            /// See [`Layout::permute`].
            pub fn permute(self, order: impl AsRef<[usize]>) -> Result<Self> {
                Ok(Self::new(RawView { layout: self.raw.layout.permute(order)?, ..self.raw }))
            }

            /// See [`Layout::narrow`].
            pub fn narrow(self, axis: usize, range: Range<usize>) -> Result<Self> {
                Ok(Self::new(RawView { layout: self.raw.layout.narrow(axis, range)?, ..self.raw }))
            }

            /// See [`Layout::step_by`].
            pub fn step_by(self, axis: usize, step: isize) -> Result<Self> {
                Ok(Self::new(RawView { layout: self.raw.layout.step_by(axis, step)?, ..self.raw }))
            }
        }
    };
}

view_methods!(View);
view_methods!(ViewMut);

impl<T: Element> View<'_, T> {
    /// The complex conjugate, which operations take as they read. A real view is its own.
    #[must_use]
    pub fn conj(self) -> Self {
        Self::new(RawView { conjugate: T::DTYPE.is_complex() && !self.raw.conjugate, ..self.raw })
    }

    /// See [`Layout::broadcast_to`].
    pub fn broadcast_to(self, shape: impl AsRef<[usize]>) -> Result<Self> {
        Ok(Self::new(RawView { layout: self.raw.layout.broadcast_to(shape)?, ..self.raw }))
    }
}

impl<T: Element> ViewMut<'_, T> {
    /// The same elements as an input.
    pub fn as_view(&self) -> View<'_, T> {
        View::new(self.raw.clone())
    }

    /// Lends the view to one operation, keeping it for the next.
    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.raw.clone())
    }

    /// The indices of `axis` below `index`, and the others.
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let first = Self::new(self.raw.clone()).narrow(axis, 0..index)?;
        let size = self.shape()[axis];
        let second = self.narrow(axis, index..size)?;
        let halves = [first.raw.operand("the first part"), second.raw.operand("the second part")];
        halves[0].placed().check_apart_from(&halves[1].placed())?;
        Ok((first, second))
    }
}

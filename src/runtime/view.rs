//! Strided arrays in device memory.

use std::marker::PhantomData;
use std::ops::Range;

use crate::plan::Operand;
use crate::runtime::access::Access;
use crate::runtime::device::Device;
use crate::runtime::history::History;
use crate::types::dtype::DType;
use crate::types::element::{Element, Item};
use crate::types::error::{Error, Result};
use crate::types::layout::{IntoLayout, Layout};
use crate::types::value::Value;

/// A layout that is known to lie inside its memory.
#[derive(Clone, Debug)]
pub(crate) struct RawView<'a> {
    /// The device, and the address from which the layout counts. A placeholder has neither.
    pub memory: Option<(&'a Device, usize)>,
    pub dtype: DType,
    pub layout: Layout,
    /// Only of complex inputs.
    pub conjugate: bool,
    /// Whether a `ViewMut` holds it.
    pub writes: bool,
    /// Its buffer's. Borrowed memory has none.
    pub history: Option<&'a History>,
}

/// An operand, with the name that errors give it.
pub(crate) type Named<'a> = (&'static str, &'a RawView<'a>);

/// The delta rule has the most, with every option and a workspace.
pub(crate) const MAX_OPERANDS: usize = 9;

impl<'a> RawView<'a> {
    pub(crate) fn new(memory: Option<(&'a Device, usize)>, dtype: DType, layout: Layout) -> Self {
        Self { memory, dtype, layout, conjugate: false, writes: false, history: None }
    }

    fn placeholder(dtype: DType, layout: impl IntoLayout) -> Result<Self> {
        Ok(Self::new(None, dtype, layout.into_layout()?))
    }

    /// The memory that an operation on it may touch, if there is any.
    pub(super) fn access(&self) -> Option<Access> {
        let ((_, base), (low, high)) = self.memory.zip(self.layout.extent())?;
        let [start, end] = [low, high + 1].map(|at| base + at as usize * self.dtype.size());
        Some(Access { bytes: start..end, writes: self.writes })
    }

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

/// An input: elements of a [`Buffer`](crate::Buffer) or of [borrowed memory](Self::from_raw), with
/// any strides.
#[derive(Clone, Debug)]
pub struct View<'a, T: Item> {
    pub(crate) raw: RawView<'a>,
    access: PhantomData<&'a [T]>,
}

/// An output: the same, borrowed exclusively. It cannot also be an input:
///
/// ```compile_fail,E0502
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut buffer = stream.zeros::<f32>(4)?;
/// triu(buffer.view([2, 2])?, buffer.view_mut([2, 2])?).run(&stream)?;
/// # Ok::<(), Error>(())
/// ```
///
/// nor be cloned, to be two outputs:
///
/// ```compile_fail,E0599
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut buffer = stream.zeros::<f32>(4)?;
/// let second = buffer.view_mut([2, 2])?.clone();
/// # Ok::<(), Error>(())
/// ```
///
/// nor outlive its buffer:
///
/// ```compile_fail,E0505
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut buffer = stream.zeros::<f32>(4)?;
/// let mask = triu_in_place(buffer.view_mut([2, 2])?);
/// drop(buffer);
/// mask.run(&stream)?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct ViewMut<'a, T: Item> {
    pub(crate) raw: RawView<'a>,
    access: PhantomData<&'a mut [T]>,
}

/// An input whose element type is a run-time value. Operations take it as they take any view, and
/// check the types when they plan.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut buffer = stream.upload(&[1u8, 2, 3, 4])?;
/// let mut matrix: DynViewMut = buffer.view_mut([2, 2])?.into_dyn();
/// assert!(tril_in_place(matrix.reborrow()).fill(Value::Int(-1)).run(&stream).is_err());
/// tril_in_place(matrix).fill(Value::Int(255)).run(&stream)?;
/// assert_eq!(stream.download(&buffer)?, [1, 255, 3, 4]);
/// # Ok::<(), Error>(())
/// ```
pub type DynView<'a> = View<'a, Value>;

/// An output whose element type is a run-time value.
pub type DynViewMut<'a> = ViewMut<'a, Value>;

// Each of these keeps a subset of the elements, so the view stays inside its memory.
macro_rules! view_methods {
    ($view:ident, writes: $writes:literal) => {
        impl<T: Element> $view<'_, T> {
            /// A view with no memory. An operation on it can be planned, but not run.
            pub fn placeholder(layout: impl IntoLayout) -> Result<Self> {
                RawView::placeholder(T::DTYPE, layout).map(Self::new)
            }
        }

        impl $view<'_, Value> {
            /// A placeholder with elements of `dtype`.
            pub fn placeholder_as(dtype: DType, layout: impl IntoLayout) -> Result<Self> {
                RawView::placeholder(dtype, layout).map(Self::new)
            }
        }

        impl<'a, T: Item> $view<'a, T> {
            pub(crate) fn new(raw: RawView<'a>) -> Self {
                Self { raw: RawView { writes: $writes, ..raw }, access: PhantomData }
            }

            /// The same view, with its element type as a run-time value.
            pub fn into_dyn(self) -> $view<'a, Value> {
                $view::new(self.raw)
            }

            /// The type of its elements.
            pub fn dtype(&self) -> DType {
                self.raw.dtype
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

view_methods!(View, writes: false);
view_methods!(ViewMut, writes: true);

impl<T: Item> View<'_, T> {
    /// The complex conjugate, which operations take as they read. A real view is its own.
    #[must_use]
    pub fn conj(self) -> Self {
        Self::new(RawView {
            conjugate: self.raw.dtype.is_complex() && !self.raw.conjugate,
            ..self.raw
        })
    }

    /// See [`Layout::broadcast_to`].
    pub fn broadcast_to(self, shape: impl AsRef<[usize]>) -> Result<Self> {
        Ok(Self::new(RawView { layout: self.raw.layout.broadcast_to(shape)?, ..self.raw }))
    }
}

impl<T: Item> ViewMut<'_, T> {
    /// The same elements as an input.
    pub fn as_view(&self) -> View<'_, T> {
        View::new(self.raw.clone())
    }

    /// Lends the view to one operation, keeping it for the next.
    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.raw.clone())
    }

    /// The indices of `axis` below `index`, and the others.
    ///
    /// The parts may go to different streams and threads. Their work can run at once if one lies
    /// wholly below the other in memory, as the top and bottom of a row-major matrix do.
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let first = Self::new(self.raw.clone()).narrow(axis, 0..index)?;
        let size = self.shape()[axis];
        let second = self.narrow(axis, index..size)?;
        let halves = [first.raw.operand("the first part"), second.raw.operand("the second part")];
        halves[0].placed().check_apart_from(&halves[1].placed())?;
        Ok((first, second))
    }
}

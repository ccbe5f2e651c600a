//! Another library's array.

use std::ffi::c_void;

use super::Location;
use crate::runtime::view::{DynView, DynViewMut, RawView};
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};
use crate::types::layout::{Layout, PerAxis};

/// An array as its library describes it, with the name of the argument that it is. Nothing is
/// checked until a view is made of it.
#[derive(Clone, Debug)]
pub struct Tensor {
    name: &'static str,
    location: Location,
    dtype: DType,
    shape: PerAxis<usize>,
    /// In elements. Without them it is row-major.
    strides: Option<PerAxis<isize>>,
    /// Of the element whose indices are all zero. A placeholder has none.
    address: Option<usize>,
    is_conjugate: bool,
    is_read_only: bool,
    is_new: bool,
}

impl Tensor {
    /// One with no memory, which is row-major unless it has `strides`. A call on it can be checked
    /// and planned, but not run.
    pub fn placeholder(
        name: &'static str,
        location: Location,
        dtype: DType,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Self {
        Self {
            name,
            location,
            dtype,
            shape: PerAxis::from_slice(shape),
            strides: strides.map(PerAxis::from_slice),
            address: None,
            is_conjugate: false,
            is_read_only: false,
            is_new: false,
        }
    }

    /// Gives it memory. `first` points to the element whose indices are all zero.
    ///
    /// # Safety
    /// Whenever an operation runs on it or on a clone, the terms of [`View::from_raw`] hold for its
    /// location's device, and for an output those of [`ViewMut::from_raw`].
    ///
    /// [`View::from_raw`]: crate::View::from_raw
    /// [`ViewMut::from_raw`]: crate::ViewMut::from_raw
    #[must_use]
    pub unsafe fn at(self, first: *mut c_void) -> Self {
        Self { address: Some(first.expose_provenance()), ..self }
    }

    /// If `is_conjugate`, an operation conjugates it as it reads.
    #[must_use]
    pub fn conjugate(self, is_conjugate: bool) -> Self {
        Self { is_conjugate, ..self }
    }

    /// If `is_read_only`, it is refused as an output.
    #[must_use]
    pub fn read_only(self, is_read_only: bool) -> Self {
        Self { is_read_only, ..self }
    }

    /// Says that the face allocates it for this call's result. It then has no old value to keep or to
    /// add, so it gets zeros where an output that the user gave would be left as it is.
    #[must_use]
    pub fn newly_allocated(self) -> Self {
        Self { is_new: true, ..self }
    }

    /// A row-major placeholder of its type and shape.
    #[must_use]
    pub fn without_memory(&self) -> Self {
        let like = Self::placeholder(self.name, self.location, self.dtype, &self.shape, None);
        Self { is_new: self.is_new, ..like }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn location(&self) -> Location {
        self.location
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn address(&self) -> Option<usize> {
        self.address
    }

    pub fn is_conjugate(&self) -> bool {
        self.is_conjugate
    }

    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// A face makes this check of each tensor after its first.
    pub fn check_beside(&self, first: &Self) -> Result<()> {
        match self.location == first.location {
            true => Ok(()),
            false => Err(self.refusal(
                format!("on {}", self.location),
                format!("{} is on {}", first.name, first.location),
            )),
        }
    }

    /// As an input.
    pub fn view(&self) -> Result<DynView<'static>> {
        let view = DynView::new(self.raw_view()?);
        Ok(if self.is_conjugate { view.conj() } else { view })
    }

    /// As an output.
    pub fn view_mut(&self) -> Result<DynViewMut<'static>> {
        if self.is_read_only {
            return Err(self.refusal("read-only", "an output must be writable"));
        }
        if self.is_conjugate {
            return Err(self.refusal("conjugated lazily", "only an input may be"));
        }
        self.raw_view().map(DynViewMut::new)
    }

    fn raw_view(&self) -> Result<RawView<'static>> {
        let (dtype, shape) = (self.dtype, self.shape());
        let with_strides = |strides: &[isize]| match self.address {
            Some(first) => RawView::borrowed(dtype, self.location.device()?, first, shape, strides),
            None => {
                // As with memory, the offset counts from the lowest element.
                let lowest = Layout::new(shape, strides, 0)?.extent().map_or(0, |(low, _)| low);
                Ok(RawView::new(None, dtype, Layout::new(shape, strides, -lowest as usize)?))
            }
        };
        let view = match &self.strides {
            Some(strides) => with_strides(strides),
            None => Layout::row_major(shape).and_then(|layout| with_strides(layout.strides())),
        };
        // A view has no name, so its errors do not say which argument is at fault.
        view.map_err(|error| match error {
            Error::Argument { name, value, rule } => {
                self.refusal(format!("described by {name} {value}"), rule)
            }
            Error::TooLarge { what, value, limit } => {
                Error::TooLarge { what: format!("in {}, {what}", self.name), value, limit }
            }
            other => other,
        })
    }

    /// For an output of a function that is told the size of its matrices.
    pub(super) fn check_matrices(&self, size: Option<[usize; 2]>) -> Result<()> {
        match size {
            Some(size) if !self.shape.ends_with(&size) => {
                Err(Error::shape(self.name, &self.shape, format!("it must end with {size:?}")))
            }
            _ => Ok(()),
        }
    }

    fn refusal(&self, value: impl Into<String>, rule: impl Into<String>) -> Error {
        Error::Argument { name: self.name, value: value.into(), rule: rule.into() }
    }
}

//! Arrays in host memory, as the oracle's inputs.

use std::marker::PhantomData;
use std::ptr::with_exposed_provenance;

use trihip::dynamic::{Location, Tensor};
use trihip::reference::Input;
use trihip::{DType, Element, Layout};

use super::elements::{read, read_value};
use crate::errors::{Result, wrong_value};

/// Its elements are read one at a time. A slice would also cover the gaps between them, which are not
/// the array's.
#[derive(Clone, PartialEq)]
pub struct Operand<'a> {
    pub dtype: DType,
    /// The address from which the layout counts. Every element of the layout is in borrowed memory.
    base: usize,
    layout: Layout,
    conjugate: bool,
    memory: PhantomData<&'a [u8]>,
}

impl<'a> Operand<'a> {
    /// A placeholder counts as zeros.
    pub fn new(array: &'a Tensor) -> Result<Self> {
        let Some(first) = array.address() else { return Self::zeros(array.dtype(), array.shape()) };
        if array.location() != Location::Host {
            return wrong_value(format!("{} is on a GPU, but the oracle is not", array.name()));
        }
        let (dtype, layout) = (array.dtype(), array.view()?.layout().clone());
        let base = first.wrapping_sub(layout.offset() * dtype.size());
        Ok(Self { dtype, base, layout, conjugate: array.is_conjugate(), memory: PhantomData })
    }

    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        #[repr(align(16))]
        struct Zero(#[expect(dead_code, reason = "it is read through a pointer")] [u8; 16]);
        static ZERO: Zero = Zero([0; 16]);
        let (base, strides) = ((&raw const ZERO).expose_provenance(), vec![0; shape.len()]);
        let layout = Layout::new(shape, strides, 0)?;
        Ok(Self { dtype, base, layout, conjugate: false, memory: PhantomData })
    }

    /// The square matrix that has one of these values on each diagonal, from the lowest.
    pub fn toeplitz<T: Element>(diagonals: &'a [T]) -> Result<Self> {
        let side = diagonals.len().div_ceil(2);
        let layout = Layout::new([side; 2], [-1, 1], side.saturating_sub(1))?;
        let base = diagonals.as_ptr().expose_provenance();
        Ok(Self { dtype: T::DTYPE, base, layout, conjugate: false, memory: PhantomData })
    }

    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    pub fn broadcast_to(self, shape: &[usize]) -> Result<Self> {
        Ok(Self { layout: self.layout.broadcast_to(shape)?, ..self })
    }

    /// With a new axis of size one, which has `after` axes after it.
    pub fn with_axis(self, after: usize) -> Result<Self> {
        let (mut shape, mut strides) = (self.shape().to_vec(), self.layout.strides().to_vec());
        shape.insert(shape.len() - after, 1);
        strides.insert(strides.len() - after, 0);
        Ok(Self { layout: Layout::new(shape, strides, self.layout.offset())?, ..self })
    }

    /// Backward along the axis that has `after` axes after it.
    pub fn reversed(self, after: usize) -> Result<Self> {
        let axis = self.shape().len() - 1 - after;
        Ok(Self { layout: self.layout.step_by(axis, -1)?, ..self })
    }

    pub fn input<T: Element>(&self) -> Result<Input<'a, T>> {
        assert_eq!(self.dtype, T::DTYPE);
        // SAFETY: it is an element's address, and the crate has checked its alignment.
        self.generated(|address| unsafe { read(address) })
    }

    /// As a type that holds all its values.
    pub fn widened<T: Element>(&self) -> Result<Input<'a, T>> {
        let dtype = self.dtype;
        self.generated(move |address| {
            // SAFETY: as in `input`.
            unsafe { read_value(dtype, address) }.to_element().expect("the type is no narrower")
        })
    }

    /// The oracle asks only for the layout's elements.
    fn generated<T: Element>(
        &self,
        element: impl Fn(*const u8) -> T + Send + Sync + 'a,
    ) -> Result<Input<'a, T>> {
        let (base, size) = (self.base, self.dtype.size());
        let generate = move |first: usize, run: &mut [T]| {
            for (position, slot) in (first..).zip(run) {
                *slot = element(with_exposed_provenance(base + position * size));
            }
        };
        let input = Input::generated(generate, &self.layout)?;
        Ok(if self.conjugate { input.conj() } else { input })
    }
}

//! The reference's results with their element type erased. Only the code that makes one is generic.

use bytemuck::Pod;
use trihip::reference::{Comparison, Expected, Input};
use trihip::{DType, Element, Layout, Result, native};

use super::{Elements, Scalar};

/// An [`Expected`] that takes and gives bytes.
pub trait Oracle: Sync {
    /// Wrong elements are reported as values of `dtype`.
    fn compare_piece(&self, dtype: DType, first: usize, found: &[u8])
    -> Result<Comparison<Scalar>>;
    fn elements(&self) -> Result<Elements>;
}

impl<T: Element + Pod> Oracle for Expected<'_, T> {
    fn compare_piece(
        &self,
        dtype: DType,
        first: usize,
        found: &[u8],
    ) -> Result<Comparison<Scalar>> {
        let comparison = Expected::compare_piece(self, first, bytemuck::cast_slice(found))?;
        Ok(native::map_values(comparison, |value| Scalar::new(dtype, bytemuck::bytes_of(&value))))
    }

    fn elements(&self) -> Result<Elements> {
        let values = self.to_vec()?;
        let mut elements = Elements::zeros(T::DTYPE, values.len());
        elements.copy_from_slice(bytemuck::cast_slice(&values));
        Ok(elements)
    }
}

pub fn erased<'a, T: Element + Pod>(expected: Expected<'a, T>) -> Box<dyn Oracle + 'a> {
    Box::new(expected)
}

/// An input of the reference, from a generator of bytes.
pub fn generated<'a, T: Element + Pod>(
    generate: &'a (dyn Fn(usize, &mut [u8]) + Send + Sync),
    layout: &Layout,
) -> Result<Input<'a, T>> {
    Input::generated(move |first, run| generate(first, bytemuck::cast_slice_mut(run)), layout)
}

/// The instance of a generic function for an operation that only moves or conjugates elements. Real
/// types of one size share it, as the type that products need the reference for anyway.
macro_rules! by_bits {
    ($dtype:expr, $($function:ident)::+) => {
        match ($dtype.size(), $dtype.is_complex()) {
            (1, _) => $($function)::+::<i8>,
            (2, _) => $($function)::+::<trihip::f16>,
            (4, _) => $($function)::+::<i32>,
            (8, false) => $($function)::+::<i64>,
            (8, true) => $($function)::+::<trihip::Complex<f32>>,
            _ => $($function)::+::<trihip::Complex<f64>>,
        }
    };
}

pub(crate) use by_bits;

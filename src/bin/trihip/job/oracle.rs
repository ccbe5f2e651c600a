//! The reference's results with their element type erased. Only the code that makes one is generic.

use bytemuck::checked::cast_slice;
use bytemuck::{CheckedBitPattern, NoUninit};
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

/// An element that can be read from its bytes. Those of a `bool` are checked.
pub trait Plain: Element + NoUninit + CheckedBitPattern {}

impl<T: Element + NoUninit + CheckedBitPattern> Plain for T {}

impl<T: Plain> Oracle for Expected<'_, T> {
    fn compare_piece(
        &self,
        dtype: DType,
        first: usize,
        found: &[u8],
    ) -> Result<Comparison<Scalar>> {
        let comparison = Expected::compare_piece(self, first, cast_slice(found))?;
        Ok(native::map_values(comparison, |value| Scalar::new(dtype, bytemuck::bytes_of(&value))))
    }

    fn elements(&self) -> Result<Elements> {
        let values = self.to_vec()?;
        let mut elements = Elements::zeros(T::DTYPE, values.len());
        elements.copy_from_slice(bytemuck::cast_slice(&values));
        Ok(elements)
    }
}

pub fn erased<'a, T: Plain>(expected: Expected<'a, T>) -> Box<dyn Oracle + 'a> {
    Box::new(expected)
}

/// An input of the reference, from a generator of bytes.
pub fn generated<'a, T: Plain>(
    generate: &'a (dyn Fn(usize, &mut [u8]) + Send + Sync),
    layout: &Layout,
) -> Result<Input<'a, T>> {
    // A strided row is asked for an element at a time, so this must not allocate.
    let fill = move |first, run: &mut [T]| {
        let mut words = [0u64; 32];
        let count = size_of_val(&words) / size_of::<T>();
        for (index, piece) in run.chunks_mut(count).enumerate() {
            let bytes = &mut bytemuck::bytes_of_mut(&mut words)[..size_of_val(piece)];
            generate(first + index * count, bytes);
            piece.copy_from_slice(cast_slice(bytes));
        }
    };
    Input::generated(fill, layout)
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

//! From run-time types to the oracle's static ones.

use trihip::{DType, Element, Rest, Value};

use crate::errors::{Result, wrong_value};

/// Evaluates `$body` with `$T` as the type that `$dtype` stands for. It must be one of those listed,
/// which by default are all.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        crate::oracle::with_type!($dtype, [
            bool, u8, i8, u16, i16, u32, i32, u64, i64, trihip::f16, trihip::bf16, f32, f64,
            trihip::Complex<f32>, trihip::Complex<f64>, trihip::float8_e4m3fn, trihip::float8_e5m2,
            trihip::float8_e4m3fnuz, trihip::float8_e5m2fnuz
        ], $T => $body)
    };
    ($dtype:expr, [$($Type:ty),*], $T:ident => $body:expr) => {
        match $dtype {
            $(<$Type as trihip::Element>::DTYPE => {
                type $T = $Type;
                $body
            })*
            other => unreachable!("the crate does not take {other} here"),
        }
    };
}

/// The same for the types of solves and of Cholesky.
macro_rules! with_solvable_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        crate::oracle::with_type!($dtype, [
            trihip::f16, trihip::bf16, f32, f64, trihip::Complex<f32>, trihip::Complex<f64>
        ], $T => $body)
    };
}

/// The same for a product's input and output types, which the crate has accepted.
macro_rules! with_product_types {
    ($input:expr, $output:expr, $A:ident, $C:ident => $body:expr) => {{
        use trihip::{Complex, DType, bf16, f16};

        use crate::oracle::with_type;
        match ($input, $output) {
            (input, output) if input == output => with_type!(
                input,
                [bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64, Complex<f32>, Complex<f64>],
                $A => {
                    type $C = $A;
                    $body
                }
            ),
            (input @ (DType::I8 | DType::F16 | DType::BF16), _) => with_type!(input, [i8, f16, bf16], $A => {
                type $C = <$A as trihip::Multiplicand>::Scalar;
                $body
            }),
            (input, output) => with_type!(
                input,
                [trihip::float8_e4m3fn, trihip::float8_e5m2, trihip::float8_e4m3fnuz, trihip::float8_e5m2fnuz],
                $A => with_type!(output, [f32, bf16, f16], $C => $body)
            ),
        }
    }};
}

pub(crate) use {with_product_types, with_solvable_type, with_type};

pub fn element<T: Element>(value: Value) -> Result<T> {
    match value.to_element() {
        Some(element) => Ok(element),
        None => wrong_value(format!("{value} is not a value of type {}", T::DTYPE)),
    }
}

pub fn typed_rest<T: Element>(rest: Rest<Value>) -> Result<Rest<T>> {
    Ok(match rest {
        Rest::Fill(value) => Rest::Fill(element(value)?),
        Rest::Mirror => Rest::Mirror,
        Rest::Hermitian => Rest::Hermitian,
        _ => Rest::Keep,
    })
}

pub fn value_of<T: Element>(element: T) -> Value {
    // SAFETY: it points to an element of that type.
    unsafe { read_value(T::DTYPE, (&raw const element).cast()) }
}

/// # Safety
/// `address` is that of an aligned element of type `T`, but a bool may be any byte.
pub unsafe fn read<T: Element>(address: *const u8) -> T {
    // SAFETY: the caller vouches for the address, and a bool is read from a byte that is 0 or 1.
    unsafe {
        match T::DTYPE {
            // A view of other bytes as bool gives such arrays, and their libraries take them as true.
            DType::Bool => std::mem::transmute_copy(&address.read().min(1)),
            _ => address.cast::<T>().read(),
        }
    }
}

/// # Safety
/// As for [`read`].
pub unsafe fn read_value(dtype: DType, address: *const u8) -> Value {
    // SAFETY: the caller vouches for the address.
    with_type!(dtype, T => unsafe { read::<T>(address) }.into())
}

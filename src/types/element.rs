//! The Rust types that a buffer can hold.

use std::fmt::Debug;

use half::{bf16, f16};
use num_complex::Complex;

use crate::types::dtype::DType;
use crate::types::float8::{float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz};

pub(crate) mod sealed {
    use num_complex::Complex;

    pub trait Item: Sized {
        fn zero() -> Self;
        /// As an element of `dtype`, repeated to fill 16 bytes.
        fn to_bits(self, name: &'static str, dtype: crate::DType) -> crate::Result<[u32; 4]>;
    }

    pub trait Plain: bytemuck::NoUninit + bytemuck::Zeroable {
        fn conjugate(self) -> Self {
            self
        }
        fn real_part(self) -> Self {
            self
        }
    }

    /// Exact conversions to, and rounding or wrapping ones from, the oracle's wide types.
    pub trait Number: Sized {
        fn to_complex(self) -> Complex<f64>;
        fn from_complex(value: Complex<f64>) -> Self;
        fn to_i64(self) -> i64;
        fn from_i64(value: i64) -> Self;
    }

    pub trait Product<A> {}
    pub trait Solvable {}
    pub trait Index {}
}

/// A type that a buffer can hold: `bool`, the integers of 8 to 64 bits, [`f16`](struct@f16),
/// [`bf16`], `f32`, `f64`, [`Complex`] of the last two, and [`float8_e4m3fn`] and its three kin.
pub trait Element: sealed::Plain + Copy + Debug + PartialEq + Send + Sync + 'static {
    /// This type as a value.
    const DTYPE: DType;
}

/// What a view can be of: an [`Element`], or [`Value`](crate::Value) where the type is known only
/// at run time.
pub trait Item: sealed::Item + Copy + Debug + PartialEq + Send + Sync + 'static {}

impl<T: Element> Item for T {}

impl<T: Element> sealed::Item for T {
    fn zero() -> Self {
        Self::zeroed()
    }
    fn to_bits(self, _: &'static str, _: DType) -> crate::Result<[u32; 4]> {
        Ok(repeated(self))
    }
}

/// A type that [`matmul`](crate::matmul) takes as A and B.
pub trait Multiplicand: Item + sealed::Number {
    /// The type in which products are summed, and of alpha and beta.
    type Scalar: Multiplicand;
}

/// A type that [`matmul`](crate::matmul) can write when A and B are of type `A`.
pub trait ProductOf<A: Multiplicand>: Multiplicand + sealed::Product<A> {}

/// A type that [`solve_triangular`](crate::solve_triangular) takes: the floating-point ones, real
/// and complex.
pub trait Solvable: ProductOf<Self> + sealed::Solvable {}

/// A type that [`tril_indices`](crate::tril_indices) can write: `i32` or `i64`.
pub trait IndexType: Multiplicand + sealed::Index {}

macro_rules! marked {
    ($trait:ident, $seal:ident: $($type:ty),*) => {$(
        impl sealed::$seal for $type {}
        impl $trait for $type {}
    )*};
}

marked!(Solvable, Solvable: f16, bf16, f32, f64, Complex<f32>, Complex<f64>);
marked!(IndexType, Index: i32, i64);

macro_rules! elements {
    ($($type:ty => $dtype:ident),*) => {$(
        impl sealed::Plain for $type {}
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(
    bool => Bool, u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32, u64 => U64,
    i64 => I64, f16 => F16, bf16 => BF16, f32 => F32, f64 => F64, float8_e4m3fn => F8E4M3FN,
    float8_e5m2 => F8E5M2, float8_e4m3fnuz => F8E4M3FNUZ, float8_e5m2fnuz => F8E5M2FNUZ
);

macro_rules! multiplicands {
    ($($type:ty: $scalar:ty => [$($output:ty),*], $to:expr, $from:expr;)*) => {$(
        impl Multiplicand for $type {
            type Scalar = $scalar;
        }
        $(
            impl sealed::Product<$type> for $output {}
            impl ProductOf<$type> for $output {}
        )*
        #[allow(clippy::redundant_closure_call, clippy::unnecessary_cast)]
        impl sealed::Number for $type {
            fn to_complex(self) -> Complex<f64> {
                ($to(self) as f64).into()
            }
            fn from_complex(value: Complex<f64>) -> Self {
                $from(value.re as _)
            }
            fn to_i64(self) -> i64 {
                $to(self) as i64
            }
            fn from_i64(value: i64) -> Self {
                $from(value as _)
            }
        }
    )*};
}

use std::convert::identity as same;

multiplicands! {
    bool: bool => [bool], u8::from, |count: i64| count != 0;
    u8: u8 => [u8], same, same::<u8>;
    i8: i32 => [i32, i8], same, same::<i8>;
    u16: u16 => [u16], same, same::<u16>;
    i16: i16 => [i16], same, same::<i16>;
    u32: u32 => [u32], same, same::<u32>;
    i32: i32 => [i32], same, same::<i32>;
    u64: u64 => [u64], same, same::<u64>;
    i64: i64 => [i64], same, same::<i64>;
    f16: f32 => [f16, f32], f16::to_f32, f16::from_f64;
    bf16: f32 => [bf16, f32], bf16::to_f32, bf16::from_f64;
    f32: f32 => [f32], same, same::<f32>;
    f64: f64 => [f64], same, same::<f64>;
    float8_e4m3fn: f32 => [f32, bf16, f16], f32::from, float8_e4m3fn::from_f64;
    float8_e5m2: f32 => [f32, bf16, f16], f32::from, float8_e5m2::from_f64;
    float8_e4m3fnuz: f32 => [f32, bf16, f16], f32::from, float8_e4m3fnuz::from_f64;
    float8_e5m2fnuz: f32 => [f32, bf16, f16], f32::from, float8_e5m2fnuz::from_f64;
}

macro_rules! complex {
    ($($part:ty => $dtype:ident),*) => {$(
        impl sealed::Plain for Complex<$part> {
            fn conjugate(self) -> Self {
                Self::new(self.re, -self.im)
            }
            fn real_part(self) -> Self {
                self.re.into()
            }
        }
        impl Element for Complex<$part> {
            const DTYPE: DType = DType::$dtype;
        }
        impl Multiplicand for Complex<$part> {
            type Scalar = Self;
        }
        impl sealed::Product<Self> for Complex<$part> {}
        impl ProductOf<Self> for Complex<$part> {}
        impl sealed::Number for Complex<$part> {
            fn to_complex(self) -> Complex<f64> {
                Complex::new(self.re.into(), self.im.into())
            }
            fn from_complex(value: Complex<f64>) -> Self {
                Self::new(value.re as _, value.im as _)
            }
            fn to_i64(self) -> i64 {
                self.re as i64
            }
            fn from_i64(value: i64) -> Self {
                (value as $part).into()
            }
        }
    )*};
}

complex!(f32 => Complex64, f64 => Complex128);

/// The bits of a value, repeated to fill 16 bytes.
pub(crate) fn repeated<T: Element>(value: T) -> [u32; 4] {
    let bytes = bytemuck::bytes_of(&value);
    bytemuck::cast::<[u8; 16], _>(std::array::from_fn(|i| bytes[i % bytes.len()]))
}

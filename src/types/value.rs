//! Numbers whose element type is known only at run time.

use std::fmt;

use half::{bf16, f16};
use num_complex::Complex;

use crate::types::dtype::DType;
use crate::types::element::sealed::{self, Number};
use crate::types::element::{
    Element, IndexType, Item, Multiplicand, ProductOf, Solvable, repeated,
};
use crate::types::error::{Error, Result};
use crate::types::float8::{float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz};

/// A number for an operation on [`DynView`](crate::DynView)s, such as a fill value or alpha.
///
/// It is converted to the operands' type when the operation is planned. A float is rounded to the
/// nearest; a number that the type cannot hold at all is an error.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Any integer, or 0 and 1 for `bool`.
    Int(i128),
    /// Any real number.
    Float(f64),
    /// Any complex number.
    Complex(Complex<f64>),
}

macro_rules! conversions {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(Int: bool, u8, i8, u16, i16, u32, i32, u64, i64);
conversions!(Float: f16, bf16, f32, f64);
conversions!(Float: float8_e4m3fn, float8_e5m2, float8_e4m3fnuz, float8_e5m2fnuz);
conversions!(Complex: Complex<f64>);

impl From<Complex<f32>> for Value {
    fn from(value: Complex<f32>) -> Self {
        Self::Complex(value.to_complex())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Complex(value) => write!(f, "{:?}{:+?}i", value.re, value.im),
        }
    }
}

impl Value {
    /// As an operation on elements of type `T` takes it, or `None` if that refuses it.
    pub fn to_element<T: Element>(self) -> Option<T> {
        // SAFETY: no element has more than these 16 bytes, and they start with a valid `T`.
        self.bits(T::DTYPE).map(|bits| unsafe { bits.as_ptr().cast::<T>().read_unaligned() })
    }

    fn integer<T: Element + TryFrom<i128>>(self) -> Option<[u32; 4]> {
        let whole = match (self, self.to_complex()) {
            (Self::Int(value), _) => value,
            (_, Complex { re, im }) if im == 0.0 && re.fract() == 0.0 => re as i128,
            _ => return None,
        };
        T::try_from(whole).ok().map(repeated)
    }

    fn rounded<T: Element + Number>(self) -> Option<[u32; 4]> {
        let exact = self.to_complex();
        let rounded = T::from_complex(exact);
        let Complex { re, im } = rounded.to_complex();
        // Most forms of fp8 have no infinity, and would make it NaN.
        let kind = |part: f64| (part.is_finite(), part.is_nan());
        let overflows = kind(re) != kind(exact.re) || kind(im) != kind(exact.im);
        (!overflows && (T::DTYPE.is_complex() || exact.im == 0.0)).then(|| repeated(rounded))
    }

    /// As an element of `dtype`, repeated to fill 16 bytes.
    pub(crate) fn bits(self, dtype: DType) -> Option<[u32; 4]> {
        match dtype {
            DType::Bool => self.integer::<u8>().filter(|bits| bits[0] & 0xfe == 0),
            DType::U8 => self.integer::<u8>(),
            DType::I8 => self.integer::<i8>(),
            DType::U16 => self.integer::<u16>(),
            DType::I16 => self.integer::<i16>(),
            DType::U32 => self.integer::<u32>(),
            DType::I32 => self.integer::<i32>(),
            DType::U64 => self.integer::<u64>(),
            DType::I64 => self.integer::<i64>(),
            DType::F16 => self.rounded::<f16>(),
            DType::BF16 => self.rounded::<bf16>(),
            DType::F32 => self.rounded::<f32>(),
            DType::F64 => self.rounded::<f64>(),
            DType::Complex64 => self.rounded::<Complex<f32>>(),
            DType::Complex128 => self.rounded::<Complex<f64>>(),
            DType::F8E4M3FN => self.rounded::<float8_e4m3fn>(),
            DType::F8E5M2 => self.rounded::<float8_e5m2>(),
            DType::F8E4M3FNUZ => self.rounded::<float8_e4m3fnuz>(),
            DType::F8E5M2FNUZ => self.rounded::<float8_e5m2fnuz>(),
        }
    }
}

impl sealed::Item for Value {
    fn zero() -> Self {
        Self::Int(0)
    }

    fn to_bits(self, name: &'static str, dtype: DType) -> Result<[u32; 4]> {
        self.bits(dtype).ok_or_else(|| Error::Argument {
            name,
            value: self.to_string(),
            rule: format!("it must be a value of type {dtype}"),
        })
    }
}

impl Number for Value {
    fn to_complex(self) -> Complex<f64> {
        match self {
            Self::Int(value) => (value as f64).into(),
            Self::Float(value) => value.into(),
            Self::Complex(value) => value,
        }
    }
    fn from_complex(value: Complex<f64>) -> Self {
        Self::Complex(value)
    }
    fn to_i64(self) -> i64 {
        if let Self::Int(value) = self { value as i64 } else { self.to_complex().re as i64 }
    }
    fn from_i64(value: i64) -> Self {
        value.into()
    }
}

// The planner makes the checks that these traits make of the static types.
impl Item for Value {}
impl Multiplicand for Value {
    type Scalar = Self;
}
impl sealed::Product<Self> for Value {}
impl ProductOf<Self> for Value {}
impl sealed::Solvable for Value {}
impl Solvable for Value {}
impl sealed::Index for Value {}
impl IndexType for Value {}

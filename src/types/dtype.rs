//! Element types as values. build.rs includes this file, so it uses only `std`.

use std::fmt;

/// The type of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DType {
    /// One byte, 0 or 1.
    Bool,
    /// Rust's `u8`.
    U8,
    /// Rust's `i8`.
    I8,
    /// Rust's `u16`.
    U16,
    /// Rust's `i16`.
    I16,
    /// Rust's `u32`.
    U32,
    /// Rust's `i32`.
    I32,
    /// Rust's `u64`.
    U64,
    /// Rust's `i64`.
    I64,
    /// IEEE 754's half precision.
    F16,
    /// bfloat16: the upper half of an `f32`.
    BF16,
    /// Rust's `f32`.
    F32,
    /// Rust's `f64`.
    F64,
    /// Two `f32`.
    Complex64,
    /// Two `f64`.
    Complex128,
    /// `float8_e4m3fn`: OCP's fp8 with four bits of exponent.
    F8E4M3FN,
    /// `float8_e5m2`: OCP's fp8 with five.
    F8E5M2,
    /// `float8_e4m3fnuz`: MI300's fp8 with four bits of exponent.
    F8E4M3FNUZ,
    /// `float8_e5m2fnuz`: MI300's fp8 with five.
    F8E5M2FNUZ,
}

impl DType {
    /// Every element type.
    #[rustfmt::skip]
    pub const ALL: &'static [Self] = {
        use DType::*;
        &[
            Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F32, F64, Complex64, Complex128,
            F8E4M3FN, F8E5M2, F8E4M3FNUZ, F8E5M2FNUZ,
        ]
    };

    /// Bytes in one element.
    pub const fn size(self) -> usize {
        use DType::*;
        match self {
            Bool | U8 | I8 | F8E4M3FN | F8E5M2 | F8E4M3FNUZ | F8E5M2FNUZ => 1,
            U16 | I16 | F16 | BF16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 | Complex64 => 8,
            Complex128 => 16,
        }
    }

    /// Whether it has a real and an imaginary part.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::Complex64 | Self::Complex128)
    }

    /// bool counts as one.
    pub(crate) const fn is_integer(self) -> bool {
        use DType::*;
        matches!(self, Bool | U8 | I8 | U16 | I16 | U32 | I32 | U64 | I64)
    }

    pub(crate) const fn is_float8(self) -> bool {
        matches!(self, Self::F8E4M3FN | Self::F8E5M2 | Self::F8E4M3FNUZ | Self::F8E5M2FNUZ)
    }

    /// The type in which products of it are summed, and of their alpha and beta.
    pub(crate) const fn sum_type(self) -> Self {
        match self {
            Self::I8 => Self::I32,
            Self::F16 | Self::BF16 => Self::F32,
            _ if self.is_float8() => Self::F32,
            other => other,
        }
    }

    /// The usual type of a product of two matrices of this type: the same, but `i32` for `i8`, and
    /// `f32` for fp8.
    pub const fn product_type(self) -> Self {
        if self.size() == 1 { self.sum_type() } else { self }
    }

    /// Every type that a product of it can be written in. Its scales have one of them too.
    pub(crate) fn output_types(&self) -> &[Self] {
        match self {
            Self::I8 => &[Self::I32, Self::I8],
            Self::F16 => &[Self::F16, Self::F32],
            Self::BF16 => &[Self::BF16, Self::F32],
            _ if self.is_float8() => &[Self::F32, Self::BF16, Self::F16],
            _ => std::slice::from_ref(self),
        }
    }

    /// The name used in messages and on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::U8 => "u8",
            Self::I8 => "i8",
            Self::U16 => "u16",
            Self::I16 => "i16",
            Self::U32 => "u32",
            Self::I32 => "i32",
            Self::U64 => "u64",
            Self::I64 => "i64",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Complex64 => "complex64",
            Self::Complex128 => "complex128",
            Self::F8E4M3FN => "float8_e4m3fn",
            Self::F8E5M2 => "float8_e5m2",
            Self::F8E4M3FNUZ => "float8_e4m3fnuz",
            Self::F8E5M2FNUZ => "float8_e5m2fnuz",
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

//! The types of products, and the data on which each is exact.

use anyhow::{Result, bail};
use trihip::DType::{self, *};
use trihip::{Complex, Device};

/// Gives a macro each pair of an input and an output type, as values and as Rust's types.
macro_rules! with_product_types {
    ($then:ident) => {
        $then! {
            F16 F16 => trihip::f16, trihip::f16;
            F16 F32 => trihip::f16, f32;
            BF16 BF16 => trihip::bf16, trihip::bf16;
            BF16 F32 => trihip::bf16, f32;
            F32 F32 => f32, f32;
            F64 F64 => f64, f64;
            I8 I32 => i8, i32;
            I32 I32 => i32, i32;
            I64 I64 => i64, i64;
            Complex64 Complex64 => trihip::Complex<f32>, trihip::Complex<f32>;
            Complex128 Complex128 => trihip::Complex<f64>, trihip::Complex<f64>;
            I16 I16 => i16, i16;
            F8E4M3FN BF16 => trihip::float8_e4m3fn, trihip::bf16;
            F8E5M2 F32 => trihip::float8_e5m2, f32;
            F8E4M3FNUZ F16 => trihip::float8_e4m3fnuz, trihip::f16;
            F8E5M2FNUZ F32 => trihip::float8_e5m2fnuz, f32;
            Bool Bool => bool, bool;
            U8 U8 => u8, u8;
            I8 I8 => i8, i8;
            U16 U16 => u16, u16;
            U32 U32 => u32, u32;
            U64 U64 => u64, u64;
            F8E4M3FN F16 => trihip::float8_e4m3fn, trihip::f16;
            F8E4M3FN F32 => trihip::float8_e4m3fn, f32;
            F8E5M2 BF16 => trihip::float8_e5m2, trihip::bf16;
            F8E5M2 F16 => trihip::float8_e5m2, trihip::f16;
            F8E4M3FNUZ BF16 => trihip::float8_e4m3fnuz, trihip::bf16;
            F8E4M3FNUZ F32 => trihip::float8_e4m3fnuz, f32;
            F8E5M2FNUZ BF16 => trihip::float8_e5m2fnuz, trihip::bf16;
            F8E5M2FNUZ F16 => trihip::float8_e5m2fnuz, trihip::f16;
        }
    };
}

pub(crate) use with_product_types;

macro_rules! listed {
    ($($input:ident $output:ident => $A:ty, $C:ty;)*) => {
        pub const EVERY_TYPE: &[(DType, DType)] = &[$(($input, $output)),*];
    };
}

with_product_types!(listed);

/// Between them these run every kernel. The others differ only in how they are stored.
pub const PRODUCT_TYPES: &[(DType, DType)] = EVERY_TYPE.split_at(16).0;
pub const OTHER_TYPES: &[(DType, DType)] = EVERY_TYPE.split_at(16).1;

/// The place of a pair in [`EVERY_TYPE`].
pub fn type_index(types @ (input, output): (DType, DType)) -> Result<usize> {
    let Some(index) = EVERY_TYPE.iter().position(|&own| own == types) else {
        let outputs = EVERY_TYPE.iter().filter(|types| types.0 == input);
        let known: Vec<_> = outputs.map(|types| types.1.name()).collect();
        bail!(
            "the types are {input} to {output}, but matmul takes {input} to {}",
            known.join(" or ")
        )
    };
    Ok(index)
}

/// Alpha and beta for exact data, or `None` if these types never round. Any but 0 and 1 gives way to
/// one that keeps the sums exact and small.
pub fn exact_scalars((input, output): (DType, DType), given: [&str; 2]) -> Option<[String; 2]> {
    let others = if input.is_complex() { ["-i", "2+i"] } else { ["-1", "2"] };
    let scalar = |index: usize| match given[index].parse::<Complex<f64>>() {
        Ok(Complex { re: 0.0 | 1.0, im: 0.0 }) => given[index].to_owned(),
        _ => others[index].to_owned(),
    };
    matches!(output, F16 | BF16 | F32 | F64 | Complex64 | Complex128).then(|| [0, 1].map(scalar))
}

/// RDNA3's 16-bit dot products are inexact even on small whole numbers, and the other RDNA cards'
/// may be. Each term is allowed a unit in the last place of a partial sum of 64.
pub fn rdna_slack(device: &Device, input: DType, terms: usize) -> f64 {
    let is_inexact = device.limits().target().starts_with("gfx1")
        && matches!(input, F16 | BF16 | F8E4M3FN | F8E5M2 | F8E4M3FNUZ | F8E5M2FNUZ);
    if is_inexact { terms as f64 * 64.0 * f64::from(f32::EPSILON) } else { 0.0 }
}

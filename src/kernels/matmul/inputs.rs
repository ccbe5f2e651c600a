//! The types of A and B that one kernel takes.

use crate::kernels::{Body, Group, Kernel};
use crate::types::dtype::DType::{self, *};

/// A product's kernel is built for the first. The others have the same bits, or are told apart at
/// run time.
pub(super) type Inputs = &'static [DType];

pub(super) const BYTES: Inputs = &[I8, U8, Bool];
pub(super) const SHORTS: Inputs = &[I16, U16];
pub(super) const INTS: Inputs = &[I32, U32];
pub(super) const LONGS: Inputs = &[I64, U64];
pub(super) const FLOAT16: Inputs = &[BF16, F16];
pub(super) const FLOAT8: Inputs = &[F8E4M3FN, F8E5M2, F8E4M3FNUZ, F8E5M2FNUZ];
pub(super) const OCP_FLOAT8: Inputs = &[F8E4M3FN, F8E5M2];

/// Every type, in the sets that plain arithmetic takes together.
pub(super) const EVERY_INPUT: &[Inputs] = &[
    BYTES,
    SHORTS,
    INTS,
    LONGS,
    FLOAT8,
    &[F16],
    &[BF16],
    &[F32],
    &[F64],
    &[Complex64],
    &[Complex128],
];

/// An integer type with those that wrap as it does. Any other type is alone.
pub(super) fn alike(dtype: &'static DType) -> Inputs {
    let sets = [BYTES, SHORTS, INTS, LONGS];
    sets.into_iter().find(|set| set[0] == *dtype).unwrap_or(std::slice::from_ref(dtype))
}

/// As a kernel's name has it.
pub(super) fn name_of(inputs: &[DType]) -> &'static str {
    match inputs {
        [BF16, _, ..] => "float16",
        [F8E4M3FN, _, ..] => "float8",
        _ => inputs[0].name(),
    }
}

impl Kernel {
    pub(super) fn taking(
        inputs: &[DType],
        group: fn(DType) -> Group,
        body: Body,
        name: String,
        unit: &str,
    ) -> Self {
        let also = inputs[1..].iter().copied().map(group).collect();
        Self { also, ..Self::new(group(inputs[0]), body, name, unit) }
    }

    /// The C++ type of a product's inputs: see hip/bits.hpp.
    pub(super) fn input_type(&self) -> String {
        match self.group {
            _ if self.also.is_empty() => self.group.cpp_type(),
            Group::Matmul(BF16) | Group::Reduce(BF16) | Group::Thin(BF16) => "Float16".to_owned(),
            Group::Matmul(F8E4M3FN) | Group::Thin(F8E4M3FN) => "Float8".to_owned(),
            group => group.cpp_type(),
        }
    }
}

//! Element types, as the array libraries name them.

use trihip::DType::{self, *};

/// With the name that PyTorch, NumPy and ml_dtypes all give it.
const TYPES: [(DType, &str); 19] = [
    (F32, "float32"),
    (BF16, "bfloat16"),
    (F16, "float16"),
    (F64, "float64"),
    (Complex64, "complex64"),
    (Complex128, "complex128"),
    (Bool, "bool"),
    (U8, "uint8"),
    (U16, "uint16"),
    (U32, "uint32"),
    (U64, "uint64"),
    (I8, "int8"),
    (I16, "int16"),
    (I32, "int32"),
    (I64, "int64"),
    (F8E4M3FN, "float8_e4m3fn"),
    (F8E5M2, "float8_e5m2"),
    (F8E4M3FNUZ, "float8_e4m3fnuz"),
    (F8E5M2FNUZ, "float8_e5m2fnuz"),
];
const _: () = assert!(TYPES.len() == DType::ALL.len());

pub fn from_name(name: &str) -> Option<DType> {
    TYPES.iter().find(|row| row.1 == name).map(|row| row.0)
}

pub fn name_of(dtype: DType) -> &'static str {
    TYPES.iter().find(|row| row.0 == dtype).expect("every type is listed").1
}

/// bool counts as one.
pub fn is_integer(dtype: DType) -> bool {
    matches!(dtype, Bool | U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64)
}

//! Element types, as DLPack and the array libraries name them.

use dlpark::ffi::{DLDataType, DLDataTypeCode as Code};
use trihip::DType::{self, *};

/// With the name that PyTorch, NumPy and ml_dtypes all give it.
const TYPES: [(DType, Code, &str); 19] = [
    (F32, Code::FLOAT, "float32"),
    (BF16, Code::BFLOAT, "bfloat16"),
    (F16, Code::FLOAT, "float16"),
    (F64, Code::FLOAT, "float64"),
    (Complex64, Code::COMPLEX, "complex64"),
    (Complex128, Code::COMPLEX, "complex128"),
    (Bool, Code::BOOL, "bool"),
    (U8, Code::UINT, "uint8"),
    (U16, Code::UINT, "uint16"),
    (U32, Code::UINT, "uint32"),
    (U64, Code::UINT, "uint64"),
    (I8, Code::INT, "int8"),
    (I16, Code::INT, "int16"),
    (I32, Code::INT, "int32"),
    (I64, Code::INT, "int64"),
    (F8E4M3FN, Code::FLOAT8_E4M3FN, "float8_e4m3fn"),
    (F8E5M2, Code::FLOAT8_E5M2, "float8_e5m2"),
    (F8E4M3FNUZ, Code::FLOAT8_E4M3FNUZ, "float8_e4m3fnuz"),
    (F8E5M2FNUZ, Code::FLOAT8_E5M2FNUZ, "float8_e5m2fnuz"),
];
const _: () = assert!(TYPES.len() == DType::ALL.len());

pub fn from_dlpack(DLDataType { code, bits, lanes }: DLDataType) -> Option<DType> {
    let fits = |dtype: DType| lanes == 1 && 8 * dtype.size() == usize::from(bits);
    TYPES.iter().find(|&&(dtype, own, _)| own == code && fits(dtype)).map(|row| row.0)
}

pub fn from_name(name: &str) -> Option<DType> {
    TYPES.iter().find(|row| row.2 == name).map(|row| row.0)
}

pub fn name_of(dtype: DType) -> &'static str {
    TYPES.iter().find(|row| row.0 == dtype).expect("every type is listed").2
}

/// bool counts as one.
pub fn is_integer(dtype: DType) -> bool {
    matches!(dtype, Bool | U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64)
}

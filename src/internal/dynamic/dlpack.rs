//! DLPack's numbers for element types and devices.

use super::Location;
use crate::types::dtype::DType;

/// The type that the fields of a `DLDataType` stand for, if it is one of ours.
pub fn dtype_from_dlpack(code: u8, bits: u8, lanes: u16) -> Option<DType> {
    use DType::*;
    let dtype = match (code, bits) {
        (0, 8) => I8,
        (0, 16) => I16,
        (0, 32) => I32,
        (0, 64) => I64,
        (1, 8) => U8,
        (1, 16) => U16,
        (1, 32) => U32,
        (1, 64) => U64,
        (2, 16) => F16,
        (2, 32) => F32,
        (2, 64) => F64,
        (4, 16) => BF16,
        (5, 64) => Complex64,
        (5, 128) => Complex128,
        (6, 8) => Bool,
        (10, 8) => F8E4M3FN,
        (11, 8) => F8E4M3FNUZ,
        (12, 8) => F8E5M2,
        (13, 8) => F8E5M2FNUZ,
        _ => return None,
    };
    (lanes == 1).then_some(dtype)
}

impl Location {
    /// The place that the fields of a `DLDevice` stand for, if kernels can run there. Pinned memory
    /// is the host's, and managed memory its GPU's.
    pub fn from_dlpack(device_type: u32, device_id: i32) -> Option<Self> {
        let ordinal = usize::try_from(device_id).ok();
        match device_type {
            // kDLCPU, kDLCUDAHost and kDLROCMHost.
            1 | 3 | 11 => Some(Self::Host),
            // kDLROCM.
            10 => ordinal.map(Self::Rocm),
            // kDLCUDA and kDLCUDAManaged.
            2 | 13 => ordinal.map(Self::Cuda),
            _ => None,
        }
    }
}

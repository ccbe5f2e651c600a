//! DLPack's numbers for element types and devices.

use super::Location;
use crate::types::dtype::DType;

/// Its `DLDataTypeCode`, and its bits.
pub const fn dtype_to_dlpack(dtype: DType) -> (u8, u8) {
    use DType::*;
    let code = match dtype {
        I8 | I16 | I32 | I64 => 0,
        U8 | U16 | U32 | U64 => 1,
        F16 | F32 | F64 => 2,
        BF16 => 4,
        Complex64 | Complex128 => 5,
        Bool => 6,
        F8E4M3FN => 10,
        F8E4M3FNUZ => 11,
        F8E5M2 => 12,
        F8E5M2FNUZ => 13,
    };
    (code, 8 * dtype.size() as u8)
}

/// The type that the fields of a `DLDataType` stand for, if it is one of ours.
pub fn dtype_from_dlpack(code: u8, bits: u8, lanes: u16) -> Option<DType> {
    DType::ALL.iter().copied().find(|&dtype| lanes == 1 && dtype_to_dlpack(dtype) == (code, bits))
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

//! Describes a product's operands to Hopper's TMA.

use std::ffi::c_char;

use cudarc::driver::sys::{self, CUtensorMapDataType::*};

use super::Outcome;
use crate::kernels::abi::{self, MatmulOperand, MatmulParams, TensorMap, TensorMaps};

const RANK: usize = 2 + abi::TRIHIP_TMA_BATCH_AXES as usize;
const BOX_LINES: u32 = abi::TRIHIP_BOX_LINES;
const UNUSED: TensorMap = TensorMap { opaque: [0; 16] };

struct Tensor {
    data: *const c_char,
    /// Elements in a line, and lines.
    size: [u64; 2],
    line_stride: i64,
    box_lines: u32,
    /// Its place among the batch strides.
    operand: usize,
}

pub(super) fn encode(p: &MatmulParams, element_size: u32) -> Outcome<TensorMaps> {
    let (m, n, k) = (p.m.value, p.n.value, p.k as u64);
    let tensor_of = |input: &MatmulOperand, rows, operand| {
        // TMA is slow to fill a box with zeros. They are needed past K, but not past the last row.
        let (size, line_stride, box_lines) = match input.k_major {
            0 => ([rows, k], input.k_stride, BOX_LINES),
            _ => ([k, rows], input.row_stride, rows.min(BOX_LINES.into()) as u32),
        };
        let tensor = Tensor { data: input.data, size, line_stride, box_lines, operand };
        (input.uses_tma != 0).then_some(tensor)
    };
    let c = (p.c.uses_tma != 0).then_some(Tensor {
        data: p.c.data,
        size: [n, m],
        line_stride: p.c.row_stride,
        box_lines: BOX_LINES,
        operand: 2,
    });
    let map = |tensor: Option<Tensor>, size| tensor.map_or(Ok(UNUSED), |t| t.encode(p, size));
    let (a, b) =
        (map(tensor_of(&p.a, m, 0), element_size)?, map(tensor_of(&p.b, n, 1), element_size)?);
    // TMA stores only 16-bit results.
    Ok(TensorMaps { a, b, c: map(c, 2)? })
}

impl Tensor {
    fn encode(&self, p: &MatmulParams, element_size: u32) -> Outcome<TensorMap> {
        let (mut sizes, mut strides, mut boxed) = ([1; RANK], [0; RANK - 1], [1; RANK]);
        sizes[..2].copy_from_slice(&self.size);
        strides[0] = self.line_stride as u64;
        for axis in 0..p.batch.rank as usize {
            if let stride @ 1.. = p.batch_strides[axis][self.operand] {
                (sizes[2 + axis], strides[1 + axis]) = (p.batch.sizes[axis].value, stride as u64);
            }
        }
        (boxed[0], boxed[1]) = (abi::TRIHIP_BOX_LINE_BYTES / element_size, self.box_lines);
        let bits = match element_size {
            1 => CU_TENSOR_MAP_DATA_TYPE_UINT8,
            _ => CU_TENSOR_MAP_DATA_TYPE_UINT16,
        };
        let mut map = UNUSED;
        // SAFETY: the map has the driver's size and alignment, each array is as long as the rank
        // needs, and the tensor's memory is not accessed.
        unsafe {
            sys::cuTensorMapEncodeTiled(
                std::ptr::from_mut(&mut map).cast(),
                bits,
                RANK as u32,
                self.data.cast_mut().cast(),
                sizes.as_ptr(),
                strides.as_ptr(),
                boxed.as_ptr(),
                [1; RANK].as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B,
                sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        }
        .result()?;
        Ok(map)
    }
}

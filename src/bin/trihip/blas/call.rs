//! A product as BLAS takes it. BLAS is column-major, so it is given the transposed product: its A is
//! our B, its B is our A, and a row-major operand is one that it need not transpose.

use trihip::DType::{self, *};
use trihip::{Complex, Layout, Triangle};

use super::{Int, Pointer};

#[derive(Clone, Copy)]
pub struct Matrix {
    pub data: Pointer,
    pub transposed: bool,
    pub leading: Int,
    pub stride: i64,
}

/// `upper` is of the matrix as it lies in memory, read by columns.
#[derive(Clone, Copy)]
pub enum Routine {
    Gemm,
    Trmm { right: bool, upper: bool, unit: bool },
    Syrk { upper: bool },
    Trsm { right: bool, upper: bool, unit: bool },
}

pub struct Call {
    pub routine: Routine,
    /// Otherwise it stands in for what BLAS does not have: the dense product, or a solve in place.
    pub is_equivalent: bool,
    pub types: (DType, DType),
    pub size: [Int; 3],
    pub batch: Int,
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
    /// The bits of alpha and beta.
    pub scalars: [[u64; 2]; 2],
}

impl Matrix {
    pub fn new(layout: &Layout, address: usize) -> Option<Self> {
        let (&[_, rows, columns], &[.., down, across]) = (layout.shape(), layout.strides()) else {
            return None;
        };
        let transposed = across != 1;
        let leading =
            if transposed { across.max(rows as isize) } else { down.max(columns as isize) };
        let stride = (rows * columns) as i64;
        Some(Self {
            data: address as Pointer,
            transposed,
            leading: leading.max(1).try_into().ok()?,
            stride,
        })
    }
}

/// Whether it is upper, and whether it is unit, if it is on the main diagonal.
pub fn plain(part: Triangle) -> Option<(bool, bool)> {
    let kinds = [(false, false), (false, true), (true, false), (true, true)];
    kinds.into_iter().find(|&(upper, unit)| {
        let half = if upper { Triangle::upper() } else { Triangle::lower() };
        part == if unit { half.unit() } else { half }
    })
}

/// A scalar for factors of this type.
pub fn bits(dtype: DType, text: &str) -> Option<[u64; 2]> {
    let Complex { re, im } = text.parse::<Complex<f64>>().ok()?;
    let single = |part: f64| u64::from((part as f32).to_bits());
    match dtype {
        I8 => Some([u64::from(re as i32 as u32), 0]),
        F16 | BF16 | F32 | Complex64 => Some([single(re) | single(im) << 32, 0]),
        F64 | Complex128 => Some([re.to_bits(), im.to_bits()]),
        _ => None,
    }
}

pub fn narrow(size: usize) -> Option<Int> {
    size.try_into().ok()
}

impl Call {
    /// The product of a square matrix and itself.
    pub fn of_squares(
        types: (DType, DType),
        side: Int,
        [factors, c]: [Pointer; 2],
    ) -> Option<Self> {
        let square = |data| Matrix { data, transposed: false, leading: side, stride: 0 };
        Some(Self {
            routine: Routine::Gemm,
            is_equivalent: true,
            types,
            size: [side; 3],
            batch: 1,
            a: square(factors),
            b: square(factors),
            c: square(c),
            scalars: [bits(types.0, "1")?, bits(types.0, "0")?],
        })
    }

    pub fn name(&self) -> &'static str {
        match self.routine {
            Routine::Gemm => "gemm",
            Routine::Trmm { .. } => "trmm",
            Routine::Syrk { .. } => "syrk",
            Routine::Trsm { .. } => "trsm",
        }
    }
}

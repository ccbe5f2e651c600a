//! A product as BLAS takes it. BLAS is column-major, so it is given the transposed product: its A is
//! our B, its B is our A, and a row-major operand is one that it need not transpose.

use trihip::DType::{self, *};
use trihip::{Complex, Layout, Rest, Triangle};

use super::{Int, Pointer};
use crate::job::{MatmulJob, SolveJob};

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
    fn new(layout: &Layout, address: usize) -> Option<Self> {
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
fn plain(part: Triangle) -> Option<(bool, bool)> {
    let kinds = [(false, false), (false, true), (true, false), (true, true)];
    kinds.into_iter().find(|&(upper, unit)| {
        let half = if upper { Triangle::upper() } else { Triangle::lower() };
        part == if unit { half.unit() } else { half }
    })
}

/// A scalar for factors of this type.
fn bits(dtype: DType, text: &str) -> Option<[u64; 2]> {
    let Complex { re, im } = text.parse::<Complex<f64>>().ok()?;
    let single = |part: f64| u64::from((part as f32).to_bits());
    match dtype {
        I8 => Some([u64::from(re as i32 as u32), 0]),
        F16 | BF16 | F32 | Complex64 => Some([single(re) | single(im) << 32, 0]),
        F64 | Complex128 => Some([re.to_bits(), im.to_bits()]),
        _ => None,
    }
}

fn narrow(size: usize) -> Option<Int> {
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

    /// BLAS solves one real system of f32 or f64 at a time, in place.
    pub fn of_solve(job: &SolveJob, [a, x]: [usize; 2]) -> Option<Self> {
        let &[1, rows, columns] = job.x.layout.shape() else { return None };
        let (a, x) = (Matrix::new(&job.a.layout, a)?, Matrix::new(&job.x.layout, x)?);
        let (upper, unit) = plain(job.system.part)?;
        let usable = [F32, F64].contains(&job.dtype) && !job.system.inverts && !x.transposed;
        usable.then_some(Self {
            routine: Routine::Trsm { right: !job.system.right, upper: upper == a.transposed, unit },
            is_equivalent: job.b.is_none(),
            types: (job.dtype, job.dtype),
            size: [narrow(columns)?, narrow(rows)?, 0],
            batch: 1,
            a,
            b: x,
            c: x,
            scalars: [bits(job.dtype, "1")?; 2],
        })
    }

    pub fn new(job: &MatmulJob, [a, b, c]: [usize; 3], has_trmm: bool) -> Option<Self> {
        let (&[batch, m, k], &[_, _, n]) = (job.a.layout.shape(), job.c.layout.shape()) else {
            return None;
        };
        let scalars = [bits(job.types.0, &job.alpha)?, bits(job.types.0, &job.beta)?];
        let (a, b) = (Matrix::new(&job.a.layout, a)?, Matrix::new(&job.b_layout(), b)?);

        let trmm = |part, right, triangle: Matrix, other: Matrix, square: bool| {
            let (upper, unit) = plain(part)?;
            (has_trmm && square && !other.transposed && scalars[1] == [0; 2])
                .then_some(Routine::Trmm { right, upper: upper == triangle.transposed, unit })
        };
        let structured = match job.parts {
            _ if batch > 1 || ![F32, F64].contains(&job.types.0) => None,
            [Some(part), None, None] => trmm(part, true, a, b, m == k),
            [None, Some(part), None] => trmm(part, false, b, a, n == k),
            [None, None, Some(part)] if job.b.is_none() && job.rest == Rest::Keep => {
                plain(part).map(|(upper, _)| Routine::Syrk { upper: !upper })
            }
            _ => None,
        };
        let plain_sums = !job.types.0.is_complex() || job.conj == [false; 2] && !job.real_diagonal;
        Some(Self {
            routine: structured.unwrap_or(Routine::Gemm),
            is_equivalent: structured.is_some() || job.parts == [None; 3] && plain_sums,
            types: job.types,
            size: [narrow(n)?, narrow(m)?, narrow(k)?],
            batch: narrow(batch)?,
            a: b,
            b: a,
            c: Matrix::new(&job.c.layout, c)?,
            scalars,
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

//! The vendor's routine that does a product's work, or else the dense product.

use trihip::DType::{F32, F64};
use trihip::Rest;

use super::MatmulJob;
use crate::blas::{Call, Matrix, Routine, bits, narrow, plain};

pub fn call(job: &MatmulJob, [a, b, c]: [usize; 3], has_trmm: bool) -> Option<Call> {
    let (&[batch, m, k], &[_, _, n]) = (job.a.layout.shape(), job.c.layout.shape()) else {
        return None;
    };
    let scalars = [bits(job.types.0, &job.alpha)?, bits(job.types.0, &job.beta)?];
    let (a, b) = (Matrix::new(&job.a.layout, a)?, Matrix::new(&job.b_layout(), b)?);

    let trmm =
        |part, right, triangle: Matrix, other: Matrix, square: bool| {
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
    Some(Call {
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

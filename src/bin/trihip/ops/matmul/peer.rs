//! A product as the vendor's BLAS is given it.

use trihip::Rest;

use super::MatmulJob;
use crate::blas::{Operand, Product};

pub fn product(job: &MatmulJob, addresses: &[usize]) -> Option<Product> {
    let ((input, output), [a, b, c]) = (job.types, addresses.try_into().ok()?);
    Some(Product {
        operands: [
            Operand::new(input, &job.a.layout, a, job.parts[0])?,
            Operand::new(input, &job.b_layout(), b, job.parts[1])?,
            Operand::new(output, &job.c.layout, c, job.parts[2]).filter(Operand::is_row_major)?,
        ],
        scalars: [job.alpha.parse().ok()?, job.beta.parse().ok()?],
        is_gram: job.b.is_none(),
        conj: job.conj,
        real_diagonal: job.real_diagonal,
        keeps_rest: job.rest == Rest::Keep,
        has_extras: !job.is_blas(),
    })
}

//! Solves and inverses.

use trihip::dynamic::Solve;

use crate::call::{call, trihip_context};
use crate::growing::Growing;
use crate::status::trihip_status;
use crate::tensor::DLTensor;
use crate::values::trihip_part;

/// The options of a solve or an inverse.
#[repr(C)]
pub struct trihip_solve_options {
    /// The struct's sizeof.
    pub size: usize,
    /// Whether a is on the right: x * part(a) = b. An inverse is the same on either side.
    pub right: i64,
    /// Whether a is conjugated as it is read.
    pub conjugate_a: i64,
    /// The same for b.
    pub conjugate_b: i64,
}

// SAFETY: it starts with its size, and has only numbers of 8 bytes.
unsafe impl Growing for trihip_solve_options {}

/// Solves part(a) * x = b for each matrix of x, which may be `b`. Batch axes broadcast.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_solve_triangular(
    part: trihip_part,
    a: *const DLTensor,
    b: *const DLTensor,
    x: *const DLTensor,
    options: *const trihip_solve_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { solve(part, [a, x], Some(b), options, context) }
}

/// Writes the inverse of part(a), with zeros in its other half.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_inverse(
    part: trihip_part,
    a: *const DLTensor,
    x: *const DLTensor,
    options: *const trihip_solve_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { solve(part, [a, x], None, options, context) }
}

unsafe fn solve(
    part: trihip_part,
    [a, x]: [*const DLTensor; 2],
    b: Option<*const DLTensor>,
    options: *const trihip_solve_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract.
    unsafe {
        call(options, context, |call, options| {
            let a = call.input("a", a, options.conjugate_a)?;
            let b = b.map(|b| call.input("b", b, options.conjugate_b)).transpose()?;
            let (part, left) = (part.triangle()?, options.right == 0);
            call.finish(&Solve { a: &a, b: b.as_ref(), part, left }, ("x", x), None)
        })
    }
}

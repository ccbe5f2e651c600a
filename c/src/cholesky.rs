//! Cholesky factorisations, and the solves and inverses that use a factor.

use trihip::dynamic::{Cholesky, CholeskySolve};

use crate::call::{call, trihip_context};
use crate::growing::Growing;
use crate::status::trihip_status;
use crate::tensor::DLTensor;
use crate::values::trihip_part;

/// The options of trihip_cholesky.
#[repr(C)]
pub struct trihip_cholesky_options {
    /// The struct's sizeof.
    pub size: usize,
    /// An int32 for each matrix, on the device, or NULL. It gets 0, or as in LAPACK the order of the
    /// first leading minor that is not positive definite.
    pub info: *const DLTensor,
}

/// The options of a solve or an inverse from a Cholesky factor.
#[repr(C)]
pub struct trihip_cholesky_solve_options {
    /// The struct's sizeof.
    pub size: usize,
    /// Whether the factor is conjugated as it is read.
    pub conjugate_factor: i64,
    /// The same for b.
    pub conjugate_b: i64,
}

// SAFETY: it starts with its size, and has only a raw pointer.
unsafe impl Growing for trihip_cholesky_options {}
// SAFETY: it starts with its size, and has only numbers of 8 bytes.
unsafe impl Growing for trihip_cholesky_solve_options {}

/// Factors the positive definite matrices of which a holds `part`, with zeros in the factor's other
/// half. `factor` may be `a`. A matrix that is not positive definite is no error: its factor holds NaN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_cholesky(
    part: trihip_part,
    a: *const DLTensor,
    factor: *const DLTensor,
    options: *const trihip_cholesky_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract.
    unsafe {
        call(options, context, |call, options| {
            let (a, info) = (call.tensor("a", a)?, call.optional("info", options.info)?);
            let cholesky = Cholesky { a: &a, part: part.triangle()? };
            call.finish(&cholesky, ("the factor", factor), info.as_ref())
        })
    }
}

/// Solves a * x = b, given the factor of a. `x` may be `b`, and batch axes broadcast.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_cholesky_solve(
    part: trihip_part,
    factor: *const DLTensor,
    b: *const DLTensor,
    x: *const DLTensor,
    options: *const trihip_cholesky_solve_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { solve(part, [factor, x], Some(b), options, context) }
}

/// Writes the whole inverse of a, given its factor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_cholesky_inverse(
    part: trihip_part,
    factor: *const DLTensor,
    x: *const DLTensor,
    options: *const trihip_cholesky_solve_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { solve(part, [factor, x], None, options, context) }
}

unsafe fn solve(
    part: trihip_part,
    [factor, x]: [*const DLTensor; 2],
    b: Option<*const DLTensor>,
    options: *const trihip_cholesky_solve_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract.
    unsafe {
        call(options, context, |call, options| {
            let factor = call.input("the factor", factor, options.conjugate_factor)?;
            let b = b.map(|b| call.input("b", b, options.conjugate_b)).transpose()?;
            let system = CholeskySolve { factor: &factor, b: b.as_ref(), part: part.triangle()? };
            call.finish(&system, ("x", x), None)
        })
    }
}

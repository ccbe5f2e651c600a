//! Masks.

use trihip::dynamic::{Kept, Mask, Outputs};
use trihip::{Rest, Value};

use crate::call::{call, trihip_context};
use crate::growing::Growing;
use crate::status::trihip_status;
use crate::tensor::DLTensor;
use crate::values::{ZEROS, trihip_part, trihip_rest, trihip_scalar};

/// The options of a mask.
#[repr(C)]
pub struct trihip_mask_options {
    /// The struct's sizeof.
    pub size: usize,
    /// What becomes of the other elements.
    pub rest: trihip_rest,
    /// Whether x is conjugated as it is read.
    pub conjugate_x: i64,
}

// SAFETY: it starts with its size, and has only numbers of 8 bytes.
unsafe impl Growing for trihip_mask_options {}

/// Copies the elements on and above diagonal k of each matrix, and by default zeroes the others.
/// In every mask, `out` may be `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_triu(
    k: i64,
    x: *const DLTensor,
    out: *const DLTensor,
    options: *const trihip_mask_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { trihip_band(k, i64::MAX, x, out, options, context) }
}

/// Copies the elements on and below diagonal k of each matrix, and by default zeroes the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_tril(
    k: i64,
    x: *const DLTensor,
    out: *const DLTensor,
    options: *const trihip_mask_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { trihip_band(i64::MIN, k, x, out, options, context) }
}

/// Copies the diagonals from `lowest` to `highest`, both included, and by default zeroes the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_band(
    lowest: i64,
    highest: i64,
    x: *const DLTensor,
    out: *const DLTensor,
    options: *const trihip_mask_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract.
    unsafe {
        call(options, context, |call, options| {
            let x = call.input("x", x, options.conjugate_x)?;
            let (kept, rest) = (Kept::Band(lowest..=highest, &x), options.rest.or(ZEROS)?);
            call.finish(&Mask { kept, rest }, ("out", out), None)
        })
    }
}

/// Copies a triangle of each matrix, with ones on a unit edge, and by default keeps the rest of `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_copy_triangle(
    part: trihip_part,
    x: *const DLTensor,
    out: *const DLTensor,
    options: *const trihip_mask_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { copy(part, [x, out], Rest::Keep, options, context) }
}

/// The same, but by default the rest becomes the triangle's transpose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_mirror(
    part: trihip_part,
    x: *const DLTensor,
    out: *const DLTensor,
    options: *const trihip_mask_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { copy(part, [x, out], Rest::Mirror, options, context) }
}

unsafe fn copy(
    part: trihip_part,
    [x, out]: [*const DLTensor; 2],
    default: Rest<Value>,
    options: *const trihip_mask_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract.
    unsafe {
        call(options, context, |call, options| {
            let x = call.input("x", x, options.conjugate_x)?;
            let (kept, rest) = (Kept::Triangle(part.triangle()?, &x), options.rest.or(default)?);
            call.finish(&Mask { kept, rest }, ("out", out), None)
        })
    }
}

/// Writes `value` on the diagonals from `lowest` to `highest`, and by default zeroes the others.
/// INT64_MIN and INT64_MAX leave an end open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_tri(
    lowest: i64,
    highest: i64,
    value: trihip_scalar,
    out: *const DLTensor,
    options: *const trihip_mask_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract.
    unsafe {
        call(options, context, |call, options| {
            let (out, value) = (call.tensor("out", out)?, value.or_one("value")?);
            let kept =
                Kept::Constant { band: lowest..=highest, value, dtype: out.dtype(), size: None };
            call.finish_with(&Mask { kept, rest: options.rest.or(ZEROS)? }, Outputs::only(&out))
        })
    }
}

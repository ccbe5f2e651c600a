//! Packed triangles, and their indices.

use trihip::dynamic::{Indices, Outputs, Pack, Unpack};
use trihip::{Packing, Triangle};

use crate::call::{call, trihip_context};
use crate::growing::Growing;
use crate::status::{Result, bad_argument, guarded, null, trihip_status};
use crate::tensor::DLTensor;
use crate::values::{ZEROS, size, trihip_part, trihip_rest};

/// Row by row: the order of trihip_tril_indices.
pub const TRIHIP_PACKING_ROW: i64 = 0;
/// Column by column: LAPACK's packed storage.
pub const TRIHIP_PACKING_COLUMN: i64 = 1;

/// The options of trihip_pack.
#[repr(C)]
pub struct trihip_pack_options {
    /// The struct's sizeof.
    pub size: usize,
    /// One of TRIHIP_PACKING_*.
    pub packing: i64,
}

/// The options of trihip_unpack.
#[repr(C)]
pub struct trihip_unpack_options {
    /// The struct's sizeof.
    pub size: usize,
    /// One of TRIHIP_PACKING_*.
    pub packing: i64,
    /// What becomes of the other half. By default it is zeroed.
    pub rest: trihip_rest,
}

/// The options of a list of indices.
#[repr(C)]
pub struct trihip_indices_options {
    /// The struct's sizeof.
    pub size: usize,
    /// If set, only as many entries as `out` holds are written, from this one on.
    pub starting_at: *const i64,
}

// SAFETY: it starts with its size, and has only numbers of 8 bytes.
unsafe impl Growing for trihip_pack_options {}
// SAFETY: the same.
unsafe impl Growing for trihip_unpack_options {}
// SAFETY: the same, with a raw pointer.
unsafe impl Growing for trihip_indices_options {}

fn packing(order: i64) -> Result<Packing> {
    match order {
        TRIHIP_PACKING_ROW => Ok(Packing::Row),
        TRIHIP_PACKING_COLUMN => Ok(Packing::Column),
        _ => Err(bad_argument("packing", order, "it must be one of TRIHIP_PACKING_*")),
    }
}

/// The elements of a matrix that are in a triangle: the length of its packed form or its indices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_count(
    part: trihip_part,
    rows: i64,
    columns: i64,
    count: *mut i64,
) -> trihip_status {
    guarded(|| {
        let found = part.triangle()?.count(size("rows", rows)?, size("columns", columns)?)?;
        if count.is_null() {
            return Err(null("count"));
        }
        // SAFETY: the caller vouches for it.
        unsafe { count.write(found as i64) };
        Ok(())
    })
}

/// Copies a triangle of each matrix to a vector of trihip_count elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_pack(
    part: trihip_part,
    x: *const DLTensor,
    out: *const DLTensor,
    options: *const trihip_pack_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract.
    unsafe {
        call(options, context, |call, options| {
            let (x, packing) = (call.tensor("x", x)?, packing(options.packing)?);
            call.finish(&Pack { x: &x, part: part.triangle()?, packing }, ("out", out), None)
        })
    }
}

/// Copies each packed vector to a triangle of a matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_unpack(
    part: trihip_part,
    x: *const DLTensor,
    out: *const DLTensor,
    options: *const trihip_unpack_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract.
    unsafe {
        call(options, context, |call, options| {
            let (x, out) = (call.tensor("x", x)?, call.tensor("out", out)?);
            let (packing, rest) = (packing(options.packing)?, options.rest.or(ZEROS)?);
            let unpack = Unpack { x: &x, part: part.triangle()?, packing, rest, size: None };
            call.finish_with(&unpack, Outputs::only(&out))
        })
    }
}

/// Lists the elements on and below diagonal k, row by row. `out` is int32 or int64, of shape
/// [2, count], with the rows first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_tril_indices(
    rows: i64,
    columns: i64,
    k: i64,
    out: *const DLTensor,
    options: *const trihip_indices_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { indices(Triangle::lower().diagonal(k), [rows, columns], out, options, context) }
}

/// The same for the elements on and above diagonal k.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_triu_indices(
    rows: i64,
    columns: i64,
    k: i64,
    out: *const DLTensor,
    options: *const trihip_indices_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { indices(Triangle::upper().diagonal(k), [rows, columns], out, options, context) }
}

unsafe fn indices(
    part: Triangle,
    [rows, columns]: [i64; 2],
    out: *const DLTensor,
    options: *const trihip_indices_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract, which covers `starting_at` too.
    unsafe {
        call(options, context, |call, options| {
            let start = options.starting_at.as_ref().map(|&entry| size("starting_at", entry));
            let (rows, columns) = (size("rows", rows)?, size("columns", columns)?);
            let list =
                Indices { part, rows, columns, starting_at: start.transpose()?, dtype: None };
            call.finish_with(&list, Outputs::only(&call.tensor("out", out)?))
        })
    }
}

//! Products.

use trihip::Rest;
use trihip::dynamic::Matmul;

use crate::call::{call, trihip_context};
use crate::growing::Growing;
use crate::status::trihip_status;
use crate::tensor::DLTensor;
use crate::values::{trihip_part, trihip_rest, trihip_scalar};

/// The options of a product.
#[repr(C)]
pub struct trihip_matmul_options {
    /// The struct's sizeof.
    pub size: usize,
    /// Scales the product. The default is one.
    pub alpha: trihip_scalar,
    /// Scales c's old value, or the addend. The default is zero, or one with an addend.
    pub beta: trihip_scalar,
    /// a is taken to be zero outside this, and that work is skipped.
    pub a_part: trihip_part,
    /// The same for b.
    pub b_part: trihip_part,
    /// Only this part of c is computed.
    pub out_part: trihip_part,
    /// What becomes of the rest of c. By default it is kept.
    pub rest: trihip_rest,
    /// A factor for each row of a * b, of shape [..., M], or NULL.
    pub row_scale: *const DLTensor,
    /// A factor for each column of a * b, of shape [..., N], or NULL.
    pub column_scale: *const DLTensor,
    /// What beta scales in place of c's old value, or NULL.
    pub addend: *const DLTensor,
    /// Whether a is conjugated as it is read.
    pub conjugate_a: i64,
    /// The same for b.
    pub conjugate_b: i64,
    /// Whether the imaginary parts on c's main diagonal are taken to be zero, as in herk.
    pub real_diagonal: i64,
}

// SAFETY: it starts with its size, and has only numbers and raw pointers, in whole runs of 8 bytes.
unsafe impl Growing for trihip_matmul_options {}

/// c = alpha * a * b + beta * c for each matrix of c, with NumPy's broadcasting and its vectors.
/// With parts it is trmm, gemmt, syrk and herk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_matmul(
    a: *const DLTensor,
    b: *const DLTensor,
    c: *const DLTensor,
    options: *const trihip_matmul_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract.
    unsafe {
        call(options, context, |call, options| {
            let a = call.input("a", a, options.conjugate_a)?;
            let b = call.input("b", b, options.conjugate_b)?;
            let row_scale = call.optional("row_scale", options.row_scale)?;
            let column_scale = call.optional("column_scale", options.column_scale)?;
            let addend = call.optional("addend", options.addend)?;
            let product = Matmul {
                a: &a,
                b: &b,
                row_scale: row_scale.as_ref(),
                column_scale: column_scale.as_ref(),
                addend: addend.as_ref(),
                alpha: options.alpha.or_one("alpha")?,
                beta: options.beta.value("beta")?,
                live: [
                    options.a_part.region("a_part")?,
                    options.b_part.region("b_part")?,
                    options.out_part.region("out_part")?,
                ],
                rest: options.rest.or(Rest::Keep)?,
                real_diagonal: options.real_diagonal != 0,
                out_dtype: None,
            };
            call.finish(&product, ("c", c), None)
        })
    }
}

//! symm, hemm, syr2k and her2k.

use trihip::Rest;
use trihip::dynamic::{Symm, Symmetric, Syr2k};

use crate::call::{call, trihip_context};
use crate::growing::Growing;
use crate::status::trihip_status;
use crate::tensor::DLTensor;
use crate::values::{trihip_part, trihip_rest, trihip_scalar};

/// The options of trihip_symm and trihip_hemm.
#[repr(C)]
pub struct trihip_symm_options {
    /// The struct's sizeof.
    pub size: usize,
    /// Scales the product. The default is one.
    pub alpha: trihip_scalar,
    /// Scales c's old value, or the addend. The default is zero, or one with an addend.
    pub beta: trihip_scalar,
    /// What beta scales in place of c's old value, or NULL.
    pub addend: *const DLTensor,
    /// Whether a is conjugated as it is read.
    pub conjugate_a: i64,
    /// The same for b.
    pub conjugate_b: i64,
    /// Whether the symmetric matrix is on the right of b.
    pub right: i64,
}

/// The options of trihip_syr2k and trihip_her2k.
#[repr(C)]
pub struct trihip_syr2k_options {
    /// The struct's sizeof.
    pub size: usize,
    /// Scales the product. The default is one.
    pub alpha: trihip_scalar,
    /// Scales c's old value, or the addend. The default is zero, or one with an addend.
    pub beta: trihip_scalar,
    /// What beta scales in place of c's old value, or NULL.
    pub addend: *const DLTensor,
    /// Whether a is conjugated as it is read.
    pub conjugate_a: i64,
    /// The same for b.
    pub conjugate_b: i64,
    /// What becomes of the rest of c. By default it is kept.
    pub rest: trihip_rest,
}

// SAFETY: it starts with its size, and has only numbers and raw pointers of 8 bytes.
unsafe impl Growing for trihip_symm_options {}
// SAFETY: the same.
unsafe impl Growing for trihip_syr2k_options {}

/// The body of any of the four. `$operation` makes it from the common `$product`.
macro_rules! symmetric {
    (
        ($part:ident, $hermitian:ident, $tensors:ident, $options:ident, $context:ident),
        |$product:ident| $operation:expr
    ) => {
        call($options, $context, |call, $options| {
            let [a, b, c] = $tensors;
            let a = call.input("a", a, $options.conjugate_a)?;
            let b = call.input("b", b, $options.conjugate_b)?;
            let addend = call.optional("addend", $options.addend)?;
            let $product = Symmetric {
                a: &a,
                b: &b,
                addend: addend.as_ref(),
                alpha: $options.alpha.or_one("alpha")?,
                beta: $options.beta.value("beta")?,
                part: $part.triangle()?,
                hermitian: $hermitian,
                out_dtype: None,
            };
            call.finish(&$operation, ("c", c), None)
        })
    };
}

unsafe fn symm(
    (part, hermitian): (trihip_part, bool),
    tensors: [*const DLTensor; 3],
    options: *const trihip_symm_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract.
    unsafe {
        symmetric!((part, hermitian, tensors, options, context), |product| Symm {
            product,
            left: options.right == 0
        })
    }
}

unsafe fn syr2k(
    (part, hermitian): (trihip_part, bool),
    tensors: [*const DLTensor; 3],
    options: *const trihip_syr2k_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract.
    unsafe {
        symmetric!((part, hermitian, tensors, options, context), |product| Syr2k {
            product,
            rest: options.rest.or(Rest::Keep)?
        })
    }
}

/// c = alpha * s * b + beta * c, where s is the symmetric matrix of which a holds `part`.
/// A c of 16 bits needs a workspace.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_symm(
    part: trihip_part,
    a: *const DLTensor,
    b: *const DLTensor,
    c: *const DLTensor,
    options: *const trihip_symm_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { symm((part, false), [a, b, c], options, context) }
}

/// The same with a Hermitian s. The imaginary parts on a's diagonal are never used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_hemm(
    part: trihip_part,
    a: *const DLTensor,
    b: *const DLTensor,
    c: *const DLTensor,
    options: *const trihip_symm_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { symm((part, true), [a, b, c], options, context) }
}

/// `part` of c = alpha * (a * b^T + b * a^T) + beta * c. A c of 16 bits needs a workspace.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_syr2k(
    part: trihip_part,
    a: *const DLTensor,
    b: *const DLTensor,
    c: *const DLTensor,
    options: *const trihip_syr2k_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { syr2k((part, false), [a, b, c], options, context) }
}

/// `part` of c = alpha * a * b^H + conj(alpha) * b * a^H + beta * c, with a real diagonal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_her2k(
    part: trihip_part,
    a: *const DLTensor,
    b: *const DLTensor,
    c: *const DLTensor,
    options: *const trihip_syr2k_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { syr2k((part, true), [a, b, c], options, context) }
}

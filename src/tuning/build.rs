//! Tells apart the builds whose factors mean different things.
//!
//! It does not hash the code objects. Their bytes depend on the folder they were compiled in, and a
//! file that the installed program saves must suit the user's own build and the Python package.

use std::hash::Hasher;

use fnv::FnvHasher;

use crate::kernels::kernels;
use crate::ops::matmul;
use crate::plan::{Limits, Target, Terms};
use crate::runtime::view::{DynView, DynViewMut};
use crate::types::dtype::DType;
use crate::types::error::Result;
use crate::types::layout::Layout;
use crate::types::triangle::Triangle;

/// Batch, M, N and K: large and small, aligned and not, so that every term has a part in one.
const SHAPES: [[usize; 4]; 4] =
    [[1, 4096, 4096, 4096], [3, 1001, 1001, 1001], [64, 200, 200, 72], [1, 7, 7, 5]];

/// A hash of the architecture's variants, and of their estimates for some fixed products. Any change
/// to how an estimate is made shows in those, with no number to remember to raise.
pub(super) fn fingerprint(limits: &Limits) -> String {
    let mut hasher = FnvHasher::default();
    for kernel in kernels().iter().filter(|kernel| kernel.is_built_for(limits.family)) {
        hasher.write(kernel.name.as_bytes());
        hasher.write(&[kernel.threads, kernel.shared_bytes].map(u32::to_le_bytes).concat());
    }
    hasher.write(Terms::NAMES.join(" ").as_bytes());
    for (&dtype, shape) in DType::ALL.iter().flat_map(|d| SHAPES.map(|shape| (d, shape))) {
        for form in 0..16 {
            // These products are legal. Were one refused, it would be by every copy of this build.
            for (_, terms) in estimates(limits, dtype, shape, form).unwrap_or_default() {
                terms.to_array().iter().for_each(|term| hasher.write(&term.to_le_bytes()));
            }
        }
    }
    format!("{:016x}", hasher.finish())
}

/// The bits of `form` choose the orders of A and B, and triangles on A and C.
fn estimates(
    limits: &Limits,
    dtype: DType,
    [batch, m, n, k]: [usize; 4],
    form: u32,
) -> Result<Vec<(&'static str, Terms)>> {
    let has = |bit: u32| form >> bit & 1 == 1;
    let input = |shape: [usize; 3], bit| {
        let layout = if has(bit) { Layout::column_major(shape) } else { Layout::row_major(shape) };
        DynView::placeholder_as(dtype, layout?)
    };
    let c = DynViewMut::placeholder_as(dtype.product_type(), [batch, m, n])?;
    let product = matmul(input([batch, m, k], 0)?, input([batch, k, n], 1)?, c)
        .a_part(has(2).then(Triangle::lower))
        .out_part(has(3).then(Triangle::lower));
    product.problem()?.estimates(&Target::of(limits))
}

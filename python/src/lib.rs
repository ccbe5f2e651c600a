//! The private extension under the Python package: it turns arrays into views, and calls the crate.
//!
//! The signatures that users see, with their defaults and documentation, are in `python/trihip/`.
//! Each operation here takes its output first, and all its arguments by position.

mod array;
mod call;
mod causal;
mod cholesky;
mod dispatcher;
mod dtypes;
mod errors;
mod exchange;
mod helpers;
mod interrupt;
mod library;
mod masks;
mod matmul;
mod operation;
mod options;
mod oracle;
mod packing;
mod parts;
mod plan;
mod request;
mod solve;
mod symmetric;
mod tuning;
mod workspace;

#[pyo3::pymodule(name = "_core")]
mod module {
    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::causal::{causal_matmul, delta_rule};
    #[pymodule_export]
    use crate::cholesky::{cholesky, cholesky_inverse, cholesky_solve};
    #[pymodule_export]
    use crate::errors::{HalfAligned, NeedsDispatcher};
    #[pymodule_export]
    use crate::masks::{band, copy_triangle, mirror, tri, tril, triu};
    #[pymodule_export]
    use crate::matmul::matmul;
    #[pymodule_export]
    use crate::packing::{pack, tril_indices, triu_indices, unpack};
    #[pymodule_export]
    use crate::plan::Plan;
    #[pymodule_export]
    use crate::request::{compare, directly, plan};
    #[pymodule_export]
    use crate::solve::{inverse, solve_triangular};
    #[pymodule_export]
    use crate::symmetric::{symm, syr2k};
    #[pymodule_export]
    use crate::tuning::{clear_tuning, load_tuning};
}

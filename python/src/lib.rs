//! The Python package: it turns arrays into views, and calls the crate.

mod array;
mod call;
mod errors;
mod library;
mod linear;
mod masks;
mod options;
mod packing;
mod plan;
mod tuning;
mod workspace;

/// Triangular matrices on AMD GPUs, for PyTorch, CuPy and NumPy arrays.
///
/// Each function runs on its arrays' device and their library's current stream, takes any scratch
/// memory from that library, and returns `out`, or a new array of the same kind.
#[pyo3::pymodule(name = "trihip")]
mod module {
    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::linear::{inverse, matmul, solve_triangular};
    #[pymodule_export]
    use crate::masks::{band, copy_triangle, mirror, tri, tril, triu};
    #[pymodule_export]
    use crate::options::{Lower, Upper};
    #[pymodule_export]
    use crate::packing::{pack, tril_indices, triu_indices, unpack};
    #[pymodule_export]
    use crate::plan::{Plan, plan};
    #[pymodule_export]
    use crate::tuning::{clear_tuning, load_tuning};
}

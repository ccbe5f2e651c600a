//! What is built: a table of kernel variants for each operation. build.rs instantiates the rows, the
//! planner chooses among them, and `trihip check` forces each.
//!
//! build.rs includes this module, so it uses only `std`, and from `types` only `dtype` and `family`.

#[allow(clippy::all, clippy::undocumented_unsafe_blocks, dead_code, missing_docs)]
#[rustfmt::skip]
pub(crate) mod abi;
mod kernel;
mod params;
mod source;

pub(crate) mod causal;
pub(crate) mod cholesky;
pub(crate) mod copy;
pub(crate) mod indices;
pub(crate) mod mask;
pub(crate) mod matmul;
mod probe;
pub(crate) mod solve;

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

pub(crate) use kernel::{CHUNK_BYTES, Kernel, Takes, Variant};
#[allow(unused_imports)] // build.rs does not need it.
pub(crate) use params::Params;
pub(crate) use source::{Entry, Source};

use crate::types::dtype::DType;
use crate::types::family::Family;

/// The problems that a kernel is a candidate for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Group {
    /// Masks and copies, since one kernel serves both.
    Mask {
        size: u32,
    },
    Indices {
        size: u32,
    },
    Matmul(DType),
    /// The second launch of a product whose k is split.
    Reduce(DType),
    /// Products with a very short side.
    Thin(DType),
    Solve(DType),
    Causal(DType),
    /// The launch between a causal product's two passes.
    CausalScan,
    Cholesky(DType),
    Probe,
}

macro_rules! operations {
    ($($name:ident($variant:ty) from $table:path,)*) => {
        /// Which variant of which operation a kernel is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Body {
            $($name($variant),)*
        }

        $(impl Variant for $variant {
            fn of(body: Body) -> Option<Self> {
                if let Body::$name(variant) = body { Some(variant) } else { None }
            }
        })*

        impl Kernel {
            #[allow(dead_code)] // Only build.rs needs it.
            pub(crate) fn source(&self) -> Source {
                match self.body {
                    $(Body::$name(variant) => variant.source(self),)*
                }
            }
        }

        const TABLES: &[fn() -> Vec<Kernel>] = &[$($table),*];
    };
}

operations! {
    FlatMask(mask::FlatMask) from mask::flat_table,
    PeriodicMask(mask::PeriodicMask) from mask::periodic_table,
    Mask(mask::MaskVariant) from mask::table,
    Copy(copy::CopyVariant) from copy::table,
    Indices(indices::IndicesVariant) from indices::table,
    Matmul(matmul::MatmulVariant) from matmul::table,
    Reduce(matmul::Reduce) from matmul::reduce_table,
    Thin(matmul::Thin) from matmul::thin_table,
    Solve(solve::SolveVariant) from solve::table,
    Causal(causal::CausalVariant) from causal::table,
    Cholesky(cholesky::CholeskyVariant) from cholesky::table,
    Probe(probe::Probe) from probe::table,
}

impl Group {
    pub(crate) fn element_size(self) -> u32 {
        match self {
            Self::Mask { size } | Self::Indices { size } => size,
            Self::Matmul(dtype)
            | Self::Reduce(dtype)
            | Self::Thin(dtype)
            | Self::Solve(dtype)
            | Self::Causal(dtype)
            | Self::Cholesky(dtype) => dtype.size() as u32,
            Self::CausalScan | Self::Probe => 4,
        }
    }

    /// The element type as hip/number.hpp names it. Kernels that only move bits have none.
    fn cpp_type(self) -> String {
        match self {
            Self::Matmul(dtype)
            | Self::Reduce(dtype)
            | Self::Thin(dtype)
            | Self::Solve(dtype)
            | Self::Cholesky(dtype) => dtype.name().to_uppercase(),
            _ => String::new(),
        }
    }

    /// Its kernels that are built for `family`.
    pub(crate) fn kernels(self, family: Family) -> &'static [&'static Kernel] {
        type ByGroup = Vec<(Group, Vec<&'static Kernel>)>;
        static BUILT: [OnceLock<ByGroup>; Family::Host as usize + 1] =
            [const { OnceLock::new() }; Family::Host as usize + 1];
        let groups = BUILT[family as usize].get_or_init(|| {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for kernel in kernels().iter().filter(|kernel| kernel.is_built_for(family)) {
                kernel.groups().for_each(|group| groups.entry(group).or_default().push(kernel));
            }
            groups.into_iter().collect()
        });
        groups.binary_search_by_key(&self, |found| found.0).map_or(&[], |at| &groups[at].1)
    }
}

/// Every table's kernels, in order.
pub(crate) fn kernels() -> &'static [Kernel] {
    static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
        TABLES
            .iter()
            .flat_map(|table| table())
            .enumerate()
            .map(|(index, kernel)| Kernel { index, ..kernel })
            .collect()
    });
    &KERNELS
}

//! The kernels of hip/matmul.

mod hopper;
mod staged;
mod table;

pub(crate) use hopper::Hopper;
#[allow(unused_imports)] // build.rs does not need them all.
pub(crate) use staged::{Atom, Mainloop, Staged, Tile};
pub(crate) use table::PRODUCT_TYPES;

use super::{Body, Entry, Group, Kernel, Source, Takes, abi};
use crate::types::dtype::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatmulVariant {
    /// A thread for each element of C.
    Direct,
    Staged(Staged),
    Hopper(Hopper),
}

impl Takes for MatmulVariant {
    type Params = abi::MatmulParams;
}

/// The usual winners come first, so that the planner can rule out the others unseen.
pub(super) fn table() -> Vec<Kernel> {
    let mut all = Vec::new();
    for &(dtypes, row) in table::HOPPER {
        all.extend(dtypes.iter().flat_map(|&dtype| row.kernels(dtype)));
    }
    for &(atom, dtypes, families, tiles) in table::STAGED {
        for &dtype in dtypes {
            all.extend(tiles.iter().flat_map(|&tile| Staged::kernels(atom, tile, dtype, families)));
        }
    }
    let direct = |&dtype: &DType| MatmulVariant::Direct.named(dtype, "direct", dtype.name());
    all.extend(PRODUCT_TYPES.iter().map(direct));
    all
}

impl MatmulVariant {
    fn named(self, dtype: DType, method: &str, unit: &str) -> Kernel {
        let name = format!("matmul_{dtype}_{method}");
        Kernel::new(Group::Matmul(dtype), Body::Matmul(self), name, unit)
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        match self {
            Self::Direct => {
                let function = format!("matmul_direct<{}>", kernel.group.cpp_type());
                Source::new::<Self>("matmul/direct", Entry::Threads, function)
            }
            Self::Staged(staged) => staged.source(kernel),
            Self::Hopper(hopper) => hopper.source(kernel),
        }
    }

    /// The tile as the tile scheduler sees it: that of a whole cluster.
    #[allow(dead_code)] // build.rs does not need it.
    pub(crate) fn tile(self) -> Option<Tile> {
        match self {
            Self::Direct => None,
            Self::Staged(staged) => Some(staged.tile),
            Self::Hopper(hopper) => Some(hopper.tile()),
        }
    }
}

//! The kernels of hip/indices.hpp.

use super::mask::FLAT_LANES;
use super::{Body, Entry, Group, Kernel, Source, Takes, abi};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct IndicesVariant {
    /// That a thread writes. They share one square root. Eight is assumed to hide its cost.
    pub entries: u32,
}

impl Takes for IndicesVariant {
    type Params = abi::IndicesParams;
}

pub(super) fn table() -> Vec<Kernel> {
    let variant = IndicesVariant { entries: 8 };
    let kernel = |size: u32| {
        let name = format!("indices_i{}_x{}", size * 8, variant.entries);
        Kernel::new(Group::Indices { size }, Body::Indices(variant), name, "copy")
    };
    vec![kernel(4), kernel(8)]
}

impl IndicesVariant {
    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let size = kernel.group.element_size();
        let function = format!("list_indices<{size}, {}, {FLAT_LANES}>", self.entries);
        Source::new::<Self>("indices", Entry::Threads, function)
    }
}

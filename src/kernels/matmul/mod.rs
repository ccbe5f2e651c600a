//! The kernels of hip/matmul.

mod hopper;
mod inputs;
mod reduce;
mod staged;
mod table;
mod thin;

pub(crate) use hopper::Hopper;
use inputs::{EVERY_INPUT, Inputs, alike, name_of};
pub(crate) use reduce::Reduce;
pub(super) use reduce::table as reduce_table;
#[allow(unused_imports)] // build.rs does not need them all.
pub(crate) use staged::{Atom, MATRIX_UNIT, Mainloop, PING_PONG_UNIT, Staged, Tile};
pub(super) use thin::table as thin_table;
#[allow(unused_imports)] // build.rs does not need them all.
pub(crate) use thin::{Thin, WaveAtom};

use super::{Body, Entry, Group, Kernel, Source, Takes, abi};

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
    for &(sets, row) in table::HOPPER {
        all.extend(sets.iter().flat_map(|&inputs| row.kernels(inputs)));
    }
    for &(atom, dtypes, families, tiles) in table::STAGED {
        for inputs in dtypes.iter().map(alike) {
            all.extend(
                tiles.iter().flat_map(|&tile| Staged::kernels(atom, tile, inputs, families)),
            );
        }
    }
    for &(atom, inputs, families, tile) in table::WIDENING {
        all.extend(Staged::kernels(atom, tile, inputs, families));
    }
    let direct = |&inputs: &Inputs| MatmulVariant::Direct.named(inputs, "direct", "direct");
    all.extend(EVERY_INPUT.iter().map(direct));
    all
}

impl MatmulVariant {
    fn named(self, inputs: Inputs, method: &str, unit: &str) -> Kernel {
        let name = format!("matmul_{}_{method}", name_of(inputs));
        Kernel::taking(inputs, Group::Matmul, Body::Matmul(self), name, unit)
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        match self {
            Self::Direct => {
                let function = format!("matmul_direct<{}>", kernel.input_type());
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

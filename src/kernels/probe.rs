//! The kernels of hip/probe.hpp, which stand in for a user's in the tests of the range planner.

use super::{Body, Entry, Group, Kernel, Source, Takes, abi};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Probe {
    /// That it keeps in registers.
    live_values: u32,
}

impl Takes for Probe {
    type Params = abi::ProbeParams;
}

pub(super) fn table() -> Vec<Kernel> {
    let kernel = |live_values| {
        let body = Body::Probe(Probe { live_values });
        Kernel::new(Group::Probe, body, format!("probe_{live_values}"), "probe")
    };
    [0, 24, 56, 90, 140, 210].map(kernel).into()
}

impl Probe {
    pub(super) fn source(self, _: &Kernel) -> Source {
        Source::new::<Self>("probe", Entry::Unbounded, format!("probe<{}>", self.live_values))
    }
}

//! What every kernel states about itself, so that the planner and the backends can launch it without
//! knowing which operation it belongs to.

use super::{Body, Group};
use crate::types::family::Family::{self, *};

/// Bytes in the widest memory access.
pub(crate) const CHUNK_BYTES: u32 = 16;

pub(super) const EVERYWHERE: &[Family] =
    &[Gcn5, Cdna1, Cdna2, Cdna3, Cdna4, Rdna2, Rdna3, Rdna4, Ampere, Hopper, Host];
pub(super) const NVIDIA: &[Family] = &[Ampere, Hopper];
pub(super) const EVERY_SIZE: &[u32] = &[1, 2, 4, 8, 16];

/// Ends the name of a kernel that is another's code, launched in clusters.
pub(super) const IN_CLUSTERS: &str = "_cluster";

/// A row of one operation's table.
pub(crate) trait Variant: Copy {
    /// `None` for another operation's kernel.
    fn of(body: Body) -> Option<Self>;
}

/// Names the parameters of a variant's kernels. The kernel is declared with this type and the
/// launch is made from it, so a mismatch compiles in neither language.
pub(crate) trait Takes: Variant {
    type Params: Copy + 'static;
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Kernel {
    /// The position in [`kernels`](super::kernels).
    pub index: usize,
    pub name: String,
    pub group: Group,
    /// Further groups that the same code serves.
    pub also: Vec<Group>,
    pub body: Body,
    pub families: &'static [Family],
    /// The code object that holds it. Splitting the kernels lets them compile in parallel.
    pub unit: String,
    /// The launch bound. See [`is_cooperative`](Self::is_cooperative).
    pub threads: u32,
    pub shared_bytes: u32,
    /// The lanes that its wave-wide instructions span, which the host runs together.
    pub lanes: u32,
    /// The blocks that work on one item together.
    pub cluster: u32,
    /// For a kernel whose blocks persist and take item after item: how many a unit holds.
    pub persistent: Option<u32>,
    /// It is a product that takes TMA descriptors of its operands, as a second parameter.
    pub tensor_maps: bool,
    /// On Hopper it waits for the launch before it by itself, and so may be started early.
    pub dependent: bool,
}

impl Kernel {
    /// A kernel of independent threads, built everywhere. 256 threads put a wave on each SIMD.
    pub(super) fn new(group: Group, body: Body, name: String, unit: &str) -> Self {
        Self {
            index: 0,
            name,
            group,
            also: Vec::new(),
            body,
            families: EVERYWHERE,
            unit: unit.to_owned(),
            threads: 256,
            shared_bytes: 0,
            lanes: 64,
            cluster: 1,
            persistent: None,
            tensor_maps: false,
            dependent: false,
        }
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = Group> {
        std::iter::once(self.group).chain(self.also.iter().copied())
    }

    /// Whether a block's threads share memory and work on one item. Then it has barriers, and needs
    /// exactly `threads`. In the others each thread has its own items, and a smaller block will do.
    pub(crate) fn is_cooperative(&self) -> bool {
        self.shared_bytes > 0
    }

    #[allow(dead_code)] // Without a GPU feature only build.rs needs it.
    pub(crate) fn symbol(&self) -> String {
        format!("trihip_{}", self.name.trim_end_matches(IN_CLUSTERS))
    }

    /// The host also runs every AMD variant, with its instruction emulated.
    pub(crate) fn is_built_for(&self, family: Family) -> bool {
        self.families.contains(&family)
            || family == Host && self.families.iter().any(|family| !family.is_nvidia())
    }
}

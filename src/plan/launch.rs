//! The planned launch of one of this crate's kernels.

use std::ffi::c_void;
use std::fmt;

use smallvec::SmallVec;

use super::work::Work;
use super::workspace::Request;
use super::{Occupancy, Violation};
use crate::kernels::abi::Fold;
use crate::kernels::{Group, Kernel, Params, Takes};

/// How an operation will be launched. Only the planner makes one, and it is always legal.
///
/// A large solve may take several [`launches`](Self::launches), and so does a product that packs an
/// operand, splits K, or leaves C's dead part to a mask.
/// The methods about a launch then describe the first that solves, or the product's own.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub(super) geometry: Option<Geometry>,
    pub(super) work: Option<Work>,
    pub(super) workspace: Option<Request>,
    /// Empty unless there are several.
    launches: Vec<Plan>,
}

#[derive(Clone, Debug)]
pub(crate) struct Geometry {
    pub kernel: &'static Kernel,
    pub blocks: u32,
    pub threads: u32,
    /// The chosen kernel's. For a product it is in microseconds.
    pub(super) cost: f32,
    pub(super) items: u64,
    pub(super) fold: u64,
    /// For each thread, before folding.
    pub(super) elements: u32,
    pub(super) occupancy: Occupancy,
    /// The preferred kernel, if it did not fit.
    pub(super) passed_over: Option<(&'static Kernel, Violation)>,
    pub(super) block_capped: Option<Violation>,
    pub(super) folded: Option<Violation>,
}

/// A plan with the parameters of each of its launches.
pub(crate) struct Launch {
    pub plan: Plan,
    params: SmallVec<[Params; 1]>,
}

impl Launch {
    pub(super) fn nothing() -> Self {
        Self { plan: Plan::default(), params: SmallVec::new() }
    }

    /// The variant is the chosen kernel's, and decides the type of the parameters.
    pub(super) fn new<V: Takes>(geometry: Geometry, _: V, params: V::Params) -> Self {
        let plan = Plan { geometry: Some(geometry), ..Plan::default() };
        Self { plan, params: SmallVec::from_buf([Params::new(params)]) }
    }

    /// Steps one after another. The plan as a whole shows the one at `shown`.
    pub(super) fn sequence(steps: Vec<Self>, shown: usize) -> Self {
        let plan = Plan { launches: Vec::new(), ..steps[shown].plan.clone() };
        let mut all = Self { plan, params: SmallVec::new() };
        for step in steps.into_iter().filter(|step| !step.plan.is_empty()) {
            match step.plan.launches.is_empty() {
                true => all.plan.launches.push(step.plan),
                false => all.plan.launches.extend(step.plan.launches),
            }
            all.params.extend(step.params);
        }
        all
    }

    /// With a single launch before its own. The plan as a whole shows what it did.
    pub(super) fn after(mut self, first: Self) -> Self {
        if !first.plan.is_empty() {
            self.plan.launches = [&[first.plan], self.plan.launches()].concat();
            self.params.insert_many(0, first.params);
        }
        self
    }

    /// The same, with a single launch after its own.
    pub(super) fn before(mut self, last: Self) -> Self {
        if !last.plan.is_empty() {
            self.plan.launches = [self.plan.launches(), &[last.plan]].concat();
            self.params.extend(last.params);
        }
        self
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = (&Geometry, *const c_void)> {
        let geometries = self.plan.launches().iter().flat_map(|launch| &launch.geometry);
        geometries.zip(self.params.iter().map(Params::as_ptr))
    }
}

impl Geometry {
    pub(super) fn fold_params(&self) -> Fold {
        let workers = match self.kernel.is_cooperative() {
            false => self.blocks * self.threads,
            true => self.blocks / self.kernel.cluster,
        };
        Fold { items: self.items, workers, block_threads: self.threads }
    }
}

impl Plan {
    /// Whether there is nothing to do. No kernel is launched then, and the numbers are all zero.
    pub fn is_empty(&self) -> bool {
        self.geometry.is_none()
    }

    /// Each launch, in order.
    pub fn launches(&self) -> &[Plan] {
        match self.launches.is_empty() && !self.is_empty() {
            true => std::slice::from_ref(self),
            false => &self.launches,
        }
    }

    /// The kernel variant, or `none`. The names may change in any release.
    pub fn kernel(&self) -> &'static str {
        self.geometry.as_ref().map_or("none", |geometry| &geometry.kernel.name)
    }

    /// Blocks in x, y and z.
    pub fn grid(&self) -> [u32; 3] {
        self.geometry.as_ref().map_or([0; 3], |geometry| [geometry.blocks, 1, 1])
    }

    /// Threads of a block in x, y and z.
    pub fn block(&self) -> [u32; 3] {
        self.geometry.as_ref().map_or([0; 3], |geometry| [geometry.threads, 1, 1])
    }

    /// How many times each thread repeats its kernel's fixed share: so that the launch fits, or
    /// because the kernel's blocks persist.
    pub fn fold(&self) -> u64 {
        self.geometry.as_ref().map_or(0, |geometry| geometry.fold)
    }

    /// The most output elements for one thread: its kernel's fixed share times the fold.
    pub fn elements_per_thread(&self) -> u64 {
        let fixed = self.geometry.as_ref().map_or(0, |geometry| geometry.elements);
        self.fold().saturating_mul(fixed.into())
    }

    /// How full a unit will be, unless the plan is empty. Registers count only in a plan made for
    /// a device.
    pub fn occupancy(&self) -> Option<Occupancy> {
        self.geometry.as_ref().map(|geometry| geometry.occupancy)
    }

    /// For a product, the share of the dense product's tiles and k-tiles that the launch computes.
    /// Past 512 tiles a side it is estimated from a sample.
    pub fn work_share(&self) -> Option<f64> {
        self.work.as_ref().map(Work::share)
    }

    /// The bytes of scratch memory that the call can use, or 0 if none would help. It is the same
    /// with a [`workspace`](crate::Matmul::workspace) and without, and includes room to align one.
    /// It depends on the operands' alignment, and placeholders count as aligned.
    pub fn workspace_bytes(&self) -> usize {
        self.workspace.map_or(0, |request| request.bytes as usize)
    }

    /// Whether the call is refused if it is run with no workspace. It can still be planned.
    pub fn needs_workspace(&self) -> bool {
        self.workspace.is_some_and(|request| request.is_required())
    }

    /// Refuses to run without a workspace that it needs.
    pub(crate) fn check_workspace(&self) -> crate::Result<()> {
        self.workspace.as_ref().map_or(Ok(()), Request::check_granted)
    }
}

/// The numbers, and the limit behind each choice.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(geometry) = &self.geometry else {
            return f.write_str("no launch: there is nothing to write");
        };
        if !self.launches.is_empty() {
            let shown = match geometry.kernel.group {
                Group::Causal(_) => "first",
                _ if self.work.is_some() => "one that multiplies",
                _ => "first that solves",
            };
            writeln!(f, "launches             {}; the {shown} has", self.launches.len())?;
        }
        writeln!(f, "kernel               {}", self.kernel())?;
        writeln!(f, "grid                 {:?}", self.grid())?;
        writeln!(f, "block                {:?}", self.block())?;
        writeln!(f, "elements per thread  {} (fold {})", self.elements_per_thread(), self.fold())?;
        if let Some(share) = self.work_share() {
            writeln!(f, "share of dense work  {:.1}%", 100.0 * share)?;
        }
        if let Some(request) = &self.workspace {
            writeln!(f, "workspace            {request}")?;
        }
        write!(f, "occupancy            {}", geometry.occupancy)?;
        let Geometry { passed_over, block_capped, folded, .. } = geometry;
        if let Some((kernel, broken)) = passed_over {
            write!(f, "\nkernel changed: with {}, {broken}", kernel.name)?;
        }
        if let Some(broken) = block_capped {
            write!(f, "\nblock capped: otherwise {broken}")?;
        }
        if let Some(broken) = folded {
            write!(f, "\nfolded: otherwise {broken}")?;
        }
        if passed_over.is_none() && block_capped.is_none() && folded.is_none() {
            f.write_str("\nno limit forced a choice")?;
        }
        Ok(())
    }
}

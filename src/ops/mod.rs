//! The public operations. Each checks its operands, plans and launches.

/// The methods that every operation has. It supplies `options`, `workspace`, `problem()` and
/// `operands()`.
macro_rules! launch_methods {
    () => {
        /// Lowers the most blocks times threads of the launch, from 2^32 - 1. Threads then do more
        /// each, and the result has the same bits. Below the preferred kernel's least launch, of
        /// one block or two, the planner takes another kernel, which may round differently.
        pub fn max_threads(mut self, limit: u64) -> Self {
            self.options.max_threads = Some(limit);
            self
        }

        /// Forces one of [`kernels`](Self::kernels), for a test or a sweep.
        pub fn kernel(mut self, name: impl Into<String>) -> Self {
            self.options.kernel = Some(name.into());
            self
        }

        /// Lends the call scratch memory, of any element type and at any address. It must be
        /// contiguous, on the stream's device, apart from every operand, and no smaller than the
        /// plan's [`workspace_bytes`](crate::plan::Plan::workspace_bytes). What it holds does not
        /// matter before the call, and is unspecified after it.
        ///
        /// ```
        /// # use trihip::*;
        /// # let stream = Device::best()?.stream()?;
        /// let (a, mut c) = (stream.upload(&[1, 2, 3, 4])?, stream.zeros::<i32>(4)?);
        /// let product = matmul(a.view([2, 2])?, a.view([2, 2])?, c.view_mut([2, 2])?);
        /// let bytes = product.plan(stream.device())?.workspace_bytes();
        /// let mut scratch = stream.zeros::<u8>(bytes)?;
        /// product.workspace(scratch.view_mut([bytes])?).run(&stream)?;
        /// assert_eq!(stream.download(&c)?, [7, 10, 15, 22]);
        /// # Ok::<(), Error>(())
        /// ```
        pub fn workspace<W: crate::Item>(mut self, view: crate::ViewMut<'a, W>) -> Self {
            let operand = view.raw.operand(crate::types::error::WORKSPACE);
            self.options.workspace = Some(crate::plan::Workspace::new(&operand));
            self.workspace.0 = Some(view.raw);
            self
        }

        /// The kernel variants that can do this on `device`. The names may change in any release.
        pub fn kernels(&self, device: &crate::Device) -> crate::Result<Vec<&'static str>> {
            self.problem()?.candidates(&device.target())
        }

        /// Checks the operands, and plans as [`run`](Self::run) would on `device`.
        pub fn plan(&self, device: &crate::Device) -> crate::Result<crate::plan::Plan> {
            Ok(self.launch(&self.listed(), &device.target())?.plan)
        }

        /// The same for a device that need not be present, and has no tuning.
        pub fn plan_for(&self, limits: &crate::plan::Limits) -> crate::Result<crate::plan::Plan> {
            Ok(self.launch(&self.listed(), &crate::plan::Target::of(limits))?.plan)
        }

        /// Puts the operation on `stream`, and returns its plan without waiting.
        pub fn run(self, stream: &crate::Stream) -> crate::Result<crate::plan::Plan> {
            let (device, operands) = (stream.device(), self.listed());
            super::operands::check_on(&operands, device)?;
            let launch = self.launch(&operands, &device.target())?;
            // SAFETY: it was planned for this device from these views.
            unsafe { stream.launch(launch, &operands) }
        }

        #[inline]
        fn listed(&self) -> super::operands::List<'_> {
            let mut list = super::operands::List::new();
            // `collect` would compile much more code for each operation's own kind of iterator.
            for operand in self.operands() {
                list.push(operand);
            }
            list
        }

        #[inline]
        fn launch(
            &self,
            operands: &[crate::runtime::view::Named],
            target: &crate::plan::Target,
        ) -> crate::Result<crate::plan::Launch> {
            self.workspace.check(operands)?;
            self.problem()?.plan(target, &self.options)
        }
    };
}

mod causal;
mod cholesky;
mod indices;
mod mask;
mod matmul;
mod operands;
mod pack;
mod product;
mod shapes;
mod solve;
mod symmetric;
#[cfg(all(test, unix, feature = "host"))]
mod traffic_tests;
mod workspace;

pub use causal::{Causal, causal_matmul, causal_shape, delta_rule};
pub use cholesky::{
    Cholesky, CholeskySolve, cholesky, cholesky_in_place, cholesky_inverse, cholesky_solve,
    cholesky_solve_in_place,
};
pub use indices::{Indices, tril_indices, triu_indices};
pub use mask::{
    Mask, band, band_in_place, copy_triangle, mirror, tri, tril, tril_in_place, triu, triu_in_place,
};
pub use matmul::{Matmul, gemmt, herk, matmul, syrk, trmm};
pub use pack::{Pack, Unpack, pack, unpack};
pub(crate) use shapes::solution_shape;
pub use shapes::{matmul_shape, solve_shape};
pub use solve::{Solve, inverse, solve_triangular, solve_triangular_in_place};
pub use symmetric::{Symm, Syr2k, hemm, her2k, symm, syr2k};

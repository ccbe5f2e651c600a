//! The public operations. Each checks its operands, plans and launches.

/// The methods that every operation has. It supplies `options`, `problem()` and `operands()`.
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

        /// The kernel variants that can do this on `device`. The names may change in any release.
        pub fn kernels(&self, device: &crate::Device) -> crate::Result<Vec<&'static str>> {
            self.problem()?.candidates(&device.target())
        }

        /// Checks the operands, and plans as [`run`](Self::run) would on `device`.
        pub fn plan(&self, device: &crate::Device) -> crate::Result<crate::plan::Plan> {
            Ok(self.problem()?.plan(&device.target(), &self.options)?.plan)
        }

        /// The same for a device that need not be present, and has no tuning.
        pub fn plan_for(&self, limits: &crate::plan::Limits) -> crate::Result<crate::plan::Plan> {
            Ok(self.problem()?.plan(&crate::plan::Target::of(limits), &self.options)?.plan)
        }

        /// Puts the operation on `stream`, and returns its plan without waiting.
        pub fn run(self, stream: &crate::Stream) -> crate::Result<crate::plan::Plan> {
            let device = stream.device();
            self.operands().try_for_each(|(name, view)| view.check_on(name, device))?;
            let launch = self.problem()?.plan(&device.target(), &self.options)?;
            // SAFETY: it was planned for this device from these views.
            unsafe { stream.launch(launch, self.operands().map(|(_, view)| view)) }
        }
    };
}

mod indices;
mod mask;
mod matmul;
mod pack;
mod shapes;
mod solve;
#[cfg(all(test, unix, feature = "host"))]
mod traffic_tests;

pub use indices::{Indices, tril_indices, triu_indices};
pub use mask::{
    Mask, band, band_in_place, copy_triangle, mirror, tri, tril, tril_in_place, triu, triu_in_place,
};
pub use matmul::{Matmul, gemmt, herk, matmul, syrk, trmm};
pub use pack::{Pack, Unpack, pack, unpack};
pub use shapes::{matmul_shape, solve_shape};
pub use solve::{Solve, inverse, solve_triangular, solve_triangular_in_place};

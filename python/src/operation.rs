//! What a call needs to know of an operation.

use trihip::plan::{Limits, Plan};
use trihip::{DType, Device, DynViewMut, Stream, Value};

use crate::errors::Result;
use crate::oracle::{Oracle, Outcome};

/// An operation's inputs and options.
pub trait Operation {
    /// The crate's operation. A call may build it several times, with other outputs or workspaces.
    fn build<'a>(&'a self, device: &'a Device, out: DynViewMut<'a>) -> Result<impl Builder<'a>>;

    /// Judges someone's result. The crate has accepted the same call.
    fn compare(&self, oracle: &Oracle) -> Result<Outcome>;

    /// Whether PyTorch's autocast, to this type, would cast an operand. Its operator does the casts.
    fn is_changed_by_autocast(&self, _lower: DType) -> bool {
        false
    }
}

/// The methods that the crate's operations all have.
pub trait Builder<'a>: Send {
    fn workspace(self, view: DynViewMut<'a>) -> Self;
    /// For `device`, unless there are other limits.
    fn plan(&self, device: &Device, limits: Option<&Limits>) -> trihip::Result<Plan>;
    fn run(self, stream: &Stream) -> trihip::Result<Plan>;
}

macro_rules! builders {
    ($($Type:ty),*) => {$(
        impl<'a> Builder<'a> for $Type {
            fn workspace(self, view: DynViewMut<'a>) -> Self {
                Self::workspace(self, view)
            }

            fn plan(&self, device: &Device, limits: Option<&Limits>) -> trihip::Result<Plan> {
                limits.map_or_else(|| Self::plan(self, device), |limits| self.plan_for(limits))
            }

            fn run(self, stream: &Stream) -> trihip::Result<Plan> {
                Self::run(self, stream)
            }
        }
    )*};
}

builders!(
    trihip::Mask<'a, Value>,
    trihip::Matmul<'a, Value, Value>,
    trihip::Solve<'a, Value>,
    trihip::Pack<'a, Value>,
    trihip::Unpack<'a, Value>,
    trihip::Indices<'a, Value>
);

//! What a face needs of an operation, and what it can then do with any of them.

use std::ffi::c_void;

use super::{Location, Tensor};
use crate::plan::{Limits, Plan};
use crate::runtime::device::Device;
use crate::runtime::stream::Stream;
use crate::runtime::view::DynViewMut;
use crate::types::dtype::DType;
use crate::types::error::{Error, Result, WORKSPACE};
use crate::types::triangle::Rest;
use crate::types::value::Value;

/// A new output of this many bytes is allocated only after the call has been checked, so that a
/// mistake is not reported as a lack of memory. That plans the call twice, which takes microseconds:
/// too long for a small call, and less than any device takes to write this much.
const LARGE_OUTPUT: usize = 64 << 20;

/// What a call writes. It runs on the device of `out`.
#[derive(Clone, Copy)]
pub struct Outputs<'a> {
    pub out: &'a Tensor,
    /// Where the second result goes, if the operation has one and the caller wants it.
    pub second: Option<&'a Tensor>,
}

/// An operation's inputs and options. It supplies the methods down to `build`.
pub trait Operation: Sync {
    /// The type of a new result.
    fn result_type(&self) -> DType;

    /// The shape of a new result.
    fn result_shape(&self) -> Result<Vec<usize>>;

    /// The name, type and shape of its second result, if it has one.
    fn second_result(&self) -> Result<Option<(&'static str, DType, Vec<usize>)>> {
        Ok(None)
    }

    /// The crate's operation. A call may build it several times, with other outputs or workspaces.
    fn build(&self, outputs: Outputs) -> Result<impl Builder>;

    /// A placeholder for the result, to be allocated.
    fn new_result(&self, location: Location) -> Result<Tensor> {
        let (dtype, shape) = (self.result_type(), self.result_shape()?);
        Ok(Tensor::placeholder("out", location, dtype, &shape, None).newly_allocated())
    }

    /// The same for the second result, if there is one.
    fn new_second_result(&self, location: Location) -> Result<Option<Tensor>> {
        Ok(self.second_result()?.map(|(name, dtype, shape)| {
            Tensor::placeholder(name, location, dtype, &shape, None).newly_allocated()
        }))
    }

    /// Refuses what running would, but for faults of the outputs' memory.
    fn check(&self, outputs: Outputs) -> Result<()> {
        let (out, second) =
            (outputs.out.without_memory(), outputs.second.map(Tensor::without_memory));
        self.workspace_bytes(Outputs { out: &out, second: second.as_ref() }).map(drop)
    }

    /// A face calls this before it allocates the new ones among `outputs`.
    fn check_before_allocating(&self, outputs: Outputs) -> Result<()> {
        // Even an empty array can have sizes that are over the crate's limits.
        let count = |bytes: usize, &size: &usize| bytes.saturating_mul(size.max(1));
        let is_large = |tensor: &Tensor| {
            tensor.is_new()
                && tensor.shape().iter().fold(tensor.dtype().size(), count) >= LARGE_OUTPUT
        };
        match is_large(outputs.out) || outputs.second.is_some_and(is_large) {
            true => self.check(outputs),
            false => Ok(()),
        }
    }

    /// Checks the call, and gives the bytes of scratch memory that it can use.
    fn workspace_bytes(&self, outputs: Outputs) -> Result<usize> {
        // An empty workspace is refused at once. The plan with none may have hundreds of launches.
        let empty = DynViewMut::placeholder_as(DType::U8, [0])?;
        match self.build(outputs)?.workspace(empty).plan(outputs.device()?, None) {
            Err(Error::WorkspaceTooSmall { needed, .. }) => Ok(needed),
            outcome => outcome.map(|plan| plan.workspace_bytes()),
        }
    }

    /// How the call would run with a workspace: on its own device, unless there are other `limits`.
    fn plan(&self, outputs: Outputs, limits: Option<&Limits>) -> Result<Plan> {
        let device = outputs.device()?;
        let bytes = self.build(outputs)?.plan(device, limits)?.workspace_bytes();
        let workspace = DynViewMut::placeholder_as(DType::U8, [bytes])?;
        self.build(outputs)?.workspace(workspace).plan(device, limits)
    }

    /// Puts the call on `stream`. On the host, which ignores that, it has finished when this returns.
    ///
    /// # Safety
    /// As for [`Device::borrow_stream`].
    unsafe fn run(
        &self,
        outputs: Outputs,
        stream: *mut c_void,
        workspace: Option<&Tensor>,
    ) -> Result<()> {
        let builder = match workspace {
            None => self.build(outputs)?,
            Some(bytes) => self.build(outputs)?.workspace(bytes.view_mut()?),
        };
        // SAFETY: the caller vouches for the stream.
        builder.run(&unsafe { outputs.device()?.borrow_stream(stream) }).map(drop)
    }

    /// Runs a call that wants no workspace, which is then planned only once. For any other call it
    /// writes nothing, and gives the bytes that the face should allocate before it calls `run`.
    ///
    /// # Safety
    /// As for `run`.
    unsafe fn run_or_ask(&self, outputs: Outputs, stream: *mut c_void) -> Result<Option<usize>> {
        let empty =
            Tensor::placeholder(WORKSPACE, outputs.out.location(), DType::U8, &[0], Some(&[1]));
        // SAFETY: the workspace has no element, and the caller vouches for the stream.
        match unsafe { self.run(outputs, stream, Some(&empty.at(std::ptr::null_mut()))) } {
            Err(Error::WorkspaceTooSmall { needed, .. }) => Ok(Some(needed)),
            outcome => outcome.map(|()| None),
        }
    }
}

impl<'a> Outputs<'a> {
    /// For a call with one result.
    pub fn only(out: &'a Tensor) -> Self {
        Self { out, second: None }
    }

    fn device(self) -> Result<&'static Device> {
        self.out.location().device()
    }

    /// A new output has nothing to keep, and gets zeros instead.
    pub fn rest(self, rest: Rest<Value>) -> Rest<Value> {
        match rest {
            Rest::Keep if self.out.is_new() => Rest::Fill(Value::Int(0)),
            _ => rest,
        }
    }
}

/// The methods that the crate's operations all have. `builder!` implements it.
pub trait Builder {
    #[must_use]
    fn workspace(self, view: DynViewMut<'static>) -> Self;
    /// For `device`, unless there are other limits.
    fn plan(&self, device: &Device, limits: Option<&Limits>) -> Result<Plan>;
    fn run(self, stream: &Stream) -> Result<Plan>;
}

macro_rules! builder {
    ($Type:ty) => {
        #[doc(hidden)]
        impl super::Builder for $Type {
            fn workspace(self, view: crate::DynViewMut<'static>) -> Self {
                Self::workspace(self, view)
            }

            fn plan(
                &self,
                device: &crate::Device,
                limits: Option<&crate::plan::Limits>,
            ) -> crate::Result<crate::plan::Plan> {
                limits.map_or_else(|| Self::plan(self, device), |limits| self.plan_for(limits))
            }

            fn run(self, stream: &crate::Stream) -> crate::Result<crate::plan::Plan> {
                Self::run(self, stream)
            }
        }
    };
}

pub(super) use builder;

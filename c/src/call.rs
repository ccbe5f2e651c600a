//! What every operation does: gather its tensors on one device, and then run or answer a query.

use std::cell::OnceCell;
use std::ffi::c_void;

use trihip::DType;
use trihip::dynamic::{Operation, Outputs, Tensor};

use crate::growing::Growing;
use crate::status::trihip_status::{TRIHIP_TOO_LARGE, TRIHIP_WRONG_DEVICE};
use crate::status::{Failure, Result, guarded, null, trihip_status};
use crate::tensor::{DLDataType, DLTensor};

/// The most axes that a query can report.
pub const TRIHIP_QUERY_AXES: usize = 16;

/// What a call would need. Set `size`, and the call sets the rest.
#[repr(C)]
pub struct trihip_query {
    /// The struct's sizeof.
    pub size: usize,
    /// The scratch memory that the call can use, or 0 if none would help.
    pub workspace_bytes: usize,
    /// Whether it is refused without that.
    pub needs_workspace: i64,
    /// The output's type.
    pub dtype: DLDataType,
    /// The number of its axes.
    pub ndim: i32,
    /// Its size on each.
    pub shape: [i64; TRIHIP_QUERY_AXES],
}

/// Where a call runs. NULL means the default stream, with no workspace.
#[repr(C)]
pub struct trihip_context {
    /// The struct's sizeof.
    pub size: usize,
    /// A hipStream_t or CUstream of the operands' device. The CPU ignores it.
    pub stream: *mut c_void,
    /// Scratch memory on that device, at any address, or NULL.
    pub workspace: *mut c_void,
    /// Its size.
    pub workspace_bytes: usize,
    /// If set, nothing runs: the call is checked, and this is filled in. A tensor's data may then be
    /// NULL, and counts as aligned and apart from the others. So may the output itself, if the inputs
    /// say what it must be; it then counts as row-major.
    pub query: *mut trihip_query,
}

// SAFETY: it starts with its size, and has only integers, in whole runs of 8 bytes.
unsafe impl Growing for trihip_query {}
// SAFETY: it starts with its size, and has only integers and raw pointers of 8 bytes.
unsafe impl Growing for trihip_context {}

pub(crate) struct Call {
    context: trihip_context,
    /// It says which device the others must be on.
    first: OnceCell<Tensor>,
}

/// The whole body of an operation.
///
/// # Safety
/// The pointers meet the header's contract, and so do those that `body` gives to the call.
pub(crate) unsafe fn call<Options: Growing>(
    options: *const Options,
    context: *const trihip_context,
    body: impl FnOnce(&Call, Options) -> Result<()>,
) -> trihip_status {
    guarded(|| {
        // SAFETY: the caller vouches for both.
        let (options, context) =
            unsafe { (Growing::read("options", options)?, Growing::read("context", context)?) };
        body(&Call { context, first: OnceCell::new() }, options)
    })
}

impl Call {
    pub(crate) fn tensor(&self, name: &'static str, tensor: *const DLTensor) -> Result<Tensor> {
        self.optional(name, tensor)?.ok_or_else(|| null(name))
    }

    /// A tensor that an option can conjugate.
    pub(crate) fn input(
        &self,
        name: &'static str,
        tensor: *const DLTensor,
        conjugate: i64,
    ) -> Result<Tensor> {
        Ok(self.tensor(name, tensor)?.conjugate(conjugate != 0))
    }

    pub(crate) fn optional(
        &self,
        name: &'static str,
        tensor: *const DLTensor,
    ) -> Result<Option<Tensor>> {
        // SAFETY: `call`'s caller vouches for it.
        let Some(tensor) = (unsafe { tensor.as_ref() }) else { return Ok(None) };
        let tensor = tensor.described(name, !self.context.query.is_null())?;
        let beside = tensor.check_beside(self.first.get_or_init(|| tensor.clone()));
        beside.map_err(|error| Failure { status: TRIHIP_WRONG_DEVICE, ..error.into() })?;
        Ok(Some(tensor))
    }

    /// For an operation whose inputs say what its output must be, so that a query need not.
    pub(crate) fn finish(
        &self,
        operation: &impl Operation,
        (name, out): (&'static str, *const DLTensor),
        second: Option<&Tensor>,
    ) -> Result<()> {
        let out = match (self.optional(name, out)?, self.first.get()) {
            (Some(out), _) => out,
            (None, Some(first)) if !self.context.query.is_null() => {
                let (dtype, shape) = (operation.result_type(), operation.result_shape()?);
                Tensor::placeholder(name, first.location(), dtype, &shape, None)
            }
            (None, _) => return Err(null(name)),
        };
        self.finish_with(operation, Outputs { out: &out, second })
    }

    pub(crate) fn finish_with(&self, operation: &impl Operation, outputs: Outputs) -> Result<()> {
        let trihip_context { stream, workspace, workspace_bytes, query, .. } = self.context;
        if !query.is_null() {
            let answer = trihip_query::new(&operation.plan(outputs, None)?, outputs.out)?;
            // SAFETY: `call`'s caller vouches for the context's pointers.
            return unsafe { answer.write("query", query) };
        }
        let workspace = (!workspace.is_null() || workspace_bytes != 0).then(|| {
            let (location, shape) = (outputs.out.location(), [workspace_bytes]);
            // SAFETY: as above.
            unsafe {
                Tensor::placeholder("the workspace", location, DType::U8, &shape, None)
                    .at(workspace)
            }
        });
        // SAFETY: as above.
        Ok(unsafe { operation.run(outputs, stream, workspace.as_ref()) }?)
    }
}

impl trihip_query {
    fn new(plan: &trihip::plan::Plan, out: &Tensor) -> Result<Self> {
        let (name, ndim) = (out.name(), out.shape().len());
        if ndim > TRIHIP_QUERY_AXES {
            let message =
                format!("{name} has {ndim} axes, over a query's limit of {TRIHIP_QUERY_AXES}");
            return Err(Failure { status: TRIHIP_TOO_LARGE, message });
        }
        Ok(Self {
            size: size_of::<Self>(),
            workspace_bytes: plan.workspace_bytes(),
            needs_workspace: plan.needs_workspace().into(),
            dtype: DLDataType::of(out.dtype()),
            ndim: ndim as i32,
            // The call has been planned, so no size is over 2^58.
            shape: std::array::from_fn(|axis| out.shape().get(axis).map_or(0, |&size| size as i64)),
        })
    }
}

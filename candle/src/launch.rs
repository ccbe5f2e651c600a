//! Runs an operation of `trihip::dynamic` on candle's tensors, into new storage.

use candle_core::{DType, Error, Result, Shape, Storage, Tensor, bail};
use trihip::dynamic::{self, Location, Operation, Outputs};

use crate::device::{Lent, Queue};

const TYPES: [(DType, trihip::DType); 10] = [
    (DType::F32, trihip::DType::F32),
    (DType::BF16, trihip::DType::BF16),
    (DType::F16, trihip::DType::F16),
    (DType::F64, trihip::DType::F64),
    (DType::U8, trihip::DType::U8),
    (DType::U32, trihip::DType::U32),
    (DType::I16, trihip::DType::I16),
    (DType::I32, trihip::DType::I32),
    (DType::I64, trihip::DType::I64),
    (DType::F8E4M3, trihip::DType::F8E4M3FN),
];

pub(crate) fn our_type(name: &str, dtype: DType) -> Result<trihip::DType> {
    match TYPES.iter().find(|pair| pair.0 == dtype) {
        Some(pair) => Ok(pair.1),
        None => bail!("{name} has type {dtype:?}, which trihip does not support"),
    }
}

fn candles_type(dtype: trihip::DType) -> Result<DType> {
    match TYPES.iter().find(|pair| pair.1 == dtype) {
        Some(pair) => Ok(pair.0),
        None => bail!("the result has type {dtype}, which candle does not support"),
    }
}

/// A row-major result that is not yet a tensor.
pub(crate) type New = (Storage, Shape);

/// An operation's inputs, by name. The first is always present.
pub(crate) type Inputs<'a, const N: usize> = [(&'static str, Option<&'a Tensor>); N];

pub(crate) struct Call<'a, const N: usize> {
    queue: &'a Queue,
    location: Location,
    inputs: [Option<dynamic::Tensor>; N],
}

/// Holds the inputs' storage, as candle's own operations do, while `body` runs.
pub(crate) fn launch<const N: usize, T>(
    inputs: Inputs<N>,
    body: impl FnOnce(&Call<N>) -> Result<T>,
) -> Result<T> {
    let (first_name, Some(first)) = inputs[0] else { unreachable!("the first input is required") };
    let (queue, location) = Queue::of(first_name, first.device())?;
    let held = inputs.map(|(_, tensor)| tensor.map(Tensor::storage_and_layout));
    let mut call = Call { queue: &queue, location, inputs: [const { None }; N] };
    let mut loans = [const { None }; N];
    for (index, (name, tensor)) in inputs.into_iter().enumerate() {
        let (Some(tensor), Some((storage, layout))) = (tensor, &held[index]) else { continue };
        if !tensor.device().same_device(first.device()) {
            let [own, other] = [tensor, first].map(Tensor::device);
            bail!("{name} is on {own:?}, but {first_name} is on {other:?}");
        }
        let (dtype, lent) =
            (our_type(name, tensor.dtype())?, loans[index].insert(queue.read(storage)?));
        // `Tensor::from_storage` is safe, and takes any shape.
        let steps = layout.dims().iter().zip(layout.stride());
        let last = steps.fold(layout.start_offset(), |last, (&size, &stride)| {
            last.saturating_add(size.saturating_sub(1).saturating_mul(stride))
        });
        if last >= lent.len && !layout.dims().contains(&0) {
            bail!("{name} reaches element {last}, outside its storage of {} elements", lent.len);
        }
        let strides: Vec<_> = layout.stride().iter().map(|&stride| stride as isize).collect();
        let own =
            dynamic::Tensor::placeholder(name, location, dtype, layout.dims(), Some(&strides));
        let first = lent.first.wrapping_byte_add(layout.start_offset().wrapping_mul(dtype.size()));
        // SAFETY: the elements are inside the storage, which is locked until the work is queued, and
        // which candle then writes and frees in the stream's order.
        call.inputs[index] = Some(unsafe { own.at(first) }.read_only(true));
    }
    body(&call)
}

impl<const N: usize> Call<'_, N> {
    pub(crate) fn input(&self, index: usize) -> &dynamic::Tensor {
        self.optional(index).expect("the operation always gives this input")
    }

    pub(crate) fn optional(&self, index: usize) -> Option<&dynamic::Tensor> {
        self.inputs[index].as_ref()
    }

    pub(crate) fn run(&self, operation: &impl Operation) -> Result<New> {
        self.run_with(operation, false).map(|results| results.0)
    }

    /// Also gives the operation's second result, if it is `wanted`.
    pub(crate) fn run_with(
        &self,
        operation: &impl Operation,
        wanted: bool,
    ) -> Result<(New, Option<New>)> {
        let out = operation.new_result(self.location).map_err(Error::wrap)?;
        let second = wanted.then(|| operation.new_second_result(self.location));
        let second = second.transpose().map_err(Error::wrap)?.flatten();
        let outputs = Outputs { out: &out, second: second.as_ref() };
        operation.check_before_allocating(outputs).map_err(Error::wrap)?;

        let mut results =
            (self.allocate(&out)?, second.as_ref().map(|own| self.allocate(own)).transpose()?);
        {
            let (out, _loan) = self.lend(out, &mut results.0)?;
            let second =
                second.zip(results.1.as_mut()).map(|(own, new)| self.lend(own, new)).transpose()?;
            self.queue_work(
                operation,
                Outputs { out: &out, second: second.as_ref().map(|own| &own.0) },
            )?;
        }
        Ok(results)
    }

    fn queue_work(&self, operation: &impl Operation, outputs: Outputs) -> Result<()> {
        let stream = self.queue.stream();
        // SAFETY: the queue keeps its stream alive, in the primary context.
        let Some(bytes) = unsafe { operation.run_or_ask(outputs, stream) }.map_err(Error::wrap)?
        else {
            return Ok(());
        };
        let scratch = dynamic::Tensor::placeholder(
            "the workspace",
            self.location,
            trihip::DType::U8,
            &[bytes],
            None,
        );
        let mut storage = self.allocate(&scratch)?;
        let (scratch, _loan) = self.lend(scratch, &mut storage)?;
        // SAFETY: as above.
        unsafe { operation.run(outputs, stream, Some(&scratch)) }.map_err(Error::wrap)
    }

    fn allocate(&self, like: &dynamic::Tensor) -> Result<New> {
        let shape = Shape::from_dims(like.shape());
        Ok((self.queue.allocate(&shape, candles_type(like.dtype())?)?, shape))
    }

    /// Gives a placeholder the storage that was allocated for it. Keep the loan while it is used.
    fn lend<'b>(
        &'b self,
        like: dynamic::Tensor,
        new: &'b mut New,
    ) -> Result<(dynamic::Tensor, Lent<'b>)> {
        let lent = self.queue.write(&mut new.0)?;
        // SAFETY: the storage has its shape and type, and nothing else has it yet.
        Ok((unsafe { like.at(lent.first) }, lent))
    }
}

//! Causal products.

use super::operation::builder;
use super::{Builder, Operation, Outputs, Tensor};
use crate::{DType, Result, Value};

/// Its second result is the final state, which may be `state` itself.
#[derive(Clone, Copy)]
pub struct Causal<'a> {
    pub q: &'a Tensor,
    pub k: &'a Tensor,
    pub v: &'a Tensor,
    /// With one, it is the delta rule.
    pub beta: Option<&'a Tensor>,
    pub log_decay: Option<&'a Tensor>,
    pub state: Option<&'a Tensor>,
    pub offsets: Option<&'a [usize]>,
    pub scale: f32,
    pub reverse: bool,
}

builder!(crate::Causal<'_, Value>);

impl Operation for Causal<'_> {
    fn result_type(&self) -> DType {
        self.q.dtype()
    }

    fn result_shape(&self) -> Result<Vec<usize>> {
        crate::causal_shape(self.q.shape(), self.k.shape(), self.v.shape())
    }

    fn second_result(&self) -> Result<Option<(&'static str, DType, Vec<usize>)>> {
        let mut shape = self.result_shape()?;
        let tokens = shape.len() - 2;
        shape[tokens] = self.q.shape()[self.q.shape().len() - 1];
        shape.splice(..0, self.offsets.map(|offsets| offsets.len().saturating_sub(1)));
        Ok(Some(("final_state", DType::F32, shape)))
    }

    fn build(&self, outputs: Outputs) -> Result<impl Builder> {
        let (q, k, v, out) =
            (self.q.view()?, self.k.view()?, self.v.view()?, outputs.out.view_mut()?);
        let mut call = match self.beta {
            Some(beta) => crate::delta_rule(q, k, v, beta.view()?, out),
            None => crate::causal_matmul(q, k, v, out),
        };
        if let Some(log_decay) = self.log_decay {
            call = call.log_decay(log_decay.view()?);
        }
        if let Some(state) = self.state {
            call = call.state(state.view()?);
        }
        if let Some(final_state) = outputs.second {
            call = call.final_state(final_state.view_mut()?);
        }
        if let Some(offsets) = self.offsets {
            call = call.offsets(offsets);
        }
        Ok(call.scale(self.scale).reverse(self.reverse))
    }
}

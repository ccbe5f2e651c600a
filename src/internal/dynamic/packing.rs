//! Packed triangles, and their indices.

use super::operation::builder;
use super::{Builder, Operation, Outputs, Tensor};
use crate::{DType, Error, Packing, Rest, Result, Triangle, Value};

pub struct Pack<'a> {
    pub x: &'a Tensor,
    pub part: Triangle,
    pub packing: Packing,
}

builder!(crate::Pack<'static, Value>);

impl Operation for Pack<'_> {
    fn result_type(&self) -> DType {
        self.x.dtype()
    }

    /// With places for a unit edge.
    fn result_shape(&self) -> Result<Vec<usize>> {
        match self.x.shape() {
            [batch @ .., rows, columns] => {
                Ok([batch, &[self.part.count(*rows, *columns)?]].concat())
            }
            shape => Err(Error::shape(self.x.name(), shape, "it needs at least two axes")),
        }
    }

    fn build(&self, outputs: Outputs) -> Result<impl Builder> {
        let out = outputs.out.view_mut()?;
        Ok(crate::pack(self.part, self.x.view()?, out).packing(self.packing))
    }
}

pub struct Unpack<'a> {
    pub x: &'a Tensor,
    pub part: Triangle,
    pub packing: Packing,
    pub rest: Rest<Value>,
    /// The rows and columns, which a new result needs and a given one must have.
    pub size: Option<[usize; 2]>,
}

builder!(crate::Unpack<'static, Value>);

impl Operation for Unpack<'_> {
    fn result_type(&self) -> DType {
        self.x.dtype()
    }

    fn result_shape(&self) -> Result<Vec<usize>> {
        let batch = self.x.shape().split_last().map_or(&[][..], |(_, batch)| batch);
        Ok(batch.iter().copied().chain(self.size.into_iter().flatten()).collect())
    }

    fn build(&self, outputs: Outputs) -> Result<impl Builder> {
        outputs.out.check_matrices(self.size)?;
        let out = outputs.out.view_mut()?;
        let unpack = crate::unpack(self.part, self.x.view()?, out);
        Ok(unpack.packing(self.packing).rest(outputs.rest(self.rest)))
    }
}

pub struct Indices {
    /// Its edge is the last diagonal listed.
    pub part: Triangle,
    pub rows: usize,
    pub columns: usize,
    pub starting_at: Option<usize>,
    /// The type of a new result, which by default is i64.
    pub dtype: Option<DType>,
}

builder!(crate::Indices<'static, Value>);

impl Operation for Indices {
    fn result_type(&self) -> DType {
        self.dtype.unwrap_or(DType::I64)
    }

    fn result_shape(&self) -> Result<Vec<usize>> {
        let count = self.part.count(self.rows, self.columns)?;
        Ok(vec![2, count.saturating_sub(self.starting_at.unwrap_or(0))])
    }

    fn build(&self, outputs: Outputs) -> Result<impl Builder> {
        let list = if self.part.is_lower() { crate::tril_indices } else { crate::triu_indices };
        let list =
            list(self.rows, self.columns, outputs.out.view_mut()?).diagonal(self.part.edge());
        Ok(match self.starting_at {
            Some(entry) => list.starting_at(entry),
            None => list,
        })
    }
}

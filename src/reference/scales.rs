//! A product's row and column scales, whatever their element type.

use std::ops::Range;

use super::Input;
use crate::types::element::Element;
use crate::types::element::sealed::Number;
use crate::types::error::{Error, Result};
use crate::types::value::Value;

pub(super) trait Scale: Send + Sync {
    /// Whether it broadcasts to `length` factors for each matrix of a batch.
    fn check(&self, name: &'static str, batch: &[usize], length: usize) -> Result<()>;
    /// Some of the factors of matrix number `matrix`.
    fn factors(&self, batch: &[usize], matrix: usize, range: Range<usize>) -> Vec<Value>;
}

impl<T: Number + Element> Scale for Input<'_, T> {
    fn check(&self, name: &'static str, batch: &[usize], length: usize) -> Result<()> {
        let (own, whole) = (self.shape(), [batch, &[length]].concat());
        let fits =
            own.iter().rev().zip(whole.iter().rev()).all(|(own, whole)| [1, *whole].contains(own));
        match fits && own.len() <= whole.len() {
            true => Ok(()),
            false => Err(Error::shape(name, own, format!("it must broadcast to {whole:?}"))),
        }
    }

    fn factors(&self, batch: &[usize], matrix: usize, range: Range<usize>) -> Vec<Value> {
        let factor = |index| match self.broadcast_element(batch, matrix, index) {
            value if T::DTYPE.is_integer() => value.to_i64().into(),
            value => value.to_complex().into(),
        };
        range.map(factor).collect()
    }
}

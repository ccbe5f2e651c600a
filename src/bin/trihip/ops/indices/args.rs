//! The options of tril-indices and triu-indices.

use anyhow::Result;
use clap::Args;
use trihip::{DType, Triangle};

use super::job::IndicesJob;
use crate::args::{Order, Sizes, dtype, sizes};

#[derive(Args)]
pub struct IndicesArgs {
    /// The rows and columns of the matrix
    #[arg(long, value_name = "RxC", value_parser = sizes::<2, 2>)]
    shape: Sizes,
    /// The type of an index: i32 or i64
    #[arg(long, default_value = "i64", value_parser = dtype(), hide_possible_values = true)]
    dtype: DType,
    /// The last diagonal listed; positive ones are above the main one
    #[arg(long, value_name = "K", default_value_t = 0, allow_hyphen_values = true)]
    diagonal: i64,
}

impl IndicesArgs {
    pub fn job(self, upper: bool) -> Result<IndicesJob> {
        let Self { shape: Sizes(shape), dtype, diagonal } = self;
        let size = [shape[0].try_into()?, shape[1].try_into()?];
        let half = if upper { Triangle::upper() } else { Triangle::lower() };
        let output =
            Order::Row.place(&[2, half.diagonal(diagonal).count(size[0], size[1])? as u64])?;
        Ok(IndicesJob { dtype, upper, diagonal, size, start: None, output })
    }
}

//! The options of cholesky, cholesky-solve and cholesky-inverse.

use anyhow::Result;
use clap::Args;
use trihip::{DType, Triangle};

use super::factored::FactoredJob;
use super::job::CholeskyJob;
use crate::args::{Order, Sizes, dtype, sizes, triangle};

#[derive(Args)]
struct Matrices {
    /// The number of matrices
    #[arg(long, value_name = "B", default_value_t = 1)]
    batch: u64,
    /// The element type: f16, bf16, f32, f64, complex64 or complex128
    #[arg(long, default_value = "f32", value_parser = dtype(), hide_possible_values = true)]
    dtype: DType,
    /// The half that holds the factor: lower or upper
    #[arg(long, value_name = "PART", default_value = "lower", value_parser = triangle)]
    part: Triangle,
    /// How the matrices are stored
    #[arg(long, value_enum, default_value_t)]
    order: Order,
}

#[derive(Args)]
pub struct CholeskyArgs {
    /// The side of A
    #[arg(long, value_name = "SIDE", value_parser = sizes::<1, 1>)]
    shape: Sizes,
    #[command(flatten)]
    a: Matrices,
    /// Write the factor over A
    #[arg(long)]
    in_place: bool,
}

#[derive(Args)]
pub struct SolveArgs {
    /// The side of A, and the number of right-hand sides
    #[arg(long, value_name = "SIDExRHS", value_parser = sizes::<2, 2>)]
    shape: Sizes,
    #[command(flatten)]
    a: Matrices,
    /// Write X over B
    #[arg(long)]
    in_place: bool,
}

#[derive(Args)]
pub struct InverseArgs {
    /// The side of A
    #[arg(long, value_name = "SIDE", value_parser = sizes::<1, 1>)]
    shape: Sizes,
    #[command(flatten)]
    a: Matrices,
}

impl CholeskyArgs {
    pub fn job(self) -> Result<CholeskyJob> {
        let (Matrices { batch, dtype, part, order }, side) = (self.a, self.shape.0[0]);
        let factor = order.place(&[batch, side, side])?;
        let (a, info) =
            ((!self.in_place).then(|| factor.clone()), Some(Order::Row.place(&[batch])?));
        Ok(CholeskyJob { dtype, part, conj: false, a, factor, info })
    }
}

impl Matrices {
    /// In place.
    fn solve(self, side: u64, count: u64) -> Result<FactoredJob> {
        let Self { batch, dtype, part, order } = self;
        let (factor, x) = (order.place(&[batch, side, side])?, order.place(&[batch, side, count])?);
        Ok(FactoredJob { dtype, part, conj: false, inverts: false, factor, b: None, x })
    }
}

impl SolveArgs {
    pub fn job(self) -> Result<FactoredJob> {
        let job = self.a.solve(self.shape.0[0], self.shape.0[1])?;
        Ok(FactoredJob { b: (!self.in_place).then(|| job.x.clone()), ..job })
    }
}

impl InverseArgs {
    pub fn job(self) -> Result<FactoredJob> {
        Ok(FactoredJob { inverts: true, ..self.a.solve(self.shape.0[0], self.shape.0[0])? })
    }
}

//! The options of solve and inverse.

use anyhow::Result;
use clap::{ArgAction, Args};
use trihip::{DType, Triangle};

use super::job::{SolveJob, System};
use crate::args::{Order, Sizes, dtype, sizes, triangle};

#[derive(Args)]
struct Matrices {
    /// The number of systems
    #[arg(long, value_name = "B", default_value_t = 1)]
    batch: u64,
    /// The element type: f16, bf16, f32, f64, complex64 or complex128
    #[arg(long, default_value = "f32", value_parser = dtype(), hide_possible_values = true)]
    dtype: DType,
    /// The live half of A: lower or upper, then :unit
    #[arg(long, value_name = "PART", default_value = "lower", value_parser = triangle)]
    part: Triangle,
    /// How A is stored
    #[arg(long, value_enum, default_value_t)]
    a_order: Order,
    /// Take the complex conjugate of A
    #[arg(long)]
    conj_a: bool,
}

#[derive(Args)]
pub struct SolveArgs {
    /// The side of A, and the number of right-hand sides
    #[arg(long, value_name = "SIDExRHS", value_parser = sizes::<2, 2>)]
    shape: Sizes,
    #[command(flatten)]
    a: Matrices,
    /// With false, solve X A = B, in which the right-hand sides are rows
    #[arg(long, value_name = "true|false", default_value_t = true, action = ArgAction::Set)]
    left: bool,
    /// Write X over B
    #[arg(long)]
    in_place: bool,
    /// How B and X are stored
    #[arg(long, value_enum, default_value_t)]
    b_order: Order,
}

#[derive(Args)]
pub struct InverseArgs {
    /// The side of A
    #[arg(long, value_name = "SIDE", value_parser = sizes::<1, 1>)]
    shape: Sizes,
    #[command(flatten)]
    a: Matrices,
}

impl Matrices {
    fn inverse(&self, side: u64) -> Result<SolveJob> {
        let shape = [self.batch, side, side];
        Ok(SolveJob {
            dtype: self.dtype,
            system: System {
                part: self.part,
                right: false,
                inverts: true,
                conj: [self.conj_a, false],
            },
            a: self.a_order.place(&shape)?,
            b: None,
            x: Order::Row.place(&shape)?,
            gain: 1.0,
        })
    }
}

impl SolveArgs {
    pub fn job(self) -> Result<SolveJob> {
        let (side, count, batch) = (self.shape.0[0], self.shape.0[1], self.a.batch);
        let [rows, columns] = if self.left { [side, count] } else { [count, side] };
        let x = self.b_order.place(&[batch, rows, columns])?;
        let job = self.a.inverse(side)?;
        let system = System { right: !self.left, inverts: false, ..job.system };
        Ok(SolveJob { system, b: (!self.in_place).then(|| x.clone()), x, ..job })
    }
}

impl InverseArgs {
    pub fn job(self) -> Result<SolveJob> {
        self.a.inverse(self.shape.0[0])
    }
}

//! Triangular solves and inverses.

mod args;
mod cases;
mod exact;
mod job;
mod methods;
mod values;

pub(crate) use job::{SOLVE_TYPES, by_type, equal_to};

use super::{Operation, subcommands};

const EXAMPLES: &str = "\
Examples:
  trihip run solve-triangular --shape 64x128 --batch 1024 --part lower:unit --dtype bf16
  trihip run solve-triangular --shape 1000x300 --part upper --left false --in-place
  trihip run inverse --shape 500 --dtype complex128";

pub const OPERATION: Operation = Operation {
    subcommands: subcommands! {
        /// Solve A X = B, or X A = B, for a triangular A
        "solve-triangular" => SolveArgs.job();
        /// Invert a triangular matrix
        "inverse" => InverseArgs.job();
    },
    examples: EXAMPLES,
    add_cases: cases::add,
    gpu_sweep: &[
        "solve-triangular --shape 64x64,64x128 --batch 16384 --part lower:unit",
        "solve-triangular --shape 4096x4096 --in-place",
    ],
    host_sweep: &["solve-triangular --shape 64x64 --batch 16"],
};

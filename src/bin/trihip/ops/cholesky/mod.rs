//! Cholesky factorisations, and the solves and inverses that use a factor.

mod args;
mod cases;
mod factored;
mod hard;
mod job;
mod matrices;

use super::{Operation, subcommands};

const EXAMPLES: &str = "\
Examples:
  trihip run cholesky --shape 32 --batch 16384
  trihip run cholesky --shape 2000 --dtype f64 --part upper --in-place
  trihip run cholesky-solve --shape 1000x16
  trihip run cholesky-inverse --shape 500 --dtype complex64";

pub const OPERATION: Operation = Operation {
    subcommands: subcommands! {
        /// Factor a positive definite matrix
        "cholesky" => CholeskyArgs.job();
        /// Solve A X = B, given A's Cholesky factor
        "cholesky-solve" => SolveArgs.job();
        /// Invert A, given its Cholesky factor
        "cholesky-inverse" => InverseArgs.job();
    },
    examples: EXAMPLES,
    add_cases: cases::add,
    gpu_sweep: &["cholesky --shape 32,128 --batch 4096"],
    host_sweep: &["cholesky --shape 32 --batch 16"],
};

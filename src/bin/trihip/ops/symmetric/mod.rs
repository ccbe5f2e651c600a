//! symm, hemm, syr2k and her2k.

mod args;
mod cases;
mod job;

use super::{Operation, subcommands};

const EXAMPLES: &str = "\
Examples:
  trihip run symm --shape 1000x300 --dtype bf16
  trihip run hemm --shape 500x64 --dtype complex64 --part upper --left false
  trihip run syr2k --shape 1000x64 --alpha -1 --beta 1";

pub const OPERATION: Operation = Operation {
    subcommands: subcommands! {
        /// C = alpha * S * B + beta * C, for a symmetric S of which one triangle is stored
        "symm" => SymmArgs.job(false);
        /// The same for a Hermitian S
        "hemm" => SymmArgs.job(true);
        /// A triangle of C = alpha * (A * B^T + B * A^T) + beta * C
        "syr2k" => Syr2kArgs.job(false);
        /// A triangle of C = alpha * A * B^H + conj(alpha) * B * A^H + beta * C
        "her2k" => Syr2kArgs.job(true);
    },
    examples: EXAMPLES,
    add_cases: cases::add,
    gpu_sweep: &[
        "symm --shape 4096x4096,8192x64 --dtype bf16,f32,f64",
        "hemm --shape 4096x4096 --dtype complex64",
        "syr2k --shape 4096x4096 --dtype bf16,f32,f64",
        "syr2k --shape 8192x64 --dtype f32,f64 --beta 1",
        "her2k --shape 4096x4096 --dtype complex64",
    ],
    host_sweep: &["symm --shape 64x64", "syr2k --shape 64x64"],
};

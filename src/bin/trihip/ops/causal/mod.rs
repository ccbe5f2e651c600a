//! Causal products: linear attention and the delta rule.

mod args;
mod cases;
mod data;
mod job;

use super::{Operation, subcommands};

const EXAMPLES: &str = "\
Examples:
  trihip run causal-matmul --shape 4096x128x128 --batch 4 --heads 16 --decay 0.05
  trihip run delta-rule --shape 1x128x128 --batch 256 --heads 16 --state
  trihip run delta-rule --shape 1000x64x128 --heads 8 --sequences 5 --dtype f16";

pub const OPERATION: Operation = Operation {
    subcommands: subcommands! {
        /// Linear attention: tril(Q K^T) V in one pass, with a decay and a state
        "causal-matmul" => CausalArgs.job(false);
        /// The gated delta rule
        "delta-rule" => CausalArgs.job(true);
    },
    examples: EXAMPLES,
    add_cases: cases::add,
    gpu_sweep: &[
        "causal-matmul --shape 4096x128x128 --batch 4 --heads 16 --decay 0.05",
        "delta-rule --shape 4096x128x128 --batch 4 --heads 16 --decay 0.05",
        "delta-rule --shape 1x128x128 --batch 256 --heads 16 --decay 0.05 --state",
    ],
    host_sweep: &["delta-rule --shape 64x32x32 --heads 2 --decay 0.05"],
};

//! pack and unpack.

mod args;
mod cases;
mod job;
mod periodic;

use super::{Operation, subcommands};

const EXAMPLES: &str = "\
Examples:
  trihip run pack --shape 4096x4096 --part upper --packing column
  trihip run unpack --shape 16x1024x1024 --dtype bf16 --rest mirror
  trihip run unpack --shape 4096x4096 --part upper:1 --rest mirror";

pub const OPERATION: Operation = Operation {
    subcommands: subcommands! {
        /// Copy a triangle to a vector
        "pack" => PackArgs.job(None);
        /// Copy a vector to a triangle
        "unpack" => UnpackArgs.job();
    },
    examples: EXAMPLES,
    add_cases: cases::add,
    gpu_sweep: &[
        "pack --shape 16384x16384 --packing row,column",
        "unpack --shape 16384x16384 --packing row,column",
    ],
    host_sweep: &["pack --shape 512x512"],
};

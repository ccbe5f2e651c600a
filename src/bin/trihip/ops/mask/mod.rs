//! triu, tril, band and tri.

mod args;
pub mod cases;
mod job;

pub use job::{Kept, MaskJob};

use super::{Operation, subcommands};

const EXAMPLES: &str = "\
Examples:
  trihip run triu --shape 8192x8192 --diagonal 1 --max-threads 100000
  trihip run tril --shape 64x2048x2048 --dtype bf16 --in-place --fill -inf --json
  trihip run tril --shape 4096x4096 --in-place --rest mirror
  trihip run tril --shape 4096x4096 --unit
  trihip run band --shape 4096x4096 --lowest -255 --highest 0
  trihip run tri --shape 4096x4096 --value 0 --fill -inf";

pub const OPERATION: Operation = Operation {
    subcommands: subcommands! {
        /// Keep the elements on and above a diagonal
        "triu" => TriangleArgs.job(true);
        /// Keep the elements on and below a diagonal
        "tril" => TriangleArgs.job(false);
        /// Keep the elements between two diagonals
        "band" => BandArgs.job();
        /// Write a value on and below a diagonal, with no input
        "tri" => TriArgs.job();
    },
    examples: EXAMPLES,
    add_cases: cases::add,
    gpu_sweep: &[
        "triu --shape 16384x16384 --in-place=no,yes --order row,column",
        "triu --shape 16384x16384,16383x16383,64x2048x2048 --dtype bf16 --in-place=no,yes",
        "triu --shape 32768x32768 --dtype u8 --in-place=no,yes",
        "triu --shape 65536x64x64 --dtype bf16",
        "triu --shape 8388608x3x3",
        "band --shape 16384x16384 --lowest -4096 --highest 0",
        "tri --shape 16384x16384",
        "tril --shape 16384x16384 --rest keep,mirror",
    ],
    host_sweep: &["triu --shape 1024x1024,1023x1023 --in-place=no,yes --order row,column"],
};

//! Lists of indices.

mod args;
mod cases;
mod job;

use super::{Operation, subcommands};

const EXAMPLES: &str = "\
Examples:
  trihip run tril-indices --shape 4096x4096
  trihip run triu-indices --shape 100x3000 --diagonal 1 --dtype i32";

pub const OPERATION: Operation = Operation {
    subcommands: subcommands! {
        /// List the elements on and below a diagonal
        "tril-indices" => IndicesArgs.job(false);
        /// List the elements on and above a diagonal
        "triu-indices" => IndicesArgs.job(true);
    },
    examples: EXAMPLES,
    add_cases: cases::add,
    gpu_sweep: &["tril-indices --shape 16384x16384"],
    host_sweep: &["tril-indices --shape 512x512"],
};

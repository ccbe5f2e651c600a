//! Products, dense and structured.

mod args;
pub mod cases;
mod exact;
mod job;
mod peer;
mod pipelines;
mod splits;
mod thin;
mod types;

pub use args::MatmulArgs;
pub use job::{MatmulJob, PRODUCT_TYPES};
pub(super) use types::{exact_scalars, rdna_slack, type_index, with_product_types};

use super::{Operation, subcommands};

const EXAMPLES: &str = "\
Examples:
  trihip run matmul --shape 1000x1003x900 --dtype i32
  trihip run matmul --shape 1024x1024x1024 --dtype f16 --a-part lower:unit
  trihip run matmul --shape 512x512x64 --batch 8 --b-order column --out-part lower --rest mirror";

pub const OPERATION: Operation = Operation {
    subcommands: subcommands! {
        /// C = alpha * A * B + beta * C, with a triangle on any of the three
        "matmul" => MatmulArgs.job();
    },
    examples: EXAMPLES,
    add_cases: cases::add,
    gpu_sweep: &[
        "matmul --shape NxNxN --n 1024..8192 --dtype bf16",
        "matmul --shape 8192x8192x8192 --dtype f16",
        "matmul --shape 4095x4097x4099,16x8192x8192 --dtype bf16",
        "matmul --shape 64x64x128 --batch 16384 --dtype bf16",
        "matmul --shape 4096x4096x4096 --dtype f32,f64,i32",
        "matmul --shape 1000x1003x900 --dtype i32",
        "matmul --shape 8192x8192x8192 --dtype i8 --b-order column",
        "matmul --shape NxNxN --n 4096,8192 --dtype bf16 --a-part lower",
        "matmul --shape NxNxN --n 4096,8192 --dtype bf16 --gram --out-part lower --rest mirror",
        "matmul --shape 2048x2048x128 --batch 64 --dtype bf16 --b-order column --out-part lower --rest 0",
        "matmul --shape 64x64x128 --batch 16384 --dtype bf16 --b-order column --out-part lower --rest 0",
        "matmul --shape 2048x128x2048 --batch 64 --dtype bf16 --a-part lower",
        "matmul --shape 64x128x64 --batch 16384 --dtype bf16 --a-part lower",
        "matmul --shape 8192x8192x8192 --dtype f32,f64 --a-part lower",
        "matmul --shape 8192x8192x8192 --dtype f32,f64 --gram --out-part lower",
        "matmul --shape 4096x4096x4096 --dtype complex64,complex128",
    ],
    host_sweep: &[
        "matmul --shape 128x128x128 --dtype bf16,f32,f64 --a-part none,lower",
        "matmul --shape 128x128x128 --gram --out-part lower --rest mirror",
    ],
};

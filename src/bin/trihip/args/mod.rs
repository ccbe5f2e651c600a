//! The operations as `run`, `plan` and `sweep` take them.

mod indices;
mod mask;
mod matmul;
mod pack;
mod solve;
mod values;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use trihip::Device;
pub use values::{Sizes, dtype, sizes};

use crate::job::{Job, Tuning};

#[derive(Subcommand)]
pub enum Operation<Extra: Args> {
    /// Keep the elements on and above a diagonal
    #[command(after_help = mask::EXAMPLES)]
    Triu(With<mask::TriangleArgs, Extra>),
    /// Keep the elements on and below a diagonal
    #[command(after_help = mask::EXAMPLES)]
    Tril(With<mask::TriangleArgs, Extra>),
    /// Keep the elements between two diagonals
    #[command(after_help = mask::EXAMPLES)]
    Band(With<mask::BandArgs, Extra>),
    /// Write a value on and below a diagonal, with no input
    #[command(after_help = mask::EXAMPLES)]
    Tri(With<mask::TriArgs, Extra>),
    /// C = alpha * A * B + beta * C, with a triangle on any of the three
    #[command(after_help = matmul::EXAMPLES)]
    Matmul(With<matmul::MatmulArgs, Extra>),
    /// Solve A X = B, or X A = B, for a triangular A
    #[command(after_help = solve::EXAMPLES)]
    SolveTriangular(With<solve::SolveArgs, Extra>),
    /// Invert a triangular matrix
    #[command(after_help = solve::EXAMPLES)]
    Inverse(With<solve::InverseArgs, Extra>),
    /// Copy a triangle to a vector
    #[command(after_help = pack::EXAMPLES)]
    Pack(With<pack::PackArgs, Extra>),
    /// Copy a vector to a triangle
    #[command(after_help = pack::EXAMPLES)]
    Unpack(With<pack::UnpackArgs, Extra>),
    /// List the elements on and below a diagonal
    #[command(after_help = indices::EXAMPLES)]
    TrilIndices(With<indices::IndicesArgs, Extra>),
    /// List the elements on and above a diagonal
    #[command(after_help = indices::EXAMPLES)]
    TriuIndices(With<indices::IndicesArgs, Extra>),
}

#[derive(Args)]
pub struct With<Own: Args, Extra: Args> {
    #[command(flatten)]
    own: Own,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    extra: Extra,
}

#[derive(Args)]
pub struct Common {
    /// rocm:N, cuda:N, host, or host:gfx942 for an AMD card's plan on the CPU [default: the best]
    #[arg(long)]
    pub device: Option<String>,
    /// Plan with a file that `trihip tune` saved for this card
    #[arg(long = "tuning", value_name = "FILE")]
    tuning_file: Option<PathBuf>,
    /// Lower the limit on blocks x threads, to force a fold
    #[arg(long, value_name = "N")]
    max_threads: Option<u64>,
    /// Force a kernel variant; a wrong name lists the right ones
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn device(id: Option<&str>) -> trihip::Result<Device> {
    id.map_or_else(Device::best, Device::open)
}

impl Common {
    pub fn tuning(&self) -> Tuning {
        Tuning { max_threads: self.max_threads, kernel: self.kernel.clone() }
    }
}

impl<Extra: Args> Operation<Extra> {
    /// It also gives the device its `--tuning`, which every later open of that device then has.
    pub fn into_parts(self) -> Result<(Job, Common, Extra)> {
        let (job, common, extra) = match self {
            Self::Triu(args) => (args.own.job(true)?, args.common, args.extra),
            Self::Tril(args) => (args.own.job(false)?, args.common, args.extra),
            Self::Band(args) => (args.own.job()?, args.common, args.extra),
            Self::Tri(args) => (args.own.job()?, args.common, args.extra),
            Self::Matmul(args) => (args.own.job()?, args.common, args.extra),
            Self::SolveTriangular(args) => (args.own.job()?, args.common, args.extra),
            Self::Inverse(args) => (args.own.job()?, args.common, args.extra),
            Self::Pack(args) => (args.own.job(None)?, args.common, args.extra),
            Self::Unpack(args) => (args.own.job()?, args.common, args.extra),
            Self::TrilIndices(args) => (args.own.job(false)?, args.common, args.extra),
            Self::TriuIndices(args) => (args.own.job(true)?, args.common, args.extra),
        };
        if let Some(path) = &common.tuning_file {
            device(common.device.as_deref())?.load_tuning(path)?;
        }
        Ok((job, common, extra))
    }
}

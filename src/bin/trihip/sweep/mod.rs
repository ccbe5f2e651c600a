//! `trihip sweep`: checks and times many points, beside the vendor's library and the memory's floor.

mod compare;
mod export;
mod grid;
mod measure;
mod peer;
mod plot;
mod random;
mod record;
mod suite;
mod table;
mod values;

use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
pub use compare::Regression;
use grid::Grid;
use indicatif::{ProgressBar, ProgressStyle};
use measure::{Bench, Effort};
pub use random::log_uniform;
use record::Sweep;
use suite::Suite;

use crate::{args, blas};

const EXAMPLES: &str = "\
With no operation it runs the standard suite, with every kernel variant.

Examples:
  trihip sweep
  trihip sweep random --seed 2
  trihip sweep matmul --shape NxNxN --n 256..8192 --dtype f16,bf16 --a-part none,lower
  trihip sweep triu --shape 4096x1000..9000:1000 --in-place=no,yes --fold 1,4 --out masks
  trihip sweep compare before.json after.json --threshold 5";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    method: Method,
    /// rocm:N, cuda:N, host, or host:gfx942 for an AMD card's kernels on the CPU [default: the best]
    #[arg(long, global = true, help_heading = "Sweep")]
    device: Option<String>,
    /// Plan with a file that `trihip tune` saved for this card
    #[arg(long, global = true, help_heading = "Sweep", value_name = "FILE")]
    tuning: Option<PathBuf>,
    /// Write NAME.json, NAME.csv and NAME.svg; older ones become NAME.1.json and so on [default: trihip-sweep-TIME]
    #[arg(long, global = true, help_heading = "Sweep", value_name = "NAME")]
    out: Option<PathBuf>,
}

#[derive(Args)]
struct Method {
    /// planned, all, or text in the names of variants [default: planned; in the standard suite, all]
    #[arg(long, global = true, help_heading = "Sweep", value_name = "LIST", value_delimiter = ',')]
    kernels: Vec<String>,
    /// Also launch with this many times fewer threads
    #[arg(long, global = true, help_heading = "Sweep", value_name = "LIST", value_delimiter = ',', default_value = "1",
          value_parser = clap::value_parser!(u64).range(1..))]
    fold: Vec<u64>,
    /// The most timed runs of each; they stop sooner after half a second [default: 25; in the random suite, 9]
    #[arg(long, global = true, help_heading = "Sweep", value_name = "N")]
    repeats: Option<usize>,
    /// Check every element of each result, and every peer's, not a sample
    #[arg(long, global = true, help_heading = "Sweep")]
    check_all: bool,
    /// Withhold the workspaces that the plans ask for
    #[arg(long, global = true, help_heading = "Sweep")]
    no_workspace: bool,
    /// The rocBLAS or cuBLAS library file, or none [default: the installed one]
    #[arg(long, global = true, help_heading = "Sweep", value_name = "FILE")]
    blas: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Grid(Grid),
    #[command(flatten)]
    Suite(Suite),
    /// Compare the points that two saved sweeps share
    Compare {
        before: PathBuf,
        after: PathBuf,
        /// Exit with status 3 if a point takes over this much longer, or has lost its time
        #[arg(long, value_name = "PERCENT", value_parser = compare::percent)]
        threshold: Option<f64>,
    },
    /// Print a saved sweep; with --out, write its files again
    Show { file: PathBuf },
    /// A sweep runs this first, in a process that rocBLAS is free to abort
    #[command(hide = true)]
    TryBlas {
        #[arg(long)]
        lt: bool,
    },
}

pub fn sweep(
    Options { command, mut method, device, tuning, out: name }: Options,
    out: &mut impl Write,
) -> Result<()> {
    let command = command.unwrap_or(Command::Suite(Suite::Standard));
    if method.kernels.is_empty() {
        let is_standard = matches!(command, Command::Suite(Suite::Standard));
        method.kernels.push(if is_standard { "all" } else { "planned" }.to_owned());
    }
    let effort = match command {
        Command::Suite(suite) => suite.effort(),
        _ => Effort::USUAL,
    };
    let open = || args::device(device.as_deref());
    let points = match command {
        Command::Compare { before, after, threshold } => {
            return compare::compare(
                [&Sweep::load(&before)?, &Sweep::load(&after)?],
                threshold,
                out,
            );
        }
        Command::Show { file } => {
            let sweep = Sweep::load(&file)?;
            table::write_whole(&sweep, out)?;
            let Some(name) = name else { return Ok(()) };
            export::keep_older(&name, out)?;
            return export::save(&sweep, &name);
        }
        Command::TryBlas { lt } => return blas::try_products(&open()?, method.blas.as_deref(), lt),
        Command::Grid(grid) => grid.points()?,
        Command::Suite(suite) => {
            let device = open()?;
            suite.points(device.limits().target(), device.memory().is_some())?
        }
    };
    let stream = open()?.stream()?;
    if let Some(path) = tuning {
        stream.device().load_tuning(path)?;
    }
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let name = name.unwrap_or_else(|| format!("trihip-sweep-{now}").into());

    let mut bench = Bench::new(&stream, &method, effort)?;
    let mut sweep = Sweep::new(bench.machine()?, now, points.len());
    export::keep_older(&name, out)?;
    export::save(&sweep, &name)?;
    table::write_heading(&sweep, out)?;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
    let bar = ProgressBar::new(points.len() as u64).with_style(style);
    for (case, job) in points {
        bar.set_message(case.to_string());
        let point = bench.measure(case, &*job, &sweep.machine);
        sweep.points.push(point.clone());
        export::save(&sweep, &name)?;
        bar.suspend(|| table::write_point(&point, out))?;
        bar.inc(1);
    }
    bar.finish_and_clear();
    table::write_summary(&sweep, out)?;
    writeln!(out, "saved as {}.json, .csv and .svg", name.display())?;
    let failed = sweep.points.iter().filter(|point| point.failed()).count();
    ensure!(failed == 0, "{failed} of {} points failed", sweep.points.len());
    Ok(())
}

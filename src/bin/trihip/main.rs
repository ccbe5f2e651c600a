//! The `trihip` program: lists devices, plans launches, and runs, checks, times and tunes the kernels.

mod args;
mod blas;
mod check;
mod info;
mod job;
mod ops;
mod plan;
mod run;
mod stopwatch;
mod suite;
mod sweep;
mod tune;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// HIP kernels for triangular matrices.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  trihip info
  trihip run triu --shape 8192x8192
  trihip run matmul --shape 1024x1024x1024 --dtype bf16 --a-part lower --device rocm:0
  trihip plan triu --shape 1000000x1000000 --target gfx942
  trihip plan range --shape 1x100000000 --target sm_90 --registers 108
  trihip check --level full
  trihip sweep
  trihip tune";

#[derive(Subcommand)]
enum Command {
    /// List the devices, their limits, and the architectures built in
    Info,
    /// Plan an operation, run it, check every element against the reference, and time it
    #[command(subcommand)]
    Run(ops::Chosen<run::Options>),
    /// Show how an operation or a bare range would be launched; allocates nothing
    #[command(subcommand)]
    Plan(plan::Command),
    /// Run the conformance suite
    Check(check::Options),
    /// Check and time many shapes, types and variants, beside rocBLAS or cuBLAS
    Sweep(sweep::Options),
    /// Time the product variants on this card, and save a file that corrects the planner's choices
    Tune(tune::Options),
}

fn main() -> ExitCode {
    let out = &mut std::io::stdout();
    let outcome = match Cli::parse().command {
        Command::Info => info::info(out),
        Command::Run(operation) => run::run(operation, out),
        Command::Plan(command) => plan::plan(command, out),
        Command::Check(options) => check::check(&options, out),
        Command::Sweep(options) => sweep::sweep(options, out),
        Command::Tune(options) => tune::tune(&options, out),
    };
    match outcome.and_then(|()| Ok(out.flush()?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            // clap exits with 2.
            if error.is::<sweep::Regression>() { ExitCode::from(3) } else { ExitCode::FAILURE }
        }
    }
}

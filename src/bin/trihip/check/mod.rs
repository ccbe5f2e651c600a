//! `trihip check`: the conformance suite.

mod cases;
mod context;
mod copies;
mod indices;
mod launches;
mod layouts;
mod masks;
mod pipelines;
mod products;
mod refusals;
mod solves;

use std::io::Write;

use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use context::Context;
use indicatif::{ProgressBar, ProgressStyle};

use crate::args;

const EXAMPLES: &str = "\
Examples:
  trihip check
  trihip check --device rocm:0 --level large
  trihip check --level full --filter matmul/bf16";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// rocm:N, cuda:N, host, or host:gfx942 for an AMD card's kernels on the CPU [default: the best]
    #[arg(long)]
    device: Option<String>,
    /// How much to run; each level includes the ones before it
    #[arg(long, value_enum, default_value = "quick")]
    level: Level,
    /// Run only the cases whose name contains this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    filter: String,
    /// Print each case with its time
    #[arg(long)]
    verbose: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, ValueEnum)]
enum Level {
    /// Every kernel variant on small inputs; suits an emulated card
    Quick,
    /// Every type, structure and layout, on many shapes
    Full,
    /// Inputs that cross 2^32, of up to 70 GB
    Large,
}

struct Case {
    name: String,
    level: Level,
    #[allow(clippy::type_complexity)]
    body: Box<dyn Fn(&mut Context) -> Result<()>>,
}

#[derive(Default)]
struct Suite(Vec<Case>);

impl Suite {
    fn add(
        &mut self,
        level: Level,
        name: impl Into<String>,
        body: impl Fn(&mut Context) -> Result<()> + 'static,
    ) {
        self.0.push(Case { name: name.into(), level, body: Box::new(body) });
    }
}

/// The error of a case that cannot run on this device.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Skipped(String);

pub fn check(options: &Options, out: &mut impl Write) -> Result<()> {
    let mut suite = Suite::default();
    let operations =
        [masks::add, copies::add, indices::add, products::add, pipelines::add, solves::add];
    for add in [refusals::add, launches::add, cases::add].into_iter().chain(operations) {
        add(&mut suite);
    }
    if options.filter.is_empty() {
        suite.add(Level::Quick, "coverage/every kernel variant ran", Context::check_coverage);
        suite.add(
            Level::Quick,
            "coverage/every tiled variant went round its buffers",
            pipelines::check_coverage,
        );
    }
    suite.0.retain(|case| case.level <= options.level && case.name.contains(&options.filter));
    ensure!(!suite.0.is_empty(), "no case at this level has {:?} in its name", options.filter);

    let device = args::device(options.device.as_deref())?;
    writeln!(out, "checking {device}: {} ({})", device.name(), device.limits().target())?;
    let mut context = Context::new(device)?;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
    let bar = ProgressBar::new(suite.0.len() as u64).with_style(style);
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for Case { name, body, .. } in &suite.0 {
        bar.set_message(name.clone());
        let start = std::time::Instant::now();
        let (count, line) = match body(&mut context) {
            Ok(()) => (
                &mut passed,
                options.verbose.then(|| format!("ok {name} ({:.2?})", start.elapsed())),
            ),
            Err(error) if error.is::<Skipped>() => {
                (&mut skipped, Some(format!("skipped {name}: {error:#}")))
            }
            Err(error) => (&mut failed, Some(format!("FAILED {name}: {error:#}"))),
        };
        *count += 1;
        line.map(|line| bar.suspend(|| writeln!(out, "{line}"))).transpose()?;
        bar.inc(1);
    }
    bar.finish_and_clear();
    writeln!(out, "{passed} passed, {failed} failed, {skipped} skipped")?;
    if failed > 0 { Err(anyhow!("{failed} cases failed")) } else { Ok(()) }
}

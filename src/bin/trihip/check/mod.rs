//! `trihip check`: the conformance suite.

mod launches;
mod refusals;
mod regressions;

use std::io::Write;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use crate::suite::{Case, Context, Level, Skipped, Suite};
use crate::{args, ops};

/// The most cases that the host runs at once. Each may hold a few hundred megabytes.
const MOST_AT_ONCE: usize = 8;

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
    /// How many cases to run at once; on a GPU, one case's fault may then fail others [default: 1 on a GPU, and a few on the CPU]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Print each case with its time
    #[arg(long)]
    verbose: bool,
}

pub fn check(options: &Options, out: &mut (impl Write + Send)) -> Result<()> {
    let mut suite = Suite::default();
    suite.add_coverage("every kernel variant ran", Context::check_coverage);
    let operations = ops::ALL.iter().map(|operation| operation.add_cases);
    for add in [refusals::add, launches::add, regressions::add].into_iter().chain(operations) {
        add(&mut suite);
    }
    let Suite { mut cases, mut coverage } = suite;
    cases.retain(|case| case.level <= options.level && case.name.contains(&options.filter));
    coverage.retain(|_| options.filter.is_empty());
    ensure!(!cases.is_empty(), "no case at this level has {:?} in its name", options.filter);

    let device = args::device(options.device.as_deref())?;
    writeln!(out, "checking {device}: {} ({})", device.name(), device.limits().target())?;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
    let bar = ProgressBar::new((cases.len() + coverage.len()) as u64).with_style(style);
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    let mut report = |name: &str, outcome: Result<Duration>| {
        let (count, line) = match outcome {
            Ok(time) => (&mut passed, options.verbose.then(|| format!("ok {name} ({time:.2?})"))),
            Err(error) if error.is::<Skipped>() => {
                (&mut skipped, Some(format!("skipped {name}: {error:#}")))
            }
            Err(error) => (&mut failed, Some(format!("FAILED {name}: {error:#}"))),
        };
        *count += 1;
        bar.inc(1);
        line.map_or(Ok(()), |line| bar.suspend(|| writeln!(out, "{line}")))
    };

    // Most cases launch a block or two, which would leave the host's other cores idle. A large case
    // needs all the memory, and on a GPU one case's fault would fail the others.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let at_once = if device.memory().is_none() { cores.min(MOST_AT_ONCE) } else { 1 };
    let at_once = options.jobs.map_or(at_once, usize::from);
    let (mut large, small): (Vec<_>, _) =
        cases.into_iter().partition(|it| it.level == Level::Large);
    large.extend(coverage);
    let context = Context::new(device)?;
    run_cases(&small, &context, at_once, &bar, &mut report)?;
    run_cases(&large, &context, 1, &bar, &mut report)?;
    bar.finish_and_clear();
    writeln!(out, "{passed} passed, {failed} failed, {skipped} skipped")?;
    ensure!(failed == 0, "{failed} cases failed");
    Ok(())
}

/// Each thread takes the next case that none has begun. Outcomes are reported as they come.
fn run_cases(
    cases: &[Case],
    context: &Context,
    threads: usize,
    bar: &ProgressBar,
    report: &mut (dyn FnMut(&str, Result<Duration>) -> std::io::Result<()> + Send),
) -> Result<()> {
    let (next, report) = (AtomicUsize::new(0), Mutex::new(report));
    let work = || -> Result<()> {
        while let Some(case) = cases.get(next.fetch_add(1, Ordering::Relaxed)) {
            bar.set_message(case.name.clone());
            let start = Instant::now();
            let outcome = (case.body)(context).map(|()| start.elapsed());
            report.lock().unwrap_or_else(PoisonError::into_inner)(&case.name, outcome)?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        work()?;
        others.into_iter().try_for_each(|other| other.join().unwrap_or_else(|it| resume_unwind(it)))
    })
}

//! `trihip tune`: times the product variants, and saves the factors that correct their estimates.

mod fit;
mod measure;
mod report;
mod save;
mod shapes;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use measure::Bench;
use report::Trial;
use save::Destination;
use trihip::{DType, Device, tuner};

use crate::args;
use crate::job::{Job, Planner, Tuning};
use crate::ops::matmul::PRODUCT_TYPES;

const EXAMPLES: &str = "\
Examples:
  trihip tune
  trihip tune --dtype bf16,f32 --out mi300x.json
  trihip run matmul --shape 4096x4096x4096 --dtype bf16 --tuning mi300x.json";

/// Of the time. The rest goes to the trial on new products.
const FITTED_SHARE: f64 = 0.8;
/// For each type, however short the time: to fit to, and to try.
const LEAST_PRODUCTS: [usize; 2] = [3, 1];

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// rocm:N, cuda:N, host, or host:gfx942 for an AMD card's kernels on the CPU [default: the best]
    #[arg(long)]
    device: Option<String>,
    /// The file to save
    #[arg(long, value_name = "FILE", default_value = "trihip-tuning.json")]
    out: PathBuf,
    /// About how long to measure for, up to a day
    #[arg(long, value_name = "N", default_value_t = 180,
          value_parser = clap::value_parser!(u64).range(1..=86_400))]
    seconds: u64,
    /// The types of A and B to tune; the others keep the built-in estimates [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = args::dtype(),
          hide_possible_values = true)]
    dtype: Vec<DType>,
}

pub fn tune(options: &Options, out: &mut impl Write) -> Result<()> {
    let dtypes = dtypes(&options.dtype);
    let destination = Destination::new(&options.out)?;
    let device = args::device(options.device.as_deref())?;
    let stream = device.stream()?;
    let mut bench = Bench::new(&stream)?;
    let variants: Vec<_> = dtypes.iter().map(|&dtype| tuner::variants(&device, dtype)).collect();
    let shares: Vec<_> = dtypes.iter().copied().zip(variants.iter().map(Vec::len)).collect();
    // Some types share their kernels.
    let (mut variants, seconds) = (variants.concat(), options.seconds);
    variants.sort_unstable();
    variants.dedup();
    let (card, count) = (device.name(), variants.len());
    writeln!(out, "timing {count} variants on {device} ({card}) for about {seconds} s")?;

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} s {wide_msg}")?;
    let bar = ProgressBar::new(seconds).with_style(style).with_finish(ProgressFinish::AndClear);
    let whole = Duration::from_secs(seconds);
    let products =
        in_turn(&shares, LEAST_PRODUCTS[0], whole.mul_f64(FITTED_SHARE), &bar, |dtype| {
            let product = bench.draw(dtype)?;
            bar.set_message(format!("timing {}", product.0));
            bench.measure(product, &[])
        })?;
    bar.set_message("fitting");
    let factors = fit::fit(&variants, &products);

    let until = bar.elapsed() + whole.mul_f64(1.0 - FITTED_SHARE);
    let trials = in_turn(&shares, LEAST_PRODUCTS[1], until, &bar, |dtype| {
        trial(&mut bench, &device, dtype, &factors, &bar)
    })?;
    bar.finish_and_clear();

    // It is saved before anything more is printed, so that a closed pipe does not lose it.
    destination.write(&tuner::file_text(&device, &factors)?)?;
    let (times, name) = (products.iter().map(Vec::len).sum::<usize>(), options.out.display());
    writeln!(out, "fitted to {times} checked times of {} products", products.len())?;
    writeln!(out, "saved as {name}: use it with --tuning, or load_tuning in Rust and Python")?;
    report::write(&dtypes, &trials, out)
}

/// With none asked for, enough types to run every kernel.
fn dtypes(asked: &[DType]) -> Vec<DType> {
    let is_wanted = |dtype: &DType| match asked {
        [] => PRODUCT_TYPES.iter().any(|types| types.0 == *dtype),
        _ => asked.contains(dtype),
    };
    DType::ALL.iter().copied().filter(is_wanted).collect()
}

/// Calls `work` until the bar's clock passes `until`, and at least `least` times for each type. A
/// type gets products in proportion to its share, which is its number of variants.
fn in_turn<T>(
    shares: &[(DType, usize)],
    least: usize,
    until: Duration,
    bar: &ProgressBar,
    mut work: impl FnMut(DType) -> Result<T>,
) -> Result<Vec<T>> {
    let (mut counts, mut results) = (vec![0; shares.len()], Vec::new());
    loop {
        let has_time = bar.elapsed() < until;
        let served = |index: usize| counts[index] as f64 / shares[index].1 as f64;
        let due = (0..shares.len()).filter(|&index| has_time || counts[index] < least);
        let Some(next) = due.min_by(|&a, &b| served(a).total_cmp(&served(b))) else {
            return Ok(results);
        };
        results.push(work(shares[next].0)?);
        counts[next] += 1;
        bar.set_position(bar.elapsed().as_secs().min(bar.length().unwrap_or(0)));
    }
}

/// Asks the planner itself for its choice with and without the factors, and times every variant.
fn trial(
    bench: &mut Bench,
    device: &Device,
    dtype: DType,
    factors: &[(&str, tuner::Terms)],
    bar: &ProgressBar,
) -> Result<Trial> {
    let product = bench.draw(dtype)?;
    bar.set_message(format!("trying {}", product.0));
    let choice = || product.1.plan(&Planner::Device(device.clone()), &Tuning::default());
    device.clear_tuning();
    let before = choice()?.kernel();
    tuner::apply(device, factors)?;
    let chosen = [before, choice()?.kernel()];

    let timed = bench.measure(product, &chosen)?;
    let best = timed.iter().map(|one| one.seconds).fold(f64::INFINITY, f64::min);
    let ratio = |variant: &str| {
        let found = timed.iter().find(|one| one.variant == variant);
        found.map(|one| one.seconds / best).with_context(|| format!("{variant} was not timed"))
    };
    Ok(Trial { dtype, ratios: [ratio(chosen[0])?, ratio(chosen[1])?] })
}

//! `trihip run`.

use std::io::Write;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use crate::args;
use crate::job::{Coverage, Loaded, Planner, Runner, Verdict};
use crate::ops::Chosen;
use crate::stopwatch::{Stopwatch, Timing};

#[derive(Args)]
pub struct Options {
    /// The most timed runs; they stop sooner after half a second. With 0, the first run is timed
    #[arg(long, value_name = "N", default_value_t = 25)]
    repeats: usize,
    /// Also fail if the errors on random data are more than the accumulator should give
    #[arg(long)]
    strict: bool,
}

pub fn run(operation: Chosen<Options>, out: &mut impl Write) -> Result<()> {
    let (job, common, Options { repeats, strict }) = operation.into_parts()?;
    let (device, tuning) = (args::device(common.device.as_deref())?, common.tuning());
    let lends = !common.no_workspace;
    let plan = job.plan_lending(&Planner::Device(device.clone()), &tuning, lends)?;

    let stream = device.stream()?;
    let run_once = |loaded: &mut dyn Loaded| -> Result<_> {
        let mut runner = Runner::new(loaded, &stream, &tuning, lends)?;
        let time = stream.time(|| runner.run(loaded, &stream))?;
        runner.check_guards(&stream)?;
        Ok((runner, time, loaded.verify(&stream, Coverage::All)?))
    };
    // This comes first and is dropped, so that the device need not hold two sets of operands.
    let exact = job.load_exact(&stream)?.map(|mut loaded| run_once(&mut *loaded));
    let exact = exact.transpose()?.map(|(.., verdict)| verdict);
    let mut loaded = job.load(&stream)?;
    let (mut runner, first, verdict) = run_once(&mut *loaded)?;
    let mismatches = verdict.mismatches + exact.as_ref().map_or(0, |exact| exact.mismatches);
    let timed = mismatches == 0 && !plan.is_empty();
    let mut stopwatch = Stopwatch::new(&stream, if timed { repeats } else { 0 })?;
    let Timing { seconds, runs } =
        stopwatch.repeat(first, &mut || runner.run(&mut *loaded, &stream).map(drop))?;

    if common.json {
        let report = json!({
            "device": device.id(),
            "plan": crate::plan::to_json(&plan),
            "checked": verdict.checked,
            "checked_exact": exact.as_ref().map_or(0, |exact| exact.checked),
            "mismatches": mismatches,
            "worst_error": verdict.errors.map(|[worst, _]| worst),
            "rms_error": verdict.errors.map(|[_, rms]| rms),
            "seconds": seconds,
        });
        writeln!(out, "{report}")?;
    } else {
        writeln!(out, "device               {device} ({})\n{plan}", device.name())?;
        writeln!(
            out,
            "checked              {} elements, {} wrong",
            verdict.checked, verdict.mismatches
        )?;
        if let Some(Verdict { checked, mismatches, .. }) = &exact {
            writeln!(out, "on exact data        {checked} elements, {mismatches} wrong")?;
        }
        if let Some([worst, rms]) = verdict.errors {
            writeln!(
                out,
                "error                {worst:.3} at worst and {rms:.3} at the root mean square, in units of a truncating sum's"
            )?;
        }
        writeln!(out, "time                 {:.4} ms (median of {})", seconds * 1e3, runs)?;
        if !plan.is_empty() {
            writeln!(out, "rate                 {}", job.work().rate(seconds))?;
        }
    }
    ensure!(verdict.mismatches == 0, "{}", verdict.report);
    if let Some(exact) = exact {
        ensure!(exact.mismatches == 0, "on exact data, {}", exact.report);
    }
    ensure!(
        !strict || verdict.is_strict_match,
        "the errors are more than the accumulator should give: {}",
        verdict.report
    );
    Ok(())
}

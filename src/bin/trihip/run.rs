//! `trihip run`.

use std::io::Write;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use crate::args::{self, Operation};
use crate::job::{Coverage, Planner};
use crate::stopwatch::{Stopwatch, Timing};

#[derive(Args)]
pub struct Options {
    /// The most timed runs; they stop sooner after half a second. With 0, the first run is timed
    #[arg(long, value_name = "N", default_value_t = 25)]
    repeats: usize,
}

pub fn run(operation: Operation<Options>, out: &mut impl Write) -> Result<()> {
    let (job, common, Options { repeats }) = operation.into_parts()?;
    let (device, tuning) = (args::device(common.device.as_deref())?, common.tuning());
    let plan = job.plan(&Planner::Device(device.clone()), &tuning)?;

    let stream = device.stream()?;
    let mut loaded = job.load(&stream)?;
    let first = stream.time(|| loaded.run(&stream, &tuning))?;
    let verdict = loaded.verify(&stream, Coverage::All)?;
    let timed = verdict.mismatches == 0 && !plan.is_empty();
    let mut stopwatch = Stopwatch::new(&stream, if timed { repeats } else { 0 })?;
    let Timing { seconds, runs } = stopwatch.repeat(first, || loaded.run(&stream, &tuning))?;

    if common.json {
        let report = json!({
            "device": device.id(),
            "plan": crate::plan::to_json(&plan),
            "checked": verdict.checked,
            "mismatches": verdict.mismatches,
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
        writeln!(out, "time                 {:.4} ms (median of {})", seconds * 1e3, runs)?;
        if !plan.is_empty() {
            writeln!(out, "rate                 {}", job.rate(seconds))?;
        }
    }
    ensure!(verdict.mismatches == 0, "{}", verdict.report);
    Ok(())
}

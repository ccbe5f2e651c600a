//! `trihip run`.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;
use trihip::{Stream, triu_in_place};

use crate::args::{self, Operation};
use crate::job::{Loaded, Planner, Tuning};

/// Several times the largest last-level cache, MI300's 256 MiB.
const FLUSH_BYTES: usize = 512 << 20;
const TIME_BUDGET: Duration = Duration::from_millis(500);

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
    let verdict = loaded.verify(&stream)?;
    let timed = verdict.mismatches == 0 && first < 2 * TIME_BUDGET && !plan.is_empty();
    let times = measure(&mut *loaded, &stream, &tuning, if timed { repeats } else { 0 })?;
    let seconds = times.get(times.len() / 2).unwrap_or(&first).as_secs_f64();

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
        writeln!(
            out,
            "time                 {:.4} ms (median of {})",
            seconds * 1e3,
            times.len().max(1)
        )?;
        if !plan.is_empty() {
            writeln!(out, "rate                 {}", job.rate(seconds))?;
        }
    }
    ensure!(verdict.mismatches == 0, "{}", verdict.report);
    Ok(())
}

/// Sorted times. On a GPU each run starts with the caches full of other data, and is queued behind
/// the flush, which hides the host's time to launch it.
fn measure(
    loaded: &mut dyn Loaded,
    stream: &Stream,
    tuning: &Tuning,
    repeats: usize,
) -> Result<Vec<Duration>> {
    let on_gpu = stream.device().memory().is_some();
    let len = if on_gpu && repeats > 0 { FLUSH_BYTES } else { 0 };
    let mut flush = match stream.zeros::<u8>(len) {
        // Operands that fill the card are far larger than its caches.
        Err(trihip::Error::OutOfMemory { .. }) => stream.zeros(0)?,
        other => other?,
    };
    let mut times = Vec::new();
    while times.len() < repeats && times.iter().sum::<Duration>() < TIME_BUDGET {
        triu_in_place(flush.view_mut([1, flush.len()])?).diagonal(i64::MAX).run(stream)?;
        times.push(stream.time(|| loaded.run(stream, tuning))?);
    }
    times.sort();
    Ok(times)
}

//! Times device work, for `run` and `sweep`.

use std::time::Duration;

use anyhow::Result;
use trihip::{Buffer, Stream, triu_in_place};

/// Twice the largest last-level cache, MI300's 256 MiB.
const FLUSH_BYTES: usize = 512 << 20;
pub const TIME_BUDGET: Duration = Duration::from_millis(500);

pub struct Stopwatch<'a> {
    pub stream: &'a Stream,
    /// The runs stop when they have taken this long.
    pub budget: Duration,
    flush: Buffer<u8>,
    repeats: usize,
}

pub struct Timing {
    /// The median.
    pub seconds: f64,
    pub runs: usize,
}

/// For the medians of times and of their ratios.
pub fn sort(values: &mut [f64]) {
    values.sort_unstable_by(f64::total_cmp);
}

impl<'a> Stopwatch<'a> {
    pub fn new(stream: &'a Stream, repeats: usize) -> Result<Self> {
        let on_gpu = stream.device().memory().is_some();
        let flush = match stream.zeros(if on_gpu && repeats > 0 { FLUSH_BYTES } else { 0 }) {
            // Operands that fill the card are far larger than its caches.
            Err(trihip::Error::OutOfMemory { .. }) => stream.zeros(0)?,
            other => other?,
        };
        Ok(Self { stream, budget: TIME_BUDGET, flush, repeats })
    }

    /// Repeats work that has just run once, taking `first`. On a GPU each run starts with the caches
    /// full of other data, and is queued behind the flush, which hides the host's time to launch it.
    pub fn repeat(
        &mut self,
        first: Duration,
        work: &mut dyn FnMut() -> trihip::Result<()>,
    ) -> Result<Timing> {
        let repeats = if first < 2 * TIME_BUDGET { self.repeats } else { 0 };
        let (mut times, mut spent) = (Vec::new(), Duration::ZERO);
        while times.len() < repeats && spent < self.budget {
            let flush = self.flush.view_mut([1, self.flush.len()])?;
            triu_in_place(flush).diagonal(i64::MAX).run(self.stream)?;
            let time = self.stream.time(&mut *work)?;
            times.push(time.as_secs_f64());
            spent += time;
        }
        sort(&mut times);
        let seconds = times.get(times.len() / 2).copied().unwrap_or(first.as_secs_f64());
        Ok(Timing { seconds, runs: times.len().max(1) })
    }
}

//! Checks and times the variants of one product after another.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use trihip::tuner::{Terms, estimates};
use trihip::{DType, Stream};

use super::fit::Timed;
use super::shapes::{Room, Shape};
use crate::job::{Coverage, Job, Loaded, Tuning, is_out_of_memory};
use crate::ops::matmul::MatmulJob;
use crate::stopwatch::Stopwatch;

const REPEATS: usize = 7;
/// What the best variant may take for the largest product: enough for many rounds of tiles.
const LONGEST: Duration = Duration::from_millis(8);
/// The first product of a type, before its speed is known.
const FIRST_MULTIPLY_ADDS: f64 = 1e5;
/// In an operand: 8192 x 8192. Making larger ones would take most of the time.
const MOST_ELEMENTS: u64 = 1 << 26;
/// A variant is not run where it would be both this many times slower than the best, and longer
/// than `LONGEST`. The kernel with no tiles would take seconds over a large product.
const HOPELESS: f64 = 8.0;

/// It learns the card's speed from what it measures, because the estimates may be far out.
pub struct Bench<'a> {
    stream: &'a Stream,
    stopwatch: Stopwatch<'a>,
    rng: Rng,
    most_elements: u64,
    /// The most multiply-adds in a second so far.
    rates: HashMap<DType, f64>,
    /// For each variant, the estimate and the seconds of the longest estimate that it has run.
    longest: HashMap<&'static str, (f64, f64)>,
}

fn estimate(terms: &Terms) -> f64 {
    terms.total(&Terms::all(1.0)).into()
}

impl<'a> Bench<'a> {
    pub fn new(stream: &'a Stream) -> Result<Self> {
        // Three operands of 16-byte elements then take under half of the memory.
        let by_memory = stream.device().memory().map_or(u64::MAX, |bytes| bytes / 128);
        Ok(Self {
            stream,
            stopwatch: Stopwatch::new(stream, REPEATS)?,
            rng: Rng::with_seed(0),
            most_elements: MOST_ELEMENTS.min(by_memory),
            rates: HashMap::new(),
            longest: HashMap::new(),
        })
    }

    /// A new random product that the card has the speed and the memory for.
    pub fn draw(&mut self, dtype: DType) -> Result<(Shape, MatmulJob, Box<dyn Loaded>)> {
        let rate = self.rates.get(&dtype);
        let multiply_adds = rate.map_or(FIRST_MULTIPLY_ADDS, |rate| rate * LONGEST.as_secs_f64());
        loop {
            let room = Room { multiply_adds, elements: self.most_elements };
            let shape = Shape::random(&mut self.rng, dtype, room);
            let job = shape.job()?;
            match job.load(self.stream) {
                // Another program holds part of the card.
                Err(error) if is_out_of_memory(&error) && self.most_elements > 1 << 20 => {
                    self.most_elements /= 2;
                }
                loaded => return Ok((shape, job, loaded?)),
            }
        }
    }

    /// Times every variant that has a chance, and those in `wanted`. A wrong result is an error.
    pub fn measure(
        &mut self,
        (shape, job, mut loaded): (Shape, MatmulJob, Box<dyn Loaded>),
        wanted: &[&str],
    ) -> Result<Vec<Timed>> {
        let mut able = estimates(&job.product()?, self.stream.device())?;
        able.sort_by(|a, b| self.expected(a.0, &a.1).total_cmp(&self.expected(b.0, &b.1)));
        let (mut timed, mut best) = (Vec::new(), f64::INFINITY);
        for (variant, terms) in able {
            let too_long = (HOPELESS * best).max(LONGEST.as_secs_f64());
            if self.expected(variant, &terms) > too_long && !wanted.contains(&variant) {
                continue;
            }
            let seconds = self.time(&mut *loaded, variant).with_context(|| {
                format!("`trihip run {shape} --kernel {variant}` fails on {}", self.stream.device())
            })?;
            let longest = self.longest.entry(variant).or_default();
            if estimate(&terms) > longest.0 {
                *longest = (estimate(&terms), seconds);
            }
            best = best.min(seconds);
            timed.push(Timed { variant, terms, seconds });
        }
        let rate = self.rates.entry(shape.dtype).or_default();
        *rate = rate.max(shape.multiply_adds() / best);
        Ok(timed)
    }

    /// The estimate in seconds, scaled as the variant's longest run was. Zero if it has had none.
    fn expected(&self, variant: &str, terms: &Terms) -> f64 {
        let longest = self.longest.get(variant);
        longest.map_or(0.0, |(estimated, seconds)| estimate(terms) * seconds / estimated)
    }

    fn time(&mut self, loaded: &mut dyn Loaded, variant: &str) -> Result<f64> {
        let stream = self.stream;
        let forced = Tuning::forcing(variant);
        // Otherwise a variant that wrote nothing would pass on the result of the one before.
        loaded.reset(stream, Coverage::SAMPLE)?;
        let first = stream.time(|| loaded.run(stream, &forced))?;
        loaded.check(stream, Coverage::SAMPLE).context("its result is wrong")?;
        let seconds =
            self.stopwatch.repeat(first, &mut || loaded.run(stream, &forced).map(drop))?.seconds;
        ensure!(seconds > 0.0, "the device's clock gives it no time");
        Ok(seconds)
    }
}

#[cfg(all(test, feature = "host"))]
mod tests {
    use trihip::Device;
    use trihip::plan::Plan;

    use super::*;
    use crate::job::{Launch, Verdict};

    /// A product whose second variant writes nothing, and so is very quick.
    struct Idle(Box<dyn Loaded>, Vec<String>);

    impl Loaded for Idle {
        fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>> {
            self.0.launch()
        }
        fn run(&mut self, stream: &Stream, forced: &Tuning) -> trihip::Result<Plan> {
            self.1.extend(forced.kernel.clone());
            self.1.dedup();
            if self.1.len() == 2 { Ok(Plan::default()) } else { self.0.run(stream, forced) }
        }
        fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
            self.0.verify(stream, coverage)
        }
        fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
            self.0.reset(stream, coverage)
        }
    }

    #[test]
    fn a_variant_that_writes_nothing_is_an_error() -> Result<()> {
        let stream = Device::host()?.stream()?;
        let mut bench = Bench::new(&stream)?;
        let (shape, job, loaded) = bench.draw(DType::I32)?;
        let outcome = bench.measure((shape, job, Box::new(Idle(loaded, Vec::new()))), &[]);
        let message = format!("{:#}", outcome.expect_err("its time was trusted"));
        assert!(message.contains("--kernel matmul_i32_"), "{message}");
        assert!(message.contains("its result is wrong"), "{message}");
        Ok(())
    }
}

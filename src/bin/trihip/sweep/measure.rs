//! Checks and times one point.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use trihip::plan::Plan;
use trihip::{Stream, native, triu, triu_in_place};

use super::record::{Case, Machine, Point, Run};
use super::{Method, peer};
use crate::blas::Blas;
use crate::job::{Coverage, Job, Loaded, Planner, Runner, Tuning, Verdict, is_out_of_memory};
use crate::stopwatch::{Stopwatch, TIME_BUDGET};

/// `all` leaves the direct and thin kernels out of larger products, which could take them minutes.
const MOST_DIRECT_OPERATIONS: f64 = 4e9;

/// What is spent on each point.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The most timed runs of each kernel and routine, and the most time for them.
    pub repeats: usize,
    pub budget: Duration,
    /// About how many terms the reference sums for a sample.
    pub terms: f64,
}

impl Effort {
    pub const USUAL: Self = Self { repeats: 25, budget: TIME_BUDGET, terms: 1e8 };
}

pub(super) struct Bench<'a> {
    stream: &'a Stream,
    method: &'a Method,
    stopwatch: Stopwatch<'a>,
    blas: Option<Blas<'a>>,
    effort: Effort,
    /// Of the point at hand.
    coverage: Coverage,
}

fn describe(error: anyhow::Error) -> String {
    format!("{error:#}")
}

impl<'a> Bench<'a> {
    pub(super) fn new(stream: &'a Stream, method: &'a Method, effort: Effort) -> Result<Self> {
        let blas = Blas::open(stream, method.blas.as_deref())?;
        let mut stopwatch = Stopwatch::new(stream, method.repeats.unwrap_or(effort.repeats))?;
        stopwatch.budget = effort.budget;
        Ok(Self { stream, method, stopwatch, blas, effort, coverage: Coverage::All })
    }

    /// Each rate is the better of the runtime's and ours, so that the floor flatters neither.
    pub(super) fn machine(&mut self) -> Result<Machine> {
        let (stream, device) = (self.stream, self.stream.device());
        let half =
            device.memory().map_or(1 << 25, |bytes| (bytes / 8).min(2 << 30) as usize & !0xffff);
        let mut buffer = stream.zeros::<u8>(2 * half)?;
        let mut rate = |work: &mut dyn FnMut() -> trihip::Result<()>| -> Result<f64> {
            let first = stream.time(&mut *work)?;
            Ok(2.0 * half as f64 / self.stopwatch.repeat(first, work)?.seconds.max(1e-9))
        };
        let copy = rate(&mut || native::copy_half(stream, &mut buffer))?.max(rate(&mut || {
            let (from, to) = buffer.view_mut([2, half])?.split_at(0, 1)?;
            triu(from.as_view(), to).run(stream).map(drop)
        })?);
        let fill = rate(&mut || native::clear(stream, &mut buffer))?.max(rate(&mut || {
            triu_in_place(buffer.view_mut([1, 2 * half])?).diagonal(i64::MAX).run(stream).map(drop)
        })?);
        Ok(Machine {
            device: device.id().to_owned(),
            card: device.name().to_owned(),
            target: device.limits().target().to_owned(),
            driver: native::driver(device)?,
            blas: self.blas.as_ref().map(|blas| blas.name().to_owned()),
            copy_bytes_per_second: copy,
            fill_bytes_per_second: fill,
        })
    }

    pub(super) fn measure(&mut self, case: Case, job: &dyn Job, machine: &Machine) -> Point {
        let mut point = Point { case, ..Point::default() };
        if let Err(error) = self.fill_in(&mut point, job, machine) {
            let reason =
                if is_out_of_memory(&error) { &mut point.skipped } else { &mut point.error };
            *reason = Some(describe(error));
        }
        point
    }

    fn fill_in(&mut self, point: &mut Point, job: &dyn Job, machine: &Machine) -> Result<()> {
        let planner = Planner::Device(self.stream.device().clone());
        let lends = !self.method.no_workspace;
        let planned = job.plan_lending(&planner, &Tuning::default(), lends)?;
        ensure!(!planned.is_empty(), "it has nothing to write");
        let exact = job.load_exact(self.stream)?;
        let has_exact = exact.is_some();
        let mut loaded = exact.map_or_else(|| job.load(self.stream), Ok)?;
        let work = job.work();
        let rate = if work.read > 0.0 {
            machine.copy_bytes_per_second
        } else {
            machine.fill_bytes_per_second
        };
        (point.bytes, point.operations) = (work.read + work.written, work.operations);
        point.floor_seconds = point.bytes / rate;
        if !self.method.check_all {
            self.coverage = Coverage::affordable(&work, self.effort.terms);
        }

        let mut able = loaded.kernels(self.stream.device())?;
        // The kernel that reads a packed copy may be unable to read the operand itself.
        if !able.contains(&planned.kernel()) {
            able.push(planned.kernel());
        }
        let wanted = |name: &&str| {
            self.method.kernels.iter().any(|wish| match wish.as_str() {
                "planned" | "all" if *name == planned.kernel() => true,
                "planned" => false,
                "all" => {
                    !(name.ends_with("direct") || name.contains("_thin_"))
                        || work.operations < MOST_DIRECT_OPERATIONS
                }
                text => name.contains(text),
            })
        };
        let kernels: Vec<_> = able.iter().copied().filter(wanted).collect();
        ensure!(!kernels.is_empty(), "--kernels matches none of {}", able.join(", "));

        let (stream, mut trials) = (self.stream, Vec::new());
        for kernel in kernels {
            // Forcing the planner's own choice would keep it from packing.
            let forced = (kernel != planned.kernel()).then(|| Tuning::forcing(kernel));
            let unfolded = forced.unwrap_or_default();
            let whole = job.plan_lending(&planner, &unfolded, lends)?;
            for &fold in &self.method.fold {
                let tuning = Tuning { max_threads: threads_at(&whole, fold), ..unfolded.clone() };
                let exact = has_exact.then(|| {
                    let mut runner = Runner::new(&mut *loaded, stream, &tuning, lends)?;
                    self.run_once(&mut *loaded, &mut runner).context("on exact data")
                });
                trials.push((kernel, fold, tuning, exact.transpose()));
            }
        }
        if has_exact {
            // The device may have room for only one set of operands.
            drop(loaded);
            loaded = job.load(stream)?;
        }

        if let Some(blas) = &self.blas {
            let peers = peer::time_all(blas, &mut self.stopwatch, job, &mut *loaded, self.coverage);
            let mut peers = peers.into_iter();
            (point.peer, point.other_peers) = (peers.next(), peers.collect());
        }
        for (kernel, fold, tuning, exact) in trials {
            let mut run = Run {
                kernel: kernel.to_owned(),
                planned: kernel == planned.kernel(),
                fold,
                ..Run::default()
            };
            let outcome = exact.and_then(|exact| {
                run.checked_exact = exact.map(|(_, verdict)| verdict.checked);
                self.time(&mut run, &mut *loaded, &tuning)
            });
            run.error = outcome.err().map(describe);
            point.runs.push(run);
        }
        Ok(())
    }

    /// Checks the first run, and times the rest.
    fn time(&mut self, run: &mut Run, loaded: &mut dyn Loaded, tuning: &Tuning) -> Result<()> {
        let stream = self.stream;
        let mut runner = Runner::new(loaded, stream, tuning, !self.method.no_workspace)?;
        run.workspace_bytes = Some(runner.workspace_bytes()).filter(|&bytes| bytes > 0);
        let (first, verdict) = self.run_once(loaded, &mut runner)?;
        let timing = self.stopwatch.repeat(first, &mut || runner.run(loaded, stream).map(drop))?;
        (run.seconds, run.checked) = (Some(timing.seconds), verdict.checked);
        (run.worst_error, run.rms_error) = verdict.errors.map(Into::into).unzip();
        Ok(())
    }

    /// Starts from the output's first contents. A wrong result is an error.
    fn run_once(
        &self,
        loaded: &mut dyn Loaded,
        runner: &mut Runner,
    ) -> Result<(Duration, Verdict)> {
        loaded.reset(self.stream, self.coverage)?;
        let time = self.stream.time(|| runner.run(loaded, self.stream))?;
        Ok((time, loaded.check(self.stream, self.coverage)?))
    }
}

/// The smallest launch of a kernel in clusters has two blocks.
fn threads_at(plan: &Plan, fold: u64) -> Option<u64> {
    let blocks = u64::from(plan.grid()[0]).div_ceil(fold).max(2);
    (fold > 1).then(|| blocks * u64::from(plan.block()[0]))
}

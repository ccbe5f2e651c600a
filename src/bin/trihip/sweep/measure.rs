//! Checks and times one point.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use trihip::plan::Plan;
use trihip::{Stream, native, triu, triu_in_place};

use super::Method;
use super::record::{Case, Machine, Peer, Point, Run};
use crate::blas::Blas;
use crate::job::{Coverage, Job, Loaded, Planner, Runner, Tuning, Verdict};
use crate::stopwatch::Stopwatch;

/// `all` leaves the kernel with no tiles out of larger products, which would take it minutes.
const MOST_DIRECT_OPERATIONS: f64 = 4e9;

pub(super) struct Bench<'a> {
    stream: &'a Stream,
    method: &'a Method,
    stopwatch: Stopwatch<'a>,
    blas: Option<Blas<'a>>,
}

fn describe(error: anyhow::Error) -> String {
    format!("{error:#}")
}

fn split<T>(outcome: Result<T>) -> (Option<T>, Option<String>) {
    outcome.map_or_else(|error| (None, Some(describe(error))), |value| (Some(value), None))
}

impl<'a> Bench<'a> {
    pub(super) fn new(stream: &'a Stream, method: &'a Method) -> Result<Self> {
        let blas = Blas::open(stream, method.blas.as_deref())?;
        Ok(Self { stream, method, stopwatch: Stopwatch::new(stream, method.repeats)?, blas })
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
        let mut point = Point {
            case,
            error: None,
            skipped: None,
            bytes: 0.0,
            operations: 0.0,
            floor_seconds: 0.0,
            runs: Vec::new(),
            peer: None,
        };
        if let Err(error) = self.fill_in(&mut point, job, machine) {
            match error.downcast_ref() {
                Some(trihip::Error::OutOfMemory { .. }) => point.skipped = Some(describe(error)),
                _ => point.error = Some(describe(error)),
            }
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

        let mut able = loaded.kernels(self.stream.device())?;
        // The kernel that reads a packed copy may be unable to read the operand itself.
        if !able.contains(&planned.kernel()) {
            able.push(planned.kernel());
        }
        let wanted = |name: &&str| {
            self.method.kernels.iter().any(|wish| match wish.as_str() {
                "planned" | "all" if *name == planned.kernel() => true,
                "planned" => false,
                "all" => !name.ends_with("direct") || work.operations < MOST_DIRECT_OPERATIONS,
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
                    let mut run = |loaded: &mut dyn Loaded| runner.run(loaded, stream).map(drop);
                    self.run_once(&mut *loaded, true, &mut run).context("on exact data")
                });
                trials.push((kernel, fold, tuning, exact.transpose()));
            }
        }
        if has_exact {
            // The device may have room for only one set of operands.
            drop(loaded);
            loaded = job.load(stream)?;
        }

        point.peer = self.time_peer(job, &mut *loaded);
        for (kernel, fold, tuning, exact) in trials {
            let mut run = Run {
                kernel: kernel.to_owned(),
                planned: kernel == planned.kernel(),
                fold,
                ..Run::default()
            };
            let outcome = exact.and_then(|exact| {
                run.checked_exact = exact.and_then(|(_, verdict)| Some(verdict?.checked));
                let mut runner = Runner::new(&mut *loaded, stream, &tuning, lends)?;
                run.workspace_bytes = Some(runner.workspace_bytes()).filter(|&bytes| bytes > 0);
                self.time(&mut *loaded, true, &mut |loaded| runner.run(loaded, stream).map(drop))
            });
            match outcome {
                Ok((seconds, verdict)) => {
                    run.seconds = Some(seconds);
                    run.checked = verdict.as_ref().map_or(0, |verdict| verdict.checked);
                    let errors = verdict.and_then(|verdict| verdict.errors);
                    (run.worst_error, run.rms_error) = errors.map(Into::into).unzip();
                }
                Err(error) => run.error = Some(describe(error)),
            }
            point.runs.push(run);
        }
        Ok(())
    }

    fn time_peer(&mut self, job: &dyn Job, loaded: &mut dyn Loaded) -> Option<Peer> {
        let blas = self.blas.take()?;
        let peer = job.peer(&loaded.addresses(), blas.has_trmm()).map(|call| {
            // SAFETY: the call is for this job's operands, which `loaded` keeps on the device.
            let mut run = |_: &mut dyn Loaded| unsafe { blas.run(&call) };
            // The first call may load kernels for seconds.
            let timed = run(loaded)
                .map_err(Into::into)
                .and_then(|()| self.time(loaded, call.is_equivalent, &mut run));
            let (timed, error) = split(timed);
            Peer {
                routine: call.name().to_owned(),
                seconds: timed.map(|(seconds, _)| seconds),
                error,
            }
        });
        self.blas = Some(blas);
        peer
    }

    /// Gives the seconds, and the verdict on the first run if that is checked.
    fn time(
        &mut self,
        loaded: &mut dyn Loaded,
        checks: bool,
        work: &mut dyn FnMut(&mut dyn Loaded) -> trihip::Result<()>,
    ) -> Result<(f64, Option<Verdict>)> {
        let (first, verdict) = self.run_once(loaded, checks, work)?;
        Ok((self.stopwatch.repeat(first, &mut || work(loaded))?.seconds, verdict))
    }

    /// Starts from the output's first contents. A wrong result is an error.
    fn run_once(
        &self,
        loaded: &mut dyn Loaded,
        checks: bool,
        work: &mut dyn FnMut(&mut dyn Loaded) -> trihip::Result<()>,
    ) -> Result<(Duration, Option<Verdict>)> {
        let coverage = if self.method.check_all { Coverage::All } else { Coverage::Sample };
        loaded.reset(self.stream, coverage)?;
        let time = self.stream.time(|| work(loaded))?;
        let verdict = checks.then(|| loaded.verify(self.stream, coverage)).transpose()?;
        if let Some(verdict) = &verdict {
            ensure!(verdict.mismatches == 0, "{}", verdict.report);
        }
        Ok((time, verdict))
    }
}

/// The smallest launch of a kernel in clusters has two blocks.
fn threads_at(plan: &Plan, fold: u64) -> Option<u64> {
    let blocks = u64::from(plan.grid()[0]).div_ceil(fold).max(2);
    (fold > 1).then(|| blocks * u64::from(plan.block()[0]))
}

//! Runs jobs for the suite, and remembers which kernels ran.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context as _, Result, ensure};
use trihip::plan::Plan;
use trihip::{Device, Stream};

use super::Skipped;
use crate::job::{Coverage, Job, Loaded, Planner, Runner, Tuning, is_out_of_memory};

/// A kernel that ran in any way. Cases name other feats, such as going round a pipeline's buffers.
pub const RAN: &str = "ran";

pub struct Context {
    pub device: Device,
    pub stream: Stream,
    /// Each kernel, with each feat that a case took it through.
    reached: Mutex<HashSet<(&'static str, &'static str)>>,
}

/// Which of the kernels that can do a job are made to.
#[derive(Clone, Copy)]
pub enum Kernels {
    Planned,
    /// Every one but the thin products, which are slow on large tiles and have their own cases.
    Every,
    /// Every one, and then again with a limit that forces a fold, to the same bits.
    EveryFolded,
    /// The thin products, at both folds.
    Thin,
    /// The n-th, counting round.
    One(usize),
}

fn kernels_of(plan: &Plan) -> Vec<&'static str> {
    plan.launches().iter().map(Plan::kernel).collect()
}

/// For a case that loops over the kernels that can do its work, and would pass if there were none.
pub fn at_least_one<T>(found: Vec<T>) -> Result<Vec<T>> {
    ensure!(!found.is_empty(), "no kernel can run this case");
    Ok(found)
}

pub fn skip_if_out_of_memory(error: anyhow::Error) -> anyhow::Error {
    if is_out_of_memory(&error) { Skipped(error.to_string()).into() } else { error }
}

impl Context {
    pub fn new(device: Device) -> Result<Self> {
        Ok(Self { stream: device.stream()?, device, reached: Mutex::default() })
    }

    pub fn reached(&self) -> MutexGuard<'_, HashSet<(&'static str, &'static str)>> {
        self.reached.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn load(&self, job: &dyn Job) -> Result<Box<dyn Loaded>> {
        job.load(&self.stream).map_err(skip_if_out_of_memory)
    }

    /// Runs and verifies: with no workspace if it can, and then with one if the plan asks for it. Gives the last
    /// plan, and a digest of the outputs.
    pub fn run(&self, loaded: &mut dyn Loaded, tuning: &Tuning) -> Result<(Plan, u64)> {
        if loaded.launch()?.plan(&Planner::Device(self.device.clone()), tuning)?.needs_workspace() {
            return self.run_lending(loaded, tuning, true);
        }
        let (plan, digest) = self.run_lending(loaded, tuning, false)?;
        if plan.workspace_bytes() == 0 {
            return Ok((plan, digest));
        }
        loaded.reset(&self.stream, Coverage::All)?;
        let (plan, second) = self.run_lending(loaded, tuning, true).context("with a workspace")?;
        Ok((plan, digest.rotate_left(1) ^ second))
    }

    fn run_lending(
        &self,
        loaded: &mut dyn Loaded,
        tuning: &Tuning,
        lends: bool,
    ) -> Result<(Plan, u64)> {
        let runner = Runner::new(loaded, &self.stream, tuning, lends);
        let mut runner = runner.map_err(|error| skip_if_out_of_memory(error.into()))?;
        let plan = runner.run(loaded, &self.stream)?;
        runner.check_guards(&self.stream)?;
        for launch in plan.launches() {
            let sides = [launch.grid(), launch.block()].concat();
            let threads = sides.into_iter().map(u64::from).product::<u64>();
            let limit = tuning.max_threads.unwrap_or(u32::MAX.into());
            ensure!(threads <= limit, "a launch has {threads} threads, over {limit}");
        }
        let verdict = loaded.check(&self.stream, Coverage::All);
        let verdict =
            verdict.with_context(|| format!("{} at fold {}", plan.kernel(), plan.fold()))?;
        self.reached().extend(kernels_of(&plan).into_iter().map(|name| (name, RAN)));
        Ok((plan, verdict.digest))
    }

    pub fn check(&self, job: &dyn Job, which: Kernels) -> Result<()> {
        let loaded = self.load(job);
        loaded
            .and_then(|loaded| self.check_kernels(loaded, which))
            .with_context(|| format!("{job:?}"))
    }

    /// On the job's own data, and then on exact data, which have nothing to add about folds.
    pub fn check_both(&self, job: &dyn Job, which: Kernels) -> Result<()> {
        self.check(job, which)?;
        let which = if let Kernels::EveryFolded = which { Kernels::Every } else { which };
        let exact = job.load_exact(&self.stream).map_err(skip_if_out_of_memory)?;
        exact
            .map_or(Ok(()), |loaded| self.check_kernels(loaded, which))
            .with_context(|| format!("on exact data, {job:?}"))
    }

    fn check_kernels(&self, mut loaded: Box<dyn Loaded>, which: Kernels) -> Result<()> {
        let mut names = loaded.kernels(&self.device)?;
        match which {
            Kernels::Planned => names.clear(),
            Kernels::One(n) if !names.is_empty() => names = vec![names[n % names.len()]],
            Kernels::Thin => names.retain(|name| name.contains("_thin_")),
            _ => names.retain(|name| !name.contains("_thin_")),
        }
        // Some uses of a workspace, such as packing, are planned only when no kernel is forced.
        let (unforced, planner) = (Tuning::default(), Planner::Device(self.device.clone()));
        let runs_unforced =
            names.is_empty() || loaded.launch()?.plan(&planner, &unforced)?.workspace_bytes() > 0;
        if runs_unforced {
            self.run(&mut *loaded, &unforced)?;
        }
        for (index, name) in names.into_iter().enumerate() {
            if runs_unforced || index > 0 {
                loaded.reset(&self.stream, Coverage::All)?;
            }
            let tuning = Tuning::forcing(name);
            let (plan, digest) = self.run(&mut *loaded, &tuning)?;
            let (blocks, threads) = (u64::from(plan.grid()[0]), u64::from(plan.block()[0]));
            if matches!(which, Kernels::EveryFolded | Kernels::Thin) && blocks > 2 {
                loaded.reset(&self.stream, Coverage::All)?;
                // The smallest launch of a kernel in clusters has two blocks.
                let max_threads = Some((blocks * 2 / 5).max(2) * threads + 1);
                let unfolded = kernels_of(&plan);
                let (plan, folded) = self.run(&mut *loaded, &Tuning { max_threads, ..tuning })?;
                ensure!(plan.fold() > 1, "{name} did not fold under {max_threads:?} threads");
                // Only one kernel of a blocked solve is forced, and the limit may change the others.
                ensure!(
                    folded == digest || kernels_of(&plan) != unfolded,
                    "{name} gave other bits at fold {}",
                    plan.fold()
                );
            }
        }
        Ok(())
    }

    pub fn check_coverage(&self) -> Result<()> {
        let mut missed = self.device.kernels();
        missed.retain(|&name| !self.reached().contains(&(name, RAN)));
        ensure!(missed.is_empty(), "no case ran {missed:?}");
        Ok(())
    }
}

//! Spreads a launch's blocks over the cores, while the calling thread watches for an interrupt.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::backend::fork::PerProcess;
use crate::backend::interrupt;
use crate::types::error::{Error, Result};

/// Each worker keeps a mapped stack for each thread of a block, and a process has 65530 mappings.
const MAX_WORKERS: usize = 32;
/// A worker takes blocks in this many turns or more, so that the workers finish close together.
const TURNS: u64 = 32;

/// The rule that a block broke.
pub(super) type Outcome = Result<(), &'static str>;

pub(super) fn count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS)
}

fn pool() -> Result<&'static ThreadPool> {
    static POOL: PerProcess<OnceLock<Result<ThreadPool, String>>> = PerProcess::new();
    let start = || ThreadPoolBuilder::new().num_threads(count()).build().map_err(|e| e.to_string());
    POOL.get().get_or_init(start).as_ref().map_err(|reason| Error::unavailable("host", reason))
}

struct Job<F> {
    run_block: F,
    blocks: u64,
    per_turn: u64,
    next: AtomicU64,
    stop: AtomicBool,
    progress: Mutex<Progress>,
    idle: Condvar,
}

struct Progress {
    /// The workers that may be inside a block.
    running: usize,
    outcome: Outcome,
}

/// Calls `run_block` for each block, until one fails or the call is interrupted. It is given a flag
/// that is then set, and is not called after this returns.
///
/// The caller only waits. If it is a worker of another rayon pool, it must not take up that pool's
/// jobs meanwhile: one could wait for the memory that this call has claimed.
pub(super) fn run(
    blocks: u32,
    run_block: impl Fn(u32, &AtomicBool) -> Outcome + Send + Sync + 'static,
) -> Result<Outcome> {
    interrupt::check()?;
    let (pool, blocks) = (pool()?, u64::from(blocks));
    let workers = blocks.min(pool.current_num_threads() as u64);
    let job = Arc::new(Job {
        run_block,
        blocks,
        per_turn: blocks.div_ceil(workers.max(1) * TURNS),
        next: AtomicU64::new(0),
        stop: AtomicBool::new(false),
        progress: Mutex::new(Progress { running: 0, outcome: Ok(()) }),
        idle: Condvar::new(),
    });
    for _ in 0..workers {
        let job = job.clone();
        pool.spawn(move || job.work());
    }
    let mut interrupted = Ok(());
    loop {
        if let Some(outcome) = job.wait() {
            return interrupted.map(|()| outcome);
        }
        interrupted = interrupted.and_then(|()| interrupt::check());
        job.stop.fetch_or(interrupted.is_err(), Relaxed);
    }
}

impl<F: Fn(u32, &AtomicBool) -> Outcome> Job<F> {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether no further block will start. A worker that was busy with another thread's call may
    /// come only after this is so, and no one waits for it.
    fn is_closed(&self) -> bool {
        self.stop.load(Relaxed) || self.next.load(Relaxed) >= self.blocks
    }

    fn work(&self) {
        self.progress().running += 1;
        let mut outcome = Ok(());
        while outcome.is_ok() && !self.is_closed() {
            let first = self.next.fetch_add(self.per_turn, Relaxed);
            outcome = (first..self.blocks.min(first + self.per_turn))
                .take_while(|_| !self.stop.load(Relaxed))
                .try_for_each(|block| (self.run_block)(block as u32, &self.stop));
        }
        let mut progress = self.progress();
        // The first failure is the cause, and the others are blocks that it stopped.
        progress.outcome = progress.outcome.and(outcome);
        self.stop.fetch_or(outcome.is_err(), Relaxed);
        progress.running -= 1;
        if progress.running == 0 {
            drop(progress);
            self.idle.notify_one();
        }
    }

    /// `None` if it is time to look for an interrupt.
    fn wait(&self) -> Option<Outcome> {
        let is_busy = |progress: &mut Progress| progress.running > 0 || !self.is_closed();
        let waited = self.idle.wait_timeout_while(self.progress(), interrupt::PERIOD, is_busy);
        let (progress, time) = waited.unwrap_or_else(PoisonError::into_inner);
        (!time.timed_out()).then_some(progress.outcome)
    }
}

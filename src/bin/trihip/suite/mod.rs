//! What the cases of `trihip check` are written with.

mod context;
mod layouts;

use anyhow::Result;
use clap::ValueEnum;
pub use context::{Context, Kernels, RAN, at_least_one, skip_if_out_of_memory};
use fastrand::Rng;
pub use layouts::{Storage, any_diagonal, broadcast, edgy_size, guarded, tangled, tight};

use crate::job::Job;

#[derive(Clone, Copy, PartialEq, PartialOrd, ValueEnum)]
pub enum Level {
    /// Every kernel variant on small inputs; suits an emulated card
    Quick,
    /// Every type, structure and layout, on many shapes
    Full,
    /// Inputs that cross 2^32, of up to 70 GB
    Large,
}

type Body = Box<dyn Fn(&Context) -> Result<()> + Sync>;

pub struct Case {
    pub name: String,
    pub level: Level,
    pub body: Body,
}

#[derive(Default)]
pub struct Suite {
    pub cases: Vec<Case>,
    /// They ask what the others ran, so they come last, and only if none is filtered out.
    pub coverage: Vec<Case>,
}

impl Suite {
    pub fn add(
        &mut self,
        level: Level,
        name: impl Into<String>,
        body: impl Fn(&Context) -> Result<()> + Sync + 'static,
    ) {
        self.cases.push(Case { name: name.into(), level, body: Box::new(body) });
    }

    pub fn add_job(&mut self, level: Level, name: String, which: Kernels, job: Box<dyn Job>) {
        self.add(level, name, move |context| context.check(&*job, which));
    }

    /// Repeats `body` on random layouts: a few small ones at the quick level, and `counts[1]` at the
    /// full one. It is given the level, and the longest side to draw.
    pub fn add_random(
        &mut self,
        label: &str,
        seed: usize,
        counts: [usize; 2],
        body: impl Fn(&Context, &mut Rng, Level, usize) -> Result<()> + Copy + Sync + 'static,
    ) {
        for (round, level, most) in [(0, Level::Quick, 40), (1, Level::Full, 300)] {
            self.add(level, format!("{label}/random layouts {round}"), move |context| {
                let rng = &mut Rng::with_seed((100 * round + seed) as u64);
                (0..counts[round]).try_for_each(|_| body(context, rng, level, most))
            });
        }
    }

    pub fn add_coverage(&mut self, name: &str, body: fn(&Context) -> Result<()>) {
        let name = format!("coverage/{name}");
        self.coverage.push(Case { name, level: Level::Quick, body: Box::new(body) });
    }
}

/// The error of a case that cannot run on this device.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Skipped(pub String);

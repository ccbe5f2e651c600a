//! The named suites.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Subcommand, value_parser};
use trihip::DType::{F8E4M3FN, F8E4M3FNUZ};

use super::grid::{Grid, MOST_POINTS, Points};
use super::measure::Effort;
use super::random;
use crate::ops;

#[derive(Clone, Copy, Subcommand)]
pub enum Suite {
    /// Every operation at everyday sizes, with every kernel variant; this is the default
    Standard,
    /// The kinds of shape that are hard to be fast at: long K, thin, one right-hand side, and large
    Shapes,
    /// Seeded problems of every operation, type and storage order, log-uniform in every size
    Random {
        /// How many
        #[arg(long, value_name = "COUNT", default_value_t = 360,
              value_parser = value_parser!(u64).range(1..=MOST_POINTS as u64))]
        sample: u64,
        /// Which problems
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
}

/// Each line stands for a kind of problem. The planner knows none of these sizes.
const SHAPES: &[&str] = &[
    // A small output with a long K.
    "matmul --shape 32x512x8192,128x128x1048576 --dtype bf16",
    "matmul --shape 64x64x1048576,1x1x16777216",
    "matmul --shape 512x512x65536 --dtype f64",
    "matmul --shape 256x256x1048576 --a-order column --gram --out-part lower --rest mirror",
    // Thin products, which memory bounds.
    "matmul --shape 16384x1x16384,1x16384x16384 --dtype bf16",
    "matmul --shape 8192x1x8192,8192x8192x1,4194304x8x8",
    "matmul --shape 128x1x128 --batch 4096",
    "matmul --shape 16x16x16 --batch 65536 --dtype bf16",
    "matmul --shape 16384x1x16384 --a-part lower",
    // One right-hand side.
    "solve-triangular --shape 16384x1",
    "solve-triangular --shape 4096x1 --dtype f64",
    "solve-triangular --shape 256x1 --batch 4096",
    // Large products.
    "matmul --shape NxNxN --n 4096,8192 --dtype bf16",
    "matmul --shape 4096x4096x4096 --dtype f64,complex64,complex128",
    "matmul --shape 4096x4096x4096,768x768x3072,2048x2048x8192 --dtype bf16 --gram --out-part lower --rest mirror",
    "matmul --shape 128x128x512 --batch 256 --dtype bf16 --gram --out-part lower --rest mirror",
    "matmul --shape 2048x2048x128 --batch 64 --dtype bf16 --b-order column --out-part lower --rest 0",
    // A band, to compare with a whole triangle.
    "matmul --shape 4096x128x4096 --batch 32 --dtype bf16 --a-band -511:0",
    "matmul --shape 4096x128x4096 --batch 32 --dtype bf16 --a-part lower",
    // fp8, in the card's own form.
    "matmul --shape 8192x8192x8192 --dtype float8_e4m3fn --out-dtype bf16 --b-order column --a-part none,lower",
    // Cholesky, from many small matrices to one large one. The vendors are fastest by columns.
    "cholesky --shape 16 --batch 65536 --dtype f32,f64 --order column",
    "cholesky --shape 32,64 --batch 16384 --dtype f32,f64 --order column",
    "cholesky --shape 128 --batch 4096 --dtype f32,f64 --order column",
    "cholesky --shape 256 --batch 1024 --dtype f32,f64 --order column",
    "cholesky --shape 512 --batch 256 --dtype f32,f64 --order column",
    "cholesky --shape 2048 --batch 16 --dtype f32,f64 --order column",
    "cholesky --shape 4096,16384 --dtype f32,f64 --order column",
    // Masks of small matrices, and of narrow ones.
    "tril --shape 1048576x8x8 --in-place=no,yes",
    "tril --shape 134217728x3 --dtype i8",
];

impl Suite {
    /// `shapes` and `random` are run after every change of speed, so they are kept short.
    pub fn effort(self) -> Effort {
        match self {
            Self::Standard => Effort::USUAL,
            Self::Shapes => Effort { budget: Duration::from_millis(100), ..Effort::USUAL },
            Self::Random { .. } => {
                Effort { repeats: 9, budget: Duration::from_millis(20), terms: 4e6 }
            }
        }
    }

    /// Sized for a GPU, or else for a CPU.
    pub fn points(self, target: &str, on_gpu: bool) -> Result<Points> {
        let mut drawn = Vec::new();
        let lines: Vec<&str> = match self {
            Self::Standard if on_gpu => {
                ops::ALL.iter().flat_map(|it| it.gpu_sweep).copied().collect()
            }
            Self::Standard => ops::ALL.iter().flat_map(|it| it.host_sweep).copied().collect(),
            Self::Shapes => {
                ensure!(on_gpu, "the shapes suite needs a GPU: a CPU would take hours over it");
                SHAPES.to_vec()
            }
            Self::Random { sample, seed } => {
                let room = if on_gpu { random::GPU } else { random::HOST };
                let (rng, mut seen) = (&mut fastrand::Rng::with_seed(seed), BTreeSet::new());
                while drawn.len() < sample as usize {
                    let line = random::problem(rng, room);
                    drawn.extend(seen.insert(line.clone()).then_some(line));
                }
                drawn.iter().map(String::as_str).collect()
            }
        };
        // A vendor's library takes only the form that the card has.
        let float8 = if target == "gfx942" { F8E4M3FNUZ } else { F8E4M3FN };
        Grid::points_of(&Vec::from_iter(
            lines.iter().map(|line| line.replace(F8E4M3FN.name(), float8.name())),
        ))
    }
}

#[test]
fn every_point_of_every_suite_can_be_planned() -> Result<()> {
    use crate::job::{Planner, Tuning};
    let random = Suite::Random { sample: 360, seed: 1 };
    let suites = [(Suite::Standard, false), (Suite::Standard, true), (Suite::Shapes, true)];
    for (suite, on_gpu) in suites.into_iter().chain([(random, false), (random, true)]) {
        for target in ["gfx942", "sm_90"] {
            let points = suite.points(target, on_gpu)?;
            assert!(points.len() >= ops::ALL.len());
            let planner = Planner::Limits(trihip::plan::Limits::for_target(target)?);
            for (case, job) in &points {
                let plan = job.plan_lending(&planner, &Tuning::default(), true);
                assert!(plan.as_ref().is_ok_and(|plan| !plan.is_empty()), "{case}: {plan:?}");
            }
        }
    }
    let with_peers = random
        .points("sm_90", true)?
        .iter()
        .filter(|point| point.1.work().operations > 0.0)
        .count();
    assert!(with_peers >= 300, "{with_peers}");
    Ok(())
}

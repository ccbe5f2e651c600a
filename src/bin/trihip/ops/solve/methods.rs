//! Each way to cut a large system into launches, with each kernel, whatever the planner would choose.

use anyhow::{Context as _, Result, ensure};
use trihip::plan::Plan;
use trihip::{DType, Triangle};

use super::cases::{job, left};
use super::job::{SolveJob, System};
use crate::job::{Coverage, Job, Loaded, Tuning};
use crate::suite::{Context, Level, Storage, Suite, at_least_one};

/// What may follow a forced kernel's name.
pub(super) const METHODS: [&str; 3] = ["whole", "128", "chained"];

pub(super) fn add(suite: &mut Suite, dtype: DType) {
    let (rows, columns) = (Storage::SKEWED, Storage::ALIGNED.by_columns(true));
    let (lower, upper) = (left(Triangle::lower()), left(Triangle::upper()));
    let inverts = |system| System { inverts: true, ..system };
    let apart = |job: SolveJob, storage: Storage| {
        let system = System { conj: [true; 2], ..job.system };
        SolveJob { b: Some(storage.place(job.x.layout.shape())), system, ..job }
    };
    let job = |system, storages, size| job(dtype, system, storages, size);
    // The types differ in few lines, so two of them stand for the rest in a quick check.
    let quick = if [DType::BF16, DType::F64].contains(&dtype) { Level::Quick } else { Level::Full };
    let unit = left(Triangle::lower().unit());
    for (level, name, job) in [
        (quick, "a few columns", apart(job(upper, [rows, rows], [2, 263, 5]), columns)),
        (quick, "a vector", apart(job(lower, [columns, rows], [1, 199, 1]), rows)),
        (quick, "inverse", job(inverts(upper), [rows, columns], [1, 261, 261])),
        (Level::Full, "one column", job(lower, [columns, rows], [1, 1100, 1])),
        (Level::Full, "many columns", job(unit, [columns, columns], [2, 515, 70])),
        (Level::Full, "inverses", job(inverts(lower), [columns, rows], [2, 530, 530])),
    ] {
        suite.add(level, format!("solve/{dtype}/every method, {name}"), move |context| {
            every_method(context, &job).with_context(|| format!("{job:?}"))
        });
    }

    let shared = |job: SolveJob| SolveJob { a: rows.place(&job.a.layout.shape()[1..]), ..job };
    // Each matrix of A serves three of B.
    let partly = SolveJob {
        a: rows.place(&[2, 1, 150, 150]),
        x: rows.place(&[2, 3, 150, 2]),
        ..job(lower, [rows, rows], [1; 3])
    };
    for (name, job, gathers) in [
        ("vectors", shared(apart(job(upper, [rows, rows], [7, 140, 1]), columns)), false),
        ("matrices", shared(apart(job(upper, [rows, rows], [5, 140, 3]), rows)), true),
        ("some matrices", partly, true),
    ] {
        suite.add(quick, format!("solve/{dtype}/one A for a batch of {name}"), move |context| {
            on_both_data(context, &job, |loaded| {
                for method in METHODS {
                    let plan = run(context, loaded, &Tuning::forcing(&format!("/{method}")))?.0;
                    ensure!(plan.to_string().contains("one wide system") == gathers, "{plan}");
                }
                Ok(())
            })
        });
    }
}

fn on_both_data(
    context: &Context,
    job: &SolveJob,
    check: impl Fn(&mut dyn Loaded) -> Result<()>,
) -> Result<()> {
    check(&mut *context.load(job)?)?;
    let exact = job.load_exact(&context.stream)?;
    exact.map_or(Ok(()), |mut loaded| check(&mut *loaded)).context("on exact data")
}

fn run(context: &Context, loaded: &mut dyn Loaded, tuning: &Tuning) -> Result<(Plan, u64)> {
    loaded.reset(&context.stream, Coverage::All)?;
    context.run(loaded, tuning).with_context(|| tuning.kernel.clone().unwrap_or_default())
}

fn every_method(context: &Context, job: &SolveJob) -> Result<()> {
    on_both_data(context, job, |loaded| {
        for name in at_least_one(loaded.kernels(&context.device)?)? {
            for method in METHODS {
                let chains = method == "chained";
                if chains && !name.contains("rows") {
                    continue;
                }
                let tuning = Tuning::forcing(&format!("{name}/{method}"));
                let (plan, digest) = run(context, loaded, &tuning)?;
                let launches = plan.launches().len();
                ensure!(plan.kernel() == name && (launches == 1) == (method == "whole"), "{plan}");
                if chains {
                    // One block then takes every ticket, and so must never have to wait.
                    let max_threads = Some(plan.block()[0].into());
                    let (plan, alone) = run(context, loaded, &Tuning { max_threads, ..tuning })?;
                    ensure!(plan.grid() == [1; 3] && plan.launches().len() == 2, "{plan}");
                    ensure!(alone == digest, "{name} gave other bits in one block");
                }
            }
        }
        Ok(())
    })
}

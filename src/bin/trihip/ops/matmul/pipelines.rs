//! Takes each tiled product twice round its buffers, on exact data.

use anyhow::{Context as _, Result, ensure};
use trihip::probe::{self, Pipeline};
use trihip::{DType, Triangle};

use super::cases::{ORDERS, Types, dense, label_with, least_level, operands};
use super::{MatmulJob, PRODUCT_TYPES};
use crate::job::{Coverage, Pattern, Tuning};
use crate::suite::{Context, Kernels, Level, Storage, Suite};

/// Shallower pipelines are taken to be this deep. Registers hold k-tiles too, which the variant table
/// does not count, and variants that have the same tile then share their operands and their verdict.
const LEAST_BUFFERS: usize = 3;
const LEAST_K_TILE_BYTES: usize = 128;

/// The feats that every tiled variant must be taken through.
const WENT_ROUND: [&str; 2] = ["went round, dense", "went round with triangles"];

#[derive(Clone, Copy)]
struct Case {
    types: Types,
    orders: [bool; 2],
    aligned: bool,
    triangles: bool,
}

fn cases() -> impl Iterator<Item = Case> {
    let kinds = [(true, false), (true, true), (false, false), (false, true)];
    let stored = PRODUCT_TYPES.iter().flat_map(|&types| ORDERS.map(|orders| (types, orders)));
    stored.flat_map(move |(types, orders)| {
        kinds.map(|(aligned, triangles)| Case { types, orders, aligned, triangles })
    })
}

pub fn add(suite: &mut Suite) {
    suite.add_coverage("every tiled variant went round its buffers", check_coverage);
    for case in cases() {
        let lines = if case.aligned { "aligned" } else { "unaligned" };
        let structure = if case.triangles { "triangles" } else { "dense" };
        let label = label_with(case.types, case.orders);
        let name = format!("{label}/round the buffers, {lines}, {structure}");
        suite.add(least_level(case.types, case.orders), name, move |context| case.check(context));
    }
    let narrow = PRODUCT_TYPES
        .iter()
        .filter(|types| !matches!(types, (DType::F16 | DType::BF16, DType::F32)));
    for (index, &types) in narrow.filter(|types| types.0.size() <= 2).enumerate() {
        for (turn, orders) in ORDERS.into_iter().enumerate() {
            let level = if turn == [0, 1, 3][index % 3] { Level::Quick } else { Level::Full };
            let name = format!("{}/staggered starts", label_with(types, orders));
            let job = staggered(types, orders, (index + turn) % 2 == 1);
            suite.add(level, name, move |context| context.check_both(&job, Kernels::EveryFolded));
        }
    }
}

/// Lines 512 bytes apart make neighbouring tiles start at different k and wrap round, past the
/// ragged end of k and then through a diagonal. The tiles are neighbours across C, or down it if `tall`.
fn staggered(types: Types, orders: [bool; 2], tall: bool) -> MatmulJob {
    let storage = Storage { line_multiple: 512 / types.0.size(), ..Storage::ALIGNED };
    let (k_tile, long, short) = (LEAST_K_TILE_BYTES / types.0.size(), 520, 21);
    let k = 4 * k_tile + 9;
    let (size, parts) = match tall {
        true => ([long, short, k], [None, Some(Triangle::lower().diagonal(-7).unit()), None]),
        false => ([short, long, k], [Some(Triangle::upper().diagonal(7).unit()), None, None]),
    };
    MatmulJob { parts, ..dense(types, operands(storage, orders, 1, size)) }
}

/// The names of the variants that each size of product suits.
fn variants(dtype: DType) -> Vec<(Pipeline, Vec<&'static str>)> {
    let mut variants = Vec::<(_, Vec<_>)>::new();
    for (name, own) in probe::pipelines(dtype) {
        let (buffers, k_tile_bytes) =
            (own.buffers.max(LEAST_BUFFERS), own.k_tile_bytes.max(LEAST_K_TILE_BYTES));
        let pipeline = Pipeline { buffers, k_tile_bytes, ..own };
        match variants.iter_mut().find(|known| known.0 == pipeline) {
            Some((_, names)) => names.push(name),
            None => variants.push((pipeline, vec![name])),
        }
    }
    variants
}

impl Case {
    /// One tile, so that every wave's sums are checked and a host emulates no more than it must. It
    /// takes twice its buffers in whole k-tiles, then one more, and then part of one.
    fn job(self, Pipeline { rows, columns, k_tile_bytes, buffers }: Pipeline) -> MatmulJob {
        let k_tile = k_tile_bytes / self.types.0.size();
        let mut size = [rows, columns, (2 * buffers + 1) * k_tile + k_tile / 2 + 1];
        let mut parts = [None; 3];
        if self.triangles {
            // One operand has no live element in an extra first k-tile, so that the loop starts at an
            // odd one. The other loses a corner of the last k-tiles. They take turns at each.
            size = [rows - 3, columns - 5, size[2] + k_tile];
            let [m, n, k] = size.map(|size| size as i64);
            let (skipped, corner) = (k_tile as i64 + 1, (3 * k_tile as i64 / 2).min(m.min(n) - 1));
            let [a, b] = match (self.orders[0] == self.orders[1]) == self.aligned {
                true => [skipped, corner - k].map(|diagonal| Triangle::upper().diagonal(diagonal)),
                false => {
                    [k - corner, -skipped].map(|diagonal| Triangle::lower().diagonal(diagonal))
                }
            };
            parts = [Some(a.unit()), Some(b), None];
        }
        let storage = if self.aligned { Storage::ALIGNED } else { Storage::SKEWED };
        let job = dense(self.types, operands(storage, self.orders, 1, size));
        MatmulJob { parts, pattern: Pattern::SmallIntegers, ..job }
    }

    fn check(self, context: &Context) -> Result<()> {
        let (present, mut ran) = (context.device.kernels(), 0);
        for (pipeline, mut names) in variants(self.types.0) {
            names.retain(|name| present.contains(name));
            if names.is_empty() {
                continue;
            }
            let job = self.job(pipeline);
            let mut loaded = context.load(&job)?;
            let able = loaded.kernels(&context.device)?;
            for name in names.into_iter().filter(|name| able.contains(name)) {
                let tuning = Tuning::forcing(name);
                context.run(&mut *loaded, &tuning).with_context(|| format!("{job:?}"))?;
                loaded.reset(&context.stream, Coverage::All)?;
                context.reached().insert((name, WENT_ROUND[usize::from(self.triangles)]));
                ran += 1;
            }
        }
        ensure!(ran > 0, "no tiled variant takes these operands");
        Ok(())
    }
}

fn check_coverage(context: &Context) -> Result<()> {
    let mut missed = context.device.kernels();
    let tiled: Vec<_> = PRODUCT_TYPES.iter().flat_map(|types| probe::pipelines(types.0)).collect();
    let went_round =
        |name| WENT_ROUND.iter().all(|&feat| context.reached().contains(&(name, feat)));
    missed.retain(|&name| tiled.iter().any(|variant| variant.0 == name) && !went_round(name));
    ensure!(
        missed.is_empty(),
        "no case took {missed:?} round their buffers, dense and with triangles"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use trihip::plan::Limits;

    use super::*;
    use crate::job::{Job, Planner};

    /// The coverage case says this of the device at hand. Here it is planned for those that are not.
    #[test]
    fn every_variant_in_the_table_gets_its_k_tiles_at_the_quick_level() -> Result<()> {
        let targets = [
            "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "sm_80",
            "sm_90",
        ];
        let limits = targets.map(|target| Limits::for_target(target).map(Planner::Limits));
        let planners = limits.into_iter().collect::<trihip::Result<Vec<_>>>()?;
        let (mut wanted, mut planned) = (HashSet::new(), HashSet::new());
        for case in cases().filter(|case| least_level(case.types, case.orders) == Level::Quick) {
            for (pipeline, names) in variants(case.types.0) {
                let job = case.job(pipeline);
                let MatmulJob { a, parts, .. } = &job;
                let &[_, m, k] = a.layout.shape() else { unreachable!() };
                // The k at which the tile has a live term.
                let live = (0..k).filter(|&k| {
                    (0..m).any(|row| parts[0].is_none_or(|part| part.reads(row, k)))
                        && (0..pipeline.columns - 5)
                            .any(|column| parts[1].is_none_or(|part| part.reads(k, column)))
                });
                let (live, k_tile) =
                    (live.collect::<Vec<_>>(), pipeline.k_tile_bytes / case.types.0.size());
                assert!(live.len() > (2 * pipeline.buffers + 1).max(7) * k_tile, "{job:?}");
                assert!(live.last() == Some(&(k - 1)) && k % 2 == 1, "{job:?}");
                for name in names {
                    let tuning = Tuning::forcing(name);
                    wanted.insert((name, case.triangles));
                    if planners.iter().any(|planner| job.plan(planner, &tuning).is_ok()) {
                        planned.insert((name, case.triangles));
                    }
                }
            }
        }
        let missed: Vec<_> = wanted.difference(&planned).collect();
        assert!(missed.is_empty() && !planned.is_empty(), "{missed:?}");
        Ok(())
    }
}

//! The range planner, with a real kernel and against the runtime's own answers.

use anyhow::{Context as _, Result, bail, ensure};
use trihip::Error;
use trihip::plan::{Axis, KernelLimits, Limits, Range, RangePlan, Violation, occupancy};
use trihip::probe::{self, Loaded};

use crate::suite::{Context, Level, RAN, Skipped, Suite, at_least_one, skip_if_out_of_memory};

pub fn add(suite: &mut Suite) {
    for (level, size) in [(Level::Quick, 65536), (Level::Large, 100_000_000)] {
        for (axis, size) in [("y", [1, size, 1]), ("z", [1, 1, size])] {
            suite.add(
                level,
                format!("launch/a range of {size:?}, long in {axis}"),
                move |context| {
                    let mut probes = probes(context)?;
                    if level == Level::Quick {
                        probes.truncate(1);
                    }
                    let limits = context.device.limits();
                    probes.iter().try_for_each(|probe| {
                        visit(probe, Range::new(size), size, limits).map(drop)
                    })
                },
            );
        }
    }
    suite.add(Level::Quick, "launch/register-heavy kernels get blocks that fit", heavy_kernels);
    suite.add(Level::Quick, "launch/the most blocks in a lowered grid, then one more", |context| {
        let mut limits = context.device.limits().clone();
        limits.max_grid = [9, 5, 3];
        most_blocks(context, &limits, &[Axis::X, Axis::Y, Axis::Z])
    });
    suite.add(Level::Full, "launch/the most blocks in y and z, then one more", |context| {
        most_blocks(context, &context.device.limits().clone(), &[Axis::Y, Axis::Z])
    });
    suite.add(Level::Large, "launch/the most blocks in x, then one more", |context| {
        most_blocks(context, &context.device.limits().clone(), &[Axis::X])
    });
    suite.add(Level::Full, "launch/the register rule is the driver's", register_rule);
    suite.add(Level::Quick, "launch/occupancy is the driver's", occupancy_rule);
}

fn probes(context: &Context) -> Result<Vec<Loaded>> {
    at_least_one(probe::loaded(&context.device).into_iter().filter(Loaded::is_probe).collect())
}

fn visit(probe: &Loaded, range: Range, size: [u64; 3], limits: &Limits) -> Result<RangePlan> {
    let plan = range.kernel(probe.limits).plan(limits)?;
    let visits = probe.count_visits(size, &plan)?;
    let (&outside, inside) = visits.split_last().context("no counts")?;
    let wrong = inside.iter().position(|&count| count != 1);
    ensure!(
        outside == 0 && wrong.is_none(),
        "{outside} visits outside, first wrong {wrong:?}:\n{plan}"
    );
    Ok(plan)
}

fn heavy_kernels(context: &Context) -> Result<()> {
    // So few blocks that the planner wants the largest block it can have.
    let mut limits = context.device.limits().clone();
    limits.max_grid = [2, 1, 1];
    for probe in probes(context)? {
        let (size, most) = ([2100, 1, 1], probe.limits.max_threads_per_block);
        let plan = visit(&probe, Range::new(size), size, &limits)?;
        ensure!(plan.block() == [most, 1, 1], "{} allows {most} threads:\n{plan}", probe.name());
        if most < 1024 {
            let insisted = Range::new(size).block([1024]).kernel(probe.limits).plan(&limits);
            ensure!(matches!(insisted, Err(Error::Launch { .. })), "{insisted:?}");
        }
        context.reached().insert((probe.name(), RAN));
    }
    Ok(())
}

fn most_blocks(context: &Context, limits: &Limits, axes: &[Axis]) -> Result<()> {
    let probe = probes(context)?.pop().context("no probe")?;
    for &axis in axes {
        let most = limits.max_grid[axis as usize];
        // As a range of as few dimensions as reach the axis, and of each number up to three.
        for rank in if most > 65535 { 1..=1 } else { axis as usize + 1..=3 } {
            let (mut size, mut block) = ([1; 3], [1; 3]);
            if most <= 65535 {
                size[..rank].fill(2);
                block[..rank].fill(2);
            }
            size[axis as usize] *= u64::from(most);
            let range =
                |size: [u64; 3]| Range::new(&size[..rank]).block(&block[..rank]).fold(false);
            let plan = visit(&probe, range(size), size, limits).map_err(skip_if_out_of_memory)?;
            ensure!(plan.grid()[axis as usize] == most, "{plan}");

            size[axis as usize] += 1;
            let refusal = range(size).plan(limits);
            let named = matches!(&refusal, Err(Error::Launch { violations, .. }) if matches!(
                violations[..],
                [Violation::GridDimension { axis: found, blocks, limit, .. }]
                    if (found, blocks, limit) == (axis, u64::from(most) + 1, most)
            ));
            ensure!(named, "one block more in {axis} gave {refusal:?}");
        }
    }
    Ok(())
}

fn require_nvidia(context: &Context) -> Result<()> {
    if !context.device.id().starts_with("cuda") {
        bail!(Skipped("only NVIDIA's driver works this out from a kernel's registers".into()));
    }
    Ok(())
}

fn register_rule(context: &Context) -> Result<()> {
    require_nvidia(context)?;
    let mut limited = 0;
    for probe in probes(context)? {
        let registers = probe.limits.registers_per_thread;
        let ours =
            context.device.limits().max_threads_for(&KernelLimits::new().registers(registers));
        let theirs = probe.limits.max_threads_per_block;
        ensure!(ours == theirs, "{registers} registers allow {theirs} threads, not {ours}");
        if ours < 1024 {
            let over = probe.count_visits_unchecked([1; 3], [1; 3], [ours + 1, 1, 1]);
            ensure!(over.is_err(), "{registers} registers ran with {} threads", ours + 1);
            limited += 1;
        }
    }
    ensure!(limited >= 3, "only {limited} probes are register-heavy");
    Ok(())
}

fn occupancy_rule(context: &Context) -> Result<()> {
    require_nvidia(context)?;
    let mut compared = 0;
    for kernel in probe::loaded(&context.device) {
        let (own, most) = (kernel.limits.shared_bytes, kernel.limits.max_threads_per_block);
        let sizes =
            if kernel.is_probe() { vec![0, 1, 6272, 6273, 20_000, 49_152] } else { vec![own] };
        for (threads, shared) in
            (1..=most).step_by(29).flat_map(|t| sizes.iter().map(move |&s| (t, s)))
        {
            let Ok(ours) =
                occupancy(context.device.limits(), &kernel.limits.shared(shared), [threads, 1, 1])
            else {
                continue;
            };
            let theirs = kernel.resident_blocks(threads, shared).context("no answer")??;
            let name = kernel.name();
            ensure!(
                ours.blocks_per_unit == theirs,
                "{name}, {threads} threads, {shared} bytes: {theirs} blocks, not {ours}"
            );
            compared += 1;
        }
    }
    ensure!(compared > 0, "no launch was compared with the driver's count");
    Ok(())
}

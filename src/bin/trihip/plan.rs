//! `trihip plan`.

use std::io::Write;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use trihip::plan::{KernelLimits, Limits, Plan, Range};

use crate::args::{self, Sizes, sizes};
use crate::job::Planner;
use crate::ops::Chosen;

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant)] // There is one, for the life of the program.
pub enum Command {
    #[command(flatten)]
    Operation(Chosen<Target>),
    /// Plan a launch of your own kernel over a range
    #[command(after_help = RANGE_EXAMPLES)]
    Range(RangeArgs),
}

const RANGE_EXAMPLES: &str = "\
Examples:
  trihip plan range --shape 1x1x100000000 --target gfx942
  trihip plan range --shape 1000000 --target sm_90 --block 1024 --registers 108
  trihip plan range --shape 1x65536 --target gfx1201 --block 1x1 --no-fold";

#[derive(Args)]
pub struct Target {
    /// An architecture, such as gfx942 or sm_90, in place of a device
    #[arg(long, conflicts_with_all = ["device", "tuning_file"])]
    target: Option<String>,
}

#[derive(Args)]
pub struct RangeArgs {
    /// The size of the range
    #[arg(long, value_name = "X[xY[xZ]]", value_parser = sizes::<1, 3>)]
    shape: Sizes,
    /// An architecture, such as gfx942 or sm_90, in place of a device
    #[arg(long, conflicts_with = "device")]
    target: Option<String>,
    /// A device to take the limits from [default: the best]
    #[arg(long)]
    device: Option<String>,
    /// Insist on this block
    #[arg(long, value_name = "X[xY[xZ]]", value_parser = sizes::<1, 3>)]
    block: Option<Sizes>,
    /// The kernel's registers per thread
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    registers: u32,
    /// The kernel's shared memory per block
    #[arg(long, value_name = "N", default_value_t = 0)]
    shared_bytes: u32,
    /// Lower the limit on blocks x threads
    #[arg(long, value_name = "N")]
    max_threads: Option<u64>,
    /// Give each thread at most one index, or refuse
    #[arg(long)]
    no_fold: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn plan(command: Command, out: &mut impl Write) -> Result<()> {
    let (job, common, Target { target }) = match command {
        Command::Operation(operation) => operation.into_parts()?,
        Command::Range(range) => return plan_range(range, out),
    };
    let planner = match target {
        Some(target) => Planner::Limits(Limits::for_target(&target)?),
        None => Planner::Device(args::device(common.device.as_deref())?),
    };
    let plan = job.plan_lending(&planner, &common.tuning(), !common.no_workspace)?;
    if common.json {
        writeln!(out, "{}", to_json(&plan))?
    } else {
        writeln!(out, "{plan}")?
    }
    Ok(())
}

pub fn to_json(plan: &Plan) -> Value {
    let mut object = json!({
        "kernel": plan.kernel(),
        "grid": plan.grid(),
        "block": plan.block(),
        "elements_per_thread": plan.elements_per_thread(),
        "fold": plan.fold(),
        "workspace_bytes": plan.workspace_bytes(),
    });
    if let launches @ [_, _, ..] = plan.launches() {
        object["launches"] = launches.iter().map(to_json).collect();
    }
    if let Some(share) = plan.work_share() {
        object["work_share"] = share.into();
    }
    object
}

fn plan_range(args: RangeArgs, out: &mut impl Write) -> Result<()> {
    let mut limits = match args.target {
        Some(target) => Limits::for_target(&target)?,
        None => args::device(args.device.as_deref())?.limits().clone(),
    };
    let lowered = args.max_threads.and_then(|most| most.try_into().ok()).unwrap_or(u32::MAX);
    limits.max_threads_per_launch = limits.max_threads_per_launch.min(lowered);
    let kernel = KernelLimits::new().registers(args.registers).shared(args.shared_bytes);
    let mut range = Range::new(args.shape.0).kernel(kernel).fold(!args.no_fold);
    if let Some(Sizes(block)) = args.block {
        range = range.block(block);
    }
    let plan = range.plan(&limits)?;
    if args.json {
        let (grid, block, items) = (plan.grid(), plan.block(), plan.items_per_thread());
        writeln!(out, "{}", json!({ "grid": grid, "block": block, "items_per_thread": items }))?;
    } else {
        writeln!(out, "{plan}")?;
    }
    Ok(())
}

//! `trihip info`.

use std::io::Write;

use anyhow::Result;
use indicatif::HumanBytes;
use trihip::Device;
use trihip::plan::KernelLimits;

pub fn info(out: &mut impl Write) -> Result<()> {
    let mut targets = Device::built_targets();
    targets.extend(cfg!(feature = "host").then_some("host"));
    writeln!(out, "trihip {}", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, "built for: {}", targets.join(", "))?;

    // Opening a backend's first device, when it has none, says what is missing.
    let mut ids = Device::ids()?;
    let absent = ["rocm:0", "cuda:0"].map(String::from).into_iter().filter(|id| !ids.contains(id));
    ids.extend(absent.collect::<Vec<_>>());
    for id in ids {
        match Device::open(&id) {
            Ok(device) => describe(&device, out)?,
            Err(error) => writeln!(out, "\n{error}")?,
        }
    }
    Ok(())
}

fn describe(device: &Device, out: &mut impl Write) -> Result<()> {
    let (limits, any_kernel) = (device.limits(), KernelLimits::new());
    writeln!(out, "\n{device}: {} ({})", device.name(), limits.target())?;
    if let Some(bytes) = device.memory() {
        writeln!(out, "  memory              {}", HumanBytes(bytes))?;
    }
    writeln!(out, "  compute units       {} on {} die(s)", limits.units, limits.dies)?;
    writeln!(out, "  threads per launch  {}", limits.max_threads_per_launch)?;
    writeln!(out, "  grid                {:?}", limits.max_grid)?;
    writeln!(
        out,
        "  block               {:?}, {} in all",
        limits.max_block, limits.max_threads_per_block
    )?;
    let waves = limits.max_waves_per_block(&any_kernel);
    writeln!(out, "  waves per block     {waves} of {} threads", limits.wave_size)?;
    writeln!(out, "  registers           {} per block", limits.registers_per_unit)?;
    writeln!(out, "  shared memory       {} bytes per block", limits.max_shared_bytes_per_block)?;
    writeln!(out, "  kernel variants     {}", device.kernels().len())?;
    Ok(())
}

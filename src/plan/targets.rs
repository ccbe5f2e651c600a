//! The built-in limits. docs/launch-limits.md gives their sources.

use super::Limits;
use crate::types::error::{Error, Result};
use crate::types::family::{AMD_TARGETS, Family, compute_capability};

const KIB: u32 = 1024;

impl Limits {
    /// The limits of an architecture: a supported `gfx` name, `sm_80` or newer, or `host`.
    /// [`units`](Self::units) is that of its largest card.
    pub fn for_target(target: &str) -> Result<Self> {
        let family = Family::of(target).ok_or_else(|| {
            let rule = format!(
                "the known targets are {}, their siblings, sm_80 and newer, and host",
                AMD_TARGETS.join(", ")
            );
            Error::argument("the target", target, rule)
        })?;
        let cdna = Self {
            target: target.to_owned(),
            family,
            max_threads_per_launch: u32::MAX,
            max_grid: [i32::MAX as u32, 65535, 65535],
            max_block: [1024; 3],
            max_threads_per_block: 1024,
            max_shared_bytes_per_block: 64 * KIB,
            wave_size: 64,
            max_registers_per_thread: 512,
            register_granule: 8,
            registers_per_unit: 4 * 512 * 64,
            simds_per_unit: 4,
            max_waves_per_unit: 32,
            max_blocks_per_unit: 16,
            shared_bytes_per_unit: 64 * KIB,
            reserved_shared_bytes: 0,
            shared_granule: 512,
            units: 110,
            dies: 1,
        };
        Ok(match family {
            Family::Gcn5 | Family::Cdna1 => Self {
                max_registers_per_thread: 256,
                register_granule: 4,
                registers_per_unit: 4 * 256 * 64,
                max_waves_per_unit: 40,
                units: if family == Family::Gcn5 { 64 } else { 120 },
                ..cdna
            },
            Family::Cdna2 => cdna,
            Family::Cdna3 => Self { units: 304, dies: 8, ..cdna },
            Family::Cdna4 => Self {
                max_shared_bytes_per_block: 160 * KIB,
                shared_bytes_per_unit: 160 * KIB,
                shared_granule: 1280,
                units: 256,
                dies: 8,
                ..cdna
            },
            Family::Rdna2 | Family::Rdna3 | Family::Rdna4 => rdna(cdna),
            Family::Ampere | Family::Hopper => nvidia(cdna),
            // The tighter of ROCm's and CUDA's, but with room for every AMD kernel's shared memory.
            Family::Host => Self {
                max_block: [1024, 1024, 64],
                max_shared_bytes_per_block: 160 * KIB,
                shared_bytes_per_unit: 160 * KIB,
                units: 1,
                ..cdna
            },
        })
    }

    /// The last-level cache of the architecture's largest card, if its kernels can bypass that.
    pub(super) fn cache_bytes(&self) -> Option<u32> {
        let mebibytes = match self.family {
            Family::Gcn5 => 4,
            Family::Cdna1 | Family::Cdna2 => 8,
            Family::Cdna3 | Family::Cdna4 => 256,
            Family::Rdna2 | Family::Rdna3 | Family::Rdna4 => match self.target.as_str() {
                "gfx1030" => 128,
                "gfx1031" | "gfx1100" => 96,
                "gfx1101" | "gfx1201" => 64,
                "gfx1032" | "gfx1102" | "gfx1151" | "gfx1200" => 32,
                "gfx1034" => 16,
                // The other integrated GPUs have no Infinity Cache.
                _ => 2,
            },
            Family::Ampere | Family::Hopper | Family::Host => return None,
        };
        Some(mebibytes * KIB * KIB)
    }
}

fn rdna(base: Limits) -> Limits {
    let name = base.target.as_str();
    let large = base.family == Family::Rdna4 || ["gfx1100", "gfx1101", "gfx1151"].contains(&name);
    let units = match name {
        "gfx1030" => 40,
        "gfx1100" => 48,
        "gfx1101" => 30,
        "gfx1201" => 32,
        "gfx1031" | "gfx1151" => 20,
        _ => 16,
    };
    Limits {
        wave_size: 32,
        max_registers_per_thread: 256,
        register_granule: if large { 24 } else { 16 },
        registers_per_unit: 4 * 32 * if large { 1536 } else { 1024 },
        max_waves_per_unit: 64,
        max_blocks_per_unit: 32,
        shared_bytes_per_unit: 128 * KIB,
        units,
        ..base
    }
}

fn nvidia(base: Limits) -> Limits {
    let (waves, blocks, shared_kib, units) = match compute_capability(&base.target) {
        Some(80) => (64, 32, 164, 108),
        Some(87) => (48, 16, 164, 16),
        Some(89) => (48, 24, 100, 142),
        Some(90) => (64, 32, 228, 132),
        // sm_86, which has the least of each. A live device reports its own.
        _ => (48, 16, 100, 84),
    };
    Limits {
        max_block: [1024, 1024, 64],
        max_shared_bytes_per_block: (shared_kib - 1) * KIB,
        wave_size: 32,
        max_registers_per_thread: 255,
        registers_per_unit: 65536,
        max_waves_per_unit: waves,
        max_blocks_per_unit: blocks,
        shared_bytes_per_unit: shared_kib * KIB,
        reserved_shared_bytes: KIB,
        shared_granule: 128,
        units,
        ..base
    }
}

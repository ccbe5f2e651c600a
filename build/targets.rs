//! Chooses the architectures to build: those in GPU_TARGETS, else the local cards, else all.

use std::path::Path;
use std::process::Command;

use crate::types::family::{AMD_TARGETS, Family, NVIDIA_TARGETS};

#[derive(Clone, Copy, PartialEq)]
pub enum Vendor {
    Amd,
    Nvidia,
}

pub struct Targets {
    pub names: Vec<String>,
    /// Named or present, so a compiler that does not know one is an error.
    pub required: bool,
}

pub fn choose(vendor: Vendor) -> crate::Result<Targets> {
    let ours = |name: &String| {
        Family::of(name).is_some_and(|family| family.is_nvidia() == (vendor == Vendor::Nvidia))
    };
    let mut names: Vec<_> = named()?.into_iter().filter(ours).collect();
    if names.is_empty() {
        let cards = match vendor {
            Vendor::Amd => crate::rocm::cards(Path::new(crate::rocm::NODES), crate::setting)?,
            Vendor::Nvidia => nvidia_cards(),
        };
        names = cards.into_iter().filter(ours).collect();
    }
    if names.is_empty() {
        let all = if vendor == Vendor::Amd { AMD_TARGETS } else { NVIDIA_TARGETS };
        return Ok(Targets { names: all.iter().map(|&n| n.into()).collect(), required: false });
    }
    names.sort();
    names.dedup();
    Ok(Targets { names, required: true })
}

fn named() -> crate::Result<Vec<String>> {
    let list = crate::setting("GPU_TARGETS").unwrap_or_default();
    let words = list.split([',', ';', ' ']).filter(|word| !word.is_empty());
    words
        .map(|word| {
            // The code objects run with xnack and sramecc on or off.
            let name = word.split(':').next().unwrap_or(word);
            let name = if name == "sm_90a" { "sm_90" } else { name };
            match Family::of(name) {
                None | Some(Family::Host) => Err(format!(
                    "GPU_TARGETS names `{word}`, which trihip does not support: use {}, their \
                     gfx103x, gfx11xx and gfx120x siblings, or sm_80 and newer",
                    AMD_TARGETS.join(", ")
                )
                .into()),
                Some(_) => Ok(name.to_owned()),
            }
        })
        .collect()
}

fn nvidia_cards() -> Vec<String> {
    let query = ["--query-gpu=compute_cap", "--format=csv,noheader"];
    let listing = Command::new("nvidia-smi").args(query).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    let lines = String::from_utf8_lossy(&listing);
    lines.lines().map(|line| format!("sm_{}", line.trim().replace('.', ""))).collect()
}

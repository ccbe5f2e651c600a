//! Options and values that several commands or operations take.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use trihip::{DType, Device, Layout, Rest, Triangle};

use crate::job::{Placement, Tuning};

#[derive(Args)]
pub struct Common {
    /// rocm:N, cuda:N, host, or host:gfx942 for an AMD card's plan on the CPU [default: the best]
    #[arg(long)]
    pub device: Option<String>,
    /// Plan with a file that `trihip tune` saved for this card
    #[arg(long = "tuning", value_name = "FILE")]
    pub tuning_file: Option<PathBuf>,
    /// Lower the limit on blocks x threads, to force a fold
    #[arg(long, value_name = "N")]
    max_threads: Option<u64>,
    /// Force a kernel variant; a wrong name lists the right ones
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Withhold the workspace that the plan asks for
    #[arg(long)]
    pub no_workspace: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Common {
    pub fn tuning(&self) -> Tuning {
        Tuning { max_threads: self.max_threads, kernel: self.kernel.clone() }
    }
}

pub fn device(id: Option<&str>) -> trihip::Result<Device> {
    id.map_or_else(Device::best, Device::open)
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Order {
    #[default]
    Row,
    Column,
}

#[derive(Clone)]
pub struct Sizes(pub Vec<u64>);

pub fn sizes<const LEAST: usize, const MOST: usize>(text: &str) -> Result<Sizes> {
    let Ok(sizes) = text.split('x').map(str::parse).collect::<Result<Vec<_>, _>>() else {
        bail!("write whole numbers below 2^64 joined by x, such as 64x128");
    };
    match sizes.len() {
        count if count < LEAST => bail!("it needs at least {LEAST} sizes, and has {count}"),
        count if count > MOST => bail!("it takes at most {MOST} sizes, and has {count}"),
        _ => Ok(Sizes(sizes)),
    }
}

pub fn dtype() -> impl TypedValueParser<Value = DType> {
    let named =
        |name: String| DType::ALL.iter().copied().find(|d| d.name() == name).ok_or("no such type");
    PossibleValuesParser::new(DType::ALL.iter().map(|dtype| dtype.name())).try_map(named)
}

pub fn triangle(text: &str) -> Result<Triangle> {
    let (text, unit) = text.strip_suffix(":unit").map_or((text, false), |rest| (rest, true));
    let (side, diagonal) = text.split_once(':').unwrap_or((text, "0"));
    let part = match (side, diagonal.parse()) {
        ("lower", Ok(k)) => Triangle::lower().diagonal(k),
        ("upper", Ok(k)) => Triangle::upper().diagonal(k),
        _ => bail!("write lower or upper, as in lower, upper:1, lower:unit or lower:-1:unit"),
    };
    Ok(if unit { part.unit() } else { part })
}

impl Order {
    pub fn place(self, shape: &[u64]) -> Result<Placement> {
        let shape = shape.iter().map(|&size| size.try_into()).collect::<Result<Vec<usize>, _>>()?;
        Ok(Placement::tight(match self {
            Self::Row => Layout::row_major(shape)?,
            Self::Column => Layout::column_major(shape)?,
        }))
    }
}

pub const REST: &str = "keep|mirror|hermitian|VALUE";

/// A fill value stays text until its type is known.
pub fn rest(text: String) -> Rest<String> {
    match text.as_str() {
        "keep" => Rest::Keep,
        "mirror" => Rest::Mirror,
        "hermitian" => Rest::Hermitian,
        _ => Rest::Fill(text),
    }
}

//! Values that several operations' options take.

use anyhow::{Result, bail};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use trihip::{DType, Layout, Rest, Triangle};

use crate::job::Placement;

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

//! A tuning as it is saved. docs/tuning.md gives the format. A new key needs a default, and any other
//! change a new `FORMAT`.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::Hasher;
use std::io::Read;
use std::path::Path;

use fnv::FnvHasher;
use serde::{Deserialize, Serialize};

use super::REMEDY;
use crate::types::error::TuningFault;

const FORMAT: u64 = 1;
/// Some hundred times the size of a real one.
const MOST_BYTES: u64 = 8 << 20;
/// It keeps every estimate finite.
pub const MOST_FACTOR: f32 = 1e9;

pub(crate) type Refusal = (TuningFault, String);

/// For each variant, the factor of each term. A variant's name starts with its operation, and the
/// terms are named, so other operations need no other format.
pub(crate) type Variants = BTreeMap<String, BTreeMap<String, f32>>;

#[derive(Serialize, Deserialize)]
pub(crate) struct File {
    format: u64,
    pub trihip: String,
    pub build: String,
    pub card: Card,
    pub variants: Variants,
    checksum: String,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Card {
    pub name: String,
    pub target: String,
    pub units: u32,
}

fn damaged(cause: impl fmt::Display) -> Refusal {
    (TuningFault::Damaged, format!("it is damaged, or not a tuning file ({cause}): {REMEDY}"))
}

impl File {
    #[cfg(feature = "cli")]
    pub(super) fn new(build: String, card: Card, variants: Variants) -> Self {
        let trihip = env!("CARGO_PKG_VERSION").to_owned();
        let file = Self { format: FORMAT, trihip, build, card, variants, checksum: String::new() };
        Self { checksum: file.sum(), ..file }
    }

    pub(super) fn read(path: &Path) -> Result<Self, Refusal> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| (TuningFault::Unreadable(error.kind()), error.to_string()))?;
        if bytes.len() as u64 > MOST_BYTES {
            return Err(damaged(format_args!("it has over {MOST_BYTES} bytes")));
        }
        Self::parse(&encoding_rs::UTF_8.decode(&bytes).0)
    }

    pub(crate) fn parse(text: &str) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        #[serde(expecting = "a JSON object")]
        struct Version {
            format: std::num::NonZeroU64,
        }
        let Version { format } = serde_json::from_str(text).map_err(damaged)?;
        if format.get() > FORMAT {
            let reason = format!(
                "its format is {format}, and this trihip reads {FORMAT}: upgrade trihip, or {REMEDY}"
            );
            return Err((TuningFault::NewerFormat, reason));
        }
        let file: Self = serde_json::from_str(text).map_err(damaged)?;
        for (variant, factors) in &file.variants {
            let wrong = factors.iter().find(|(_, factor)| !(0.0..=MOST_FACTOR).contains(*factor));
            if let Some((term, factor)) = wrong {
                return Err(damaged(format_args!(
                    "{term:?} of {variant:?} is {factor}, but a factor must be from 0 to \
                     {MOST_FACTOR:e}"
                )));
            }
        }
        if file.checksum != file.sum() {
            return Err(damaged("its values do not match its checksum"));
        }
        Ok(file)
    }

    /// Of the values, so that spacing, the order of keys and the spelling of numbers do not matter.
    fn sum(&self) -> String {
        let mut hasher = FnvHasher::default();
        let mut add = |text: &str, number: u32| {
            hasher.write(text.as_bytes());
            hasher.write(&[0]);
            hasher.write(&number.to_le_bytes());
        };
        add(&self.trihip, 0);
        add(&self.build, 0);
        add(&self.card.name, 0);
        add(&self.card.target, self.card.units);
        for (variant, factors) in &self.variants {
            add(variant, factors.len() as u32);
            factors.iter().for_each(|(term, factor)| add(term, factor.to_bits()));
        }
        format!("{:016x}", hasher.finish())
    }
}

/// A file's text must not steer the terminal.
impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ({}, {} units)", self.name, self.target.escape_debug(), self.units)
    }
}

#[test]
fn the_sample_of_format_1_reads_as_it_was_saved() {
    let file = File::parse(include_str!("../../tests/data/tuning-format-1.json")).unwrap();
    assert_eq!((file.card.target.as_str(), file.card.units), ("sm_90", 132));
    assert_eq!(file.variants["matmul_complex128_direct"]["start"], 0.9342);
}

//! A sweep as it is saved. docs/sweeps.md gives the format. Saved sweeps must go on opening, so a
//! new field needs a default, and any other change a new `FORMAT` with a migration.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Sweep {
    pub format: u64,
    pub trihip: String,
    pub unix_time: u64,
    pub machine: Machine,
    /// More than `points` has, if it was interrupted.
    pub planned_points: usize,
    pub points: Vec<Point>,
}

#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub device: String,
    pub card: String,
    pub target: String,
    pub driver: String,
    pub blas: Option<String>,
    pub copy_bytes_per_second: f64,
    pub fill_bytes_per_second: f64,
}

/// An operation, with its type and those of `trihip run`'s options that are not at their defaults.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Case {
    pub operation: String,
    pub options: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Point {
    #[serde(flatten)]
    pub case: Case,
    /// Why it could not be planned or loaded.
    pub error: Option<String>,
    /// Why it was left out: the device has no room for it.
    pub skipped: Option<String>,
    /// The least that must be moved.
    pub bytes: f64,
    /// Multiplications and additions, counted as if dense.
    pub operations: f64,
    pub floor_seconds: f64,
    pub runs: Vec<Run>,
    /// The vendor's fastest routine.
    pub peer: Option<Peer>,
    /// Those that were slower, or failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_peers: Vec<Peer>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Run {
    pub kernel: String,
    /// Whether the kernel is the planner's choice.
    pub planned: bool,
    /// How many times fewer threads it was allowed than it wanted.
    pub fold: u64,
    /// The size of the workspace that it was given, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace_bytes: Option<usize>,
    pub checked: u64,
    /// The elements checked on exact data, if its own data are not exact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked_exact: Option<u64>,
    /// Of floating-point sums on random data, in the reference's unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worst_error: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rms_error: Option<f64>,
    pub seconds: Option<f64>,
    pub error: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Peer {
    pub routine: String,
    /// `false` if it stands in for what BLAS lacks, and gives another result. Older sweeps do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub equivalent: Option<bool>,
    pub seconds: Option<f64>,
    pub error: Option<String>,
}

impl Sweep {
    pub fn new(machine: Machine, unix_time: u64, planned_points: usize) -> Self {
        let trihip = env!("CARGO_PKG_VERSION").to_owned();
        Self { format: FORMAT, trihip, unix_time, machine, planned_points, points: Vec::new() }
    }

    pub fn load(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(expecting = "a JSON object")]
        struct Version {
            format: u64,
        }
        let read = || -> Result<Self> {
            let bytes = std::fs::read(path)?;
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            let Version { format } = serde_json::from_str(&text)?;
            ensure!(format == FORMAT, "its format is {format}, and this trihip reads {FORMAT}");
            Ok(serde_json::from_str(&text)?)
        };
        read().with_context(|| format!("cannot read {} as a saved sweep", path.display()))
    }
}

impl Point {
    /// The planner's choice, unfolded, if it was run; else the first that was.
    pub fn main_run(&self) -> Option<&Run> {
        self.runs.iter().find(|run| run.planned && run.fold == 1).or(self.runs.first())
    }

    pub fn seconds(&self) -> Option<f64> {
        self.main_run()?.seconds
    }

    pub fn peer_seconds(&self) -> Option<f64> {
        self.peer.as_ref()?.seconds
    }

    /// Above 1 if we are the faster.
    pub fn over_peer(&self) -> Option<f64> {
        Some(self.peer_seconds()? / self.seconds()?)
    }

    /// The fastest kernel at the main run's fold, if more than one was timed.
    pub fn best(&self) -> Option<(&Run, f64)> {
        let fold = self.main_run()?.fold;
        let rivals = self.runs.iter().filter(|run| run.fold == fold);
        let timed: Vec<_> = rivals.filter_map(|run| Some((run, run.seconds?))).collect();
        timed.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| timed.len() > 1)
    }

    /// The unit of the rate that suits it, and its work in that unit's seconds.
    pub fn work(&self) -> (&'static str, f64) {
        if self.operations > 0.0 {
            ("TFLOP/s", self.operations / 1e12)
        } else {
            ("GB/s", self.bytes / 1e9)
        }
    }

    pub fn failed(&self) -> bool {
        self.error.is_some() || self.runs.iter().any(|run| run.error.is_some())
    }
}

/// Its routine, with a star if that only stands in.
impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.routine, if self.equivalent == Some(false) { "*" } else { "" })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const BARE: [&str; 2] = ["dtype", "shape"];
        f.write_str(&self.operation)?;
        BARE.iter()
            .filter_map(|&key| self.options.get(key))
            .try_for_each(|value| write!(f, " {value}"))?;
        let mut named = self.options.iter().filter(|(key, _)| !BARE.contains(&key.as_str()));
        named.try_for_each(|(key, value)| match value.as_str() {
            "yes" => write!(f, " {key}"),
            _ => write!(f, " {key}={value}"),
        })
    }
}

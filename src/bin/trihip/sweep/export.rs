//! Writes a sweep's three files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::plot;
use super::record::{Point, Run, Sweep};

/// Each file is replaced in one step, so that an interruption leaves the last whole one.
pub fn save(sweep: &Sweep, name: &Path) -> Result<()> {
    let with = |suffix: &str| PathBuf::from([name.as_os_str(), suffix.as_ref()].join("".as_ref()));
    let json = serde_json::to_vec_pretty(sweep)?;
    for (suffix, bytes) in
        [(".json", json), (".csv", csv(sweep)?), (".svg", plot::svg(sweep)?.into())]
    {
        let (path, partial) = (with(suffix), with(".partial"));
        std::fs::write(&partial, bytes)
            .and_then(|()| std::fs::rename(&partial, &path))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// A spreadsheet would take it for a formula otherwise.
fn as_text(cell: &str) -> String {
    let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
    let quoted = !is_number && cell.trim_start().starts_with(['=', '+', '-', '@']);
    if quoted { format!("'{cell}") } else { cell.to_owned() }
}

const COLUMNS: [&str; 16] = [
    "kernel",
    "planned",
    "fold",
    "seconds",
    "checked",
    "bytes",
    "operations",
    "floor_seconds",
    "peer",
    "peer_seconds",
    "error",
    "skipped",
    "checked_exact",
    "worst_error",
    "rms_error",
    "workspace_bytes",
];

fn cells(point: &Point, run: Option<&Run>) -> [String; 16] {
    fn cell(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    [
        cell(run.map(|run| &run.kernel)),
        cell(run.map(|run| run.planned)),
        cell(run.map(|run| run.fold)),
        cell(run.and_then(|run| run.seconds)),
        cell(run.map(|run| run.checked)),
        cell(run.map(|_| point.bytes)),
        cell(run.map(|_| point.operations)),
        cell(run.map(|_| point.floor_seconds)),
        cell(point.peer.as_ref().map(|peer| &peer.routine)),
        cell(point.peer_seconds()),
        cell(run.and_then(|run| run.error.as_ref()).or(point.error.as_ref())),
        cell(point.skipped.as_ref()),
        cell(run.and_then(|run| run.checked_exact)),
        cell(run.and_then(|run| run.worst_error)),
        cell(run.and_then(|run| run.rms_error)),
        cell(run.and_then(|run| run.workspace_bytes)),
    ]
}

/// One row for each run, and one for a point that had none.
fn csv(sweep: &Sweep) -> Result<Vec<u8>> {
    let mut options = BTreeSet::new();
    options.extend(sweep.points.iter().flat_map(|point| point.case.options.keys()));
    let mut writer = csv::Writer::from_writer(Vec::new());
    let names = options.iter().map(|name| name.as_str());
    writer.write_record(["operation"].into_iter().chain(names).chain(COLUMNS).map(as_text))?;
    for point in &sweep.points {
        for index in 0..point.runs.len().max(1) {
            let values = options
                .iter()
                .map(|&name| point.case.options.get(name).cloned().unwrap_or_default());
            let row = [point.case.operation.clone()]
                .into_iter()
                .chain(values)
                .chain(cells(point, point.runs.get(index)));
            writer.write_record(row.map(|cell| as_text(&cell)))?;
        }
    }
    Ok(writer.into_inner()?)
}

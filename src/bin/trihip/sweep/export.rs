//! Writes a sweep's three files.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::plot;
use super::record::{Point, Run, Sweep};
use super::table::plain;

const SUFFIXES: [&str; 3] = [".json", ".csv", ".svg"];

fn with(name: &Path, suffix: &str) -> PathBuf {
    [name.as_os_str(), suffix.as_ref()].join("".as_ref()).into()
}

/// Moves any files of this name to the first of `NAME.1`, `NAME.2` and so on that has none.
pub fn keep_older(name: &Path, out: &mut impl Write) -> Result<()> {
    let older = SUFFIXES.into_iter().filter(|suffix| with(name, suffix).is_file());
    let is_free =
        |name: &PathBuf| SUFFIXES.iter().all(|it| with(name, it).symlink_metadata().is_err());
    let mut names = (1..u32::MAX).map(|number| with(name, &format!(".{number}")));
    let free = names.find(is_free).context("every name is taken")?;
    for (from, to) in older.map(|suffix| (with(name, suffix), with(&free, suffix))) {
        let [old, new] = [&from, &to].map(|path| path.display());
        std::fs::rename(&from, &to).with_context(|| format!("cannot move {old} to {new}"))?;
        writeln!(out, "the older {old} is kept as {new}")?;
    }
    Ok(())
}

/// Each file is replaced in one step, so that an interruption leaves the last whole one.
pub fn save(sweep: &Sweep, name: &Path) -> Result<()> {
    let contents = [serde_json::to_vec_pretty(sweep)?, csv(sweep)?, plot::svg(sweep)?.into()];
    for (suffix, bytes) in SUFFIXES.into_iter().zip(contents) {
        let (path, partial) = (with(name, suffix), with(name, ".partial"));
        std::fs::write(&partial, bytes)
            .and_then(|()| std::fs::rename(&partial, &path))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Puts `'` before what a spreadsheet would take for a formula. In many countries it splits cells at
/// semicolons, even inside our quotes, so the text after each of those is a cell too.
fn as_text(cell: &str) -> String {
    let escaped = |piece: &str| {
        let is_number = piece.parse::<f64>().is_ok_and(f64::is_finite);
        let start = piece.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{piece}", if is_formula && !is_number { "'" } else { "" })
    };
    plain(cell).split(';').map(escaped).collect::<Vec<_>>().join(";")
}

const COLUMNS: [&str; 17] = [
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
    "peer_equivalent",
];

fn cells(point: &Point, run: Option<&Run>) -> [String; 17] {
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
        cell(point.peer.as_ref().and_then(|peer| peer.equivalent)),
    ]
}

/// One row for each run, and one for a point that had none.
fn csv(sweep: &Sweep) -> Result<Vec<u8>> {
    let mut options = BTreeSet::new();
    options.extend(sweep.points.iter().flat_map(|point| point.case.options.keys()));
    // The writer quotes any cell that has the character for comments.
    let mut writer = csv::WriterBuilder::new().comment(Some(b';')).from_writer(Vec::new());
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

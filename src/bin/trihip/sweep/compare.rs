//! `trihip sweep compare`.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result, ensure};

use super::record::{Case, Point, Sweep};
use super::table::{describe, plain, spread};

fn by_case(sweep: &Sweep) -> BTreeMap<&Case, &Point> {
    let mut points = BTreeMap::new();
    points.extend(sweep.points.iter().map(|point| (&point.case, point)));
    points
}

/// Points became slower than `--threshold` allows. The program then has an exit status of its own.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Regression(String);

pub fn percent(text: &str) -> Result<f64> {
    let value = text.trim_end_matches('%').parse().ok().filter(|it| (0.0..f64::MAX).contains(it));
    value.context("write a percentage that is not negative, such as 5")
}

/// `threshold` is the percentage by which a time may grow.
pub fn compare(
    [before, after]: [&Sweep; 2],
    threshold: Option<f64>,
    out: &mut impl Write,
) -> Result<()> {
    let (old, new) = (by_case(before), by_case(after));
    let shared = old.keys().filter(|case| new.contains_key(*case)).count();
    ensure!(shared > 0, "the sweeps have no point in common");

    writeln!(out, "before: {}\nafter:  {}\n", describe(before), describe(after))?;
    writeln!(out, "{:>10} {:>10} {:>8}  point", "before ms", "after ms", "speedup")?;
    let (mut speedups, mut regressions) = (Vec::new(), 0);
    for point in &before.points {
        let Some(later) = new.get(&point.case) else { continue };
        let speedup = point.seconds().zip(later.seconds()).map(|(then, now)| then / now);
        speedups.extend(speedup);
        let [then, now] = [point, later].map(|point| {
            point.seconds().map_or("no time".to_owned(), |s| format!("{:.4}", s * 1e3))
        });
        let speedup = speedup.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
        let regressed = threshold.zip(point.seconds()).is_some_and(|(percent, then)| {
            later.seconds().is_none_or(|now| now > then * (1.0 + percent / 100.0))
        });
        regressions += usize::from(regressed);
        let mark = if regressed { "REGRESSED: " } else { "" };
        writeln!(out, "{then:>10} {now:>10} {speedup:>8}  {mark}{}", plain(&point.case))?;
    }
    let (only_old, only_new) = (old.len() - shared, new.len() - shared);
    writeln!(out, "\n{shared} points in both, {only_old} only before, {only_new} only after")?;
    if let Some([worst, median, best]) = spread(speedups.into_iter()) {
        writeln!(out, "speedup: {median:.2} at the median, from {worst:.2} to {best:.2}")?;
    }
    let Some(percent) = threshold else { return Ok(()) };
    let slower =
        format!("{regressions} points take over {percent}% longer, or have lost their time");
    ensure!(regressions == 0, Regression(slower));
    let (run, planned) = (after.points.len(), after.planned_points);
    let cut_short = format!("the later sweep stopped after {run} of its {planned} points");
    ensure!(run >= planned, Regression(cut_short));
    Ok(())
}

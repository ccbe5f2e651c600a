//! `trihip sweep compare`.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, ensure};

use super::record::{Case, Point, Sweep};
use super::table::{describe, plain, spread};

fn by_case(sweep: &Sweep) -> BTreeMap<&Case, &Point> {
    let mut points = BTreeMap::new();
    points.extend(sweep.points.iter().map(|point| (&point.case, point)));
    points
}

pub fn compare(before: &Sweep, after: &Sweep, out: &mut impl Write) -> Result<()> {
    let (old, new) = (by_case(before), by_case(after));
    let shared = old.keys().filter(|case| new.contains_key(*case)).count();
    ensure!(shared > 0, "the sweeps have no point in common");

    writeln!(out, "before: {}\nafter:  {}\n", describe(before), describe(after))?;
    writeln!(out, "{:>10} {:>10} {:>8}  point", "before ms", "after ms", "speedup")?;
    let mut speedups = Vec::new();
    for point in &before.points {
        let Some(later) = new.get(&point.case) else { continue };
        let speedup = point.seconds().zip(later.seconds()).map(|(then, now)| then / now);
        speedups.extend(speedup);
        let [then, now] = [point, later].map(|point| {
            point.seconds().map_or("no time".to_owned(), |s| format!("{:.4}", s * 1e3))
        });
        let speedup = speedup.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
        writeln!(out, "{then:>10} {now:>10} {speedup:>8}  {}", plain(&point.case))?;
    }
    let (only_old, only_new) = (old.len() - shared, new.len() - shared);
    writeln!(out, "\n{shared} points in both, {only_old} only before, {only_new} only after")?;
    if let Some([worst, median, best]) = spread(speedups.into_iter()) {
        writeln!(out, "speedup: {median:.2} at the median, from {worst:.2} to {best:.2}")?;
    }
    Ok(())
}

//! A sweep as text.

use std::io::Write;

use anyhow::Result;

use super::record::{Point, Run, Sweep};

/// Times closer than this may change places from one sweep to the next.
const NOISE: f64 = 1.02;

/// How many of the worst points a summary repeats.
const WORST: usize = 10;
/// A copy whose floor is under this many seconds is bound by its launch, and not by memory.
const LEAST_FLOOR: f64 = 10e-6;

/// A saved sweep's text must not steer a terminal, break or reorder a line, or be barred from XML.
pub fn plain(text: impl ToString) -> String {
    let is_unfit = |c: char| {
        let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        c.is_control() || reorders || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    text.to_string().replace(is_unfit, " ")
}

pub fn describe(sweep: &Sweep) -> String {
    let machine = &sweep.machine;
    let blas = machine.blas.as_deref().unwrap_or("no vendor library");
    let (card, target, driver) = (&machine.card, &machine.target, &machine.driver);
    plain(format!("{card} ({target}), {driver}, {blas}, trihip {}", sweep.trihip))
}

pub fn write_whole(sweep: &Sweep, out: &mut impl Write) -> Result<()> {
    write_heading(sweep, out)?;
    sweep.points.iter().try_for_each(|point| write_point(point, out))?;
    write_summary(sweep, out)
}

pub fn write_heading(sweep: &Sweep, out: &mut impl Write) -> Result<()> {
    let [copy, fill] = [sweep.machine.copy_bytes_per_second, sweep.machine.fill_bytes_per_second]
        .map(|rate| rate / 1e9);
    writeln!(out, "{}\ncopy {copy:.0} GB/s, fill {fill:.0} GB/s\n", describe(sweep))?;
    Ok(writeln!(
        out,
        "{:>10} {:>17} {:>8} {:>10} {:>18}  point",
        "ms", "rate", "of floor", "peer ms", "× peer"
    )?)
}

fn write_run(point: &Point, run: &Run, label: &str, out: &mut impl Write) -> Result<()> {
    let Some(seconds) = run.seconds else {
        let error = plain(run.error.as_deref().unwrap_or_default());
        return Ok(writeln!(out, "{:>67}  {label}: {error}", "FAILED")?);
    };
    let (unit, work) = point.work();
    let (peer_time, ratio) = match point.peer.as_ref().zip(point.peer_seconds()) {
        Some((peer, theirs)) => {
            (format!("{:.4}", theirs * 1e3), format!("{:.2} {}", theirs / seconds, plain(peer)))
        }
        None => Default::default(),
    };
    let (time, rate, floor) = (seconds * 1e3, work / seconds, point.floor_seconds / seconds);
    let digits = if rate < 1.0 { 4 } else { 1 };
    Ok(writeln!(
        out,
        "{time:>10.4} {rate:>9.digits$} {unit:<7} {floor:>8.2} {peer_time:>10} {ratio:>18}  {label}"
    )?)
}

/// The main run, then its folds, any failure, and the best variant if that is another.
pub fn write_point(point: &Point, out: &mut impl Write) -> Result<()> {
    let case = plain(&point.case);
    for (word, reason) in [("FAILED", &point.error), ("skipped", &point.skipped)] {
        if let Some(reason) = reason {
            writeln!(out, "{word:>67}  {case}: {}", plain(reason))?;
        }
    }
    let Some(main) = point.main_run() else { return Ok(()) };
    let name = |run: &Run| match run.fold {
        1 => plain(&run.kernel),
        fold => format!("{} folded {fold}×", plain(&run.kernel)),
    };
    let label =
        if main.planned && main.fold == 1 { case } else { format!("{case}, {}", name(main)) };
    write_run(point, main, &label, out)?;
    let clearly_faster = |&(_, best): &(_, f64)| main.seconds.is_none_or(|own| best * NOISE < own);
    let best = point.best().filter(clearly_faster).map(|(run, _)| run);
    for run in point.runs.iter().filter(|&run| !std::ptr::eq(run, main)) {
        if best.is_some_and(|best| std::ptr::eq(best, run)) {
            write_run(point, run, &format!("  faster: {}", name(run)), out)?;
        } else if run.kernel == main.kernel || run.error.is_some() {
            write_run(point, run, &format!("  {}", name(run)), out)?;
        }
    }
    for peer in point.peer.iter().chain(&point.other_peers) {
        if let Some(error) = &peer.error {
            writeln!(out, "{:>67}    {} has no time: {}", "", plain(peer), plain(error))?;
        }
    }
    Ok(())
}

/// The least, the median and the most.
pub fn spread(values: impl Iterator<Item = f64>) -> Option<[f64; 3]> {
    let mut values: Vec<_> = values.collect();
    crate::stopwatch::sort(&mut values);
    Some([*values.first()?, values[values.len() / 2], *values.last()?])
}

/// The points with the lowest ratios, if there are more than that.
fn write_worst(
    sweep: &Sweep,
    title: &str,
    ratio: fn(&Point) -> Option<f64>,
    out: &mut impl Write,
) -> Result<()> {
    let mut rated: Vec<_> = sweep.points.iter().filter_map(|it| Some((ratio(it)?, it))).collect();
    if rated.len() <= WORST {
        return Ok(());
    }
    rated.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    writeln!(out, "\nthe worst {title}:")?;
    rated[..WORST].iter().try_for_each(|(_, point)| write_point(point, out))
}

pub fn write_summary(sweep: &Sweep, out: &mut impl Write) -> Result<()> {
    let points = || sweep.points.iter();
    write_worst(sweep, "beside the peer", Point::over_peer, out)?;
    let of_floor = |point: &Point| {
        let is_copy = point.operations == 0.0 && point.floor_seconds >= LEAST_FLOOR;
        Some(point.floor_seconds / point.seconds()?).filter(|_| is_copy)
    };
    write_worst(sweep, "of the large copies, beside the floor", of_floor, out)?;
    writeln!(out, "\n{} of {} points were run", sweep.points.len(), sweep.planned_points)?;
    if let Some([worst, median, best]) = spread(points().filter_map(Point::over_peer)) {
        let count = points().filter_map(Point::over_peer).count();
        let ratios = format!("{median:.2} at the median, from {worst:.2} to {best:.2}");
        writeln!(out, "× peer: {ratios}, over {count} points")?;
    }
    if points().flat_map(|point| &point.peer).any(|peer| peer.equivalent == Some(false)) {
        writeln!(
            out,
            "* a stand-in: its result is not ours, and no routine that gives ours is faster"
        )?;
    }
    let errors = points().flat_map(|point| &point.runs).filter_map(|run| run.rms_error);
    if let Some([_, median, worst]) = spread(errors) {
        writeln!(
            out,
            "root-mean-square error, in units of a truncating sum's: {median:.3} at the median, and {worst:.3} at worst"
        )?;
    }
    let planned = points().filter(|point| point.main_run().is_some_and(|run| run.planned));
    if let Some([_, median, worst]) =
        spread(planned.filter_map(|p| Some(100.0 * (p.seconds()? / p.best()?.1 - 1.0))))
    {
        writeln!(
            out,
            "the planner's choice is {median:.1}% slower than the best variant at the median, and {worst:.1}% at worst"
        )?;
    }
    Ok(())
}

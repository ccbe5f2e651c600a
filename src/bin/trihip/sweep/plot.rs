//! A sweep as SVG: rate against size where the points form a few series, else a bar for each point.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::record::{Point, Sweep};
use super::table::{describe, plain};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const WIDTH: u32 = 1100;
const BAR_HEIGHT: u32 = 20;
const FONT: (&str, u32) = ("sans-serif", 16);
/// Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(213, 94, 0),
    RGBColor(86, 180, 233),
];

struct Timed<'a> {
    point: &'a Point,
    seconds: f64,
}

pub fn svg(sweep: &Sweep) -> Result<String> {
    let sane = |value: f64| (1e-15..1e15).contains(&value);
    let timed =
        sweep.points.iter().filter_map(|point| Some(Timed { point, seconds: point.seconds()? }));
    let timed: Vec<_> = timed
        .filter(|t| {
            sane(t.seconds) && sane(t.point.work().1) && t.point.peer_seconds().is_none_or(sane)
        })
        .collect();
    let series = series_of(&timed);
    let curves = (1..=COLOURS.len()).contains(&series.len())
        && timed.len() >= 3 * series.len()
        && timed.iter().all(|t| t.point.work().0 == timed[0].point.work().0);

    let mut text = String::new();
    let height = if curves { 620 } else { 130 + BAR_HEIGHT * timed.len() as u32 };
    let root = SVGBackend::with_string(&mut text, (WIDTH, height)).into_drawing_area();
    root.fill(&WHITE)?;
    let area = root.margin(10, 10, 10, 25).titled(&describe(sweep), ("sans-serif", 20))?;
    if curves {
        draw_curves(&area, &timed, &series)?;
    } else if !timed.is_empty() {
        draw_bars(&area, &timed)?;
    }
    root.present()?;
    drop((area, root));
    Ok(text)
}

/// Points that differ only in size.
fn series_of<'a>(timed: &'a [Timed]) -> Vec<(String, Vec<&'a Timed<'a>>)> {
    let mut series = std::collections::BTreeMap::<_, Vec<_>>::new();
    for one in timed {
        let mut case = one.point.case.clone();
        case.options.retain(|key, _| key != "shape" && key != "batch");
        series.entry(plain(case)).or_default().push(one);
    }
    series.into_iter().collect()
}

fn draw_curves(area: &Area, timed: &[Timed], series: &[(String, Vec<&Timed>)]) -> Result<()> {
    let (unit, _) = timed[0].point.work();
    let (axis, scale) = match timed[0].point.operations > 0.0 {
        true => ("GFLOP of the dense product", 1e3),
        false => ("MB that must be moved", 1e3),
    };
    let place =
        |one: &Timed, seconds: f64| (one.point.work().1 * scale, one.point.work().1 / seconds);
    let fastest =
        timed.iter().map(|t| place(t, t.seconds.min(t.point.peer_seconds().unwrap_or(t.seconds))));
    let (least, most, top) = fastest.fold((f64::MAX, 0f64, 0f64), |(least, most, top), (x, y)| {
        (least.min(x), most.max(x), top.max(y))
    });
    let mut chart = ChartBuilder::on(area)
        .margin_top(10)
        .x_label_area_size(45)
        .y_label_area_size(70)
        .build_cartesian_2d((least / 1.5..most * 1.5).log_scale(), 0.0..top * 1.08)?;
    let short = |value: &f64| format!("{}", *value as f32);
    let mut mesh = chart.configure_mesh();
    mesh.x_desc(axis)
        .y_desc(unit)
        .label_style(FONT)
        .x_label_formatter(&short)
        .y_label_formatter(&short);
    mesh.light_line_style(WHITE).bold_line_style(BLACK.mix(0.1)).draw()?;

    for ((name, points), colour) in series.iter().zip(COLOURS) {
        let ours = points.iter().map(|t| place(t, t.seconds)).collect();
        let theirs =
            points.iter().filter_map(|t| Some(place(t, t.point.peer_seconds()?))).collect();
        let routine = points.iter().find_map(|t| t.point.peer.as_ref()).map(plain);
        let peer_name = format!("the vendor's {}", routine.unwrap_or_default());
        let lines: [(Vec<_>, _, _); 2] =
            [(ours, name, colour.filled()), (theirs, &peer_name, colour.stroke_width(1))];
        for (places, label, style) in lines.into_iter().filter(|line| !line.0.is_empty()) {
            // Shapes drawn at random make a cloud, not a curve.
            if places.is_sorted_by(|a, b| a.0 < b.0) {
                let line = colour.mix(if style.filled { 1.0 } else { 0.4 }).stroke_width(2);
                chart.draw_series(LineSeries::new(places.clone(), line))?;
            }
            let dots = chart.draw_series(places.into_iter().map(|at| Circle::new(at, 4, style)))?;
            dots.label(label).legend(move |(x, y)| Circle::new((x + 10, y), 4, style));
        }
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(FONT)
        .background_style(WHITE.mix(0.8));
    Ok(legend.draw()?)
}

fn draw_bars(area: &Area, timed: &[Timed]) -> Result<()> {
    let yardstick = |t: &Timed| t.point.peer_seconds().unwrap_or(t.point.floor_seconds);
    let ratio = |t: &Timed, seconds: f64| (yardstick(t) / seconds).clamp(0.0, 1e3);
    let best = |t: &Timed| t.point.best().map(|(_, seconds)| ratio(t, seconds));
    let top = timed.iter().map(|t| best(t).unwrap_or(ratio(t, t.seconds))).fold(1.0, f64::max);
    let rows = timed.len() as f64;
    let mut chart = ChartBuilder::on(area)
        .margin_top(10)
        .margin_left(560)
        .x_label_area_size(75)
        .build_cartesian_2d(0.0..top * 1.3, rows..0.0)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .label_style(FONT)
        .x_labels(6)
        .light_line_style(WHITE)
        .bold_line_style(BLACK.mix(0.1))
        .draw()?;

    let text = |side| TextStyle::from(FONT).pos(Pos::new(side, VPos::Center));
    let base = area.get_base_pixel();
    let write = |words: &str, side, at: (f64, f64), gap: (i32, i32)| {
        let (x, y) = chart.backend_coord(&at);
        area.draw_text(words, &text(side), (x - base.0 + gap.0, y - base.1 + gap.1))
    };
    let plot = chart.plotting_area();
    plot.draw(&PathElement::new([(1.0, 0.0), (1.0, rows)], BLACK.mix(0.5)))?;
    for (row, one) in (0..).map(f64::from).zip(timed) {
        let peer = one.point.peer.as_ref().filter(|peer| peer.seconds.is_some());
        write(&plain(&one.point.case), HPos::Right, (0.0, row + 0.5), (-8, 0))?;
        // Memory is no yardstick for a product.
        if peer.is_none() && one.point.operations > 0.0 {
            let (unit, work) = one.point.work();
            write(
                &format!("{:.3} {unit}, no peer", work / one.seconds),
                HPos::Left,
                (0.0, row + 0.5),
                (6, 0),
            )?;
            continue;
        }
        let (own, colour) = (ratio(one, one.seconds), COLOURS[usize::from(peer.is_none())]);
        let furthest = best(one).map_or(own, |best| best.max(own));
        for (end, style) in [(furthest, colour.mix(0.35).filled()), (own, colour.filled())] {
            plot.draw(&Rectangle::new([(0.0, row + 0.15), (end, row + 0.85)], style))?;
        }
        let against = peer.map_or("of floor".to_owned(), |peer| format!("× {}", plain(peer)));
        write(&format!("{own:.2} {against}"), HPos::Left, (furthest.max(1.0), row + 0.5), (6, 0))?;
    }
    write(
        "Speed over the vendor's routine (blue), or over the memory's floor (orange)",
        HPos::Center,
        (top * 0.6, rows),
        (0, 42),
    )?;
    Ok(write(
        "A pale end is the gain of a variant that the planner did not choose",
        HPos::Center,
        (top * 0.6, rows),
        (0, 62),
    )?)
}

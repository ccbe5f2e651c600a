//! What the periodic copy kernel would cost, and its parameters.
//!
//! The weights come from sweeps of an H200.

use super::Copy;
use crate::kernels::abi::{self, Band, CopyPass, CopyRuns, Divisor, Lines, Listing, Periods};
use crate::plan::Limits;
use crate::plan::choose::Candidate;
use crate::plan::periods::{Pace, Runs, Spans, lines_within, zones};

/// It is not worth the planner's time to weigh this kernel against one that costs no more.
pub(in crate::plan) const GOOD_ENOUGH: f32 = 1.25;

/// What the pattern repeats with.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// A run is the fastest batch axis.
    Matrix,
    /// A run is a tall matrix.
    Line,
    /// A run is a line of a wide matrix. The lines take turns, so that a source which crosses them is
    /// read from memory once.
    Element,
}

struct Way {
    unit: Unit,
    spans: Spans,
    output_step: i64,
}

/// From one line to the next. A packed triangle's must both be of the full width.
fn line_step(lines: &Lines) -> i64 {
    if lines.growth == 0 {
        lines.line_stride
    } else {
        lines.element_stride.saturating_mul(lines.width)
    }
}

/// A pass's steps in its source: from one of the output's lines to the next, and along one.
fn source_steps(pass: &CopyPass) -> [i64; 2] {
    let [down, along] = [line_step(&pass.source), pass.source.element_stride];
    if pass.kind == abi::TRIHIP_PASS_CROSSES { [along, down] } else { [down, along] }
}

impl Copy {
    /// The elements that the output holds in the first `lines` lines of a matrix.
    fn elements_before(&self, lines: u64) -> u64 {
        self.held.map_or(lines * self.width(), |band| band.count(lines, self.width()) as u64)
    }

    /// The bands of the passes with their steps, and then those outside them all, which are kept.
    fn regions(&self) -> impl Iterator<Item = (Band, [i64; 2])> {
        let lo = self.passes.iter().map(|pass| pass.band.lo).min().unwrap_or(0);
        let hi = self.passes.iter().map(|pass| pass.band.hi).max().unwrap_or(0);
        let kept = Band { lo, hi }.complement(self.lines, self.width()).map(|band| (band, [0; 2]));
        self.passes.iter().map(|pass| (pass.band, source_steps(pass))).chain(kept)
    }

    fn way(&self, unit: Unit, in_flight: u32, limits: &Limits) -> Way {
        let (size, lines, width) = (self.size, self.lines, self.width());
        let (area, in_flight) = (self.elements_before(lines), u64::from(in_flight));
        // A thread searches once for each element of its access.
        let most_repeats = (96 / size).next_multiple_of(in_flight);
        let pace = Pace { element_size: size, access_bytes: size.max(4), in_flight, most_repeats };
        let fastest = self.batch.axes.first().map_or((1, [0; 2]), |axis| (axis.size, axis.strides));
        // Of one unit: its elements, how many a run has, and the step to the next in the output.
        let (elements, units, step) = match unit {
            Unit::Matrix => (area, fastest.0, fastest.1[1]),
            Unit::Line => (width, lines, line_step(&self.output)),
            Unit::Element => (1, width, self.output.element_stride),
        };
        let together = match unit {
            // A warp to a line, so that a block has several lines, and uses more of what it fetches.
            Unit::Element => 32 * pace.access_bytes / size,
            _ => pace.units_in_period(elements, units),
        };
        // A step overflows only if it leads out of its operand, and then no thread takes it.
        let scaled = |step: i64| step.wrapping_mul(together as i64);
        let zones = match unit {
            Unit::Matrix => zones([(0..area * units, scaled(fastest.1[0]))]),
            Unit::Line => zones(self.regions().map(|(band, [down, _])| {
                let own = lines_within(band, [lines, width]);
                (self.elements_before(own.start)..self.elements_before(own.end), scaled(down))
            })),
            Unit::Element => zones(self.regions().map(|(band, [_, along])| {
                (lines_within(band.transposed(), [width, lines]), scaled(along))
            })),
        };

        let follows = |step: i64, elements: u64| step as u64 == elements * size;
        let contiguous = follows(self.output.element_stride, 1)
            && (unit == Unit::Element || lines == 1 || follows(line_step(&self.output), width))
            && (unit != Unit::Matrix || follows(step, area));
        let inner = usize::from(unit == Unit::Matrix);
        let strides = self.batch.axes.iter().skip(inner).fold(0, |all, axis| all | axis.strides[1]);
        let starts = match unit {
            Unit::Element => {
                let Lines { address, line_stride, growth, .. } = self.output;
                [address, (strides | line_stride | growth) as u64]
            }
            _ => [self.start, strides as u64],
        };
        let runs = Runs {
            length: if unit == Unit::Line { area } else { elements * units },
            groups: self.batch.matrices() / if unit == Unit::Matrix { units } else { 1 },
            interleaved: if unit == Unit::Element { lines } else { 1 },
            period: together * elements,
            zones,
            contiguous: contiguous.then_some(starts),
        };
        let spans = pace.deal(runs, limits);
        Way { unit, spans, output_step: scaled(step) }
    }

    /// With its cost.
    fn best_way(&self, in_flight: u32, limits: &Limits) -> (Way, f32) {
        let weighed = |unit| {
            let way = self.way(unit, in_flight, limits);
            let searching = way.spans.searches() * 33.0 / self.size as f32;
            // The three overlap, so this is a soft maximum.
            let costs = [self.moving_cost(&way), self.crossing_cost(unit), searching];
            (way, costs.map(|cost| cost.powi(4)).iter().sum::<f32>().sqrt().sqrt())
        };
        let within = weighed(if self.lines >= self.width() { Unit::Line } else { Unit::Element });
        let across = (!self.batch.axes.is_empty()).then(|| weighed(Unit::Matrix));
        // Whole lines of a packed output have more elements than it holds.
        let total = |(way, cost): &(Way, f32)| cost * way.spans.runs.elements();
        across.filter(|across| total(across) <= total(&within)).unwrap_or(within)
    }

    /// Whether kept elements are written again to make sectors whole. A mirror reads those sectors
    /// anyway. Only in a batch does the source of such an element step as the others do.
    fn rewrites(&self, unit: Unit) -> bool {
        self.mirrors_in_place
            && unit == Unit::Matrix
            && self.output.element_stride == self.size as i64
    }

    /// The cost of the accesses themselves. Kept elements, and gaps between lines, leave words and
    /// sectors to be written in part.
    fn moving_cost(&self, way: &Way) -> f32 {
        let size = self.size as f32;
        let written = self.passes.iter().map(|pass| self.written_by(pass)).sum::<f32>();
        let kept = 1.0 - written / self.elements_before(self.lines) as f32;
        let kept = if self.rewrites(way.unit) { 0.0 } else { kept.min(0.5) };
        let gaps = match way.spans.runs.contiguous {
            Some(_) => 0.0,
            None => (256.0 / (self.width() as f32 * size)).min(1.0),
        };
        1.05 + 0.35 / (size * size) + kept.max(gaps) * (0.6 + 2.0 / size)
    }

    /// A load that crosses the source's lines touches a cache line for each, up to one for each lane.
    /// In large matrices those no longer stay in the first-level cache.
    fn crossing_cost(&self, unit: Unit) -> f32 {
        let crosses = |pass: &&CopyPass| source_steps(pass)[1].unsigned_abs() > 4 * self.size;
        let crossing: f32 =
            self.passes.iter().filter(crosses).map(|pass| self.written_by(pass)).sum();
        if crossing == 0.0 {
            return 0.0;
        }
        let share = crossing / self.passes.iter().map(|pass| self.written_by(pass)).sum::<f32>();
        let at_side = |side: u64| {
            let cached = (side as f32 / 26.0).min((0.7 + 5.0 / self.size as f32).clamp(1.5, 3.2));
            cached * (side as f32 / 128.0).sqrt().clamp(1.0, 2.0)
        };
        let mut cost = at_side(self.lines.min(self.width()));
        if unit == Unit::Matrix {
            // A wide matrix's lines do not take turns then, so each fetches the whole source.
            cost = cost.max(at_side(self.width()).min(self.lines as f32 / 4.0));
        }
        cost * (0.5 + 0.5 * share) * if self.mirrors_in_place { 1.5 } else { 1.0 }
    }

    fn written_by(&self, pass: &CopyPass) -> f32 {
        pass.band.count(self.lines, self.width()) as u64 as f32
    }

    pub(super) fn candidate_periodic(&self, in_flight: u32, limits: &Limits) -> Option<Candidate> {
        let (way, cost) = self.best_way(in_flight, limits);
        way.spans.candidate(cost)
    }

    pub(super) fn periodic_params(&self, in_flight: u32, limits: &Limits) -> (Periods, CopyRuns) {
        let (Way { unit, spans, output_step }, _) = self.best_way(in_flight, limits);
        let (area, size) = (self.elements_before(self.lines), [self.lines, self.width()]);
        let held = self.held.unwrap_or(Band::of(None, size[0], size[1]));
        let runs = CopyRuns {
            matrices: if unit == Unit::Element { 0 } else { spans.runs.length / area },
            start: self.start,
            output_step,
            area: Divisor::new(area),
            listing: Listing::new(held, held.lo > 1 - self.lines as i64, size),
            rewrites: self.rewrites(unit).into(),
        };
        (spans.params(), runs)
    }
}

//! What the periodic mask kernel would cost, and its parameters.
//!
//! The weights, and the line lengths at which a choice changes, come from sweeps of an H200.

use super::axes::Axes;
use crate::kernels::abi::{Divisor, Fold, PeriodicMaskParams};
use crate::kernels::mask::PeriodicMask;
use crate::plan::Limits;
use crate::plan::choose::Candidate;
use crate::plan::operand::pointer;
use crate::plan::periods::{Pace, Runs, Spans, lines_within, zones};
use crate::plan::pieces::{CHUNK, SECTOR};

/// The kernel steps through a few periods with 32-bit offsets.
const MOST_PERIOD_BYTES: u64 = 1 << 26;

impl Axes {
    /// The pattern repeats with the matrices, if there are enough, and otherwise with the rows.
    fn spans(&self, PeriodicMask { chunks }: PeriodicMask, limits: &Limits) -> Option<Spans> {
        let (rows, columns) = self.packed_matrices().filter(|_| self.operands_are_alike())?;
        let (size, area, elements) = (self.element_size, rows * columns, self.elements());
        // A thread takes more where its search is dear beside its accesses: in place, long lines
        // leave many threads nothing to write; and a chunk of bytes may span many rows.
        let is_dear =
            self.in_place && self.line_bytes() > 256 || size == 1 && self.is_mostly_dead();
        let most_repeats = if is_dear { 16 } else { 8 };
        let pace = Pace {
            element_size: size,
            access_bytes: CHUNK,
            in_flight: chunks.into(),
            most_repeats,
        };
        let deal = |length, period, zones| {
            let strides = if length == elements { 0 } else { length * size };
            let (groups, contiguous) = (elements / length, Some([self.output, strides]));
            pace.deal(Runs { length, groups, interleaved: 1, period, zones, contiguous }, limits)
        };
        // In a zone of rows all elements are alike, so any period will do.
        let [below, above] = self.band.complement(rows, columns);
        let by_rows = [above, self.band, below].map(|band| {
            let lines = lines_within(band, [rows, columns]);
            (lines.start * columns..lines.end * columns, 0)
        });
        let by_rows = deal(area, pace.units_in_period(1, area), zones(by_rows));
        let period = pace.units_in_period(area, elements / area) * area;
        if period >= elements || period * size > MOST_PERIOD_BYTES {
            return Some(by_rows);
        }
        let by_matrices = deal(elements, period, zones([(0..elements, 0)]));
        Some(if by_matrices.searches() <= by_rows.searches() { by_matrices } else { by_rows })
    }

    pub(super) fn candidate_periodic(
        &self,
        variant: PeriodicMask,
        limits: &Limits,
    ) -> Option<Candidate> {
        let spans = self.spans(variant, limits)?;
        // Where nearly every sector is both read and written, the flat kernel is a little faster.
        // Long lines have kernels of their own.
        let cost = match self.line_bytes() {
            1536.. => 1.3,
            48.. if self.in_place => 0.8,
            _ if self.is_mostly_dead() => 0.8,
            _ => 0.95,
        };
        spans.candidate(cost + 3.0 * (spans.searches() - 0.15).max(0.0))
    }

    pub(super) fn periodic_params(
        &self,
        variant: PeriodicMask,
        fold: Fold,
        fill: [u32; 4],
        [nontemporal_loads, nontemporal_stores]: [u32; 2],
        limits: &Limits,
    ) -> PeriodicMaskParams {
        let ((rows, columns), spans) = (self.packed_matrices().zip(self.spans(variant, limits)))
            .expect("the kernel was a candidate");
        // A thread decides once for a whole zone of rows, so it may look only at its own chunk.
        let by_sectors = self.in_place && spans.runs.length > rows * columns;
        let rewritten = if by_sectors { SECTOR } else { CHUNK };
        PeriodicMaskParams {
            input: pointer(self.input),
            output: pointer(self.output),
            fill,
            fold,
            periods: spans.params(),
            area: Divisor::new(rows * columns),
            columns: Divisor::new(columns),
            rows: rows as i64,
            band: self.band,
            in_place: self.in_place.into(),
            rewrite_mask: rewritten as u32 - 1,
            nontemporal_loads,
            nontemporal_stores,
        }
    }
}

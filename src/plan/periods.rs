//! Cuts runs of small or narrow matrices into the periods and spans of hip/periods.hpp.
//!
//! The constants come from sweeps of an H200.

use std::ops::Range;

use super::Limits;
use super::choose::Candidate;
use super::pieces::{CACHE_LINE, LONG_LINE, SECTOR, longest_lead};
use crate::kernels::abi::{Band, Divisor, Periods, TRIHIP_MAX_ZONES, Zone};

/// The accesses in a period, where there is a choice. With those of one block it is 3% slower.
const LANES: u64 = 2048;
/// A periodic kernel takes over a microsecond longer than the others to start moving data, and as
/// long again for each search that a thread makes. A copy moves this many bytes in that time.
const LATENCY_BYTES: f32 = 2.5e6;

pub(super) type Zones = [Zone; TRIHIP_MAX_ZONES as usize];

/// How a kernel's thread goes through its periods.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub element_size: u64,
    pub access_bytes: u64,
    /// Accesses under way at once.
    pub in_flight: u64,
    /// Enough to pay for working out the pattern. More would be slower, as blocks that live long
    /// drift apart in memory.
    pub most_repeats: u64,
}

/// An output as runs of elements, in which a pattern repeats.
pub(super) struct Runs {
    /// A run has `length` elements, and there are `groups` of `interleaved` runs.
    pub length: u64,
    pub groups: u64,
    pub interleaved: u64,
    /// Elements that make a whole number of accesses.
    pub period: u64,
    pub zones: Zones,
    /// If a run's elements are side by side: the first run's address, and the bits of every step
    /// from it to another.
    pub contiguous: Option<[u64; 2]>,
}

/// Runs, with each thread's share.
pub(super) struct Spans {
    pub runs: Runs,
    pace: Pace,
    repeats: u64,
    spans: u64,
    align: u64,
}

/// The lines that lie wholly inside a band.
pub(super) fn lines_within(band: Band, [lines, width]: [u64; 2]) -> Range<u64> {
    let within = |line: i64| line.clamp(0, lines as i64) as u64;
    within(width as i64 - 1 - band.hi)..within(1 - band.lo)
}

/// The first few that are not empty, each with its input's step. To leave one out is only slower.
pub(super) fn zones(all: impl IntoIterator<Item = (Range<u64>, i64)>) -> Zones {
    let mut all = all.into_iter().filter(|(range, _)| !range.is_empty());
    std::array::from_fn(|_| {
        let (range, input_step) = all.next().unwrap_or_default();
        Zone { begin: range.start as i64, end: range.end as i64, input_step }
    })
}

impl Pace {
    fn width(&self) -> u64 {
        self.access_bytes / self.element_size
    }

    /// How many units, which are matrices or lines of `elements`, make a period in a run of `units`.
    /// It is a whole number of accesses; then of sectors and of cache lines, as far as that leaves
    /// enough periods.
    pub(super) fn units_in_period(&self, elements: u64, units: u64) -> u64 {
        let bytes = elements * self.element_size;
        let to_reach = |multiple: u64| multiple >> (bytes | multiple).trailing_zeros();
        let leaving = |periods: u64| 1 << (units / periods).max(1).ilog2();
        let long = (LANES * self.access_bytes).div_ceil(bytes).next_power_of_two();
        (to_reach(CACHE_LINE).max(long).min(leaving(self.most_repeats)))
            .max(to_reach(SECTOR).min(leaving(self.in_flight)))
            .max(to_reach(self.access_bytes))
    }

    /// A thread takes fewer repeats where the threads would not fill half the card.
    pub(super) fn deal(self, runs: Runs, limits: &Limits) -> Spans {
        let (align, lead) = runs.contiguous.map_or((1, 0), |[address, strides]| {
            let is_long = runs.length * self.element_size >= LONG_LINE;
            let align = if is_long { CACHE_LINE } else { self.access_bytes };
            (align, longest_lead(address, strides, align) / self.element_size)
        });
        let resident = [limits.units, limits.max_waves_per_unit, limits.wave_size];
        let resident: f32 = resident.map(|factor| factor as f32).iter().product();
        let wanted = (2.0 * runs.elements() / self.width() as f32 / resident) as u64;
        let periods = (lead + runs.length).div_ceil(runs.period);
        let repeats = match runs.zones[0].end {
            0 => 1,
            _ => {
                // A span may be longer than wanted, if that saves one that would be half empty.
                let wanted = wanted.clamp(self.in_flight, self.most_repeats);
                let spans = ((periods + wanted / 2) / wanted).max(1);
                periods.div_ceil(spans).next_multiple_of(self.in_flight).min(periods)
            }
        };
        Spans { runs, pace: self, repeats, spans: periods.div_ceil(repeats), align }
    }
}

impl Runs {
    pub(super) fn elements(&self) -> f32 {
        self.length as f32 * self.groups as f32 * self.interleaved as f32
    }

    /// The elements of a run that are in no zone.
    fn unzoned(&self) -> f32 {
        let zoned: i64 = self.zones.iter().map(|zone| zone.end - zone.begin).sum();
        (self.length - zoned as u64) as f32
    }
}

impl Spans {
    /// How often threads work out the pattern, for each access.
    pub(super) fn searches(&self) -> f32 {
        let (length, period) = (self.runs.length as f32, self.runs.period as f32);
        let threads = self.spans as f32 * period / length;
        (threads + self.runs.unzoned() / length).min(threads.max(1.0))
    }

    /// The cost is the time over that of a copy, to which this adds the latency.
    pub(super) fn candidate(&self, cost: f32) -> Option<Candidate> {
        let (Runs { groups, interleaved, period, .. }, width) = (&self.runs, self.pace.width());
        let in_turn = (1.0 + self.runs.unzoned() / *period as f32).min(self.repeats as f32);
        let bytes = self.runs.elements() * self.pace.element_size as f32;
        let items = [*groups, *interleaved, self.spans]
            .into_iter()
            .try_fold(period / width, u64::checked_mul);
        Some(Candidate {
            cost: cost + in_turn * LATENCY_BYTES / bytes,
            items: items.filter(|items| items >> 63 == 0)?,
            elements_per_thread: (self.repeats * width) as u32,
        })
    }

    pub(super) fn params(&self) -> Periods {
        Periods {
            length: self.runs.length as i64,
            lanes: Divisor::new(self.runs.period / self.pace.width()),
            spans: Divisor::new(self.spans),
            interleaved: Divisor::new(self.runs.interleaved),
            repeats: self.repeats as u32,
            align_mask: (self.align - 1) as u32,
            zones: self.runs.zones,
        }
    }
}

//! Estimates a causal product's time, to choose its kernel and the length of its segments.
//!
//! A block works through its tokens in steps. Alone on a unit it is bound by a step's latency, and
//! among others by the unit's throughput.

use super::{Recurrence, cuts, lengths, longest};
use crate::kernels::abi::CausalState;
use crate::kernels::causal::{CHUNK_TOKENS, CausalVariant, Chunked, WIDENED_TOKENS, Widening};
use crate::plan::Limits;
use crate::types::family::Family;

/// In microseconds, as all times here are. They are fitted to an H200 and an H100, and assumed for other cards.
const LAUNCH: f32 = 3.0;
/// A workspace must be estimated to leave at most this share of the time, so that a tie costs no
/// memory.
const CLEAR_WIN: f32 = 0.9;
/// What a chunk's step gains for each feature of an operand that is moved an element at a time.
const BY_ELEMENTS: f32 = 0.01;

/// The time of some work for a block that is alone, and its share of a busy unit's time.
#[derive(Clone, Copy)]
struct Time {
    alone: f32,
    shared: f32,
}

/// A time, and the most tokens in a segment if the sequences are cut.
pub(super) type Estimate = (f32, Option<u64>);

pub(super) struct Model {
    units: u64,
    /// The blocks for each segment of one sequence: with outputs, and for its summary.
    blocks: [u64; 2],
    step_tokens: u64,
    step: Time,
    /// The share of a step's time that is left where no outputs are wanted.
    without_outputs: f32,
    /// To find a segment, and to load and store its state.
    setup: Time,
    /// Of the scan, for each cut: for one sequence, and its share of the whole card's time.
    cut: Time,
}

const fn time(alone: f32, shared: f32) -> Time {
    Time { alone, shared }
}

/// A step's, without the delta rule and with it, and then the setup's.
fn times(own: &Recurrence, variant: CausalVariant) -> [Time; 3] {
    let has_rows = |state: &CausalState| [0, 4].contains(&state.value_stride);
    match variant {
        CausalVariant::Chunked(Chunked { keys, columns, .. }) => match (keys, columns) {
            (64, _) => [time(0.85, 0.7), time(1.35, 1.1), time(4.0, 2.0)],
            (128, 64) => [time(1.07, 0.89), time(1.72, 1.4), time(4.0, 3.5)],
            (128, _) => [time(1.4, 1.4), time(2.06, 2.06), time(7.5, 7.5)],
            _ => [time(1.75, 1.75), time(2.7, 2.7), time(7.5, 7.5)],
        },
        CausalVariant::Widening(Widening { keys, .. }) => match keys {
            64 => [time(4.0, 1.3), time(5.5, 1.85), time(6.0, 2.0)],
            128 => [time(4.0, 2.45), time(5.5, 3.5), time(6.0, 3.5)],
            _ => [time(5.5, 5.5), time(7.8, 7.8), time(7.5, 7.5)],
        },
        CausalVariant::Decode | CausalVariant::Scan => {
            let setup =
                if own.states.iter().all(has_rows) { time(4.0, 1.95) } else { time(6.0, 5.0) };
            [time(0.9, 0.26), time(1.2, 0.33), setup]
        }
    }
}

impl Model {
    pub(super) fn new(own: &Recurrence, limits: &Limits, variant: CausalVariant) -> Self {
        let [plain, delta, setup] = times(own, variant);
        let Time { mut alone, mut shared } = if own.is_delta() { delta } else { plain };
        if let CausalVariant::Chunked(chunked) = variant {
            let features = [chunked.keys, chunked.keys, chunked.columns, chunked.columns];
            let slow = features.into_iter().zip(own.by_elements).filter(|(_, slow)| *slow);
            let extra = BY_ELEMENTS * slow.map(|(features, _)| features).sum::<u32>() as f32;
            (alone, shared) = (alone + extra, shared + extra / chunked.resident() as f32);
        }
        let (step_tokens, uses_cores) = match variant {
            CausalVariant::Chunked(_) => (CHUNK_TOKENS, true),
            CausalVariant::Widening(own) => (WIDENED_TOKENS, own.mfma),
            CausalVariant::Decode | CausalVariant::Scan => (1, false),
        };
        // The host only emulates the matrix instructions.
        let slowness = if uses_cores && limits.family == Family::Host { 1e6 } else { 1.0 };
        let (columns, heads) = (variant.columns(own.keys()), own.batch.matrices());
        let slices = own.values().div_ceil(columns);
        let transitions = if own.is_delta() { own.keys().div_ceil(columns) } else { 0 };

        // Each block of the delta rule's scan reads a whole matrix of Dk x Dk for each cut.
        let size = own.keys() as f32 / 128.0;
        let cut = if own.is_delta() { time(2.1 * size, 1.4 * size * size) } else { time(0.2, 0.2) };
        let scanners = heads as f32 * own.values().div_ceil(CausalVariant::Scan.columns(0)) as f32;
        Self {
            units: limits.units.into(),
            blocks: [slices, slices + transitions].map(|each| each.saturating_mul(heads)),
            step_tokens,
            step: time(alone * slowness, shared * slowness),
            without_outputs: match variant {
                CausalVariant::Widening(_) if own.is_delta() => 0.65,
                CausalVariant::Widening(_) => 0.5,
                _ => 0.85,
            },
            setup,
            cut: Time { shared: cut.shared * scanners / limits.units as f32, ..cut },
        }
    }

    /// Of one launch, whose blocks have this many steps between them and at most `most` each.
    fn launch(&self, blocks: u64, steps: f32, most: f32) -> f32 {
        let each = self.setup.shared + self.step.shared * steps / blocks.max(1) as f32;
        let busiest = blocks.div_ceil(self.units) as f32 * each;
        LAUNCH + busiest.max(self.setup.alone + self.step.alone * most)
    }

    fn steps(&self, tokens: u64) -> f32 {
        tokens.div_ceil(self.step_tokens) as f32
    }

    /// No way of cutting this many tokens takes less.
    pub(super) fn least(&self, tokens: u64) -> f32 {
        let steps = self.steps(tokens) * self.blocks[0] as f32;
        LAUNCH + self.step.shared * steps / self.units as f32
    }

    /// For segments of at most this many tokens, or with no sequence cut.
    pub(super) fn estimate(&self, offsets: &[u32], segment_tokens: Option<u64>) -> Estimate {
        let in_segments = |tokens| self.in_segments(offsets, tokens) / CLEAR_WIN;
        (segment_tokens.map_or_else(|| self.whole(offsets), in_segments), segment_tokens)
    }

    fn whole(&self, offsets: &[u32]) -> f32 {
        let blocks = self.blocks[0].saturating_mul(offsets.len() as u64 - 1);
        let steps: f32 = lengths(offsets).map(|tokens| self.steps(tokens)).sum();
        self.launch(blocks, steps * self.blocks[0] as f32, self.steps(longest(offsets)))
    }

    fn in_segments(&self, offsets: &[u32], tokens: u64) -> f32 {
        let (mut first_steps, mut later_steps, mut later, mut middle, mut most) =
            (0.0, 0.0, 0, 0, 0);
        for (length, cuts) in lengths(offsets).zip(cuts(offsets, Some(tokens))) {
            first_steps += self.steps(length.min(tokens));
            later_steps += self.steps(length.saturating_sub(tokens));
            (later, middle, most) = (later + cuts, middle + cuts.saturating_sub(1), most.max(cuts));
        }
        let ([plain, summing], full) = (self.blocks, self.steps(tokens));
        let blocks = plain * (offsets.len() as u64 - 1) + summing * middle;
        let steps =
            plain as f32 * first_steps + (summing * middle) as f32 * full * self.without_outputs;
        let scan =
            2.0 * LAUNCH + (self.cut.alone * most as f32).max(self.cut.shared * middle as f32);
        self.launch(blocks, steps, full)
            + scan
            + self.launch(plain * later, plain as f32 * later_steps, full)
    }

    /// With the best length for the segments of these sequences, if cutting them pays.
    pub(super) fn best(&self, offsets: &[u32]) -> Estimate {
        let mut best = self.estimate(offsets, None);
        let (longest, [plain, summing]) = (longest(offsets), self.blocks);
        let is_full = best.0 * CLEAR_WIN <= self.least(lengths(offsets).sum());
        // Two segments would only run one after the other.
        if longest <= 2 * CHUNK_TOKENS || plain > 2 * self.units || is_full {
            return best;
        }
        // The counts at which either pass just fills the card once or twice, and then ever fewer.
        let first_pass = |rounds: u64| 2 + (rounds * self.units).saturating_sub(plain) / summing;
        let second_pass = |rounds: u64| 1 + rounds * self.units / plain;
        let fewer = std::iter::successors(Some(second_pass(1)), |&count| Some(count * 2 / 3));
        let counts = [first_pass(1), first_pass(2), first_pass(4), second_pass(2)].into_iter();
        let counts = counts.filter(|&count| count > 2).chain(fewer.take_while(|&count| count > 2));
        for tokens in counts.map(|count| longest.div_ceil(count).next_multiple_of(CHUNK_TOKENS)) {
            let own = self.estimate(offsets, Some(tokens));
            if own.0 < best.0 {
                best = own;
            }
        }
        best
    }
}

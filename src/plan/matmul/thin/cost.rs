//! Estimates a thin kernel's time in microseconds.
//!
//! It is a soft maximum of three times: the busiest unit's instructions, the bytes at the memory's
//! rate, and one block's chain of waits. The constants are fitted to 70,000 timings of 1,300 random
//! products on an H200, with the caches flushed. Four in five estimates are within 12%.

use super::Offer;
use super::shape::Shape;
use crate::kernels::abi::{TRIHIP_THIN_ELEMENTS, TRIHIP_THIN_K_RUNS, TRIHIP_THIN_ROW_RUNS};
use crate::plan::matmul::cost::rounded_up;
use crate::plan::{Limits, Terms};
use crate::types::dtype::DType;
use crate::types::family::Family::*;

pub(super) const START: f32 = 4.2;

// What 32 threads cost their unit. The pairs are for kernels by threads, and by waves.
const SETUP: [f32; 2] = [0.061, 0.092];
const K_TILE: [f32; 2] = [0.0106, 0.0338];
/// For each multiply-add of f32 that a thread has.
const MULTIPLY_ADD: [f32; 2] = [230e-6, 16.6e-6];
/// For each load instruction, and for each cache line that it touches.
const LOAD: f32 = 543e-6;
const LINE: f32 = 164e-6;
/// For each element that a thread widens, masks, stores itself, or puts in shared memory.
const WIDEN: f32 = 206e-6;
const MASK: f32 = 0.001;
const STORE: f32 = 0.0025;
const SHARE: f32 = 0.0038;
/// For each that it takes from there: to a contiguous tile, to any other, and with scales. The last
/// is assumed.
const FINISH: [f32; 3] = [0.0043, 0.0102, 0.03];
/// More for each element that it mirrors, which takes a sector of its own: in a matrix of one tile,
/// and in a larger one, whose sectors other blocks complete. These are from an H100.
const MIRROR: [f32; 2] = [450e-6, 0.002];
/// For each byte that a block takes from the L2 cache.
const CACHE_BYTE: f32 = 3.26e-6;

// What a block waits for.
const LATENCY: f32 = 0.57;
/// More for a wave that gathers 16-bit elements.
const GATHER: f32 = 0.44;
/// How many times as long instructions take when they depend on each other.
const LONE: f32 = 6.7;
/// For each round of adding k-lanes together, and for each lane that is left after them.
const ROUND: f32 = 0.173;
const LANE: f32 = 0.056;

/// Split-K's second launch: once, for each piece, and for each byte of a unit's partial sums.
pub(super) const SECOND_LAUNCH: f32 = 4.6;
const PIECE: f32 = 0.0019;
const PARTIAL_BYTE: f32 = 63e-6;

/// For each of a unit's bytes of memory, and more for the first ones, which push other data out of
/// the cache.
const BYTE: f32 = 28e-6;
const EARLY_BYTE: f32 = 35e-6;
const EARLY_BYTES: f32 = 450e3;
/// Memory is slower by this share for each further load that it takes to use up a cache line.
const NARROW: f32 = 0.07;

/// How a card differs from the one that was measured. All of it is assumed, from published rates.
#[derive(Clone, Copy)]
pub(super) struct Card {
    /// The factor on memory's time.
    memory: f32,
    /// The factor on all instructions, which is 2 for a unit of 64 lanes.
    pace: f32,
    /// Those on a multiply-add and on widening, for the product's type.
    multiply_add: f32,
    widen: f32,
    pub is_host: bool,
    per_unit: f32,
}

impl Card {
    pub(super) fn of(limits: &Limits, dtype: DType) -> Self {
        let is_rdna = matches!(limits.family, Rdna2 | Rdna3 | Rdna4);
        let double = if is_rdna { 16.0 } else { 2.0 };
        Self {
            memory: if limits.family == Hopper { 1.0 } else { 1.7 },
            pace: if is_rdna || limits.family == Hopper { 1.0 } else { 2.0 },
            multiply_add: match dtype {
                DType::F64 => double,
                DType::Complex64 => 4.0,
                DType::Complex128 => 4.0 * double,
                DType::I64 | DType::U64 => 12.0,
                _ if dtype.is_integer() => 2.0,
                _ => 1.0,
            },
            widen: match dtype.size() {
                _ if dtype.is_float8() => 8.0,
                ..4 => 1.0,
                _ => 0.0,
            },
            is_host: limits.family == Host,
            per_unit: 1.0 / limits.units as f32,
        }
    }

    /// The time for all of a product's bytes.
    pub(super) fn memory(&self, shape: &Shape) -> f32 {
        let bytes = shape.bytes * self.per_unit;
        self.memory * (bytes * BYTE + min(bytes, EARLY_BYTES) * EARLY_BYTE)
    }
}

/// These compile to one instruction, where `f32::min` and `f32::max` also look for NaN.
fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// What the loads of one k-tile take.
#[derive(Default)]
struct Loads {
    /// For 32 threads.
    instructions: f32,
    lines: f32,
    /// For a block.
    cache_bytes: f32,
}

impl Offer {
    /// How 32 neighbouring threads spread over the rows, the columns, k and the matrices.
    #[inline]
    fn spread(&self) -> [f32; 4] {
        if let Some(atom) = self.thin.atom {
            return [atom.side, atom.side, atom.piece_bytes / 16, 1].map(|lanes| lanes as f32);
        }
        let (lanes, mut left) = (&self.lanes, 32.0);
        let mut take = |count: u32| {
            let taken = min(count as f32, left);
            left /= taken;
            taken
        };
        let early = if lanes.access.k_first { take(1 << lanes.k_log2) } else { 0.0 };
        let (columns, rows) = (take(lanes.across[1]), take(lanes.across[0]));
        let k = if lanes.access.k_first { early } else { take(1 << lanes.k_log2) };
        [rows, columns, k, min(lanes.group_size as f32, left)]
    }

    /// `tile` is the rows and columns of a block's tile.
    #[inline]
    fn loads(&self, tile: [f32; 2]) -> Loads {
        let Self { thin, shape, lanes, .. } = self;
        let [row_lanes, column_lanes, k_lanes, matrices] = self.spread();
        let (size, k) = (shape.input_size as f32, shape.k.max(1) as f32);
        let per_chunk = 16 >> shape.input_size.ilog2();
        let (side_log2, depth, k_run) = match thin.atom {
            Some(atom) => {
                (atom.side.ilog2(), thin.depth >> (atom.piece_bytes / 16).ilog2(), per_chunk)
            }
            None => (0, thin.depth, if lanes.access.k_runs { shape.run(thin.depth) } else { 1 }),
        };
        let (k_tile, k_span) =
            (min(k, (thin.depth << lanes.k_log2) as f32), min(k, k_lanes * k_run as f32));

        let mut all = Loads::default();
        for (index, own_lanes) in [row_lanes, column_lanes].into_iter().enumerate() {
            let (axis, rows) = (&shape.axes[index], thin.share[index] >> side_log2);
            let run = match lanes.access.loads[index] {
                TRIHIP_THIN_K_RUNS => k_run,
                TRIHIP_THIN_ROW_RUNS => rows.min(per_chunk),
                _ => 1,
            };
            let instructions = ((rows * depth) >> run.ilog2()) as f32;

            // One instruction takes `count` stretches of `length` elements, `gap` lines apart.
            let (extent, step) =
                (axis.size as f32, if lanes.access.in_runs[index] { rows as f32 } else { 1.0 });
            let row_span = min(own_lanes * step, extent);
            let (length, across, gap) = if axis.k_major {
                (k_span, row_span, step)
            } else {
                (row_span, k_span, k_run as f32)
            };
            let per_stretch = min(max(128.0, length * size), gap * axis.pitch);
            let bytes = max(max(1.0, across / gap) * per_stretch, min(128.0, extent * k * size));
            all.instructions += instructions;
            all.lines += instructions * (matrices * bytes / 128.0).clamp(1.0, 32.0);

            // A part of a line is fetched in whole bursts.
            let (length, whole, lines) =
                if axis.k_major { (k_tile, k, tile[index]) } else { (tile[index], extent, k_tile) };
            all.cache_bytes += lines * max(length * size, if length < whole { 64.0 } else { 0.0 });
        }
        all.cache_bytes *= lanes.group_size as f32;
        all
    }

    #[inline]
    pub(super) fn terms(&self, card: &Card) -> Terms {
        let Self { thin, shape, lanes, .. } = self;
        let ([rows, columns], access) = (&shape.axes, &lanes.access);
        let (by_waves, team_log2) = (usize::from(thin.atom.is_some()), thin.team().ilog2());
        let tile = [0, 1].map(|i| shape.axes[i].size.min(lanes.across[i] * thin.share[i]) as f32);
        let (tiles, pieces) = (lanes.tiles.map(|count| count as f32), self.pieces as f32);
        let (k_lanes, k) = ((1 << lanes.k_log2) as f32, shape.k as f32);

        // The blocks on the busiest unit, the rounds in which they run, and each one's busy threads
        // in 32s.
        let live = if shape.banded { 0.5 + 0.5 / min(tiles[0], tiles[1]) } else { 1.0 };
        let per_unit = tiles[0] * tiles[1] * lanes.groups as f32 * pieces * live * card.per_unit;
        let blocks = if per_unit > 4.0 { per_unit + 0.5 } else { rounded_up(per_unit) };
        let share = 1.0 / thin.resident as f32;
        let rounds = match rounded_up(blocks * share - 0.01) {
            ..=1.0 => 1.0,
            rounds => (rounds + per_unit * share) / 2.0,
        };
        let threads =
            (lanes.across[0] * lanes.across[1] * lanes.group_size) << (lanes.k_log2 + team_log2);
        let fill =
            rows.size as f32 * columns.size as f32 / (tile[0] * tiles[0] * tile[1] * tiles[1]);
        let waves = threads.div_ceil(32) as f32 * fill;

        // The k-tiles of the longest block, and of a typical one.
        let k_tile_log2 = thin.depth.ilog2() + lanes.k_log2;
        let longest = (shape.depths[1].min(self.piece_k).saturating_add((1 << k_tile_log2) - 1)
            >> k_tile_log2) as f32;
        let (typical, masked) = match rows.banded || columns.banded {
            true => {
                let typical = shape.depths[0] as f32 / (pieces * (1 << k_tile_log2) as f32);
                let typical = min(longest, typical + if self.pieces > 1 { 0.0 } else { 0.5 });
                let elements = (thin.share[usize::from(!rows.banded)] * thin.depth) >> team_log2;
                (typical, min(typical, 1.0) * elements as f32)
            }
            false => (longest, 0.0),
        };

        let loads = self.loads(tile);
        let sums = (thin.share[0] * thin.share[1]) >> team_log2;
        let (depth, working, widened) = match thin.atom {
            Some(_) => (thin.depth as f32, shape.k.div_ceil(thin.depth) as f32, 0.0),
            None => {
                let own = if access.k_runs { shape.k } else { shape.k.div_ceil(1 << lanes.k_log2) };
                (
                    own.min(thin.depth) as f32,
                    k,
                    ((thin.share[0] + thin.share[1]) * thin.depth) as f32,
                )
            }
        };
        let arithmetic = card.pace
            * (sums as f32 * depth * card.multiply_add * MULTIPLY_ADD[by_waves]
                + widened * card.widen * WIDEN);
        let loading =
            card.pace * (K_TILE[by_waves] + loads.instructions * LOAD + loads.lines * LINE);

        let used =
            if by_waves == 1 { sums } else { rows.size.min(thin.share[0]) * thin.share[1] } as f32;
        let elements = tile[0] * tile[1] * lanes.group_size as f32;
        let (storing, finishing, adding) = if access.from_registers {
            let in_runs =
                access.in_runs[1] && shape.input_size <= 4 && columns.size.is_multiple_of(4);
            let run = if in_runs {
                thin.share[1] >> thin.atom.map_or(0, |atom| atom.side.ilog2())
            } else {
                1
            };
            (used / run as f32 * STORE, 0.0, 0.0)
        } else {
            let contiguous = !shape.banded && lanes.tiles[usize::from(!shape.transposed)] == 1
                || rows.size.min(columns.size) == 1;
            let each = FINISH[if shape.has_extras { 2 } else { usize::from(!contiguous) }];
            let at_once = (sums / 4).min(4) as f32;
            let turns = rounded_up(elements / (256.0 * at_once)) * at_once;
            let (shrinks, left_log2) = (lanes.k_log2 / sums.ilog2(), lanes.k_log2 % sums.ilog2());
            (
                used * SHARE,
                turns * each * card.pace,
                shrinks as f32 * ROUND + (1 << left_log2) as f32 * LANE,
            )
        };
        let outside = card.pace * (SETUP[by_waves] + masked * MASK + storing);

        let mirroring = MIRROR[usize::from(lanes.tiles != [1; 2])];

        let k_tiles = max(longest, blocks * typical);
        let busy_waves = k_tiles * waves * min(working, k_lanes) / k_lanes;
        let waits = max(longest, rounds * typical);
        let gathers =
            by_waves == 1 && shape.input_size == 2 && access.loads.contains(&TRIHIP_THIN_ELEMENTS);
        let taken = match columns.k_major {
            true if by_waves == 1 && shape.k > thin.depth => thin.depth as f32,
            false if lanes.tiles[1] > 1 => tile[1],
            _ => 128.0,
        };
        let narrow = max(128.0 / (taken * shape.input_size as f32) - 1.0, 0.0);
        let partials = pieces
            * shape.matrices as f32
            * rows.size as f32
            * columns.size as f32
            * shape.input_size.max(4) as f32;
        let second = SECOND_LAUNCH + pieces * PIECE + partials * card.per_unit * PARTIAL_BYTE;
        Terms {
            start: START + if self.pieces > 1 { second } else { 0.0 },
            // The host takes about a thousand times as long over a matrix instruction.
            arithmetic: busy_waves
                * arithmetic
                * if card.is_host && by_waves == 1 { 1e3 } else { 1.0 },
            loads: busy_waves * loading + k_tiles * loads.cache_bytes * CACHE_BYTE,
            stores: if shape.fills { blocks / live } else { blocks }
                * (waves * outside
                    + min(8.0, rounded_up(elements / 32.0)) * finishing
                    + if shape.mirrors { elements * mirroring } else { 0.0 }),
            cache: card.memory(shape) * (1.0 + narrow * NARROW),
            latency: waits * (LATENCY + if gathers { GATHER } else { 0.0 }),
            lone_arithmetic: waits * LONE * (arithmetic + loading),
            lone_stores: rounds * (LONE * (outside + finishing) + adding),
            ..Terms::all(0.0)
        }
    }
}

//! Which tiles a launch visits, and in what order. hip/matmul/tile_scheduler.hpp numbers them.

use super::product::{Product, Side};
use crate::kernels::abi::{Schedule, SmallDivisor};
use crate::kernels::matmul::Tile;
use crate::plan::Limits;
use crate::types::triangle::Rest;

/// Kernels number one matrix's tiles in signed 32 bits. This leaves room for their intermediate
/// sums.
const MAX_TILES: u64 = 1 << 28;

/// They number a launch's items in 31 bits too. Only matrices far smaller than a tile come near it,
/// and the direct kernel takes those.
pub(super) const MAX_ITEMS: u64 = i32::MAX as u64;

impl Schedule {
    /// Every tile, in stripes of `1 << stripe_log2` lines.
    pub(super) fn dense(matrices: u64, [lines, places]: [u64; 2], stripe_log2: u32) -> Self {
        let stripes = lines.div_ceil(1 << stripe_log2);
        let bits = |count: u64| count.next_power_of_two().ilog2() as i32;
        Self {
            matrices: SmallDivisor::new(matrices),
            stripe_tiles: SmallDivisor::new((places << stripe_log2).saturating_mul(matrices)),
            last_lines: SmallDivisor::new(lines - ((stripes - 1) << stripe_log2)),
            places: SmallDivisor::new(places),
            lines: lines as i32,
            stripes: stripes as i32,
            stripe_bits: bits(stripes),
            place_bits: bits(places),
            stripe_log2,
            ..Self::default()
        }
    }
}

/// The tiles of one matrix. Tile (i, j) is visited when `lo <= j * steps[1] - i * steps[0] <= hi`.
pub(super) struct Tiling {
    pub counts: [i64; 2],
    steps: [i64; 2],
    lo: i64,
    hi: i64,
    pub visited: u64,
}

impl Tiling {
    #[inline(always)]
    pub(super) fn new(product: &Product, tile: &Tile) -> Option<Self> {
        let (rows, columns) = (i64::from(tile.rows), i64::from(tile.columns));
        let counts =
            [product.c.rows.div_ceil(rows as u64), product.c.columns.div_ceil(columns as u64)];
        let all = counts[0] * counts[1];
        if all > MAX_TILES {
            return None;
        }
        let unit = rows.min(columns);
        let steps = [rows, columns].map(|side| if side < 2 * unit { 1 } else { side / unit });
        let counts = counts.map(|count| count as i64);
        let mut tiling = Self { counts, steps, lo: 0, hi: 0, visited: all };
        let dense = product.band.covers(product.c.rows, product.c.columns);
        if !dense && !matches!(product.rest, Rest::Fill(_)) {
            // Tiles can be counted only where one side is the other times a power of two.
            if rows.max(columns) != unit << (steps[0] * steps[1]).ilog2() {
                return None;
            }
            tiling.lo = -(columns - 1 - product.band.lo).div_euclid(unit);
            tiling.hi = (product.band.hi + rows - 1).div_euclid(unit);
            tiling.visited = tiling.tiles_up_to(tiling.hi) - tiling.tiles_up_to(tiling.lo - 1);
        }
        Some(tiling)
    }

    /// The tiles with `j * steps[1] - i * steps[0] <= most`. One of the steps is 1.
    #[inline]
    fn tiles_up_to(&self, most: i64) -> u64 {
        let ([rows, columns], [row_step, column_step]) = (self.counts, self.steps);
        // One side of a triangle's band lies outside the matrix.
        if most < (1 - rows) * row_step {
            return 0;
        } else if most >= (columns - 1) * column_step {
            return (rows * columns) as u64;
        }
        let scale = row_step * column_step;
        let [row_shift, column_shift] = [row_step.trailing_zeros(), column_step.trailing_zeros()];
        let lattice = |phase: i64| {
            let (row, column) = if column_step > 1 { (phase, 0) } else { (0, phase) };
            let rows = (rows - row + column_step - 1) >> column_shift;
            let columns = (columns - column + row_step - 1) >> row_shift;
            let most = (most + row - column) >> (row_shift + column_shift);
            let first = (-most).max(0).min(rows);
            let full = (columns - 1 - most).max(first).min(rows);
            (full - first) * (first + full + 2 * most + 1) / 2 + (rows - full) * columns
        };
        (0..scale).map(lattice).sum::<i64>() as u64
    }

    pub(super) fn schedule(&self, product: &Product, tile: &Tile, limits: &Limits) -> Schedule {
        // Stripes cross the axis along which a triangular operand makes the tiles longer.
        let [a, b] = &product.sides;
        let transposed = a.is_dense() && !b.is_dense();
        let (line, place) = if transposed { (1, 0) } else { (0, 1) };
        let leader = &product.sides[line];

        // The tiles in flight on one die read least when they make a square. Where their lengths
        // differ, stripes of half that height are assumed to be better, as they keep the long tiles
        // further ahead.
        let in_flight = (limits.units / limits.dies).max(1).saturating_mul(tile.resident);
        let square = u64::from(in_flight) * self.steps[place] as u64 / self.steps[line] as u64;
        let stripe_log2 = (square.max(1).ilog2() / 2).saturating_sub((!leader.is_dense()).into());
        let stripe_log2 = stripe_log2.min((self.counts[line] as u64).next_power_of_two().ilog2());
        let stripe_tiles = (self.counts[place] as u64) << stripe_log2;

        // No die can take over another's blocks. So where stripes differ in length, every die gets
        // a share of each.
        let share = stripe_tiles.saturating_mul(product.matrices) / u64::from(limits.dies);
        let die_run = u64::from(in_flight).min(if leader.is_dense() { u64::MAX } else { share });
        let (lo, hi) = if transposed { (-self.hi, -self.lo) } else { (self.lo, self.hi) };
        let counts = [line, place].map(|axis| self.counts[axis] as u64);
        Schedule {
            line_step_log2: self.steps[line].ilog2() as i32,
            place_step_log2: self.steps[place].ilog2() as i32,
            lo: lo as i32,
            hi: hi as i32,
            banded: (self.visited < (self.counts[0] * self.counts[1]) as u64).into(),
            transposed: transposed.into(),
            reversed: grows_downward(leader).into(),
            // The caps, of 16 dies and of runs of 256 tiles, are assumed.
            dies_log2: limits.dies.ilog2().min(4),
            die_run_log2: die_run.max(1).ilog2().min(8),
            ..Schedule::dense(product.matrices, counts, stripe_log2)
        }
    }
}

pub(super) fn grows_downward(side: &Side) -> bool {
    let (rows, k) = (side.matrix.rows, side.matrix.columns);
    let length = |row: u64| {
        let live = side.reach.columns_of(row..row + 1, k);
        live.end.saturating_sub(live.start)
    };
    length(rows - 1) > length(0)
}

//! Ways to lay an operand out, each inside guard zones.

use fastrand::Rng;
use trihip::Layout;

use crate::job::Placement;

/// Elements on each side of an operand. A multiple of 16 keeps its alignment.
const GUARD: usize = 64;

/// How to store the matrices of an operand.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    pub column_major: bool,
    /// Lines start at multiples of this many elements.
    pub line_multiple: usize,
    /// Elements by which the start is off a 16-byte boundary.
    pub skew: usize,
}

impl Storage {
    pub const PACKED: Self = Self { column_major: false, line_multiple: 1, skew: 0 };
    pub const ALIGNED: Self = Self { line_multiple: 16, ..Self::PACKED };
    pub const SKEWED: Self = Self { line_multiple: 7, skew: 3, ..Self::PACKED };

    pub fn by_columns(self, column_major: bool) -> Self {
        Self { column_major, ..self }
    }

    pub fn place(self, shape: &[usize]) -> Placement {
        let mut axes: Vec<_> = (0..shape.len()).rev().collect();
        axes.swap(0, self.column_major.into());
        let (mut strides, mut run) = (vec![0; shape.len()], 1);
        for (rank, axis) in axes.into_iter().enumerate() {
            strides[axis] = run as isize;
            run = (run * shape[axis]).next_multiple_of(if rank == 0 {
                self.line_multiple
            } else {
                1
            });
        }
        guarded(shape, &strides, self.skew)
    }
}

/// Row-major, with no guard zones: a memory checker then sees any access past its ends.
pub fn tight(shape: &[usize]) -> Placement {
    Placement::tight(Layout::row_major(shape).expect("the suite's shapes are within the limits"))
}

pub fn guarded(shape: &[usize], strides: &[isize], skew: usize) -> Placement {
    let reaches =
        || shape.iter().zip(strides).map(|(&n, &stride)| n.saturating_sub(1) as isize * stride);
    let below = reaches().map(|reach| reach.min(0).unsigned_abs()).sum::<usize>();
    let above = reaches().map(|reach| reach.max(0).unsigned_abs()).sum::<usize>();
    let offset = GUARD + skew + below;
    let layout = Layout::new(shape, strides, offset).expect("the suite's shapes are small");
    Placement { layout, len: offset + above + 1 + GUARD }
}

/// Axes in any order, with gaps, steps and reversals, and for an input repeats.
pub fn tangled(rng: &mut Rng, shape: &[usize], is_input: bool) -> Placement {
    let mut axes: Vec<_> = (0..shape.len()).rev().collect();
    match rng.u8(0..4) {
        0 => rng.shuffle(&mut axes),
        1 if axes.len() > 1 => axes.swap(0, 1),
        _ => {}
    }
    let (mut strides, mut run) = (vec![0; shape.len()], if rng.u8(0..5) == 0 { 2 } else { 1 });
    for axis in axes {
        if is_input && rng.u8(0..10) == 0 {
            continue;
        }
        strides[axis] = if rng.u8(0..6) == 0 { -(run as isize) } else { run as isize };
        run *= shape[axis].max(1);
        run = [run, run + rng.usize(1..4), run.next_multiple_of(16)][rng.usize(0..3)];
    }
    guarded(shape, &strides, if rng.bool() { 0 } else { rng.usize(0..16) })
}

/// The shape of an operand of a batch. An input may lack some of its axes, or have one matrix on them.
pub fn broadcast(rng: &mut Rng, batch: &[usize], matrix: [usize; 2], is_input: bool) -> Vec<usize> {
    let dropped = if is_input { rng.usize(0..=batch.len()) } else { 0 };
    let own = batch[dropped..].iter().map(|&size| if is_input && rng.bool() { 1 } else { size });
    own.chain(matrix).collect()
}

/// A size up to `most`, often on or beside a power of two, where tiles end.
pub fn edgy_size(rng: &mut Rng, most: usize) -> usize {
    let near_edge = (1usize << rng.u32(0..=most.ilog2())) + rng.usize(0..3) - 1;
    if rng.bool() { near_edge.clamp(1, most) } else { rng.usize(1..=most) }
}

/// Mostly one that crosses the matrix, sometimes one just outside it or at the end of `i64`.
pub fn any_diagonal(rng: &mut Rng, rows: usize, columns: usize) -> i64 {
    match rng.u8(0..12) {
        0 => [i64::MIN, i64::MAX, -(rows as i64), columns as i64][rng.usize(0..4)],
        1..6 => rng.i64(-1..=1),
        _ => rng.i64(-(rows as i64)..=columns as i64),
    }
}

//! Reduces a mask's operands to the fewest axes, in the output's memory order.

use smallvec::SmallVec;

use crate::kernels::abi::{Band, TRIHIP_MAX_MASK_AXES};
use crate::plan::operand::{Matrix, Operand, too_many_batch_axes};
use crate::types::error::Result;

/// Strides are in bytes. `slope` is what one step adds to the diagonal.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub size: u64,
    pub input: i64,
    pub output: i64,
    pub slope: i64,
}

pub(super) struct Axes {
    pub input: u64,
    pub output: u64,
    pub band: Band,
    pub in_place: bool,
    pub element_size: u64,
    /// The elements that are kept, and those that are filled.
    pub live_and_dead: [u128; 2],
    /// By rising output stride, which is positive. There is at least one, and its slope is 0 or 1.
    pub axes: SmallVec<[Axis; TRIHIP_MAX_MASK_AXES as usize]>,
}

impl Axes {
    /// `None` if there is nothing to write.
    pub(super) fn new(
        [input, output]: [&Operand; 2],
        band: Band,
        in_place: bool,
    ) -> Result<Option<Self>> {
        let (from, to, shape) = (input.matrix()?, output.matrix()?, output.layout.shape());
        let (all_live, all_dead) =
            (band.covers(to.rows, to.columns), band.misses(to.rows, to.columns));
        if in_place && all_live {
            return Ok(None);
        }
        let uniform = all_live || all_dead;
        let axis = |back: usize| {
            let ((size, output), (_, input)) =
                (output.axis_from_end(back), input.axis_from_end(back));
            let slope = if uniform || back > 1 { 0 } else { [1, -1][back] };
            Axis { size, input, output, slope }
        };
        let matrices = shape[..shape.len() - 2].iter().product::<usize>() as u128;
        let live = if all_dead { 0 } else { band.count(to.rows, to.columns) };
        let dead = u128::from(to.rows) * u128::from(to.columns) - live;
        let mut all = Self {
            input: from.address,
            output: to.address,
            band: if uniform { Band { lo: all_dead.into(), hi: 0 } } else { band },
            in_place,
            element_size: output.dtype.size() as u64,
            live_and_dead: [live * matrices, dead * matrices],
            axes: (0..shape.len()).map(axis).collect(),
        };
        if in_place && !uniform {
            all.skip_live_margin(&to);
        }
        all.simplify();
        match all.axes.len() {
            rank if rank > TRIHIP_MAX_MASK_AXES as usize => {
                Err(too_many_batch_axes(output, rank - 2))
            }
            _ => Ok(Some(all)),
        }
    }

    fn start_at(&mut self, axis: usize, index: u64) {
        let (Axis { input, output, slope, .. }, index) = (self.axes[axis], index as i64);
        self.input = self.input.wrapping_add_signed(index * input);
        self.output = self.output.wrapping_add_signed(index * output);
        self.band = self.band.recentred(index * slope);
    }

    /// Leaves out rows and columns with nothing dead, where they are most of the matrix.
    fn skip_live_margin(&mut self, matrix: &Matrix) {
        let (rows, columns) = (matrix.rows, matrix.columns);
        let dead = match self.band.complement(rows, columns) {
            [dead, other] | [other, dead] if other.misses(rows, columns) => dead,
            _ => return,
        };
        let needed =
            [dead.columns_of(0..rows, columns), dead.transposed().columns_of(0..columns, rows)];
        // Small matrices are masked several times as fast while they have no gaps.
        let gain = if rows * columns * self.element_size <= 4096 { 8 } else { 2 };
        for (axis, range) in needed.into_iter().enumerate() {
            if range.end - range.start < self.axes[axis].size / gain {
                self.start_at(axis, range.start);
                self.axes[axis].size = range.end - range.start;
            }
        }
    }

    fn simplify(&mut self) {
        self.axes.retain(|axis| axis.size > 1);
        for index in 0..self.axes.len() {
            let Axis { size, input, output, slope } = self.axes[index];
            if output < 0 {
                self.start_at(index, size - 1);
                self.axes[index] = Axis { size, input: -input, output: -output, slope: -slope };
            }
        }
        self.axes.sort_unstable_by_key(|axis| axis.output);
        self.axes.dedup_by(|outer, inner| {
            let merges = inner.slope == 0 && outer.slope == 0 && inner.continues_as(outer);
            if merges {
                inner.size *= outer.size;
            }
            merges
        });
        if self.axes.is_empty() {
            let stride = self.element_size as i64;
            self.axes.push(Axis { size: 1, input: stride, output: stride, slope: 0 });
        }
        if self.axes[0].slope < 0 {
            self.band = self.band.transposed();
            self.axes.iter_mut().for_each(|axis| axis.slope = -axis.slope);
        }
    }

    /// Then the work is nearly a fill, which leaves half the time of a copy for arithmetic.
    pub(super) fn is_mostly_dead(&self) -> bool {
        let [live, dead] = self.live_and_dead;
        4 * live < dead
    }

    pub(super) fn elements(&self) -> u64 {
        self.axes.iter().map(|axis| axis.size).product()
    }
}

impl Axis {
    /// Whether a step on `outer` is one more whole run of this axis, in both operands.
    fn continues_as(&self, outer: &Axis) -> bool {
        let run = |stride: i64| stride.checked_mul(self.size as i64);
        run(self.input) == Some(outer.input) && run(self.output) == Some(outer.output)
    }
}

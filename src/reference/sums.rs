//! The sums of a block of A * B, with what the error bound needs to know of their terms.

use std::cell::OnceCell;
use std::num::Wrapping;
use std::ops::{Add, Mul, Range};

use num_complex::Complex;

use super::Input;
use super::bound::{Bound, Rule, Terms};
use super::live::Live;
use crate::types::element::Element;
use crate::types::element::sealed::Number;

/// The rows of B that are held at once, so that they stay in cache.
const DEPTH: usize = 64;
/// The terms added in one pass over a row of sums. One at a time, loads and stores set the pace.
const GROUP: usize = 4;

/// A type in which the oracle computes.
pub(super) trait Wide:
    Copy + Default + Send + Sync + 'static + Add<Output = Self> + Mul<Output = Self>
{
    /// Integers do not, and so need no bound.
    const ROUNDS: bool = true;
    fn of(value: impl Number) -> Self;
    fn to<T: Number>(self) -> T;
    fn magnitude(self) -> f64;
    fn conjugate(self) -> Self {
        self
    }
    fn real_part(self) -> Self {
        self
    }
    /// Times alpha, beta or a scale.
    fn scaled(self, factor: Self) -> Self {
        factor * self
    }
    /// Of a term, whose magnitude is already known.
    fn square(self, magnitude: f64) -> f64 {
        magnitude * magnitude
    }
}

impl Wide for f64 {
    fn of(value: impl Number) -> Self {
        value.to_complex().re
    }
    fn to<T: Number>(self) -> T {
        T::from_complex(self.into())
    }
    #[inline]
    fn magnitude(self) -> f64 {
        self.abs()
    }
}

impl Wide for Complex<f64> {
    fn of(value: impl Number) -> Self {
        value.to_complex()
    }
    fn to<T: Number>(self) -> T {
        T::from_complex(self)
    }
    #[inline]
    fn magnitude(self) -> f64 {
        self.re.abs() + self.im.abs()
    }
    fn conjugate(self) -> Self {
        self.conj()
    }
    fn real_part(self) -> Self {
        self.re.into()
    }
    /// A factor with no imaginary part is a real one, and makes no NaN of an infinity.
    fn scaled(self, factor: Self) -> Self {
        if factor.im == 0.0 { self * factor.re } else { factor * self }
    }
    #[inline]
    fn square(self, _: f64) -> f64 {
        self.norm_sqr()
    }
}

impl Wide for Wrapping<i64> {
    const ROUNDS: bool = false;
    fn of(value: impl Number) -> Self {
        Self(value.to_i64())
    }
    fn to<T: Number>(self) -> T {
        T::from_i64(self.0)
    }
    #[inline]
    fn magnitude(self) -> f64 {
        0.0
    }
}

/// An operand, read as `W`. Behind it the sums are compiled for each wide type, of which there are
/// three, and not for each pair of element types.
pub(super) trait Widened<W>: Send + Sync {
    /// Some columns of a row of matrix number `matrix` in a batch of shape `batch`.
    fn row(&self, batch: &[usize], matrix: usize, row: usize, columns: Range<usize>) -> Vec<W>;
}

impl<T: Number + Element, W: Wide> Widened<W> for Input<'_, T> {
    fn row(&self, batch: &[usize], matrix: usize, row: usize, columns: Range<usize>) -> Vec<W> {
        let mut stored = vec![T::zeroed(); columns.len()];
        self.read(self.matrix_start(batch, matrix), row, columns.start, &mut stored);
        let mut values = vec![W::default(); stored.len()];
        for (value, &stored) in values.iter_mut().zip(&stored) {
            *value = W::of(stored);
        }
        values
    }
}

/// One matrix of A or B.
pub(super) struct Operand<'a, W> {
    pub input: &'a dyn Widened<W>,
    pub batch: &'a [usize],
    pub matrix: usize,
    pub live: Live,
}

/// The live elements of some columns of an operand's row.
struct Line<W> {
    /// The dead columns before them.
    skipped: usize,
    values: Vec<W>,
    /// Of each value, and the least of them. Random data seldom needs them.
    granules: OnceCell<(Vec<f64>, f64)>,
}

impl<W: Wide> Operand<'_, W> {
    fn line(&self, row: usize, columns: Range<usize>) -> Line<W> {
        let Self { input, batch, matrix, .. } = *self;
        let live = |column: &usize| self.live.holds(row, *column);
        let Some((first, last)) = columns.clone().find(live).zip(columns.clone().rfind(live))
        else {
            return Line { skipped: 0, values: Vec::new(), granules: OnceCell::new() };
        };
        let mut values = input.row(batch, matrix, row, first..last + 1);
        // A unit diagonal is the edge of the live half, so it can only be at an end.
        for column in [first, last] {
            if self.live.is_one(row, column) {
                values[column - first] = W::of(1i64);
            }
        }
        Line { skipped: first - columns.start, values, granules: OnceCell::new() }
    }
}

impl<W: Wide> Line<W> {
    fn columns(&self) -> Range<usize> {
        self.skipped..self.skipped + self.values.len()
    }

    fn granules(&self, bound: &Bound) -> &(Vec<f64>, f64) {
        self.granules.get_or_init(|| {
            let each: Vec<_> = self.values.iter().map(|v| bound.input.granule(v.to())).collect();
            let least = each.iter().copied().fold(f64::INFINITY, lesser);
            (each, least)
        })
    }
}

/// `a` if `b` is NaN, as the granule of zero times a subnormal is. It is quicker than `f64::min`.
fn lesser(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

/// A row of sums. The fields of their [`Terms`] lie apart, so that loops over them vectorize.
#[derive(Clone)]
pub(super) struct Row<W> {
    sums: Vec<W>,
    magnitudes: Vec<f64>,
    squares: Vec<f64>,
    granules: Vec<f64>,
    /// No sum that may yet be exact has a coarser granule, so terms as coarse as this change nothing.
    /// After a few terms it is zero on random data, and 1 on whole numbers.
    coarsest: f64,
}

impl<W: Wide> Row<W> {
    pub(super) fn get(&self, column: usize) -> (W, Terms) {
        let (magnitude, squares) = (self.magnitudes[column], self.squares[column]);
        (self.sums[column], Terms { magnitude, squares, granule: self.granules[column] })
    }

    /// Adds `left[i] * right[i]` for each `i` in turn. The lines have the same live columns.
    fn add<const N: usize>(&mut self, left: &[W], right: &[Line<W>], floors: [f64; 2]) {
        let columns = right[0].columns();
        let width = columns.len();
        let left: [_; N] = std::array::from_fn(|i| (left[i], left[i].magnitude() + floors[0]));
        let right: [_; N] = std::array::from_fn(|i| &right[i].values[..width]);
        let sums = &mut self.sums[columns.start..][..width];
        let magnitudes = &mut self.magnitudes[columns.start..][..width];
        let squares = &mut self.squares[columns.start..][..width];
        // Not `for`: a build with little optimization would spend most of its time stepping ranges.
        let mut j = 0;
        while j < width {
            let (mut sum, mut magnitude, mut square) = (sums[j], magnitudes[j], squares[j]);
            let mut i = 0;
            while i < N {
                let term = left[i].0 * right[i][j];
                let size = left[i].1 * (right[i][j].magnitude() + floors[1]);
                sum = sum + term;
                magnitude += size;
                square += term.square(size);
                i += 1;
            }
            sums[j] = sum;
            if W::ROUNDS {
                (magnitudes[j], squares[j]) = (magnitude, square);
            }
            j += 1;
        }
    }

    /// Takes in the granules of terms that have just been added.
    fn refine(&mut self, left: &[W], right: &[Line<W>], bound: &Bound) {
        for (left, line) in left.iter().zip(right) {
            if self.coarsest == 0.0 {
                return;
            }
            let (left, (each, least)) = (bound.input.granule(left.to()), line.granules(bound));
            if left * least < self.coarsest {
                for (granule, right) in self.granules[line.skipped..].iter_mut().zip(each) {
                    *granule = lesser(*granule, left * right);
                }
                let open = (self.granules.iter().zip(&self.magnitudes))
                    .filter(|&(&granule, &size)| bound.sum.holds_multiples(granule, size));
                self.coarsest = open.map(|(&granule, _)| granule).fold(0.0, f64::max);
            }
        }
    }
}

/// A term with a dead element is left out.
pub(super) fn sums<W: Wide>(
    [a, b]: [Operand<W>; 2],
    [rows, columns]: [Range<usize>; 2],
    k: usize,
    bound: Option<&Bound>,
) -> Vec<Row<W>> {
    let floors = bound.map_or([0.0; 2], |bound| bound.floors);
    let bound = bound.filter(|bound| bound.rule != Rule::Residual);
    let empty = Row {
        sums: vec![W::default(); columns.len()],
        magnitudes: vec![0.0; columns.len()],
        squares: vec![0.0; columns.len()],
        granules: vec![f64::INFINITY; columns.len()],
        coarsest: f64::INFINITY,
    };
    let mut block = vec![empty; rows.len()];
    for first_k in (0..k).step_by(DEPTH) {
        let ks = first_k..k.min(first_k + DEPTH);
        let b_lines: Vec<Line<W>> = ks.clone().map(|k| b.line(k, columns.clone())).collect();
        for (row, sums) in rows.clone().zip(&mut block) {
            let a_line = a.line(row, ks.clone());
            let b_lines = &b_lines[a_line.columns()];
            for (left, right) in a_line.values.chunks(GROUP).zip(b_lines.chunks(GROUP)) {
                if left.len() == GROUP && right.iter().all(|it| it.columns() == right[0].columns())
                {
                    sums.add::<GROUP>(left, right, floors);
                } else {
                    (0..left.len()).for_each(|i| sums.add::<1>(&left[i..], &right[i..], floors));
                }
                if let Some(bound) = bound {
                    sums.refine(left, right, bound);
                }
            }
        }
    }
    block
}

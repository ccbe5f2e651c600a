//! One head's state in f64, and how far from it a kernel's may be. docs/oracle.md explains the bound.

use crate::reference::format::Format;
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};

/// How many times the root of the sum of the roundings' squares an error may be.
const MARGIN: f64 = 3.0;
/// A chunked method corrects nothing within a chunk, so errors last at least this many tokens.
const LEAST_MEMORY: f64 = 64.0;
/// The error of one token's work on an element of f32: an exponential, a product and a sum.
const STEP_ERROR: f64 = 3.0 * f32::EPSILON as f64;

/// How a kernel may round the operands of its products.
#[derive(Clone, Copy)]
pub(super) struct Precision {
    roundoff: f64,
    /// A value below the least normal one has that one's error.
    least_normal: f64,
}

impl Precision {
    pub(super) fn of(dtype: DType) -> Result<Self> {
        let format =
            Format::of(dtype).filter(|_| [DType::F16, DType::BF16, DType::F32].contains(&dtype));
        let rule = || "for a causal product it must be f16 or bf16 or f32".to_owned();
        let format = format.ok_or_else(|| Error::DType { operand: "q", dtype, rule: rule() })?;
        // In f32 no operand is rounded, but the dot products are.
        let roundoff = format.roundoff().max(4.0 * f64::from(f32::EPSILON));
        Ok(Self { roundoff, least_normal: format.least_normal })
    }
}

pub(super) struct Token<'a> {
    pub k: &'a [f64],
    pub v: &'a [f64],
    /// With one, it is the delta rule.
    pub beta: Option<f64>,
    pub decay: f64,
}

/// A right value, the error that is allowed, and the error to expect on random data.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub exact: f64,
    pub bound: f64,
    pub unit: f64,
}

/// What the error of one column of the state depends on. All are lengths of vectors along Dk.
#[derive(Clone, Copy, Default)]
struct Column {
    /// The sum of the squares of what was rounded on its way in, as far as that has not faded.
    squares: f64,
    /// The greatest that the column has been, as decayed since. A kernel may have rounded it then.
    peak: f64,
    /// The sum of its sizes at each token, likewise. The errors of f32 steps can all be alike.
    path: f64,
}

#[derive(Clone)]
pub(super) struct Recurrence {
    /// Row-major.
    state: Vec<f64>,
    columns: Vec<Column>,
    precision: Precision,
}

/// `sums[c] += factor * of(row[c])`.
fn add_row(sums: &mut [f64], factor: f64, row: &[f64], of: impl Fn(f64) -> f64) {
    // Not `for`: a build with little optimization would spend most of its time stepping it.
    let (row, mut c) = (&row[..sums.len()], 0);
    while c < sums.len() {
        sums[c] += factor * of(row[c]);
        c += 1;
    }
}

fn square(value: f64) -> f64 {
    value * value
}

impl Recurrence {
    pub(super) fn new(state: Vec<f64>, values: usize, precision: Precision) -> Self {
        let mut recurrence = Self { state, columns: vec![Column::default(); values], precision };
        recurrence.note_sizes();
        recurrence
    }

    /// `sum(weight(key) * of(S[key][c]))` for each column c.
    fn weighted(&self, weight: impl Fn(usize) -> f64, of: impl Fn(f64) -> f64 + Copy) -> Vec<f64> {
        let mut sums = vec![0.0; self.columns.len()];
        for (key, row) in self.state.chunks(sums.len()).enumerate() {
            add_row(&mut sums, weight(key), row, of);
        }
        sums
    }

    fn note_sizes(&mut self) {
        let sizes = self.weighted(|_| 1.0, square).into_iter().map(f64::sqrt);
        for (column, size) in self.columns.iter_mut().zip(sizes) {
            (column.peak, column.path) = (column.peak.max(size), column.path + size);
        }
    }

    pub(super) fn take(&mut self, Token { k, v, beta, decay }: Token) {
        if decay != 1.0 {
            self.state.iter_mut().for_each(|element| *element *= decay);
        }
        let (length, floor) =
            (k.iter().copied().map(square).sum::<f64>(), self.precision.least_normal);
        let mut added = v.to_vec();
        let mut rounded: Vec<_> = v.iter().map(|value| value.abs() + floor).collect();
        // How the token changes an error: at most, and on average over the error's directions.
        let (mut growth, mut fading) = (1.0, 1.0);
        if let Some(beta) = beta {
            let recalled = self.weighted(|key| k[key], |element| element);
            let terms = self.weighted(|key| square(k[key]), square);
            for (c, recalled) in recalled.into_iter().enumerate() {
                added[c] = beta * (v[c] - recalled);
                rounded[c] = beta.abs() * (rounded[c] + recalled.abs() + terms[c].sqrt()) + floor;
            }
            let along_key = square(1.0 - beta * length);
            growth = along_key.sqrt().max(1.0);
            fading = match along_key > 1.0 {
                true => along_key,
                false => 1.0 - (1.0 - along_key) / LEAST_MEMORY.max(k.len() as f64),
            };
        }
        for (row, &key) in self.state.chunks_mut(added.len()).zip(k) {
            add_row(row, key, &added, |value| value);
        }
        for (column, rounded) in self.columns.iter_mut().zip(rounded) {
            *column = Column {
                squares: square(decay) * fading * column.squares + length * square(rounded),
                peak: decay * growth * column.peak,
                path: decay * fading.sqrt() * column.path,
            };
        }
        self.note_sizes();
    }

    /// Of a column's product with a vector of this length.
    fn estimate(&self, exact: f64, column: &Column, length: f64) -> Estimate {
        let Precision { roundoff, least_normal } = self.precision;
        let keys = (self.state.len() / self.columns.len()).max(1) as f64;
        let rounded = column.squares.sqrt() + column.peak + least_normal * keys.sqrt();
        let error = length * (roundoff * rounded + STEP_ERROR * column.path);
        // On random data the error is spread over Dk directions, of which the vector picks one.
        Estimate { exact, bound: MARGIN * error, unit: error / keys.sqrt() }
    }

    pub(super) fn output(&self, q: &[f64], scale: f64) -> Vec<Estimate> {
        let length = scale.abs() * q.iter().copied().map(square).sum::<f64>().sqrt();
        let sums = self.weighted(|key| q[key], |element| element).into_iter();
        sums.zip(&self.columns)
            .map(|(sum, column)| self.estimate(scale * sum, column, length))
            .collect()
    }

    pub(super) fn state(&self) -> impl Iterator<Item = Estimate> {
        let elements = self.state.iter().zip(self.columns.iter().cycle());
        elements.map(|(&exact, column)| self.estimate(exact, column, 1.0))
    }
}

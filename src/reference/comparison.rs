//! The outcome of comparing a result with the right one.

use std::fmt;

const MOST_EXAMPLES: usize = 8;
/// An accumulator that truncates at every step has errors of under one unit at the root mean square.
/// Chance does not take one element in 10^12 to eight times that.
const MOST_WORST_ERROR: f64 = 8.0;

/// The outcome of a comparison.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Comparison<T> {
    /// Elements compared.
    pub checked: u64,
    /// Elements that are wrong.
    pub mismatches: u64,
    /// The first few of those.
    pub examples: Vec<Mismatch<T>>,
    errors: Errors,
}

/// One wrong element.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mismatch<T> {
    /// Its index on each axis.
    pub index: Vec<usize>,
    /// The right value, rounded to the type.
    pub expected: T,
    /// The value found.
    pub actual: T,
    /// The error allowed, or `None` if the bits must match.
    pub bound: Option<f64>,
}

/// Of the elements whose error was measured.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Errors {
    count: u64,
    worst: f64,
    squares: f64,
}

impl<T> Comparison<T> {
    /// Whether every element was right: within the error that any order of summation can have on
    /// any data.
    pub fn is_match(&self) -> bool {
        self.mismatches == 0
    }

    /// Whether it is a match, and its errors are also no more than the accumulator should give on
    /// random data: 1 at the root mean square, with a margin for a small result, and 8 at worst.
    ///
    /// This tells a true f32 product from one whose inputs were rounded to TF32 or bf16. A correct
    /// kernel can fail it where rounding errors line up, as they do if all the terms are equal.
    pub fn is_strict_match(&self) -> bool {
        let Errors { count, worst, squares } = self.errors;
        self.is_match()
            && worst <= MOST_WORST_ERROR
            && squares <= count as f64 + MOST_WORST_ERROR.powi(2)
    }

    /// The largest error beyond the output's rounding. Its unit is what an accumulator that truncates
    /// at every step can be expected to lose on random data; docs/oracle.md defines it. `None` if no
    /// element is a finite floating-point sum.
    pub fn worst_error(&self) -> Option<f64> {
        (self.errors.count > 0).then_some(self.errors.worst)
    }

    /// The root mean square of the errors, in the unit of [`worst_error`](Self::worst_error).
    pub fn rms_error(&self) -> Option<f64> {
        let Errors { count, squares, .. } = self.errors;
        (count > 0).then(|| (squares / count as f64).sqrt())
    }

    /// Adds the outcome of a later piece.
    pub fn merge(mut self, later: Self) -> Self {
        self.checked += later.checked;
        self.mismatches += later.mismatches;
        self.examples.extend(later.examples);
        self.examples.truncate(MOST_EXAMPLES);
        self.errors.add(later.errors);
        self
    }

    pub(crate) fn map<U>(self, convert: impl Fn(T) -> U) -> Comparison<U> {
        let mut examples = Vec::new();
        for Mismatch { index, expected, actual, bound } in self.examples {
            let (expected, actual) = (convert(expected), convert(actual));
            examples.push(Mismatch { index, expected, actual, bound });
        }
        Comparison {
            checked: self.checked,
            mismatches: self.mismatches,
            examples,
            errors: self.errors,
        }
    }

    pub(super) fn add_error(&mut self, error: f64) {
        self.errors.add(Errors { count: 1, worst: error, squares: error * error });
    }

    pub(super) fn add_mismatch(&mut self, example: impl FnOnce() -> Mismatch<T>) {
        self.mismatches += 1;
        if self.examples.len() < MOST_EXAMPLES {
            self.examples.push(example());
        }
    }
}

impl Errors {
    fn add(&mut self, others: Self) {
        self.count += others.count;
        self.worst = self.worst.max(others.worst);
        self.squares += others.squares;
    }
}

impl<T> Default for Comparison<T> {
    fn default() -> Self {
        Self { checked: 0, mismatches: 0, examples: Vec::new(), errors: Errors::default() }
    }
}

impl<T: fmt::Debug> fmt::Display for Comparison<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} elements differ", self.mismatches, self.checked)?;
        if let Some((worst, rms)) = self.worst_error().zip(self.rms_error()) {
            write!(f, "; the error is {worst:.3} at worst and {rms:.3} at the root mean square")?;
        }
        self.examples.iter().try_for_each(|Mismatch { index, expected, actual, bound }| {
            write!(f, "\n  at {index:?}: {actual:?}, expected {expected:?}")?;
            bound.map_or(Ok(()), |bound| write!(f, " within {bound:.2e}"))
        })
    }
}

//! Values for made-up operands. Each is a function of its position, so none need be stored.

use trihip::{DType, Layout};

use super::{Format, Index, Number};

/// Fills a run of bytes with a buffer's elements from some position on.
pub type Generate = Box<dyn Fn(usize, &mut [u8]) + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// Any bits, NaN payloads included.
    Bits,
    /// Floats in [-1, 1) that are never subnormal, or any integer.
    Random,
    /// -2 to 2. A product's A and B are instead those of exact.rs, whose sums stay small.
    SmallIntegers,
    Constant(f64),
    /// Square matrices with a diagonal of size 1 to 2, whose triangles are all invertible. The other
    /// elements are random, up to `gain` over the root of the side.
    Regular {
        side: usize,
        gain: f64,
    },
}

/// Bits that look random, and differ for each index.
pub(super) fn noise(index: u64) -> u64 {
    let mixed = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93).swap_bytes()
}

/// In [-1, 1), as a whole number of steps of 2^-`fraction_bits`.
pub(super) fn fraction(noise: u64, fraction_bits: u32) -> f64 {
    let steps = (noise as i64) << (63 - fraction_bits) >> (63 - fraction_bits);
    steps as f64 / (1u64 << fraction_bits) as f64
}

impl Pattern {
    /// Each `seed` gives another sequence.
    pub fn generator(self, dtype: DType, seed: u64) -> Generate {
        let format = Format::of(dtype);
        Box::new(move |position, run| self.fill(format, seed, position, run))
    }

    fn fill(self, format: Format, seed: u64, position: usize, run: &mut [u8]) {
        let first = (seed << 59) + position as u64;
        let mut index = first;
        let mut next = || {
            index += 1;
            noise(index - 1)
        };
        match self {
            Self::Bits => (format.any_bits)(first, run),
            Self::Random => (format.random)(first, run),
            Self::SmallIntegers => (format.round)(run, &mut || ((next() % 5) as f64 - 2.0).into()),
            Self::Constant(value) => (format.round)(run, &mut || value.into()),
            Self::Regular { side, gain } => {
                let (scale, mut at) =
                    (gain / (side as f64).sqrt(), position % (side * side).max(1));
                (format.round)(run, &mut || {
                    let (noise, on_diagonal) = (next(), at.is_multiple_of(side + 1));
                    at = if at + 1 == side * side { 0 } else { at + 1 };
                    let random =
                        Number::new(fraction(noise, 52), fraction(noise.rotate_left(32), 52));
                    if !on_diagonal {
                        return random * scale;
                    }
                    // Half the pivots of a complex matrix are large in their imaginary part.
                    let shift = if noise >> 60 & 1 == 0 { 1.5 } else { -1.5 };
                    let imaginary = format.dtype.is_complex() && noise >> 61 & 1 == 1;
                    random * 0.5 + if imaginary { Number::new(0.0, shift) } else { shift.into() }
                });
            }
        }
    }
}

/// The contents of a buffer that `layout` fills, with no gap, repeat or reversal.
pub fn by_index(
    dtype: DType,
    layout: &Layout,
    value: impl Fn(Index) -> Number + Send + Sync + 'static,
) -> Generate {
    let strides = layout.strides().iter().map(|&stride| stride.max(1) as usize);
    let mut batch: Vec<_> = layout.shape().iter().copied().zip(strides).collect();
    let [columns, rows] = [(); 2].map(|()| batch.pop().unwrap_or((1, 1)));
    let (along, (size, stride)) = if rows.0 > 1 && rows.1 == 1 { (1, rows) } else { (2, columns) };
    let round = Format::of(dtype).round;
    Box::new(move |mut position, run| {
        // The index is worked out at the start of each line, and `left` counts down along it.
        let (mut index, mut left) = ([0; 3], 0);
        round(run, &mut || {
            if left == 0 {
                let on = |(size, stride): (usize, usize)| position / stride % size;
                let matrix = batch.iter().fold(0, |matrix, &axis| matrix * axis.0 + on(axis));
                index = [matrix, on(rows), on(columns)];
                left = if stride == 1 { size - index[along] } else { 1 };
                position += left;
            } else {
                index[along] += 1;
            }
            left -= 1;
            value(index)
        });
    })
}

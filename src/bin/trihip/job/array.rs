//! A made-up operand on a device. It is uploaded and checked in pieces, on all cores.
//!
//! It holds bytes, whatever its element type, so that this code is compiled once.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use trihip::reference::{Comparison, Input};
use trihip::{Buffer, DType, DynView, DynViewMut, Layout, Result, Stream, native};

use super::{Elements, Format, Generate, Index, Number, Oracle, Pattern, Scalar, Work, by_index};

/// Elements in a piece. Smaller ones would leave the reference too few rows to reuse B over.
const PIECE: usize = 1 << 19;
const LEAST_PIECE: usize = PIECE / 32;
/// Arrays up to this size have their dead elements and gaps poisoned, which needs a host copy.
const MOST_POISONED: usize = 1 << 22;

/// The elements in each run of a sample.
const RUN: usize = 32;

/// How much of an output is checked.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    All,
    /// A sample of this many runs, spread over it.
    Runs(usize),
}

impl Coverage {
    pub const SAMPLE: Self = Self::Runs(256);

    /// A sample for which the reference sums about this many terms, but of 8 to 256 runs.
    pub fn affordable(work: &Work, terms: f64) -> Self {
        // The operations for each byte that is written are K for a 16-bit type, and at least K / 4.
        let depth = work.operations / work.written;
        Self::Runs(((terms / depth / RUN as f64) as usize).clamp(8, 256))
    }
}

/// A layout in a buffer of `len` elements.
#[derive(Clone, Debug)]
pub struct Placement {
    pub layout: Layout,
    pub len: usize,
}

#[derive(Clone)]
pub struct Verdict {
    pub checked: u64,
    /// Wrong elements, and changed ones outside the output.
    pub mismatches: u64,
    pub report: String,
    /// The worst and the root-mean-square error of floating-point sums, as the reference counts them.
    pub errors: Option<[f64; 2]>,
    /// Whether it passes the reference's strict test too.
    pub is_strict_match: bool,
    /// Of the bits of a small output, or of a sample.
    pub digest: u64,
}

/// Compares a piece of an output, given the whole buffer if that was downloaded.
type Compare<'a> = dyn Fn(&Stream, &[u8], Range<usize>) -> Result<Comparison<Scalar>> + Sync + 'a;

/// Which elements, by row and column, may affect the result.
type Matters<'a> = &'a dyn Fn(usize, usize) -> bool;

enum Contents {
    Stored(Elements),
    Generated(Generate),
}

pub struct Array {
    dtype: DType,
    layout: Layout,
    contents: Contents,
    buffer: Buffer<u8>,
    /// Kernels often agree in every bit, and then the reference need not be worked out again.
    accepted: Mutex<Vec<Verdict>>,
}

impl Placement {
    pub fn tight(layout: Layout) -> Self {
        Self { len: layout.len(), layout }
    }

    pub fn view(&self, dtype: DType) -> Result<DynView<'static>> {
        DynView::placeholder_as(dtype, &self.layout)
    }

    pub fn view_mut(&self, dtype: DType) -> Result<DynViewMut<'static>> {
        DynViewMut::placeholder_as(dtype, &self.layout)
    }

    pub fn transposed(self) -> Self {
        Self { layout: self.layout.transpose(), ..self }
    }
}

/// The positions in the buffer of the elements at row-major positions `range`.
fn positions(layout: &Layout, range: Range<usize>) -> impl Iterator<Item = usize> {
    let axes = || layout.shape().iter().zip(layout.strides()).rev();
    let (&columns, &step) = axes().next().unwrap_or((&1, &0));
    // Divisions are slow, so they find only the start of each row, and `left` counts down along it.
    let (mut position, mut left) = (0usize, 0);
    range.map(move |mut index| {
        position = position.wrapping_add_signed(step);
        if left == 0 {
            left = columns - index % columns;
            position = axes().fold(layout.offset(), |position, (&size, &stride)| {
                let coordinate = index % size;
                index /= size;
                position.wrapping_add_signed(coordinate as isize * stride)
            });
        }
        left -= 1;
        position
    })
}

fn digest_of(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    hasher.finish()
}

/// In order. A sample has the first and last elements, and a run somewhere in each equal share.
fn pieces(len: usize, coverage: Coverage) -> Vec<Range<usize>> {
    let runs = match coverage {
        Coverage::Runs(runs) if len > 2 * runs * RUN => runs,
        _ => {
            let least = if coverage == Coverage::All { LEAST_PIECE } else { RUN };
            let piece = (len / rayon_core::current_num_threads() + 1).clamp(least, PIECE);
            return (0..len).step_by(piece).map(|first| first..len.min(first + piece)).collect();
        }
    };
    let (mut rng, share) = (fastrand::Rng::with_seed(len as u64), len / runs);
    let inner = (1..runs - 1).map(|index| index * share + rng.usize(..=share - RUN));
    [0].into_iter().chain(inner).chain([len - RUN]).map(|first| first..first + RUN).collect()
}

/// Calls `work` with each index below `count`, on all cores. Many pieces of a whole array get streams
/// of their own, so that copies overlap.
fn on_streams(
    stream: &Stream,
    (count, coverage): (usize, Coverage),
    work: &(dyn Fn(&Stream, usize) -> Result<()> + Sync),
) -> Result<()> {
    stream.synchronize()?;
    let threads = rayon_core::current_num_threads();
    let streams = if count > threads && coverage == Coverage::All { threads } else { 0 };
    let own = (0..streams).map(|_| stream.device().stream()).collect::<Result<Vec<_>>>()?;
    let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
    let take_turns = |stream| {
        while failure.get().is_none() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= count {
                return;
            }
            if let Err(error) = work(stream, index) {
                failure.get_or_init(|| error);
            }
        }
    };
    rayon_core::in_place_scope(|scope| {
        for thread in 1..threads.min(count) {
            let (take_turns, stream) = (&take_turns, own.get(thread).unwrap_or(stream));
            scope.spawn(move |_| take_turns(stream));
        }
        take_turns(own.first().unwrap_or(stream));
    });
    failure.into_inner().map_or(Ok(()), Err)
}

impl Contents {
    /// `size` is the bytes in an element.
    fn copy_to(&self, size: usize, position: usize, run: &mut [u8]) {
        match self {
            Self::Stored(values) => run.copy_from_slice(&values[position * size..][..run.len()]),
            Self::Generated(generate) => generate(position, run),
        }
    }
}

impl Array {
    pub fn new(
        stream: &Stream,
        dtype: DType,
        placement: &Placement,
        (pattern, seed): (Pattern, u64),
        matters: Matters,
    ) -> Result<Self> {
        let generate = pattern.generator(dtype, seed);
        match placement.len.max(placement.layout.len()) > MOST_POISONED {
            true => Self::holding(stream, dtype, placement, Contents::Generated(generate)),
            false => Self::stored(stream, dtype, placement, generate, matters),
        }
    }

    /// With any bits, all of which matter.
    pub fn of_bits(
        stream: &Stream,
        dtype: DType,
        placement: &Placement,
        seed: u64,
    ) -> Result<Self> {
        Self::new(stream, dtype, placement, (Pattern::Bits, seed), &|_, _| true)
    }

    /// With elements that are a function of their index, however they are laid out.
    pub fn from_fn(
        stream: &Stream,
        dtype: DType,
        placement @ Placement { layout, len }: &Placement,
        value: impl Fn(Index) -> Number + Send + Sync + 'static,
        matters: Matters,
    ) -> Result<Self> {
        if *len > MOST_POISONED && *len == layout.len() && layout.offset() == 0 {
            let generate = by_index(dtype, layout, value);
            return Self::holding(stream, dtype, placement, Contents::Generated(generate));
        }
        let in_order = by_index(dtype, &Layout::row_major(layout.shape())?, value);
        Self::stored(stream, dtype, placement, in_order, matters)
    }

    /// With these elements, in row-major order.
    pub fn of(stream: &Stream, dtype: DType, shape: &[usize], values: Elements) -> Result<Self> {
        let placement = Placement::tight(Layout::row_major(shape)?);
        Self::holding(stream, dtype, &placement, Contents::Stored(values))
    }

    fn holding(
        stream: &Stream,
        dtype: DType,
        Placement { layout, len }: &Placement,
        contents: Contents,
    ) -> Result<Self> {
        let (layout, buffer) = (layout.clone(), native::room_for(stream, dtype, *len)?);
        let mut array = Self { dtype, layout, contents, buffer, accepted: Mutex::default() };
        array.reset(stream, Coverage::All).map(|()| array)
    }

    /// `in_order` gives the elements in row-major order.
    fn stored(
        stream: &Stream,
        dtype: DType,
        placement @ Placement { layout, len }: &Placement,
        in_order: Generate,
        matters: Matters,
    ) -> Result<Self> {
        let mut generated = Elements::zeros(dtype, layout.len());
        let (mut values, size) = (Format::of(dtype).poison(*len), dtype.size());
        let pieces = generated.chunks_mut(LEAST_PIECE * size).enumerate();
        let (count, pieces) = (pieces.len(), Mutex::new(pieces));
        on_streams(stream, (count, Coverage::SAMPLE), &|_, _| {
            let next = pieces.lock().unwrap_or_else(PoisonError::into_inner).next();
            next.into_iter().for_each(|(index, piece)| in_order(index * LEAST_PIECE, piece));
            Ok(())
        })?;
        let side = |back| layout.shape().iter().nth_back(back).copied().unwrap_or(1);
        let (rows, columns) = (side(1), side(0));
        let elements = positions(layout, 0..layout.len()).zip(generated.chunks(size));
        let (mut row, mut column) = (0, 0);
        for (position, value) in elements {
            if matters(row, column) {
                values[position * size..][..size].copy_from_slice(value);
            }
            column += 1;
            if column == columns {
                (row, column) = ((row + 1) % rows, 0);
            }
        }
        Self::holding(stream, dtype, placement, Contents::Stored(values))
    }

    /// The elements in its buffer.
    fn len(&self) -> usize {
        self.buffer.len() / self.dtype.size()
    }

    /// Whether it is large, and its elements are the whole buffer in row-major order.
    fn is_read_in_pieces(&self) -> bool {
        self.len() > MOST_POISONED
            && Layout::row_major(self.layout.shape()).is_ok_and(|all| all == self.layout)
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn address(&self) -> usize {
        self.buffer.as_ptr().expose_provenance()
    }

    pub fn reset(&mut self, stream: &Stream, coverage: Coverage) -> Result<()> {
        let coverage = if self.is_read_in_pieces() { coverage } else { Coverage::All };
        let (len, size) = (self.len(), self.dtype.size());
        let (mut rest, mut views) = (self.buffer.view_mut([len * size])?, Vec::new());
        for range in pieces(len, coverage).into_iter().rev() {
            let piece;
            (rest, piece) = rest.split_at(0, range.start * size)?;
            views.push((piece.narrow(0, 0..range.len() * size)?, range));
        }
        let (count, views) = (views.len(), Mutex::new(views));
        on_streams(stream, (count, coverage), &|stream, _| {
            let next = views.lock().unwrap_or_else(PoisonError::into_inner).pop();
            next.map_or(Ok(()), |(view, range)| {
                let mut values = Elements::zeros(self.dtype, range.len());
                self.contents.copy_to(size, range.start, &mut values);
                stream.write(view, &values)
            })
        })
    }

    pub fn view(&self) -> Result<DynView<'_>> {
        native::view_as(&self.buffer, self.dtype, &self.layout)
    }

    pub fn view_mut(&mut self) -> Result<DynViewMut<'_>> {
        native::view_mut_as(&mut self.buffer, self.dtype, &self.layout)
    }

    /// What it held at first. `T` has the size of its elements.
    pub fn original<T: super::Plain>(&self) -> Result<Input<'_, T>> {
        match &self.contents {
            Contents::Stored(values) => {
                Input::new(bytemuck::checked::cast_slice(values), &self.layout)
            }
            Contents::Generated(generate) => super::generated(&**generate, &self.layout),
        }
    }

    /// The same, at some row-major positions of a layout over its buffer.
    pub fn original_piece(&self, layout: &Layout, piece: Range<usize>) -> Elements {
        let (mut values, size) = (Elements::zeros(self.dtype, piece.len()), self.dtype.size());
        for (position, value) in positions(layout, piece).zip(values.chunks_mut(size)) {
            self.contents.copy_to(size, position, value);
        }
        values
    }

    /// Its whole buffer, as it is now.
    pub fn download(&self, stream: &Stream) -> Result<Elements> {
        self.read(stream, 0..self.len())
    }

    fn read(&self, stream: &Stream, range: Range<usize>) -> Result<Elements> {
        let (mut values, size) = (Elements::try_zeros(self.dtype, range.len())?, self.dtype.size());
        let all = self.buffer.view([self.buffer.len()])?;
        stream.read(all.narrow(0, range.start * size..range.end * size)?, &mut values)?;
        Ok(values)
    }

    pub fn verify(
        &self,
        stream: &Stream,
        coverage: Coverage,
        oracle: &dyn Oracle,
    ) -> Result<Verdict> {
        let (layout, size, in_order) = (&self.layout, self.dtype.size(), self.is_read_in_pieces());
        let whole = self.read(stream, 0..if in_order { 0 } else { self.len() })?;
        let read = |stream: &Stream, whole: &[u8], piece: Range<usize>| {
            if in_order {
                return self.read(stream, piece);
            }
            let mut values = Elements::zeros(self.dtype, piece.len());
            for (position, value) in positions(layout, piece).zip(values.chunks_mut(size)) {
                value.copy_from_slice(&whole[position * size..][..size]);
            }
            Ok(values)
        };
        let mut digest = None;
        if coverage != Coverage::All {
            let mut sample = Vec::new();
            for piece in pieces(layout.len(), coverage) {
                sample.extend_from_slice(&read(stream, &whole, piece)?);
            }
            digest = Some(digest_of(&sample));
        }
        self.judge(stream, coverage, whole, digest, &|stream, whole, piece| {
            oracle.compare_piece(self.dtype, piece.start, &read(stream, whole, piece)?)
        })
    }

    /// For an output of which no piece can be checked alone.
    pub fn verify_whole(
        &self,
        stream: &Stream,
        coverage: Coverage,
        compare: &Compare,
    ) -> Result<Verdict> {
        self.judge(stream, coverage, self.download(stream)?, None, compare)
    }

    /// `whole` is the buffer as it is now, unless `compare` reads it in pieces. `sample_digest` is of
    /// all that `compare` will read.
    fn judge(
        &self,
        stream: &Stream,
        coverage: Coverage,
        mut whole: Elements,
        sample_digest: Option<u64>,
        compare: &Compare,
    ) -> Result<Verdict> {
        let layout = &self.layout;
        let original = match (&self.contents, coverage) {
            (Contents::Stored(original), Coverage::All) if !whole.is_empty() => Some(original),
            _ => None,
        };
        let digest = original.map(|_| digest_of(&whole)).or(sample_digest);
        let mut accepted = self.accepted.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(verdict) = accepted.iter().find(|known| Some(known.digest) == digest) {
            return Ok(verdict.clone());
        }

        let pieces = pieces(layout.len(), coverage);
        let outcomes: Vec<_> = pieces.iter().map(|_| OnceLock::new()).collect();
        on_streams(stream, (pieces.len(), coverage), &|stream, index| {
            let outcome = compare(stream, &whole, pieces[index].clone())?;
            outcomes[index].get_or_init(|| outcome);
            Ok(())
        })?;
        let outcomes = outcomes.into_iter().filter_map(OnceLock::into_inner);
        let comparison = outcomes.fold(Comparison::default(), Comparison::merge);

        let mut strays = 0;
        if let Some(original) = original {
            let size = self.dtype.size();
            for bytes in positions(layout, 0..layout.len()).map(|at| at * size..(at + 1) * size) {
                whole[bytes.clone()].copy_from_slice(&original[bytes]);
            }
            if whole[..] != original[..] {
                let pairs = whole.chunks(size).zip(original.chunks(size));
                strays = pairs.filter(|(now, before)| now != before).count() as u64;
            }
        }
        let verdict = Verdict {
            checked: comparison.checked,
            mismatches: comparison.mismatches + strays,
            report: format!("{strays} elements outside the output changed, and {comparison}"),
            errors: comparison.worst_error().zip(comparison.rms_error()).map(Into::into),
            is_strict_match: comparison.is_strict_match(),
            digest: digest.unwrap_or(0),
        };
        if digest.is_some() && verdict.mismatches == 0 {
            accepted.push(verdict.clone());
        }
        Ok(verdict)
    }
}

#[cfg(all(test, feature = "host"))]
mod tests {
    use super::*;

    #[test]
    fn a_change_inside_or_outside_the_output_is_a_mismatch() -> Result<()> {
        let stream = &trihip::Device::host()?.stream()?;
        let placement = Placement { layout: Layout::new([2, 2], [3, 1], 1)?, len: 7 };
        for position in 0..placement.len {
            let ones = (Pattern::Constant(1.0), 0);
            let mut array = Array::new(stream, DType::I16, &placement, ones, &|_, _| true)?;
            let expected =
                trihip::reference::band(.., Input::new(&[1i16; 4], [2, 2])?).expected()?;
            for coverage in [Coverage::All, Coverage::SAMPLE] {
                assert_eq!(array.verify(stream, coverage, &expected)?.mismatches, 0);
            }
            let byte = 2 * position + 1;
            stream.write(array.buffer.view_mut([14])?.narrow(0, byte..byte + 1)?, &[2])?;
            assert_eq!(array.verify(stream, Coverage::All, &expected)?.mismatches, 1, "{position}");
            assert_eq!(
                array.verify(stream, Coverage::SAMPLE, &expected)?.mismatches,
                u64::from([1, 2, 4, 5].contains(&position))
            );
        }
        Ok(())
    }

    #[test]
    fn an_element_follows_its_index_in_any_order_of_storage() -> Result<()> {
        let orders = |shape| {
            Ok::<_, trihip::Error>([Layout::row_major(shape)?, Layout::column_major(shape)?])
        };
        for shape @ [_, _, rows, columns] in
            [[2, 3, 4, 5], [1, 2, 1, 7], [3, 1, 6, 1], [1, 1, 3, 2]]
        {
            for layout in orders(shape)? {
                let place = move |[m, r, c]: Index| ((m * rows + r) * columns + c) as f64;
                let generate = by_index(DType::U8, &layout, move |index| place(index).into());
                let mut buffer = vec![0; layout.len()];
                buffer.chunks_mut(7).enumerate().for_each(|(i, run)| generate(7 * i, run));
                let found = positions(&layout, 0..layout.len()).map(|at| usize::from(buffer[at]));
                assert!(found.eq(0..layout.len()), "{layout:?}");
            }
        }
        Ok(())
    }
}

//! A made-up operand on a device. It is uploaded and checked in pieces, on all cores.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use rayon::prelude::*;
use trihip::reference::{Comparison, Expected, Input};
use trihip::{Buffer, Layout, Result, Stream, View, ViewMut};

use super::exact::Index;
use super::sample::{Pattern, Sample};

/// Elements in a piece. Smaller ones would leave the reference too few rows to reuse B over.
const PIECE: usize = 1 << 19;
/// Arrays up to this size have their dead elements and gaps poisoned, which needs a host copy.
const MOST_POISONED: usize = 1 << 22;

/// A sample is this many runs of this many elements.
const SAMPLE: [usize; 2] = [256, 32];

/// How much of an output is checked.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    All,
    Sample,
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
type Compare<'a, T> = dyn Fn(&Stream, &[T], Range<usize>) -> Result<Comparison<T>> + Sync + 'a;

/// Fills a run with a buffer's elements from some position on.
type Generate<T> = Box<dyn Fn(usize, &mut [T]) + Send + Sync>;

enum Contents<T> {
    Stored(Vec<T>),
    Generated(Generate<T>),
}

pub(super) struct Array<T: Sample> {
    layout: Layout,
    contents: Contents<T>,
    buffer: Buffer<T>,
    /// Kernels often agree in every bit, and then the reference need not be worked out again.
    accepted: Mutex<Vec<Verdict>>,
}

impl Placement {
    pub fn tight(layout: Layout) -> Self {
        Self { len: layout.len(), layout }
    }

    pub fn transposed(self) -> Self {
        Self { layout: self.layout.transpose(), ..self }
    }
}

/// The positions in the buffer of the elements at row-major positions `range`.
fn positions(layout: &Layout, range: Range<usize>) -> impl Iterator<Item = usize> {
    let axes = || layout.shape().iter().zip(layout.strides()).rev();
    range.map(move |mut index| {
        axes().fold(layout.offset(), |position, (&size, &stride)| {
            let coordinate = index % size;
            index /= size;
            position.wrapping_add_signed(coordinate as isize * stride)
        })
    })
}

/// The contents of a buffer that `layout` fills, with no gap, repeat or reversal.
pub(super) fn by_index<T>(
    layout: &Layout,
    value: impl Fn(Index) -> T + Send + Sync + 'static,
) -> Generate<T> {
    let strides = layout.strides().iter().map(|&stride| stride.max(1) as usize);
    let mut batch: Vec<_> = layout.shape().iter().copied().zip(strides).collect();
    let [columns, rows] = [(); 2].map(|()| batch.pop().unwrap_or((1, 1)));
    let (along, (size, stride)) = if rows.0 > 1 && rows.1 == 1 { (1, rows) } else { (2, columns) };
    Box::new(move |mut position, mut run| {
        while !run.is_empty() {
            let on = |(size, stride): (usize, usize)| position / stride % size;
            let matrix = batch.iter().fold(0, |matrix, &axis| matrix * axis.0 + on(axis));
            let mut index = [matrix, on(rows), on(columns)];
            let left = if stride == 1 { size - index[along] } else { 1 };
            let line;
            (line, run) = run.split_at_mut(left.min(run.len()));
            position += line.len();
            for slot in line {
                *slot = value(index);
                index[along] += 1;
            }
        }
    })
}

fn digest_of<T: Sample>(values: &[T]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytemuck::cast_slice::<T, u8>(values).hash(&mut hasher);
    hasher.finish()
}

/// In order. A sample has the first and last elements, and a run somewhere in each equal share.
fn pieces(len: usize, coverage: Coverage) -> Vec<Range<usize>> {
    let [runs, run] = SAMPLE;
    if coverage == Coverage::All || len <= 2 * runs * run {
        let piece = (len / rayon::current_num_threads() + 1).clamp(PIECE / 32, PIECE);
        return (0..len).step_by(piece).map(|first| first..len.min(first + piece)).collect();
    }
    let (mut rng, share) = (fastrand::Rng::with_seed(len as u64), len / runs);
    let inner = (1..runs - 1).map(|index| index * share + rng.usize(..=share - run));
    [0].into_iter().chain(inner).chain([len - run]).map(|first| first..first + run).collect()
}

/// Calls `work` with each index below `count`, on all cores. Many pieces get streams of their own,
/// so that copies overlap. It is not generic, as rayon takes seconds to compile for each closure.
fn on_streams(
    stream: &Stream,
    count: usize,
    work: &(dyn Fn(&Stream, usize) -> Result<()> + Sync),
) -> Result<()> {
    stream.synchronize()?;
    let threads = rayon::current_num_threads();
    let own = (0..if count > threads { threads } else { 0 }).map(|_| stream.device().stream());
    let own = own.collect::<Result<Vec<_>>>()?;
    (0..count).into_par_iter().try_for_each(|index| {
        work(own.get(rayon::current_thread_index().unwrap_or(0)).unwrap_or(stream), index)
    })
}

impl<T: Sample> Contents<T> {
    fn copy_to(&self, position: usize, run: &mut [T]) {
        match self {
            Self::Stored(values) => run.copy_from_slice(&values[position..][..run.len()]),
            Self::Generated(generate) => generate(position, run),
        }
    }

    fn slice(&self, range: Range<usize>) -> Vec<T> {
        let mut values = vec![T::zeroed(); range.len()];
        self.copy_to(range.start, &mut values);
        values
    }
}

impl<T: Sample> Array<T> {
    /// `matters(row, column)` says which elements may affect the result.
    pub(super) fn new(
        stream: &Stream,
        placement: &Placement,
        (pattern, seed): (Pattern, u64),
        matters: &dyn Fn(usize, usize) -> bool,
    ) -> Result<Self> {
        let generate = Box::new(move |position, run: &mut [T]| pattern.fill(seed, position, run));
        match placement.len.max(placement.layout.len()) > MOST_POISONED {
            true => Self::generated(stream, placement, generate),
            false => Self::stored(stream, placement, generate, matters),
        }
    }

    /// The same, with elements that are a function of their index, however they are laid out.
    pub(super) fn from_fn(
        stream: &Stream,
        placement @ Placement { layout, len }: &Placement,
        value: impl Fn(Index) -> T + Send + Sync + 'static,
        matters: &dyn Fn(usize, usize) -> bool,
    ) -> Result<Self> {
        if *len > MOST_POISONED && *len == layout.len() && layout.offset() == 0 {
            return Self::generated(stream, placement, by_index(layout, value));
        }
        let in_order = by_index(&Layout::row_major(layout.shape())?, value);
        Self::stored(stream, placement, in_order, matters)
    }

    fn generated(stream: &Stream, placement: &Placement, generate: Generate<T>) -> Result<Self> {
        let mut array = Self {
            layout: placement.layout.clone(),
            contents: Contents::Generated(generate),
            buffer: stream.zeros(placement.len)?,
            accepted: Mutex::default(),
        };
        array.reset(stream, Coverage::All).map(|()| array)
    }

    /// `in_order` gives the elements in row-major order.
    fn stored(
        stream: &Stream,
        Placement { layout, len }: &Placement,
        in_order: Generate<T>,
        matters: &dyn Fn(usize, usize) -> bool,
    ) -> Result<Self> {
        let generated = Contents::Generated(in_order).slice(0..layout.len());
        let mut values = vec![T::poison(); *len];
        let size = |back| layout.shape().iter().nth_back(back).copied().unwrap_or(1);
        for (index, position) in positions(layout, 0..layout.len()).enumerate() {
            if matters(index / size(0) % size(1), index % size(0)) {
                values[position] = generated[index];
            }
        }
        let buffer = stream.upload(&values)?;
        let contents = Contents::Stored(values);
        Ok(Self { layout: layout.clone(), contents, buffer, accepted: Mutex::default() })
    }

    /// Whether it is large, and its elements are the whole buffer in row-major order.
    fn is_read_in_pieces(&self) -> bool {
        let len = self.buffer.len();
        len > MOST_POISONED
            && Layout::row_major(self.layout.shape()).is_ok_and(|all| all == self.layout)
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.layout
    }

    pub(super) fn address(&self) -> usize {
        self.buffer.as_ptr().expose_provenance()
    }

    pub(super) fn reset(&mut self, stream: &Stream, coverage: Coverage) -> Result<()> {
        let coverage = if self.is_read_in_pieces() { coverage } else { Coverage::All };
        let len = self.buffer.len();
        let (mut rest, mut views) = (self.buffer.view_mut([len])?, Vec::new());
        for range in pieces(len, coverage).into_iter().rev() {
            let piece;
            (rest, piece) = rest.split_at(0, range.start)?;
            views.push(piece.narrow(0, 0..range.len())?);
        }
        let (count, views) = (views.len(), Mutex::new(views));
        on_streams(stream, count, &|stream, _| {
            let next = views.lock().unwrap_or_else(PoisonError::into_inner).pop();
            next.map_or(Ok(()), |view| {
                let (first, len) = (view.layout().offset(), view.layout().len());
                stream.write(view, &self.contents.slice(first..first + len))
            })
        })
    }

    pub(super) fn view(&self) -> Result<View<'_, T>> {
        self.buffer.view(&self.layout)
    }

    pub(super) fn view_mut(&mut self) -> Result<ViewMut<'_, T>> {
        self.buffer.view_mut(&self.layout)
    }

    /// What it held at first.
    pub(super) fn original(&self) -> Result<Input<'_, T>> {
        match &self.contents {
            Contents::Stored(values) => Input::new(values, &self.layout),
            contents => Input::generated(|first, run| contents.copy_to(first, run), &self.layout),
        }
    }

    /// The same, at some row-major positions of a layout over its buffer.
    pub(super) fn original_piece(&self, layout: &Layout, piece: Range<usize>) -> Vec<T> {
        let mut values = vec![T::zeroed(); piece.len()];
        for (position, value) in positions(layout, piece).zip(values.chunks_mut(1)) {
            self.contents.copy_to(position, value);
        }
        values
    }

    pub(super) fn verify(
        &self,
        stream: &Stream,
        coverage: Coverage,
        expected: &Expected<T>,
    ) -> Result<Verdict> {
        let (layout, len, in_order) = (&self.layout, self.buffer.len(), self.is_read_in_pieces());
        let whole = if in_order { Vec::new() } else { stream.download(&self.buffer)? };
        let read = |stream: &Stream, whole: &[T], piece: Range<usize>| -> Result<Vec<T>> {
            let mut values = vec![T::zeroed(); piece.len()];
            if in_order {
                stream.read(self.buffer.view([len])?.narrow(0, piece.clone())?, &mut values)?;
            } else {
                let found = positions(layout, piece.clone()).map(|position| whole[position]);
                values.iter_mut().zip(found).for_each(|(slot, value)| *slot = value);
            }
            Ok(values)
        };
        let mut digest = None;
        if coverage == Coverage::Sample {
            let sample = pieces(layout.len(), coverage).into_iter();
            let sample = sample.map(|piece| read(stream, &whole, piece));
            digest = Some(digest_of(&sample.collect::<Result<Vec<_>>>()?.concat()));
        }
        self.judge(stream, coverage, whole, digest, &|stream, whole, piece| {
            expected.compare_piece(piece.start, &read(stream, whole, piece)?)
        })
    }

    /// For an output of which no piece can be checked alone.
    pub(super) fn verify_whole(
        &self,
        stream: &Stream,
        coverage: Coverage,
        compare: impl Fn(Input<T>, Range<usize>) -> Result<Comparison<T>> + Send + Sync,
    ) -> Result<Verdict> {
        let whole = stream.download(&self.buffer)?;
        self.judge(stream, coverage, whole, None, &|_, whole, piece| {
            compare(Input::new(whole, &self.layout)?, piece)
        })
    }

    /// `whole` is the buffer as it is now, unless `compare` reads it in pieces. `sample_digest` is of
    /// all that `compare` will read.
    fn judge(
        &self,
        stream: &Stream,
        coverage: Coverage,
        mut whole: Vec<T>,
        sample_digest: Option<u64>,
        compare: &Compare<T>,
    ) -> Result<Verdict> {
        let layout = &self.layout;
        let original = match (&self.contents, coverage) {
            (Contents::Stored(original), Coverage::All) => Some(original),
            _ => None,
        };
        let digest = original.map(|_| digest_of(&whole)).or(sample_digest);
        let mut accepted = self.accepted.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(verdict) = accepted.iter().find(|known| Some(known.digest) == digest) {
            return Ok(verdict.clone());
        }

        let pieces = pieces(layout.len(), coverage);
        let outcomes: Vec<_> = pieces.iter().map(|_| OnceLock::new()).collect();
        on_streams(stream, pieces.len(), &|stream, index| {
            let outcome = compare(stream, &whole, pieces[index].clone())?;
            outcomes[index].get_or_init(|| outcome);
            Ok(())
        })?;
        let outcomes = outcomes.into_iter().filter_map(OnceLock::into_inner);
        let comparison = outcomes.fold(Comparison::default(), Comparison::merge);

        let mut strays = 0;
        if let Some(original) = original {
            positions(layout, 0..layout.len()).for_each(|at| whole[at] = original[at]);
            let changed = |(a, b): &(&T, &T)| bytemuck::bytes_of(*a) != bytemuck::bytes_of(*b);
            strays = whole.iter().zip(original).filter(changed).count() as u64;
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
            let mut array =
                Array::<u8>::new(stream, &placement, (Pattern::Constant(1.0), 0), &|_, _| true)?;
            let expected = trihip::reference::band(.., Input::new(&[1; 4], [2, 2])?).expected()?;
            for coverage in [Coverage::All, Coverage::Sample] {
                assert_eq!(array.verify(stream, coverage, &expected)?.mismatches, 0);
            }
            stream.write(array.buffer.view_mut([7])?.narrow(0, position..position + 1)?, &[2])?;
            assert_eq!(array.verify(stream, Coverage::All, &expected)?.mismatches, 1, "{position}");
            assert_eq!(
                array.verify(stream, Coverage::Sample, &expected)?.mismatches,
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
                let generate = by_index(&layout, move |[m, r, c]| (m * rows + r) * columns + c);
                let mut buffer = vec![0; layout.len()];
                buffer.chunks_mut(7).enumerate().for_each(|(i, run)| generate(7 * i, run));
                let found = positions(&layout, 0..layout.len()).map(|at| buffer[at]);
                assert!(found.eq(0..layout.len()), "{layout:?}");
            }
        }
        Ok(())
    }
}

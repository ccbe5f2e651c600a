//! Where the elements of an array are in a buffer.

pub(crate) mod overlap;

use std::fmt;
use std::ops::Range;

use smallvec::SmallVec;

use crate::types::error::{Error, Result};

/// The most elements in an array, or between its ends. Byte offsets then fit an `i64` with room
/// for sums, at any element size.
pub(crate) const MAX_ELEMENTS: u64 = 1 << 58;

/// One value for each axis. A call moves its views many times, so only four need no allocation.
pub(crate) type PerAxis<T> = SmallVec<[T; 4]>;

/// A shape, with strides and an offset in elements. The last two axes are a matrix's rows and
/// columns, and any before them are batch axes.
///
/// ```
/// # use trihip::Layout;
/// let block = Layout::row_major([8, 10])?.narrow(1, 2..6)?.transpose();
/// assert_eq!((block.shape(), block.strides(), block.offset()), (&[4, 8][..], &[1, 10][..], 2));
/// # Ok::<(), trihip::Error>(())
/// ```
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    shape: PerAxis<usize>,
    strides: PerAxis<isize>,
    offset: usize,
}

impl Layout {
    /// Element `[i, j, ..]` is at `offset + i * strides[0] + j * strides[1] + ..`. Strides may be
    /// zero or negative. The sizes, their product and the extent are each limited to 2^58.
    pub fn new(
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
        offset: usize,
    ) -> Result<Self> {
        let (shape, strides) = (shape.as_ref(), strides.as_ref());
        if shape.len() != strides.len() {
            let rule = format!("shape {shape:?} needs {} of them", shape.len());
            return Err(Error::argument("strides", strides, rule));
        }
        check_count(shape)?;
        // An axis that is never stepped along may have any stride; zero keeps later sums in range.
        let empty = shape.contains(&0);
        let tame = |(&size, &stride): (&usize, &isize)| {
            let unused = empty || size == 1;
            if unused && stride.unsigned_abs() as u64 > MAX_ELEMENTS { 0 } else { stride }
        };
        let tamed: PerAxis<isize> = shape.iter().zip(strides).map(tame).collect();
        let spans = shape.iter().zip(&tamed).filter(|_| !empty);
        let extent = spans.fold(offset as u128, |sum, (&size, stride)| {
            sum.saturating_add((size as u128 - 1) * stride.unsigned_abs() as u128)
        });
        check_size(extent, || {
            format!("the extent of shape {shape:?} with strides {strides:?} and offset {offset}")
        })?;
        Ok(Self { shape: PerAxis::from_slice(shape), strides: tamed, offset })
    }

    /// Densely packed, with the last axis fastest.
    pub fn row_major(shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        check_count(shape)?;
        let mut strides = PerAxis::from_elem(1, shape.len());
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis].max(1) as isize;
        }
        Ok(Self { shape: PerAxis::from_slice(shape), strides, offset: 0 })
    }

    /// Densely packed matrices, each stored a column at a time as in BLAS.
    pub fn column_major(shape: impl AsRef<[usize]>) -> Result<Self> {
        let swapped = Self::row_major(shape)?.transpose();
        Ok(Self::row_major(swapped.shape())?.transpose())
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The distance, in elements, of one step along each axis.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The position of element `[0, 0, ..]` in the buffer.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether any axis has size zero.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Swaps the last two axes. With fewer than two it changes nothing.
    #[must_use]
    pub fn transpose(mut self) -> Self {
        if let rank @ 2.. = self.shape.len() {
            self.shape.swap(rank - 2, rank - 1);
            self.strides.swap(rank - 2, rank - 1);
        }
        self
    }

    /// Makes axis `order[i]` the i-th.
    pub fn permute(self, order: impl AsRef<[usize]>) -> Result<Self> {
        let (order, rank) = (order.as_ref(), self.shape.len());
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            let rule = format!("it must name each axis of shape {:?} once", self.shape());
            return Err(Error::argument("the order", order, rule));
        }
        Ok(Self {
            shape: order.iter().map(|&axis| self.shape[axis]).collect(),
            strides: order.iter().map(|&axis| self.strides[axis]).collect(),
            offset: self.offset,
        })
    }

    /// Keeps `range` of one axis.
    pub fn narrow(mut self, axis: usize, range: Range<usize>) -> Result<Self> {
        let size = self.size(axis)?;
        if range.start > range.end || range.end > size {
            let rule = format!("axis {axis} of shape {:?} has only 0..{size}", self.shape());
            return Err(Error::argument("the range", range, rule));
        }
        self.shape[axis] = range.len();
        self.start_at(axis, range.start)
    }

    /// Keeps every `step`-th index of one axis. A negative step runs back from the last index.
    pub fn step_by(mut self, axis: usize, step: isize) -> Result<Self> {
        let size = self.size(axis)?;
        if step == 0 {
            return Err(Error::argument("the step", step, "it must not be zero"));
        }
        if step < 0 {
            self = self.start_at(axis, size.saturating_sub(1))?;
        }
        self.shape[axis] = size.div_ceil(step.unsigned_abs());
        if self.shape[axis] > 1 && !self.is_empty() {
            self.strides[axis] *= step;
        }
        Ok(self)
    }

    /// Repeats along new leading axes and axes of size one, as NumPy does.
    pub fn broadcast_to(self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        let mut sizes = self.shape.iter().rev().zip(shape.iter().rev());
        if shape.len() < self.shape.len() || sizes.any(|(&own, &new)| own != new && own != 1) {
            let rule = format!("it must broadcast to {shape:?}");
            return Err(Error::shape("the view", &self.shape, rule));
        }
        let mut strides = PerAxis::from_elem(0, shape.len() - self.shape.len());
        strides.extend(self.axes().map(|(size, stride)| if size == 1 { 0 } else { stride }));
        Self::new(shape, strides, self.offset)
    }

    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + '_ {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// The lowest and highest positions, unless there is no element.
    pub(crate) fn extent(&self) -> Option<(i64, i64)> {
        let start = self.offset as i64;
        (!self.is_empty()).then(|| {
            self.axes().fold((start, start), |(low, high), (size, stride)| {
                let reach = (size as i64 - 1) * stride as i64;
                (low + reach.min(0), high + reach.max(0))
            })
        })
    }

    pub(crate) fn check_within(&self, buffer_len: usize) -> Result<()> {
        match self.extent() {
            Some((low, high)) if low < 0 || high as u64 >= buffer_len as u64 => {
                Err(self.out_of_bounds(if low < 0 { low } else { high }, buffer_len))
            }
            _ => Ok(()),
        }
    }

    /// Whether it is row-major with no gaps.
    pub(crate) fn is_contiguous(&self) -> bool {
        let mut stepped = self.axes().rev().filter(|&(size, _)| size > 1);
        let next = |dense: isize, (size, stride)| (stride == dense).then(|| dense * size as isize);
        self.is_empty() || stepped.try_fold(1, next).is_some()
    }

    fn size(&self, axis: usize) -> Result<usize> {
        self.shape.get(axis).copied().ok_or_else(|| {
            let rule = format!("shape {:?} has {} axes", self.shape(), self.shape.len());
            Error::argument("the axis", axis, rule)
        })
    }

    fn start_at(mut self, axis: usize, index: usize) -> Result<Self> {
        if !self.is_empty() {
            let offset = self.offset as i64 + index as i64 * self.strides[axis] as i64;
            self.offset = usize::try_from(offset)
                .map_err(|_| Error::argument("the offset", offset, "it must not be negative"))?;
        }
        Ok(self)
    }

    fn out_of_bounds(&self, reaches: i64, buffer_len: usize) -> Error {
        let (shape, strides) = (self.shape.to_vec(), self.strides.to_vec());
        Error::OutOfBounds { shape, strides, offset: self.offset, reaches, buffer_len }
    }
}

fn check_count(shape: &[usize]) -> Result<()> {
    let count = shape.iter().fold(1u128, |count, &size| count.saturating_mul(size.max(1) as u128));
    check_size(count, || format!("the element count of shape {shape:?}"))
}

pub(crate) fn check_size(value: u128, what: impl FnOnce() -> String) -> Result<()> {
    if value > MAX_ELEMENTS.into() {
        return Err(Error::TooLarge { what: what(), value, limit: MAX_ELEMENTS });
    }
    Ok(())
}

// The derived one would copy an axis at a time, and every call clones its views.
impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        let (shape, strides) =
            (PerAxis::from_slice(&self.shape), PerAxis::from_slice(&self.strides));
        Self { shape, strides, offset: self.offset }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shape {:?}, strides {:?}, offset {}", self.shape, self.strides, self.offset)
    }
}

/// A [`Layout`], or a shape that stands for a row-major one.
pub trait IntoLayout {
    /// Fails if the shape is too large.
    fn into_layout(self) -> Result<Layout>;
}

impl<S: AsRef<[usize]>> IntoLayout for S {
    fn into_layout(self) -> Result<Layout> {
        Layout::row_major(self)
    }
}

impl IntoLayout for Layout {
    fn into_layout(self) -> Result<Layout> {
        Ok(self)
    }
}

impl IntoLayout for &Layout {
    fn into_layout(self) -> Result<Layout> {
        Ok(self.clone())
    }
}

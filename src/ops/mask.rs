//! triu and tril.

use crate::buffer::Buffer;
use crate::element::{Element, repeated};
use crate::error::Result;
use crate::plan::Options;
use crate::plan::mask::Problem;
use crate::stream::Stream;
use crate::triangle::Triangle;
use crate::view::{RawView, View, ViewMut};

/// A triu or tril, with its options. Nothing happens until [`run`](Self::run).
#[must_use = "an operation does nothing until it is run"]
pub struct Mask<'a, T: Element> {
    input: Option<View<'a, T>>,
    output: ViewMut<'a, T>,
    part: Triangle,
    fill: T,
    options: Options,
}

/// Copies the elements on and above a diagonal of each matrix, and fills the others.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (input, mut output) = (stream.upload(&[1, 2, 3, 4, 5, 6])?, stream.zeros(6)?);
/// triu(input.view([2, 3])?, output.view_mut([2, 3])?).diagonal(1).run(&stream)?;
/// assert_eq!(stream.download(&output)?, [0, 2, 3, 0, 0, 6]);
/// # Ok::<(), Error>(())
/// ```
pub fn triu<'a, T: Element>(input: View<'a, T>, output: ViewMut<'a, T>) -> Mask<'a, T> {
    Mask::new(Some(input), output, Triangle::upper())
}

/// Copies the elements on and below a diagonal of each matrix, and fills the others.
pub fn tril<'a, T: Element>(input: View<'a, T>, output: ViewMut<'a, T>) -> Mask<'a, T> {
    Mask::new(Some(input), output, Triangle::lower())
}

/// Fills the elements below a diagonal of each matrix.
pub fn triu_in_place<T: Element>(matrices: ViewMut<'_, T>) -> Mask<'_, T> {
    Mask::new(None, matrices, Triangle::upper())
}

/// Fills the elements above a diagonal of each matrix.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut scores = stream.upload(&[1.0, 2.0, 3.0, 4.0])?;
/// tril_in_place(scores.view_mut([2, 2])?).fill(f32::NEG_INFINITY).run(&stream)?;
/// assert_eq!(stream.download(&scores)?, [1.0, f32::NEG_INFINITY, 3.0, 4.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn tril_in_place<T: Element>(matrices: ViewMut<'_, T>) -> Mask<'_, T> {
    Mask::new(None, matrices, Triangle::lower())
}

impl<'a, T: Element> Mask<'a, T> {
    fn new(input: Option<View<'a, T>>, output: ViewMut<'a, T>, part: Triangle) -> Self {
        Self { input, output, part, fill: T::zeroed(), options: Options::default() }
    }

    /// The last diagonal kept: 0 (the default) is the main one, and positive ones lie above it.
    pub fn diagonal(self, k: i64) -> Self {
        Self { part: self.part.diagonal(k), ..self }
    }

    /// The value for the other elements. The default is zero.
    pub fn fill(self, fill: T) -> Self {
        Self { fill, ..self }
    }

    launch_methods!();

    fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
        let input = self.input.iter().map(|input| ("the input", &input.raw));
        input.chain([("the output", &self.output.raw)])
    }

    fn problem(&self) -> Problem<'_> {
        Problem {
            input: self.input.as_ref().map(|input| input.raw.operand("the input")),
            output: self.output.raw.operand("the output"),
            part: self.part,
            fill: repeated(self.fill),
        }
    }
}

impl Stream {
    /// A new buffer of zeros, ready for any stream.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(self.device(), len)?;
        triu_in_place(buffer.view_mut([1, len])?).diagonal(i64::MAX).run(self)?;
        self.synchronize()?;
        Ok(buffer)
    }
}

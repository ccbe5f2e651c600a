//! What masks and unpacking write where they do not copy.

use super::Input;
use crate::types::element::Element;
use crate::types::error::{Error, Result};
use crate::types::triangle::Rest;
use crate::types::value::Value;

/// An element of a masked matrix. `other` gives its old value, or for a mirror its image.
pub(super) fn resting<T: Element>(
    rest: Rest<T>,
    diagonal: i128,
    live: Option<T>,
    other: impl FnOnce() -> T,
) -> T {
    match (live, rest) {
        (Some(value), Rest::Hermitian) if diagonal == 0 => value.real_part(),
        (Some(value), _) | (None, Rest::Fill(value)) => value,
        (None, Rest::Hermitian) => other().conjugate(),
        (None, _) => other(),
    }
}

/// What a unit triangle has on its edge.
pub(super) fn one<T: Element>() -> T {
    Value::Int(1).to_element().expect("every type holds a one")
}

pub(super) fn check_mirror<T: Element>(
    rest: Rest<T>,
    (diagonals, unit): ([i64; 2], bool),
    matrices: &Input<T>,
) -> Result<()> {
    let (_, rows, columns) = matrices.matrices("the matrices")?;
    let is_half = matches!(diagonals, [i64::MIN, 0] | [0, i64::MAX]);
    let is_strict = matches!(diagonals, [i64::MIN, i64::MIN..0] | [1..=i64::MAX, i64::MAX]);
    if rest.mirrors() && !(rows == columns && (is_half || is_strict && !unit)) {
        let rule = "a mirror needs a square, and a triangle that does not cross its main diagonal; \
                    a unit one must end there";
        return Err(Error::shape("the matrix", matrices.shape(), rule));
    }
    Ok(())
}

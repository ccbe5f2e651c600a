//! The shapes of outputs, for callers that allocate them.

use crate::types::error::{Error, Result};

/// The shape of `a @ b`, by NumPy's rules: batch axes broadcast, and an operand of one axis is a
/// vector, which adds no axis to the result.
///
/// ```
/// assert_eq!(trihip::matmul_shape(&[5, 1, 2, 3], &[4, 3, 7])?, [5, 4, 2, 7]);
/// assert_eq!(trihip::matmul_shape(&[3], &[4, 3, 7])?, [4, 7]);
/// # Ok::<(), trihip::Error>(())
/// ```
pub fn matmul_shape(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let mut shape = broadcast_batches(("a", a), b)?;
    let ([.., inner], &[rows] | &[.., rows, _]) = (a, b) else {
        let (name, shape) = if a.is_empty() { ("a", a) } else { ("b", b) };
        return Err(Error::shape(name, shape, "it needs at least one axis"));
    };
    if rows != *inner {
        return Err(Error::shape("b", b, format!("it must have {inner} rows, as a has columns")));
    }
    shape.extend(a.iter().nth_back(1));
    shape.extend(b.last().filter(|_| b.len() > 1));
    Ok(shape)
}

/// The shape of a solve's X: that of B, with the batch axes of both broadcast.
///
/// ```
/// assert_eq!(trihip::solve_shape(&[4, 3, 3], &[3, 7])?, [4, 3, 7]);
/// # Ok::<(), trihip::Error>(())
/// ```
pub fn solve_shape(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    solution_shape(("a", a), b)
}

/// The same, where A has another name.
pub(crate) fn solution_shape(a: (&str, &[usize]), b: &[usize]) -> Result<Vec<usize>> {
    let mut shape = broadcast_batches(a, b)?;
    shape.extend(&b[b.len().saturating_sub(2)..]);
    Ok(shape)
}

fn broadcast_batches((name, a): (&str, &[usize]), b: &[usize]) -> Result<Vec<usize>> {
    let batches = [a, b].map(|shape| &shape[..shape.len().saturating_sub(2)]);
    let axis = |back| match batches.map(|batch| batch.iter().nth_back(back).copied().unwrap_or(1)) {
        [1, size] | [size, 1] => Ok(size),
        [size, other] if size == other => Ok(size),
        _ => {
            let rule =
                format!("its batch axes must broadcast with those of {name}, {:?}", batches[0]);
            Err(Error::shape("b", b, rule))
        }
    };
    (0..batches[0].len().max(batches[1].len())).rev().map(axis).collect()
}

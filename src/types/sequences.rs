//! Runs of tokens: their shapes, and the offsets that cut them into sequences.

use super::error::{Error, Result};

/// Sequence `i` has the tokens from `offsets[i]` up to `offsets[i + 1]`.
pub(crate) fn check_offsets(offsets: &[usize], tokens: usize) -> Result<()> {
    let refusal = |value: String, rule: String| Error::Argument { name: "offsets", value, rule };
    let Some(&last) = offsets.last() else {
        let rule = "it must have one entry more than there are sequences".to_owned();
        return Err(refusal("empty".to_owned(), rule));
    };
    if let Some(at) = offsets.windows(2).position(|pair| pair[1] < pair[0]) {
        let value = format!("{} at index {}, after {}", offsets[at + 1], at + 1, offsets[at]);
        return Err(refusal(value, "it must never decrease".to_owned()));
    }
    if last > tokens {
        let value = format!("{last} at index {}", offsets.len() - 1);
        return Err(refusal(value, format!("there are only {tokens} tokens")));
    }
    Ok(())
}

/// That of v, with the batch axes of all three broadcast.
pub(crate) fn output_shape(q: &[usize], k: &[usize], v: &[usize]) -> Result<Vec<usize>> {
    let mut batch = Vec::new();
    for (name, shape) in [("q", q), ("k", k), ("v", v)] {
        let [own @ .., _, _] = shape else {
            return Err(Error::shape(
                name,
                shape,
                "it needs at least two axes, for tokens and features",
            ));
        };
        let mut pairs = own.iter().rev().zip(batch.iter().rev());
        if pairs.any(|(&own, &size)| own != size && own != 1 && size != 1) {
            return Err(Error::shape(
                name,
                shape,
                format!("its batch axes must broadcast with {batch:?}"),
            ));
        }
        batch.splice(..0, own.iter().copied().take(own.len().saturating_sub(batch.len())));
        for (size, &own) in batch.iter_mut().rev().zip(own.iter().rev()) {
            *size = if own == 1 { *size } else { own };
        }
    }
    batch.extend(&v[v.len() - 2..]);
    Ok(batch)
}

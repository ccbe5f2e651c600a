//! Checks someone else's kernel against the oracle. Two functions on the CPU stand in for it.
//!
//!     cargo run --example oracle

use trihip::reference::{self, Input};
use trihip::{Result, Triangle, f16};

const SIDE: usize = 200;

/// `tril(A) * B`, with sums of f32. `last` is the last k that a row takes.
fn their_trmm(a: &[f16], b: &[f16], last: impl Fn(usize) -> usize) -> Vec<f16> {
    let element = |row: usize, column: usize| {
        let terms =
            (0..=last(row)).map(|k| a[row * SIDE + k].to_f32() * b[k * SIDE + column].to_f32());
        f16::from_f32(terms.sum())
    };
    (0..SIDE * SIDE).map(|index| element(index / SIDE, index % SIDE)).collect()
}

fn main() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let [a, b, c] = [(); 3]
        .map(|()| (0..SIDE * SIDE).map(|_| f16::from_f32(rng.f32() - 0.5)).collect::<Vec<_>>());
    let matrix = |values| Input::<f16>::new(values, [SIDE, SIDE]);
    let product = reference::matmul(matrix(&a)?, matrix(&b)?, matrix(&c)?);
    let expected = product.a_part(Triangle::lower()).expected()?;

    let right = expected.compare(&their_trmm(&a, &b, |row| row))?;
    println!("a correct kernel: {right}");
    // On random data, its errors are also no more than sums of f32 should have.
    assert!(right.is_strict_match());

    // It drops the diagonal in the last row of each tile of 64.
    let wrong = expected.compare(&their_trmm(&a, &b, |row| row - usize::from(row % 64 == 63)))?;
    println!("a faulty one: {wrong}");
    assert_eq!(wrong.examples[0].index[0], 63);

    // Sums of small whole numbers are exact, so on them a dropped term shows however long the sum.
    let signs: Vec<_> = (0..1 << 16).map(|_| if rng.bool() { 1.0f32 } else { -1.0 }).collect();
    let (row, c) = (Input::new(&signs, [1, signs.len()])?, Input::new(&[0.0f32], [1, 1])?);
    let expected = reference::matmul(row.clone(), row.transpose(), c).expected()?;
    let short = expected.compare(&[signs[1..].iter().map(|sign| sign * sign).sum()])?;
    println!("one term short of 65536: {short}");
    assert!(!short.is_match());
    Ok(())
}

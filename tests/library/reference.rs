//! The oracle, against known values.

use approx::assert_relative_eq;
use trihip::reference::{Input, gemmt, herk, inverse, matmul, syrk, tril, triu, trmm};
use trihip::{Complex, Error, Layout, Rest, Result, Triangle, f16};

const NINE: [i32; 9] = [1, 2, 3, 4, 5, 6, 7, 8, 9];

#[test]
fn masks_follow_the_diagonal_and_the_strides() -> Result<()> {
    let square = || Input::new(&NINE, [3, 3]);
    assert_eq!(triu(square()?).diagonal(1).expected()?.to_vec()?, [0, 2, 3, 0, 0, 6, 0, 0, 0]);
    assert_eq!(
        tril(square()?).diagonal(-1).fill(-1).expected()?.to_vec()?,
        [-1, -1, -1, 4, -1, -1, 7, 8, -1]
    );
    let reversed = Input::new(&NINE, Layout::new([2, 2, 2], [0, -1, -3], 8)?)?;
    assert_eq!(triu(reversed).expected()?.to_vec()?, [9, 6, 0, 5, 9, 6, 0, 5]);
    Ok(())
}

#[test]
fn products_follow_their_structure() -> Result<()> {
    let square = Input::new(&NINE, [3, 3])?;
    let product = || matmul(square.clone(), square.clone(), square.clone());
    let (lower, upper) = (Triangle::lower(), Triangle::upper());
    for (operation, values) in [
        (product(), [30, 36, 42, 66, 81, 96, 102, 126, 150]),
        (product().alpha(0).beta(-1), [-1, -2, -3, -4, -5, -6, -7, -8, -9]),
        (product().a_part(lower.unit()), [1, 2, 3, 8, 13, 18, 46, 62, 78]),
        (product().b_part(upper.diagonal(1)), [0, 2, 15, 0, 8, 42, 0, 14, 69]),
        (product().out_part(lower), [30, 2, 3, 66, 81, 6, 102, 126, 150]),
        (product().out_part(upper).rest(Rest::Fill(0)), [30, 36, 42, 0, 81, 96, 0, 0, 150]),
        (
            product().beta(1).out_part(lower).rest(Rest::Mirror),
            [31, 70, 109, 70, 86, 134, 109, 134, 159],
        ),
    ] {
        assert_eq!(operation.expected()?.to_vec()?, values);
    }
    let big = Input::new(&[i32::MAX], [1, 1])?;
    assert_eq!(matmul(big.clone(), big.clone(), big).expected()?.to_vec()?, [1]);
    Ok(())
}

#[test]
fn the_bound_follows_each_elements_own_terms() -> Result<()> {
    // Both sums are 1, but the first cancels two millions. Neither is exact in every order.
    let a = [1e6, -1000000.06, 1.0625, 0.1, 0.4, 0.5f32];
    let (b, c) = (Input::new(&[1.0; 3], [3, 1])?, Input::new(&[0.0f32; 2], [2, 1])?);
    let expected = matmul(Input::new(&a, [2, 3])?, b, c).expected()?;
    assert!(expected.compare(&[1.5, 1.0 + f32::EPSILON])?.is_match());

    let comparison = expected.compare(&[1.5, 1.00001])?;
    assert_eq!((comparison.mismatches, &comparison.examples[0].index[..]), (1, &[1, 0][..]));
    assert_relative_eq!(
        comparison.examples[0].bound.unwrap(),
        5.5 * f64::from(f32::EPSILON),
        max_relative = 1e-3
    );
    assert_eq!(expected.compare(&[f32::NAN, f32::INFINITY])?.mismatches, 2);
    Ok(())
}

#[test]
fn a_residual_is_allowed_its_roundings_and_no_more() -> Result<()> {
    let system =
        trihip::reference::solve_triangular(Triangle::lower(), Input::new(&[2.0f32], [1, 1])?);
    let comparison = system.right_sides(Input::new(&[1.0], [1, 1])?)?.compare(&[2.00001])?;
    // Seven whole units, half of one for X and half for B, of the one term.
    let bound = 8.0 * f64::from(f32::EPSILON) * 2.0;
    assert_relative_eq!(comparison.examples[0].bound.unwrap(), bound, max_relative = 1e-3);
    Ok(())
}

#[test]
fn overflow_and_nan_must_be_reproduced() -> Result<()> {
    let a = [f16::from_f32(300.0), f16::NAN];
    let (b, c) = (Input::new(&a[..1], [1, 1])?, Input::new(&a, [2, 1])?);
    let expected = matmul(Input::new(&a, [2, 1])?, b, c).expected()?;
    assert!(expected.compare(&[f16::INFINITY, -f16::NAN])?.is_match());
    assert_eq!(expected.compare(&[f16::MAX, f16::ZERO])?.mismatches, 2);
    Ok(())
}

#[test]
fn masks_are_compared_bit_for_bit() -> Result<()> {
    let values = [f32::from_bits(0x7fc0_0001), 0.0];
    let expected = triu(Input::new(&values, [1, 2])?).expected()?;
    assert!(expected.compare(&values)?.is_match());
    assert_eq!(expected.compare(&[f32::NAN, -0.0])?.mismatches, 2);
    Ok(())
}

#[test]
fn a_result_too_large_to_hold_is_checked_in_pieces() -> Result<()> {
    let side = 1 << 24;
    let count =
        |first: usize, run: &mut [u64]| (first as u64..).zip(run).for_each(|(i, slot)| *slot = i);
    let expected = triu(Input::generated(count, [side, side])?).expected()?;
    let last = (side * side - 1) as u64;
    let comparison = expected.compare_piece(side * side - 3, &[0, 7, last])?;
    assert_eq!(
        (comparison.mismatches, &comparison.examples[0].index[..]),
        (1, &[side - 1, side - 2][..])
    );
    assert!(matches!(
        expected.compare_piece(side * side - 1, &[0, 0]),
        Err(Error::Argument { .. })
    ));
    assert!(matches!(expected.to_vec(), Err(Error::OutOfMemory { .. })));
    Ok(())
}

#[test]
fn pieces_of_a_product_may_start_anywhere() -> Result<()> {
    let values: Vec<i64> = (0..2 * 300 * 300).map(|i| i * i % 1009).collect();
    let (a, b) = (Input::new(&values, [2, 300, 5])?, Input::new(&values, [5, 300])?);
    let product = matmul(a, b, Input::new(&values, [2, 300, 300])?);
    let expected = product.out_part(Triangle::upper()).rest(Rest::Mirror).expected()?;
    let whole = expected.to_vec()?;
    for (index, piece) in whole.chunks(7001).enumerate() {
        assert!(expected.compare_piece(index * 7001, piece)?.is_match());
    }
    Ok(())
}

#[test]
fn the_products_of_blas_are_matmuls_with_a_triangle() -> Result<()> {
    let (square, lower) = (Input::new(&NINE, [3, 3])?, Triangle::lower());
    let x = || square.clone();
    for (operation, values) in [
        (trmm(lower, x(), x(), x()), [1, 2, 3, 24, 33, 42, 102, 126, 150]),
        (gemmt(lower, x(), x(), x()), [30, 2, 3, 66, 81, 6, 102, 126, 150]),
        (syrk(lower, x(), x()), [14, 2, 3, 32, 77, 6, 50, 122, 194]),
    ] {
        assert_eq!(operation.expected()?.to_vec()?, values);
    }
    let z = Complex::<f32>::new;
    let (a, c) = ([z(1.0, 2.0), z(0.0, 3.0)], [z(1.0, 1.0); 4]);
    let product = herk(lower, Input::new(&a, [2, 1])?, Input::new(&c, [2, 2])?).beta(z(1.0, 0.0));
    assert_eq!(product.expected()?.to_vec()?, [z(6.0, 0.0), c[1], z(7.0, 4.0), z(10.0, 0.0)]);
    Ok(())
}

#[test]
fn an_inverse_is_right_in_both_halves_of_every_matrix() -> Result<()> {
    let a = [f32::NAN, f32::NAN, 3.0, f32::NAN, 9.0, 9.0, -0.5, 9.0];
    let inverse = inverse(Triangle::lower().unit(), Input::new(&a, [2, 2, 2])?);
    let right = [1.0, 0.0, -3.0, 1.0, 1.0, 0.0, 0.5, 1.0];
    assert_eq!(inverse.solution()?, right);
    assert!(inverse.compare(Input::new(&right, [2, 2, 2])?)?.is_match());
    for at in 0..8 {
        let mut wrong = right;
        wrong[at] += 1e-4;
        let comparison = inverse.compare(Input::new(&wrong, [2, 2, 2])?)?;
        assert_eq!(comparison.examples[0].index, [at / 4, at / 2 % 2, at % 2]);
    }
    let narrow = inverse.compare(Input::new(&right, [2, 2, 1])?);
    assert!(matches!(narrow, Err(Error::Shape { .. })));
    Ok(())
}

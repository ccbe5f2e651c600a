use candle_core::{D, DType, Result, Tensor};
use trihip_candle::{Triangle, Triangular};

use crate::harness::*;

const SIDE: usize = 5;

fn regular(batch: &[usize]) -> Result<Tensor> {
    let identity = Tensor::eye(SIDE, DType::F64, device())?;
    (random(1, &[batch, &[SIDE; 2]].concat()) / 4.0)?.broadcast_add(&(identity * 2.0)?)
}

/// By forward substitution, a row at a time.
fn inverse(a: &Tensor, live: Triangle) -> Result<Tensor> {
    if !live.is_lower() {
        return inverse(&a.t()?, live.transpose())?.t();
    }
    let (a, identity) = (part(a, live)?, Tensor::eye(SIDE, a.dtype(), device())?);
    let mut rows: Vec<Tensor> = Vec::new();
    for i in 0..SIDE {
        let element = |j| a.narrow(D::Minus2, i, 1)?.narrow(D::Minus1, j, 1);
        let mut row = identity.narrow(0, i, 1)?;
        for (j, earlier) in rows.iter().enumerate() {
            row = row.broadcast_sub(&earlier.broadcast_mul(&element(j)?)?)?;
        }
        rows.push(row.broadcast_div(&element(i)?)?);
    }
    Tensor::cat(&rows, D::Minus2)
}

/// The lower factor, a column at a time.
fn cholesky(a: &Tensor) -> Result<Tensor> {
    let (mut rest, mut columns) = (a.clone(), Vec::new());
    for j in 0..SIDE {
        let column = rest.narrow(D::Minus1, j, 1)?;
        let column = column.broadcast_div(&column.narrow(D::Minus2, j, 1)?.sqrt()?)?;
        rest = (rest - column.broadcast_mul(&column.t()?)?)?;
        columns.push(column);
    }
    part(&Tensor::cat(&columns, D::Minus1)?, LOWER)
}

#[test]
fn solves_and_inverses() -> Result<()> {
    for live in [LOWER, UPPER, UPPER.unit()] {
        assert_same([regular(&[2])?], |[a]| a.triangular_inverse(live), |[a]| inverse(a, live))?;
        let inputs = [regular(&[])?, random(2, &[2, SIDE, 3])];
        assert_same(
            inputs,
            |[a, b]| a.solve_triangular(live, b),
            |[a, b]| times(&inverse(a, live)?, b),
        )?;
        let inputs = [regular(&[2])?, random(2, &[3, SIDE])];
        assert_same(
            inputs,
            |[a, b]| a.solve_triangular_right(live, b),
            |[a, b]| times(b, &inverse(a, live)?),
        )?;
        assert_same(
            [regular(&[2])?, random(2, &[SIDE])],
            |[a, b]| a.solve_triangular(live, b)? + (a.solve_triangular_right(live, b)? * 2.0)?,
            |[a, b]| {
                let (inverse, column) = (inverse(a, live)?, b.unsqueeze(1)?);
                (times(&inverse, &column)? + (times(&inverse.t()?, &column)? * 2.0)?)?.squeeze(2)
            },
        )?;
    }
    Ok(())
}

#[test]
fn factors() -> Result<()> {
    let gram = |x: &Tensor| times(x, &x.t()?);
    for live in [LOWER, UPPER] {
        let lower = |x: &Tensor| if live.is_lower() { Ok(x.clone()) } else { x.t() };
        assert_same(
            [regular(&[2])?],
            |[x]| gram(x)?.cholesky(live),
            |[x]| lower(&cholesky(&gram(x)?)?),
        )?;
        let whole_inverse = |factor: &Tensor| gram(&inverse(&lower(factor)?, LOWER)?.t()?);
        assert_same([regular(&[2])?], |[x]| x.cholesky_inverse(live), |[x]| whole_inverse(x))?;
        let inputs = [regular(&[])?, random(2, &[2, SIDE, 3])];
        assert_same(
            inputs,
            |[x, b]| x.cholesky_solve(live, b),
            |[x, b]| times(&whole_inverse(x)?, b),
        )?;
        assert_same(
            [regular(&[2])?, random(2, &[SIDE])],
            |[x, b]| x.cholesky_solve(live, b),
            |[x, b]| times(&whole_inverse(x)?, &b.unsqueeze(1)?)?.squeeze(2),
        )?;
    }
    Ok(())
}

#[test]
fn info_names_the_matrices_that_failed() -> Result<()> {
    let batch = Tensor::new(&[[[4f32, 0.0], [2.0, 5.0]], [[1.0, 1.0], [1.0, 1.0]]], device())?;
    let (factor, info) = batch.cholesky_with_info(LOWER)?;
    assert_eq!(info.to_vec1::<i32>()?, [0, 2]);
    assert_close(
        &factor.get(0)?,
        &Tensor::new(&[[2f32, 0.0], [1.0, 2.0]], device())?,
        "the factor",
    );
    assert!(values(&factor.get(1)?)?[3].is_nan());
    Ok(())
}

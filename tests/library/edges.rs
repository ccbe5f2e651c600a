//! Unit edges and strict mirrors, against known values: each on a device, and in the oracle.

use trihip::reference::{self, Input};
use trihip::*;

const NINE: [i32; 9] = [11, 12, 13, 21, 22, 23, 31, 32, 33];
const OLD: [i32; 9] = [7; 9];
const LOWER: Triangle = Triangle::lower();
const UPPER: Triangle = Triangle::upper();

#[test]
fn a_transposed_triangle_reads_the_transposed_elements() {
    for k in [i64::MIN, -2, 0, 1, i64::MAX] {
        for part in [LOWER, UPPER, LOWER.unit(), UPPER.unit()].map(|half| half.diagonal(k)) {
            for (row, column) in (0..16).map(|at| (at / 4, at % 4)) {
                assert_eq!(part.transpose().reads(column, row), part.reads(row, column), "{part}");
            }
        }
    }
}

#[test]
fn copies_write_unit_edges_and_zero_a_mirrors_gap() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let input = stream.upload(&NINE)?;
    for (part, rest, values) in [
        (LOWER.unit(), Rest::Keep, [1, 7, 7, 21, 1, 7, 31, 32, 1]),
        (UPPER.diagonal(1).unit(), Rest::Fill(0), [0, 1, 13, 0, 0, 1, 0, 0, 0]),
        (UPPER.diagonal(i64::MIN).unit(), Rest::Fill(0), NINE),
        (UPPER.unit(), Rest::Mirror, [1, 12, 13, 12, 1, 23, 13, 23, 1]),
        (LOWER.diagonal(-1), Rest::Mirror, [0, 21, 31, 21, 0, 32, 31, 32, 0]),
        (UPPER.diagonal(2), Rest::Hermitian, [0, 0, 13, 0, 0, 0, 13, 0, 0]),
        (LOWER.diagonal(i64::MIN), Rest::Mirror, [0; 9]),
    ] {
        let mut output = stream.upload(&OLD)?;
        let copy = copy_triangle(part, input.view([3, 3])?, output.view_mut([3, 3])?);
        copy.rest(rest).run(&stream)?;
        assert_eq!(stream.download(&output)?, values, "{part}");
        let (input, old) = (Input::new(&NINE, [3, 3])?, Input::new(&OLD, [3, 3])?);
        let expected = reference::copy_triangle(part, input, old).rest(rest).expected()?;
        assert_eq!(expected.to_vec()?, values, "{part}");
    }
    Ok(())
}

#[test]
fn a_mirror_in_place_keeps_its_gap() -> Result<()> {
    let stream = Device::best()?.stream()?;
    for (part, values) in [
        (LOWER.diagonal(-1), [11, 21, 31, 21, 22, 32, 31, 32, 33]),
        (UPPER.diagonal(2), [11, 12, 13, 21, 22, 23, 13, 32, 33]),
        (LOWER.unit(), [1, 21, 31, 21, 1, 32, 31, 32, 1]),
    ] {
        let mut matrix = stream.upload(&NINE)?;
        mirror(part, matrix.view_mut([3, 3])?).run(&stream)?;
        assert_eq!(stream.download(&matrix)?, values, "{part}");
        let expected = reference::mirror(part, Input::new(&NINE, [3, 3])?).expected()?;
        assert_eq!(expected.to_vec()?, values, "{part}");
    }
    // A Hermitian matrix has a real diagonal, wherever that came from.
    let [before, after] = [[(1, 2), (3, 4), (5, 6), (7, 8)], [(1, 0), (3, 4), (3, -4), (7, 0)]]
        .map(|parts| parts.map(|(re, im)| Complex::new(f64::from(re), f64::from(im))));
    let (strict, mut matrix) = (UPPER.diagonal(1), stream.upload(&before)?);
    mirror(strict, matrix.view_mut([2, 2])?).rest(Rest::Hermitian).run(&stream)?;
    assert_eq!(stream.download(&matrix)?, after);
    let expected = reference::mirror(strict, Input::new(&before, [2, 2])?).rest(Rest::Hermitian);
    assert_eq!(expected.expected()?.to_vec()?, after);
    Ok(())
}

#[test]
fn a_unit_triangle_is_packed_with_its_edge_or_without() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let (unit, input) = (LOWER.unit(), stream.upload(&NINE)?);
    for values in [&[1, 21, 1, 31, 32, 1][..], &[21, 31, 32]] {
        let mut packed = stream.zeros(values.len())?;
        pack(unit, input.view([3, 3])?, packed.view_mut([values.len()])?).run(&stream)?;
        assert_eq!(stream.download(&packed)?, values);
    }
    let by_columns = reference::pack(unit, Input::new(&NINE, [3, 3])?).packing(Packing::Column);
    assert_eq!(by_columns.expected()?.to_vec()?, [1, 21, 31, 1, 32, 1]);

    for values in [&[9, 21, 9, 31, 32, 9][..], &[21, 31, 32]] {
        let (packed, mut output) = (stream.upload(values)?, stream.upload(&OLD)?);
        unpack(unit, packed.view([values.len()])?, output.view_mut([3, 3])?).run(&stream)?;
        assert_eq!(stream.download(&output)?, [1, 0, 0, 21, 1, 0, 31, 32, 1]);
        let (packed, old) = (Input::new(values, [values.len()])?, Input::new(&OLD, [3, 3])?);
        let expected = reference::unpack(unit, packed, old).expected()?;
        assert_eq!(expected.to_vec()?, stream.download(&output)?);
    }
    let refused = unpack(unit, input.view([4])?, ViewMut::placeholder([3, 3])?);
    let message = refused.plan(stream.device()).unwrap_err().to_string();
    assert!(message.contains("must be 6") && message.contains("or 3"), "{message}");
    Ok(())
}

#[test]
fn the_oracle_has_each_types_own_one() -> Result<()> {
    fn one<T: Element>(stored: T) -> Result<T> {
        let values = [stored];
        Ok(reference::mirror(LOWER.unit(), Input::new(&values, [1, 1])?).expected()?.to_vec()?[0])
    }
    assert!(one(false)?);
    assert_eq!((one(f16::NAN)?, one(bf16::NAN)?, one(0u64)?), (f16::ONE, bf16::ONE, 1));
    assert_eq!(one(Complex::new(2.0f32, 3.0))?, Complex::new(1.0, 0.0));
    Ok(())
}

#[test]
fn a_band_has_no_unit_edge() -> Result<()> {
    let band = mirror(LOWER.unit(), ViewMut::<i32>::placeholder([3, 3])?).fill(0).diagonals(-1..=0);
    assert!(matches!(band.plan(&Device::best()?), Err(Error::Argument { .. })));
    let band = reference::mirror(LOWER.unit(), Input::new(&NINE, [3, 3])?).fill(0);
    assert!(matches!(band.diagonals(-1..=0).expected(), Err(Error::Argument { .. })));
    Ok(())
}

//! Products of every type, with bands, scales and addends, against known values.

use trihip::reference::{self, Input};
use trihip::*;

/// A row times a column on the best device, with each kernel that takes them.
fn dots<A, C>(row: &[A], column: &[A]) -> Result<Vec<C>>
where
    A: Multiplicand + Element,
    C: ProductOf<A> + Element,
{
    let stream = Device::best()?.stream()?;
    let (a, b) = (stream.upload(row)?, stream.upload(column)?);
    let (k, mut c, mut results) = (row.len(), stream.zeros::<C>(1)?, Vec::new());
    let names =
        matmul(a.view([1, k])?, b.view([k, 1])?, c.view_mut([1, 1])?).kernels(stream.device())?;
    for name in names {
        let product = matmul(a.view([1, k])?, b.view([k, 1])?, c.view_mut([1, 1])?);
        product.kernel(name).run(&stream)?;
        results.extend(stream.download(&c)?);
    }
    let inputs = (Input::new(row, [1, k])?, Input::new(column, [k, 1])?);
    let old = [results[0]];
    results.extend(
        reference::matmul(inputs.0, inputs.1, Input::new(&old, [1, 1])?).expected()?.to_vec()?,
    );
    Ok(results)
}

#[track_caller]
fn assert_dot<A, C>(row: &[A], column: &[A], expected: C)
where
    A: Multiplicand + Element,
    C: ProductOf<A> + Element,
{
    let results = dots::<A, C>(row, column).unwrap();
    assert!(results.len() > 2 && results.iter().all(|&own| own == expected), "{results:?}");
}

#[test]
fn integers_wrap_as_numpys_do() {
    assert_dot(&[200u8, 100], &[2, 3], 188u8);
    assert_dot(&[100i8, -128], &[2, 1], 72i8);
    assert_dot(&[100i8, 100], &[2, 1], 300i32);
    assert_dot(&[300i16, 1], &[300, -2], 24462i16);
    assert_dot(&[65535u16, 2], &[65535, 3], 7u16);
    assert_dot(&[u32::MAX, 2], &[3, 2], 1u32);
    assert_dot(&[u64::MAX, 1 << 63], &[3, 2], u64::MAX - 2);
    // 256 true terms would wrap a byte to zero.
    assert_dot(&[true; 256], &[true; 256], true);
    assert_dot(&[true, false], &[false, true], false);
}

#[test]
fn each_form_of_fp8_is_read_as_itself() -> Result<()> {
    assert_dot(&[float8_e4m3fn::from_bits(0x40)], &[float8_e4m3fn::from_bits(0x40)], 4.0f32);
    assert_dot(&[float8_e4m3fnuz::from_bits(0x40)], &[float8_e4m3fnuz::from_bits(0x7f)], 240.0f32);
    assert_dot(&[float8_e5m2::from_bits(0x44)], &[float8_e5m2::from_bits(0x01)], 2.0f32.powi(-14));
    assert_dot(
        &[float8_e5m2fnuz::from_bits(0x44)],
        &[float8_e5m2fnuz::from_bits(0x7f)],
        114_688.0f32,
    );
    assert_dot(&[float8_e4m3fn::from_bits(0x80)], &[float8_e4m3fn::from_bits(0x40)], 0.0f32);
    let [ocp, fnuz] = [
        dots::<_, f32>(&[float8_e4m3fn::from_bits(0x7f)], &[float8_e4m3fn::from_bits(0x40)])?,
        dots::<_, f32>(&[float8_e4m3fnuz::from_bits(0x80)], &[float8_e4m3fnuz::from_bits(0x40)])?,
    ];
    assert!(ocp.iter().chain(&fnuz).all(|own| own.is_nan()), "{ocp:?} {fnuz:?}");
    Ok(())
}

#[test]
fn a_real_alpha_or_beta_keeps_an_infinity_in_its_own_part() -> Result<()> {
    let (stream, z) = (Device::best()?.stream()?, Complex::<f32>::new);
    let zeros = stream.zeros::<Complex<f32>>(1)?;
    let operand = || zeros.view([1, 1]);
    for (beta, expected) in [(1.0, z(f32::INFINITY, 2.0)), (-3.0, z(f32::NEG_INFINITY, -6.0))] {
        let mut c = stream.zeros::<Complex<f32>>(1)?;
        for name in matmul(operand()?, operand()?, c.view_mut([1, 1])?).kernels(stream.device())? {
            stream.write(c.view_mut([1])?, &[z(f32::INFINITY, 2.0)])?;
            let product = matmul(operand()?, operand()?, c.view_mut([1, 1])?);
            product.beta(z(beta, 0.0)).kernel(name).run(&stream)?;
            assert_eq!(stream.download(&c)?, [expected], "{name}");
        }
    }
    Ok(())
}

/// The sum, 2^17, is past f16's range, and the scales bring it back.
#[test]
fn scales_apply_before_the_sum_is_rounded() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let a = stream.upload(&[f16::from_f32(256.0); 4])?;
    let (rows, columns) =
        (stream.upload(&[0.25f32, 1e-30])?, stream.upload(&[1.0, 0.5].map(f16::from_f32))?);
    let mut c = stream.zeros::<f16>(4)?;
    for name in
        matmul(a.view([2, 2])?, a.view([2, 2])?, c.view_mut([2, 2])?).kernels(stream.device())?
    {
        let product = matmul(a.view([2, 2])?, a.view([2, 2])?, c.view_mut([2, 2])?).kernel(name);
        product.row_scale(rows.view([2])?).column_scale(columns.view([2])?).run(&stream)?;
        assert_eq!(stream.download(&c)?, [32768.0, 16384.0, 0.0, 0.0].map(f16::from_f32), "{name}");
    }
    Ok(())
}

/// C starts as NaN, which must not be read. The two matrices of A are stacked into one.
#[test]
fn an_addend_broadcasts_and_takes_the_place_of_c() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let (a, b) = (stream.upload(&[1.0f32, 2.0, 3.0, 4.0])?, stream.upload(&[1.0f32, -1.0])?);
    let (addend, mut c) = (stream.upload(&[10.0f32, 20.0, 30.0, 40.0])?, stream.zeros::<f32>(8)?);
    for (shape, alpha, expected) in [
        (&[][..], 1.0, [11, 9, 12, 8, 13, 7, 14, 6]),
        (&[2], 1.0, [11, 19, 12, 18, 13, 17, 14, 16]),
        (&[2, 2], 1.0, [11, 19, 32, 38, 13, 17, 34, 36]),
        (&[2, 2, 1], 1.0, [11, 9, 22, 18, 33, 27, 44, 36]),
        (&[2, 1, 2], 0.0, [10, 20, 10, 20, 30, 40, 30, 40]),
    ] {
        let operands = || Ok::<_, Error>((a.view([2, 2, 1])?, b.view([1, 2])?));
        let (left, right) = operands()?;
        for name in matmul(left, right, c.view_mut([2, 2, 2])?).kernels(stream.device())? {
            stream.write(c.view_mut([8])?, &[f32::NAN; 8])?;
            let (left, right) = operands()?;
            let product = matmul(left, right, c.view_mut([2, 2, 2])?).alpha(alpha);
            let product = product.addend(addend.view(Layout::row_major(shape)?)?);
            // With no k, not every kernel is offered.
            if alpha == 0.0 { product } else { product.kernel(name) }.run(&stream)?;
            assert_eq!(stream.download(&c)?, expected.map(|own| own as f32), "{name}, {shape:?}");
        }
    }
    Ok(())
}

#[test]
fn a_product_with_a_vector_takes_a_vector_as_its_addend() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let (a, x) = (stream.upload(&[1, 2, 3, 4])?, stream.upload(&[10, 100])?);
    let (a, x, mut y) = (a.view([2, 2])?, x.view([2])?, stream.zeros::<i32>(2)?);
    matmul(a.clone(), x.clone(), y.view_mut([2])?).addend(x.clone()).beta(-1).run(&stream)?;
    assert_eq!(stream.download(&y)?, [200, 330]);
    matmul(x.clone(), a, y.view_mut([2])?).addend(x).run(&stream)?;
    assert_eq!(stream.download(&y)?, [320, 520]);
    Ok(())
}

#[test]
fn bad_scales_addends_and_bands_are_refused() -> Result<()> {
    let limits = plan::Limits::for_target("gfx942")?;
    let product = || -> Result<_> {
        let input = |shape| DynView::placeholder_as(DType::F32, shape);
        Ok(matmul(
            input([2, 4, 3])?,
            input([2, 3, 4])?,
            DynViewMut::placeholder_as(DType::F32, [2, 4, 4])?,
        ))
    };
    let scale = |dtype, shape: &[usize]| DynView::placeholder_as(dtype, Layout::row_major(shape)?);
    for (refused, words) in [
        (product()?.row_scale(scale(DType::F32, &[3])?), ["row_scale", "[3]"]),
        (product()?.column_scale(scale(DType::F32, &[3, 4])?), ["column_scale", "[3, 4]"]),
        (product()?.row_scale(scale(DType::F64, &[4])?), ["row_scale", "f64"]),
        (product()?.addend(scale(DType::F32, &[4, 3])?), ["addend", "[4, 3]"]),
        (product()?.addend(scale(DType::F16, &[4])?), ["addend", "f16"]),
        (product()?.out_band(-1..=0).rest(Rest::Mirror), ["out_", "mirror"]),
    ] {
        let message = refused.plan_for(&limits).unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
    Ok(())
}

#[test]
fn a_bands_work_is_in_proportion_to_it() -> Result<()> {
    for target in ["gfx942", "gfx1201", "sm_90"] {
        let (scores, values) =
            (View::<bf16>::placeholder([32, 4096, 4096])?, View::placeholder([32, 4096, 128])?);
        let product = matmul(scores, values, ViewMut::<bf16>::placeholder([32, 4096, 128])?);
        let share = product
            .a_band(-511..=0)
            .plan_for(&plan::Limits::for_target(target)?)?
            .work_share()
            .unwrap();
        assert!((0.11..0.19).contains(&share), "{target}: {share}");
    }
    Ok(())
}

#[test]
fn a_long_k_asks_for_a_workspace_and_is_then_spread_over_many_blocks() -> Result<()> {
    for target in ["gfx942", "gfx950", "gfx1100", "gfx1201", "sm_90"] {
        let limits = plan::Limits::for_target(target)?;
        let x = View::<f32>::placeholder([1 << 20, 256])?.transpose();
        let gram =
            syrk(Triangle::lower(), x, ViewMut::<f32>::placeholder([256, 256])?).rest(Rest::Mirror);
        let bytes = gram.plan_for(&limits)?.workspace_bytes();
        assert!((1..64 << 20).contains(&bytes), "{target}: {bytes}");
        let plan = gram.workspace(ViewMut::<u8>::placeholder([bytes])?).plan_for(&limits)?;
        let [first, _] = plan.launches() else { panic!("{target}: {plan}") };
        assert!(first.grid()[0] >= 24, "{target}: {plan}");
    }
    Ok(())
}

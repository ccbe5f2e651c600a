//! Layouts and views: what they accept, and what they refuse.
#![cfg(feature = "host")]

use trihip::{
    Device, Error, Layout, Rest, Result, Triangle, View, ViewMut, matmul, triu, triu_in_place,
};

#[test]
fn blocks_of_one_matrix_are_not_an_overlap() -> Result<()> {
    let stream = Device::host()?.stream()?;
    let mut parent = stream.upload(&(1..=16).collect::<Vec<i32>>())?;
    let (top, bottom) = parent.view_mut([4, 4])?.split_at(0, 2)?;
    let ((_, b), (a, c)) = (top.split_at(1, 2)?, bottom.split_at(1, 2)?);
    matmul(a.as_view(), b.as_view(), c).alpha(-1).beta(1).run(&stream)?;
    assert_eq!(stream.download(&parent)?[8..], [9, 10, -86, -104, 13, 14, -122, -148]);
    Ok(())
}

#[test]
fn slices_select_the_elements_numpy_would() -> Result<()> {
    let stream = Device::host()?.stream()?;
    let (input, mut output) = (stream.upload(&(0..12).collect::<Vec<u8>>())?, stream.zeros(8)?);
    // x[1:, ::-2].T, twice over
    let view = input
        .view([3, 4])?
        .narrow(0, 1..3)?
        .step_by(1, -2)?
        .permute([1, 0])?
        .broadcast_to([2, 2, 2])?;
    triu(view, output.view_mut([2, 2, 2])?).diagonal(-1).run(&stream)?;
    assert_eq!(stream.download(&output)?, [7, 11, 5, 9, 7, 11, 5, 9]);
    Ok(())
}

#[test]
fn any_number_of_batch_axes_is_taken_if_eight_remain() -> Result<()> {
    let device = Device::host()?;
    triu_in_place(ViewMut::<u8>::placeholder([2; 30])?).plan(&device)?;
    for (batch_axes, accepted) in [(8, true), (9, false)] {
        let strides: Vec<_> = (0..batch_axes + 2).rev().map(|axis| 3isize.pow(axis)).collect();
        let gapped = Layout::new(vec![2; strides.len()], strides, 0)?;
        let (input, output) =
            (View::<i32>::placeholder(&gapped)?, || ViewMut::<i32>::placeholder(&gapped));
        for plan in [
            triu_in_place(output()?).plan(&device),
            matmul(input.clone(), input, output()?).plan(&device),
        ] {
            assert_eq!(plan.is_ok(), accepted);
            assert!(
                accepted || matches!(plan, Err(Error::TooLarge { value: 9, limit: 8, .. })),
                "{plan:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn bad_arguments_are_named() -> Result<()> {
    let stream = Device::host()?.stream()?;
    let buffer = stream.zeros::<f32>(12)?;
    let view = || buffer.view([3, 4]);
    let product = |c: &[usize]| Ok(matmul(view()?, view()?.transpose(), ViewMut::placeholder(c)?));
    let planned = |product: trihip::Matmul<f32, f32>| product.plan(stream.device()).map(drop);
    let lower = Triangle::lower();
    let batched = matmul(
        view()?.broadcast_to([2, 3, 4])?,
        view()?.transpose(),
        ViewMut::placeholder([5, 3, 3])?,
    );
    for (outcome, words) in [
        (Layout::new([2, 2], [1], 0).map(drop), "strides is [1]"),
        (Layout::new([2, 2], [isize::MIN, 1], 0).map(drop), "extent"),
        (Layout::new([1], [1], usize::MAX).map(drop), "extent"),
        (buffer.view(Layout::new([2, 2], [-1, 1], 0)?).map(drop), "reaches element -1"),
        (view()?.narrow(1, 2..5).map(drop), "2..5"),
        (view()?.narrow(2, 0..0).map(drop), "the axis is 2"),
        (view()?.step_by(0, 0).map(drop), "the step is 0"),
        (view()?.permute([0, 0]).map(drop), "[0, 0]"),
        (view()?.broadcast_to([6, 4]).map(drop), "[6, 4]"),
        (stream.read(view()?.transpose(), &mut [0.0; 12]), "row-major"),
        (stream.read(view()?, &mut [0.0; 11]), "11 elements"),
        (stream.zeros::<u64>(usize::MAX).map(drop), "over the limit"),
        (planned(product(&[9])?), "two axes"),
        (planned(product(&[3, 4])?), "3 rows and 3 columns"),
        (planned(batched), "broadcast"),
        (planned(product(&[3, 3])?.rest(Rest::Mirror)), "out_part is not set"),
        (planned(product(&[3, 3])?.out_part(lower.unit())), "lower:unit"),
        (
            planned(product(&[3, 3])?.out_part(lower.diagonal(1)).rest(Rest::Mirror)),
            "main diagonal",
        ),
        (product(&[3, 3])?.run(&stream).map(drop), "placeholder"),
    ] {
        let message = outcome.expect_err(words).to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}

#[test]
fn extreme_layouts_never_panic() {
    let (device, rng) = (Device::host().unwrap(), &mut fastrand::Rng::with_seed(8));
    let mut planned = 0;
    for _ in 0..100_000 {
        let mut extreme = |small: usize| match rng.u8(0..4) {
            0 => rng.usize(..) >> rng.u32(0..64),
            _ => rng.usize(0..small),
        };
        let (shape, strides) =
            ([(); 3].map(|()| extreme(3)), [(); 3].map(|()| extreme(9) as isize));
        let diagonal = extreme(2) as i64;
        let Ok(layout) = Layout::new(shape, strides, extreme(2)) else { continue };
        let _ = layout
            .clone()
            .step_by(1, extreme(3) as isize)
            .and_then(|it| it.narrow(2, extreme(2)..extreme(3)));
        let input = View::<i64>::placeholder(&layout).unwrap();
        let part = Triangle::lower().diagonal(diagonal);
        if let Ok(output) = ViewMut::<i64>::placeholder([shape[0], shape[1], shape[1]]) {
            let product = matmul(input.clone(), input.clone().transpose(), output);
            let plan = product.a_part(part.unit()).out_part(part).plan(&device);
            planned += usize::from(plan.is_ok());
        }
        let mask = triu(input, ViewMut::placeholder(shape).unwrap()).diagonal(diagonal);
        planned += usize::from(mask.plan(&device).is_ok());
    }
    assert!(planned > 50_000, "{planned}");
}

#[test]
fn a_view_may_reach_each_end_of_its_buffer_and_no_further() -> Result<()> {
    let buffer = Device::host()?.stream()?.zeros::<u8>(6)?;
    for (strides, offset, outside) in
        [([3, 1], 0, None), ([3, 1], 1, Some(6)), ([-3, -1], 5, None), ([-3, -1], 4, Some(-1))]
    {
        let reached = match Layout::new([2, 3], strides, offset).and_then(|it| buffer.view(it)) {
            Err(Error::OutOfBounds { reaches, .. }) => Some(reaches),
            other => other.map(|_| None)?,
        };
        assert_eq!(reached, outside);
    }
    Ok(())
}

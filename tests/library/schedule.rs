//! Each live tile is visited exactly once, however tiles are striped and dealt to dies.
#![cfg(feature = "host")]

use fastrand::Rng;
use trihip::plan::Limits;
use trihip::reference::{self, Input};
use trihip::{Device, Layout, Rest, Triangle, matmul};

/// With beta = 1, a tile that is missed or done twice is wrong.
#[test]
fn products_of_many_tiles_match_the_reference() -> trihip::Result<()> {
    let rng = &mut Rng::with_seed(7);
    let mut folded = 0;
    for round in 0..48 {
        let mut limits = Limits::for_target("gfx1201")?;
        (limits.units, limits.dies) = (rng.u32(1..40), rng.u32(1..9));
        let stream = Device::host_with_limits(limits)?.stream()?;
        let (batch, m, n, k) = (rng.usize(1..4), rng.usize(1..900), rng.usize(1..900), 4);
        let mut part = |reach: usize| {
            let side = if rng.bool() { Triangle::lower() } else { Triangle::upper() };
            (rng.u8(0..4) > 0).then_some(side.diagonal(rng.i64(-(reach as i64)..=reach as i64)))
        };
        let (a_part, b_part, out_part) =
            (part(m).filter(|_| round % 2 == 0), part(n), part(m.min(n)));
        let rest = if round % 5 == 0 && out_part.is_some() { Rest::Fill(9) } else { Rest::Keep };

        let [a, b] =
            [m, n].map(|size| (0..batch * size * k).map(|_| rng.i8(1..)).collect::<Vec<_>>());
        let c = vec![1; batch * m * n];
        let shapes = [[batch, m, k], [batch, k, n], [batch, m, n]];
        let expected = reference::matmul(
            Input::new(&a, shapes[0])?,
            Input::new(&b, shapes[1])?,
            Input::new(&c, shapes[2])?,
        );
        let expected = expected
            .beta(1)
            .a_part(a_part)
            .b_part(b_part)
            .out_part(out_part)
            .rest(rest)
            .expected()?;

        let (a, b, mut c) = (stream.upload(&a)?, stream.upload(&b)?, stream.upload(&c)?);
        let product = matmul(a.view(shapes[0])?, b.view(shapes[1])?, c.view_mut(shapes[2])?);
        let product = product.beta(1).a_part(a_part).b_part(b_part).out_part(out_part).rest(rest);
        let tile = if round % 3 == 0 { "64x64" } else { "128x256" };
        let kernels = product.kernels(stream.device())?;
        let Some(&kernel) = kernels.iter().find(|name| name.contains(tile)) else {
            panic!("round {round}: none of {kernels:?} has a tile of {tile}");
        };
        let plan = product.kernel(kernel).max_threads(rng.u64(256..20_000)).run(&stream)?;
        let comparison = expected.compare(&stream.download(&c)?)?;
        assert!(comparison.is_match(), "round {round}:\n{plan}\n{comparison}");
        folded += usize::from(plan.fold() > 1);
    }
    assert!(folded >= 12, "only {folded} launches had blocks that took several tiles");
    Ok(())
}

/// With a long K a mask fills the dead part first. It must agree with the product on which part that
/// is, also where the planner has transposed the product.
#[test]
fn a_long_product_is_filled_by_a_mask() -> trihip::Result<()> {
    let rng = &mut Rng::with_seed(8);
    let mut limits = Limits::for_target("gfx1030")?;
    limits.units = 1;
    let stream = Device::host_with_limits(limits)?.stream()?;
    let (m, n, k) = (260, 270, 512);
    let [a, b] = [m, n].map(|size| (0..size * k).map(|_| rng.i32(..)).collect::<Vec<_>>());
    let c = vec![1; m * n];
    for (part, by_columns) in [(Triangle::lower().diagonal(3), false), (Triangle::upper(), true)] {
        let layout = match by_columns {
            true => Layout::row_major([n, m])?.transpose(),
            false => Layout::row_major([m, n])?,
        };
        let inputs = (Input::new(&a, [m, k])?, Input::new(&b, [k, n])?);
        let expected = reference::matmul(inputs.0, inputs.1, Input::new(&c, layout.clone())?);
        let expected = expected.beta(2).out_part(part).rest(Rest::Fill(9)).expected()?;

        let (a, b, mut c) = (stream.upload(&a)?, stream.upload(&b)?, stream.upload(&c)?);
        let product = matmul(a.view([m, k])?, b.view([k, n])?, c.view_mut(layout)?);
        let plan = product.beta(2).out_part(part).rest(Rest::Fill(9)).run(&stream)?;
        let kernels = Vec::from_iter(plan.launches().iter().map(|launch| launch.kernel()));
        assert!(matches!(kernels[..], [mask, _] if mask.starts_with("mask")), "{kernels:?}");
        let stored = stream.download(&c)?;
        let by_rows = (0..m * n).map(|i| stored[if by_columns { i % n * m + i / n } else { i }]);
        let comparison = expected.compare(&Vec::from_iter(by_rows))?;
        assert!(comparison.is_match(), "{part}:\n{plan}\n{comparison}");
    }
    Ok(())
}

/// Where C cannot be stored 16 bytes at a time, a mask mirrors it after the product.
#[test]
fn a_strided_result_is_mirrored_by_a_mask() -> trihip::Result<()> {
    let rng = &mut Rng::with_seed(9);
    let mut limits = Limits::for_target("gfx1030")?;
    limits.units = 1;
    let stream = Device::host_with_limits(limits)?.stream()?;
    let (n, k) = (259, 3);
    let [a, b, c] = [k, k, 2 * n].map(|size| Vec::from_iter((0..size * n).map(|_| rng.i32(..))));
    let long = 2 * n as isize;
    for (part, strides) in [(Triangle::upper(), [long, 2]), (Triangle::upper(), [2, long])] {
        let layout = Layout::new([n, n], strides, 0)?;
        let inputs = (Input::new(&a, [n, k])?, Input::new(&b, [k, n])?);
        let expected = reference::matmul(inputs.0, inputs.1, Input::new(&c, layout.clone())?);
        let expected = expected.beta(2).out_part(part).rest(Rest::Mirror).expected()?;

        let (a, b, mut c) = (stream.upload(&a)?, stream.upload(&b)?, stream.upload(&c)?);
        let product = matmul(a.view([n, k])?, b.view([k, n])?, c.view_mut(layout)?);
        let plan = product.beta(2).out_part(part).rest(Rest::Mirror).run(&stream)?;
        let kernels = Vec::from_iter(plan.launches().iter().map(|launch| launch.kernel()));
        assert!(matches!(kernels[..], [_, mask] if mask.starts_with("copy")), "{kernels:?}");
        let stored = stream.download(&c)?;
        let [down, across] = strides.map(isize::unsigned_abs);
        let by_rows = (0..n * n).map(|i| stored[i / n * down + i % n * across]);
        let comparison = expected.compare(&Vec::from_iter(by_rows))?;
        assert!(comparison.is_match(), "{part}:\n{plan}\n{comparison}");
    }
    Ok(())
}

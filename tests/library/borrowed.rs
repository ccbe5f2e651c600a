//! Use by a tensor library: its memory and streams, run-time types, shards and threads. These run on
//! the best device present.

use std::ptr::{null, without_provenance};

use trihip::*;

fn numbers(count: usize, seed: u64) -> Vec<i32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.i32(-9..10)).collect()
}

#[test]
fn raw_views_take_any_strides_and_leave_the_stream_alive() -> Result<()> {
    let device = Device::best()?;
    let owner = device.stream()?;
    let (input, output) = (owner.upload(&[1, 2, 3, 4, 5, 6])?, owner.upload(&[9; 6])?);
    for _ in 0..2 {
        // SAFETY: the views lie in the buffers, and these and the stream outlive the work.
        let (stream, from, to) = unsafe {
            (
                device.borrow_stream(owner.as_raw()),
                View::from_raw(&device, input.as_ptr().wrapping_add(5), &[2, 3], &[-3, -1])?,
                ViewMut::from_raw(&device, output.as_ptr(), &[2, 3], &[1, 2])?,
            )
        };
        triu(from.narrow(1, 1..3)?, to.narrow(1, 0..2)?).run(&stream)?;
    }
    assert_eq!(owner.download(&output)?, [5, 0, 4, 1, 9, 9]);
    Ok(())
}

#[test]
fn the_same_elements_work_in_place_and_other_overlaps_are_refused() -> Result<()> {
    let device = Device::best()?;
    let stream = device.stream()?;
    let buffer = stream.upload(&[Complex::new(1.0f32, 1.0); 4])?;
    // SAFETY: the views lie in the buffer, which outlives the work.
    let views = |strides: &[isize]| unsafe {
        Ok::<_, Error>((
            View::from_raw(&device, buffer.as_ptr(), &[2, 2], strides)?,
            ViewMut::from_raw(&device, buffer.as_ptr(), &[2, 2], &[2, 1])?,
        ))
    };
    let (input, output) = views(&[1, 2])?;
    assert!(matches!(tril(input, output).run(&stream), Err(Error::Overlap { .. })));
    let (input, output) = views(&[2, 1])?;
    assert!(matches!(tril(input.conj(), output).run(&stream), Err(Error::Overlap { .. })));
    let (input, output) = views(&[2, 1])?;
    tril(input, output).run(&stream)?;
    let parts: Vec<_> = stream.download(&buffer)?.iter().map(|value| value.im).collect();
    assert_eq!(parts, [1.0, 0.0, 1.0, 1.0]);
    Ok(())
}

#[test]
fn each_input_of_each_operation_must_be_apart_from_the_output() -> Result<()> {
    let stream = &Device::best()?.stream()?;
    let (device, buffer, lower) =
        (stream.device(), stream.upload(&[1.0f32; 12])?, Triangle::lower());
    let at = |offset| buffer.as_ptr().wrapping_add(offset);
    // SAFETY: the views lie in the buffer, and every operation on them is refused.
    let (apart, shifted, packed, output) = unsafe {
        (
            View::from_raw(device, at(8), &[2, 2], &[2, 1])?,
            View::from_raw(device, at(3), &[2, 2], &[2, 1])?,
            View::from_raw(device, at(3), &[3], &[1])?,
            &mut ViewMut::from_raw(device, at(0), &[2, 2], &[2, 1])?,
        )
    };
    let mut outcomes = vec![
        triu(shifted.clone(), output.reborrow()).run(stream),
        inverse(lower, shifted.clone(), output.reborrow()).run(stream),
        unpack(lower, packed, output.reborrow()).run(stream),
    ];
    for [a, b] in [[&apart, &shifted], [&shifted, &apart]] {
        outcomes.push(matmul(a.clone(), b.clone(), output.reborrow()).run(stream));
        outcomes.push(solve_triangular(lower, a.clone(), b.clone(), output.reborrow()).run(stream));
    }
    assert!(outcomes.iter().all(|it| matches!(it, Err(Error::Overlap { .. }))), "{outcomes:?}");
    assert_eq!(stream.download(&buffer)?, [1.0; 12]);
    Ok(())
}

#[test]
fn pointers_that_cannot_be_right_are_refused() -> Result<()> {
    let device = Device::best()?;
    // SAFETY: no operation runs on these views.
    let view =
        |first, size, stride| unsafe { View::<f64>::from_raw(&device, first, &[size], &[stride]) };
    for (address, stride, words) in [
        (0, 1, "not null"),
        (4, 1, "multiple of 8"),
        (8, -1, "address space"),
        (usize::MAX - 7, 1, "address space"),
    ] {
        let message = view(without_provenance(address), 3, stride).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(view(null(), 0, 1)?.shape(), [0]);
    Ok(())
}

#[test]
fn run_time_types_are_checked_as_the_static_ones_are() -> Result<()> {
    use DType::*;
    let limits = plan::Limits::for_target("gfx942")?;
    let input = |dtype| DynView::placeholder_as(dtype, [4, 4]);
    let output = |dtype| DynViewMut::placeholder_as(dtype, [4, 4]);
    let (mut products, mut solves) = (Vec::new(), Vec::new());
    let accepted = |outcome: Result<plan::Plan>| match outcome {
        Err(Error::DType { .. }) => false,
        other => !other.unwrap().is_empty(),
    };
    for &a in DType::ALL {
        for &c in DType::ALL {
            assert_eq!(accepted(triu(input(a)?, output(c)?).plan_for(&limits)), a == c);
            if accepted(matmul(input(a)?, input(a)?, output(c)?).plan_for(&limits)) {
                products.push(format!("{a}>{c}"));
                let mixed = matmul(input(a)?, input(U8)?, output(c)?);
                assert_eq!(accepted(mixed.plan_for(&limits)), a == U8);
            }
            if accepted(inverse(Triangle::lower(), input(a)?, output(c)?).plan_for(&limits)) {
                solves.push(format!("{a}>{c}"));
            }
        }
    }
    let complex = "complex64>complex64 complex128>complex128";
    let integers = "bool>bool u8>u8 i8>i8 i8>i32 u16>u16 i16>i16 u32>u32 i32>i32 u64>u64 i64>i64";
    let floats = "f16>f16 f16>f32 bf16>bf16 bf16>f32 f32>f32 f64>f64";
    let float8 = ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"]
        .map(|form| format!("float8_{form}>f16 float8_{form}>bf16 float8_{form}>f32"));
    assert_eq!(products.join(" "), format!("{integers} {floats} {complex} {}", float8.join(" ")));
    assert_eq!(solves.join(" "), format!("f16>f16 bf16>bf16 f32>f32 f64>f64 {complex}"));
    Ok(())
}

#[test]
fn shards_put_together_equal_the_whole() -> Result<()> {
    const SIDE: usize = 70;
    let stream = &Device::best()?.stream()?;
    let (shape, cuts) = ([SIDE, SIDE], [0..9, 9..41, 41..SIDE]);
    let (a, b) =
        (stream.upload(&numbers(SIDE * SIDE, 1))?, stream.upload(&numbers(SIDE * SIDE, 2))?);
    let (a, b) = (a.view(shape)?, b.view(shape)?);
    let outputs = || (0..2).map(|_| stream.zeros::<i32>(SIDE * SIDE)).collect::<Result<Vec<_>>>();
    let (mut whole, mut pieces) = (outputs()?, outputs()?);
    let (lower, upper) = (Triangle::lower().unit(), Triangle::upper());

    triu(a.clone(), whole[0].view_mut(shape)?).diagonal(2).fill(7).run(stream)?;
    trmm(lower.diagonal(-3), a.clone(), b.clone(), whole[1].view_mut(shape)?)
        .out_part(upper)
        .run(stream)?;

    // A shard whose corner is at (row, column) has diagonal k of the whole as k + row - column.
    let shift = |rows: &std::ops::Range<usize>, columns: &std::ops::Range<usize>| {
        rows.start as i64 - columns.start as i64
    };
    for (rows, columns) in
        cuts.iter().flat_map(|rows| cuts.iter().map(move |columns| (rows, columns)))
    {
        let shard =
            Layout::row_major(shape)?.narrow(0, rows.clone())?.narrow(1, columns.clone())?;
        let input = a.clone().narrow(0, rows.clone())?.narrow(1, columns.clone())?;
        triu(input, pieces[0].view_mut(&shard)?)
            .diagonal(2 + shift(rows, columns))
            .fill(7)
            .run(stream)?;
        for inner in &cuts {
            let left = a.clone().narrow(0, rows.clone())?.narrow(1, inner.clone())?;
            let right = b.clone().narrow(0, inner.clone())?.narrow(1, columns.clone())?;
            let product = trmm(
                lower.diagonal(-3 + shift(rows, inner)),
                left,
                right,
                pieces[1].view_mut(&shard)?,
            );
            product.out_part(upper.diagonal(shift(rows, columns))).beta(1).run(stream)?;
        }
    }
    for (whole, pieces) in whole.iter().zip(&pieces) {
        assert!(stream.download(whole)?.iter().any(|&value| value != 0));
        assert_eq!(stream.download(whole)?, stream.download(pieces)?);
    }
    Ok(())
}

#[test]
fn many_threads_share_a_device_and_a_stream_or_have_their_own() -> Result<()> {
    const SIDE: usize = 24;
    let (device, values) = (&Device::best()?, &numbers(SIDE * SIDE, 3));
    let shared = &device.stream()?;
    let input = &shared.upload(values)?;
    let work = move |thread: i32| -> Result<()> {
        let own = device.stream()?;
        let stream = if thread % 2 == 0 { shared } else { &own };
        let (a, part) = (input.view([SIDE, SIDE])?, Triangle::upper().diagonal(thread.into()));
        let mut sums = stream.zeros::<i32>(SIDE * SIDE)?;
        for _ in 0..50 {
            trmm(part, a.clone(), a.clone(), sums.view_mut([SIDE, SIDE])?).beta(1).run(stream)?;
        }
        let host = reference::Input::new(values, [SIDE, SIDE])?;
        let expected = reference::matmul(host.clone(), host.clone(), host).a_part(part).alpha(50);
        assert_eq!(stream.download(&sums)?, expected.expected()?.to_vec()?, "thread {thread}");
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..12).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
fn a_buffer_may_be_dropped_while_its_kernel_runs() -> Result<()> {
    let stream = &Device::best()?.stream()?;
    let side = if stream.device().memory().is_some() { 256 } else { 32 };
    let mut output = stream.zeros::<i32>(side * side)?;
    for value in 1..4 {
        let input = stream.upload(&vec![value; side * side])?;
        matmul(
            input.view([side, side])?,
            input.view([side, side])?,
            output.view_mut([side, side])?,
        )
        .beta(1)
        .run(stream)?;
        drop(input);
        // Another stream is likely to get the same memory.
        stream.device().stream()?.upload(&vec![-1; side * side])?;
    }
    assert_eq!(stream.download(&output)?, vec![14 * side as i32; side * side]);
    Ok(())
}

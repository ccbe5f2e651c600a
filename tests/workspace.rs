//! The workspace: its rules, and the products that pack their factors into it.

use fastrand::Rng;
use trihip::plan::{Limits, Plan};
use trihip::reference::{self, Input};
use trihip::{
    Complex, Device, Element, Error, Layout, Matmul, Multiplicand, ProductOf, Result, Stream,
    Triangle, View, ViewMut, bf16, f16, inverse, matmul, pack, syrk, tril_indices, triu, unpack,
};

/// Bytes on each side of a workspace, which must not change.
const GUARD: usize = 512;

trait Sample: Multiplicand + Element {
    /// What dead elements and gaps hold.
    const POISON: Self;
    /// Floats are not whole, so that another order of summing gives other bits.
    fn random(rng: &mut Rng) -> Self;
}

macro_rules! samples {
    ($($type:ty: $poison:expr, $random:expr;)*) => {$(
        impl Sample for $type {
            const POISON: Self = $poison;
            fn random(rng: &mut Rng) -> Self {
                ($random as fn(&mut Rng) -> Self)(rng)
            }
        }
    )*};
}

samples! {
    i8: 77, |rng| rng.i8(..);
    i32: 77, |rng| rng.i32(..);
    f16: f16::NAN, |rng| f16::from_f32(rng.f32() - 0.5);
    bf16: bf16::NAN, |rng| bf16::from_f32(rng.f32() - 0.5);
    f32: f32::NAN, |rng| rng.f32() - 0.5;
}

/// An array in any storage order, often with no contiguous axis or with unaligned lines.
struct Array<T> {
    memory: Vec<T>,
    layout: Layout,
    live_bytes: usize,
}

/// A triangle, and the diagonals of it that are read from memory.
type Part = (Triangle, std::ops::RangeInclusive<i64>);

fn random_part(rng: &mut Rng, rows: usize, columns: usize) -> Option<Part> {
    let (edge, unit) = (rng.i64(-(rows as i64) / 2..=columns as i64 / 2), rng.bool());
    let (part, stored) = match rng.u8(..4) {
        0 => (Triangle::lower(), i64::MIN..=edge - i64::from(unit)),
        1 => (Triangle::upper(), edge + i64::from(unit)..=i64::MAX),
        _ => return None,
    };
    Some((if unit { part.diagonal(edge).unit() } else { part.diagonal(edge) }, stored))
}

impl<T: Sample> Array<T> {
    fn random(rng: &mut Rng, shape: [usize; 4], part: &Option<Part>) -> Result<Self> {
        let (along, step, margin) =
            (rng.usize(2..4), [1, 2, 2, -1][rng.usize(..4)], rng.usize(..2));
        let mut whole = shape;
        whole[along] = shape[along] * isize::unsigned_abs(step) + margin;
        let parent =
            if along == 3 { Layout::row_major(whole) } else { Layout::column_major(whole) }?;
        let mut memory = vec![T::POISON; parent.len()];
        let layout = parent.narrow(along, margin..whole[along])?.step_by(along, step)?;

        let mut live_bytes = 0;
        for mut flat in 0..layout.len() {
            let (mut position, mut index) = (layout.offset() as isize, [0; 4]);
            for axis in (0..4).rev() {
                (index[axis], flat) = (flat % shape[axis], flat / shape[axis]);
                position += index[axis] as isize * layout.strides()[axis];
            }
            let diagonal = index[3] as i64 - index[2] as i64;
            if part.as_ref().is_none_or(|(_, stored)| stored.contains(&diagonal)) {
                memory[position as usize] = T::random(rng);
                live_bytes += size_of::<T>();
            }
        }
        Ok(Self { memory, layout, live_bytes })
    }
}

/// Runs with a workspace of `poison`, of just the size asked for and `offset` bytes past an aligned
/// address. Returns the plan, and how many bytes of the workspace changed.
fn run_guarded<A: Multiplicand, C: ProductOf<A>>(
    product: Matmul<'_, A, C>,
    stream: &Stream,
    offset: usize,
    poison: u8,
) -> Result<(Plan, usize)> {
    let (start, bytes) = (GUARD + offset, product.plan(stream.device())?.workspace_bytes());
    let mut memory = stream.upload(&vec![poison; start + bytes + GUARD])?;
    let plan =
        product.workspace(memory.view_mut(Layout::new([bytes], [1], start)?)?).run(stream)?;
    assert_eq!(plan.workspace_bytes(), bytes);
    let after = stream.download(&memory)?;
    let changed = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte != poison).count();
    assert_eq!([changed(&after[..start]), changed(&after[start + bytes..])], [0; 2], "{plan}");
    Ok((plan, changed(&after)))
}

/// Returns the number of copies that the product made.
fn check_random_product<A: Sample, C: Sample + ProductOf<A>>(
    stream: &Stream,
    rng: &mut Rng,
) -> Result<usize> {
    // Products this small pack in two cases. With a long K, a nearly idle card waits on each slow
    // load. With a wide B, many tiles load the same A, which is what counts on the host.
    let side = |rng: &mut Rng| if rng.u8(..8) == 0 { 1 } else { rng.usize(2..70) };
    let (m, n, k, gram) = match rng.u8(..6) {
        0 | 1 => (rng.usize(2..8), rng.usize(1200..1600), rng.usize(64..100), false),
        2 => {
            let side = side(rng);
            (side, side, rng.usize(600..1200), true)
        }
        _ => (side(rng), side(rng), rng.usize(600..1200), false),
    };
    let batch = [[1, 1], [1, 1], [1, 3], [2, 2]][rng.usize(..4)];
    let [a_batch, b_batch] = [(); 2].map(|()| batch.map(|size| if rng.bool() { size } else { 1 }));
    let parts = if gram { [None, None] } else { [random_part(rng, m, k), random_part(rng, k, n)] };
    let a = Array::<A>::random(rng, [a_batch[0], a_batch[1], m, k], &parts[0])?;
    let own_b = Array::<A>::random(rng, [b_batch[0], b_batch[1], k, n], &parts[1])?;
    let c = Array::<C>::random(rng, [batch[0], batch[1], m, n], &None)?;
    let (b, b_layout) = match gram {
        true => (&a, a.layout.clone().transpose()),
        false => (&own_b, own_b.layout.clone()),
    };
    let [a_part, b_part] = parts.map(|part| part.map(|(part, _)| part));
    let out_part = rng.bool().then(Triangle::lower);
    let case = format!("{}: a {} {a_part:?}, b {b_layout} {b_part:?}", A::DTYPE, a.layout);

    let buffers = [stream.upload(&a.memory)?, stream.upload(&b.memory)?];
    let run = |offset, poison, max_threads| {
        let mut output = stream.upload(&c.memory)?;
        let b = buffers[usize::from(!gram)].view(&b_layout)?;
        let product = matmul(buffers[0].view(&a.layout)?, b, output.view_mut(&c.layout)?);
        let product = product.a_part(a_part).b_part(b_part).out_part(out_part);
        let (plan, changed) =
            run_guarded(product.max_threads(max_threads), stream, offset, poison)?;
        let memory = stream.download(&output)?;
        let found = reference::band(.., Input::new(&memory, &c.layout)?).expected()?.to_vec()?;
        Ok::<_, Error>((plan, changed, found))
    };
    // Bytes of 0xff are NaN in every type of float.
    let (plan, changed, found) = run(rng.usize(..256), 0xff, u64::MAX)?;
    let product = reference::matmul(
        Input::new(&a.memory, &a.layout)?,
        Input::new(&b.memory, &b_layout)?,
        Input::new(&c.memory, &c.layout)?,
    );
    let expected = product.a_part(a_part).b_part(b_part).out_part(out_part).expected()?;
    let comparison = expected.compare(&found)?;
    assert!(comparison.is_match(), "{case}\n{plan}\n{comparison}");

    let splits = plan.to_string().contains("split K");
    let copies = plan.launches().len().saturating_sub(1 + usize::from(splits));
    let lent = plan.workspace_bytes() > 0;
    assert!((copies > 0 || splits) == lent && (splits || (changed > 0) == lent), "{case}\n{plan}");
    // No dead element is copied, and no matrix twice. But a batch of vectors may become one matrix,
    // with a row for each.
    let repeats = if m.min(n) == 1 { batch[0] * batch[1] } else { 1 };
    let live_bytes =
        repeats * a.live_bytes + if gram && repeats == 1 { 0 } else { repeats * b.live_bytes };
    assert!(
        splits || changed <= live_bytes,
        "{case}\n{plan}\n{changed} bytes changed, of {live_bytes}"
    );
    if copies > 0 {
        let (folded, _, again) = run(rng.usize(..256), 0x55, 1024)?;
        assert!(again == found, "{case}\n{plan}\n{folded}");
    }
    Ok(copies)
}

/// At the sizes that a test can afford the thin kernels would win, and they need no packing.
fn shun_thin_kernels(device: &Device) -> Result<()> {
    use trihip::tuner::{Terms, apply};
    let thin = device.kernels().into_iter().filter(|name| name.contains("_thin_"));
    apply(device, &thin.map(|name| (name, Terms::all(1e6))).collect::<Vec<_>>())
}

fn check_random_products(device: &Device, seed: u64) -> Result<()> {
    shun_thin_kernels(device)?;
    let (stream, rng) = (&device.stream()?, &mut Rng::with_seed(seed));
    let checks = [
        check_random_product::<i8, i32>,
        check_random_product::<f16, f16>,
        check_random_product::<bf16, f32>,
        check_random_product::<f32, f32>,
    ];
    // How many products made no copy, one and two.
    let mut counts = [0; 3];
    // At these sizes the host packs only f32, and seldom.
    for (check, cases) in checks.into_iter().zip([12, 12, 12, 24]) {
        for _ in 0..cases {
            counts[check(stream, rng)?] += 1;
        }
        println!("{device}: {counts:?}");
    }
    assert!(counts[0] > 0 && counts[1] + counts[2] > 0, "{counts:?}");
    Ok(())
}

#[test]
fn packed_products_are_right_on_the_best_device() -> Result<()> {
    check_random_products(&Device::best()?, 1)
}

#[cfg(feature = "host")]
#[test]
fn packed_products_are_right_with_the_kernels_of_gfx950() -> Result<()> {
    // With all its units, the card would rather split K at these sizes.
    let mut limits = Limits::for_target("gfx950")?;
    (limits.units, limits.dies) = (2, 1);
    check_random_products(&Device::host_with_limits(limits)?, 2)
}

/// Complex products pack only when they are large, so the reference checks just their last row.
#[test]
fn a_packed_factor_is_conjugated_once() -> Result<()> {
    let (stream, rng, [side, k]) =
        (&Device::best()?.stream()?, &mut Rng::with_seed(3), [1100, 100]);
    let mut whole = || Complex::new(f32::from(rng.i8(-3..4)), f32::from(rng.i8(-3..4)));
    let values: Vec<_> = (0..2 * side * k).map(|_| whole()).collect();
    let (memory, mut c) = (stream.upload(&values)?, stream.zeros::<Complex<f32>>(side * side)?);
    let [even, odd] =
        [0, 1].map(|first| Layout::new([side, k], [2 * k as isize, 2], first).unwrap());
    for (other, copies) in [(&even, 1), (&odd, 2)] {
        let (a, b) = (memory.view(&even)?.conj(), memory.view(other)?.transpose());
        let (plan, _) = run_guarded(matmul(a, b, c.view_mut([side, side])?), stream, 1, 0xff)?;
        assert_eq!(plan.launches().len(), copies + 1, "{plan}");
        let found = stream.download(&c)?;
        let (a, b) = (Input::new(&values, &even)?.conj(), Input::new(&values, other)?.transpose());
        let expected = reference::matmul(a, b, Input::new(&found, [side, side])?).expected()?;
        let last_row = (side - 1) * side;
        let comparison = expected.compare_piece(last_row, &found[last_row..])?;
        assert!(comparison.is_match(), "{plan}\n{comparison}");
    }
    Ok(())
}

fn placeholders<A: Multiplicand + Element, C: ProductOf<A> + Element>(
    [m, n, k]: [usize; 3],
) -> Result<Matmul<'static, A, C>> {
    let (a, b) = (View::placeholder([m, k])?, View::placeholder([k, n])?);
    Ok(matmul(a, b, ViewMut::placeholder([m, n])?))
}

fn plan_with_workspace<A: Multiplicand, C: ProductOf<A>>(
    product: Matmul<'_, A, C>,
    limits: &Limits,
) -> Result<Plan> {
    let bytes = product.plan_for(limits)?.workspace_bytes();
    product.workspace(ViewMut::<u8>::placeholder([bytes])?).plan_for(limits)
}

#[test]
fn hopper_packs_what_tma_cannot_take() -> Result<()> {
    let limits = &Limits::for_target("sm_90")?;
    let ragged = || placeholders::<bf16, bf16>([4095, 4097, 4099]);
    let (without, with) = (ragged()?.plan_for(limits)?, plan_with_workspace(ragged()?, limits)?);
    assert!(without.launches().len() == 1 && without.kernel().contains("unaligned"), "{without}");
    let bytes = without.workspace_bytes();
    assert!((4 << 24..5 << 24).contains(&bytes), "{without}");
    assert!(without.to_string().contains(&format!("one of {bytes} bytes would help")), "{without}");
    assert!(with.kernel().contains("wgmma") && !with.kernel().contains("unaligned"), "{with}");
    let text = with.to_string();
    assert!(text.contains("3; the one that multiplies") && text.contains("pack a and b"), "{text}");
    assert_eq!(with.launches()[2].kernel(), with.kernel());

    // B's rows are aligned, but `wgmma` needs i8 along k. A column-major C exchanges the factors.
    for c in [Layout::row_major([4096; 2])?, Layout::column_major([4096; 2])?] {
        let factor = View::<i8>::placeholder([4096; 2])?;
        let product = matmul(factor.clone(), factor, ViewMut::<i32>::placeholder(c)?);
        let plan = plan_with_workspace(product, limits)?;
        assert!(plan.kernel().contains("wgmma") && plan.to_string().contains("pack b"), "{plan}");
    }
    Ok(())
}

#[test]
fn one_matrix_is_packed_once() -> Result<()> {
    let limits = &Limits::for_target("sm_90")?;
    let a = View::<bf16>::placeholder([4096, 4099])?;
    let c = |shape: &[usize]| ViewMut::<bf16>::placeholder(shape);
    let once = plan_with_workspace(syrk(Triangle::lower(), a.clone(), c(&[4096; 2])?), limits)?;
    assert_eq!(once.launches().len(), 2, "{once}");
    // Two placeholders stand for two matrices, though they have one address.
    let twice = matmul(a.clone(), a.clone().transpose(), c(&[4096; 2])?).plan_for(limits)?;
    assert!(twice.workspace_bytes() > once.workspace_bytes() * 19 / 10, "{twice}");
    let broadcast = matmul(a.clone(), a.transpose(), c(&[5, 4096, 4096])?).plan_for(limits)?;
    assert_eq!(broadcast.workspace_bytes(), twice.workspace_bytes());
    Ok(())
}

#[test]
fn a_workspace_changes_no_plan_that_it_would_not_help() -> Result<()> {
    let (limits, ragged) = (&Limits::for_target("sm_90")?, [4095, 4097, 4099]);
    let product = placeholders::<bf16, bf16>;
    let own = product(ragged)?.plan_for(limits)?.kernel();
    for (why, product) in [
        ("aligned", product([4096; 3])?),
        ("small", product([63, 65, 67])?),
        ("thin", product([1, 8191, 8191])?),
        ("over the limit", product([65535; 3])?),
        ("forced", product(ragged)?.kernel(own)),
        ("the factors are not read", product(ragged)?.alpha(0.0)),
    ] {
        let without = product.plan_for(limits)?;
        assert_eq!(without.workspace_bytes(), 0, "{why}: {without}");
        let with = product.workspace(ViewMut::<u8>::placeholder([1 << 40])?).plan_for(limits)?;
        assert_eq!(with.to_string(), without.to_string(), "{why}");
    }
    Ok(())
}

#[test]
fn every_operation_takes_a_workspace() -> Result<()> {
    let stream = &Device::best()?.stream()?;
    let (input, mut scratch) = (stream.upload(&[1.0f32, 2.0, 3.0, 4.0])?, stream.zeros::<u8>(8)?);
    let (mut output, mut list) = (stream.zeros::<f32>(4)?, stream.zeros::<i32>(2)?);
    let (matrix, lower) = (input.view([2, 2])?, Triangle::lower());
    macro_rules! check {
        ($operation:expr, $output:expr, $expected:expr) => {
            let gaps = $operation.workspace(scratch.view_mut([8])?.step_by(0, 2)?).run(stream);
            assert!(matches!(gaps, Err(Error::Argument { name: "the workspace", .. })), "{gaps:?}");
            let plan = $operation.workspace(scratch.view_mut([0])?).run(stream)?;
            assert_eq!((plan.workspace_bytes(), stream.download(&$output)?), (0, $expected.into()));
        };
    }
    check!(triu(matrix.clone(), output.view_mut([2, 2])?), output, [1.0, 2.0, 0.0, 4.0]);
    check!(pack(lower, matrix.clone(), output.view_mut([3])?), output, [1.0, 3.0, 4.0, 4.0]);
    check!(unpack(lower, input.view([3])?, output.view_mut([2, 2])?), output, [1.0, 0.0, 2.0, 3.0]);
    check!(
        inverse(lower, matrix.clone(), output.view_mut([2, 2])?),
        output,
        [1.0, 0.0, -0.75, 0.25]
    );
    check!(tril_indices(2, 2, list.view_mut([2, 1])?).diagonal(-1), list, [1, 0]);
    Ok(())
}

#[cfg(feature = "host")]
#[test]
fn a_bad_workspace_is_refused_before_anything_is_written() -> Result<()> {
    const SIDE: usize = 64;
    const K: usize = 2048;
    // One buffer holds A, B and C, each with room after it for a workspace.
    const SPACING: usize = 1 << 20;
    let device = &Device::open("host:gfx950")?;
    shun_thin_kernels(device)?;
    let stream = &device.stream()?;
    let memory = stream.upload(&vec![1.0f32; 3 * SPACING])?;
    let at = |position| memory.as_ptr().wrapping_add(position);
    // SAFETY: the views lie in `memory`, which outlives the stream's work and has no other user.
    let product = || unsafe {
        Ok::<_, Error>(matmul(
            View::from_raw(device, at(0), &[SIDE, K], &[2 * K as isize, 2])?,
            View::from_raw(device, at(SPACING), &[K, SIDE], &[2 * SIDE as isize, 2])?,
            ViewMut::from_raw(device, at(2 * SPACING), &[SIDE, SIDE], &[SIDE as isize, 1])?,
        ))
    };
    // SAFETY: the same.
    let scratch = |position, bytes, stride| unsafe {
        ViewMut::<u8>::from_raw(device, at(position).cast(), &[bytes], &[stride])
    };
    let (bytes, free) = (product()?.plan(device)?.workspace_bytes(), 2 * SPACING + SIDE * SIDE);
    assert!((1..2 * SPACING).contains(&bytes));
    let refusal = |view: ViewMut<u8>| {
        let error = product()?.workspace(view).run(stream).unwrap_err();
        assert!(error.to_string().starts_with("the workspace"), "{error}");
        assert!(stream.download(&memory)?.iter().all(|&value| value == 1.0), "{error}");
        Ok::<_, Error>(error)
    };

    for short in [0, bytes - 1] {
        let error = refusal(scratch(free, short, 1)?)?;
        let Error::WorkspaceTooSmall { bytes: found, needed, .. } = error else {
            panic!("{error}")
        };
        assert_eq!([found, needed], [short, bytes]);
    }
    for (operand, position) in [("a", 5), ("b", SPACING - 1), ("c", free - 1)] {
        let error = refusal(scratch(position, bytes, 1)?)?;
        assert!(matches!(error, Error::Overlap { input, .. } if input == operand), "{error}");
        assert!(error.to_string().ends_with("must share no memory with an operand"), "{error}");
    }
    for stride in [0, 2, -1] {
        let error = refusal(scratch(free, bytes, stride)?)?;
        assert!(error.to_string().contains("must be contiguous"), "{error}");
    }
    let mut elsewhere = Device::host()?.stream()?.zeros(bytes)?;
    for view in [elsewhere.view_mut([bytes])?, ViewMut::placeholder([bytes])?] {
        assert!(matches!(refusal(view)?, Error::WrongDevice { .. }));
    }

    // It may touch an operand, and its size counts in bytes whatever its type.
    product()?.workspace(scratch(free, bytes, 1)?).run(stream)?;
    assert_eq!(stream.download(&memory)?[free - 1], K as f32);
    product()?.workspace(ViewMut::<f32>::placeholder([bytes.div_ceil(4)])?).plan(device)?;
    Ok(())
}

//! Seeded properties of masks and copies of many small matrices, and of very narrow ones.

use fastrand::Rng;
use trihip::plan::{Limits, Plan};
use trihip::reference::{self, Input};
use trihip::*;

/// About `elements`, in matrices that are small, tall or wide.
fn random_shape(rng: &mut Rng, elements: usize) -> [usize; 3] {
    let [short, other, few] = [rng.usize(2..20), rng.usize(2..20), rng.usize(1..4)];
    match rng.u8(0..3) {
        0 => [elements / short / other, short, other],
        1 => [few, elements / few / short, short],
        _ => [few, short, elements / few / short],
    }
}

fn random_layout(rng: &mut Rng, shape: [usize; 3]) -> Result<Layout> {
    if rng.bool() { Layout::row_major(shape) } else { Layout::column_major(shape) }
}

fn threads(plan: &Plan) -> u64 {
    u64::from(plan.grid()[0]) * u64::from(plan.block()[0]) * plan.fold()
}

/// A thread that moves only a few bytes spends its time on index arithmetic, and one that moves
/// none is worse. That is what makes a mask of narrow matrices slow, so it stands in for a clock.
#[test]
fn threads_are_in_proportion_to_the_bytes_written() -> Result<()> {
    let rng = &mut Rng::with_seed(17);
    for target in ["gfx942", "gfx950", "gfx1201", "sm_90"].into_iter().cycle().take(2000) {
        let limits = Limits::for_target(target)?;
        let dtype = [DType::U8, DType::BF16, DType::F32, DType::F64][rng.usize(0..4)];
        let elements = 1 << rng.u32(28..40);
        let shape @ [batch, rows, columns] = random_shape(rng, elements);
        let (layout, part) =
            (random_layout(rng, shape)?, [Triangle::lower(), Triangle::upper()][rng.usize(0..2)]);
        let count = part.count(rows, columns)?;
        let input = || DynView::placeholder_as(dtype, &layout);
        let output = |shape: &[usize]| DynViewMut::placeholder_as(dtype, shape);
        let packed = DynView::placeholder_as(dtype, [batch, count])?;
        let in_place = DynViewMut::placeholder_as(dtype, &layout)?;
        for (plan, written) in [
            (triu(input()?, output(&shape)?).plan_for(&limits)?, elements),
            (triu_in_place(in_place).plan_for(&limits)?, elements),
            (unpack(part, packed, output(&shape)?).plan_for(&limits)?, elements),
            (copy_triangle(part, input()?, output(&shape)?).plan_for(&limits)?, batch * count),
            (pack(part, input()?, output(&[batch, count])?).plan_for(&limits)?, batch * count),
        ] {
            // A chunk for each thread, and a few blocks for the corner of a narrow matrix.
            let most = (written * dtype.size()) as u64 / 16 + 8192;
            assert!(threads(&plan) <= most, "{dtype} {layout:?} {part} on {target}: {plan}");
        }
    }
    Ok(())
}

/// These are large enough that on the host a thread goes round its loop several times.
#[test]
fn long_runs_agree_with_the_oracle() -> Result<()> {
    let (stream, rng) = (Device::best()?.stream()?, &mut Rng::with_seed(18));
    let mut ran = Vec::new();
    for _ in 0..12 {
        let shape @ [batch, rows, columns] = random_shape(rng, 300_000);
        let layout = random_layout(rng, shape)?;
        let part = [Triangle::lower(), Triangle::upper()][rng.usize(0..2)];
        let part = part.diagonal(rng.i64(1 - rows as i64..columns as i64));
        let values: Vec<_> = (0..layout.len()).map(|_| rng.u16(..)).collect();
        let (input, given) = (stream.upload(&values)?, || Input::new(&values, &layout));
        let vectors = [batch, part.count(rows, columns)?];
        let (mut packed, mut output) =
            (stream.zeros(vectors[0] * vectors[1])?, stream.zeros(values.len())?);

        let masked =
            reference::copy_triangle(part, given()?, given()?).fill(7).expected()?.to_vec()?;
        let mask = copy_triangle(part, input.view(&layout)?, output.view_mut(shape)?).fill(7);
        let mut kernels = mask.kernels(stream.device())?;
        kernels.retain(|name| name.contains("periodic"));
        for &kernel in &kernels {
            tri(9, output.view_mut(shape)?).fill(9).run(&stream)?;
            let mask = copy_triangle(part, input.view(&layout)?, output.view_mut(shape)?).fill(7);
            ran.push(mask.kernel(kernel).run(&stream)?.kernel());
            assert!(stream.download(&output)? == masked, "{kernel}: {part} of {layout:?}");
        }

        let copy = *kernels.last().expect("the periodic copy takes any mask");
        pack(part, input.view(&layout)?, packed.view_mut(vectors)?).kernel(copy).run(&stream)?;
        let expected = reference::pack(part, given()?).expected()?.to_vec()?;
        assert!(stream.download(&packed)? == expected, "{part} of {layout:?}");
        tri(9, output.view_mut(shape)?).fill(9).run(&stream)?;
        let unpacking = unpack(part, packed.view(vectors)?, output.view_mut(shape)?);
        unpacking.rest(Rest::Fill(7)).kernel(copy).run(&stream)?;
        assert!(stream.download(&output)? == masked, "unpacking {part} of {layout:?}");
    }
    assert!(ran.iter().any(|name| name.starts_with("mask")), "{ran:?}");
    Ok(())
}

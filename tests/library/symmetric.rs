//! How symm, hemm, syr2k and her2k are planned, and their refusal to round twice.

use trihip::plan::{Limits, Plan};
use trihip::*;

const LOWER: Triangle = Triangle::lower();

fn lent<'a, Operation>(
    operation: Operation,
    plan: impl Fn(&Operation) -> Result<Plan>,
    lend: impl Fn(Operation, ViewMut<'a, u8>) -> Operation,
) -> Result<String> {
    let unlent = plan(&operation)?;
    let lent = plan(&lend(operation, ViewMut::placeholder([unlent.workspace_bytes()])?))?;
    assert_eq!(lent.workspace_bytes(), unlent.workspace_bytes());
    assert_eq!(lent.needs_workspace(), unlent.needs_workspace());
    Ok(lent.to_string())
}

#[test]
fn a_copy_is_made_unless_it_would_be_much_of_the_work() -> Result<()> {
    for target in ["gfx942", "gfx1201", "sm_90"] {
        let limits = Limits::for_target(target)?;
        let view = |shape: [usize; 2]| View::<f32>::placeholder(shape);
        for (count, copies) in [(1, false), (8, false), (256, true), (8192, true)] {
            let c = ViewMut::<f32>::placeholder([8192, count])?;
            let product = symm(LOWER, view([8192; 2])?, view([8192, count])?, c);
            let plan = lent(product, |it| it.plan_for(&limits), Symm::workspace)?;
            assert_eq!(plan.contains("to mirror a"), copies, "{plan}");
        }
        for (k, copies) in [(32, true), (8192, false)] {
            let c = ViewMut::<f32>::placeholder([8192; 2])?;
            let update = syr2k(LOWER, view([8192, k])?, view([8192, k])?, c);
            let plan = lent(update, |it| it.plan_for(&limits), Syr2k::workspace)?;
            assert_eq!(plan.contains("side by side"), copies, "{plan}");
        }
    }
    Ok(())
}

#[test]
fn a_matrix_that_a_batch_shares_is_mirrored_once() -> Result<()> {
    let bytes = |a: View<bf16>| {
        let (b, c) =
            (View::placeholder([1000, 64, 64])?, ViewMut::<bf16>::placeholder([1000, 64, 64])?);
        let plan = symm(LOWER, a, b, c).plan_for(&Limits::for_target("gfx942")?)?;
        Ok::<_, Error>(plan.workspace_bytes())
    };
    let one = View::placeholder([64, 64])?;
    assert!((8192..9000).contains(&bytes(one.clone())?));
    assert_eq!(bytes(one.clone().broadcast_to([1000, 64, 64])?)?, bytes(one)?);
    Ok(())
}

#[test]
fn a_16_bit_result_is_refused_without_a_workspace_and_rounded_once_with_one() -> Result<()> {
    let stream = Device::best()?.stream()?;
    // In passes the corner would be 2048 + 1, rounded to 2048, and then the same again.
    let a = stream.upload(&[2048.0, 1.0, 1.0, 0.0].map(f16::from_f32))?;
    let b = stream.upload(&[1.0, 0.0, 1.0, 1.0].map(f16::from_f32))?;
    let (a, b, mut c) = (a.view([2, 2])?, b.view([2, 2])?, stream.zeros::<f16>(4)?);

    let update = syr2k(Triangle::upper(), a.clone(), b.clone(), c.view_mut([2, 2])?);
    let plan = update.plan(stream.device())?;
    let refusal = update.run(&stream).unwrap_err().to_string();
    assert!(plan.needs_workspace() && refusal.contains("rounded twice"), "{refusal}");
    assert!(refusal.contains(&format!("{} bytes", plan.workspace_bytes())), "{refusal}");
    assert_eq!(stream.download(&c)?, [f16::ZERO; 4]);

    let mut scratch = stream.zeros::<u8>(plan.workspace_bytes())?;
    let update = syr2k(Triangle::upper(), a.clone(), b.clone(), c.view_mut([2, 2])?);
    update.workspace(scratch.view_mut([plan.workspace_bytes()])?).run(&stream)?;
    assert_eq!(stream.download(&c)?[1].to_f32(), 2050.0);

    let mut wide = stream.zeros::<f32>(4)?;
    let plan = syr2k(Triangle::upper(), a, b, wide.view_mut([2, 2])?).run(&stream)?;
    assert!(!plan.needs_workspace());
    assert_eq!(stream.download(&wide)?, [4096.0, 2050.0, 0.0, 2.0]);
    Ok(())
}

#[test]
fn with_nothing_to_sum_no_workspace_is_needed() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let (none, mut c) = (stream.zeros::<f16>(0)?, stream.upload(&[f16::ONE; 4])?);
    let update = syr2k(LOWER, none.view([2, 0])?, none.view([2, 0])?, c.view_mut([2, 2])?);
    update.beta(3.0).run(&stream)?;
    assert_eq!(stream.download(&c)?, [3.0, 1.0, 3.0, 3.0].map(f16::from_f32));
    let (a, mut empty) = (c.view([2, 2])?, stream.zeros::<f16>(0)?);
    assert!(symm(LOWER, a, none.view([2, 0])?, empty.view_mut([2, 0])?).run(&stream)?.is_empty());
    Ok(())
}

#[test]
fn a_copy_past_the_limits_is_an_error_and_an_optional_one_is_left_out() -> Result<()> {
    let limits = Limits::for_target("gfx942")?;
    let plan = |dtype| {
        let a = DynView::placeholder_as(dtype, Layout::new([1 << 29, 1 << 29], [0, 0], 0)?)?;
        let b = DynView::placeholder_as(dtype, [1 << 29, 1])?;
        symm(LOWER, a, b, DynViewMut::placeholder_as(dtype, [1 << 29, 1])?).plan_for(&limits)
    };
    assert!(matches!(plan(DType::BF16), Err(Error::TooLarge { .. })));
    assert!(!plan(DType::F32)?.needs_workspace());
    Ok(())
}

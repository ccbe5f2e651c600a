//! Causal products: known values, refusals, the oracle's power to tell right from wrong, and plans.

use fastrand::Rng;
use trihip::plan::{Limits, Plan};
use trihip::reference::{self, Input};
use trihip::*;

const CARDS: [&str; 7] = ["gfx906", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "sm_90"];

fn random(rng: &mut Rng, len: usize, size: f32) -> Vec<bf16> {
    (0..len).map(|_| bf16::from_f32(size * (2.0 * rng.f32() - 1.0))).collect()
}

#[test]
fn the_oracle_gives_values_worked_out_by_hand() -> Result<()> {
    let q = Input::new(&[1.0f32, 0.0, 1.0, 2.0], [2, 2])?;
    let k = Input::new(&[1.0, 1.0, 0.0, 1.0], [2, 2])?;
    let (v, state) = (Input::new(&[4.0, 10.0], [2, 1])?, Input::new(&[2.0, 0.0], [2, 1])?);
    let log_decay = [0.0, 0.5f64.ln()];
    let log_decay = Input::new(&log_decay, [2])?;

    // S is [6, 4], and then [3, 2] + [0, 10].
    let product = reference::causal_matmul(q.clone(), k.clone(), v.clone());
    let product = product.state(state.clone()).log_decay(log_decay.clone());
    assert_eq!(product.expected()?.to_vec()?, [6.0, 27.0]);
    assert_eq!(product.expected_state()?.to_vec()?, [3.0, 12.0]);
    // Backward, S is [1, 0] + [0, 10], and then [5, 14].
    assert_eq!(product.reverse(true).expected()?.to_vec()?, [5.0, 21.0]);

    // The first token adds (4 - 2) / 2 along its key, which makes [3, 1]. That halves, and the second
    // adds (10 - 0.5) / 2.
    let rule = reference::delta_rule(q, k, v, Input::new(&[0.5f32; 2], [2])?);
    let rule = rule.state(state).log_decay(log_decay).scale(2.0);
    assert_eq!(rule.expected()?.to_vec()?, [6.0, 24.0]);
    assert_eq!(rule.expected_state()?.to_vec()?, [1.5, 5.25]);
    Ok(())
}

#[test]
fn the_oracle_is_a_masked_product_in_any_pieces() -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    let [q, k, v] =
        [(); 3].map(|()| (0..2 * 9 * 4).map(|_| f32::from(rng.i8(-3..=3))).collect::<Vec<_>>());
    let input = |values| Input::<f32>::new(values, [2, 9, 4]);
    for (part, reverse) in [(Triangle::lower(), false), (Triangle::upper(), true)] {
        let old = Input::new(&[0.0f32; 162], [2, 9, 9])?;
        let scores =
            reference::matmul(input(&q)?, input(&k)?.transpose(), old).expected()?.to_vec()?;
        let product = reference::matmul(Input::new(&scores, [2, 9, 9])?, input(&v)?, input(&v)?);
        let product = product.a_part(part).expected()?.to_vec()?;
        let causal = reference::causal_matmul(input(&q)?, input(&k)?, input(&v)?).reverse(reverse);
        let expected = causal.expected()?;
        assert_eq!(expected.to_vec()?, product);
        for _ in 0..30 {
            let first = rng.usize(..product.len());
            let piece = &product[first..rng.usize(first..=product.len())];
            assert!(expected.compare_piece(first, piece)?.is_match(), "from {first}");
        }
    }
    Ok(())
}

#[test]
fn the_oracle_refuses_results_with_a_small_fault() -> Result<()> {
    const TOKENS: usize = 300;
    let (rng, shape) = (&mut Rng::with_seed(2), [TOKENS, 64]);
    let [q, k, v] = [1.0, 0.2, 1.0].map(|size| random(rng, TOKENS * 64, size));
    let mut without_one_value = v.clone();
    without_one_value[250 * 64..][..64].fill(bf16::ZERO);
    for is_delta in [false, true] {
        let result = |v: &[bf16], log_decay: f32, found: Option<&[bf16]>| {
            let (q, k, v) = (Input::new(&q, shape)?, Input::new(&k, shape)?, Input::new(v, shape)?);
            let (gates, steady) = ([log_decay, 0.5], |at| Layout::new([TOKENS], [0], at));
            let oracle = match is_delta {
                true => reference::delta_rule(q, k, v, Input::new(&gates, steady(1)?)?),
                false => reference::causal_matmul(q, k, v),
            };
            let expected = oracle.log_decay(Input::new(&gates, steady(0)?)?).expected()?;
            let values = expected.to_vec()?;
            Ok::<_, Error>((expected.compare(found.unwrap_or(&values))?, values))
        };
        assert!(result(&v, -0.01, None)?.0.is_strict_match());
        let (_, lost_token) = result(&without_one_value, -0.01, None)?;
        assert!(!result(&v, -0.01, Some(&lost_token))?.0.is_match(), "delta: {is_delta}");
        let (_, other_decay) = result(&v, -0.011, None)?;
        assert!(!result(&v, -0.01, Some(&other_decay))?.0.is_strict_match(), "delta: {is_delta}");
    }
    Ok(())
}

#[test]
fn offsets_are_checked_before_anything_is_written() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let x = stream.upload(&[1.0f32; 16])?;
    let (mut out, mut states) = (stream.upload(&[7.0f32; 16])?, stream.upload(&[7.0f32; 3])?);
    for (offsets, message) in [
        (&[0, 12, 8, 16][..], "offsets is 8 at index 2, after 12, but it must never decrease"),
        (&[0, 4, 8, 17], "offsets is 17 at index 3, but there are only 16 tokens"),
        (&[0, 4, usize::MAX, usize::MAX], "but there are only 16 tokens"),
        (&[], "offsets is empty"),
        (&[0, 16], "its first axis must have the 1 sequences that offsets marks"),
    ] {
        let x = x.view([16, 1])?;
        let call = causal_matmul(x.clone(), x.clone(), x, out.view_mut([16, 1])?).offsets(offsets);
        let refusal = call.state_in_place(states.view_mut([3, 1, 1])?).run(&stream).unwrap_err();
        assert!(refusal.to_string().contains(message), "{refusal}");
    }
    assert_eq!((stream.download(&out)?, stream.download(&states)?), (vec![7.0; 16], vec![7.0; 3]));
    Ok(())
}

#[test]
fn an_empty_sequence_keeps_its_state_and_unused_tokens_give_zeros() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let mut ones = [1.0f32; 12];
    ones[9..].fill(f32::NAN);
    let (x, mut out) = (stream.upload(&ones)?, stream.upload(&[f32::NAN; 12])?);
    let (x, mut states) = (x.view([12, 1])?, stream.upload(&[10.0f32, 20.0, 30.0])?);
    let call =
        causal_matmul(x.clone(), x.clone(), x, out.view_mut([12, 1])?).offsets(&[0, 5, 5, 9]);
    call.state_in_place(states.view_mut([3, 1, 1])?).run(&stream)?;
    assert_eq!(stream.download(&states)?, [15.0, 20.0, 34.0]);
    assert_eq!(stream.download(&out)?, [11., 12., 13., 14., 15., 31., 32., 33., 34., 0., 0., 0.]);
    Ok(())
}

fn input(dtype: DType, shape: &[usize]) -> DynView<'static> {
    DynView::placeholder_as(dtype, shape).unwrap()
}

fn output(dtype: DType, shape: &[usize]) -> DynViewMut<'static> {
    DynViewMut::placeholder_as(dtype, shape).unwrap()
}

/// `sizes` are the heads, T, Dk and Dv.
fn call(dtype: DType, is_delta: bool, sizes: [usize; 4]) -> Causal<'static, Value> {
    let [heads, tokens, keys, values] = sizes;
    let (q, v) = (input(dtype, &[heads, tokens, keys]), [heads, tokens, values]);
    match is_delta {
        true => {
            delta_rule(q.clone(), q, input(dtype, &v), input(dtype, &[tokens]), output(dtype, &v))
        }
        false => causal_matmul(q.clone(), q, input(dtype, &v), output(dtype, &v)),
    }
}

#[test]
fn a_refusal_names_the_operand_and_the_rule() -> Result<()> {
    use DType::{BF16, F32, F64};
    let good = || call(BF16, false, [2, 5, 8, 4]);
    let of = |q, k, v, out| {
        causal_matmul(input(BF16, q), input(BF16, k), input(BF16, v), output(BF16, out))
    };
    for (call, message) in [
        (call(F64, false, [2, 5, 8, 4]), "q has type f64"),
        (call(BF16, true, [2, 5, 257, 4]), "features of q is 257, over the limit of 256"),
        (call(BF16, true, [2, 5, 8, 257]), "features of v is 257, over the limit of 256"),
        (call(BF16, true, [1, 1 << 31, 8, 8]), "the number of tokens is 2147483648"),
        (of(&[8], &[5, 8], &[5, 4], &[5, 4]), "q has shape [8]"),
        (of(&[5, 8], &[5, 7], &[5, 4], &[5, 4]), "k has shape [5, 7], but it must have 8 features"),
        (of(&[5, 8], &[5, 8], &[6, 4], &[5, 4]), "v has shape [6, 4], but it must have 5 tokens"),
        (
            of(&[5, 8], &[5, 8], &[5, 4], &[5, 8]),
            "out has shape [5, 8], but it must have 4 features",
        ),
        (of(&[3, 5, 8], &[5, 8], &[5, 4], &[2, 5, 4]), "q has shape [3, 5, 8], but its batch axes"),
        (good().log_decay(input(F32, &[2, 4])), "log_decay has shape [2, 4], but its last axis"),
        (good().log_decay(input(F64, &[2, 5])), "log_decay has type f64"),
        (good().state(input(BF16, &[2, 8, 4])), "state has type bf16"),
        (good().state(input(F32, &[2, 4, 8])), "state has shape [2, 4, 8]"),
        (good().final_state(output(F32, &[8, 4])), "its batch axes must be those of out, [2]"),
        (good().kernel("/0"), "a number of segments"),
    ] {
        let refusal = call.plan_for(&Limits::for_target("gfx942")?).unwrap_err();
        assert!(refusal.to_string().contains(message), "{refusal}");
    }
    Ok(())
}

#[test]
fn states_that_overlap_must_be_the_same() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let (x, mut out) = (stream.upload(&[1.0f32; 2])?, stream.zeros::<f32>(2)?);
    let (x, state) = (x.view([1, 2])?, stream.zeros::<f32>(4)?);
    let (device, first) = (stream.device(), state.as_ptr());
    // SAFETY: both views are inside the buffer, and the call is only planned.
    let (read, written) = unsafe {
        let read = View::from_raw(device, first.cast_const(), &[2, 2], &[1, 2])?;
        (read, ViewMut::from_raw(device, first, &[2, 2], &[2, 1])?)
    };
    let call = causal_matmul(x.clone(), x.clone(), x, out.view_mut([1, 2])?);
    let refusal = call.state(read).final_state(written).plan(device);
    assert!(matches!(refusal, Err(Error::Overlap { output: "final_state", input: "state", .. })));
    Ok(())
}

fn with_workspace(call: Causal<'static, Value>, limits: &Limits) -> Result<Plan> {
    let bytes = call.plan_for(limits)?.workspace_bytes();
    let plan = call.workspace(ViewMut::<u8>::placeholder([bytes])?).plan_for(limits)?;
    assert_eq!(plan.workspace_bytes(), bytes, "{plan}");
    Ok(plan)
}

#[test]
fn a_long_sequence_with_few_heads_fills_the_card() -> Result<()> {
    for target in CARDS {
        let limits = Limits::for_target(target)?;
        for (is_delta, heads) in [(false, 1), (true, 1), (false, 4), (true, 4)] {
            let long = || call(DType::BF16, is_delta, [heads, 1 << 19, 128, 128]);
            let plan = with_workspace(long(), &limits)?;
            let [first, _, second] = plan.launches() else { panic!("{plan}") };
            let fewest = first.grid()[0].min(second.grid()[0]);
            assert!(fewest * 3 >= limits.units * 2, "{target}: {plan}");
            assert_eq!(plan.kernel().contains("widening"), target == "gfx906", "{plan}");
            assert_eq!(long().plan_for(&limits)?.launches().len(), 1);
            let short = long().workspace(ViewMut::<u8>::placeholder([plan.workspace_bytes() - 1])?);
            assert!(matches!(short.plan_for(&limits), Err(Error::WorkspaceTooSmall { .. })));
        }
        let decoding = with_workspace(call(DType::BF16, true, [512, 1, 128, 128]), &limits)?;
        assert!(decoding.kernel().ends_with("decode") && decoding.workspace_bytes() == 0);
    }
    Ok(())
}

#[test]
fn every_card_works_in_chunks_and_on_its_matrix_cores_if_it_can() -> Result<()> {
    for (target, of_f32, of_bf16) in [
        ("gfx906", "widening_fma", "widening_fma"),
        ("gfx908", "widening_mfma", "widening_mfma"),
        ("gfx942", "widening_mfma", "bf16_mfma"),
        ("gfx1030", "widening_fma", "widening_fma"),
        ("gfx1201", "widening_fma", "bf16_wmma12"),
        ("sm_90", "widening_fma", "bf16_mma"),
    ] {
        let limits = Limits::for_target(target)?;
        for (dtype, expected) in [(DType::F32, of_f32), (DType::BF16, of_bf16)] {
            for (is_delta, features) in [(false, 128), (true, 128), (false, 101), (true, 251)] {
                let plan =
                    call(dtype, is_delta, [512, 1000, features, features]).plan_for(&limits)?;
                assert!(plan.kernel().contains(expected), "{target}: {plan}");
            }
            let x = input(dtype, &[512, 128, 1000]).transpose();
            let transposed =
                causal_matmul(x.clone(), x.clone(), x, output(dtype, &[512, 1000, 128]));
            let plan = transposed.plan_for(&limits)?;
            assert!(plan.kernel().contains(expected), "{target}: {plan}");
        }
    }
    Ok(())
}

#[test]
fn any_size_has_a_legal_plan_whose_workspace_does_not_grow_with_the_tokens() -> Result<()> {
    let rng = &mut Rng::with_seed(3);
    for target in CARDS.into_iter().cycle().take(3000) {
        let limits = Limits::for_target(target)?;
        let [heads, tokens] = [20, 30].map(|bits| rng.usize(..1 << bits) >> rng.u32(..bits));
        let [keys, values] = [(); 2].map(|()| rng.usize(..=32) * [1, 8][rng.usize(..2)]);
        let sizes = [heads.min((1 << 48) / tokens.max(1)), tokens, keys, values];
        let dtype = [DType::F16, DType::BF16, DType::F32][rng.usize(..3)];
        let most_threads = rng.u64(256..1 << 32) >> rng.u32(..26) | 256;
        let plan =
            with_workspace(call(dtype, rng.bool(), sizes).max_threads(most_threads), &limits)?;
        assert_eq!(plan.is_empty(), heads * tokens * values == 0, "{sizes:?}");
        for launch in plan.launches() {
            assert!(u64::from(launch.grid()[0]) * u64::from(launch.block()[0]) <= most_threads);
        }
        assert!(plan.workspace_bytes() <= limits.units as usize * (1 << 20), "{sizes:?}: {plan}");
    }
    Ok(())
}

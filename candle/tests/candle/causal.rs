use candle_core::{D, DType, Result, Tensor, Var};
use trihip_candle::Triangular;

use crate::harness::*;

const TOKENS: usize = 7;

/// q, k, v, the log of the decay, and the state. Two heads share each k and v.
fn inputs(dtype: DType, state: &[usize]) -> Result<[Tensor; 5]> {
    let [q, k, v] = [[2, 2, TOKENS, 3], [2, 1, TOKENS, 3], [2, 1, TOKENS, 4]];
    let narrow = |seed, shape: [usize; 4]| random(seed, &shape).to_dtype(dtype);
    let decay = random(4, &[2, TOKENS]).abs()?.neg()?.to_dtype(DType::F32)?;
    Ok([narrow(1, q)?, narrow(2, k)?, narrow(3, v)?, decay, random(5, state).to_dtype(DType::F32)?])
}

/// The recurrence, a token at a time. Gives those tokens' outputs, and the last state.
fn recurrence(
    [q, k, v, decay]: [&Tensor; 4],
    beta: Option<&Tensor>,
    first: &Tensor,
    tokens: impl Iterator<Item = usize>,
) -> Result<(Vec<(usize, Tensor)>, Tensor)> {
    let (mut state, mut outputs) = (first.broadcast_as((2, 2, 3, 4))?, Vec::new());
    for t in tokens {
        let [q, k, v] = [q, k, v].map(|x| x.narrow(D::Minus2, t, 1).unwrap());
        let number = |x: &Tensor| x.narrow(D::Minus1, t, 1)?.unsqueeze(D::Minus1);
        state = state.broadcast_mul(&number(decay)?.exp()?)?;
        let v = match beta {
            Some(beta) => v.broadcast_sub(&times(&k, &state)?)?.broadcast_mul(&number(beta)?)?,
            None => v,
        };
        state = state.broadcast_add(&k.t()?.broadcast_mul(&v)?)?;
        outputs.push((t, times(&q, &state)?));
    }
    Ok((outputs, state))
}

/// A token with no output gets zeros.
fn in_order(outputs: &[(usize, Tensor)]) -> Result<Tensor> {
    let zeros = outputs[0].1.zeros_like()?;
    let of = |t| outputs.iter().find(|own| own.0 == t).map_or(&zeros, |own| &own.1);
    Tensor::cat(&(0..TOKENS).map(of).collect::<Vec<_>>(), D::Minus2)
}

fn joined((out, state): (Tensor, Tensor)) -> Result<Tensor> {
    Tensor::cat(&[out.flatten_all()?, state.flatten_all()?.to_dtype(out.dtype())?], 0)
}

#[test]
fn with_no_decay_it_is_a_masked_product() -> Result<()> {
    let [q, k, v, ..] = inputs(DType::F32, &[])?;
    assert_same(
        [q, k, v],
        |[q, k, v]| q.causal_matmul(k, v).run(),
        |[q, k, v]| times(&part(&times(q, &k.t()?)?, LOWER)?, v),
    )
}

#[test]
fn a_decay_and_both_states() -> Result<()> {
    for dtype in [DType::F32, DType::BF16] {
        assert_same(
            inputs(dtype, &[2, 1, 3, 4])?,
            |[q, k, v, g, state]| {
                joined(q.causal_matmul(k, v).log_decay(g).state(state).scale(0.5).run_with_state()?)
            },
            |[q, k, v, g, state]| {
                let (outputs, last) = recurrence([q, k, v, g], None, state, 0..TOKENS)?;
                joined(((in_order(&outputs)? * 0.5)?, last))
            },
        )?;
    }
    Ok(())
}

#[test]
fn sequences_in_either_direction() -> Result<()> {
    // One is empty, and the last token is in none.
    let offsets = [0, 2, 2, TOKENS - 1];
    for reverse in [false, true] {
        assert_same(
            inputs(DType::F32, &[3, 2, 3, 4])?,
            |[q, k, v, g, states]| {
                let product = q.causal_matmul(k, v).log_decay(g).state(states).offsets(offsets);
                joined(product.reverse(reverse).run_with_state()?)
            },
            |[q, k, v, g, states]| {
                let (mut outputs, mut last) = (Vec::new(), Vec::new());
                for (index, ends) in offsets.windows(2).enumerate() {
                    let tokens = (ends[0]..ends[1])
                        .map(|t| if reverse { ends[0] + ends[1] - 1 - t } else { t });
                    let (own, state) = recurrence([q, k, v, g], None, &states.get(index)?, tokens)?;
                    outputs.extend(own);
                    last.push(state);
                }
                joined((in_order(&outputs)?, Tensor::stack(&last, 0)?))
            },
        )?;
    }
    Ok(())
}

#[test]
fn the_delta_rule_is_right_and_says_that_it_has_no_gradient() -> Result<()> {
    let [q, k, v, g, state] = inputs(DType::F32, &[3, 4])?;
    let beta = random(6, &[TOKENS]).abs()?.to_dtype(DType::F32)?;
    let found = q.delta_rule(&k, &v, &beta).log_decay(&g).state(&state).run_with_state()?;
    let (outputs, last) = recurrence([&q, &k, &v, &g], Some(&beta), &state, 0..TOKENS)?;
    assert_close(&joined(found)?, &joined((in_order(&outputs)?, last))?, "the delta rule");

    let learnt = Var::from_tensor(&q)?.delta_rule(&k, &v, &beta).run()?;
    let refusal = learnt.sum_all()?.backward().unwrap_err().to_string();
    assert!(refusal.contains("delta_rule has no gradient"), "{refusal}");
    Ok(())
}

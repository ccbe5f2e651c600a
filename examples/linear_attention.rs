//! Causal linear attention with a decay, as a model serves it: a prompt in one pass, and then a token
//! at a time from the state that the prompt left. No score is ever written to memory.
//!
//!     cargo run --release --example linear_attention

use std::ops::Range;

use trihip::reference::{self, Input};
use trihip::{Device, Layout, Result, bf16, causal_matmul};

const HEADS: usize = 4;
const WIDTH: usize = 32;
const PROMPT: usize = 190;
const TOKENS: usize = PROMPT + 3;
const SCALE: f32 = 0.25;

fn main() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random =
        || (0..TOKENS * HEADS * WIDTH).map(|_| bf16::from_f32(rng.f32() - 0.5)).collect::<Vec<_>>();
    let values = [random(), random(), random()];
    let [q, k, v] = values.each_ref().map(|values| stream.upload(values));
    let (q, k, v) = (q?, k?, v?);
    let rates: [f32; HEADS] = [-0.5, -0.1, -0.02, 0.0];
    let log_decay = stream.upload(&rates)?;
    let mut output = stream.zeros::<bf16>(TOKENS * HEADS * WIDTH)?;
    let mut state = stream.zeros::<f32>(HEADS * WIDTH * WIDTH)?;

    // The tensors are stored by token, head and feature, and are used as they lie. Each head has one
    // decay for all its tokens.
    let by_head = Layout::row_major([TOKENS, HEADS, WIDTH])?.permute([1, 0, 2])?;
    let steady = Layout::new([HEADS, TOKENS], [1, 0], 0)?;
    let mut attend = |tokens: Range<usize>| {
        let part = &by_head.clone().narrow(1, tokens.clone())?;
        causal_matmul(q.view(part)?, k.view(part)?, v.view(part)?, output.view_mut(part)?)
            .log_decay(log_decay.view(&steady)?.narrow(1, tokens)?)
            .scale(SCALE)
            .state_in_place(state.view_mut([HEADS, WIDTH, WIDTH])?)
            .run(&stream)
    };
    println!("the prompt took {}", attend(0..PROMPT)?.kernel());
    for token in PROMPT..TOKENS {
        println!("token {token} took {}", attend(token..token + 1)?.kernel());
    }

    let input = |index: usize| Input::new(&values[index], &by_head);
    let whole = reference::causal_matmul(input(0)?, input(1)?, input(2)?)
        .log_decay(Input::new(&rates, &steady)?)
        .scale(SCALE);
    // The oracle lists its result by head.
    let found = stream.download(&output)?;
    let found = reference::band(.., Input::new(&found, &by_head)?).expected()?.to_vec()?;
    let comparison = whole.expected()?.compare(&found)?;
    assert!(comparison.is_match(), "{comparison}");
    println!("on {}, all {} outputs match the recurrence", stream.device(), comparison.checked);
    Ok(())
}

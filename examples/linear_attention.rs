//! Causal linear attention, `tril(Q Kᵀ) V`, for a batch of heads. The dead half of the scores is
//! never written, and holds NaN here. Tiles that lie wholly in it are skipped; where the diagonal
//! crosses a tile, the dead part is read and then masked.
//!
//!     cargo run --release --example linear_attention

use trihip::{Device, Result, Triangle, bf16, gemmt, trmm};

const HEADS: usize = 4;
const TOKENS: usize = 192;
const WIDTH: usize = 32;

fn main() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random =
        || (0..HEADS * TOKENS * WIDTH).map(|_| bf16::from_f32(rng.f32() - 0.5)).collect::<Vec<_>>();
    let (q, k, v) = (random(), random(), random());
    let buffers = [stream.upload(&q)?, stream.upload(&k)?, stream.upload(&v)?];
    let mut scores = stream.upload(&vec![bf16::NAN; HEADS * TOKENS * TOKENS])?;
    let mut output = stream.zeros::<f32>(HEADS * TOKENS * WIDTH)?;

    // The tensors are stored by token, head and feature, and are used as they lie.
    let shape = [TOKENS, HEADS, WIDTH];
    let heads = |index: usize| buffers[index].view(shape)?.permute([1, 0, 2]);
    let (causal, mut scores) = (Triangle::lower(), scores.view_mut([HEADS, TOKENS, TOKENS])?);
    gemmt(causal, heads(0)?, heads(1)?.transpose(), scores.reborrow()).run(&stream)?;
    let by_head = output.view_mut(shape)?.permute([1, 0, 2])?;
    trmm(causal, scores.as_view(), heads(2)?, by_head).run(&stream)?;

    // The same as a recurrence: each token adds its key times its value to its head's state.
    let (found, mut worst) = (stream.download(&output)?, 0f32);
    let mut states = vec![[[0f32; WIDTH]; WIDTH]; HEADS];
    for (row, found) in found.chunks(WIDTH).enumerate() {
        let [q, k, v] = [&q, &k, &v].map(|tensor| &tensor[row * WIDTH..][..WIDTH]);
        for ((state, value), found) in states[row % HEADS].iter_mut().zip(v).zip(found) {
            state.iter_mut().zip(k).for_each(|(sum, key)| *sum += key.to_f32() * value.to_f32());
            let expected: f32 = state.iter().zip(q).map(|(sum, query)| sum * query.to_f32()).sum();
            assert!((found - expected).abs() < 0.03, "{found}, not {expected}");
            worst = worst.max((found - expected).abs());
        }
    }
    println!("on {}, it is within {worst:.4} of the recurrence", stream.device());
    Ok(())
}

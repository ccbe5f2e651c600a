//! The options of causal-matmul and delta-rule.

use anyhow::{Result, ensure};
use clap::Args;
use trihip::DType;

use super::data::Data;
use super::job::{CausalJob, FinalState};
use crate::args::{Order, Sizes, dtype, sizes};
use crate::job::Placement;

#[derive(Args)]
pub struct CausalArgs {
    /// The tokens, and the features of a key and of a value
    #[arg(long, value_name = "TxDKxDV", value_parser = sizes::<3, 3>)]
    shape: Sizes,
    /// The size of the batch. Operands are stored as [B, T, H, D]
    #[arg(long, value_name = "B", default_value_t = 1)]
    batch: u64,
    /// The number of heads
    #[arg(long, value_name = "H", default_value_t = 1)]
    heads: u64,
    /// The element type: f16, bf16 or f32
    #[arg(long, default_value = "bf16", value_parser = dtype(), hide_possible_values = true)]
    dtype: DType,
    /// Give each token a random log decay, whose mean is minus this
    #[arg(long, value_name = "RATE")]
    decay: Option<f64>,
    /// Start from a state, and write the final one over it
    #[arg(long)]
    state: bool,
    /// Cut the tokens into this many sequences, of rising length
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    sequences: Option<u32>,
    /// Take the tokens from the last to the first
    #[arg(long)]
    reverse: bool,
}

impl CausalArgs {
    pub fn job(self, delta: bool) -> Result<CausalJob> {
        let Self { batch, heads, decay, .. } = self;
        let [tokens, keys, values] = [0, 1, 2].map(|axis| self.shape.0[axis]);
        let rate = decay.unwrap_or(0.0);
        ensure!(rate >= 0.0, "--decay is {rate}, but it must be at least 0");
        let by_token = |shape: &[u64]| -> Result<_> {
            let Placement { layout, len } = Order::Row.place(shape)?;
            Ok(Placement { layout: layout.permute(&[0, 2, 1, 3][..shape.len()])?, len })
        };
        let q = by_token(&[batch, tokens, heads, keys])?;
        let v = by_token(&[batch, tokens, heads, values])?;
        let gate = (by_token(&[batch, tokens, heads])?, DType::F32);
        let sequences = self.sequences.map(u64::from);
        let offsets = sequences.map(|count| {
            let offset =
                |i: u64| u128::from(tokens) * u128::from(i * i) / u128::from(count * count);
            (0..=count).map(|i| offset(i) as usize).collect()
        });
        let state = [sequences.as_slice(), &[batch, heads, keys, values]].concat();
        Ok(CausalJob {
            dtype: self.dtype,
            tokens: [q.clone(), q, v.clone(), v],
            log_decay: decay.map(|_| gate.clone()),
            beta: delta.then_some(gate),
            state: self.state.then(|| Order::Row.place(&state)).transpose()?,
            final_state: if self.state { FinalState::InPlace } else { FinalState::None },
            offsets,
            scale: (keys.max(1) as f32).sqrt().recip(),
            reverse: self.reverse,
            data: Data::Random { rate },
        })
    }
}

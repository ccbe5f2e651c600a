//! Values for a causal product's operands.

use fastrand::Rng;

use crate::job::Index;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    /// Keys of about unit length, as the delta rule needs, and log decays of minus `rate` on average.
    Random { rate: f64 },
    /// Every token has this log decay.
    SteadyDecay(f64),
    /// Log decays of about -0.01, and at every seventh token minus infinity.
    Resets,
    /// The keys are nearly all the same, beta is near 1, and nothing decays.
    AlikeKeys,
    /// Small integers, keys with one element, and decays of 0 or 1. No method rounds anything but the
    /// output, so no wrong term can hide.
    Exact,
}

#[derive(Clone, Copy)]
pub enum Role {
    Query,
    Key,
    Value,
    LogDecay,
    Beta,
    State,
}

fn generator(role: Role, index: Index) -> Rng {
    let mix = |seed: u64, part: usize| Rng::with_seed(seed ^ part as u64).u64(..);
    Rng::with_seed(index.into_iter().fold(mix(0, role as usize), mix))
}

impl Data {
    pub fn element(self, role: Role, keys: usize, index @ [matrix, token, feature]: Index) -> f64 {
        let rng = &mut generator(role, index);
        let (fraction, unit) = (rng.f64(), (3.0 / keys as f64).sqrt());
        let signed = 2.0 * fraction - 1.0;
        match (self, role) {
            (Self::Exact, Role::Key) => {
                // Half the keys are among the last three, so that many tokens of a chunk meet.
                let token = &mut generator(role, [matrix, token, usize::MAX]);
                let among = if token.bool() { keys } else { keys.min(3) };
                if feature + token.usize(..among) + 1 == keys { signed.signum() } else { 0.0 }
            }
            (Self::Exact, Role::LogDecay) if fraction < 0.01 => f64::NEG_INFINITY,
            (Self::Exact | Self::AlikeKeys, Role::LogDecay) => 0.0,
            (Self::Exact, Role::Beta) => f64::from(fraction < 0.8),
            (Self::Exact, _) => rng.i8(-2..=2).into(),
            (Self::AlikeKeys, Role::Key) => {
                let sign =
                    if generator(role, [matrix, usize::MAX, feature]).bool() { 1.0 } else { -1.0 };
                (sign + 0.02 * signed) / (keys as f64).sqrt()
            }
            (Self::AlikeKeys, Role::Beta) => 1.0 - 0.01 * fraction,
            (Self::SteadyDecay(log_decay), Role::LogDecay) => log_decay,
            (Self::Resets, Role::LogDecay) if feature % 7 == 1 => f64::NEG_INFINITY,
            (Self::Resets, Role::LogDecay) => -0.02 * fraction,
            (Self::Random { rate }, Role::LogDecay) => -2.0 * rate * fraction,
            (_, Role::Key) => unit * signed,
            (_, Role::Beta) => fraction,
            _ => signed,
        }
    }
}

//! Runs the recurrence through any head's sequence.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::recurrence::{Estimate, Precision, Recurrence, Token};
use super::{Operands, Reals};
use crate::types::error::{Error, Result};
use crate::types::sequences::{check_offsets, output_shape};

/// The most recurrences that are kept part way through, for later pieces of the result to go on from.
const MOST_KEPT: usize = 64;

/// Checked operands, through which recurrences are run.
pub(super) struct Walk<'a> {
    pub(super) operands: Operands<'a>,
    precision: Precision,
    /// The shapes of the output and of the final state.
    pub(super) output: Vec<usize>,
    pub(super) states: Vec<usize>,
    /// The axes before the last of the first state, with one for each of the output's batch axes.
    first_states: Option<Vec<usize>>,
    pub(super) offsets: Vec<usize>,
    kept: Mutex<Vec<Cursor>>,
}

/// A recurrence that has taken some of the tokens of one head's sequence.
#[derive(Clone)]
struct Cursor {
    head: usize,
    sequence: usize,
    taken: usize,
    recurrence: Recurrence,
}

impl<'a> Walk<'a> {
    pub(super) fn new(operands: Operands<'a>) -> Result<Self> {
        let precision = Precision::of(operands.dtype)?;
        let [q, k, v] = &operands.inputs;
        let output = output_shape(&q.shape, &k.shape, &v.shape)?;
        let (batch, last) = (&output[..output.len() - 2], output.len() - 1);
        let (tokens, keys) = (q.shape[q.shape.len() - 2], q.shape[q.shape.len() - 1]);
        k.check("k", batch, &[tokens, keys])?;
        v.check("v", batch, &[tokens, output[last]])?;
        for (name, gate) in [("beta", &operands.beta), ("log_decay", &operands.log_decay)] {
            gate.iter().try_for_each(|gate| gate.check(name, batch, &[tokens]))?;
        }
        let offsets = operands.offsets.clone().unwrap_or(vec![0, tokens]);
        check_offsets(&offsets, tokens)?;

        let sequences = operands.offsets.as_ref().map(|offsets| offsets.len() - 1);
        let states = [sequences.as_slice(), batch, &[keys, output[last]]].concat();
        let mut first_states = None;
        if let Some(state) = &operands.state {
            let Some(own) = state.shape.strip_prefix(sequences.as_slice()) else {
                let rule = "its first axis must have the sequences that offsets marks";
                return Err(Error::shape("state", &state.shape, rule));
            };
            Reals { shape: own.to_vec(), ..state.clone() }.check(
                "state",
                batch,
                &[keys, output[last]],
            )?;
            let missing = vec![1; batch.len() + 2 - own.len()];
            first_states = Some([&missing, &own[..own.len() - 1]].concat());
        }
        Ok(Self {
            operands,
            precision,
            output,
            states,
            first_states,
            offsets,
            kept: Mutex::default(),
        })
    }

    pub(super) fn batch(&self) -> &[usize] {
        &self.output[..self.output.len() - 2]
    }

    /// T, Dk and Dv.
    pub(super) fn sizes(&self) -> [usize; 3] {
        let from_end = |shape: &[usize], back: usize| shape[shape.len() - back];
        [from_end(&self.output, 2), from_end(&self.states, 2), from_end(&self.output, 1)]
    }

    fn start(&self, head: usize, sequence: usize) -> Cursor {
        let [_, keys, values] = self.sizes();
        let mut first = vec![0.0; keys * values];
        if let Some((state, sizes)) = self.operands.state.as_ref().zip(self.first_states.as_ref()) {
            // The number of the head's matrix, counted through the axes that the state really has.
            let (mut matrix, mut matrices, mut rest) = (0, 1, head);
            for (&own, &size) in sizes.iter().zip(self.batch()).rev() {
                matrix += rest % size % own * matrices;
                (matrices, rest) = (matrices * own, rest / size);
            }
            let (outer, line) =
                (&state.shape[..state.shape.len() - 1], (sequence * matrices + matrix) * keys);
            for (key, row) in first.chunks_mut(values).enumerate() {
                (state.read)(outer, line + key, 0, row);
            }
        }
        Cursor {
            head,
            sequence,
            taken: 0,
            recurrence: Recurrence::new(first, values, self.precision),
        }
    }

    /// Runs one head's sequence until it has taken `wanted.end` tokens. `visit` gets the outputs of
    /// those from `wanted.start` on, with their place among all the tokens.
    pub(super) fn run(
        &self,
        [head, sequence]: [usize; 2],
        wanted: Range<usize>,
        visit: &mut dyn FnMut(usize, &[Estimate]),
    ) -> Recurrence {
        let kept = || self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let usable = |own: &&Cursor| {
            [own.head, own.sequence] == [head, sequence] && own.taken <= wanted.start
        };
        let nearest = kept().iter().filter(usable).max_by_key(|own| own.taken).cloned();
        let mut cursor = nearest.unwrap_or_else(|| self.start(head, sequence));

        let Operands { inputs, beta, log_decay, scale, reverse, .. } = &self.operands;
        let ([tokens, keys, values], outer) = (self.sizes(), &self.output[..self.output.len() - 1]);
        let mut vectors = [keys, keys, values].map(|size| vec![0.0; size]);
        let (begin, end) = (self.offsets[sequence], self.offsets[sequence + 1]);
        for step in cursor.taken..wanted.end {
            let token = if *reverse { end - 1 - step } else { begin + step };
            let is_wanted = step >= wanted.start;
            for (input, vector) in inputs.iter().zip(&mut vectors).skip(usize::from(!is_wanted)) {
                (input.read)(outer, head * tokens + token, 0, vector);
            }
            let [beta, log_decay] = [beta, log_decay].map(|gate| {
                let mut value = [0.0];
                gate.as_ref().map(|gate| (gate.read)(self.batch(), head, token, &mut value))?;
                Some(value[0])
            });
            let [q, k, v] = &vectors;
            cursor.recurrence.take(Token { k, v, beta, decay: log_decay.map_or(1.0, f64::exp) });
            if is_wanted {
                visit(token, &cursor.recurrence.output(q, f64::from(*scale)));
            }
        }
        let (recurrence, mut kept) = (cursor.recurrence.clone(), kept());
        if kept.len() == MOST_KEPT {
            kept.remove(0);
        }
        kept.push(Cursor { taken: wanted.end, ..cursor });
        recurrence
    }
}

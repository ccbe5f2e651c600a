//! The rules for a causal product's operands.

use smallvec::{SmallVec, smallvec};

use super::{Problem, Recurrence};
use crate::kernels::abi::CausalState;
use crate::kernels::causal::{CAUSAL_TYPES, MOST_FEATURES};
use crate::plan::batch::{Batch, Batched};
use crate::plan::operand::{Matrix, pointer};
use crate::plan::{Limits, Operand};
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};
use crate::types::layout::Layout;

/// Kernels count tokens in 32 signed bits, and step past the last.
const MOST_TOKENS: u64 = 1 << 30;

/// A state, split into the axis of the sequences and the rest.
struct States<'a> {
    whole: Operand<'a>,
    /// Of one sequence.
    layout: Layout,
    sequence_stride: i64,
}

impl<'a> States<'a> {
    fn new(whole: Operand<'a>, sequences: Option<usize>, sizes: [u64; 2]) -> Result<Self> {
        whole.check_type_among(&[DType::F32], "a causal product")?;
        let (shape, strides) = (whole.layout.shape(), whole.layout.strides());
        let first = usize::from(sequences.is_some());
        if shape.len() < first + 2 || !shape.ends_with(&sizes.map(|size| size as usize)) {
            let axes = if first == 1 { "sequences, ..." } else { "..." };
            let rule = format!("it must be [{axes}, Dk, Dv], with [Dk, Dv] = {sizes:?}");
            return Err(whole.shape_error(rule));
        }
        if let Some(count) = sequences.filter(|&count| count != shape[0]) {
            let rule = format!("its first axis must have the {count} sequences that offsets marks");
            return Err(whole.shape_error(rule));
        }
        Ok(Self {
            whole,
            layout: Layout::new(&shape[first..], &strides[first..], whole.layout.offset())?,
            sequence_stride: if first == 1 { whole.axis_from_end(shape.len() - 1).1 } else { 0 },
        })
    }

    fn of_one_sequence(&self) -> Operand<'_> {
        Operand { layout: &self.layout, ..self.whole }
    }

    /// With `last`, the sequences are counted down from that one.
    fn params(&self, last: Option<usize>) -> Result<CausalState> {
        let Matrix { address, row_stride, column_stride, .. } = self.whole.matrix()?;
        let skipped = (last.unwrap_or(0) as i64).wrapping_mul(self.sequence_stride);
        Ok(CausalState {
            data: pointer(address.wrapping_add_signed(skipped)),
            key_stride: row_stride,
            value_stride: column_stride,
            sequence_stride: self.sequence_stride * if last.is_some() { -1 } else { 1 },
        })
    }
}

fn batch_of<'a>(operand: &Operand<'a>) -> &'a [usize] {
    let shape = operand.layout.shape();
    &shape[..shape.len() - 2]
}

impl Problem<'_> {
    /// `None` if there is nothing to write.
    pub(super) fn checked(&self, limits: &Limits) -> Result<Option<Recurrence>> {
        let mut tokens = self.checked_tokens()?;
        let (count, sizes) = (tokens[0].rows, [tokens[0].columns, tokens[2].columns]);
        let mut gates = [None; 2];
        for (checked, gate) in gates.iter_mut().zip([&self.log_decay, &self.beta]) {
            let Some(gate) = gate else { continue };
            gate.check_type_among(CAUSAL_TYPES, "a causal product")?;
            if gate.vector()?.columns != count {
                return Err(gate.shape_error(format!("its last axis must have q's {count} tokens")));
            }
            *checked = Some((gate.vector()?.transposed(), gate.dtype));
        }
        let mut offsets = self.checked_offsets(count)?;
        let sequences = self.offsets.map(|offsets| offsets.len() - 1);
        let split =
            |state: Option<_>| state.map(|own| States::new(own, sequences, sizes)).transpose();
        let states = [split(self.state)?, split(self.final_state)?];
        let [state, final_state] =
            states.each_ref().map(|own| own.as_ref().map(States::of_one_sequence));
        if let Some(own) = final_state.filter(|own| batch_of(own) != batch_of(&self.out)) {
            let rule = format!("its batch axes must be those of out, {:?}", batch_of(&self.out));
            return Err(self.final_state.unwrap_or(own).shape_error(rule));
        }
        let batch = self.batch(state.as_ref(), final_state.as_ref())?;
        self.check_overlaps()?;
        if self.out.layout.is_empty() && self.final_state.is_none_or(|own| own.layout.is_empty()) {
            return Ok(None);
        }

        if self.reverse && count > 0 {
            let gates = gates.iter_mut().flatten().map(|(matrix, _)| matrix);
            tokens.iter_mut().chain(gates).for_each(|matrix| *matrix = matrix.upside_down());
            offsets.reverse();
            offsets.iter_mut().for_each(|offset| *offset = count as u32 - *offset);
        }
        let last = sequences.filter(|_| self.reverse).map(|count| count.saturating_sub(1));
        let params = |own: &Option<States>| {
            own.as_ref().map_or(Ok(Default::default()), |own| own.params(last))
        };
        let by_elements = [(0, 0), (1, 1), (2, 2), (3, 7)].map(|(own, in_batch)| {
            let Matrix { address, row_stride, column_stride, columns, .. } = tokens[own];
            let bits = batch.address_bits(in_batch, address, row_stride);
            column_stride != 2 || !columns.is_multiple_of(8) || !limits.takes_chunks_at(bits)
        });
        Ok(Some(Recurrence {
            dtype: self.q.dtype,
            tokens,
            by_elements,
            gates,
            states: [params(&states[0])?, params(&states[1])?],
            batch,
            offsets,
            scale: self.scale,
        }))
    }

    fn checked_tokens(&self) -> Result<[Matrix; 4]> {
        self.q.check_type_among(CAUSAL_TYPES, "a causal product")?;
        [&self.k, &self.v, &self.out].into_iter().try_for_each(|own| own.check_type_of(&self.q))?;
        let [q, k, v, out] =
            [self.q.matrix()?, self.k.matrix()?, self.v.matrix()?, self.out.matrix()?];
        for (operand, own, like, columns) in [
            (&self.k, k, "q", q.columns),
            (&self.v, v, "v", v.columns),
            (&self.out, out, "v", v.columns),
        ] {
            if own.rows != q.rows {
                return Err(
                    operand.shape_error(format!("it must have {} tokens, as q has", q.rows))
                );
            }
            if own.columns != columns {
                let rule = format!("it must have {columns} features, as {like} has");
                return Err(operand.shape_error(rule));
            }
        }
        for (what, value, limit) in [
            ("the number of features of q", q.columns, MOST_FEATURES),
            ("the number of features of v", v.columns, MOST_FEATURES),
            ("the number of tokens", q.rows, MOST_TOKENS),
        ] {
            if value > limit {
                return Err(Error::TooLarge { what: what.to_owned(), value: value.into(), limit });
            }
        }
        Ok([q, k, v, out])
    }

    fn checked_offsets(&self, tokens: u64) -> Result<SmallVec<[u32; 2]>> {
        let Some(offsets) = self.offsets else { return Ok(smallvec![0, tokens as u32]) };
        crate::types::sequences::check_offsets(offsets, tokens as usize)?;
        Ok(offsets.iter().map(|&offset| offset as u32).collect())
    }

    fn batch(&self, state: Option<&Operand>, final_state: Option<&Operand>) -> Result<Batch<8>> {
        // An operand that is not there stands in as one with no batch axes.
        let absent = (&self.q, self.q.layout.shape().len());
        let mut operands: [Batched; 8] = [
            (&self.q, 2),
            (&self.k, 2),
            (&self.v, 2),
            self.log_decay.as_ref().map_or(absent, |own| (own, 1)),
            self.beta.as_ref().map_or(absent, |own| (own, 1)),
            state.map_or(absent, |own| (own, 2)),
            final_state.map_or(absent, |own| (own, 2)),
            (&self.out, 2),
        ];
        let batch = Batch::new(operands)?;
        if !self.out.layout.is_empty() || final_state.is_none() {
            return Ok(batch);
        }
        // With no token the final state is the only output, and so it has to give the axes.
        operands.swap(6, 7);
        Ok(Batch::new(operands)?.reassigned([0, 1, 2, 3, 4, 5, 7, 6]))
    }

    fn check_overlaps(&self) -> Result<()> {
        let gates = self.log_decay.iter().chain(&self.beta);
        let inputs = [&self.q, &self.k, &self.v].into_iter().chain(gates);
        self.out.placed().check_distinct_elements()?;
        inputs.clone().chain(&self.state).try_for_each(|input| self.out.check_apart_from(input))?;
        let Some(last) = &self.final_state else { return Ok(()) };
        last.placed().check_distinct_elements()?;
        let apart = self
            .state
            .iter()
            .filter(|first| first.layout.shape() != last.layout.shape() || !last.is_same_as(first));
        inputs.chain([&self.out]).chain(apart).try_for_each(|other| last.check_apart_from(other))
    }
}

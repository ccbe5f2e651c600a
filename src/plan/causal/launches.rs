//! The launches of a causal product, and their parameters. hip/causal/segment.hpp has the method.

use smallvec::SmallVec;

use super::{Recurrence, cuts, longest};
use crate::kernels::Kernel;
use crate::kernels::abi::{
    self, Band, CausalGate, CausalItems, CausalParams, CausalState, CausalTokens, Divisor,
};
use crate::kernels::causal::CausalVariant;
use crate::plan::batch::{Axis, Batch};
use crate::plan::choose::Candidate;
use crate::plan::copy::{Bands, Copy, Source, Storage};
use crate::plan::launch::Geometry;
use crate::plan::operand::{Matrix, pointer};
use crate::plan::{Launch, Options, Target};
use crate::types::dtype::DType;
use crate::types::error::Result;

pub(super) type Steps = SmallVec<[Launch; 1]>;

/// The flags for q, k, v and the output.
const BY_ELEMENTS: [u32; 4] = [
    abi::TRIHIP_CAUSAL_GATHERS_Q,
    abi::TRIHIP_CAUSAL_GATHERS_K,
    abi::TRIHIP_CAUSAL_GATHERS_V,
    abi::TRIHIP_CAUSAL_SCATTERS,
];

pub(super) struct Planner<'a> {
    pub own: &'a Recurrence,
    pub target: &'a Target<'a>,
    pub options: &'a Options,
    /// The chosen kernel's, but not yet for any launch.
    pub geometry: Geometry,
    pub variant: CausalVariant,
    pub scan: Option<&'static Kernel>,
}

fn format_of(dtype: DType) -> u32 {
    match dtype {
        DType::F16 => abi::TRIHIP_FORMAT_F16,
        DType::BF16 => abi::TRIHIP_FORMAT_BF16,
        _ => abi::TRIHIP_FORMAT_WIDE,
    }
}

impl Planner<'_> {
    /// For the sequences from number `first` on. `segments` has their most tokens, and the address
    /// of the workspace.
    pub(super) fn add_sequences(
        &self,
        first: usize,
        offsets: &[u32],
        segments: Option<(u64, u64)>,
        steps: &mut Steps,
    ) -> Result<()> {
        let (own, heads) = (self.own, self.own.batch.matrices());
        let mut params = self.params(first, offsets);
        let (mut all_cuts, mut most_cuts, mut last_cuts) = (0, 0, 0);
        for (index, cuts) in cuts(offsets, segments.map(|own| own.0)).enumerate() {
            (all_cuts, most_cuts, last_cuts) = (all_cuts + cuts, most_cuts.max(cuts), cuts);
            params.first_cut[index + 1] = all_cuts as i32;
        }
        let (tokens, summaries) = segments.unwrap_or((longest(offsets), 0));
        (params.segment_tokens, params.summaries) = (tokens as u32, pointer(summaries));

        let columns = self.variant.columns(own.keys());
        let slices = own.values().div_ceil(columns);
        let transitions = if own.is_delta() { own.keys().div_ceil(columns) } else { 0 };
        let items =
            |count: u64, slices| CausalItems { count: count * heads, slices: Divisor::new(slices) };
        // The kernel deals whole segments to the dies.
        let blocks = |items: CausalItems| {
            items.count.next_multiple_of(1 << params.dies_log2) * items.slices.value
        };
        let sequences = offsets.len() as u64 - 1;
        let first_segments = items(sequences, slices);
        // Blocks of a sequence's last segment are idle in the first pass, and the very last need none.
        let middle = items(all_cuts - last_cuts.min(1), slices + transitions);
        let first_items = blocks(first_segments);
        let first_pass =
            CausalParams { first_segments, later_segments: middle, first_items, ..params };
        steps.reserve(if all_cuts > 0 { 3 } else { 1 });
        let (kernel, outputs) = (self.geometry.kernel, tokens * columns.min(own.values()));
        steps.push(self.launch(kernel, first_items + blocks(middle), outputs, first_pass)?);

        if let Some(scan) = self.scan.filter(|_| most_cuts > 1 && own.keys() > 0) {
            let width = CausalVariant::Scan.columns(own.keys());
            let first_segments = items(sequences, own.values().div_ceil(width));
            let count = first_segments.count * first_segments.slices.value;
            let outputs = most_cuts * width * own.keys();
            steps.push(self.launch(
                scan,
                count,
                outputs,
                CausalParams { first_segments, ..params },
            )?);
        }
        if all_cuts > 0 {
            let later_segments = items(all_cuts, slices);
            let flags = params.flags | abi::TRIHIP_CAUSAL_SECOND_PASS;
            let second_pass = CausalParams { later_segments, flags, ..params };
            steps.push(self.launch(kernel, blocks(later_segments), outputs, second_pass)?);
        }
        Ok(())
    }

    /// Each item writes up to `outputs` elements.
    fn launch(
        &self,
        kernel: &'static Kernel,
        items: u64,
        outputs: u64,
        params: CausalParams,
    ) -> Result<Launch> {
        let elements_per_thread =
            outputs.div_ceil(kernel.threads.into()).try_into().unwrap_or(u32::MAX);
        let offer = Candidate { cost: self.geometry.cost, items, elements_per_thread };
        let placed = self.target.place(self.options, kernel, offer)?;
        let geometry = Geometry { passed_over: self.geometry.passed_over, ..placed };
        let fold = geometry.fold_params();
        Ok(Launch::new(geometry, self.variant, CausalParams { fold, ..params }))
    }

    /// What all the launches for these sequences have in common.
    fn params(&self, first: usize, offsets: &[u32]) -> CausalParams {
        let own = self.own;
        let [q, k, v, out] = own.tokens.map(|matrix| CausalTokens {
            data: pointer(matrix.address),
            token_stride: matrix.row_stride,
            feature_stride: matrix.column_stride,
        });
        let flags = BY_ELEMENTS.into_iter().zip(own.by_elements);
        let gate = |(matrix, dtype): (Matrix, DType)| CausalGate {
            data: pointer(matrix.address),
            token_stride: matrix.row_stride,
            format: format_of(dtype),
            padding: 0,
        };
        let [log_decay, beta] = own.gates.map(|own| own.map(gate).unwrap_or_default());
        let [state, final_state] = own.states.map(|state| {
            let skipped = (first as i64).wrapping_mul(state.sequence_stride);
            CausalState { data: state.data.wrapping_offset(skipped as isize), ..state }
        });
        let columns = self.variant.columns(own.keys());
        let mut params = CausalParams {
            q,
            k,
            v,
            out,
            log_decay,
            beta,
            state,
            final_state,
            summary_bytes: own.summary_bytes() as i64,
            heads: Divisor::new(own.batch.matrices()),
            keys: own.keys() as i32,
            values: own.values() as i32,
            columns: columns as i32,
            value_slices: own.values().div_ceil(columns) as i32,
            format: format_of(own.dtype),
            dies_log2: self.target.limits.dies.trailing_zeros().min(3),
            flags: flags.map(|(flag, is_set)| flag * u32::from(is_set)).sum(),
            scale: own.scale,
            sequences: offsets.len() as i32 - 1,
            batch: own.batch.params(),
            batch_strides: own.batch.strides(),
            ..Default::default()
        };
        params.offsets[..offsets.len()].copy_from_slice(offsets);
        params
    }

    /// The outputs of the tokens before the first sequence and after the last are zero.
    pub(super) fn zero_unused_tokens(&self, steps: &mut Steps) -> Result<()> {
        let Recurrence { tokens: [.., out], offsets, batch, dtype, .. } = self.own;
        let [begin, end] = [offsets[0], offsets[offsets.len() - 1]].map(u64::from);
        for rows in [0..begin, end..out.rows].into_iter().filter(|rows| !rows.is_empty()) {
            let unused = out.block(rows, 0..out.columns);
            let axes = batch.axes.iter();
            let axes =
                axes.map(|&Axis { size, strides: [.., out] }| Axis { size, strides: [out; 2] });
            let all = Bands::only(Band::of(None, unused.rows, unused.columns));
            let (to, sizes) = (Storage::strided(unused), [unused.rows, unused.columns]);
            let batch = Batch { axes: axes.collect() };
            if let Some(fill) = Copy::new(Source::Value([0; 4]), to, sizes, all, batch, *dtype) {
                steps.push(fill.plan(self.target, &self.options.unforced())?);
            }
        }
        Ok(())
    }
}

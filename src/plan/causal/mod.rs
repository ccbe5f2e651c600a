//! Plans causal products: linear attention and the delta rule.

mod checks;
mod cost;
mod launches;

use std::cell::RefCell;

use cost::{Estimate, Model};
use smallvec::SmallVec;

use super::batch::Batch;
use super::choose::Candidate;
use super::launch::Geometry;
use super::operand::Matrix;
use super::workspace::Request;
use super::{Launch, Operand, Options, Target};
use crate::kernels::abi::{CausalState, TRIHIP_CAUSAL_SEQUENCES};
use crate::kernels::causal::{CHUNK_TOKENS, CausalVariant};
use crate::kernels::{Group, Kernel};
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};

/// A forced number of segments is limited to this, which keeps a launch's cuts within 32 bits.
const MOST_SEGMENTS: u64 = 1 << 16;

/// The kernel for decoding cannot take segments, and loses to the others at fewer tokens than this.
const MOST_DECODED: u64 = 16;

pub(crate) struct Problem<'a> {
    pub q: Operand<'a>,
    pub k: Operand<'a>,
    pub v: Operand<'a>,
    pub out: Operand<'a>,
    /// With one, it is the delta rule.
    pub beta: Option<Operand<'a>>,
    pub log_decay: Option<Operand<'a>>,
    pub state: Option<Operand<'a>>,
    pub final_state: Option<Operand<'a>>,
    pub offsets: Option<&'a [usize]>,
    pub scale: f32,
    pub reverse: bool,
}

/// A checked problem, turned so that its tokens run forward.
struct Recurrence {
    dtype: DType,
    /// q, k, v and the output, with a row for each token.
    tokens: [Matrix; 4],
    /// Which of those cannot have their features moved 16 bytes at a time, if they are of 16 bits.
    by_elements: [bool; 4],
    /// The log decay and beta, likewise.
    gates: [Option<(Matrix, DType)>; 2],
    /// The first and the final one. Where there is none its pointer is null.
    states: [CausalState; 2],
    /// Its operands are in the order of `CausalParams::batch_strides`.
    batch: Batch<8>,
    /// Where each sequence starts, and where the last one ends.
    offsets: SmallVec<[u32; 2]>,
    scale: f32,
}

/// A kernel, and for each group of sequences the most tokens in a segment, if they are to be cut.
struct Choice {
    geometry: Geometry,
    variant: CausalVariant,
    segment_tokens: SmallVec<[Option<u64>; 2]>,
}

impl Problem<'_> {
    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        let Some(own) = self.checked(target.limits)? else { return Ok(Vec::new()) };
        let candidate = |_: &Kernel, variant| own.can_use(variant).then_some(offer(0.0));
        Ok(target.candidates(Group::Causal(own.dtype), candidate))
    }

    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let Some(own) = self.checked(target.limits)? else { return Ok(Launch::nothing()) };
        let forced = forced_segments(options)?;
        let (options, segments) =
            forced.as_ref().map_or((options, None), |own| (&own.0, Some(own.1)));

        // The scan has the larger block, and without it no sequence can be cut.
        let scan = Group::CausalScan.kernels(target.limits.family).first().copied();
        let scan = scan.filter(|scan| target.can_launch(options, scan));
        let may_cut = scan.is_some() && longest(&own.offsets) > CHUNK_TOKENS;
        let whole = |model: &Model, offsets: &[u32]| model.estimate(offsets, None);
        let estimate = |model: &Model, offsets: &[u32]| match segments {
            _ if !may_cut => whole(model, offsets),
            Some(count) => {
                let tokens = longest(offsets).div_ceil(count).max(1).next_multiple_of(CHUNK_TOKENS);
                model.estimate(offsets, Some(tokens))
            }
            None => model.best(offsets),
        };
        let mut choice = own.choose(target, options, estimate)?;
        let bytes = own.workspace_bytes(&choice.segment_tokens)?;
        let mut request =
            (bytes > 0).then(|| Request::new(bytes, "run parts of a sequence at once"));
        let granted = request.as_mut().zip(options.workspace);
        let address = granted.map(|(request, workspace)| request.grant(workspace)).transpose()?;
        if address.is_none() && choice.segment_tokens.iter().any(Option::is_some) {
            choice = own.choose(target, options, whole)?;
        }
        let Choice { geometry, variant, segment_tokens } = choice;

        let mut steps = SmallVec::new();
        let planner = launches::Planner { own: &own, target, options, geometry, variant, scan };
        for (index, (offsets, tokens)) in own.groups().zip(segment_tokens).enumerate() {
            let first = index * TRIHIP_CAUSAL_SEQUENCES as usize;
            planner.add_sequences(first, offsets, tokens.zip(address), &mut steps)?;
        }
        planner.zero_unused_tokens(&mut steps)?;
        let mut launch = match steps.len() {
            0 | 1 => steps.pop().unwrap_or_else(Launch::nothing),
            _ => Launch::sequence(steps.into_vec(), 0),
        };
        launch.plan.workspace = request;
        Ok(launch)
    }
}

/// A forced kernel's name may end in `/` and the number of segments for the longest sequence. Gives
/// the options without it.
fn forced_segments(options: &Options) -> Result<Option<(Options, u64)>> {
    let Some(whole) = &options.kernel else { return Ok(None) };
    let Some((name, count)) = whole.split_once('/') else { return Ok(None) };
    let Ok(count @ 1..=MOST_SEGMENTS) = count.parse() else {
        let rule = format!("after / comes a number of segments, from 1 to {MOST_SEGMENTS}");
        return Err(Error::argument("the kernel", whole, rule));
    };
    let kernel = (!name.is_empty()).then(|| name.to_owned());
    Ok(Some((Options { kernel, ..options.clone() }, count)))
}

fn lengths(offsets: &[u32]) -> impl Iterator<Item = u64> {
    offsets.windows(2).map(|pair| u64::from(pair[1] - pair[0]))
}

fn longest(offsets: &[u32]) -> u64 {
    lengths(offsets).max().unwrap_or(0)
}

/// How often each sequence is cut, if segments have at most this many tokens.
fn cuts(offsets: &[u32], segment_tokens: Option<u64>) -> impl Iterator<Item = u64> {
    lengths(offsets).map(move |len| segment_tokens.map_or(0, |most| len.saturating_sub(1) / most))
}

impl Recurrence {
    fn keys(&self) -> u64 {
        self.tokens[0].columns
    }

    fn values(&self) -> u64 {
        self.tokens[3].columns
    }

    fn is_delta(&self) -> bool {
        self.gates[1].is_some()
    }

    /// The offsets of each run of sequences that one launch can take.
    fn groups(&self) -> impl Iterator<Item = &[u32]> {
        let (most, last) = (TRIHIP_CAUSAL_SEQUENCES as usize, self.offsets.len() - 1);
        (0..last).step_by(most).map(move |first| &self.offsets[first..=last.min(first + most)])
    }

    /// Of one head's summary of one segment, as hip/causal/segment.hpp lays it out.
    fn summary_bytes(&self) -> u64 {
        let transition = if self.is_delta() { self.keys() * self.keys() } else { 1 };
        (4 * (self.keys() * self.values() + transition)).next_multiple_of(128)
    }

    /// Each group of sequences uses it in turn.
    fn workspace_bytes(&self, segment_tokens: &[Option<u64>]) -> Result<u64> {
        const MOST: u64 = 1 << 40;
        let of_group = |(offsets, &tokens)| cuts(offsets, tokens).sum::<u64>();
        let cuts = self.groups().zip(segment_tokens).map(of_group).max().unwrap_or(0);
        let value = u128::from(cuts * self.summary_bytes()) * u128::from(self.batch.matrices());
        match value <= MOST.into() {
            true => Ok(value as u64),
            false => {
                Err(Error::TooLarge { what: "the workspace's size".into(), value, limit: MOST })
            }
        }
    }

    fn can_use(&self, variant: CausalVariant) -> bool {
        let suits = |keys| u64::from(keys) == self.keys().max(64).next_power_of_two();
        match variant {
            CausalVariant::Widening(own) => suits(own.keys),
            CausalVariant::Decode => longest(&self.offsets) <= MOST_DECODED,
            CausalVariant::Scan => false,
            CausalVariant::Chunked(own) => {
                own.delta == self.is_delta()
                    && suits(own.keys)
                    && self.keys() > 0
                    && (own.takes_any_strides() || self.by_elements == [false; 4])
            }
        }
    }

    /// The fastest kernel, if each group of sequences is cut as `estimate` says.
    fn choose(
        &self,
        target: &Target,
        options: &Options,
        estimate: impl Fn(&Model, &[u32]) -> Estimate,
    ) -> Result<Choice> {
        let of_groups = |model: &Model| {
            let mut time = 0.0;
            let each = self.groups().map(|offsets| estimate(model, offsets));
            let tokens: SmallVec<_> = each.inspect(|own| time += own.0).map(|own| own.1).collect();
            (time, tokens)
        };
        // The last kernel to beat the others is mostly the one that is chosen.
        let (leader, tokens) = (RefCell::new(None), lengths(&self.offsets).sum());
        let candidate = |_: &Kernel, variant, to_beat| {
            let model = self.can_use(variant).then(|| Model::new(self, target.limits, variant));
            let (time, tokens) = of_groups(&model.filter(|own| own.least(tokens) < to_beat)?);
            if time < to_beat {
                leader.replace(Some((variant, tokens)));
            }
            Some(offer(time))
        };
        let (geometry, variant) = target.choose(options, Group::Causal(self.dtype), candidate)?;
        let segment_tokens = match leader.into_inner() {
            Some((own, tokens)) if own == variant => tokens,
            _ => of_groups(&Model::new(self, target.limits, variant)).1,
        };
        Ok(Choice { geometry, variant, segment_tokens })
    }
}

/// The items depend on the launch, and are counted later.
fn offer(cost: f32) -> Candidate {
    Candidate { cost, items: 1, elements_per_thread: 1 }
}

//! Split-K. Where the last round of tiles would leave most of the card idle, each of its tiles is cut
//! along k into pieces, which leave their sums in the workspace. A second launch adds them up.
//!
//! A small output with a long K is the case in which that round is the only one.

use super::cost::{Estimator, rounded_up};
use super::product::Product;
use super::speeds::REDUCE;
use crate::kernels::abi::{self, Divisor, MatmulParams, ReduceParams, SmallDivisor};
use crate::kernels::matmul::{MatmulVariant, Reduce};
use crate::kernels::{CHUNK_BYTES, Group, Kernel};
use crate::plan::choose::Candidate;
use crate::plan::launch::Geometry;
use crate::plan::operand::pointer;
use crate::plan::workspace::Request;
use crate::plan::{Launch, Limits, Options, Target};
use crate::types::error::{Error, Result};

pub(super) const PURPOSE: &str = "split K";
/// A split must be estimated to take at most this share of the time without it, so that a tie costs
/// no memory.
pub(super) const CLEAR_WIN: f32 = 0.95;
/// The most pieces that a kernel's name can force. No card has use for more.
const MOST_FORCED: u64 = 4096;

/// How many tiles are split, and into how many pieces each.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub all_tiles: u64,
    pub tiles: u64,
    pub pieces: u64,
}

/// A first launch that has been chosen.
#[derive(Clone)]
pub(super) struct Split {
    geometry: Geometry,
    variant: MatmulVariant,
    cut: Cut,
    /// The rows and columns of a piece's sums.
    tile: [u64; 2],
}

impl Cut {
    pub(super) fn items(&self) -> u64 {
        self.all_tiles + self.tiles * (self.pieces - 1)
    }
}

impl Split {
    /// A forced kernel's name may end in `/` and a number of pieces. Gives the options without it.
    pub(super) fn forced_by(options: &Options) -> Result<Option<(Options, u64)>> {
        let Some(whole) = &options.kernel else { return Ok(None) };
        let Some((name, pieces)) = whole.split_once('/') else { return Ok(None) };
        let Ok(pieces @ 2..=MOST_FORCED) = pieces.parse() else {
            let rule = format!("after / comes a number of pieces of K, from 2 to {MOST_FORCED}");
            return Err(Error::argument("the kernel", whole, rule));
        };
        Ok(Some((Options { kernel: Some(name.to_owned()), ..options.clone() }, pieces)))
    }

    /// Of both launches.
    pub(super) fn cost(&self) -> f32 {
        self.geometry.cost
    }

    pub(super) fn bytes(&self, product: &Product) -> u64 {
        self.cut.tiles * self.cut.pieces * self.tile[0] * self.tile[1] * product.sum_size()
    }
}

impl Product {
    /// The bytes of an accumulator.
    pub(super) fn sum_size(&self) -> u64 {
        self.input_size.max(4)
    }

    /// A quick test, which most calls fail: whether there are four k-tiles to share out, and more
    /// time to save than a second launch takes.
    pub(super) fn may_split(&self, estimate: f32) -> bool {
        self.k * self.input_size >= 256 && estimate > REDUCE.least_worthwhile
    }

    /// A second quick test: whether a launch has a largest tile's worth of C for each unit, and leaves
    /// too few of them idle in its last round for a split to be a clear win.
    pub(super) fn fills_its_rounds(&self, whole: &Geometry, limits: &Limits) -> bool {
        let rounds = whole.items as f32 * whole.kernel.cluster as f32 / limits.units as f32;
        let elements = whole.items as f32 * whole.elements as f32 * whole.threads as f32;
        elements >= 256.0 * 256.0 * limits.units as f32
            && self.c.rows.min(self.c.columns) >= 256
            && rounds >= CLEAR_WIN * rounded_up(rounds)
    }

    /// `estimate` is that of a single launch, if it has been made. The split must also beat `rival`.
    pub(super) fn best_split(
        &self,
        target: &Target,
        options: &Options,
        estimate: Option<f32>,
        rival: f32,
    ) -> Option<Split> {
        if !self.may_split(estimate.unwrap_or(f32::INFINITY).min(rival)) {
            return None;
        }
        let estimator = Estimator::new(self, target);
        let estimated = || Some(self.choose(&estimator, target, &Options::default()).ok()?.0.cost);
        self.split_beating(estimate.or_else(estimated)?.min(rival), &estimator, target, options)
    }

    pub(super) fn split_beating(
        &self,
        whole: f32,
        estimator: &Estimator,
        target: &Target,
        options: &Options,
    ) -> Option<Split> {
        if !self.may_split(whole) {
            return None;
        }
        // A limit on threads that rules out the second launch rules out the split.
        let reduces =
            |_: &Kernel, Reduce, _| Some(Candidate { cost: 0.0, items: 1, elements_per_thread: 1 });
        let (geometry, variant) = target.choose_if_any(
            options,
            Group::Matmul(self.dtype),
            |kernel, variant, to_beat| {
                let to_beat = to_beat.min(CLEAR_WIN * whole);
                let (candidate, _) = estimator.split_candidate(kernel, variant, None, to_beat)?;
                (candidate.cost < to_beat).then_some(candidate)
            },
        )?;
        target.choose_if_any(options, Group::Reduce(self.dtype), reduces)?;
        self.split_of(geometry, variant, None, estimator)
    }

    fn split_of(
        &self,
        geometry: Geometry,
        variant: MatmulVariant,
        pieces: Option<u64>,
        estimator: &Estimator,
    ) -> Option<Split> {
        let (_, cut) =
            estimator.split_candidate(geometry.kernel, variant, pieces, f32::INFINITY)?;
        let tile = variant.tile().map(|tile| [tile.rows.into(), tile.columns.into()])?;
        Some(Split { geometry, variant, cut, tile })
    }

    /// With no workspace it is the forced kernel's single launch.
    pub(super) fn plan_forced_split(
        &self,
        pieces: u64,
        target: &Target,
        options: &Options,
    ) -> Result<Launch> {
        if let Some(launch) = self.plan_thin_split(pieces, target, options) {
            return launch;
        }
        let (mut launch, estimator) = (self.plan(target, options)?, Estimator::new(self, target));
        let chosen =
            target.choose_if_any(options, Group::Matmul(self.dtype), |kernel, variant, _| {
                Some(estimator.split_candidate(kernel, variant, Some(pieces), f32::INFINITY)?.0)
            });
        let split =
            chosen.and_then(|(own, variant)| self.split_of(own, variant, Some(pieces), &estimator));
        let Some(split) = split else {
            let rule = "only a thin kernel, or a tiled one that is not in clusters, can split K";
            return Err(Error::argument("the kernel", launch.plan.kernel(), rule));
        };
        let mut request = Request::new(split.bytes(self), PURPOSE);
        if let Some(workspace) = options.workspace {
            let steps = self.plan_split(split, request.grant(workspace)?, target, options)?;
            launch = Launch::sequence(steps.into(), 0);
        }
        launch.plan.workspace = Some(request);
        Ok(launch)
    }

    /// `partials` is an address in the workspace.
    pub(super) fn plan_split(
        &self,
        split: Split,
        partials: u64,
        target: &Target,
        options: &Options,
    ) -> Result<[Launch; 2]> {
        let Split { geometry, variant, cut, tile } = split;
        let (mut params, work) = self.params(&geometry, variant, target.limits);
        params.split = abi::Split {
            partials: pointer(partials),
            all_tiles: cut.all_tiles as u32,
            whole_tiles: (cut.all_tiles - cut.tiles) as u32,
            tiles: SmallDivisor::new(cut.tiles),
            pieces: SmallDivisor::new(cut.pieces),
        };
        let mut first = Launch::new(geometry, variant, params);
        first.plan.work = Some(work);
        Ok([first, self.plan_reduce(params, tile, target, options)?])
    }

    /// `product` is the first launch's parameters.
    pub(super) fn plan_reduce(
        &self,
        product: MatmulParams,
        [rows, columns]: [u64; 2],
        target: &Target,
        options: &Options,
    ) -> Result<Launch> {
        let width = u64::from(CHUNK_BYTES) / self.sum_size();
        let (down, across) = (rows.min(self.c.rows), columns.min(self.c.columns).div_ceil(width));
        let [tiles, pieces] =
            [product.split.tiles, product.split.pieces].map(|count| u64::from(count.value));
        let log2_up = |count: u64| count.next_power_of_two().ilog2();
        let patch = |kernel: &Kernel| {
            // Threads share a chunk until each has only the eight loads that it makes at once and one
            // element to finish, or until there are enough of them to fill the card.
            let wanted = u64::from(target.limits.units) * 1024;
            let sharing = pieces.div_ceil(8).max(width).min(wanted.div_ceil(tiles * down * across));
            let chunks_log2 = kernel.threads.ilog2().saturating_sub(log2_up(sharing));
            // A wave then takes 64 bytes of each of several rows, which serves a mirror as well.
            let down_log2 = log2_up(down).min(chunks_log2.saturating_sub(log2_up(across).min(2)));
            let across_log2 = (chunks_log2 - down_log2).min(log2_up(across));
            let patches_across = across.div_ceil(1 << across_log2);
            (
                [down_log2, across_log2],
                patches_across,
                down.div_ceil(1 << down_log2) * patches_across,
            )
        };
        let options = Options { max_threads: options.max_threads, ..Options::default() };
        let (geometry, variant) =
            target.choose(&options, Group::Reduce(self.dtype), |kernel, Reduce, _| {
                Some(Candidate {
                    cost: 0.0,
                    items: tiles * patch(kernel).2,
                    elements_per_thread: width as u32,
                })
            })?;
        let ([down_log2, across_log2], patches_across, patches) = patch(geometry.kernel);
        let params = ReduceParams {
            product,
            fold: geometry.fold_params(),
            patches: Divisor::new(patches),
            patches_across: Divisor::new(patches_across),
            tile_rows: rows as i32,
            tile_columns: columns as i32,
            across_log2,
            down_log2,
        };
        Ok(Launch::new(geometry, variant, params))
    }
}

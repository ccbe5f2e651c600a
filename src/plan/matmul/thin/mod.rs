//! Plans the kernels of hip/matmul/thin, and sets them against the tiled ones.

mod cost;
mod lanes;
mod params;
mod search;
mod shape;

use cost::{Card, START};
use lanes::Lanes;
use search::{Priced, Search};
use shape::Shape;

use super::product::Product;
use super::split::{CLEAR_WIN, PURPOSE};
use crate::kernels::matmul::{MatmulVariant, Thin};
use crate::kernels::{Group, Kernel, Variant};
use crate::plan::launch::Geometry;
use crate::plan::workspace::Request;
use crate::plan::{Launch, Limits, Options, Target};
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};
use crate::types::family::Family;

/// On an H200 the other kernels took this many times as long over the same bytes.
const SLOWER: f32 = 1.15;

/// No tiled kernel's estimate is less.
pub(super) const TILED_START: f32 = 6.0;

/// One way for one kernel to do a product.
#[derive(Clone, Copy)]
struct Offer {
    thin: Thin,
    shape: Shape,
    lanes: Lanes,
    /// Of K, each `piece_k` long. Several need a workspace and a second launch.
    pieces: u32,
    piece_k: u32,
}

/// An offer whose launch is legal.
#[derive(Clone)]
pub(super) struct Choice {
    pub geometry: Geometry,
    offer: Offer,
}

/// The best that the thin kernels can do, which the others have to beat.
pub(super) struct Rival {
    pub whole: Choice,
    /// Only if it is the quicker.
    split: Option<Choice>,
    /// The time for the product's bytes, unless the others' estimates are tuned to include it.
    memory: Option<f32>,
}

/// The time whose soft maximum with `other` is `total`, or zero.
fn beside(total: f32, other: f32) -> f32 {
    let [total, other] = [total.max(0.0), other].map(|time| f64::from(time).powi(4));
    (total - other).max(0.0).sqrt().sqrt() as f32
}

impl Rival {
    /// With a workspace.
    pub(super) fn time(&self) -> f32 {
        self.split.as_ref().unwrap_or(&self.whole).geometry.cost
    }

    /// The estimate below which a tiled kernel takes less than `time`. Those estimates know only the
    /// caches, and the true time is their soft maximum with the memory's.
    pub(super) fn as_tiled(&self, time: f32) -> f32 {
        self.memory.map_or(time, |memory| TILED_START + beside(time - TILED_START, SLOWER * memory))
    }

    /// Whether `time` is too short for any tiled kernel. Planning is much quicker when it is.
    pub(super) fn beats_any_tiled(&self, time: f32) -> bool {
        self.memory.is_some() && self.as_tiled(time) <= TILED_START
    }

    /// The estimate that a single launch of each other kernel must be under, if it can be.
    pub(super) fn limits(&self) -> impl Fn(MatmulVariant) -> Option<f32> {
        let time = self.whole.geometry.cost;
        let direct =
            self.memory.map_or(time, |memory| START + beside(time - START, SLOWER * memory));
        let direct = (self.memory.is_none() || direct > START).then_some(direct);
        let tiled = (!self.beats_any_tiled(time)).then(|| self.as_tiled(time));
        move |variant| if variant == MatmulVariant::Direct { direct } else { tiled }
    }

    /// Whether its single launch is as quick as memory lets the others be.
    pub(super) fn is_unbeatable(&self) -> bool {
        self.memory.is_some_and(|memory| self.whole.geometry.cost - START <= SLOWER * memory)
    }

    /// Its split of K over blocks, if that beats `single`, the best launch that needs no workspace.
    pub(super) fn split_beating(self, single: &Geometry) -> Option<Choice> {
        let wins =
            single.kernel == self.whole.geometry.kernel || single.cost > self.as_tiled(self.time());
        self.split.filter(|_| wins)
    }
}

impl Choice {
    /// With K whole.
    pub(super) fn launch(&self, product: &Product, target: &Target) -> Launch {
        self.offer.launch(product, self.geometry.clone(), target.limits)
    }

    /// For the sums of its pieces.
    pub(super) fn request(&self, product: &Product) -> Request {
        Request::new(self.offer.workspace_bytes(product), PURPOSE)
    }

    pub(super) fn split_launches(
        &self,
        product: &Product,
        partials: u64,
        target: &Target,
        options: &Options,
    ) -> Result<[Launch; 2]> {
        self.offer.split_launches(product, self.geometry.clone(), partials, target, options)
    }
}

impl Search<'_> {
    /// The kernel whose `offer` is the cheapest of those that fit, with that offer.
    fn cheapest(
        &self,
        group: Group,
        options: &Options,
        offer: impl Fn(&Kernel, Thin) -> Option<Priced>,
    ) -> Option<(&'static Kernel, Priced)> {
        let forced = options.kernel.is_some();
        let mut best = None::<(&'static Kernel, Priced)>;
        for &kernel in self.target.allowed(options, group) {
            if let Some(thin) = Thin::of(kernel.body)
                && self.takes(&thin)
                && (forced || self.contends(&thin))
                && let Some(own) = offer(kernel, thin)
                && best.as_ref().is_none_or(|(_, best)| own.cost < best.cost)
                && (forced || self.target.can_launch(options, kernel))
            {
                best = Some((kernel, own));
            }
        }
        best
    }

    fn choice(
        &self,
        options: &Options,
        (kernel, priced): (&'static Kernel, Priced),
    ) -> Result<Choice> {
        let geometry = self.target.place(options, kernel, priced.candidate())?;
        Ok(Choice { geometry, offer: priced.offer })
    }
}

impl Product {
    fn search<'a>(&self, target: &'a Target<'a>) -> Option<Search<'a>> {
        self.is_thin().then(|| Search {
            shape: Shape::of(self, target.limits).turned(),
            card: Card::of(target.limits, self.dtype),
            target,
        })
    }

    /// Past 8 rows several waves load the same part of B, and TMA then streams a long K faster if its
    /// tiles fill the card: on an H200, 16 x 8192 x 8192 in 48 us against 58.
    fn streams_by_tma(&self, limits: &Limits) -> bool {
        let (short, long) = (self.c.rows.min(self.c.columns), self.c.rows.max(self.c.columns));
        limits.family == Family::Hopper
            && self.input_size == 2
            && self.dtype.sum_type() == DType::F32
            && short > 8
            && self.k >= 1024
            && long / 64 * self.matrices >= u64::from(limits.units) * 3 / 4
            && self.hopper_realigns() == Some(false)
    }

    /// `None` if no thin kernel suits the product, or another kernel is forced.
    #[inline]
    pub(super) fn rival(
        &self,
        target: &Target,
        options: &Options,
        may_split: bool,
    ) -> Result<Option<Rival>> {
        if options.kernel.is_none() && target.tuning.is_none() && self.streams_by_tma(target.limits)
        {
            return Ok(None);
        }
        let Some(search) = self.search(target) else { return Ok(None) };
        let group = Group::Thin(self.dtype);
        // A tuning's factors can make any kernel the best, so each gets its closest estimate.
        let is_tuned = target.tuning.is_some();
        let offer = |kernel: &Kernel, thin| {
            let first = search.whole(kernel, thin)?;
            Some(if is_tuned { search.refined(kernel, first) } else { first })
        };
        let Some((kernel, best)) = search.cheapest(group, options, offer) else { return Ok(None) };
        let best = if is_tuned { best } else { search.refined(kernel, best) };
        let whole = search.choice(options, (kernel, best))?;
        let time = whole.geometry.cost;
        let split = (may_split && options.kernel.is_none() && search.may_split(time))
            .then(|| {
                search.cheapest(group, options, |kernel, thin| search.split(kernel, thin, None))
            })
            .flatten()
            .filter(|(_, split)| split.cost < CLEAR_WIN * time);
        Ok(Some(Rival {
            whole,
            split: split.map(|split| search.choice(options, split)).transpose()?,
            memory: (!is_tuned).then(|| search.card.memory(&search.shape)),
        }))
    }

    /// `None` unless the forced kernel is a thin one that can do it. Each piece has whole k-tiles, so
    /// there may be fewer than were asked for.
    pub(super) fn plan_thin_split(
        &self,
        pieces: u64,
        target: &Target,
        options: &Options,
    ) -> Option<Result<Launch>> {
        let search = self.search(target)?;
        let offer = |kernel: &Kernel, thin| search.split(kernel, thin, Some(pieces as u32));
        let split = search.cheapest(Group::Thin(self.dtype), options, offer)?;
        let plan = || {
            let choice = search.choice(options, split)?;
            let (mut launch, mut request) = (self.plan(target, options)?, choice.request(self));
            if let Some(workspace) = options.workspace {
                let steps = choice.split_launches(self, request.grant(workspace)?, target, options);
                launch = Launch::sequence(steps?.into(), 0);
            }
            launch.plan.workspace = Some(request);
            Ok(launch)
        };
        Some(plan())
    }

    /// The thin kernels that can do it.
    pub(super) fn thin_candidates(&self, target: &Target) -> Vec<&'static str> {
        let Some(search) = self.search(target) else { return Vec::new() };
        target.candidates(Group::Thin(self.dtype), |kernel, thin| {
            Some(search.whole(kernel, thin).filter(|_| search.takes(&thin))?.candidate())
        })
    }

    /// Adds those to the refusal of a forced kernel, which lists the ones that would do.
    pub(super) fn naming_thin_kernels(&self, mut error: Error, target: &Target) -> Error {
        if let Error::Argument { name: "the kernel", rule, .. } = &mut error {
            self.thin_candidates(target).iter().for_each(|name| rule.extend([", ", name]));
        }
        error
    }

    /// The terms of each one's estimate, in the arrangement that it would have if it were forced.
    #[cfg(feature = "tuning")]
    pub(super) fn thin_estimates(
        &self,
        target: &Target,
    ) -> Vec<(&'static str, crate::plan::Terms)> {
        let (Some(search), able) = (self.search(target), self.thin_candidates(target)) else {
            return Vec::new();
        };
        let kernels = Group::Thin(self.dtype).kernels(target.limits.family).iter();
        let estimate = |&kernel: &&'static Kernel| {
            let best = search.refined(kernel, search.whole(kernel, Thin::of(kernel.body)?)?);
            Some((kernel.name.as_str(), best.offer.terms(&search.card)))
        };
        kernels.filter(|kernel| able.contains(&kernel.name.as_str())).filter_map(estimate).collect()
    }
}

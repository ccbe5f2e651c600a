//! Searches for the best way to do a product, and then makes its launches.
//!
//! The two steps are apart because the search takes most of the time, and its outcome holds no
//! address. So a device can [remember](super::memory) it for the next product like this one.

use super::cost::Estimator;
use super::product::Product;
use super::split::{self, Split};
use super::thin::{self, Rival};
use crate::kernels::matmul::MatmulVariant;
use crate::kernels::{Group, Kernel};
use crate::plan::launch::Geometry;
use crate::plan::workspace::Request;
use crate::plan::{Launch, Operand, Options, Target};
use crate::types::error::Result;

pub(super) struct Decision {
    single: Single,
    /// What is better, if there is a workspace.
    lent: Option<Lent>,
}

/// One launch.
enum Single {
    Thin(thin::Choice),
    Other(Geometry, MatmulVariant),
}

enum Lent {
    ThinSplit(thin::Choice),
    Split(Split),
    /// The operands to pack, and how the product then reads them.
    Packed([bool; 2], Single),
    PackedSplit([bool; 2], Split),
}

impl Product {
    /// In one launch.
    pub(in crate::plan) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        Ok(self.launch(&self.single(target, options)?, target))
    }

    /// Plans with packing, split-K or both, if they win and there is a workspace. `inputs` are the
    /// caller's A and B.
    pub(super) fn plan_with_workspace(
        &self,
        mut inputs: [&Operand; 2],
        target: &Target,
        options: &Options,
    ) -> Result<Launch> {
        if self.swapped {
            inputs.swap(0, 1);
        }
        let decide = || self.decide(inputs, target, options);
        let follow = |decision: &Decision| self.follow(decision, inputs, target, options);
        match target.memory.filter(|_| options.kernel.is_none() && options.max_threads.is_none()) {
            Some(memory) => follow(&*memory.recall(self, target, decide)?),
            None => follow(&decide()?),
        }
    }

    fn decide(
        &self,
        inputs: [&Operand; 2],
        target: &Target,
        options: &Options,
    ) -> Result<Decision> {
        let rival = self.rival(target, options, true)?;
        let single = self.single_beside(rival.as_ref(), target, options)?;
        // A forced kernel is one that takes the operands as they are.
        if options.kernel.is_some() {
            return Ok(Decision { single, lent: None });
        }
        let geometry = match &single {
            Single::Thin(choice) => &choice.geometry,
            Single::Other(geometry, _) => geometry,
        };
        // A lower `max_threads` must not change the choice, or the bits would depend on the fold.
        let known = options.max_threads.is_none().then_some(geometry);
        let estimate = known.map(|known| known.cost);
        let lent = match self.best_packing(inputs, target, estimate, rival.as_ref()) {
            Some(packing) => {
                Some(match packing.product.best_split(target, options, None, f32::INFINITY) {
                    Some(split) => Lent::PackedSplit(packing.packed, split),
                    None => Lent::Packed(packing.packed, packing.product.single(target, options)?),
                })
            }
            None => {
                let to_beat = rival.as_ref().map_or(f32::INFINITY, |own| own.as_tiled(own.time()));
                let may_gain = !known.is_some_and(|own| self.fills_its_rounds(own, target.limits));
                let split = may_gain.then(|| self.best_split(target, options, estimate, to_beat));
                let thin = || rival?.split_beating(geometry).map(Lent::ThinSplit);
                split.flatten().map(Lent::Split).or_else(thin)
            }
        };
        Ok(Decision { single, lent })
    }

    fn single(&self, target: &Target, options: &Options) -> Result<Single> {
        self.single_beside(self.rival(target, options, false)?.as_ref(), target, options)
    }

    /// The rival's launch, unless another kernel beats it.
    #[inline]
    fn single_beside(
        &self,
        rival: Option<&Rival>,
        target: &Target,
        options: &Options,
    ) -> Result<Single> {
        if let Some(rival) = rival.filter(|rival| rival.is_unbeatable()) {
            return Ok(Single::Thin(rival.whole.clone()));
        }
        let estimator = Estimator::new(self, target);
        let Some(rival) = rival else {
            let chosen = self.choose(&estimator, target, options);
            let (geometry, variant) =
                chosen.map_err(|error| self.naming_thin_kernels(error, target))?;
            return Ok(Single::Other(geometry, variant));
        };
        let limit = rival.limits();
        let candidate = |kernel: &Kernel, variant, to_beat: f32| {
            let to_beat = to_beat.min(limit(variant)?);
            let own = estimator
                .contends(kernel)
                .then(|| estimator.candidate(kernel, variant, to_beat))?;
            own.filter(|own| own.cost < to_beat)
        };
        Ok(match target.choose_if_any(options, Group::Matmul(self.dtype), candidate) {
            Some((geometry, variant)) => Single::Other(geometry, variant),
            None => Single::Thin(rival.whole.clone()),
        })
    }

    /// Among the kernels that are not thin.
    #[inline]
    pub(super) fn choose(
        &self,
        estimator: &Estimator,
        target: &Target,
        options: &Options,
    ) -> Result<(Geometry, MatmulVariant)> {
        let candidate = |kernel: &Kernel, variant, to_beat| {
            let considered = options.kernel.is_some() || estimator.contends(kernel);
            considered.then(|| estimator.candidate(kernel, variant, to_beat))?
        };
        target.choose(options, Group::Matmul(self.dtype), candidate)
    }

    #[inline]
    fn launch(&self, single: &Single, target: &Target) -> Launch {
        match single {
            Single::Thin(choice) => choice.launch(self, target),
            Single::Other(geometry, variant) => {
                let (params, work) = self.params(geometry, *variant, target.limits);
                let mut launch = Launch::new(geometry.clone(), *variant, params);
                launch.plan.work = Some(work);
                launch
            }
        }
    }

    fn follow(
        &self,
        Decision { single, lent }: &Decision,
        inputs: [&Operand; 2],
        target: &Target,
        options: &Options,
    ) -> Result<Launch> {
        let Some(lent) = lent else { return Ok(self.launch(single, target)) };
        let pack = |&packed| self.packing(packed, target.limits).expect("the search laid it out");
        let (packing, mut request) = match lent {
            Lent::ThinSplit(choice) => (None, choice.request(self)),
            Lent::Split(split) => (None, Request::new(split.bytes(self), split::PURPOSE)),
            Lent::Packed(packed, _) => {
                let packing = pack(packed);
                let request = Request::new(packing.bytes, packing.purpose());
                (Some(packing), request)
            }
            Lent::PackedSplit(packed, split) => {
                let packing = pack(packed);
                let request = Request::new(packing.bytes + split.bytes(self), "pack, and split K");
                (Some(packing), request)
            }
        };
        let mut launch = match options.workspace {
            None => self.launch(single, target),
            Some(workspace) => {
                let address = request.grant(workspace)?;
                let packing = packing.map(|packing| packing.moved_to(address));
                let (product, mut steps, partials) = match &packing {
                    Some(own) => {
                        let copies = self.plan_copies(own, inputs, target, options)?;
                        (&own.product, copies, address + own.bytes)
                    }
                    None => (self, Vec::new(), address),
                };
                let shown = steps.len();
                match lent {
                    Lent::Packed(_, single) => steps.push(product.launch(single, target)),
                    Lent::ThinSplit(choice) => {
                        steps.extend(choice.split_launches(product, partials, target, options)?);
                    }
                    Lent::Split(split) | Lent::PackedSplit(_, split) => {
                        steps.extend(product.plan_split(
                            split.clone(),
                            partials,
                            target,
                            options,
                        )?);
                    }
                }
                Launch::sequence(steps, shown)
            }
        };
        launch.plan.workspace = Some(request);
        Ok(launch)
    }
}

//! Picks the cheapest kernel that fits, and folds its launch. Every operation plans through here.

use std::borrow::Cow;
use std::sync::Arc;

use super::fold::least_fold;
use super::launch::Geometry;
use super::matmul::Decisions;
use super::occupancy::estimate;
use super::validate::{require_legal, validate};
use super::{KernelLimits, Limits, Terms, Violation, Workspace};
use crate::kernels::{Group, Kernel, Variant};
use crate::types::error::{Error, Result};

/// What a caller may set on any operation.
#[derive(Clone, Default)]
pub(crate) struct Options {
    pub max_threads: Option<u64>,
    pub kernel: Option<String>,
    pub workspace: Option<Workspace>,
}

impl Options {
    /// For the launches of a sequence other than those whose kernel is forced.
    pub(super) fn unforced(&self) -> Self {
        Self { kernel: None, ..*self }
    }
}

/// What to plan for.
pub(crate) struct Target<'a> {
    pub limits: &'a Limits,
    /// What the runtime reports of each kernel in the table, if there is a device.
    pub loaded: Option<&'a [Option<KernelLimits>]>,
    /// The factors that correct the estimate of each kernel in the table, if the device is tuned.
    pub tuning: Option<Arc<[Terms]>>,
    /// What the device has decided for earlier products.
    pub memory: Option<&'a Decisions>,
}

/// How a kernel would do a problem.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    /// Comparable only within one problem.
    pub cost: f32,
    /// One for each thread, or for each block or cluster of a kernel with shared memory.
    pub items: u64,
    pub elements_per_thread: u32,
}

impl<'a> Target<'a> {
    /// For a device that need not be present.
    pub(crate) fn of(limits: &'a Limits) -> Self {
        Self { limits, loaded: None, tuning: None, memory: None }
    }

    pub(super) fn factors(&self, kernel: &Kernel) -> &Terms {
        self.tuning.as_ref().map_or(&const { Terms::all(1.0) }, |tuning| &tuning[kernel.index])
    }

    fn needs(&self, kernel: &Kernel) -> Option<KernelLimits> {
        match self.loaded {
            Some(loaded) => loaded[kernel.index],
            // The compiler keeps the registers within the launch bound.
            None => {
                Some(KernelLimits::new().max_threads(kernel.threads).shared(kernel.shared_bytes))
            }
        }
    }

    fn lowered(&self, options: &Options) -> Result<Cow<'_, Limits>> {
        self.limits.check()?;
        match options.max_threads {
            Some(0) => Err(Error::argument("max_threads", 0, "it must be at least 1")),
            Some(most) if most < self.limits.max_threads_per_launch.into() => {
                Ok(Cow::Owned(Limits {
                    max_threads_per_launch: most as u32,
                    ..self.limits.clone()
                }))
            }
            _ => Ok(Cow::Borrowed(self.limits)),
        }
    }

    pub(crate) fn fits(&self, kernel: &Kernel, needs: &KernelLimits) -> bool {
        block(self.limits, kernel, needs).is_some()
    }

    /// The kernels that can do a problem and can be launched.
    pub(super) fn candidates<V: Variant>(
        &self,
        group: Group,
        candidate: impl Fn(&Kernel, V) -> Option<Candidate>,
    ) -> Vec<&'static str> {
        let candidate = |kernel: &Kernel| candidate(kernel, V::of(kernel.body)?);
        let fits = |kernel| self.needs(kernel).is_some_and(|needs| self.fits(kernel, &needs));
        let able = group
            .kernels(self.limits.family)
            .iter()
            .copied()
            .filter(|k| fits(k) && candidate(k).is_some());
        able.map(|kernel| kernel.name.as_str()).collect()
    }

    /// As [`choose`](Self::choose), for a way of working that may well have no kernel to offer. It
    /// spends no time on saying why.
    pub(super) fn choose_if_any<V: Variant>(
        &self,
        options: &Options,
        group: Group,
        candidate: impl Fn(&Kernel, V, f32) -> Option<Candidate>,
    ) -> Option<(Geometry, V)> {
        let limits = self.lowered(options).ok()?;
        let (kernel, variant, needs, offer) =
            self.cheapest(options, group, Some(&limits), &candidate)?;
        Some((fold(&limits, kernel, &needs, block(&limits, kernel, &needs)?, offer).ok()?, variant))
    }

    /// A group's kernels, or the one of them that is forced.
    #[inline]
    pub(super) fn allowed(&self, options: &Options, group: Group) -> &'static [&'static Kernel] {
        let all = group.kernels(self.limits.family);
        let Some(name) = &options.kernel else { return all };
        all.iter().find(|kernel| kernel.name == *name).map_or(&[], std::slice::from_ref)
    }

    /// Whether a kernel is loaded, and a block of it fits. With [`place`](Self::place) it serves a
    /// planner that does its own choosing.
    pub(super) fn can_launch(&self, options: &Options, kernel: &Kernel) -> bool {
        let fits = |needs| block(self.limits, kernel, &needs).is_some();
        options.max_threads.is_none_or(|most| most >= kernel.threads.into())
            && self.needs(kernel).is_some_and(fits)
    }

    /// Folds the launch of a kernel with shared memory.
    pub(super) fn place(
        &self,
        options: &Options,
        kernel: &'static Kernel,
        offer: Candidate,
    ) -> Result<Geometry> {
        let limits = self.lowered(options)?;
        let Some(needs) = self.needs(kernel) else {
            return Err(Error::argument(
                "the kernel",
                &kernel.name,
                "the device has not loaded it",
            ));
        };
        require_legal(&limits, &needs, [1; 3], [kernel.threads.into(), 1, 1])?;
        fold(&limits, kernel, &needs, kernel.threads, offer)
    }

    /// Among those that fit `limits`, if there are any.
    #[inline]
    fn cheapest<V: Variant>(
        &self,
        options: &Options,
        group: Group,
        limits: Option<&Limits>,
        candidate: &impl Fn(&Kernel, V, f32) -> Option<Candidate>,
    ) -> Option<(&'static Kernel, V, KernelLimits, Candidate)> {
        let mut best = None::<(&'static Kernel, V, Candidate)>;
        for &kernel in self.allowed(options, group) {
            let usable = |needs| limits.is_none_or(|own| block(own, kernel, &needs).is_some());
            let to_beat = best.map_or(f32::INFINITY, |(.., best)| best.cost);
            if let Some(variant) = V::of(kernel.body)
                && let Some(offer) = candidate(kernel, variant, to_beat)
                && (offer.cost < to_beat || best.is_none())
                && self.needs(kernel).is_some_and(usable)
            {
                best = Some((kernel, variant, offer));
            }
        }
        let (kernel, variant, offer) = best?;
        Some((kernel, variant, self.needs(kernel)?, offer))
    }

    /// `candidate` is also given the cost to beat, and need not answer for a kernel that cannot.
    pub(super) fn choose<V: Variant>(
        &self,
        options: &Options,
        group: Group,
        candidate: impl Fn(&Kernel, V, f32) -> Option<Candidate>,
    ) -> Result<(Geometry, V)> {
        let limits = self.lowered(options)?;
        let cheapest =
            |must_fit: bool| self.cheapest(options, group, must_fit.then_some(&limits), &candidate);
        let Some((preferred, variant, needs, offer)) = cheapest(false) else {
            let able = self
                .candidates(group, |kernel, own| candidate(kernel, own, f32::INFINITY))
                .join(", ");
            let rule = format!("the kernels for these operands on {} are {able}", limits.target);
            return Err(Error::argument(
                "the kernel",
                options.kernel.as_deref().unwrap_or(""),
                rule,
            ));
        };
        if let Some(threads) = block(&limits, preferred, &needs) {
            return Ok((fold(&limits, preferred, &needs, threads, offer)?, variant));
        }

        let least = [preferred.cluster.into(), 1, 1];
        let violations = validate(&limits, &needs, least, [preferred.threads.into(), 1, 1]);
        let Some((kernel, variant, needs, offer)) = cheapest(true) else {
            return Err(Error::Launch { target: limits.target.clone(), violations });
        };
        let threads = block(&limits, kernel, &needs).unwrap_or(kernel.threads);
        let passed_over = violations.first().map(|&broken| (preferred, broken));
        Ok((Geometry { passed_over, ..fold(&limits, kernel, &needs, threads, offer)? }, variant))
    }
}

/// The threads of a block of this kernel, if any block fits.
fn block(limits: &Limits, kernel: &Kernel, needs: &KernelLimits) -> Option<u32> {
    if kernel.cluster > 1 && most_clusters(limits, kernel) == 0 {
        return None;
    }
    match limits.max_threads_for(needs).min(limits.max_block[0]) {
        most if most >= kernel.threads => Some(kernel.threads),
        most if most == 0 || kernel.is_cooperative() => None,
        most if most < limits.wave_size => Some(most),
        most => Some(most - most % limits.wave_size),
    }
}

fn most_clusters(limits: &Limits, kernel: &Kernel) -> u32 {
    (limits.max_threads_per_launch / kernel.threads).min(limits.max_grid[0]) / kernel.cluster
}

fn fold(
    limits: &Limits,
    kernel: &'static Kernel,
    needs: &KernelLimits,
    threads: u32,
    candidate: Candidate,
) -> Result<Geometry> {
    let broken = |blocks: u64, threads: u32| -> Option<Violation> {
        validate(limits, needs, [blocks, 1, 1], [threads.into(), 1, 1]).pop()
    };
    let (wanted, blocks, fold) = if let Some(resident) = kernel.persistent {
        // Its blocks persist: there are only as many as the device holds at once.
        let held = (limits.units / kernel.cluster).max(1).saturating_mul(resident);
        let wanted = candidate.items.min(held.into());
        let clusters = wanted.min(most_clusters(limits, kernel).into());
        let size = u64::from(kernel.cluster);
        (wanted * size, clusters * size, candidate.items.div_ceil(clusters))
    } else {
        let per_block = if kernel.is_cooperative() { 1 } else { threads };
        let wanted = candidate.items.div_ceil(per_block.into());
        let [fold, ..] = least_fold(limits, [wanted, 1, 1], threads);
        (wanted, wanted.div_ceil(fold), fold)
    };
    require_legal(limits, needs, [blocks, 1, 1], [threads.into(), 1, 1])?;
    Ok(Geometry {
        kernel,
        blocks: blocks as u32,
        threads,
        cost: candidate.cost,
        items: candidate.items,
        fold,
        elements: candidate.elements_per_thread,
        occupancy: estimate(limits, needs, threads),
        passed_over: None,
        block_capped: if threads < kernel.threads { broken(1, kernel.threads) } else { None },
        folded: if blocks < wanted { broken(wanted, threads) } else { None },
    })
}

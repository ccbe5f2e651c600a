//! Leaves C's dead part to a mask of its own, where the product would be slow to write it.
//!
//! A product that fills for itself visits every tile. That is best where storing is most of the
//! work. But with a long K a dead tile takes next to no time beside a live one, and tiles are dealt
//! to persistent blocks, or to AMD's dies, by their numbers. Some then get far more live ones.
//!
//! A product that mirrors for itself stores 16 bytes of a column's image at once. Where C's rows do
//! not allow that, each element takes a sector of its own, and the mask's transpose is quicker.

use super::Problem;
use super::packing::{LAUNCH, memory_rate};
use super::product::Product;
use crate::plan::{Launch, Options, Target, mask};
use crate::types::error::Result;
use crate::types::triangle::Rest;

/// To fill first, the product must take this many times as long as the mask. It is assumed, from the
/// fifth of its time that a product of bf16 8192 x 8192 x 8192 lost to uneven shares on an H200.
const WORTHWHILE: f32 = 5.0;

/// The elements of C for each unit, for each byte of an element squared, from which a mask mirrors
/// sooner. An H100 broke even at a side of about 1000 in bf16, and of 2000 in f32.
const LEAST_MIRRORED: u64 = 2048;

/// A mask is slow on matrices with a shorter side, and a product has few dead tiles in them.
const LEAST_SIDE: u64 = 256;

impl Problem<'_> {
    /// `None` if the product should write all of C itself.
    #[inline]
    pub(super) fn plan_rest_apart(
        &self,
        product: &Product,
        target: &Target,
        options: &Options,
    ) -> Result<Option<Launch>> {
        let is_apart = options.kernel.is_none()
            && product.c.rows.min(product.c.columns) >= LEAST_SIDE
            && match product.rest {
                Rest::Keep => false,
                Rest::Fill(_) => product.fills_first(target)?,
                Rest::Mirror | Rest::Hermitian => product.mirrors_afterwards(target),
            };
        if !is_apart {
            return Ok(None);
        }
        let live = product.keeping().plan_with_workspace([&self.a, &self.b], target, options)?;
        let band = if product.swapped { product.band.transposed() } else { product.band };
        let kept = match band.hi {
            _ if !product.rest.mirrors() => [band.lo, band.hi],
            0 => [i64::MIN, 0],
            _ => [0, i64::MAX],
        };
        let source = mask::Source::InPlace;
        let rest = mask::Problem { source, output: self.c, kept, unit: None, rest: product.rest };
        let rest = rest.plan(target, options)?;
        Ok(Some(if product.rest.mirrors() { live.before(rest) } else { live.after(rest) }))
    }
}

impl Product {
    fn keeping(&self) -> Self {
        Self { rest: Rest::Keep, ..self.clone() }
    }

    fn fills_first(&self, target: &Target) -> Result<bool> {
        let (rows, columns) = (self.c.rows, self.c.columns);
        if self.k < 256 || self.band.misses(rows, columns) {
            return Ok(false);
        }
        // Neither a workspace nor a limit on threads may change the choice.
        let live = self.keeping().plan(target, &Options::default())?;
        let time = live.plan.geometry.map_or(0.0, |geometry| geometry.cost);
        let dead = rows * columns - self.band.count(rows, columns) as u64;
        let bytes = (dead * self.matrices * self.output_size) as f32;
        Ok(time >= WORTHWHILE * (LAUNCH + bytes / memory_rate(target.limits)))
    }

    fn mirrors_afterwards(&self, target: &Target) -> bool {
        let least = LEAST_MIRRORED * self.output_size.pow(2) * u64::from(target.limits.units);
        self.output_size <= 4
            && !self.stores_chunks(target.limits)
            && self.c.rows * self.c.columns * self.matrices >= least
    }
}

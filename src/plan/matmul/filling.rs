//! Fills C's dead part with a mask, before a product that then visits only the live tiles.
//!
//! A product that fills for itself visits every tile. That is best where storing is most of the
//! work. But with a long K a dead tile takes next to no time beside a live one, and tiles are dealt
//! to persistent blocks, or to AMD's dies, by their numbers. Some then get far more live ones.

use super::Problem;
use super::packing::{LAUNCH, memory_rate};
use super::product::Product;
use crate::plan::{Launch, Options, Target, mask};
use crate::types::error::Result;
use crate::types::triangle::Rest;

/// The product must take this many times as long as the mask. It is assumed, from the fifth of its
/// time that a product of bf16 8192 x 8192 x 8192 lost to uneven shares on an H200.
const WORTHWHILE: f32 = 5.0;

impl Problem<'_> {
    /// `None` if the product should fill for itself.
    pub(super) fn plan_filling_first(
        &self,
        product: &Product,
        target: &Target,
        options: &Options,
    ) -> Result<Option<Launch>> {
        let (rows, columns) = (product.c.rows, product.c.columns);
        let is_candidate = matches!(product.rest, Rest::Fill(_))
            && options.kernel.is_none()
            && product.k >= 256
            && rows.min(columns) >= 256
            && !product.band.misses(rows, columns);
        if !is_candidate {
            return Ok(None);
        }
        let live = Product { rest: Rest::Keep, ..product.clone() };
        let plan = |options| live.plan_with_workspace([&self.a, &self.b], target, options);
        // Neither a workspace nor a limit on threads may change the choice.
        let time = live.plan(target, &Options::default())?.plan.geometry.map_or(0.0, |g| g.cost);
        let dead = rows * columns - product.band.count(rows, columns) as u64;
        let bytes = (dead * product.matrices * product.output_size) as f32;
        if time < WORTHWHILE * (LAUNCH + bytes / memory_rate(target.limits)) {
            return Ok(None);
        }
        let band = if product.swapped { product.band.transposed() } else { product.band };
        let fill = mask::Problem {
            source: mask::Source::InPlace,
            output: self.c,
            kept: [band.lo, band.hi],
            unit: None,
            rest: product.rest,
        };
        Ok(Some(plan(options)?.after(fill.plan(target, options)?)))
    }
}

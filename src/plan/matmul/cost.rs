//! What each kernel would cost, in the time that a unit takes for one multiply-add at its plain
//! arithmetic's peak rate.

use super::Work;
use super::product::Product;
use super::schedule::Tiling;
use crate::family::Family;
use crate::plan::Limits;
use crate::plan::choose::Bid;
use crate::variants::{Atom, Body, Kernel, Tile};

impl Product {
    pub(super) fn bid(&self, kernel: &Kernel, limits: &Limits) -> Option<Bid> {
        match kernel.body {
            Body::Direct => Some(self.direct_bid(limits)),
            Body::Staged { atom, tile, k_major }
                if k_major == self.sides.map(|s| s.is_k_major()) =>
            {
                let items = Tiling::new(self, &tile)?.visited * self.matrices;
                Some(Bid {
                    cost: self.staged_cost(&atom, &tile, items, limits),
                    items,
                    elements_per_thread: tile.rows * tile.columns / kernel.threads,
                })
            }
            Body::Hopper(own) if self.suits_hopper(&own) => {
                let tile = kernel.tile()?;
                let items = Tiling::new(self, &tile)?.visited * self.matrices;
                (items < 1 << 31).then_some(Bid {
                    cost: 1.0 / own.rows as f32 / own.columns as f32,
                    items,
                    elements_per_thread: own.rows * own.columns / (own.groups * 128),
                })
            }
            _ => None,
        }
    }

    pub(super) fn work(&self, tile: &Tile) -> Work {
        let depth = u64::from(tile.step_bytes) / self.input_size;
        Work::new(self, [tile.rows.into(), tile.columns.into(), depth])
    }

    fn direct_bid(&self, limits: &Limits) -> Bid {
        let items = self.c.rows * self.c.columns * self.matrices;
        // Each product costs two loads, and with few threads nothing hides their latency.
        let least = if limits.family == Family::Host { 1.0 } else { 2048.0 };
        let threads = (items as f32 / limits.units as f32).max(least);
        Bid { cost: threads * 12.0 * (self.k + 8) as f32, items, elements_per_thread: 1 }
    }

    fn staged_cost(&self, atom: &Atom, tile: &Tile, items: u64, limits: &Limits) -> f32 {
        let (rows, columns) = (tile.rows as f32, tile.columns as f32);
        let speedup = match (atom.matrix_cores, limits.family) {
            (false, _) => 1.0,
            (true, Family::Host) => 0.01,
            (true, _) => [16.0, 8.0, 2.0, 1.0][self.input_size.ilog2() as usize],
        };
        let per_k = rows * columns / speedup + 8.0 * self.input_size as f32 * (rows + columns);
        let start_and_store = 60_000.0 + 8.0 * rows * columns;
        let per_tile = self.work(tile).typical_depth() as f32 * per_k + start_and_store;
        items.div_ceil(limits.units.into()) as f32 * per_tile
    }
}

//! Estimates each kernel's time in microseconds, from the sizes, the alignments and the device.
//!
//! A launch is bound by its busiest unit's arithmetic, by the L2 cache, or by the latency of blocks
//! that are too few to hide it. The estimate is a soft maximum of the three.

use super::product::Product;
use super::schedule::Tiling;
use super::speeds::{HOPPER, STAGED, WGMMA_RATE, staged_rate};
use super::work::Work;
use crate::dtype::DType;
use crate::family::Family;
use crate::plan::Limits;
use crate::plan::choose::Bid;
use crate::variants::{Body, CHUNK_BYTES, Kernel, Tile};

/// What every kernel's estimate needs of a product, worked out once.
pub(super) struct Estimator<'a> {
    product: &'a Product,
    limits: &'a Limits,
    dtype: DType,
    /// The k that an element of C sums over: typically, and at most.
    depths: [f32; 2],
    /// The power of two that every line of A, B and C starts at a multiple of.
    alignments: [u32; 3],
    k_major: [bool; 2],
    /// Whether Hopper's pipeline can take it, and if so whether it must realign.
    hopper_realigns: Option<bool>,
}

impl<'a> Estimator<'a> {
    pub(super) fn new(product: &'a Product, dtype: DType, limits: &'a Limits) -> Self {
        let [a, b] = product.sides.map(|side| side.lines());
        let alignments = [(0, a), (1, b), (2, product.c)].map(|(operand, lines)| {
            1 << product
                .address_bits(operand, lines.address, lines.row_stride)
                .trailing_zeros()
                .min(7)
        });
        Self {
            product,
            limits,
            dtype,
            depths: Work::new(product, [1; 3]).depths().map(|k| k as f32),
            alignments,
            k_major: product.sides.map(|side| side.is_k_major()),
            hopper_realigns: (limits.family == Family::Hopper)
                .then(|| product.hopper_realigns())
                .flatten(),
        }
    }

    pub(super) fn bid(&self, kernel: &Kernel) -> Option<Bid> {
        let (threads, most_items) = match kernel.body {
            Body::Direct => return Some(self.direct_bid()),
            Body::Staged { k_major, .. } if k_major == self.k_major => (kernel.threads, u64::MAX),
            // It counts its tiles in 32 bits.
            Body::Hopper(own) if self.hopper_realigns == Some(own.realigns) => {
                (own.groups * 128 * kernel.cluster(), i32::MAX as u64)
            }
            _ => return None,
        };
        let tile = kernel.tile()?;
        let items = Tiling::new(self.product, &tile)?.visited * self.product.matrices;
        (items <= most_items).then(|| Bid {
            cost: self.tiled_cost(kernel, &tile, items),
            items,
            elements_per_thread: tile.rows * tile.columns / threads,
        })
    }

    fn direct_bid(&self) -> Bid {
        let Self { product, limits, .. } = self;
        let items = product.c.rows * product.c.columns * product.matrices;
        // Each term costs two loads, and with few threads nothing hides their latency.
        let least = if limits.family == Family::Host { 0.0 } else { 1000.0 };
        let threads = (items as f32 / limits.units as f32).max(least);
        let cost = STAGED.start - 1.0 + threads * (self.depths[0] + 8.0) * 90e-6;
        Bid { cost, items, elements_per_thread: 1 }
    }

    fn tiled_cost(&self, kernel: &Kernel, tile: &Tile, items: u64) -> f32 {
        let Self { product, limits, alignments, .. } = self;
        let size = product.input_size as f32;
        let (pipeline, rate, stages, waves) = match kernel.body {
            Body::Staged { atom, .. } => {
                let rate = staged_rate(limits.family, self.dtype, atom.matrix_cores);
                (&STAGED, rate, 2, kernel.threads / limits.wave_size)
            }
            Body::Hopper(own) => (&HOPPER, WGMMA_RATE * 2.0 / size, own.stages, tile.waves[0]),
            _ => return f32::INFINITY,
        };
        let cluster = kernel.cluster() as f32;
        let sides = [tile.rows as f32 / cluster, tile.columns as f32];
        let (area, depth) = (sides[0] * sides[1], tile.step_bytes as f32 / size);
        let bytes = sides.map(|side| side * tile.step_bytes as f32);
        let minds = |alignment: u32| alignment < CHUNK_BYTES && limits.family.is_nvidia();
        let each = |term: &dyn Fn(usize) -> f32| term(0) + term(1);

        // A triangle adds the steps that its diagonal crosses, half of which count already.
        let tall = [tile.rows as f32, sides[1]];
        let crossed = each(&|i| if product.sides[i].is_dense() { 0.0 } else { tall[i] }) / depth;
        let longest = (self.depths[1] / depth).ceil();
        let typical =
            longest.min(self.depths[0] / depth + if crossed > 0.0 { crossed / 2.0 } else { 1.0 });
        let share = items as f32 / (limits.units as f32 / cluster);
        let tiles = share.ceil();
        // Tiles of different lengths partly fill the last round's gaps.
        let steps =
            longest.max(typical * if crossed > 0.0 { (share + tiles) / 2.0 } else { tiles });

        let unaligned =
            each(&|i| if minds(alignments[i]) && !tile.by_elements { bytes[i] } else { 0.0 });
        let arithmetic = area * depth / rate + unaligned * pipeline.unaligned_byte;
        let store = area
            * pipeline.store
            * if minds(alignments[2]) { pipeline.unaligned_store } else { 1.0 };
        let step = arithmetic + pipeline.step + (bytes[0] + bytes[1]) * pipeline.byte;
        let busy = steps * step + tiles * store;

        let extents = [product.c.rows as f32, product.c.columns as f32];
        let fed = each(&|i| {
            let inside = extents[i] / ((extents[i] / tall[i]).ceil() * tall[i]);
            let split = match alignments[i] {
                128.. => 1.0,
                32.. => pipeline.split_lines[0],
                _ => pipeline.split_lines[1],
            };
            bytes[i] * inside * split / [1.0, cluster][i]
        });
        let feeding = share * typical * fed / pipeline.feed_rate;

        let rounds = (tiles / tile.resident as f32).ceil();
        let spread = 4.0 / waves.max(1) as f32;
        let wait = pipeline.latency / stages as f32
            + if unaligned > 0.0 { pipeline.unaligned_latency } else { 0.0 };
        let lone_step = wait + arithmetic * pipeline.lone_pace * spread;
        let waiting =
            longest.max(rounds * typical) * lone_step + rounds * (pipeline.tile + store * spread);

        let bound =
            [busy, feeding, waiting].map(|time| f64::from(time).powi(4)).iter().sum::<f64>();
        pipeline.start
            + 0.06 * (cluster - 1.0)
            + bound.sqrt().sqrt() as f32
            + tiles * crossed.min(longest) * pipeline.repair
    }
}

//! Estimates each kernel's time in microseconds, from the sizes, the alignments and the device.
//!
//! A launch is bound by its busiest unit's arithmetic, by the L2 cache, or by the latency of blocks
//! that are too few to hide it. The estimate is a soft maximum of the three. It is made as named
//! [`Terms`], so that a device's tuning can correct each.

use super::product::Product;
use super::schedule::{MAX_ITEMS, Tiling, grows_downward};
use super::speeds::{
    CLUSTERING, HOPPER, PING_PONG, Pipeline, REDUCE, STAGED, STAGED_ON_AMD, WGMMA_RATE, WIDENING,
    contention, peak_rate,
};
use super::split::Cut;
use crate::kernels::matmul::{Atom, Hopper, Mainloop, MatmulVariant, Staged, Tile};
use crate::kernels::{CHUNK_BYTES, Group, Kernel};
use crate::plan::choose::Candidate;
use crate::plan::operand::Matrix;
use crate::plan::{Limits, Target, Terms};
use crate::types::dtype::DType;
use crate::types::family::Family;
use crate::types::triangle::Rest;

/// What every kernel's estimate needs of a product, worked out once.
pub(super) struct Estimator<'a> {
    product: &'a Product,
    limits: &'a Limits,
    target: &'a Target<'a>,
    /// The k that an element of C sums over: typically, and at most.
    depths: [f32; 2],
    /// The live elements of C, for each unit.
    elements: f32,
    /// Their share of C if its dead tiles are visited to fill them, and otherwise 1.
    live_share: f32,
    /// The power of two that every line of A, B and C starts at a multiple of.
    alignments: [u32; 3],
    k_major: [bool; 2],
    /// The diagonals that cross A, and B.
    edges: [u8; 2],
    /// The operands to count as gathered for want of a contiguous axis. Only packing sets it.
    pub strided: [bool; 2],
    /// Whether the last tiles along A's rows, and along B's columns, are the longest.
    longest_last: [bool; 2],
    contention: f32,
    /// Whether Hopper's pipeline can take it, and if so whether it must realign.
    hopper_realigns: Option<bool>,
}

/// What sets one kernel's speed, beside its tile.
struct Pace {
    pipeline: &'static Pipeline,
    /// Multiply-adds in a microsecond.
    rate: f32,
    stages: u32,
    waves: u32,
    /// K is shorter than a k-tile, so the operands are gathered element by element.
    gathers: bool,
}

impl<'a> Estimator<'a> {
    pub(super) fn new(product: &'a Product, target: &'a Target<'a>) -> Self {
        let limits = target.limits;
        let alignment = |operand, lines: Matrix| {
            let bits = product.batch.address_bits(operand, lines.address, lines.row_stride);
            1 << bits.trailing_zeros().min(7)
        };
        let [a, b] = &product.sides;
        let alignments =
            [alignment(0, a.lines()), alignment(1, b.lines()), alignment(2, product.c)];
        let edges = [a.edges(), b.edges()];
        let [typical, longest] = match edges {
            [0, 0] => [product.k; 2],
            _ => product.work([1; 3]).depths(),
        };
        let Matrix { rows, columns, .. } = product.c;
        let live = match product.band {
            band if band.covers(rows, columns) => rows * columns,
            band => band.count(rows, columns) as u64,
        };
        Self {
            product,
            limits,
            target,
            depths: [typical as f32, longest as f32],
            elements: (live * product.matrices) as f32 / limits.units as f32,
            live_share: match product.rest {
                Rest::Fill(_) => live as f32 / (rows * columns) as f32,
                _ => 1.0,
            },
            alignments,
            k_major: [a.is_k_major(), b.is_k_major()],
            edges,
            strided: [false; 2],
            longest_last: [0, 1].map(|i| edges[i] > 0 && grows_downward(&product.sides[i])),
            contention: contention(limits.family, product.dtype),
            hopper_realigns: (limits.family == Family::Hopper)
                .then(|| product.hopper_realigns())
                .flatten(),
        }
    }

    /// Whether a kernel is worth estimating. Estimates take most of the time that planning does, so
    /// kernels that cannot win are skipped.
    pub(super) fn contends(&self, kernel: &Kernel) -> bool {
        // A cluster's multicast pays only where lines are not aligned to the 128-byte cache lines,
        // which multiplies the L2 cache's work.
        kernel.cluster == 1 || self.alignments[0].min(self.alignments[1]) < 128
    }

    #[inline]
    pub(super) fn candidate(
        &self,
        kernel: &Kernel,
        variant: MatmulVariant,
        to_beat: f32,
    ) -> Option<Candidate> {
        self.candidate_with_terms(kernel, variant, to_beat).map(|(candidate, _)| candidate)
    }

    /// Most kernels are for another storage order or alignment. This is inlined so that they are
    /// turned away without a call.
    #[inline]
    fn candidate_with_terms(
        &self,
        kernel: &Kernel,
        variant: MatmulVariant,
        to_beat: f32,
    ) -> Option<(Candidate, Terms)> {
        if variant == MatmulVariant::Direct {
            return Some(self.direct_candidate(kernel));
        }
        self.takes(variant).then(|| self.tiled_candidate(kernel, variant, to_beat))?
    }

    /// Whether it is a tiled kernel for this storage order and alignment.
    #[inline]
    fn takes(&self, variant: MatmulVariant) -> bool {
        match variant {
            MatmulVariant::Direct => false,
            MatmulVariant::Staged(Staged { k_major, .. }) => {
                k_major.is_none_or(|own| own == self.k_major)
            }
            MatmulVariant::Hopper(own) => self.hopper_realigns == Some(own.realigns),
        }
    }

    #[inline]
    fn pace(&self, kernel: &Kernel, variant: MatmulVariant, tile: &Tile) -> Pace {
        let Self { product, limits, .. } = self;
        match variant {
            MatmulVariant::Staged(Staged { atom, .. }) => Pace {
                pipeline: match tile.mainloop {
                    _ if limits.family.is_nvidia() => &STAGED,
                    mainloop if mainloop.is_ping_pong() => &PING_PONG,
                    _ => &STAGED_ON_AMD,
                },
                rate: self.staged_rate(kernel, &atom, tile),
                stages: 2,
                waves: kernel.threads / limits.wave_size,
                gathers: product.k < product.depth(tile),
            },
            _ => {
                let stages = if let MatmulVariant::Hopper(Hopper { stages, .. }) = variant {
                    stages
                } else {
                    1
                };
                let rate = WGMMA_RATE * 2.0 / product.input_size as u32 as f32;
                let waves = tile.waves[0];
                Pace { pipeline: &HOPPER, rate, stages, waves, gathers: false }
            }
        }
    }

    fn tiled_candidate(
        &self,
        kernel: &Kernel,
        variant: MatmulVariant,
        to_beat: f32,
    ) -> Option<(Candidate, Terms)> {
        let tile = variant.tile()?;
        let pace = self.pace(kernel, variant, &tile);
        let (least, factors) =
            (self.least_terms(kernel, &tile, &pace), self.target.factors(kernel));
        if least.least_total(factors) > to_beat {
            return None;
        }
        let tiling = Tiling::new(self.product, &tile)?;
        let items = tiling.visited * self.product.matrices;
        let terms = self.tiled_terms(kernel, &tile, &pace, &tiling, items, 1.0);
        debug_assert!(least.are_each_within(&terms), "{}: {terms:?} < {least:?}", kernel.name);
        let (cost, elements_per_thread) =
            (terms.total(factors), elements_per_thread(kernel, variant, &tile));
        (items <= MAX_ITEMS).then_some((Candidate { cost, items, elements_per_thread }, terms))
    }

    /// Both launches of split-K, with the best number of pieces unless one is given.
    #[inline]
    pub(super) fn split_candidate(
        &self,
        kernel: &Kernel,
        variant: MatmulVariant,
        pieces: Option<u64>,
        to_beat: f32,
    ) -> Option<(Candidate, Cut)> {
        let Self { product, limits, .. } = self;
        let tile = (kernel.cluster == 1 && self.takes(variant)).then(|| variant.tile())??;
        let (pace, factors) = (self.pace(kernel, variant, &tile), self.target.factors(kernel));
        if self.least_terms(kernel, &tile, &pace).least_total(factors) + REDUCE.start > to_beat {
            return None;
        }
        let tiling = Tiling::new(product, &tile)?;
        let all_tiles = tiling.visited * product.matrices;
        let slots = u64::from(limits.units) * u64::from(tile.resident);
        let tiles = all_tiles.checked_sub(1)? % slots + 1;

        let inside =
            product.c.rows.min(tile.rows.into()) * product.c.columns.min(tile.columns.into());
        let elements = (tiles * inside) as f32 / limits.units as f32;
        let per_piece = elements * product.sum_size() as f32 * REDUCE.byte;
        let pieces = pieces.unwrap_or_else(|| {
            // The pieces fill one round, or two if the tiles fill over half of one. More pieces are
            // shorter, but each adds its sums to the traffic, and the total is least where the two
            // times are equal.
            let filling = if 2 * tiles > slots { 2 * slots } else { slots } / tiles;
            let k_tiles = self.depths[0] / product.depth(&tile) as f32;
            let arithmetic = (tile.rows * tile.columns) as f32 * self.depths[0] / pace.rate;
            let tile_time = arithmetic + k_tiles * pace.pipeline.latency / pace.stages as f32;
            filling.min(k_tiles.min((tile_time / per_piece).sqrt()) as u64)
        });
        let cut = Cut { all_tiles, tiles, pieces };
        if pieces < 2 || cut.items() > MAX_ITEMS {
            return None;
        }
        let time = |items, share| {
            self.tiled_terms(kernel, &tile, &pace, &tiling, items, share).total(factors)
        };
        let whole = match all_tiles - tiles {
            0 => 0.0,
            whole => time(whole, 1.0) - pace.pipeline.start * factors.start,
        };
        let reducing = REDUCE.start + per_piece * pieces as f32 + elements * REDUCE.element;
        let cost = whole + time(tiles * pieces, 1.0 / pieces as f32) + reducing;
        let elements_per_thread = elements_per_thread(kernel, variant, &tile);
        Some((Candidate { cost, items: cut.items(), elements_per_thread }, cut))
    }

    /// A quick lower bound on a kernel's terms, which ignores the waste at ragged edges and in the
    /// last round of tiles. A kernel whose bound is above the best cost so far needs no full
    /// estimate. Each term must be a lower bound by itself, because a tuning scales each by its own
    /// factor.
    fn least_terms(
        &self,
        kernel: &Kernel,
        tile: &Tile,
        &Pace { pipeline, rate, .. }: &Pace,
    ) -> Terms {
        let terms = tile.rows * tile.columns * self.product.depth(tile) as u32;
        let k_tiles = kernel.cluster as f32 / terms as f32;
        let multiply_adds = self.elements * self.depths[0];
        Terms {
            start: pipeline.start,
            arithmetic: multiply_adds / rate,
            loads: multiply_adds * k_tiles * self.contention * pipeline.k_tile,
            stores: self.elements * pipeline.store,
            tile_start: pipeline.tile,
            ..Terms::all(0.0)
        }
    }

    fn direct_candidate(&self, kernel: &Kernel) -> (Candidate, Terms) {
        let Self { product, limits, .. } = self;
        let items = product.c.rows * product.c.columns * product.matrices;
        // Each multiply-add needs two loads, and a thread waits for them in turn. Threads that are in
        // different lines of an operand touch different cache lines, and long lines leave the cache
        // before they are used up. The times are fitted to sweeps of an H200.
        let (threads, size) =
            (items as f32 / limits.units as f32, product.input_size as u32 as f32);
        let columns = product.c.columns.min(32) as u32;
        let rows = product.c.rows.min((32 / columns).into()) as u32;
        let matrices = product.matrices.min((32 / (rows * columns)).into()) as u32;
        let [a, b] =
            [(0, rows), (1, columns)].map(|(i, lines)| if self.k_major[i] { lines } else { 1 });
        let length = (self.depths[1] * size / 128.0).min(1.0);
        let lines = (matrices * (a + b)) as f32 * length * (1.0 + 2.5 * length);
        let pace = peak_rate(Family::Hopper, DType::F32, false)
            / peak_rate(limits.family, DType::F32, false);
        let multiply_adds = pace * self.elements * self.depths[0];
        let terms = Terms {
            start: 4.4,
            arithmetic: multiply_adds * 61e-6,
            loads: multiply_adds * (size * 15e-6 + lines * 3.9e-6),
            stores: pace * threads * 0.00155,
            latency: if limits.family == Family::Host { 0.0 } else { self.depths[1] * 0.15 },
            ..Terms::all(0.0)
        };
        let cost = terms.total(self.target.factors(kernel));
        (Candidate { cost, items, elements_per_thread: 1 }, terms)
    }

    /// Multiply-adds in a microsecond. Without matrix cores they share their issue slots with the
    /// reads of shared memory. A thread is assumed to spend 8 slots on those for each k whatever
    /// its tile, so a small tile loses more of its rate.
    fn staged_rate(&self, kernel: &Kernel, atom: &Atom, tile: &Tile) -> f32 {
        let peak = |dtype| peak_rate(self.limits.family, dtype, atom.matrix_cores);
        let multiplied = match (tile.mainloop, kernel.group) {
            (Mainloop::Widening, _) if self.product.dtype.is_float8() => DType::BF16,
            (Mainloop::Widening, _) => DType::I32,
            (_, Group::Matmul(own)) => own,
            _ => self.product.dtype,
        };
        if atom.matrix_cores {
            return peak(multiplied);
        }
        let reads = (8 * kernel.threads) as f32 / (tile.rows * tile.columns) as f32;
        1.0 / (1.0 / peak(multiplied) + self.contention * reads / peak(DType::F32))
    }

    /// Each item takes `share` of a tile's k.
    fn tiled_terms(
        &self,
        kernel: &Kernel,
        tile: &Tile,
        pace: &Pace,
        tiling: &Tiling,
        items: u64,
        share: f32,
    ) -> Terms {
        let Self { product, limits, alignments, .. } = self;
        let size = product.input_size as u32 as f32;
        let Pace { pipeline, rate, stages, waves, gathers } = *pace;
        let minds = |alignment: u32| alignment < CHUNK_BYTES && limits.family.is_nvidia();
        let (cluster, depth) = (kernel.cluster as f32, product.depth(tile) as u32 as f32);
        // Powers of two, so that multiplying by these is exact, and quicker than dividing.
        let (per_block, per_k_tile) = (1.0 / cluster, 1.0 / depth);

        // For one block's k-tile: the bytes, those that are unaligned, and their load on the cache.
        // `crossed` counts the k-tiles of a tile that a diagonal crosses, and `overhang` the rows
        // by which the longest tiles pass a ragged edge.
        let (mut bytes, mut unaligned, mut traffic, mut crossed) = (0.0, 0.0, 0.0, 0.0);
        let (mut overhang, mut widened, mut masking) = (0.0, 0.0, 1.0f32);
        let widens = tile.mainloop == Mainloop::Widening;
        let sides =
            [(tile.rows, product.c.rows, per_block), (tile.columns, product.c.columns, 1.0)];
        for (index, (side, extent, part)) in sides.into_iter().enumerate() {
            let own = (side * tile.k_tile_bytes) as f32 * part;
            bytes += own;
            if !widens
                && (gathers
                    || self.strided[index]
                    || !tile.loads_at(alignments[index].into(), limits))
            {
                unaligned += own;
            }
            let split = match alignments[index] {
                128.. => 1.0,
                64.. => pipeline.split_lines[0],
                32.. => pipeline.split_lines[1],
                _ => pipeline.split_lines[2],
            };
            let inside = extent as i64 as f32 / tiling.counts[index] as f32;
            traffic += inside * tile.k_tile_bytes as f32 * split * per_block;
            crossed += f32::from(self.edges[index]) * side as f32 * per_k_tile * share;
            if self.edges[index] > 0 && kernel.tensor_maps {
                // Hopper's consumers visit each chunk of the operand's boxes to mask them.
                masking = masking.max(0.5 + side as f32 / 256.0);
            }
            if self.edges[index] == 2 {
                // A tile's rows have their bands at different k.
                widened += side as f32;
            }
            if self.longest_last[index] {
                overhang += (tiling.counts[index] * i64::from(side) - extent as i64) as f32;
            }
        }

        // The k-tiles of the longest tile, and of a typical one. The depth of a tile's middle row
        // already counts half of those that a diagonal crosses, so the other half is added. A
        // ragged last tile takes as long as a whole one, so the typical tile lies further down by
        // half its overhang.
        let longest = rounded_up(
            (self.depths[1] + widened).min(product.k as i64 as f32) * share * per_k_tile,
        );
        let middle = (self.depths[0] + overhang / 2.0) * share;
        let typical = longest.min(middle * per_k_tile + (crossed / 2.0).max(1.0));
        // A dead tile is only stored. But a persistent block cannot pass on its live tiles to one
        // that has had dead ones, and neither can a piece of K.
        let visited = items as i64 as f32 * cluster / limits.units as f32;
        let per_unit = match self.live_share {
            own if own == 1.0 || kernel.persistent.is_some() || share < 1.0 => visited,
            own => visited * (own + 0.5 / tiling.counts[0].min(tiling.counts[1]) as f32).min(1.0),
        };
        let tiles = rounded_up(per_unit);
        // Tiles of different lengths partly fill the last round's gaps.
        let k_tiles =
            longest.max(typical * if crossed > 0.0 { (per_unit + tiles) / 2.0 } else { tiles });

        let area = (tile.rows * tile.columns) as f32 * per_block;
        let (arithmetic, gathering) = (area * depth / rate, unaligned * pipeline.unaligned_byte);
        let per_element = pipeline.element * if widens { WIDENING } else { 1.0 };
        let per_byte = pipeline.byte + if tile.by_elements { per_element / size } else { 0.0 };
        let store = area
            * pipeline.store
            * if minds(alignments[2]) { pipeline.unaligned_store } else { 1.0 };
        let moving = self.contention * (pipeline.k_tile + bytes * per_byte);

        // A unit has four SIMDs, and a lone block of fewer waves leaves some of them idle.
        let (rounds, spread) =
            (rounded_up(tiles / tile.resident as f32), 4.0 / waves.max(1) as f32);
        let realigning = if unaligned > 0.0 { pipeline.unaligned_latency } else { 0.0 };
        let (lone_k_tiles, lone_pace) =
            (longest.max(rounds * typical), pipeline.lone_pace * spread);
        let latency = pipeline.latency / stages as f32 + CLUSTERING.k_tile * (cluster - 1.0);

        Terms {
            start: pipeline.start + CLUSTERING.start * (cluster - 1.0),
            diagonal: rounds * crossed.min(longest) * masking * pipeline.diagonal,
            arithmetic: k_tiles * arithmetic,
            loads: k_tiles * moving,
            unaligned_loads: k_tiles * gathering,
            stores: rounded_up(visited) * store,
            cache: per_unit * typical * traffic / pipeline.l2_rate,
            latency: lone_k_tiles * latency,
            unaligned_latency: lone_k_tiles * (realigning + gathering * lone_pace),
            lone_arithmetic: lone_k_tiles * arithmetic * lone_pace,
            lone_stores: rounds * store * spread,
            tile_start: rounds * pipeline.tile,
        }
    }
}

#[cfg(feature = "tuning")]
impl super::Problem<'_> {
    /// Each of its [`candidates`](Self::candidates), with the terms of its estimate before tuning.
    pub(crate) fn estimates(&self, target: &Target) -> crate::Result<Vec<(&'static str, Terms)>> {
        let Some(product) = self.product()? else { return Ok(Vec::new()) };
        let (estimator, able) = (Estimator::new(&product, target), self.candidates(target)?);
        let kernels = crate::kernels::Group::Matmul(product.dtype).kernels(target.limits.family);
        let estimate = |&kernel: &&'static Kernel| {
            let (_, terms) = estimator.candidate_with_terms(
                kernel,
                crate::kernels::Variant::of(kernel.body)?,
                f32::INFINITY,
            )?;
            able.contains(&kernel.name.as_str()).then_some((kernel.name.as_str(), terms))
        };
        Ok(kernels.iter().filter_map(estimate).chain(product.thin_estimates(target)).collect())
    }
}

fn elements_per_thread(kernel: &Kernel, variant: MatmulVariant, tile: &Tile) -> u32 {
    let threads = match variant {
        MatmulVariant::Hopper(own) => own.consumer_threads() * kernel.cluster,
        _ => kernel.threads,
    };
    tile.rows * tile.columns / threads
}

/// `ceil` is a library call on the baseline x86-64, and every variant needs three.
pub(super) fn rounded_up(value: f32) -> f32 {
    // Adding this leaves no bits for a fraction.
    const SHIFT: f32 = (1 << 23) as f32;
    let nearest = value + SHIFT - SHIFT;
    if nearest < value { nearest + 1.0 } else { nearest }
}

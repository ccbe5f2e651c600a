//! Finds a good kernel, orientation and number of k-lanes with about five estimates. On an H200 the
//! result took 4% longer, on average, than the best of all that were timed.

use super::Offer;
use super::cost::{Card, SECOND_LAUNCH, START};
use super::shape::Shape;
use crate::kernels::Kernel;
use crate::kernels::matmul::Thin;
use crate::plan::Target;
use crate::plan::choose::Candidate;

/// A kernel counts its items in 31 bits.
const MOST_ITEMS: u64 = i32::MAX as u64;

pub(super) struct Search<'a> {
    /// Turned the way that is most often the better.
    pub shape: Shape,
    pub card: Card,
    pub target: &'a Target<'a>,
}

/// An offer with its estimate.
#[derive(Clone, Copy)]
pub(super) struct Priced {
    pub offer: Offer,
    pub cost: f32,
}

impl Priced {
    pub(super) fn candidate(&self) -> Candidate {
        let Offer { thin, lanes, pieces, .. } = &self.offer;
        let elements_per_thread = thin.share[0] * thin.share[1] / thin.team();
        Candidate {
            cost: self.cost,
            items: lanes.items() * u64::from(*pieces),
            elements_per_thread,
        }
    }

    fn or_cheaper(self, other: Option<Self>) -> Self {
        other.filter(|other| other.cost < self.cost).unwrap_or(self)
    }
}

impl Shape {
    /// The longer side should be the columns, which kernels have more of. But if K is shorter still,
    /// most of the traffic is C's, whose rows should stay rows.
    pub(super) fn turned(self) -> Self {
        let [m, n] = self.axes.map(|axis| axis.size);
        if m > n && (self.k >= n || n == 1) { self.transposed() } else { self }
    }

    /// The k-tiles of the longest sum, with one k-lane.
    fn k_tiles(&self, thin: &Thin) -> u32 {
        self.depths[1].saturating_add(thin.depth - 1) >> thin.depth.ilog2()
    }

    /// How many times over the card has room for the workers that C needs. A triangle's blocks differ
    /// in length, and it takes a few rounds of them to even that out.
    fn room(&self, thin: &Thin) -> f32 {
        let [down, across] = self.workers(thin).map(|count| count as f32);
        let held = self.units as f32 * (thin.resident * thin.workers()) as f32;
        let is_uneven = self.depths[1] > self.depths[0] + 512;
        let rounds = if is_uneven { 3.0 } else { 1.0 };
        rounds * held / (down * across * self.matrices as f32)
    }

    /// Enough to fill the card, if K is long enough for them.
    fn k_lanes_log2(&self, thin: &Thin) -> u32 {
        let k_tiles = self.k_tiles(thin).max(1);
        // Along a line of B there should be enough to take a cache line or two at once, but with a
        // few k-tiles each to pay for adding them up.
        let (wanted, spared) = match (thin.atom, thin.share[0]) {
            _ if !self.axes[1].k_major => (0, 0),
            (Some(_), _) => (2, 3),
            (None, 1) => (4, 0),
            (None, _) => (3, 2),
        };
        let along_line = k_tiles.ilog2().saturating_sub(spared).min(wanted);
        let filling = (self.room(thin) as u32).max(1).ilog2();
        filling.max(along_line).min(thin.workers().ilog2()).min(k_tiles.next_power_of_two().ilog2())
    }
}

impl Search<'_> {
    pub(super) fn takes(&self, thin: &Thin) -> bool {
        thin.atom.is_none() || !self.shape.has_unit_diagonal
    }

    /// Whether a kernel is worth estimating.
    pub(super) fn contends(&self, thin: &Thin) -> bool {
        let Shape { axes: [rows, columns], k, matrices, .. } = self.shape;
        let (short, long) = (rows.size.min(columns.size), rows.size.max(columns.size));
        let terms = short as f32 * long as f32 * k as f32 * matrices as f32;
        match thin.atom {
            // The host can stop for Ctrl-C only at a barrier, and the mainloop has none.
            _ if self.card.is_host && k > 1 << 22 => false,
            _ if self.target.tuning.is_some() => true,
            Some(_) => {
                !self.card.is_host
                    && long >= 8
                    && terms >= 1e5
                    && (thin.share[0] <= 16 || short > 8)
            }
            None => thin.share[0] < 8 || short > 1 || k <= 2,
        }
    }

    #[inline]
    fn price(
        &self,
        kernel: &Kernel,
        thin: Thin,
        shape: Shape,
        k_log2: u32,
        pieces: u32,
    ) -> Option<Priced> {
        let (pieces, piece_k) = match pieces {
            1 => (1, shape.k),
            // Each piece has whole k-tiles.
            _ => {
                let piece_k =
                    shape.k.div_ceil(pieces).max(1).next_multiple_of(thin.depth << k_log2);
                (shape.k.div_ceil(piece_k).max(2), piece_k)
            }
        };
        let lanes = shape.arrange(&thin, k_log2, pieces == 1);
        let offer = Offer { thin, shape, lanes, pieces, piece_k };
        let cost = offer.terms(&self.card).total(self.target.factors(kernel));
        (lanes.items().saturating_mul(pieces.into()) <= MOST_ITEMS)
            .then_some(Priced { offer, cost })
    }

    /// A kernel's first offer for a single launch.
    pub(super) fn whole(&self, kernel: &Kernel, thin: Thin) -> Option<Priced> {
        self.price(kernel, thin, self.shape, self.shape.k_lanes_log2(&thin), 1)
    }

    /// Tries the other orientation, and half the k-lanes, unless there is little left to gain.
    pub(super) fn refined(&self, kernel: &Kernel, first: Priced) -> Priced {
        let Offer { thin, shape, lanes, .. } = first.offer;
        let mut best = first;
        if first.cost < START + 1.5 {
            return best;
        }
        if shape.axes.iter().all(|axis| axis.size > 1) {
            let turned = shape.transposed();
            best = best.or_cheaper(self.price(kernel, thin, turned, turned.k_lanes_log2(&thin), 1));
        }
        if let Some(fewer) = lanes.k_log2.checked_sub(1) {
            best = best.or_cheaper(self.price(kernel, thin, shape, fewer, 1));
        }
        best
    }

    /// Whether split-K could beat a single launch that takes this long. Pieces are even shares of K,
    /// which would leave most of them nothing of a narrow band.
    pub(super) fn may_split(&self, whole: f32) -> bool {
        whole > START + SECOND_LAUNCH + (0.9 * self.card.memory(&self.shape)).max(2.0)
            && self.shape.depths[1] >= self.shape.k / 2
    }

    /// A kernel's offer for split-K, with enough pieces to fill the card unless they are given.
    pub(super) fn split(&self, kernel: &Kernel, thin: Thin, pieces: Option<u32>) -> Option<Priced> {
        let shape = &self.shape;
        let mut k_log2 = shape.k_lanes_log2(&thin);
        if thin.atom.is_none() && !shape.axes[1].k_major {
            // Pieces take the place of some k-lanes, so that a tile is wide enough for B's lines.
            let [down, across] = shape.workers(&thin);
            let kept_log2 = down.saturating_mul(across).min(32).next_power_of_two().ilog2();
            k_log2 = k_log2.min(thin.workers().ilog2() - kept_log2);
        }
        let filling = shape.room(&thin) as u32 >> k_log2;
        let pieces = pieces.unwrap_or(filling.min(shape.k_tiles(&thin) >> k_log2));
        (pieces > 1).then(|| self.price(kernel, thin, *shape, k_log2, pieces))?
    }
}

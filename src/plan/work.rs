//! How much of a dense product's work a structured one does.

use crate::kernels::abi::Band;

/// Tiles looked at along each axis. It bounds the time to describe a plan; the number is assumed.
const MOST_SAMPLES: u64 = 512;

#[derive(Clone, Debug)]
pub(crate) struct Work {
    /// M, N and K, and a tile's.
    size: [u64; 3],
    tile: [u64; 3],
    reach: [Band; 2],
    output: Band,
}

impl Work {
    pub(super) fn new(size: [u64; 3], tile: [u64; 3], reach: [Band; 2], output: Band) -> Self {
        Self { size, tile, reach, output }
    }

    fn span(&self, axis: usize, index: u64) -> std::ops::Range<u64> {
        index * self.tile[axis]..((index + 1) * self.tile[axis]).min(self.size[axis])
    }

    fn k_tiles(&self, tile: [u64; 2]) -> u64 {
        let [a, b] = [0, 1].map(|i| self.reach[i].columns_of(self.span(i, tile[i]), self.size[2]));
        let (begin, end) = (a.start.max(b.start), a.end.min(b.end));
        if begin < end { end.div_ceil(self.tile[2]) - begin / self.tile[2] } else { 0 }
    }

    /// The k-tiles of the tile in the middle of the output, and the most of those in the corners.
    pub(super) fn depths(&self) -> [u64; 2] {
        let [rows, columns] = [0, 1].map(|axis| (self.size[axis] - 1) / self.tile[axis]);
        let middle = self.k_tiles([rows / 2, columns / 2]);
        let corners = [[0, 0], [0, columns], [rows, 0], [rows, columns]];
        [middle, corners.map(|tile| self.k_tiles(tile)).into_iter().fold(middle, u64::max)]
    }

    pub(crate) fn share(&self) -> f64 {
        let samples = |axis: usize| {
            let tiles = self.size[axis].div_ceil(self.tile[axis]);
            let gap = tiles.div_ceil(MOST_SAMPLES);
            (gap / 2..tiles).step_by(gap as usize)
        };
        let (mut done, mut dense) = (0, 0);
        for row in samples(0) {
            let live = self.output.columns_of(self.span(0, row), self.size[1]);
            for column in samples(1) {
                let own = self.span(1, column);
                if own.start.max(live.start) < own.end.min(live.end) {
                    done += self.k_tiles([row, column]);
                }
                dense += self.size[2].div_ceil(self.tile[2]);
            }
        }
        done as f64 / dense.max(1) as f64
    }
}

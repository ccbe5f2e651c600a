//! How a block's workers are arranged over C and k, and so how they load and store. A worker is a
//! thread, or in a kernel for the matrix cores a whole wave.

use super::shape::{Axis, Shape};
use crate::kernels::abi::{TRIHIP_THIN_ELEMENTS, TRIHIP_THIN_K_RUNS, TRIHIP_THIN_ROW_RUNS};
use crate::kernels::matmul::{Thin, WaveAtom};

#[derive(Clone, Copy)]
pub(super) struct Lanes {
    /// A block's workers along the rows and the columns.
    pub across: [u32; 2],
    pub tiles: [u32; 2],
    /// The matrices that a block takes, and how many such groups there are.
    pub group_size: u32,
    pub groups: u32,
    pub k_log2: u32,
    pub access: Access,
}

/// hip/abi/thin.h describes each. The arrays are of the rows and the columns.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub k_first: bool,
    pub k_runs: bool,
    pub in_runs: [bool; 2],
    pub loads: [u32; 2],
    pub from_registers: bool,
}

impl Lanes {
    /// For one piece of K.
    pub(super) fn items(&self) -> u64 {
        u64::from(self.tiles[0]) * u64::from(self.tiles[1]) * u64::from(self.groups)
    }
}

impl Shape {
    /// The workers that one matrix needs along its rows and its columns.
    pub(super) fn workers(&self, thin: &Thin) -> [u32; 2] {
        [0, 1].map(|i| (self.axes[i].size + thin.share[i] - 1) >> thin.share[i].ilog2())
    }

    /// So few that scattered stores take less time than a pass through shared memory.
    fn has_few_outputs(&self) -> bool {
        let [rows, columns] = self.axes.map(|axis| axis.size as f32);
        rows * columns * self.matrices as f32 <= 512.0 * self.units as f32
    }

    /// With 2^`k_log2` k-lanes. `whole` says that K is not split over blocks as well.
    #[inline]
    pub(super) fn arrange(&self, thin: &Thin, k_log2: u32, whole: bool) -> Lanes {
        let (workers, needed) = (thin.workers() >> k_log2, self.workers(thin));
        let k_first = thin.atom.is_some() || k_log2 > 0 && self.axes[1].k_major;

        // A square tile loads least. Where threads' neighbours lie along a row it is wider.
        let aspect = (workers * thin.share[0]) >> thin.share[1].ilog2();
        let least = if k_first { 1 << aspect.max(1).ilog2().div_ceil(2) } else { 32 };
        let room = (workers / needed[0]).max(least.min(workers));
        let wide = match needed[1] {
            few if few <= room || thin.atom.is_none() && few <= (2 * least).min(workers) => few,
            // A few tiles share the columns evenly. Many keep their alignment.
            some if some < 4 * room => some.div_ceil(some.div_ceil(room)),
            _ if room > 8 => room & !3,
            _ => room,
        };
        let high = needed[0].min(workers / wide);
        let tiles = [needed[0].div_ceil(high), needed[1].div_ceil(wide)];
        // No block takes several matrices while a unit has none.
        let (group_size, groups) = if tiles == [1; 2] && self.matrices > self.units {
            let size = (workers / (high * wide)).min(self.matrices.div_ceil(self.units));
            (size, self.matrices.div_ceil(size))
        } else {
            (1, self.matrices)
        };

        let may_store = k_log2 == 0 && whole && self.may_store_from_registers;
        let access = match &thin.atom {
            Some(atom) => self.access_by_waves(thin, atom, may_store),
            None => self.access_by_threads(thin, k_first, wide, may_store),
        };
        Lanes { across: [high, wide], tiles, group_size, groups, k_log2, access }
    }

    /// `wide` is the lanes along the columns.
    #[inline]
    fn access_by_threads(&self, thin: &Thin, k_first: bool, wide: u32, may_store: bool) -> Access {
        let [rows, columns] = &self.axes;
        // A ragged run is taken by elements, which only a long line makes up for.
        let suits = |size: u32, run: u32| size & (run - 1) == 0 || size >= 32 * run;
        let has_runs = |axis: &Axis, size, run| {
            run > 1 && axis.widest_load >= run * self.input_size && suits(size, run)
        };
        let along_k =
            self.axes.map(|axis| axis.k_major && has_runs(&axis, self.k, self.run(thin.depth)));
        let along_rows = [0, 1].map(|i| {
            let axis = &self.axes[i];
            !axis.k_major && has_runs(axis, axis.size, self.run(thin.share[i]))
        });
        // Both operands have the same k, and B, which is the larger, decides.
        let k_runs = along_k[1] || along_k[0] && !columns.k_major;

        let stores_runs = self.input_size <= 4
            && columns.widest_store >= thin.share[1] * self.output_size
            && suits(columns.size, thin.share[1]);
        // Stores of less than half a sector each would multiply the cache's work.
        let fills_sectors = match columns.size {
            1 => rows.widest_store > 0,
            _ => {
                stores_runs
                    || columns.widest_store > 0 && !along_rows[1] && wide * self.output_size >= 16
            }
        };
        let from_registers =
            may_store && (fills_sectors || thin.share[0] == 1 && self.has_few_outputs());
        // Rows that are neighbours meet a diagonal at the same k.
        let compact = |axis: &Axis| axis.banded && axis.k_major && k_first;
        Access {
            k_first,
            k_runs,
            in_runs: [
                along_rows[0] || compact(rows),
                along_rows[1] || compact(columns) || from_registers && stores_runs,
            ],
            loads: [0, 1].map(|i| loads(k_runs && along_k[i], along_rows[i])),
            from_registers,
        }
    }

    #[inline]
    fn access_by_waves(&self, thin: &Thin, atom: &WaveAtom, may_store: bool) -> Access {
        // Only 16-bit elements are taken in runs along the rows.
        let run_bytes = thin.share.map(|share| (2 * share) >> atom.side.ilog2());
        let is_narrow = self.input_size == 2;
        let along_rows = [0, 1].map(|i| {
            let axis = &self.axes[i];
            is_narrow && !axis.k_major && run_bytes[i] > 2 && axis.widest_load >= run_bytes[i]
        });
        let widest_store = self.axes[1].widest_store;
        let stores_runs = is_narrow && may_store && widest_store >= run_bytes[1];
        let fills_sectors = stores_runs || widest_store > 0 && !along_rows[1];
        let from_registers = may_store && (fills_sectors || self.has_few_outputs());
        let along_k = self.axes.map(|axis| axis.k_major && axis.widest_load == 16);
        Access {
            k_first: true,
            k_runs: true,
            in_runs: [along_rows[0], along_rows[1] || stores_runs],
            loads: [0, 1].map(|i| loads(along_k[i], along_rows[i])),
            from_registers,
        }
    }
}

fn loads(along_k: bool, along_rows: bool) -> u32 {
    match (along_k, along_rows) {
        (true, _) => TRIHIP_THIN_K_RUNS,
        (_, true) => TRIHIP_THIN_ROW_RUNS,
        _ => TRIHIP_THIN_ELEMENTS,
    }
}

//! What each mask kernel would cost, and its parameters.
//!
//! A cost is about the time over that of a plain copy, and serves only to rank the kernels. The
//! weights that depend on the element size come from sweeps of an H200, and the others are assumed.

use super::axes::{Axes, Axis};
use crate::kernels::abi::{Divisor, FlatMaskParams, Fold, MaskAxis, MaskParams};
use crate::kernels::mask::{FLAT_LANES, FlatMask, MaskVariant, PeriodicMask};
use crate::kernels::{Body, CHUNK_BYTES, Kernel, Variant};
use crate::plan::caching::{Flow, nontemporal};
use crate::plan::choose::Candidate;
use crate::plan::launch::Geometry;
use crate::plan::operand::pointer;
use crate::plan::pieces::{BURST, CACHE_LINE, CHUNK, LONG_LINE, Pieces, SECTOR, longest_lead};
use crate::plan::{Launch, Limits};

/// The kinds of mask kernel compete for the same problems, and take different parameters.
#[derive(Clone, Copy)]
pub(super) enum AnyMask {
    Flat(FlatMask),
    Periodic(PeriodicMask),
    Other(MaskVariant),
}

impl Variant for AnyMask {
    fn of(body: Body) -> Option<Self> {
        (FlatMask::of(body).map(Self::Flat))
            .or(PeriodicMask::of(body).map(Self::Periodic))
            .or(MaskVariant::of(body).map(Self::Other))
    }
}

impl Axes {
    pub(super) fn line_bytes(&self) -> u64 {
        self.axes[0].size * self.element_size
    }

    fn lines_are_contiguous(&self) -> bool {
        let size = self.element_size as i64;
        self.axes[0].input == size && self.axes[0].output == size
    }

    pub(super) fn operands_are_alike(&self) -> bool {
        self.axes.iter().all(|axis| axis.input == axis.output)
    }

    /// The rows and columns of each matrix, if the output has them packed with no gap.
    pub(super) fn packed_matrices(&self) -> Option<(u64, u64)> {
        let rows = match self.axes[1..] {
            [] => 1,
            [batch] if batch.slope == 0 => 1,
            [rows] if rows.slope == -1 => rows.size,
            [rows, batch] if rows.slope == -1 && batch.slope == 0 => rows.size,
            _ => return None,
        };
        let columns = self.axes[0];
        let next =
            |dense: i64, axis: &Axis| (axis.output == dense).then(|| dense * axis.size as i64);
        let packed = self.axes.iter().try_fold(self.element_size as i64, next).is_some();
        (columns.slope == 1 && packed).then_some((rows, columns.size))
    }

    /// Of the other axes, the one along which the input is closest together.
    fn input_axis(&self) -> Option<usize> {
        let moving = (1..self.axes.len()).filter(|&axis| self.axes[axis].input != 0);
        moving.min_by_key(|&axis| self.axes[axis].input.abs())
    }

    fn longest_lead(&self, align: u64) -> u64 {
        let strides = self.axes[1..].iter().fold(0, |all, axis| all | axis.output as u64);
        longest_lead(self.output, strides, align)
    }

    fn pieces(&self, variant: MaskVariant) -> Pieces {
        match variant {
            MaskVariant::Rows { chunks } | MaskVariant::InPlace { chunks } => {
                let align = if self.line_bytes() >= LONG_LINE {
                    CACHE_LINE
                } else if self.in_place {
                    BURST
                } else {
                    CHUNK
                };
                Pieces::new(
                    (self.longest_lead(align) + self.line_bytes()).div_ceil(CHUNK),
                    chunks,
                    align,
                )
            }
            MaskVariant::Strided { elements } => Pieces::new(self.axes[0].size, elements, 1),
            MaskVariant::Transpose { tile, chunks } => {
                let skews = !chunks
                    && self.axes[0].output == self.element_size as i64
                    && self.line_bytes() >= 4 * CACHE_LINE;
                let lead = if skews { self.longest_lead(SECTOR) / self.element_size } else { 0 };
                let per_line = (lead + self.axes[0].size).div_ceil(tile.into());
                Pieces { lanes: 1, per_line, align_mask: if lead > 0 { SECTOR - 1 } else { 0 } }
            }
        }
    }

    /// The in-place kernel's items for cut bursts, and where those for pieces start.
    fn cut_items(&self) -> (u64, u64) {
        let items = self.elements() / self.axes[0].size * (BURST / CHUNK);
        (items, items.next_multiple_of(64))
    }

    /// Whether a tile's lines can be read along y, and written along x, 16 bytes at a time.
    fn transposes_chunks(&self, y: usize, limits: &Limits) -> bool {
        let size = self.element_size as i64;
        let offsets =
            self.axes.iter().enumerate().fold(self.input | self.output, |all, (i, axis)| {
                let (input, output) =
                    (if i == y { 0 } else { axis.input }, if i == 0 { 0 } else { axis.output });
                all | (input | output) as u64
            });
        self.axes[0].output == size && self.axes[y].input == size && limits.takes_chunks_at(offsets)
    }

    /// The cost of fetching more input than is used, when going along axis 0.
    fn input_waste(&self) -> f32 {
        let apart = self.axes[0].input.unsigned_abs().min(BURST) / self.element_size;
        if self.in_place { 0.0 } else { 0.25 * apart.max(1) as f32 }
    }

    /// The cost of the chunks that the ends of short lines cut, which are done by elements.
    fn ragged_cost(&self) -> f32 {
        let bytes = self.line_bytes();
        let is_ragged = || self.longest_lead(CHUNK) > 0 || !bytes.is_multiple_of(CHUNK);
        if bytes < LONG_LINE && is_ragged() {
            250.0 / (bytes * self.element_size) as f32
        } else {
            0.0
        }
    }

    fn lead(&self) -> u64 {
        self.output % CHUNK / self.element_size
    }

    fn candidate_flat(&self, FlatMask { chunks, gathers }: FlatMask) -> Option<Candidate> {
        let width = CHUNK_BYTES / self.element_size as u32;
        let (rows, columns) = self.packed_matrices()?;
        if gathers == self.operands_are_alike() || rows * columns >= 1 << 30 {
            return None;
        }
        let per_group = u64::from(FLAT_LANES * chunks * width);
        let groups = (self.elements() + self.lead()).div_ceil(per_group);
        let items = groups * u64::from(FLAT_LANES);
        // In place, it spends as much on a chunk that it skips as on one that it writes. But it starts a
        // microsecond sooner than the other kernels, which counts for more up to 32 MiB.
        let is_large = self.elements() * self.element_size > 32 << 20;
        let cost = match gathers {
            false if self.in_place && self.line_bytes() >= 1024 && is_large => 1.25,
            false => 0.9,
            // Whatever the strides, a block that takes in many rows uses all that it fetches.
            true if columns <= 512 || self.line_bytes() <= 1024 => {
                let cost = (0.8 + 1.5 / self.element_size as f32).max(1.12);
                if self.is_mostly_dead() { 1.4 * cost } else { cost }
            }
            true => 1.3 + 1.2 * self.input_waste(),
        };
        Some(Candidate { cost, items, elements_per_thread: chunks * width })
    }

    /// The cost is about the time over that of a copy.
    pub(super) fn candidate(
        &self,
        kernel: &Kernel,
        mask: AnyMask,
        limits: &Limits,
    ) -> Option<Candidate> {
        let variant = match mask {
            AnyMask::Flat(flat) => return self.candidate_flat(flat),
            AnyMask::Periodic(periodic) => return self.candidate_periodic(periodic, limits),
            AnyMask::Other(variant) => variant,
        };
        let width = CHUNK_BYTES / self.element_size as u32;
        let outer = |first: usize| self.axes[first..].iter().map(|axis| axis.size).product::<u64>();
        let by_pieces = |elements_per_thread: u32, access_bytes: u64, cost: f32| {
            let pieces = self.pieces(variant);
            let cost = cost + pieces.waste(self.axes[0].size, elements_per_thread, access_bytes);
            let items = (pieces.per_line * pieces.lanes).checked_mul(outer(1))?;
            Some(Candidate { cost, items, elements_per_thread })
        };
        match variant {
            // The index arithmetic is done once for all of a thread's chunks.
            MaskVariant::Rows { chunks } if !self.in_place && self.lines_are_contiguous() => {
                let fills = self.is_mostly_dead() && self.line_bytes() < LONG_LINE;
                let cost = if fills { 1.4 } else { 1.0 } + self.ragged_cost();
                by_pieces(chunks * width, CHUNK, cost + 0.1 / chunks as f32)
            }
            MaskVariant::InPlace { chunks } if self.in_place && self.lines_are_contiguous() => {
                let candidate = by_pieces(
                    chunks * width,
                    CHUNK,
                    1.0 + 0.5 / chunks as f32 + self.ragged_cost(),
                )?;
                // The threads for a line's cut bursts take as long as a copy of a cache line.
                let cost = candidate.cost.max(CACHE_LINE as f32 / self.line_bytes() as f32);
                Some(Candidate { cost, items: candidate.items + self.cut_items().1, ..candidate })
            }
            MaskVariant::Rows { .. } | MaskVariant::InPlace { .. } => None,
            MaskVariant::Strided { elements } => by_pieces(
                elements,
                self.element_size,
                (4.5 / self.element_size as f32).max(1.5)
                    + self.input_waste()
                    + 0.1 / elements as f32,
            ),
            MaskVariant::Transpose { tile, chunks } => {
                let across = self.input_axis()?;
                let (x, y) = (self.axes[0], self.axes[across]);
                if self.in_place
                    || y.input.abs() >= x.input.abs()
                    || chunks && !self.transposes_chunks(across, limits)
                {
                    return None;
                }
                let tiles = self.pieces(variant).per_line * y.size.div_ceil(tile.into());
                let covered = tiles as f32 * (tile * tile) as f32 / (x.size * y.size) as f32;
                let size = self.element_size as f32;
                let weight = if chunks { (1.8 / size).min(0.6) } else { (3.0 / size).max(0.7) };
                Some(Candidate {
                    cost: 0.4 + covered * weight,
                    items: tiles * (outer(1) / y.size),
                    elements_per_thread: tile * tile / kernel.threads,
                })
            }
        }
    }

    /// What is read, and what is written.
    fn flows(&self, mask: AnyMask) -> [Flow; 2] {
        let size = self.element_size as i64;
        // Whether an operand is contiguous along one axis, in lines that start where cache lines do.
        let aligned = |address: u64, along: usize, stride: fn(&Axis) -> i64| {
            let others = self.axes.iter().enumerate().filter(|&(axis, _)| axis != along);
            let bits = others.fold(address, |all, (_, axis)| all | stride(axis) as u64);
            stride(&self.axes[along]) == size && bits.is_multiple_of(CACHE_LINE)
        };
        let [loads, stores] = match mask {
            AnyMask::Flat(FlatMask { gathers, .. }) => [!gathers, true],
            AnyMask::Periodic(_) => [true; 2],
            AnyMask::Other(MaskVariant::Rows { .. } | MaskVariant::InPlace { .. }) => {
                [self.line_bytes() >= LONG_LINE; 2]
            }
            AnyMask::Other(MaskVariant::Strided { .. }) => [false; 2],
            AnyMask::Other(MaskVariant::Transpose { .. }) => [
                self.input_axis().is_some_and(|y| aligned(self.input, y, |axis| axis.input)),
                aligned(self.output, 0, |axis| axis.output),
            ],
        };
        let broadcasts = self.axes.iter().any(|axis| axis.input == 0);
        let [live, dead] = self.live_and_dead.map(|elements| elements * size as u128);
        let copied = if self.in_place { 0 } else { live };
        [
            Flow { bytes: copied, streams: loads && !broadcasts },
            Flow { bytes: copied + dead, streams: stores },
        ]
    }

    pub(super) fn launch(
        self,
        geometry: Geometry,
        mask: AnyMask,
        fill: [u32; 4],
        limits: &Limits,
    ) -> Launch {
        let (fold, nontemporal) =
            (geometry.fold_params(), nontemporal(limits, || self.flows(mask)));
        match mask {
            AnyMask::Flat(flat) => {
                Launch::new(geometry, flat, self.flat_params(flat, fold, fill, nontemporal))
            }
            AnyMask::Periodic(periodic) => {
                let params = self.periodic_params(periodic, fold, fill, nontemporal, limits);
                Launch::new(geometry, periodic, params)
            }
            AnyMask::Other(variant) => {
                Launch::new(geometry, variant, self.params(variant, fold, fill, nontemporal))
            }
        }
    }

    fn flat_params(
        &self,
        FlatMask { gathers, .. }: FlatMask,
        fold: Fold,
        fill: [u32; 4],
        [nontemporal_loads, nontemporal_stores]: [u32; 2],
    ) -> FlatMaskParams {
        // A flat kernel is a candidate only for packed matrices.
        let (rows, columns) = self.packed_matrices().unwrap_or((1, 1));
        let (output, in_place) = (pointer(self.output), self.in_place.into());
        let (area, lead) = (rows * columns, self.lead());
        let within = |diagonal: i64| diagonal.clamp(-(rows as i64), columns as i64) as i32;
        let stride =
            |slope| self.axes.iter().find(|axis| axis.slope == slope).map_or(0, |axis| axis.input);
        // The kernel numbers matrices from the one that the lead would fall in.
        let before = if gathers { lead.div_ceil(area) as i64 * stride(0) } else { 0 };
        FlatMaskParams {
            input: pointer(self.input.wrapping_add_signed(-before)),
            input_strides: [1, -1, 0].map(stride),
            output,
            fill,
            fold,
            elements: self.elements() as i64,
            area: Divisor::new(area),
            columns: Divisor::new(columns),
            rows: rows as i32,
            lo: within(self.band.lo),
            hi: within(self.band.hi),
            lead: lead as u32,
            phase: ((area - lead % area) % area) as u32,
            in_place,
            nontemporal_loads,
            nontemporal_stores,
        }
    }

    fn params(
        mut self,
        variant: MaskVariant,
        fold: Fold,
        fill: [u32; 4],
        [nontemporal_loads, nontemporal_stores]: [u32; 2],
    ) -> MaskParams {
        let (input, output) = (pointer(self.input).cast_const(), pointer(self.output));
        let in_place = self.in_place.into();
        let Pieces { lanes, per_line, align_mask } = self.pieces(variant);
        let mut pieces = [per_line, 1];
        if let (MaskVariant::Transpose { tile, .. }, Some(y)) = (variant, self.input_axis()) {
            self.axes[1..=y].rotate_right(1);
            pieces[1] = self.axes[1].size.div_ceil(tile.into());
        }
        let (cut_items, first_piece_item) = self.cut_items();
        let mut params = MaskParams {
            input,
            output,
            fill,
            band: self.band,
            fold,
            pieces: pieces.map(Divisor::new),
            cut_items,
            first_piece_item,
            lanes_log2: lanes.ilog2(),
            align_mask: align_mask as u32,
            rank: self.axes.len() as u32,
            in_place,
            axes: Default::default(),
            nontemporal_loads,
            nontemporal_stores,
        };
        for (to, axis) in params.axes.iter_mut().zip(&self.axes) {
            let (input_stride, output_stride, slope) = (axis.input, axis.output, axis.slope);
            *to = MaskAxis { size: Divisor::new(axis.size), input_stride, output_stride, slope };
        }
        params
    }
}

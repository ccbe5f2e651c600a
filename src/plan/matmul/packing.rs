//! Packing, as in BLIS: an operand that no fast loader takes is first copied into the workspace, with
//! contiguous lines that start where cache lines do, and the product reads the copy.
//!
//! The product loads each element once for every tile that uses it, and the copy only once. So
//! packing wins where the other operand is wide, and loses on thin or small products.

use super::cost::Estimator;
use super::product::{Product, Side};
use super::thin::{Rival, TILED_START};
use crate::plan::batch::{Axis, Batch};
use crate::plan::copy::{Bands, Copy, Source, Storage};
use crate::plan::operand::Matrix;
use crate::plan::pieces::{CACHE_LINE, CHUNK};
use crate::plan::{Launch, Limits, Operand, Options, Target};
use crate::types::dtype::DType;
use crate::types::error::Result;
use crate::types::family::Family;

/// Microseconds that a copy adds at any size: the time of a 32 x 32 mask on an H200.
pub(super) const LAUNCH: f32 = 4.2;
/// Packing must be estimated to take at most this share of the time without it. Estimates are
/// often off by a tenth, and a tie is not worth the memory.
const CLEAR_WIN: f32 = 0.85;
/// The most that packing asks for, so that operands which fill a card are not doubled.
const MAX_BYTES: u64 = 4 << 30;

/// Bytes that memory moves in a microsecond, from published bandwidths divided by the units: an
/// H100's, and the low end of the other cards'. A low rate errs toward not packing.
pub(super) fn memory_rate(limits: &Limits) -> f32 {
    limits.units as f32 * if limits.family == Family::Hopper { 23e3 } else { 10e3 }
}

/// One way to pack: which operands, and where they go. Addresses are offsets in the workspace until
/// [`Packing::moved_to`].
pub(super) struct Packing {
    /// The product that reads the copies.
    pub product: Product,
    pub packed: [bool; 2],
    /// Both operands are one matrix, as in syrk, and read one copy.
    shared: bool,
    pub bytes: u64,
}

impl Packing {
    /// The operands that have a copy of their own.
    fn copied(&self) -> impl Iterator<Item = usize> {
        (0..if self.shared { 1 } else { 2 }).filter(|&index| self.packed[index])
    }

    pub(super) fn moved_to(mut self, address: u64) -> Self {
        for index in (0..2).filter(|&index| self.packed[index]) {
            self.product.sides[index].matrix.address += address;
        }
        self
    }

    pub(super) fn purpose(&self) -> &'static str {
        match self.packed {
            [true, true] if self.shared => "pack the matrix that is both a and b",
            [true, true] => "pack a and b",
            [first, _] if first != self.product.swapped => "pack a",
            _ => "pack b",
        }
    }
}

impl Product {
    pub(super) fn plan_copies(
        &self,
        packing: &Packing,
        operands: [&Operand; 2],
        target: &Target,
        options: &Options,
    ) -> Result<Vec<Launch>> {
        let copies = packing.copied().flat_map(|i| self.copy(i, operands[i], &packing.product));
        copies.map(|copy| copy.plan(target, options)).collect()
    }

    /// `estimate` is that of the product as it is, if it has been made. Nearly every call leaves at
    /// one of the first returns, which keeps planning quick.
    pub(super) fn best_packing(
        &self,
        operands: [&Operand; 2],
        target: &Target,
        estimate: Option<f32>,
        rival: Option<&Rival>,
    ) -> Option<Packing> {
        if rival.is_some_and(|rival| rival.beats_any_tiled(CLEAR_WIN * rival.time() - LAUNCH)) {
            return None;
        }
        let slow = [0, 1].map(|index| self.is_slow_to_load(index, target.limits));
        if slow == [false; 2] {
            return None;
        }
        let unpacked = match estimate {
            Some(estimate)
                if self.strided_operands() == [false; 2] && !self.may_split(estimate) =>
            {
                estimate
            }
            _ => self.time(target)?,
        };
        let mut to_beat = CLEAR_WIN * unpacked.min(rival.map_or(f32::INFINITY, Rival::time));
        // Packing takes at least two launches.
        if to_beat < LAUNCH + TILED_START {
            return None;
        }

        let choices: &[_] = match slow {
            [true, true] if !self.operands_are_one_matrix() => {
                &[slow, [true, false], [false, true]]
            }
            _ => &[slow],
        };
        let mut best = None;
        for packing in choices.iter().flat_map(|&packed| self.packing(packed, target.limits)) {
            if let Some(time) = self.time_with(&packing, operands, target, to_beat) {
                (best, to_beat) = (Some(packing), time);
            }
        }
        best
    }

    /// Whether the layout of an operand keeps it from this card's best loader.
    fn is_slow_to_load(&self, index: usize, limits: &Limits) -> bool {
        let (side, lines) = (&self.sides[index], self.sides[index].lines());
        let address_bits = self.batch.address_bits(index, lines.address, lines.row_stride);
        let slow = match limits.family {
            _ if self.strided_operands()[index] => true,
            // TMA takes no negative stride either.
            Family::Hopper if self.has_wgmma() => {
                !self.mappable_operands()[index] || self.needs_k_major(limits) && !side.is_k_major()
            }
            // Its direct-to-LDS loads need a multiple of 4 bytes.
            Family::Cdna4 => !address_bits.is_multiple_of(4),
            _ => !limits.takes_chunks_at(address_bits),
        };
        slow && self.k > 1 && !side.stored.misses(side.matrix.rows, side.matrix.columns)
    }

    fn has_wgmma(&self) -> bool {
        use DType::*;
        matches!(self.dtype, F16 | BF16 | I8 | U8 | Bool | F8E4M3FN | F8E5M2)
    }

    /// `wgmma` transposes only 16-bit elements.
    fn needs_k_major(&self, limits: &Limits) -> bool {
        limits.family == Family::Hopper && self.has_wgmma() && self.input_size == 1
    }

    /// Those with no contiguous axis, which kernels gather an element at a time.
    fn strided_operands(&self) -> [bool; 2] {
        self.sides.each_ref().map(|side| side.lines().column_stride != self.input_size as i64)
    }

    /// Conjugation does not count: the product does it as it reads.
    pub(super) fn operands_are_one_matrix(&self) -> bool {
        let [a, b] = self.sides.each_ref().map(|Side { matrix, stored, .. }| {
            let Matrix { address, rows, row_stride, column_stride, .. } = *matrix;
            (address, rows, row_stride, column_stride, stored.lo, stored.hi)
        });
        self.may_alias
            && a == b
            && self.batch.axes.iter().all(|axis| axis.strides[0] == axis.strides[1])
    }

    /// Lays the copies out one after the other. `None` if they are too large.
    pub(super) fn packing(&self, packed: [bool; 2], limits: &Limits) -> Option<Packing> {
        let shared = packed == [true; 2] && self.operands_are_one_matrix();
        let (mut product, mut bytes) = (self.clone(), 0);
        for index in (0..2).filter(|&index| packed[index]) {
            let address = if shared { 0 } else { bytes };
            let side = &mut product.sides[index];
            // A copy that need not transpose is the quicker.
            let k_major = side.is_k_major() || self.needs_k_major(limits);
            let turned = |matrix: Matrix| if k_major { matrix } else { matrix.transposed() };
            let lines = turned(side.matrix);
            let pitch = line_pitch(lines.columns * self.input_size);
            side.matrix = turned(Matrix {
                address,
                row_stride: if lines.rows > 1 { pitch as i64 } else { 0 },
                column_stride: self.input_size as i64,
                ..lines
            });
            // A batch axis that is broadcast stays so, and its matrix is copied once.
            let mut size = pitch.checked_mul(lines.rows)?;
            for axis in product.batch.axes.iter_mut().filter(|axis| axis.strides[index] != 0) {
                axis.strides[index] = size as i64;
                size = size.checked_mul(axis.size)?;
            }
            bytes = size.checked_add(address).filter(|&end| end <= MAX_BYTES)?;
            bytes = bytes.next_multiple_of(CACHE_LINE);
        }
        Some(Packing { product, packed, shared, bytes })
    }

    /// Copies the elements of an operand that are stored, to where `packed` reads them. The rest of
    /// the workspace stays as it was: no product's result depends on a dead element or on padding.
    fn copy(&self, index: usize, operand: &Operand, packed: &Product) -> Option<Copy> {
        let Side { matrix, stored, .. } = self.sides[index];
        let [from, to] = [matrix, packed.sides[index].matrix]
            .map(|matrix| Storage::strided(Matrix { conjugate: false, ..matrix }));
        let axes = self.batch.axes.iter().zip(&packed.batch.axes).map(|(from, to)| Axis {
            size: from.size,
            strides: [from.strides[index], to.strides[index]],
        });
        let batch = Batch { axes: axes.filter(|axis| axis.strides[0] != 0).collect() };
        let (source, size) = (Source::Input(from, operand), [matrix.rows, matrix.columns]);
        Copy::new(source, to, size, Bands::only(stored), batch, self.dtype)
    }

    /// The estimate for the best kernel, split or not, with the gathering of strided operands counted.
    fn time(&self, target: &Target) -> Option<f32> {
        let mut estimator = Estimator::new(self, target);
        estimator.strided = self.strided_operands();
        let options = Options::default();
        let whole = self.choose(&estimator, target, &options).ok()?.0.cost;
        Some(
            self.split_beating(whole, &estimator, target, &options)
                .map_or(whole, |split| split.cost()),
        )
    }

    /// The estimate for the copies and then the product, if it is less than `to_beat`.
    fn time_with(
        &self,
        packing: &Packing,
        operands: [&Operand; 2],
        target: &Target,
        to_beat: f32,
    ) -> Option<f32> {
        let (mut copying, mut reading) = (0.0, 0.0);
        for index in packing.copied() {
            let copy = self.copy(index, operands[index], &packing.product)?;
            let one_way = copy.bytes() as f32 / memory_rate(target.limits);
            copying += LAUNCH + 2.0 * one_way * copy.cost(target)?;
            reading += one_way;
        }
        if copying + reading.max(TILED_START) >= to_beat {
            return None;
        }
        // A product's estimate knows only the caches, and a thin one is bound by memory.
        let time = copying + packing.product.time(target)?.max(reading);
        (time < to_beat).then_some(time)
    }
}

/// The bytes from one packed line to the next. No line then touches more cache lines than it must.
pub(in crate::plan) fn line_pitch(bytes: u64) -> u64 {
    if bytes < CACHE_LINE {
        return bytes.next_power_of_two().max(CHUNK);
    }
    // Lines a multiple of 512 bytes apart would crowd a few channels of an MI300's L2 cache.
    let pitch = bytes.next_multiple_of(CACHE_LINE);
    if pitch.is_multiple_of(512) { pitch + CACHE_LINE } else { pitch }
}

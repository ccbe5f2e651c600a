//! Plans copies of bands between strided and packed matrices: pack, unpack, and the masks that do
//! more than copy and fill.

mod bands;
pub(crate) mod pack;
mod periodic;
mod storage;
mod triangle;

pub(super) use bands::Bands;
pub(super) use periodic::GOOD_ENOUGH;
use smallvec::SmallVec;
pub(super) use storage::Storage;

use super::batch::Batch;
use super::caching::{Flow, nontemporal};
use super::choose::Candidate;
use super::launch::Geometry;
use super::pieces::{CACHE_LINE, CHUNK, LONG_LINE, Pieces, SECTOR, longest_lead};
use super::{Launch, Limits, Operand, Options, Target};
use crate::kernels::abi::{
    self, Band, CopyParams, CopyPass, Divisor, Lines, TRIHIP_MAX_PASSES, TileTriangle,
};
use crate::kernels::copy::CopyVariant;
use crate::kernels::{Group, Kernel};
use crate::types::dtype::DType;
use crate::types::error::Result;
use crate::types::triangle::Rest;
use crate::types::value::Value;

/// Where the live elements come from.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Input(Storage, &'a Operand<'a>),
    /// They are in the output, which this operand is, already.
    InPlace(&'a Operand<'a>),
    Value([u32; 4]),
}

/// A copy in the output's frame: the band of each pass is of `at - line`.
pub(super) struct Copy {
    output: Lines,
    /// As in [`Storage`].
    start: u64,
    held: Option<Band>,
    lines: u64,
    passes: SmallVec<[CopyPass; TRIHIP_MAX_PASSES as usize]>,
    readable: [u64; 2],
    mirrors_in_place: bool,
    batch: Batch<2>,
    size: u64,
}

/// The bits of each imaginary part in a chunk, and of its sign.
fn imaginary_bits(dtype: DType) -> [[u32; 4]; 2] {
    const SIGN: u32 = 1 << 31;
    match dtype {
        DType::Complex64 => [[0, !0, 0, !0], [0, SIGN, 0, SIGN]],
        DType::Complex128 => [[0, 0, !0, !0], [0, 0, 0, SIGN]],
        _ => [[0; 4]; 2],
    }
}

impl Copy {
    /// `None` if there is nothing to write. A mirror must have passed `check_mirror`.
    pub(super) fn new(
        source: Source,
        output: Storage,
        [rows, columns]: [u64; 2],
        bands: Bands,
        batch: Batch<2>,
        dtype: DType,
    ) -> Option<Self> {
        let Bands { live, stored, rest } = bands;
        let mut passes = SmallVec::new();
        let mut add = |band: Band, pass: CopyPass| {
            if !band.misses(rows, columns) {
                let band = if output.by_columns { band.transposed() } else { band };
                passes.push(CopyPass { band, ..pass });
            }
        };
        let fill =
            |flipped| CopyPass { flipped, kind: abi::TRIHIP_PASS_FILLS, ..Default::default() };
        let [imaginary, sign] = imaginary_bits(dtype);
        // A pass that takes each element from its own place, or from its mirror image.
        let take = |mirrors: bool, conjugates: bool| {
            let from = match source {
                Source::Input(storage, _) => storage,
                Source::InPlace(_) => output,
                Source::Value(bits) => {
                    let flips = if conjugates { sign } else { [0; 4] };
                    return fill(std::array::from_fn(|word| bits[word] ^ flips[word]));
                }
            };
            let from = if mirrors { from.transposed() } else { from };
            let crosses = from.by_columns != output.by_columns;
            CopyPass {
                source: from.lines,
                band: live,
                kept: [!0; 4],
                flipped: if from.conjugate != conjugates { sign } else { [0; 4] },
                kind: if crosses { abi::TRIHIP_PASS_CROSSES } else { abi::TRIHIP_PASS_FOLLOWS },
                opposite: mirrors.into(),
            }
        };

        let hermitian = rest == Rest::Hermitian && dtype.is_complex();
        let (in_place, unit) =
            (matches!(source, Source::InPlace(_)), [stored.lo, stored.hi] != [live.lo, live.hi]);
        let [strict, gap] = bands.strict_and_gap();
        if !in_place {
            add(if hermitian { strict } else { stored }, take(false, false));
        }
        if unit {
            add(bands.edge(), fill(Value::Int(1).bits(dtype).expect("every type holds a one")));
        }
        match rest {
            Rest::Keep => {}
            Rest::Fill(bits) => {
                live.complement(rows, columns).into_iter().for_each(|dead| add(dead, fill(bits)));
            }
            Rest::Mirror | Rest::Hermitian => add(strict.transposed(), take(true, hermitian)),
        }
        if rest.mirrors() && !in_place {
            add(gap, fill([0; 4]));
        }
        if hermitian && !unit && (in_place || gap.lo > gap.hi) {
            let pass = take(false, false);
            let real = |bits: [u32; 4]| std::array::from_fn(|word| bits[word] & !imaginary[word]);
            let (kept, flipped) = (real(pass.kept), real(pass.flipped));
            add(Band { lo: 0, hi: 0 }, CopyPass { kept, flipped, ..pass });
        }

        let readable = match source {
            Source::Input(_, operand) | Source::InPlace(operand) => operand.addresses(),
            Source::Value(_) => [0; 2],
        };
        let lines = if output.by_columns { columns } else { rows };
        let size = dtype.size() as u64;
        let Storage { lines: output, start, held, .. } = output;
        let mirrors_in_place = in_place && rest.mirrors();
        let copy =
            Self { output, start, held, lines, passes, readable, mirrors_in_place, batch, size };
        (!copy.passes.is_empty()).then_some(copy)
    }

    pub(super) fn candidates(&self, target: &Target) -> Vec<&'static str> {
        target.candidates(self.group(), |kernel, variant| {
            self.candidate(kernel, variant, target.limits)
        })
    }

    pub(super) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let (geometry, variant) = self.choose(target, options)?;
        Ok(self.launch(geometry, variant, target.limits))
    }

    fn choose(&self, target: &Target, options: &Options) -> Result<(Geometry, CopyVariant)> {
        target.choose(options, self.group(), |kernel, variant, to_beat| match variant {
            CopyVariant::Periodic { .. } if to_beat <= GOOD_ENOUGH => None,
            _ => self.candidate(kernel, variant, target.limits),
        })
    }

    pub(super) fn launch(
        &self,
        geometry: Geometry,
        variant: CopyVariant,
        limits: &Limits,
    ) -> Launch {
        let (periods, runs) = match variant {
            CopyVariant::Periodic { in_flight } => self.periodic_params(in_flight, limits),
            _ => Default::default(),
        };
        let (Pieces { lanes, per_line, align_mask }, down) = self.pieces(variant);
        let triangle = self.triangle(variant, [down, per_line], align_mask);
        let [down, per_line] = triangle.map_or([down, per_line], |triangle| triangle.items());
        let [input_begin, input_end] = self.readable;
        let [nontemporal_loads, nontemporal_stores] = nontemporal(limits, || self.flows(variant));
        let mut params = CopyParams {
            output: self.output,
            input_begin,
            input_end,
            fold: geometry.fold_params(),
            pieces: [per_line, down].map(Divisor::new),
            triangle: triangle.unwrap_or_default(),
            lines: self.lines as i64,
            lanes_log2: lanes.ilog2(),
            align_mask: align_mask as u32,
            pass_count: self.passes.len() as u64,
            passes: Default::default(),
            batch: self.batch.params(),
            batch_strides: self.batch.strides(),
            nontemporal_loads,
            nontemporal_stores,
            periods,
            runs,
        };
        params.passes[..self.passes.len()].copy_from_slice(&self.passes);
        Launch::new(geometry, variant, params)
    }

    /// About its time over that of a plain copy of its [`bytes`](Self::bytes).
    pub(super) fn cost(&self, target: &Target) -> Option<f32> {
        Some(self.choose(target, &Options::default()).ok()?.0.cost)
    }

    /// Those that it writes.
    pub(super) fn bytes(&self) -> u128 {
        self.flows(CopyVariant::Elements)[1].bytes
    }

    fn group(&self) -> Group {
        Group::Mask { size: self.size as u32 }
    }

    fn width(&self) -> u64 {
        self.output.width as u64
    }

    /// About the share of the lines that a diagonal crosses.
    fn share_on_diagonal(&self) -> f32 {
        (self.width() as f32 / self.lines as f32).min(1.0)
    }

    fn longest_lead(&self, align: u64) -> u64 {
        let strides = self.batch.address_bits(1, 0, self.output.line_stride | self.output.growth);
        longest_lead(self.output.address, strides, align)
    }

    /// What is read, and what is written.
    fn flows(&self, variant: CopyVariant) -> [Flow; 2] {
        let streams = |operand: usize, lines: &Lines| match variant {
            CopyVariant::Elements | CopyVariant::Periodic { .. } => false,
            CopyVariant::Lines { .. } => self.width() * self.size >= LONG_LINE,
            // Otherwise neighbouring tiles share cache lines.
            CopyVariant::Tiles { .. } => (self.batch)
                .address_bits(operand, lines.address, lines.line_stride | lines.growth)
                .is_multiple_of(CACHE_LINE),
        };
        let bytes = |pass: &CopyPass| {
            let elements = pass.band.count(self.lines, self.width());
            elements * u128::from(self.batch.matrices()) * u128::from(self.size)
        };
        let loading = || self.passes.iter().filter(|pass| pass.kind != abi::TRIHIP_PASS_FILLS);
        // A mirror that also copies reads its triangle twice.
        let mirrors = loading().any(|pass| pass.opposite != 0);
        let copies = loading().any(|pass| pass.opposite == 0 && pass.band.lo != pass.band.hi);
        let repeats = mirrors && copies || self.batch.axes.iter().any(|axis| axis.strides[0] == 0);
        [
            Flow {
                bytes: loading().map(bytes).sum(),
                streams: !repeats && loading().all(|pass| streams(0, &pass.source)),
            },
            Flow { bytes: self.passes.iter().map(bytes).sum(), streams: streams(1, &self.output) },
        ]
    }

    /// How a line is cut, and the items down a matrix.
    fn pieces(&self, variant: CopyVariant) -> (Pieces, u64) {
        let bytes = self.width() * self.size;
        match variant {
            CopyVariant::Elements | CopyVariant::Periodic { .. } => {
                (Pieces { lanes: 1, per_line: self.width(), align_mask: 0 }, self.lines)
            }
            CopyVariant::Lines { chunks } => {
                let align = if bytes >= LONG_LINE { CACHE_LINE } else { CHUNK };
                let accesses = (self.longest_lead(align) + bytes).div_ceil(CHUNK);
                (Pieces::new(accesses, chunks, align), self.lines)
            }
            CopyVariant::Tiles { tile, .. } => {
                // Moving lines back to a sector can add a tile to each, which is assumed to pay
                // from four cache lines on.
                let align = if bytes >= 4 * CACHE_LINE { SECTOR } else { CHUNK };
                let lead = self.longest_lead(align);
                let per_line = (lead + bytes).div_ceil(u64::from(tile) * self.size);
                let align_mask = if lead > 0 { align - 1 } else { 0 };
                // Each tile needs a mirror image.
                let mirrors = self.passes.iter().any(|pass| pass.opposite != 0);
                let down = if mirrors { per_line } else { self.lines.div_ceil(tile.into()) };
                (Pieces { lanes: 1, per_line, align_mask }, down)
            }
        }
    }

    fn triangle(
        &self,
        variant: CopyVariant,
        tiles: [u64; 2],
        align_mask: u64,
    ) -> Option<TileTriangle> {
        let CopyVariant::Tiles { tile, .. } = variant else { return None };
        let (tiles, margin) = (tiles.map(|count| count as i64), (align_mask / self.size) as i64);
        TileTriangle::covering(&self.passes, tiles, tile, margin)
    }

    /// The cost is about the time over that of a plain copy, and serves only to rank the kernels.
    /// The weights of cut lines and cut tiles come from sweeps of an H200, and the others are assumed.
    pub(super) fn candidate(
        &self,
        kernel: &Kernel,
        variant: CopyVariant,
        limits: &Limits,
    ) -> Option<Candidate> {
        if let CopyVariant::Periodic { in_flight } = variant {
            return self.candidate_periodic(in_flight, limits);
        }
        let sources = self.passes.iter().filter(|pass| pass.kind != abi::TRIHIP_PASS_FILLS);
        let mut operands = sources.map(|pass| &pass.source).chain([&self.output]);
        let contiguous = operands.all(|lines| lines.element_stride == self.size as i64);
        let crosses = self.passes.iter().any(|pass| pass.kind == abi::TRIHIP_PASS_CROSSES);
        let (pieces, down) = self.pieces(variant);
        let per_matrix = (pieces.per_line * pieces.lanes).checked_mul(down)?;
        let (cost, elements_per_thread) = match variant {
            CopyVariant::Elements => {
                let scattered = crosses && self.width().min(self.lines) * self.size > CACHE_LINE;
                (1.3 + 10.0 / self.size as f32 + if scattered { 3.0 } else { 0.0 }, 1)
            }
            CopyVariant::Lines { chunks } if contiguous && !crosses => {
                let elements = chunks * (CHUNK / self.size) as u32;
                // A chunk that the diagonal or a line's end cuts is stored by elements.
                let bytes = self.width() * self.size;
                let is_ragged = self.longest_lead(CHUNK) > 0 || !bytes.is_multiple_of(CHUNK);
                let cuts = if is_ragged { 1.0 } else { self.share_on_diagonal() };
                let waste = pieces.waste(self.width(), elements, CHUNK);
                (1.0 + 2.0 * waste + cuts * 600.0 / bytes as f32, elements)
            }
            CopyVariant::Tiles { tile, .. } if contiguous && crosses => {
                let area = self.lines as f32 * self.width() as f32;
                let covered = per_matrix as f32 * (tile * tile) as f32 / area;
                let tile_bytes = (u64::from(tile * tile) * self.size) as f32;
                // A block's fixed work is that of moving about this many more bytes.
                let fixed = 2048.0 / tile_bytes;
                // It waits for one pass before it starts the next, which more threads make shorter.
                let thread_bytes = tile_bytes / kernel.threads as f32;
                let waiting = if self.passes.len() > 1 { thread_bytes / 256.0 } else { 0.0 };
                // A tile that the diagonal cuts tests the bounds of every chunk.
                let cut = (tile as f32 / self.lines.max(self.width()) as f32).min(1.0);
                let cut = cut * (4.0 / self.size as f32).min(2.0);
                (0.4 + covered * (0.6 + fixed + waiting) + cut, tile * tile / kernel.threads)
            }
            _ => return None,
        };
        let triangle = self.triangle(variant, [down, pieces.per_line], pieces.align_mask);
        let per_matrix = triangle.map_or(per_matrix, |triangle| triangle.items().iter().product());
        let items =
            per_matrix.checked_mul(self.batch.matrices()).filter(|items| items >> 63 == 0)?;
        Some(Candidate { cost, items, elements_per_thread })
    }
}

//! Plans products, dense and structured.

mod cost;
mod decision;
mod extras;
#[cfg(test)]
mod fill_tests;
mod maps;
mod memory;
mod packing;
mod product;
mod rest;
mod schedule;
mod speeds;
mod split;
mod thin;

use cost::Estimator;
pub(crate) use memory::Decisions;
use num_complex::Complex;
pub(super) use packing::line_pitch;
pub(super) use product::Product;
use product::Side;
use schedule::Tiling;
use split::Split;

use super::launch::Geometry;
use super::operand::{Matrix, pointer};
use super::pieces::CHUNK;
use super::work::Work;
use super::{Launch, Limits, Operand, Options, Target};
use crate::kernels::abi::{self, Divisor, MatmulOperand, MatmulParams};
use crate::kernels::matmul::{MatmulVariant, Tile};
use crate::kernels::{Group, Kernel};
use crate::types::dtype::DType;
use crate::types::error::Result;
use crate::types::triangle::{EVERY_DIAGONAL, Rest, Triangle};
use crate::types::value::Value;

pub(crate) struct Problem<'a> {
    pub a: Operand<'a>,
    pub b: Operand<'a>,
    pub c: Operand<'a>,
    /// Of the rows, and of the columns.
    pub scales: [Option<Operand<'a>>; 2],
    pub addend: Option<Operand<'a>>,
    pub settings: Settings,
}

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub scalars: Scalars,
    pub a_part: Option<Triangle>,
    pub b_part: Option<Triangle>,
    pub out_part: Option<Triangle>,
    /// The lowest and the highest live diagonal of A, B and C, whatever their parts.
    pub bands: [[i64; 2]; 3],
    pub rest: Rest<[u32; 4]>,
    pub real_diagonal: bool,
    /// Whether A and B are one matrix if they have one address and layout. Two placeholders are not.
    pub may_alias: bool,
}

/// Values of the accumulator's type, as bits.
#[derive(Clone, Copy)]
pub(crate) struct Scalars {
    alpha: [u32; 4],
    beta: [u32; 4],
    /// Adding this changes no value, not even the sign of a zero.
    negative_zero: [u32; 4],
    one: [u32; 4],
    alpha_is_zero: bool,
    beta_is_zero: bool,
    beta_is_one: bool,
}

impl Scalars {
    pub(crate) fn new([alpha, beta]: [[u32; 4]; 2], sum: DType) -> Self {
        let negative_zero = Value::Complex(Complex::new(-0.0, -0.0)).bits(sum).unwrap_or_default();
        let one = Value::Int(1).bits(sum).unwrap_or_default();
        let is_zero = |bits: [u32; 4]| (0..4).all(|word| bits[word] & !negative_zero[word] == 0);
        Self {
            alpha,
            beta,
            negative_zero,
            one,
            alpha_is_zero: is_zero(alpha),
            beta_is_zero: is_zero(beta),
            beta_is_one: !is_zero(beta) && beta == one,
        }
    }
}

/// Of A, B and C.
pub(crate) fn check_types([a, b, c]: [&Operand; 3]) -> Result<()> {
    b.check_type_of(a)?;
    c.check_type_among(a.dtype.output_types(), format_args!("a product of {}", a.dtype))
}

/// How kernels tell apart the types that share their code.
fn format_of(dtype: DType) -> u32 {
    match dtype {
        DType::F16 => abi::TRIHIP_FORMAT_F16,
        DType::BF16 => abi::TRIHIP_FORMAT_BF16,
        DType::Bool => abi::TRIHIP_FORMAT_BOOL,
        DType::I8 | DType::U8 | DType::I16 | DType::U16 => abi::TRIHIP_FORMAT_INTEGER,
        DType::F8E4M3FN => abi::TRIHIP_FORMAT_E4M3,
        DType::F8E5M2 => abi::TRIHIP_FORMAT_E5M2,
        DType::F8E4M3FNUZ => abi::TRIHIP_FORMAT_E4M3_FNUZ,
        DType::F8E5M2FNUZ => abi::TRIHIP_FORMAT_E5M2_FNUZ,
        _ => abi::TRIHIP_FORMAT_WIDE,
    }
}

impl Settings {
    pub(crate) fn dense(scalars: Scalars) -> Self {
        Self {
            scalars,
            a_part: None,
            b_part: None,
            out_part: None,
            bands: [EVERY_DIAGONAL; 3],
            rest: Rest::Keep,
            real_diagonal: false,
            may_alias: false,
        }
    }
}

impl Problem<'_> {
    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        let Some(product) = self.product()? else { return Ok(Vec::new()) };
        let estimator = Estimator::new(&product, target);
        let candidate =
            |kernel: &Kernel, variant| estimator.candidate(kernel, variant, f32::INFINITY);
        Ok([
            target.candidates(Group::Matmul(product.dtype), candidate),
            product.thin_candidates(target),
        ]
        .concat())
    }

    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let Some(product) = self.product()? else { return Ok(Launch::nothing()) };
        if let Some(launch) = self.plan_rest_apart(&product, target, options)? {
            return Ok(launch);
        }
        match Split::forced_by(options)? {
            Some((options, pieces)) => product.plan_forced_split(pieces, target, &options),
            None => product.plan_with_workspace([&self.a, &self.b], target, options),
        }
    }
}

impl Product {
    /// With no tile split.
    #[inline]
    fn params(
        &self,
        geometry: &Geometry,
        variant: MatmulVariant,
        limits: &Limits,
    ) -> (MatmulParams, Work) {
        let ([row_scale, column_scale], scale_strides) = self.extras.scale_params();
        let tiles = geometry.items as u32;
        let mut params = MatmulParams {
            a: self.sides[0].operand(self.dtype),
            b: self.sides[1].operand(self.dtype),
            c: self.output(limits),
            m: Divisor::new(self.c.rows),
            n: Divisor::new(self.c.columns),
            k: self.k as i32,
            fold: geometry.fold_params(),
            clustered: (geometry.kernel.cluster > 1).into(),
            split: abi::Split { all_tiles: tiles, whole_tiles: tiles, ..Default::default() },
            row_scale,
            column_scale,
            scale_strides,
            addend: self.addend_params(),
            batch: self.batch.params(),
            batch_strides: self.batch.strides(),
            ..Default::default()
        };
        let mut work = self.work([1; 3]);
        if let Some(tile) = variant.tile()
            && let Some(tiling) = Tiling::new(self, &tile)
        {
            params.schedule = tiling.schedule(self, &tile, limits);
            params.stagger_mask = self.stagger_mask(&tile);
            match variant {
                MatmulVariant::Hopper(_) => self.plan_maps(&mut params),
                _ => self.plan_loads(&tile, limits, &mut params),
            }
            work = self.work([tile.rows.into(), tile.columns.into(), self.depth(&tile)]);
        }
        (params, work)
    }

    /// Counted in tiles of this M, N and K.
    fn work(&self, tile: [u64; 3]) -> Work {
        let (size, [a, b]) = ([self.c.rows, self.c.columns, self.k], &self.sides);
        Work::new(size, tile, [a.reach, b.reach], self.band)
    }

    /// With nothing to sum the result is exactly beta * C, even if the caller's alpha is not finite.
    fn alpha(&self) -> [u32; 4] {
        match (self.k, self.scalars.beta_is_zero) {
            (0, true) => [0; 4],
            (0, false) => self.scalars.negative_zero,
            _ => self.scalars.alpha,
        }
    }

    /// Whether C itself is read.
    fn reads_old(&self) -> bool {
        !self.scalars.beta_is_zero && self.extras.addend.is_none()
    }

    /// Whether C's rows can be written 16 bytes at a time.
    fn stores_chunks(&self, limits: &Limits) -> bool {
        let Matrix { address, row_stride, column_stride, .. } = self.c;
        column_stride == self.output_size as i64
            && limits.takes_chunks_at(self.batch.address_bits(2, address, row_stride))
    }

    fn output(&self, limits: &Limits) -> abi::MatmulOutput {
        let (c, scalars) = (self.c, &self.scalars);
        let (rest, fill) = match self.rest {
            Rest::Keep => (abi::TRIHIP_REST_KEEP, [0; 4]),
            Rest::Fill(value) => (abi::TRIHIP_REST_FILL, value),
            Rest::Mirror | Rest::Hermitian => (abi::TRIHIP_REST_MIRROR, [0; 4]),
        };
        // An addend brings the scalars with it.
        let [alpha, beta] = match self.extras.addend {
            None => [self.alpha(), scalars.beta],
            Some(_) => [scalars.one, scalars.negative_zero],
        };
        abi::MatmulOutput {
            data: pointer(c.address),
            row_stride: c.row_stride,
            column_stride: c.column_stride,
            band: self.band,
            fill,
            alpha,
            beta,
            reads_old: self.reads_old().into(),
            rest,
            format: format_of(self.output),
            vectors: self.stores_chunks(limits).into(),
            conjugates: (self.rest == Rest::Hermitian).into(),
            real_diagonal: self.real_diagonal.into(),
            ..Default::default()
        }
    }
}

impl Tile {
    /// Whether its loader takes lines that start at an address with these bits.
    fn loads_at(&self, address_bits: u64, limits: &Limits) -> bool {
        if self.mainloop.loads_direct() {
            return address_bits.is_multiple_of(4);
        }
        self.by_elements || limits.takes_chunks_at(address_bits)
    }
}

impl Side {
    fn operand(&self, dtype: DType) -> MatmulOperand {
        MatmulOperand {
            data: pointer(self.matrix.address),
            row_stride: self.matrix.row_stride,
            k_stride: self.matrix.column_stride,
            stored: self.stored,
            reach: self.reach,
            last_vector_k: -1,
            last_ragged_vector_k: -1,
            k_major: self.is_k_major().into(),
            uses_tma: 0,
            conjugate: self.matrix.conjugate.into(),
            format: format_of(dtype),
        }
    }
}

impl Product {
    /// Whether an operand can be loaded 16 bytes at a time, with 32-bit offsets inside a tile.
    fn loads_chunks(&self, index: usize, tile: &Tile, limits: &Limits) -> bool {
        let (tile_rows, depth) = ([tile.rows, tile.columns][index], self.depth(tile));
        let (side, matrix) = (&self.sides[index], self.sides[index].matrix);
        let Matrix { column_stride: along, row_stride: across, .. } = side.lines();
        let lines = if side.is_k_major() { matrix.rows.min(tile_rows.into()) } else { depth };
        self.k >= depth
            && along == self.input_size as i64
            && across.unsigned_abs().saturating_mul(lines) < 1 << 30
            && tile.loads_at(self.batch.address_bits(index, matrix.address, across), limits)
    }

    /// Lines that are a multiple of 512 bytes apart put a k-tile's loads on a quarter of an MI300's
    /// 16 channels of L2 cache, or fewer. Then neighbouring tiles start up to 7 k-tiles apart. Any
    /// further, and what one has loaded would leave the 4 MB cache before the next came to it.
    fn stagger_mask(&self, tile: &Tile) -> u32 {
        let queues = |side: &Side| side.is_k_major() && side.matrix.row_stride % 512 == 0;
        if tile.mainloop.is_ping_pong() && self.sides.iter().any(queues) { 7 } else { 0 }
    }

    /// The k in one k-tile.
    fn depth(&self, tile: &Tile) -> u64 {
        (tile.k_tile_bytes >> self.input_size.ilog2()).into()
    }

    /// Works out how far along k each operand takes the fast path.
    fn plan_loads(&self, tile: &Tile, limits: &Limits, params: &mut MatmulParams) {
        let (k, depth) = (self.k, self.depth(tile));
        let fast = [0, 1].map(|index| self.loads_chunks(index, tile, limits));

        // A short last k-tile is moved back to end at K, unless that misaligns a load.
        let misaligned = !tile.loads_at(k * self.input_size, limits)
            && (0..2).any(|index| fast[index] && self.sides[index].is_k_major());
        let last_whole_k_tile = |end: u64| (end / depth * depth) as i32 - depth as i32;
        let (last_k_tile_start, last_vector_k) = match k.checked_sub(depth) {
            Some(start) if !misaligned => (start as i32, start as i32),
            _ => ((k.saturating_sub(1) / depth * depth) as i32, last_whole_k_tile(k)),
        };
        params.last_k_tile_start = last_k_tile_start;

        for (index, operand) in [&mut params.a, &mut params.b].into_iter().enumerate() {
            if !fast[index] {
                continue;
            }
            operand.last_vector_k = last_vector_k;
            // A chunk may hang over the end of a line only where later lines hold what it reads.
            if operand.k_stride > 0 {
                let lines = (CHUNK - self.input_size).div_ceil(operand.k_stride as u64);
                operand.last_ragged_vector_k = last_whole_k_tile(k.saturating_sub(lines)).max(-1);
            }
        }
    }
}

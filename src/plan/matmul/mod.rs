//! Plans products, dense and structured.

mod cost;
mod maps;
mod product;
mod schedule;
mod speeds;
mod work;

use cost::Estimator;
use product::{Product, Side};
use schedule::Tiling;
pub(super) use work::Work;

use super::operand::{Matrix, pointer};
use super::{Launch, Limits, Operand, Options, Params, Target};
use crate::abi::{self, BatchAxis, Divisor, Factor, MatmulParams};
use crate::error::Result;
use crate::triangle::{Rest, Triangle};
use crate::variants::{Body, CHUNK_BYTES, Group, Tile};

const CHUNK: u64 = CHUNK_BYTES as u64;

pub(crate) struct Problem<'a> {
    pub a: Operand<'a>,
    pub b: Operand<'a>,
    pub c: Operand<'a>,
    pub scalars: Scalars,
    pub a_part: Option<Triangle>,
    pub b_part: Option<Triangle>,
    pub out_part: Option<Triangle>,
    pub rest: Rest<[u32; 4]>,
}

/// Values of the accumulator's type, as bits.
pub(crate) struct Scalars {
    pub alpha: u64,
    pub beta: u64,
    /// Adding this changes no value, not even the sign of a zero.
    pub negative_zero: u64,
    pub alpha_is_zero: bool,
    pub beta_is_zero: bool,
    pub beta_is_one: bool,
}

impl Problem<'_> {
    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        let Some(product) = self.product()? else { return Ok(Vec::new()) };
        let estimator = Estimator::new(&product, self.a.dtype, target.limits);
        Ok(target.candidates(Group::Matmul(self.a.dtype), |kernel| estimator.bid(kernel)))
    }

    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let Some(product) = self.product()? else { return Ok(Launch::NOTHING) };
        let limits = target.limits;
        let estimator = Estimator::new(&product, self.a.dtype, limits);
        let geometry =
            target.choose(options, Group::Matmul(self.a.dtype), |kernel| estimator.bid(kernel))?;

        let mut params = MatmulParams {
            a: product.sides[0].factor(),
            b: product.sides[1].factor(),
            c: self.output(&product, limits),
            m: Divisor::new(product.c.rows),
            n: Divisor::new(product.c.columns),
            k: product.k as i32,
            fold: geometry.fold_params(),
            paired: (geometry.kernel.cluster() > 1).into(),
            batch_rank: product.batch.len() as u32,
            ..Default::default()
        };
        for (to, axis) in params.batch.iter_mut().zip(&product.batch) {
            let [a_stride, b_stride, c_stride] = axis.strides;
            *to = BatchAxis { size: Divisor::new(axis.size), a_stride, b_stride, c_stride };
        }
        let mut work = Work::new(&product, [1; 3]);
        if let Some(tile) = geometry.kernel.tile()
            && let Some(tiling) = Tiling::new(&product, &tile)
        {
            params.schedule = tiling.schedule(&product, &tile, limits);
            match geometry.kernel.body {
                Body::Hopper(_) => product.plan_maps(&mut params),
                _ => product.plan_loads(&tile, limits, &mut params),
            }
            work =
                Work::new(&product, [tile.rows.into(), tile.columns.into(), product.depth(&tile)]);
        }
        Ok(Launch::new(geometry, Params::Matmul(params), Some(work)))
    }

    fn output(&self, product: &Product, limits: &Limits) -> abi::Product {
        let (c, scalars, size) = (product.c, &self.scalars, self.c.dtype.size());
        let (rest, fill) = match product.rest {
            Rest::Keep => (abi::TRIHIP_REST_KEEP, [0; 4]),
            Rest::Fill(value) => (abi::TRIHIP_REST_FILL, value),
            Rest::Mirror => (abi::TRIHIP_REST_MIRROR, [0; 4]),
        };
        // With nothing to sum the result is exactly beta * C, even if alpha is not finite.
        let alpha = match (product.k, scalars.beta_is_zero) {
            (0, true) => 0,
            (0, false) => scalars.negative_zero,
            _ => scalars.alpha,
        };
        let vectors = c.column_stride == size as i64
            && product.chunks_allowed(2, c.address, c.row_stride, limits);
        abi::Product {
            data: pointer(c.address),
            row_stride: c.row_stride,
            column_stride: c.column_stride,
            band: product.band,
            fill,
            alpha,
            beta: scalars.beta,
            reads_old: (!scalars.beta_is_zero).into(),
            rest,
            wide: (size > 2).into(),
            vectors: vectors.into(),
            mapped: 0,
            streams: 0,
        }
    }
}

impl Side {
    fn factor(&self) -> Factor {
        Factor {
            data: pointer(self.matrix.address),
            row_stride: self.matrix.row_stride,
            k_stride: self.matrix.column_stride,
            stored: self.stored,
            reach: self.reach,
            last_vector_k: -1,
            last_ragged_vector_k: -1,
            k_major: self.is_k_major().into(),
            mapped: 0,
        }
    }
}

impl Product {
    /// Its low zeros are those that every line of the operand starts with.
    fn address_bits(&self, operand: usize, address: u64, stride: i64) -> u64 {
        address | self.batch.iter().fold(stride, |all, axis| all | axis.strides[operand]) as u64
    }

    fn chunks_allowed(&self, operand: usize, address: u64, stride: i64, limits: &Limits) -> bool {
        limits.takes_chunks_at(self.address_bits(operand, address, stride))
    }

    /// Whether a factor can be loaded 16 bytes at a time, with 32-bit offsets inside a tile.
    fn loads_chunks(&self, index: usize, tile: &Tile, limits: &Limits) -> bool {
        let (tile_rows, depth) = ([tile.rows, tile.columns][index], self.depth(tile));
        let (side, matrix) = (&self.sides[index], self.sides[index].matrix);
        let Matrix { column_stride: along, row_stride: across, .. } = side.lines();
        let lines = if side.is_k_major() { matrix.rows.min(tile_rows.into()) } else { depth };
        self.k >= depth
            && along == self.input_size as i64
            && across.unsigned_abs().saturating_mul(lines) < 1 << 30
            && (tile.by_elements || self.chunks_allowed(index, matrix.address, across, limits))
    }

    /// The k in one step.
    fn depth(&self, tile: &Tile) -> u64 {
        (tile.step_bytes >> self.input_size.ilog2()).into()
    }

    /// Works out how far along k each factor takes the fast path.
    fn plan_loads(&self, tile: &Tile, limits: &Limits, params: &mut MatmulParams) {
        let (k, depth) = (self.k, self.depth(tile));
        let fast = [0, 1].map(|index| self.loads_chunks(index, tile, limits));

        // A short last step is moved back to end at K, unless that misaligns a load.
        let misaligned = !tile.by_elements
            && !limits.takes_chunks_at(k * self.input_size)
            && (0..2).any(|index| fast[index] && self.sides[index].is_k_major());
        let last_whole_step = |end: u64| (end / depth * depth) as i32 - depth as i32;
        let (last_step_k, last_vector_k) = match k.checked_sub(depth) {
            Some(start) if !misaligned => (start as i32, start as i32),
            _ => ((k.saturating_sub(1) / depth * depth) as i32, last_whole_step(k)),
        };
        params.last_step_k = last_step_k;

        for (index, factor) in [&mut params.a, &mut params.b].into_iter().enumerate() {
            if !fast[index] {
                continue;
            }
            factor.last_vector_k = last_vector_k;
            // A chunk may hang over the end of a line only where later lines hold what it reads.
            if factor.k_stride > 0 {
                let lines = (CHUNK - self.input_size).div_ceil(factor.k_stride as u64);
                factor.last_ragged_vector_k = last_whole_step(k.saturating_sub(lines)).max(-1);
            }
        }
    }
}

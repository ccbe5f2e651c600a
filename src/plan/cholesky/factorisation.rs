//! A checked factorisation, the choice of its kernel, and the parameters of a launch.

use crate::kernels::Group;
use crate::kernels::abi::{self, CholeskyParams, Divisor, SolveMatrix};
use crate::kernels::cholesky::CholeskyVariant;
use crate::plan::batch::Batch;
use crate::plan::choose::Candidate;
use crate::plan::launch::Geometry;
use crate::plan::operand::{Matrix, pointer};
use crate::plan::{Launch, Limits, Options, Target};
use crate::types::dtype::DType;
use crate::types::error::Result;
use crate::types::family::Family;

pub(super) const TILE: u64 = abi::TRIHIP_CHOLESKY_TILE as u64;

/// The largest side for which a thread to a matrix is the fastest: on an H200, and on the host, where
/// each barrier switches through all of a block's fibers.
const MOST_DIRECT: [u64; 2] = [2, 96];

/// `A = L * L^H`, with L lower.
#[derive(Clone)]
pub(super) struct Factorisation {
    pub a: Matrix,
    pub l: Matrix,
    /// Its address, or zero if there is none.
    pub info: u64,
    pub in_place: bool,
    /// Of the half above L's diagonal, unless that is kept.
    pub fill: Option<[u32; 4]>,
    /// Of A, info and L.
    pub batch: Batch<3>,
    pub dtype: DType,
}

impl Factorisation {
    pub(super) fn side(&self) -> u64 {
        self.l.rows
    }

    /// Along a side.
    pub(super) fn tiles(&self) -> u64 {
        self.side().div_ceil(TILE)
    }

    /// Those on and below the diagonal, from this column of tiles on.
    pub(super) fn tiles_from(&self, column: u64) -> u64 {
        let left = self.tiles() - column;
        left * (left + 1) / 2
    }

    pub(super) fn candidates(&self, target: &Target) -> Vec<&'static str> {
        target.candidates(Group::Cholesky(self.dtype), |kernel, variant| {
            self.candidate(variant, kernel.threads, target.limits)
        })
    }

    /// The launch that takes all of it.
    pub(super) fn choose(
        &self,
        target: &Target,
        options: &Options,
    ) -> Result<(Geometry, CholeskyVariant)> {
        target.choose(options, Group::Cholesky(self.dtype), |kernel, variant, _| {
            self.candidate(variant, kernel.threads, target.limits)
        })
    }

    /// The cost is only a rank: the side that a kernel works on, whatever the matrix's own.
    fn candidate(
        &self,
        variant: CholeskyVariant,
        threads: u32,
        limits: &Limits,
    ) -> Option<Candidate> {
        let (side, matrices) = (self.side(), self.batch.matrices());
        let (rank, items, elements) = match variant {
            CholeskyVariant::Direct => {
                let wins = side <= MOST_DIRECT[usize::from(limits.family == Family::Host)];
                (if wins { 0 } else { 2 * TILE }, matrices, side * side)
            }
            CholeskyVariant::LaneGroups(lanes) if (1..=lanes.into()).contains(&side) => {
                (lanes.into(), matrices.div_ceil((threads / lanes).into()), side)
            }
            CholeskyVariant::Tiles(_) if side > 0 => {
                (TILE, matrices, self.tiles_from(0) * TILE * TILE / u64::from(threads))
            }
            _ => return None,
        };
        let elements_per_thread = elements.try_into().unwrap_or(u32::MAX);
        Some(Candidate { cost: rank as f32, items, elements_per_thread })
    }

    pub(super) fn whole(&self, geometry: Geometry, variant: CholeskyVariant) -> Launch {
        let params =
            CholeskyParams { tiles_per_item: self.tiles_from(0) as i32, ..self.params(&geometry) };
        Launch::new(geometry, variant, params)
    }

    /// All but those that say which tiles the launch takes.
    pub(super) fn params(&self, geometry: &Geometry) -> CholeskyParams {
        let describe = |matrix: Matrix| SolveMatrix {
            data: pointer(matrix.address),
            row_stride: matrix.row_stride,
            column_stride: matrix.column_stride,
            by_rows: matrix.is_by_rows().into(),
            conjugate: matrix.conjugate.into(),
        };
        CholeskyParams {
            a: describe(self.a),
            l: describe(self.l),
            info: pointer(self.info),
            fold: geometry.fold_params(),
            matrices: Divisor::new(self.batch.matrices()),
            fill: self.fill.unwrap_or_default(),
            fills: self.fill.is_some().into(),
            format: match self.dtype {
                DType::F16 => abi::TRIHIP_FORMAT_F16,
                DType::BF16 => abi::TRIHIP_FORMAT_BF16,
                _ => abi::TRIHIP_FORMAT_WIDE,
            },
            side: self.side() as i32,
            batch: self.batch.params(),
            batch_strides: self.batch.strides(),
            ..Default::default()
        }
    }
}

//! The options of pack and unpack.

use anyhow::Result;
use clap::Args;
use trihip::{DType, Layout, Packing, Rest, Triangle};

use super::job::PackJob;
use crate::args::{Order, REST, Sizes, dtype, rest, sizes, triangle};
use crate::job::Placement;

#[derive(Args)]
pub struct PackArgs {
    /// Of the matrices: any batch axes, then rows and columns
    #[arg(long, value_name = "[Bx..]RxC", value_parser = sizes::<2, { usize::MAX }>)]
    shape: Sizes,
    /// The element type
    #[arg(long, default_value = "f32", value_parser = dtype())]
    dtype: DType,
    /// The triangle: lower or upper, then :K for another diagonal, then :unit
    #[arg(long, value_name = "PART", default_value = "lower", value_parser = triangle)]
    part: Triangle,
    /// The order of the packed elements; LAPACK's is column
    #[arg(long, value_enum, default_value_t)]
    packing: Order,
    /// How the matrices are stored
    #[arg(long, value_enum, default_value_t)]
    order: Order,
}

#[derive(Args)]
pub struct UnpackArgs {
    #[command(flatten)]
    pack: PackArgs,
    /// What becomes of the other half
    #[arg(long, value_name = REST, default_value = "0", allow_hyphen_values = true)]
    rest: String,
}

impl PackArgs {
    pub fn job(self, rest: Option<Rest<String>>) -> Result<PackJob> {
        let Self { shape: Sizes(shape), dtype, part, packing, order } = self;
        let matrices = order.place(&shape)?;
        let (batch, size) = matrices.layout.shape().split_at(shape.len() - 2);
        let packed = Layout::row_major([batch, &[part.count(size[0], size[1])?]].concat())?;
        let order = match packing {
            Order::Row => Packing::Row,
            Order::Column => Packing::Column,
        };
        let packed = Placement::tight(packed);
        Ok(PackJob { dtype, part, order, rest, conj: false, matrices, packed })
    }
}

impl UnpackArgs {
    pub fn job(self) -> Result<PackJob> {
        self.pack.job(Some(rest(self.rest)))
    }
}

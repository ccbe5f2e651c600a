//! The options of masks.

use anyhow::Result;
use clap::Args;
use trihip::{DType, Rest};

use super::job::{Kept, MaskJob};
use crate::args::{Order, REST, Sizes, dtype, sizes};
use crate::job::Pattern;

#[derive(Args)]
struct Output {
    /// Any batch axes, then rows and columns
    #[arg(long, value_name = "[Bx..]RxC", value_parser = sizes::<2, { usize::MAX }>)]
    shape: Sizes,
    /// The element type
    #[arg(long, default_value = "f32", value_parser = dtype())]
    dtype: DType,
    /// The value for the other elements
    #[arg(long, value_name = "VALUE", default_value = "0", allow_hyphen_values = true)]
    fill: String,
    /// What becomes of the other elements, in place of --fill
    #[arg(long, value_name = REST, allow_hyphen_values = true, conflicts_with = "fill")]
    rest: Option<String>,
}

#[derive(Args)]
struct Input {
    /// Write over the input
    #[arg(long)]
    in_place: bool,
    /// How the input is stored
    #[arg(long, value_enum, default_value_t)]
    order: Order,
}

#[derive(Args)]
pub struct TriangleArgs {
    #[command(flatten)]
    output: Output,
    /// The last diagonal kept; positive ones are above the main one
    #[arg(long, value_name = "K", default_value_t = 0, allow_hyphen_values = true)]
    diagonal: i64,
    /// Write ones on that diagonal
    #[arg(long)]
    unit: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Args)]
pub struct BandArgs {
    #[command(flatten)]
    output: Output,
    /// The lowest diagonal kept; negative ones are below the main one
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    lowest: i64,
    /// The highest diagonal kept
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    highest: i64,
    #[command(flatten)]
    input: Input,
}

#[derive(Args)]
pub struct TriArgs {
    #[command(flatten)]
    output: Output,
    /// The highest diagonal that gets the value
    #[arg(long, value_name = "K", default_value_t = 0, allow_hyphen_values = true)]
    diagonal: i64,
    /// The lowest, for a band
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    lowest: Option<i64>,
    /// The value
    #[arg(long, default_value = "1", allow_hyphen_values = true)]
    value: String,
}

impl Output {
    fn job(
        self,
        kept: Kept,
        Input { in_place, order }: Input,
        value: Option<String>,
    ) -> Result<MaskJob> {
        let Self { shape: Sizes(shape), dtype, fill, rest } = self;
        let input = order.place(&shape)?;
        let (input, output) =
            if in_place { (None, input) } else { (Some(input), Order::Row.place(&shape)?) };
        let (rest, pattern) = (rest.map_or(Rest::Fill(fill), crate::args::rest), Pattern::Bits);
        Ok(MaskJob { dtype, kept, rest, input, value, conj: false, output, pattern })
    }
}

impl TriangleArgs {
    pub fn job(self, upper: bool) -> Result<MaskJob> {
        let kept = if self.unit { Kept::unit } else { Kept::triangle };
        self.output.job(kept(upper, self.diagonal), self.input, None)
    }
}

impl BandArgs {
    pub fn job(self) -> Result<MaskJob> {
        self.output.job(Kept::Between(self.lowest, self.highest), self.input, None)
    }
}

impl TriArgs {
    pub fn job(self) -> Result<MaskJob> {
        let kept =
            self.lowest.map_or(Kept::UpTo(self.diagonal), |k| Kept::Between(k, self.diagonal));
        self.output.job(kept, Input { in_place: true, order: Order::Row }, Some(self.value))
    }
}

//! The options of a product.

use anyhow::{Result, bail, ensure};
use clap::Args;
use trihip::{DType, Triangle};

use super::job::{MatmulJob, NO_BAND};
use crate::args::{Order, REST, Sizes, dtype, rest, sizes, triangle};
use crate::job::Pattern;

#[derive(Args)]
pub struct MatmulArgs {
    /// A is MxK, B is KxN and C is MxN
    #[arg(long, value_name = "MxNxK", value_parser = sizes::<3, 3>)]
    shape: Sizes,
    /// The number of products
    #[arg(long, value_name = "B", default_value_t = 1)]
    batch: usize,
    /// The type of A and B, such as bf16, f32, complex64, i8, bool or float8_e4m3fn
    #[arg(long, default_value = "f32", value_parser = dtype(), hide_possible_values = true)]
    dtype: DType,
    /// The type of C: also f32 for f16 and bf16, i8 for i8, and f16 or bf16 for fp8 [default: that of
    /// A, but i32 for i8 and f32 for fp8]
    #[arg(long, value_parser = dtype(), hide_possible_values = true)]
    out_dtype: Option<DType>,
    /// What the product is scaled by; a complex one is written 1+2i
    #[arg(long, default_value = "1", allow_hyphen_values = true)]
    alpha: String,
    /// What C's old value, or the addend, is scaled by [default: 0, or 1 with --addend]
    #[arg(long, allow_hyphen_values = true)]
    beta: Option<String>,
    /// Add another array of C's shape, in place of C's old value
    #[arg(long)]
    addend: bool,
    /// The live half of A: lower or upper, then :K for another diagonal, then :unit
    #[arg(long, value_name = "PART", value_parser = triangle)]
    a_part: Option<Triangle>,
    /// The live half of B
    #[arg(long, value_name = "PART", value_parser = triangle)]
    b_part: Option<Triangle>,
    /// The half of C to compute
    #[arg(long, value_name = "PART", value_parser = triangle)]
    out_part: Option<Triangle>,
    /// The live diagonals of A, such as -511:0
    #[arg(long, value_name = "LOWEST:HIGHEST", value_parser = band, allow_hyphen_values = true)]
    a_band: Option<[i64; 2]>,
    /// The live diagonals of B
    #[arg(long, value_name = "LOWEST:HIGHEST", value_parser = band, allow_hyphen_values = true)]
    b_band: Option<[i64; 2]>,
    /// The diagonals of C to compute
    #[arg(long, value_name = "LOWEST:HIGHEST", value_parser = band, allow_hyphen_values = true)]
    out_band: Option<[i64; 2]>,
    /// Scale each row and each column by a value of its own
    #[arg(long)]
    scales: bool,
    /// What becomes of the rest of C
    #[arg(long, value_name = REST, default_value = "keep", allow_hyphen_values = true)]
    rest: String,
    /// How A is stored
    #[arg(long, value_enum, default_value_t)]
    a_order: Order,
    /// How B is stored
    #[arg(long, value_enum, default_value_t)]
    b_order: Order,
    /// B is A transposed, as in syrk
    #[arg(long, conflicts_with = "b_order")]
    gram: bool,
    /// Take the complex conjugate of A
    #[arg(long)]
    conj_a: bool,
    /// Take the complex conjugate of B
    #[arg(long)]
    conj_b: bool,
    /// Take the imaginary parts on C's diagonal to be zero, as in herk
    #[arg(long)]
    real_diagonal: bool,
}

fn band(text: &str) -> Result<[i64; 2]> {
    match text.split_once(':').map(|(lowest, highest)| (lowest.parse(), highest.parse())) {
        Some((Ok(lowest), Ok(highest))) => Ok([lowest, highest]),
        _ => bail!("write the lowest and the highest diagonal, as in -511:0"),
    }
}

impl MatmulArgs {
    pub fn job(self) -> Result<MatmulJob> {
        let (&[m, n, k], batch) = (&self.shape.0[..], self.batch as u64) else {
            bail!("--shape must be MxNxK");
        };
        ensure!(
            !self.gram || m == n,
            "--shape has M = {m} and N = {n}, but --gram needs them equal"
        );

        let scale = |length| self.scales.then(|| Order::Row.place(&[batch, length])).transpose();
        Ok(MatmulJob {
            types: (self.dtype, self.out_dtype.unwrap_or(self.dtype.product_type())),
            a: self.a_order.place(&[batch, m, k])?,
            b: (!self.gram).then(|| self.b_order.place(&[batch, k, n])).transpose()?,
            c: Order::Row.place(&[batch, m, n])?,
            alpha: self.alpha,
            beta: self.beta.unwrap_or_else(|| u8::from(self.addend).to_string()),
            addend: self.addend.then(|| Order::Row.place(&[batch, m, n])).transpose()?,
            parts: [self.a_part, self.b_part, self.out_part],
            bands: [self.a_band, self.b_band, self.out_band].map(|band| band.unwrap_or(NO_BAND)),
            scales: [scale(m)?, scale(n)?],
            rest: rest(self.rest),
            conj: [self.conj_a, self.conj_b],
            real_diagonal: self.real_diagonal,
            pattern: Pattern::Random,
        })
    }
}

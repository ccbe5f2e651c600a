//! The options of symm, hemm, syr2k and her2k.

use anyhow::Result;
use clap::{ArgAction, Args};
use trihip::{DType, Triangle};

use super::job::{Form, SymmetricJob};
use crate::args::{Order, REST, Sizes, dtype, rest, sizes, triangle};
use crate::job::Pattern;

#[derive(Args)]
struct Product {
    /// The number of products
    #[arg(long, value_name = "B", default_value_t = 1)]
    batch: u64,
    /// The type of A and B: any that matmul takes
    #[arg(long, default_value = "f32", value_parser = dtype(), hide_possible_values = true)]
    dtype: DType,
    /// The type of C, as for matmul. One of 16 bits needs a workspace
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
    /// How A is stored
    #[arg(long, value_enum, default_value_t)]
    a_order: Order,
    /// How B is stored
    #[arg(long, value_enum, default_value_t)]
    b_order: Order,
}

#[derive(Args)]
pub struct SymmArgs {
    /// The side of A, and the other size of B and C
    #[arg(long, value_name = "SIDExCOUNT", value_parser = sizes::<2, 2>)]
    shape: Sizes,
    /// The stored half of A: lower or upper, then :K for a strict one, or :unit
    #[arg(long, value_name = "PART", default_value = "lower", value_parser = triangle)]
    part: Triangle,
    /// With false, A is on the right of B
    #[arg(long, value_name = "true|false", default_value_t = true, action = ArgAction::Set)]
    left: bool,
    #[command(flatten)]
    product: Product,
}

#[derive(Args)]
pub struct Syr2kArgs {
    /// The rows and columns of A and of B
    #[arg(long, value_name = "SIDExK", value_parser = sizes::<2, 2>)]
    shape: Sizes,
    /// The half of C to compute: lower or upper, then :K for another diagonal
    #[arg(long, value_name = "PART", default_value = "lower", value_parser = triangle)]
    part: Triangle,
    /// What becomes of the rest of C
    #[arg(long, value_name = REST, default_value = "keep", allow_hyphen_values = true)]
    rest: String,
    #[command(flatten)]
    product: Product,
}

impl Product {
    /// The sizes are those of A, B and C.
    fn job(
        self,
        form: Form<String>,
        (part, hermitian): (Triangle, bool),
        sizes: [[u64; 2]; 3],
    ) -> Result<SymmetricJob> {
        let [a, b, c] = sizes.map(|[rows, columns]| [self.batch, rows, columns]);
        Ok(SymmetricJob {
            types: (self.dtype, self.out_dtype.unwrap_or(self.dtype.product_type())),
            a: self.a_order.place(&a)?,
            b: self.b_order.place(&b)?,
            c: Order::Row.place(&c)?,
            addend: self.addend.then(|| Order::Row.place(&c)).transpose()?,
            alpha: self.alpha,
            beta: self.beta.unwrap_or_else(|| u8::from(self.addend).to_string()),
            form,
            part,
            hermitian,
            conj: [false; 2],
            pattern: Pattern::Random,
        })
    }
}

impl SymmArgs {
    pub fn job(self, hermitian: bool) -> Result<SymmetricJob> {
        let (side, count) = (self.shape.0[0], self.shape.0[1]);
        let b = if self.left { [side, count] } else { [count, side] };
        self.product.job(Form::Symm { left: self.left }, (self.part, hermitian), [[side; 2], b, b])
    }
}

impl Syr2kArgs {
    pub fn job(self, hermitian: bool) -> Result<SymmetricJob> {
        let (a, form) = ([self.shape.0[0], self.shape.0[1]], Form::Syr2k(rest(self.rest)));
        self.product.job(form, (self.part, hermitian), [a, a, [a[0]; 2]])
    }
}

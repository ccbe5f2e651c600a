//! Products.

use std::ops::RangeInclusive;

use candle_core::{D, DType, Result, Tensor};
use trihip::dynamic::{Matmul, Region};
use trihip::{Rest, Triangle};

use crate::graph::{Tracked, of, widened};
use crate::launch::{Inputs, launch, our_type};
use crate::masks::{folded, masked, rest_of};

/// `alpha * a * b + beta * addend`, with its options, which are those of [`trihip::Matmul`]. Nothing
/// happens until [`run`](Self::run).
#[derive(Clone, Debug)]
#[must_use = "an operation does nothing until it is run"]
pub struct Product {
    a: Tensor,
    b: Tensor,
    addend: Option<Tensor>,
    /// Of the rows, and of the columns.
    scales: [Option<Tensor>; 2],
    alpha: f64,
    beta: Option<f64>,
    /// Of a, b and the result.
    live: [Region; 3],
    rest: Rest<f64>,
    out_dtype: Option<DType>,
}

impl Product {
    pub(crate) fn new(a: &Tensor, b: &Tensor) -> Self {
        Self {
            a: a.clone(),
            b: b.clone(),
            addend: None,
            scales: [None, None],
            alpha: 1.0,
            beta: None,
            live: [Region::Whole; 3],
            rest: Rest::Keep,
            out_dtype: None,
        }
    }

    pub(crate) fn within(self, live: [Region; 3]) -> Self {
        Self { live, ..self }
    }

    fn with_region(mut self, operand: usize, region: Region) -> Self {
        self.live[operand] = region;
        self
    }

    /// Takes `a` to be zero outside a triangle, whatever is stored there, and skips that work.
    pub fn a_part(self, part: Triangle) -> Self {
        self.with_region(0, Region::Triangle(part))
    }

    /// The same for `b`.
    pub fn b_part(self, part: Triangle) -> Self {
        self.with_region(1, Region::Triangle(part))
    }

    /// Computes only a triangle of the result. The [`rest`](Self::rest) is zeros by default.
    pub fn out_part(self, part: Triangle) -> Self {
        self.with_region(2, Region::Triangle(part))
    }

    /// Gives `a` a band of diagonals, each a column minus a row, in place of a triangle.
    pub fn a_band(self, diagonals: RangeInclusive<i64>) -> Self {
        self.with_region(0, Region::Band(*diagonals.start(), *diagonals.end()))
    }

    /// The same for `b`.
    pub fn b_band(self, diagonals: RangeInclusive<i64>) -> Self {
        self.with_region(1, Region::Band(*diagonals.start(), *diagonals.end()))
    }

    /// The same for the result.
    pub fn out_band(self, diagonals: RangeInclusive<i64>) -> Self {
        self.with_region(2, Region::Band(*diagonals.start(), *diagonals.end()))
    }

    /// What the result has outside its triangle or band.
    pub fn rest(self, rest: Rest<f64>) -> Self {
        Self { rest, ..self }
    }

    /// Scales the product. The default is one.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// Is added before the result is rounded. It has the result's type, and broadcasts to its shape.
    pub fn addend(self, addend: &Tensor) -> Self {
        Self { addend: Some(addend.clone()), ..self }
    }

    /// Scales the addend. The default is one.
    pub fn beta(self, beta: f64) -> Self {
        Self { beta: Some(beta), ..self }
    }

    /// A factor for each row of `a * b`: `[..., M]`, which broadcasts.
    pub fn row_scale(mut self, scale: &Tensor) -> Self {
        self.scales[0] = Some(scale.clone());
        self
    }

    /// A factor for each column of `a * b`: `[..., N]`, which broadcasts.
    pub fn column_scale(mut self, scale: &Tensor) -> Self {
        self.scales[1] = Some(scale.clone());
        self
    }

    /// The result's type: also f32 for 16-bit factors, and f16 or bf16 for fp8.
    pub fn out_dtype(self, dtype: DType) -> Self {
        Self { out_dtype: Some(dtype), ..self }
    }

    /// Queues the work, and gives the result.
    pub fn run(self) -> Result<Tensor> {
        let result = launch(self.inputs(), |call| {
            call.run(&Matmul {
                addend: call.optional(2),
                row_scale: call.optional(3),
                column_scale: call.optional(4),
                alpha: self.alpha.into(),
                beta: self.beta.map(Into::into),
                live: self.live,
                rest: rest_of(self.rest),
                out_dtype: self.out_dtype.map(|own| our_type("out_dtype", own)).transpose()?,
                ..Matmul::new(call.input(0), call.input(1))
            })
        })?;
        Tracked::among(self.inputs()).record(result, move |_, grad| self.backward(grad))
    }

    fn inputs(&self) -> Inputs<'_, 5> {
        [
            ("a", Some(&self.a)),
            ("b", Some(&self.b)),
            ("addend", self.addend.as_ref()),
            ("row_scale", self.scales[0].as_ref()),
            ("column_scale", self.scales[1].as_ref()),
        ]
    }

    fn backward(&self, result_grad: &Tensor) -> Result<[Option<Tensor>; 5]> {
        // A vector is a column on the right, and a row on the left.
        let (mut a, mut b, mut grad) = (self.a.clone(), self.b.clone(), result_grad.clone());
        if b.rank() == 1 {
            (b, grad) = (b.unsqueeze(1)?, grad.unsqueeze(grad.rank())?);
        }
        if a.rank() == 1 {
            (a, grad) = (a.unsqueeze(0)?, grad.unsqueeze(grad.rank() - 1)?);
        }
        let ([a_live, b_live, live], [rows, columns]) = (self.live, &self.scales);
        // Its dead half is not cleared: the products below take `live` as a factor's part.
        let grad = folded(&grad, live, self.rest)?;

        let of_a = of(&self.a, || {
            let product =
                Self::new(&scaled(&grad, columns, D::Minus2)?.to_dtype(a.dtype())?, &b.t()?);
            let product = Self { scales: [rows.clone(), None], alpha: self.alpha, ..product };
            product.within([live, b_live.transpose(), a_live.stored()]).run()
        })?;
        let of_b = of(&self.b, || {
            let product = Self::new(&a.t()?, &scaled(&grad, rows, D::Minus1)?.to_dtype(a.dtype())?);
            let product = Self { scales: [None, columns.clone()], alpha: self.alpha, ..product };
            let matrices = product.within([a_live.transpose(), live, b_live.stored()]).run()?;
            if self.b.rank() == 1 { matrices.squeeze(D::Minus1) } else { Ok(matrices) }
        })?;
        let of_addend = of(self.addend.as_ref(), || {
            (masked(&grad, live)? * self.beta.unwrap_or(1.0))?.reshape(result_grad.shape())
        })?;

        // The sums are made again, since dividing the result by a scale would fail at zero.
        let needs_terms = self.scales.iter().flatten().any(Tensor::track_op);
        let terms = needs_terms.then(|| {
            let wide = widened(&grad)?;
            let sums =
                Self::new(&a, &b).alpha(self.alpha).within(self.live).out_dtype(wide.dtype());
            masked(&(wide * sums.run()?)?, live)
        });
        let terms = terms.transpose()?;
        let of_scale = |scale: &Option<Tensor>, other, [constant, summed]: [D; 2]| match &terms {
            Some(terms) => of(scale.as_ref(), || scaled(terms, other, constant)?.sum(summed)),
            None => Ok(None),
        };
        let of_rows = of_scale(rows, columns, [D::Minus2, D::Minus1])?;
        let of_columns = of_scale(columns, rows, [D::Minus1, D::Minus2])?;
        Ok([of_a, of_b, of_addend, of_rows, of_columns])
    }
}

/// Matrices times a scale, which is the same all along their axis `constant`.
fn scaled(x: &Tensor, scale: &Option<Tensor>, constant: D) -> Result<Tensor> {
    let Some(scale) = scale else { return Ok(x.clone()) };
    let (x, scale) = (widened(x)?, widened(scale)?);
    x.broadcast_mul(&if scale.rank() == 0 { scale } else { scale.unsqueeze(constant)? })
}

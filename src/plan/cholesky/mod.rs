//! Plans Cholesky factorisations, and the solves and inverses that use a factor.

mod blocked;
pub(crate) mod factored;
mod factorisation;
mod method;

use factorisation::Factorisation;
use method::Method;

use super::batch::Batch;
use super::workspace::Request;
use super::{Launch, Operand, Options, Target};
use crate::kernels::solve::SOLVE_TYPES;
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};
use crate::types::triangle::{Rest, Triangle};

/// It bounds the number of launches, and keeps the count of a matrix's tiles within 31 bits.
const MAX_SIDE: u64 = 1 << 20;

pub(crate) struct Problem<'a> {
    /// `None` in place.
    pub a: Option<Operand<'a>>,
    pub factor: Operand<'a>,
    pub info: Option<Operand<'a>>,
    pub part: Triangle,
    pub rest: Rest<[u32; 4]>,
}

/// The rules for a matrix that is to be factored, and for a factor.
fn check_square_triangle(matrices: &Operand, part: Triangle) -> Result<()> {
    matrices.check_type_among(SOLVE_TYPES, "a Cholesky factor")?;
    if part.diagonal != 0 || part.unit {
        let rule = "a Cholesky factor ends at the main diagonal, which is not a unit one";
        return Err(Error::Argument {
            name: "the part",
            value: part.to_string(),
            rule: rule.into(),
        });
    }
    let matrix = matrices.matrix()?;
    if matrix.rows != matrix.columns {
        return Err(matrices.shape_error("its matrices must be square"));
    }
    if matrix.rows > MAX_SIDE {
        let what = format!("the number of rows of {}", matrices.name);
        return Err(Error::TooLarge { what, value: matrix.rows.into(), limit: MAX_SIDE });
    }
    Ok(())
}

impl Problem<'_> {
    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        Ok(self.factorisation()?.map_or(Vec::new(), |own| own.candidates(target)))
    }

    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let Some(factorisation) = self.factorisation()? else { return Ok(Launch::nothing()) };
        let forced = Method::forced_by(options)?;
        let options = forced.as_ref().map_or(options, |(options, _)| options);
        let (geometry, variant) = factorisation.choose(target, options)?;
        let forced = forced.as_ref().map(|&(_, method)| method);
        let (mut method, lent) = factorisation.methods(variant, forced, target.limits);
        let mut request = lent.map(|lent| {
            Request::new(factorisation.mailbox_bytes(lent), "factor on the whole card at once")
        });
        let mut mailbox = 0;
        if let (Some(request), Some(lent), Some(workspace)) =
            (&mut request, lent, options.workspace)
        {
            (method, mailbox) = (lent, request.grant(workspace)?);
        }
        let mut launch = match method {
            Method::Whole => factorisation.whole(geometry, variant),
            _ => factorisation.blocked(
                method,
                mailbox,
                self.input(),
                (&geometry, variant),
                target,
                options,
            )?,
        };
        launch.plan.workspace = request;
        Ok(launch)
    }

    fn input(&self) -> &Operand<'_> {
        self.a.as_ref().unwrap_or(&self.factor)
    }

    /// `None` if there is nothing to write.
    fn factorisation(&self) -> Result<Option<Factorisation>> {
        let (input, factor) = (self.input(), &self.factor);
        check_square_triangle(input, self.part)?;
        factor.check_type_of(input)?;
        let (a, l) = (input.matrix()?, factor.matrix()?);
        if (l.rows, l.columns) != (a.rows, a.rows) {
            let rule = format!("it must have {0} rows and {0} columns, as a has", a.rows);
            return Err(factor.shape_error(rule));
        }
        let fill = match self.rest {
            Rest::Keep => None,
            Rest::Fill(bits) => Some(bits),
            Rest::Mirror | Rest::Hermitian => {
                let rule = "a factor's other half can only be kept or filled";
                return Err(Error::Argument {
                    name: "the rest",
                    value: "a mirror".into(),
                    rule: rule.into(),
                });
            }
        };
        factor.placed().check_distinct_elements()?;
        let in_place = factor.is_same_as(input);
        if !in_place {
            factor.check_apart_from(input)?;
        }

        let batch = match &self.info {
            Some(info) => self.batch_with(info)?,
            None => {
                let mut batch = Batch::new([(input, 2), (factor, 2), (factor, 2)])?;
                batch.axes.iter_mut().for_each(|axis| axis.strides[1] = 0);
                batch
            }
        };
        if self.info.as_ref().unwrap_or(factor).layout.is_empty() {
            return Ok(None);
        }
        // The transpose of A is its conjugate, so the transpose of an upper factor is its lower one.
        let [a, l] = [a, l].map(|own| if self.part.upper { own.transposed() } else { own });
        let info = self.info.map(|info| info.matrix_with([false; 2])).transpose()?;
        let (info, dtype) = (info.map_or(0, |info| info.address), factor.dtype);
        Ok(Some(Factorisation { a, l, info, in_place, fill, batch, dtype }))
    }

    fn batch_with(&self, info: &Operand) -> Result<Batch<3>> {
        let (input, factor) = (self.input(), &self.factor);
        info.check_type_among(&[DType::I32], "a Cholesky factorisation")?;
        let shape = &factor.layout.shape()[..factor.layout.shape().len() - 2];
        if info.layout.shape() != shape {
            let rule = format!("it must be {shape:?}, with one element for each matrix");
            return Err(info.shape_error(rule));
        }
        info.placed().check_distinct_elements()?;
        info.check_apart_from(input)?;
        info.check_apart_from(factor)?;
        let batch = Batch::new([(input, 2), (info, 0), (factor, 2)])?;
        // Matrices with no elements still get their info.
        if factor.layout.is_empty() { Batch::new([(info, 0); 3]) } else { Ok(batch) }
    }
}

//! symm, hemm, syr2k and her2k.

use pyo3::prelude::*;
use trihip::dynamic::{Symm, Symmetric, Syr2k};
use trihip::{DType, reference};

use crate::array::Array;
use crate::call::Call;
use crate::errors::Result;
use crate::library::Object;
use crate::matmul::autocasts_product;
use crate::operation::Operation;
use crate::options::{Number, RestOption, rest_of};
use crate::oracle::{Operand, Oracle, Outcome, element, typed_rest, with_product_types};
use crate::parts::Part;

/// The oracle's product, with the options that the four have in common.
macro_rules! expecting {
    ($symmetric:path, $hermitian:path, $call:expr, $operands:expr, $oracle:expr) => {{
        let (call, (a, b, c, addend)): (&Symmetric, &Operands) = (&$call, &$operands);
        let function = if call.hermitian { $hermitian } else { $symmetric };
        let mut product = function(call.part, a.input::<A>()?, b.input()?, c.input::<C>()?);
        if let Some(addend) = addend {
            product = product.addend(addend.input()?);
        }
        if let Some(beta) = call.beta {
            product = product.beta(element(beta)?);
        }
        product.alpha(element(call.alpha)?).slack($oracle.slack)
    }};
}

/// A, B, C's old value, and the addend.
type Operands<'a> = (Operand<'a>, Operand<'a>, Operand<'a>, Option<Operand<'a>>);

fn operands<'a>(call: &Symmetric<'a>, oracle: &Oracle<'a>) -> Result<Operands<'a>> {
    let c = oracle.old.clone();
    let addend = call.addend.map(|addend| oracle.operand(addend)?.broadcast_to(c.shape()));
    Ok((oracle.operand(call.a)?, oracle.operand(call.b)?, c, addend.transpose()?))
}

fn is_changed_by_autocast(call: &Symmetric, lower: DType) -> bool {
    autocasts_product([call.a, call.b], call.addend, lower)
}

impl Operation for Symm<'_> {
    fn is_changed_by_autocast(&self, lower: DType) -> bool {
        is_changed_by_autocast(&self.product, lower)
    }

    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        let mut operands = operands(&self.product, oracle)?;
        // The oracle takes only matrices: a vector is a column on the right of A, and a row on its left.
        if let (_, b, c, addend) = &mut operands
            && b.shape().len() == 1
        {
            for operand in [b, c].into_iter().chain(addend) {
                *operand = operand.clone().with_axis(usize::from(!self.left))?;
            }
        }
        with_product_types!(self.product.a.dtype(), oracle.actual.dtype, A, C => {
            let product = expecting!(reference::symm, reference::hemm, self.product, operands, oracle);
            oracle.judge(&product.left(self.left).expected()?)
        })
    }
}

impl Operation for Syr2k<'_> {
    fn is_changed_by_autocast(&self, lower: DType) -> bool {
        is_changed_by_autocast(&self.product, lower)
    }

    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        let (operands, rest) = (operands(&self.product, oracle)?, oracle.outputs.rest(self.rest));
        with_product_types!(self.product.a.dtype(), oracle.actual.dtype, A, C => {
            let update = expecting!(reference::syr2k, reference::her2k, self.product, operands, oracle);
            oracle.judge(&update.rest(typed_rest(rest)?).expected()?)
        })
    }
}

fn common<'a, 'py>(
    [a, b]: [&'a Array<'py>; 2],
    addend: &'a Option<Array<'py>>,
    out_dtype: Option<&Object<'py>>,
    [alpha, beta]: [Number; 2],
    (Part(part), hermitian): (Part, bool),
) -> Result<Symmetric<'a>> {
    Ok(Symmetric {
        a,
        b,
        addend: addend.as_deref(),
        alpha: alpha.for_type("alpha", a.dtype())?,
        beta: Some(beta.for_type("beta", a.dtype())?),
        out_dtype: out_dtype.map(|dtype| a.type_named("out_dtype", dtype)).transpose()?,
        part,
        hermitian,
    })
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn symm<'py>(
    out: Option<&Object<'py>>,
    a: &Object<'py>,
    b: &Object<'py>,
    out_dtype: Option<&Object<'py>>,
    alpha: Number,
    beta: Number,
    addend: Option<&Object<'py>>,
    part: Part,
    hermitian: bool,
    left: bool,
) -> Result<Object<'py>> {
    let call = Call::new("a", a)?;
    let (b, addend) = (call.another("b", b)?, call.optional("addend", addend)?);
    let product = common([&call.first, &b], &addend, out_dtype, [alpha, beta], (part, hermitian))?;
    call.finish(&Symm { product, left }, out)
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn syr2k<'py>(
    out: Option<&Object<'py>>,
    a: &Object<'py>,
    b: &Object<'py>,
    out_dtype: Option<&Object<'py>>,
    alpha: Number,
    beta: Number,
    addend: Option<&Object<'py>>,
    part: Part,
    hermitian: bool,
    rest: Option<RestOption>,
) -> Result<Object<'py>> {
    let call = Call::new("a", a)?;
    let (b, addend) = (call.another("b", b)?, call.optional("addend", addend)?);
    let product = common([&call.first, &b], &addend, out_dtype, [alpha, beta], (part, hermitian))?;
    call.finish(&Syr2k { product, rest: rest_of(rest, b.dtype().product_type())? }, out)
}

//! symm and syr2k.

use candle_core::{D, Result, Tensor};
use trihip::dynamic::{self, Region, Symm, Symmetric, Syr2k};
use trihip::{Rest, Triangle};

use crate::graph::{Tracked, of};
use crate::launch::launch;
use crate::masks::{folded, masked, rest_of};
use crate::product::Product;

fn plain<'a>(part: Triangle, a: &'a dynamic::Tensor, b: &'a dynamic::Tensor) -> Symmetric<'a> {
    let (addend, alpha, beta) = (None, 1.into(), None);
    Symmetric { a, b, addend, alpha, beta, part, hermitian: false, out_dtype: None }
}

pub(crate) fn symm(part: Triangle, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let inputs = [("a", Some(a)), ("b", Some(b))];
    let result = launch(inputs, |call| {
        call.run(&Symm { product: plain(part, call.input(0), call.input(1)), left: true })
    })?;
    let (tracked, a, b) = (Tracked::among(inputs), a.clone(), b.clone());
    tracked.record(result, move |_, grad| {
        let column = |x: &Tensor| if b.rank() == 1 { x.unsqueeze(x.rank()) } else { Ok(x.clone()) };
        // A stored element stands for its image too, so it gets a rank-2k update, which counts the
        // diagonal twice.
        let of_a = of(&a, || {
            let stored = Region::Triangle(part).stored().triangle().unwrap_or(part);
            let both = syr2k(stored, &column(grad)?, &column(&b)?, Rest::Keep)?;
            &both - (masked(&both, Region::Band(0, 0))? * 0.5)?
        })?;
        let of_b = of(&b, || {
            let matrices = symm(part, &a, &column(grad)?)?;
            if b.rank() == 1 { matrices.squeeze(D::Minus1) } else { Ok(matrices) }
        })?;
        Ok([of_a, of_b])
    })
}

pub(crate) fn syr2k(part: Triangle, a: &Tensor, b: &Tensor, rest: Rest<f64>) -> Result<Tensor> {
    let inputs = [("a", Some(a)), ("b", Some(b))];
    let result = launch(inputs, |call| {
        call.run(&Syr2k { product: plain(part, call.input(0), call.input(1)), rest: rest_of(rest) })
    })?;
    let (tracked, a, b, live) =
        (Tracked::among(inputs), a.clone(), b.clone(), Region::Triangle(part));
    tracked.record(result, move |_, grad| {
        // Each factor is in both terms, one of which is the other's image.
        let half = masked(&folded(grad, live, rest)?, live)?;
        let both = (&half + half.t()?)?;
        Ok([of(&a, || Product::new(&both, &b).run())?, of(&b, || Product::new(&both, &a).run())?])
    })
}

//! Masks.

use candle_core::{Result, Tensor};
use trihip::dynamic::{Kept, Mask, Region};
use trihip::{Rest, Triangle, Value};

use crate::graph::Tracked;
use crate::launch::launch;

pub(crate) fn rest_of(rest: Rest<f64>) -> Rest<Value> {
    match rest {
        Rest::Fill(value) => Rest::Fill(value.into()),
        Rest::Mirror => Rest::Mirror,
        Rest::Hermitian => Rest::Hermitian,
        _ => Rest::Keep,
    }
}

pub(crate) fn mask(x: &Tensor, live: Region, rest: Rest<f64>) -> Result<Tensor> {
    let inputs = [("x", Some(x))];
    let result = launch(inputs, |call| {
        let kept = match live.triangle() {
            Some(part) => Kept::Triangle(part, call.input(0)),
            None => Kept::Band(live.band(), call.input(0)),
        };
        call.run(&Mask { kept, rest: rest_of(rest) })
    })?;
    Tracked::among(inputs).record(result, move |_, grad| {
        Ok([Some(masked(&folded(grad, live, rest)?, live.stored())?)])
    })
}

/// With zeros outside `live`, whatever was there.
pub(crate) fn masked(x: &Tensor, live: Region) -> Result<Tensor> {
    if live == Region::Whole { Ok(x.clone()) } else { mask(x, live, Rest::Fill(0.0)) }
}

/// The gradient of a result's live elements, each of which a mirror uses twice. What this has outside
/// them means nothing.
pub(crate) fn folded(grad: &Tensor, live: Region, rest: Rest<f64>) -> Result<Tensor> {
    if !matches!(rest, Rest::Mirror | Rest::Hermitian) {
        return Ok(grad.clone());
    }
    let is_lower = live.triangle().map_or(*live.band().end() <= 0, Triangle::is_lower);
    let strict = if is_lower { Region::Band(i64::MIN, -1) } else { Region::Band(1, i64::MAX) };
    grad + masked(&grad.t()?, strict)?
}

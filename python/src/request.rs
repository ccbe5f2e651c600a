//! `plan` and `compare` call a public function, which then does not run its operation. So they take
//! just the arguments that it does, with its defaults and its checks.

use std::cell::Cell;

use pyo3::prelude::*;
use trihip::plan::Limits;

use crate::array::Array;
use crate::errors::{Result, wrong_value};
use crate::library::Object;

pub enum Request {
    /// With no limits, the plan is for the arrays' device.
    Plan(Option<Limits>),
    Compare {
        actual: Py<PyAny>,
        slack: f64,
    },
}

thread_local! {
    static REQUEST: Cell<Option<Box<Request>>> = const { Cell::new(None) };
}

/// Only one operation sees a request.
pub fn take() -> Option<Request> {
    REQUEST.take().map(|request| *request)
}

fn ask<'py>(call: &Object<'py>, request: Request) -> Result<Object<'py>> {
    let before = REQUEST.replace(Some(Box::new(request)));
    let outcome = call.call0();
    REQUEST.set(before);
    Ok(outcome?)
}

#[pyfunction]
pub fn plan<'py>(call: &Object<'py>, target: Option<&str>) -> Result<Object<'py>> {
    ask(call, Request::Plan(target.map(Limits::for_target).transpose()?))
}

#[pyfunction]
pub fn compare<'py>(actual: &Object<'py>, call: &Object<'py>, slack: f64) -> Result<Object<'py>> {
    if slack.is_nan() || slack < 0.0 {
        return wrong_value(format!("slack is {slack}, but it must be zero or more"));
    }
    // If it is half aligned, the caller must hear of that, and not the function that is called.
    Array::new("the result", actual)?;
    ask(call, Request::Compare { actual: actual.clone().unbind(), slack })
}

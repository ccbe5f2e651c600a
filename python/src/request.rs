//! `plan` and `compare` call a public function, which then does not run its operation. So they take
//! just the arguments that it does, with its defaults and its checks. `directly` has it run.

use std::cell::Cell;

use pyo3::prelude::*;
use trihip::plan::Limits;

use crate::array::Array;
use crate::errors::{Result, wrong_value};
use crate::library::Object;

pub enum Request {
    /// Run it here, whatever PyTorch is recording.
    Run,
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

pub fn is_pending() -> bool {
    REQUEST.with(|slot| {
        let request = slot.take();
        let is_pending = request.is_some();
        slot.set(request);
        is_pending
    })
}

fn ask<'py>(call: &Object<'py>, request: Request) -> Result<Object<'py>> {
    let before = REQUEST.replace(Some(Box::new(request)));
    let outcome = call.call0();
    REQUEST.set(before);
    Ok(outcome?)
}

#[pyfunction]
pub fn directly<'py>(call: &Object<'py>) -> Result<Object<'py>> {
    ask(call, Request::Run)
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

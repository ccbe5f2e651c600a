//! A pack or an unpack with made-up operands.

use anyhow::Result;
use trihip::plan::Plan;
use trihip::{DType, Device, Packing, Rest, Stream, Triangle, View, ViewMut, reference};

use super::array::Array;
use super::sample::{Sample, parse_rest};
use super::{
    Coverage, Loaded, Pattern, Placement, Planner, Tuning, Verdict, Work, conj_if, for_any_type,
    planned, tuned,
};

#[derive(Clone, Debug)]
pub struct PackJob {
    pub dtype: DType,
    pub part: Triangle,
    pub order: Packing,
    /// What becomes of the other half when unpacking, and `None` when packing.
    pub rest: Option<Rest<String>>,
    pub conj: bool,
    pub matrices: Placement,
    pub packed: Placement,
}

#[derive(Clone, Copy)]
struct Settings<T> {
    part: Triangle,
    order: Packing,
    rest: Option<Rest<T>>,
    conj: bool,
}

/// Evaluates `$body` with `$operation` a pack or an unpack.
macro_rules! with_operation {
    ($settings:expr, $input:expr, $output:expr, |$operation:ident| $body:expr) => {{
        let Settings { part, order, rest, conj } = $settings;
        let (input, output) = (conj_if!(conj, $input), $output);
        if let Some(rest) = rest {
            let $operation = trihip::unpack(part, input, output).packing(order).rest(rest);
            $body
        } else {
            let $operation = trihip::pack(part, input, output).packing(order);
            $body
        }
    }};
}

impl PackJob {
    pub(super) fn plan(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        for_any_type!(self.plan_as(planner, tuning))
    }

    pub(super) fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        for_any_type!(self.load_as(stream))
    }

    pub(super) fn work(&self) -> Work {
        let bytes = |operand: &Placement| (operand.layout.len() * self.dtype.size()) as f64;
        let fills = self.rest.as_ref().is_some_and(|rest| *rest != Rest::Keep);
        let written = bytes(if fills { &self.matrices } else { &self.packed });
        Work { read: bytes(&self.packed), written, operations: 0.0 }
    }

    fn input_and_output(&self) -> [&Placement; 2] {
        if self.rest.is_some() {
            [&self.packed, &self.matrices]
        } else {
            [&self.matrices, &self.packed]
        }
    }

    fn settings<T: Sample>(&self) -> Result<Settings<T>> {
        let rest = self.rest.as_ref().map(parse_rest).transpose()?;
        Ok(Settings { part: self.part, order: self.order, rest, conj: self.conj })
    }

    fn plan_as<T: Sample>(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        let [input, output] = self.input_and_output().map(|operand| &operand.layout);
        let (input, output) = (View::<T>::placeholder(input)?, ViewMut::placeholder(output)?);
        Ok(with_operation!(self.settings()?, input, output, |it| planned!(
            tuned!(it, tuning),
            planner
        ))?)
    }

    fn load_as<T: Sample>(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let [input, output] = self.input_and_output();
        Ok(Box::new(LoadedPack::<T> {
            settings: self.settings()?,
            input: Array::new(stream, input, (Pattern::Bits, 1), &|_, _| true)?,
            output: Array::new(stream, output, (Pattern::Bits, 2), &|_, _| true)?,
        }))
    }
}

struct LoadedPack<T: Sample> {
    settings: Settings<T>,
    input: Array<T>,
    output: Array<T>,
}

impl<T: Sample> Loaded for LoadedPack<T> {
    fn kernels(&mut self, device: &Device) -> trihip::Result<Vec<&'static str>> {
        with_operation!(self.settings, self.input.view()?, self.output.view_mut()?, |it| it
            .kernels(device))
    }

    fn run(&mut self, stream: &Stream, tuning: &Tuning) -> trihip::Result<Plan> {
        with_operation!(self.settings, self.input.view()?, self.output.view_mut()?, |it| tuned!(
            it, tuning
        )
        .run(stream))
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        let Settings { part, order, rest, conj } = self.settings;
        let (input, old) = (conj_if!(conj, self.input.original()?), self.output.original()?);
        let expected = match rest {
            Some(rest) => reference::unpack(part, input, old).packing(order).rest(rest).expected(),
            None => reference::pack(part, input).packing(order).expected(),
        };
        self.output.verify(stream, coverage, &expected?)
    }

    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.output.reset(stream, coverage)
    }
}

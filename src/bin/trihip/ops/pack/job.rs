//! A pack or an unpack with made-up operands.

use anyhow::Result;
use bytemuck::Pod;
use trihip::{
    DType, DynView, DynViewMut, Element, Packing, Rest, Stream, Triangle, Value, reference,
};

use crate::job::{
    Array, Coverage, Job, Launch, Loaded, Oracle, Placement, Scalar, Verdict, Work, by_bits,
    conj_if, erased, launchable, map_fill, parse_rest,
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
struct Settings {
    part: Triangle,
    order: Packing,
    rest: Option<Rest<Scalar>>,
    one: Scalar,
    conj: bool,
}

launchable!(trihip::Pack<'_, Value>);
launchable!(trihip::Unpack<'_, Value>);

/// The strict triangle inside a unit one.
pub fn without_edge(part: Triangle) -> Triangle {
    match part.is_lower() {
        true => Triangle::lower().diagonal(part.edge().saturating_sub(1)),
        false => Triangle::upper().diagonal(part.edge().saturating_add(1)),
    }
}

impl PackJob {
    fn input_and_output(&self) -> [&Placement; 2] {
        if self.rest.is_some() {
            [&self.packed, &self.matrices]
        } else {
            [&self.matrices, &self.packed]
        }
    }
}

impl Job for PackJob {
    fn placeholder(&self) -> Result<Box<dyn Launch>> {
        let [input, output] = self.input_and_output();
        Ok(Settings::of(self)?.launch(input.view(self.dtype)?, output.view_mut(self.dtype)?))
    }

    fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let [input, output] = self.input_and_output();
        Ok(Box::new(LoadedPack {
            settings: Settings::of(self)?,
            input: Array::of_bits(stream, self.dtype, input, 1)?,
            output: Array::of_bits(stream, self.dtype, output, 2)?,
        }))
    }

    fn work(&self) -> Work {
        let bytes = |operand: &Placement| (operand.layout.len() * self.dtype.size()) as f64;
        let fills = self.rest.as_ref().is_some_and(|rest| *rest != Rest::Keep);
        let written = bytes(if fills { &self.matrices } else { &self.packed });
        Work { read: bytes(&self.packed), written, operations: 0.0 }
    }
}

impl Settings {
    fn of(job: &PackJob) -> Result<Self> {
        let rest = job.rest.as_ref().map(|rest| parse_rest(job.dtype, rest)).transpose()?;
        let one = Scalar::parse(job.dtype, "a unit edge", "1")?;
        Ok(Self { part: job.part, order: job.order, rest, one, conj: job.conj })
    }

    fn launch<'a>(self, input: DynView<'a>, output: DynViewMut<'a>) -> Box<dyn Launch + 'a> {
        let Self { part, order, rest, conj, .. } = self;
        let input = conj_if!(conj, input);
        match rest.map(|rest| map_fill(rest, Scalar::value)) {
            Some(rest) => Box::new(trihip::unpack(part, input, output).packing(order).rest(rest)),
            None => Box::new(trihip::pack(part, input, output).packing(order)),
        }
    }
}

struct LoadedPack {
    settings: Settings,
    input: Array,
    output: Array,
}

impl LoadedPack {
    fn oracle<T: Element + Pod>(&self) -> trihip::Result<Box<dyn Oracle + '_>> {
        let Settings { part, order, rest, one, conj } = self.settings;
        let (input, old) = (conj_if!(conj, self.input.original::<T>()?), self.output.original()?);
        let expected = match rest.map(|rest| map_fill(rest, Scalar::get)) {
            Some(rest) => reference::unpack(part, input, old)
                .packing(order)
                .rest(rest)
                .one(one.get())
                .expected(),
            None => {
                let pack =
                    |part| reference::pack(part, input.clone()).packing(order).one(one.get());
                match pack(part).expected()? {
                    whole if whole.shape() == self.output.layout().shape() => Ok(whole),
                    _ => pack(without_edge(part)).expected(),
                }
            }
        };
        expected.map(erased)
    }
}

impl Loaded for LoadedPack {
    fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>> {
        Ok(self.settings.launch(self.input.view()?, self.output.view_mut()?))
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        self.output.verify(stream, coverage, &*by_bits!(self.output.dtype(), Self::oracle)(self)?)
    }

    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.output.reset(stream, coverage)
    }
}

//! Plans masks. Those that copy and fill have kernels of their own, and the others are copies.

mod axes;
mod kernels;
mod periodic;

use std::cell::LazyCell;

use axes::Axes;
use kernels::AnyMask;

use super::band::{check_mirror, refuse_diagonals};
use super::batch::Batch;
use super::choose::Candidate;
use super::copy::{self, Bands, Copy, Storage};
use super::{Launch, Operand, Options, Target};
use crate::kernels::abi::Band;
use crate::kernels::copy::CopyVariant;
use crate::kernels::{Body, Group, Kernel, Variant};
use crate::types::error::Result;
use crate::types::triangle::{Rest, Triangle};

/// Where the kept elements come from.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Input(Operand<'a>),
    InPlace,
    Value([u32; 4]),
}

pub(crate) struct Problem<'a> {
    pub source: Source<'a>,
    pub output: Operand<'a>,
    /// The lowest and the highest diagonal.
    pub kept: [i64; 2],
    /// The kept diagonals are this triangle, and its edge gets ones.
    pub unit: Option<Triangle>,
    pub rest: Rest<[u32; 4]>,
}

#[allow(clippy::large_enum_variant)] // Boxing would allocate on every call.
enum Method {
    Mask(Axes, [u32; 4]),
    Copy(Copy),
}

/// A kernel for a mask that copies and fills. The periodic copy competes with the masks' own, for
/// small and narrow matrices that are transposed or have gaps.
#[derive(Clone, Copy)]
enum Masking {
    Own(AnyMask),
    Copy(CopyVariant),
}

impl Variant for Masking {
    fn of(body: Body) -> Option<Self> {
        match body {
            Body::Copy(periodic @ CopyVariant::Periodic { .. }) => Some(Self::Copy(periodic)),
            _ => AnyMask::of(body).map(Self::Own),
        }
    }
}

impl Problem<'_> {
    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        match self.method()? {
            None => Ok(Launch::nothing()),
            Some(Method::Copy(copy)) => copy.plan(target, options),
            Some(Method::Mask(axes, fill)) => {
                let candidate = self.masking(&axes, target);
                let chosen = target.choose(options, self.group(), candidate)?;
                Ok(match chosen {
                    (geometry, Masking::Own(own)) => {
                        axes.launch(geometry, own, fill, target.limits)
                    }
                    (geometry, Masking::Copy(variant)) => {
                        let copy = self.copy()?.expect("the kernel was a candidate");
                        copy.launch(geometry, variant, target.limits)
                    }
                })
            }
        }
    }

    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        Ok(match self.method()? {
            None => Vec::new(),
            Some(Method::Copy(copy)) => copy.candidates(target),
            Some(Method::Mask(axes, _)) => {
                let candidate = self.masking(&axes, target);
                target.candidates(self.group(), |kernel, own| candidate(kernel, own, f32::INFINITY))
            }
        })
    }

    /// Each kernel's candidate, given the cost to beat.
    fn masking(
        &self,
        axes: &Axes,
        target: &Target,
    ) -> impl Fn(&Kernel, Masking, f32) -> Option<Candidate> {
        // A mask may have more batch axes than a copy can.
        let copy = LazyCell::new(|| self.copy().ok().flatten());
        move |kernel, masking, to_beat| match masking {
            Masking::Own(own) => axes.candidate(kernel, own, target.limits),
            Masking::Copy(_) if to_beat <= copy::GOOD_ENOUGH => None,
            Masking::Copy(variant) => copy.as_ref()?.candidate(kernel, variant, target.limits),
        }
    }

    fn input(&self) -> &Operand<'_> {
        if let Source::Input(input) = &self.source { input } else { &self.output }
    }

    fn group(&self) -> Group {
        Group::Mask { size: self.output.dtype.size() as u32 }
    }

    /// Checks the operands. `None` if there is nothing to write.
    fn method(&self) -> Result<Option<Method>> {
        let (input, output) = (self.input(), &self.output);
        output.check_type_of(input)?;
        input.matrix()?;
        let (to, shape) = (output.matrix()?, input.layout.shape());
        if output.layout.shape() != shape {
            return Err(output.shape_error(format!("it must have the input's shape, {shape:?}")));
        }
        if self.unit.is_some_and(|part| part.diagonals() != self.kept) {
            return Err(refuse_diagonals(self.kept, "only a triangle can have a unit edge"));
        }
        check_mirror(self.rest, (self.kept, self.unit.is_some()), output)?;
        output.placed().check_distinct_elements()?;
        let in_place = output.is_same_as(input);
        if !in_place {
            output.check_apart_from(input)?;
        }
        if output.layout.is_empty() {
            return Ok(None);
        }

        match (self.source, self.rest) {
            (Source::Input(_) | Source::InPlace, Rest::Fill(fill))
                if !input.conjugate && self.unit.is_none() =>
            {
                let band = Band::between(self.kept, to.rows, to.columns);
                let axes = Axes::new([input, output], band, in_place)?;
                Ok(axes.map(|axes| Method::Mask(axes, fill)))
            }
            _ => Ok(self.copy()?.map(Method::Copy)),
        }
    }

    /// For operands that have been checked. `None` if there is nothing to write.
    fn copy(&self) -> Result<Option<Copy>> {
        let (input, output) = (self.input(), &self.output);
        let (from, to) = (input.matrix()?, output.matrix()?);
        let live = Band::between(self.kept, to.rows, to.columns);
        let stored = self.unit.map_or(live, |t| Band::of(Some(t.stored()), to.rows, to.columns));
        let in_place = output.is_same_as(input) && !matches!(self.source, Source::Value(_));
        let mut bands = Bands { live, stored, rest: self.rest };
        let [from, to] = bands.trim([from, to], in_place);
        let source = match self.source {
            Source::Value(bits) => copy::Source::Value(bits),
            _ if in_place => copy::Source::InPlace(output),
            _ => copy::Source::Input(Storage::strided(from), input),
        };
        let batch = Batch::new([(input, 2), (output, 2)])?;
        let (size, storage) = ([to.rows, to.columns], Storage::strided(to));
        Ok(Copy::new(source, storage, size, bands, batch, output.dtype))
    }
}

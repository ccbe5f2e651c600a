//! Plans masks. Those that copy and fill have kernels of their own, and the others are copies.

mod axes;
mod kernels;

use axes::Axes;

use super::band::{check_mirror, refuse_diagonals};
use super::batch::Batch;
use super::copy::{self, Bands, Copy, Storage};
use super::{Launch, Operand, Options, Target};
use crate::kernels::Group;
use crate::kernels::abi::Band;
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

impl Problem<'_> {
    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        match self.method()? {
            None => Ok(Launch::nothing()),
            Some(Method::Copy(copy)) => copy.plan(target, options),
            Some(Method::Mask(axes, fill)) => {
                let (geometry, variant) =
                    target.choose(options, self.group(), |kernel, own, _| {
                        axes.candidate(kernel, own, target.limits)
                    })?;
                Ok(axes.launch(geometry, variant, fill, target.limits))
            }
        }
    }

    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        Ok(match self.method()? {
            None => Vec::new(),
            Some(Method::Copy(copy)) => copy.candidates(target),
            Some(Method::Mask(axes, _)) => target
                .candidates(self.group(), |kernel, own| axes.candidate(kernel, own, target.limits)),
        })
    }

    fn group(&self) -> Group {
        Group::Mask { size: self.output.dtype.size() as u32 }
    }

    /// Checks the operands. `None` if there is nothing to write.
    fn method(&self) -> Result<Option<Method>> {
        let output = &self.output;
        let input = if let Source::Input(input) = &self.source { input } else { output };
        output.check_type_of(input)?;
        let (from, to, shape) = (input.matrix()?, output.matrix()?, input.layout.shape());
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

        let band = Band::between(self.kept, to.rows, to.columns);
        let source = match (self.source, self.rest) {
            (Source::Value(bits), _) => copy::Source::Value(bits),
            (_, Rest::Fill(fill)) if !input.conjugate && self.unit.is_none() => {
                let axes = Axes::new([input, output], band, in_place)?;
                return Ok(axes.map(|axes| Method::Mask(axes, fill)));
            }
            _ if in_place => copy::Source::InPlace(output),
            _ => copy::Source::Input(Storage::strided(from), input),
        };
        let batch = Batch::new([(input, 2), (output, 2)])?;
        let (size, storage) = ([to.rows, to.columns], Storage::strided(to));
        let stored = self.unit.map_or(band, |t| Band::of(Some(t.stored()), to.rows, to.columns));
        let bands = Bands { live: band, stored, rest: self.rest };
        Ok(Copy::new(source, storage, size, bands, batch, output.dtype).map(Method::Copy))
    }
}

//! Plans pack and unpack.

use super::{Copy, Source, Storage};
use crate::kernels::abi::Band;
use crate::plan::band::check_mirror;
use crate::plan::batch::Batch;
use crate::plan::{Launch, Operand, Options, Target};
use crate::types::error::{Error, Result};
use crate::types::triangle::{Packing, Rest, Triangle};

pub(crate) struct Problem<'a> {
    pub input: Operand<'a>,
    pub output: Operand<'a>,
    pub part: Triangle,
    pub order: Packing,
    /// What becomes of the other half when unpacking, and `None` when packing.
    pub rest: Option<Rest<[u32; 4]>>,
}

impl Problem<'_> {
    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        self.copy()?.map_or(Ok(Launch::nothing()), |copy| copy.plan(target, options))
    }

    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        Ok(self.copy()?.map_or(Vec::new(), |copy| copy.candidates(target)))
    }

    fn copy(&self) -> Result<Option<Copy>> {
        let Self { input, output, part, .. } = self;
        output.check_type_of(input)?;
        let packs = self.rest.is_none();
        let (matrices, vectors) = if packs { (input, output) } else { (output, input) };
        let (matrix, vector) = (matrices.matrix()?, vectors.vector()?);
        if part.unit {
            let rule = "a packed triangle holds its edge: leave that out with a diagonal".into();
            return Err(Error::Argument { name: "the part", value: part.to_string(), rule });
        }
        let size = [matrix.rows, matrix.columns];
        let band = Band::of(Some(*part), matrix.rows, matrix.columns);
        let count = band.count(matrix.rows, matrix.columns);
        if u128::from(vector.columns) != count {
            let rule = format!("its last axis must be {count}, for {part} of a {size:?} matrix");
            return Err(vectors.shape_error(rule));
        }
        let rest = self.rest.unwrap_or(Rest::Keep);
        check_mirror(rest, part.diagonals(), matrices)?;
        let [from, to] = if packs { [2, 1] } else { [1, 2] };
        let batch = Batch::new([(input, from), (output, to)])?;
        output.placed().check_distinct_elements()?;
        output.check_apart_from(input)?;
        if output.layout.is_empty() {
            return Ok(None);
        }

        let packed = Storage::packed(vector, band, size, self.order == Packing::Column);
        let strided = Storage::strided(matrix);
        let (from, to) = if packs { (strided, packed) } else { (packed, strided) };
        Ok(Copy::new(Source::Input(from, input), to, size, (band, rest), batch, output.dtype))
    }
}

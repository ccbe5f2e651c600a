//! Plans pack and unpack.

use super::{Bands, Copy, Source, Storage};
use crate::kernels::abi::Band;
use crate::plan::band::check_mirror;
use crate::plan::batch::Batch;
use crate::plan::{Launch, Operand, Options, Target};
use crate::types::error::Result;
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
        let size = [matrix.rows, matrix.columns];
        let [live, stored] = [*part, part.stored()].map(|t| Band::of(Some(t), size[0], size[1]));
        // A unit triangle is packed with places for its edge, as in LAPACK, or without.
        let count = |band: Band| band.count(matrix.rows, matrix.columns);
        let Some(held) = [live, stored].into_iter().find(|&b| count(b) == vector.columns.into())
        else {
            let mut rule =
                format!("its last axis must be {}, for {part} of a {size:?} matrix", count(live));
            if count(stored) != count(live) {
                rule += &format!(", or {} without its edge", count(stored));
            }
            return Err(vectors.shape_error(rule));
        };
        let rest = self.rest.unwrap_or(Rest::Keep);
        check_mirror(rest, (part.diagonals(), part.unit), matrices)?;
        let [from, to] = if packs { [2, 1] } else { [1, 2] };
        let batch = Batch::new([(input, from), (output, to)])?;
        output.placed().check_distinct_elements()?;
        output.check_apart_from(input)?;
        if output.layout.is_empty() {
            return Ok(None);
        }

        let mut bands = Bands { live: if packs { held } else { live }, stored, rest };
        let holds_edge = count(held) == count(live);
        let [matrix] = bands.trim([matrix], false);
        let held = if holds_edge { bands.live } else { bands.stored };
        let size = [matrix.rows, matrix.columns];
        let packed = Storage::packed(vector, held, size, self.order == Packing::Column);
        let strided = Storage::strided(matrix);
        let (from, to) = if packs { (strided, packed) } else { (packed, strided) };
        Ok(Copy::new(Source::Input(from, input), to, size, bands, batch, output.dtype))
    }
}

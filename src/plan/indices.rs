//! Plans tril_indices and triu_indices.

use super::choose::Candidate;
use super::operand::{Matrix, pointer};
use super::{Launch, Operand, Options, Target};
use crate::kernels::Group;
use crate::kernels::abi::{Band, IndicesParams, Listing};
use crate::kernels::indices::IndicesVariant;
use crate::kernels::mask::FLAT_LANES;
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};
use crate::types::triangle::Triangle;

pub(crate) struct Problem<'a> {
    pub output: Operand<'a>,
    pub part: Triangle,
    pub size: [usize; 2],
    /// Of the first entry, if the output is a window of the list.
    pub start: Option<usize>,
}

impl Problem<'_> {
    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        let candidates = |list: IndicesParams| {
            target.candidates(self.group(), |_, own| candidate(own, list.count))
        };
        Ok(self.list()?.map_or(Vec::new(), candidates))
    }

    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let Some(list) = self.list()? else { return Ok(Launch::nothing()) };
        let (geometry, variant) =
            target.choose(options, self.group(), |_, own, _| candidate(own, list.count))?;
        let params = IndicesParams { fold: geometry.fold_params(), ..list };
        Ok(Launch::new(geometry, variant, params))
    }

    fn group(&self) -> Group {
        Group::Indices { size: self.output.dtype.size() as u32 }
    }

    fn check_shape(&self, total: usize) -> Result<Matrix> {
        let Self { output, part, size, start } = self;
        let fits = |count: usize| match start {
            None => count == total,
            Some(start) => total.checked_sub(*start).is_some_and(|left| count <= left),
        };
        if !matches!(output.layout.shape(), &[2, count] if fits(count)) {
            let list = format!("{part} of a {size:?} matrix has {total} elements");
            return Err(output.shape_error(match start {
                None => format!("it must be [2, {total}], as {list}"),
                Some(start) => format!("it must be [2, n] with {start} + n in range, and {list}"),
            }));
        }
        output.placed().check_distinct_elements()?;
        output.matrix()
    }

    /// `None` if there is nothing to write.
    fn list(&self) -> Result<Option<IndicesParams>> {
        self.output.check_type_among(&[DType::I32, DType::I64], "indices")?;
        let total = self.part.count(self.size[0], self.size[1])?;
        let output = self.check_shape(total)?;
        let ([rows, columns], count) = (self.size.map(|side| side as u64), output.columns);
        let band = Band::of(Some(self.part), rows, columns);
        if total > 0 && self.output.dtype == DType::I32 {
            let ends =
                [band.transposed().columns_of(0..columns, rows), band.columns_of(0..rows, columns)];
            let largest = ends[0].end.max(ends[1].end) - 1;
            if largest > i32::MAX as u64 {
                let rule = format!("it cannot hold the index {largest}: use i64");
                return Err(Error::DType { operand: self.output.name, dtype: DType::I32, rule });
            }
        }
        if count == 0 {
            return Ok(None);
        }

        let start = self.start.unwrap_or(0) as u64;
        let (address, stride, first) = if self.part.upper {
            let last =
                output.address.wrapping_add_signed((count as i64 - 1) * output.column_stride);
            (last, -output.column_stride, total as u64 - start - count)
        } else {
            (output.address, output.column_stride, start)
        };
        Ok(Some(IndicesParams {
            rows: pointer(address),
            columns: pointer(address.wrapping_add_signed(output.row_stride)),
            stride,
            fold: Default::default(),
            first,
            count,
            listing: Listing::new(band, self.part.upper, [rows, columns]),
        }))
    }
}

fn candidate(IndicesVariant { entries }: IndicesVariant, count: u64) -> Option<Candidate> {
    let lanes = u64::from(FLAT_LANES);
    Some(Candidate {
        cost: 1.0,
        items: count.div_ceil(lanes * u64::from(entries)) * lanes,
        elements_per_thread: 2 * entries,
    })
}

//! A mask with made-up operands.

use anyhow::Result;
use bytemuck::Pod;
use trihip::{DType, DynView, DynViewMut, Element, Rest, Stream, Triangle, Value, reference};

use crate::job::{
    Array, Coverage, Job, Launch, Loaded, Oracle, Pattern, Placement, Scalar, Verdict, Work,
    by_bits, conj_if, elements_where, erased, launchable, map_fill, parse_rest,
};

#[derive(Clone, Debug)]
pub struct MaskJob {
    pub dtype: DType,
    pub kept: Kept,
    pub rest: Rest<String>,
    /// `None` in place, or with a value.
    pub input: Option<Placement>,
    pub value: Option<String>,
    pub conj: bool,
    pub output: Placement,
    pub pattern: Pattern,
}

/// The diagonals that triu, tril and band keep.
#[derive(Clone, Copy, Debug)]
pub enum Kept {
    From(i64),
    UpTo(i64),
    Between(i64, i64),
    /// A triangle whose edge gets ones.
    Unit(Triangle),
}

impl Kept {
    pub fn triangle(upper: bool, diagonal: i64) -> Self {
        if upper { Self::From(diagonal) } else { Self::UpTo(diagonal) }
    }

    pub fn unit(upper: bool, diagonal: i64) -> Self {
        let half = if upper { Triangle::upper() } else { Triangle::lower() };
        Self::Unit(half.diagonal(diagonal).unit())
    }

    fn range(self) -> std::ops::RangeInclusive<i64> {
        match self {
            Self::From(lowest) => lowest..=i64::MAX,
            Self::UpTo(highest) => i64::MIN..=highest,
            Self::Between(lowest, highest) => lowest..=highest,
            Self::Unit(part) => Self::triangle(!part.is_lower(), part.edge()).range(),
        }
    }
}

#[derive(Clone, Copy)]
struct Settings {
    kept: Kept,
    rest: Rest<Scalar>,
    value: Option<Scalar>,
    one: Scalar,
    conj: bool,
}

launchable!(trihip::Mask<'_, Value>);

impl Job for MaskJob {
    fn placeholder(&self) -> Result<Box<dyn Launch>> {
        let input = self.input.as_ref().map(|input| input.view(self.dtype)).transpose()?;
        Ok(Settings::of(self)?.launch(input, self.output.view_mut(self.dtype)?))
    }

    fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let (settings, dtype) = (Settings::of(self)?, self.dtype);
        let data =
            |placement| Array::new(stream, dtype, placement, (self.pattern, 1), &|_, _| true);
        let (input, output) = match &self.input {
            Some(input) => (Some(data(input)?), Array::of_bits(stream, dtype, &self.output, 2)?),
            None => (None, data(&self.output)?),
        };
        Ok(Box::new(LoadedMask { settings, input, output }))
    }

    fn work(&self) -> Work {
        let (layout, size) = (&self.output.layout, self.dtype.size() as f64);
        let kept =
            |row: usize, column: usize| self.kept.range().contains(&(column as i64 - row as i64));
        let (kept, all) = (size * elements_where(layout, kept), size * layout.len() as f64);
        let dead = if self.rest == Rest::Keep { 0.0 } else { all - kept };
        let (read, written) = match (&self.input, &self.value, &self.rest) {
            (_, Some(_), _) => (0.0, kept + dead),
            (Some(_), ..) => (kept, kept + dead),
            (None, _, Rest::Fill(_)) => (0.0, dead),
            _ => (dead, dead),
        };
        Work { read, written, operations: 0.0 }
    }
}

impl Settings {
    fn of(job: &MaskJob) -> Result<Self> {
        let value = job.value.as_ref().map(|text| Scalar::parse(job.dtype, "--value", text));
        let (value, rest) = (value.transpose()?, parse_rest(job.dtype, &job.rest)?);
        let one = Scalar::parse(job.dtype, "a unit edge", "1")?;
        Ok(Self { kept: job.kept, rest, value, one, conj: job.conj })
    }

    fn launch<'a>(
        &self,
        input: Option<DynView<'a>>,
        output: DynViewMut<'a>,
    ) -> Box<dyn Launch + 'a> {
        let input = input.map(|view| conj_if!(self.conj, view));
        let mask = match (self.value.map(Scalar::value), input, self.kept) {
            (Some(value), _, Kept::UpTo(k)) => trihip::tri(value, output).diagonal(k),
            (Some(value), _, kept) => trihip::tri(value, output).diagonals(kept.range()),
            (_, Some(input), Kept::Unit(part)) => trihip::copy_triangle(part, input, output),
            (_, None, Kept::Unit(part)) => trihip::mirror(part, output),
            (_, Some(input), Kept::From(k)) => trihip::triu(input, output).diagonal(k),
            (_, Some(input), Kept::UpTo(k)) => trihip::tril(input, output).diagonal(k),
            (_, Some(input), kept) => trihip::band(kept.range(), input, output),
            (_, None, Kept::From(k)) => trihip::triu_in_place(output).diagonal(k),
            (_, None, Kept::UpTo(k)) => trihip::tril_in_place(output).diagonal(k),
            (_, None, kept) => trihip::band_in_place(kept.range(), output),
        };
        Box::new(mask.rest(map_fill(self.rest, Scalar::value)))
    }
}

struct LoadedMask {
    settings: Settings,
    input: Option<Array>,
    output: Array,
}

impl LoadedMask {
    fn oracle<T: Element + Pod>(&self) -> trihip::Result<Box<dyn Oracle + '_>> {
        let Settings { kept, rest, value, one, conj } = self.settings;
        let old = self.output.original::<T>()?;
        let part = if let Kept::Unit(part) = kept { part } else { Triangle::lower() };
        let mask = match (value, &self.input) {
            (Some(value), _) => reference::tri(value.get(), self.output.layout().shape())?,
            (_, Some(input)) => {
                reference::copy_triangle(part, conj_if!(conj, input.original()?), old.clone())
            }
            _ => reference::mirror(part, old.clone()),
        };
        mask.diagonals(kept.range())
            .rest(map_fill(rest, Scalar::get))
            .over(old)
            .one(one.get())
            .expected()
            .map(erased)
    }
}

impl Loaded for LoadedMask {
    fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>> {
        let input = self.input.as_ref().map(Array::view).transpose()?;
        Ok(self.settings.launch(input, self.output.view_mut()?))
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        self.output.verify(stream, coverage, &*by_bits!(self.output.dtype(), Self::oracle)(self)?)
    }

    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.output.reset(stream, coverage)
    }
}

//! A mask with made-up operands.

use anyhow::Result;
use trihip::plan::Plan;
use trihip::{DType, Device, Mask, Rest, Stream, View, ViewMut, reference};

use super::array::Array;
use super::sample::{Sample, parse_rest};
use super::{
    Coverage, Loaded, Pattern, Placement, Planner, Tuning, Verdict, Work, conj_if, elements_where,
    for_any_type, planned, tuned,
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
}

impl Kept {
    pub fn triangle(upper: bool, diagonal: i64) -> Self {
        if upper { Self::From(diagonal) } else { Self::UpTo(diagonal) }
    }

    fn range(self) -> std::ops::RangeInclusive<i64> {
        match self {
            Self::From(lowest) => lowest..=i64::MAX,
            Self::UpTo(highest) => i64::MIN..=highest,
            Self::Between(lowest, highest) => lowest..=highest,
        }
    }
}

#[derive(Clone, Copy)]
struct Settings<T> {
    kept: Kept,
    rest: Rest<T>,
    value: Option<T>,
    conj: bool,
}

impl MaskJob {
    pub(super) fn plan(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        for_any_type!(self.plan_as(planner, tuning))
    }

    pub(super) fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        for_any_type!(self.load_as(stream))
    }

    pub(super) fn work(&self) -> Work {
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

    fn settings<T: Sample>(&self) -> Result<Settings<T>> {
        let value = self.value.as_ref().map(|text| T::parse("--value", text)).transpose()?;
        Ok(Settings { kept: self.kept, rest: parse_rest(&self.rest)?, value, conj: self.conj })
    }

    fn plan_as<T: Sample>(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        let input =
            self.input.as_ref().map(|input| View::placeholder(&input.layout)).transpose()?;
        let operation =
            self.settings::<T>()?.operation(input, ViewMut::placeholder(&self.output.layout)?);
        Ok(planned!(tuned!(operation, tuning), planner)?)
    }

    fn load_as<T: Sample>(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let settings = self.settings::<T>()?;
        let data = |placement| Array::new(stream, placement, (self.pattern, 1), &|_, _| true);
        let (input, output) = match &self.input {
            Some(input) => (
                Some(data(input)?),
                Array::new(stream, &self.output, (Pattern::Bits, 2), &|_, _| true)?,
            ),
            None => (None, data(&self.output)?),
        };
        Ok(Box::new(LoadedMask { settings, input, output }))
    }
}

impl<T: Sample> Settings<T> {
    fn operation<'a>(&self, input: Option<View<'a, T>>, output: ViewMut<'a, T>) -> Mask<'a, T> {
        let mask = match (self.value, input.map(|view| conj_if!(self.conj, view)), self.kept) {
            (Some(value), _, Kept::UpTo(k)) => trihip::tri(value, output).diagonal(k),
            (Some(value), _, kept) => trihip::tri(value, output).diagonals(kept.range()),
            (_, Some(input), Kept::From(k)) => trihip::triu(input, output).diagonal(k),
            (_, Some(input), Kept::UpTo(k)) => trihip::tril(input, output).diagonal(k),
            (_, Some(input), kept) => trihip::band(kept.range(), input, output),
            (_, None, Kept::From(k)) => trihip::triu_in_place(output).diagonal(k),
            (_, None, Kept::UpTo(k)) => trihip::tril_in_place(output).diagonal(k),
            (_, None, kept) => trihip::band_in_place(kept.range(), output),
        };
        mask.rest(self.rest)
    }
}

struct LoadedMask<T: Sample> {
    settings: Settings<T>,
    input: Option<Array<T>>,
    output: Array<T>,
}

impl<T: Sample> LoadedMask<T> {
    fn operation(&mut self) -> trihip::Result<Mask<'_, T>> {
        let input = self.input.as_ref().map(Array::view).transpose()?;
        Ok(self.settings.operation(input, self.output.view_mut()?))
    }
}

impl<T: Sample> Loaded for LoadedMask<T> {
    fn kernels(&mut self, device: &Device) -> trihip::Result<Vec<&'static str>> {
        self.operation()?.kernels(device)
    }

    fn run(&mut self, stream: &Stream, tuning: &Tuning) -> trihip::Result<Plan> {
        tuned!(self.operation()?, tuning).run(stream)
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        let Settings { kept, rest, value, conj } = self.settings;
        let mask = match (value, &self.input) {
            (Some(value), _) => reference::tri(value, self.output.layout().shape())?,
            (_, Some(input)) => reference::tril(conj_if!(conj, input.original()?)),
            _ => reference::tril(self.output.original()?),
        };
        let mask = mask.diagonals(kept.range()).rest(rest).over(self.output.original()?);
        self.output.verify(stream, coverage, &mask.expected()?)
    }

    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.output.reset(stream, coverage)
    }
}

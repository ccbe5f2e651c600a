//! A triu or tril with made-up operands.

use anyhow::{Result, bail};
use trihip::plan::Plan;
use trihip::{Complex, DType, Device, Mask, Stream, Triangle, View, ViewMut, bf16, f16, reference};

use super::array::Array;
use super::sample::Sample;
use super::{
    Coverage, Loaded, Pattern, Placement, Planner, Tuning, Verdict, Work, live_elements, planned,
    tuned,
};

#[derive(Clone, Debug)]
pub struct MaskJob {
    pub dtype: DType,
    pub upper: bool,
    pub diagonal: i64,
    pub fill: String,
    /// `None` in place.
    pub input: Option<Placement>,
    pub output: Placement,
    pub pattern: Pattern,
}

macro_rules! for_dtype {
    ($job:ident.$method:ident($($argument:expr),*)) => {
        match $job.dtype {
            DType::Bool => $job.$method::<bool>($($argument),*),
            DType::U8 => $job.$method::<u8>($($argument),*),
            DType::I8 => $job.$method::<i8>($($argument),*),
            DType::U16 => $job.$method::<u16>($($argument),*),
            DType::I16 => $job.$method::<i16>($($argument),*),
            DType::U32 => $job.$method::<u32>($($argument),*),
            DType::I32 => $job.$method::<i32>($($argument),*),
            DType::U64 => $job.$method::<u64>($($argument),*),
            DType::I64 => $job.$method::<i64>($($argument),*),
            DType::F16 => $job.$method::<f16>($($argument),*),
            DType::BF16 => $job.$method::<bf16>($($argument),*),
            DType::F32 => $job.$method::<f32>($($argument),*),
            DType::F64 => $job.$method::<f64>($($argument),*),
            DType::Complex64 => $job.$method::<Complex<f32>>($($argument),*),
            DType::Complex128 => $job.$method::<Complex<f64>>($($argument),*),
            other => bail!("masks do not take {other}"),
        }
    };
}

impl MaskJob {
    pub(super) fn plan(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        for_dtype!(self.plan_as(planner, tuning))
    }

    pub(super) fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        for_dtype!(self.load_as(stream))
    }

    pub(super) fn work(&self) -> Work {
        let half = if self.upper { Triangle::upper() } else { Triangle::lower() };
        let (layout, size) = (&self.output.layout, self.dtype.size() as f64);
        let kept = size * live_elements(layout, Some(half.diagonal(self.diagonal)));
        let all = size * layout.len() as f64;
        let (read, written) = if self.input.is_some() { (kept, all) } else { (0.0, all - kept) };
        Work { read, written, operations: 0.0 }
    }

    fn operation<'a, T: Sample>(
        &self,
        input: Option<View<'a, T>>,
        output: ViewMut<'a, T>,
        fill: T,
    ) -> Mask<'a, T> {
        let operation = match (input, self.upper) {
            (Some(input), true) => trihip::triu(input, output),
            (Some(input), false) => trihip::tril(input, output),
            (None, true) => trihip::triu_in_place(output),
            (None, false) => trihip::tril_in_place(output),
        };
        operation.diagonal(self.diagonal).fill(fill)
    }

    fn plan_as<T: Sample>(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        let input =
            self.input.as_ref().map(|input| View::placeholder(&input.layout)).transpose()?;
        let output = ViewMut::placeholder(&self.output.layout)?;
        let operation = self.operation(input, output, T::parse("--fill", &self.fill)?);
        Ok(planned!(tuned!(operation, tuning), planner)?)
    }

    fn load_as<T: Sample>(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let fill = T::parse("--fill", &self.fill)?;
        let data = |placement| Array::new(stream, placement, (self.pattern, 1), |_, _| true);
        let (input, output) = match &self.input {
            Some(input) => (
                Some(data(input)?),
                Array::new(stream, &self.output, (Pattern::Bits, 2), |_, _| true)?,
            ),
            None => (None, data(&self.output)?),
        };
        Ok(Box::new(LoadedMask { job: self.clone(), fill, input, output }))
    }
}

struct LoadedMask<T: Sample> {
    job: MaskJob,
    fill: T,
    input: Option<Array<T>>,
    output: Array<T>,
}

impl<T: Sample> LoadedMask<T> {
    fn operation(&mut self) -> trihip::Result<Mask<'_, T>> {
        let input = self.input.as_ref().map(Array::view).transpose()?;
        Ok(self.job.operation(input, self.output.view_mut()?, self.fill))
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
        let input = self.input.as_ref().unwrap_or(&self.output).original()?;
        let mask = if self.job.upper { reference::triu(input) } else { reference::tril(input) };
        self.output.verify(
            stream,
            coverage,
            &mask.diagonal(self.job.diagonal).fill(self.fill).expected()?,
        )
    }

    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.output.reset(stream, coverage)
    }

    fn addresses(&self) -> Vec<usize> {
        self.input.iter().chain([&self.output]).map(Array::address).collect()
    }
}

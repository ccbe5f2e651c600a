//! A product with made-up operands.

use anyhow::{Result, bail};
use trihip::DType::{self, *};
use trihip::plan::Plan;
use trihip::{Complex, Layout, bf16, f16, reference};
use trihip::{Device, Matmul, Multiplicand, ProductOf, Rest, Stream, Triangle, View, ViewMut};

use super::array::Array;
use super::exact::Factors;
use super::sample::{Sample, parse_rest};
use super::{
    Coverage, Loaded, Pattern, Placement, Planner, Tuning, Verdict, Work, conj_if, live_elements,
    planned, tuned,
};

#[derive(Clone, Debug)]
pub struct MatmulJob {
    /// Of A and B, and of C.
    pub types: (DType, DType),
    pub a: Placement,
    /// `None` if it is A transposed.
    pub b: Option<Placement>,
    pub c: Placement,
    pub alpha: String,
    pub beta: String,
    /// Of A, B and C.
    pub parts: [Option<Triangle>; 3],
    pub rest: Rest<String>,
    /// Of A and B.
    pub conj: [bool; 2],
    pub real_diagonal: bool,
    pub pattern: Pattern,
}

macro_rules! product_types {
    ($($input:ident $output:ident => $A:ty, $C:ty;)*) => {
        pub const PRODUCT_TYPES: &[(DType, DType)] = &[$(($input, $output)),*];

        impl MatmulJob {
            fn typed(&self) -> Result<Box<dyn Typed>> {
                match self.types {
                    $(($input, $output) => Ok(Box::new(Settings::<$A, $C>::new(self)?)),)*
                    (input, output) => {
                        let known: Vec<_> = PRODUCT_TYPES.iter().map(|(a, c)| format!("{a} to {c}")).collect();
                        bail!("the types are {input} to {output}, but matmul takes {}", known.join(", "))
                    }
                }
            }
        }
    };
}

product_types! {
    F16 F16 => f16, f16;
    F16 F32 => f16, f32;
    BF16 BF16 => bf16, bf16;
    BF16 F32 => bf16, f32;
    F32 F32 => f32, f32;
    F64 F64 => f64, f64;
    I8 I32 => i8, i32;
    I32 I32 => i32, i32;
    I64 I64 => i64, i64;
    Complex64 Complex64 => Complex<f32>, Complex<f32>;
    Complex128 Complex128 => Complex<f64>, Complex<f64>;
}

impl MatmulJob {
    pub(super) fn plan(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        Ok(self.typed()?.plan(self, planner, tuning)?)
    }

    pub(super) fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        Ok(self.typed()?.load(self, stream)?)
    }

    /// The same on exact data, unless it is exact already. Any alpha or beta but 0 and 1 gives way to
    /// one that keeps the sums exact and small.
    pub(super) fn exact(&self) -> Option<Self> {
        let scalar = |text: &str, other: &str| match text.parse::<Complex<f64>>() {
            Ok(Complex { re: 0.0 | 1.0, im: 0.0 }) => text.to_owned(),
            _ => other.to_owned(),
        };
        let [alpha, beta] = if self.types.0.is_complex() { ["-i", "2+i"] } else { ["-1", "2"] };
        let rounds = self.pattern == Pattern::Random && !matches!(self.types.1, I32 | I64);
        rounds.then(|| Self {
            alpha: scalar(&self.alpha, alpha),
            beta: scalar(&self.beta, beta),
            pattern: Pattern::SmallIntegers,
            ..self.clone()
        })
    }

    fn k(&self) -> usize {
        self.a.layout.shape().last().copied().unwrap_or(0)
    }

    /// RDNA3's 16-bit dot products are inexact even on small whole numbers, and the other RDNA cards'
    /// may be. Each term is allowed a unit in the last place of a partial sum of 64. Those of a Gram
    /// product that do not telescope grow as the root of K.
    fn slack(&self, device: &Device) -> f64 {
        if !device.limits().target().starts_with("gfx1") || !matches!(self.types.0, F16 | BF16) {
            return 0.0;
        }
        let k = self.k() as f64;
        k * 64.0 * f64::from(f32::EPSILON) * if self.b.is_none() { k.sqrt() } else { 1.0 }
    }

    pub fn b_layout(&self) -> Layout {
        self.b.as_ref().map_or_else(|| self.a.layout.clone().transpose(), |b| b.layout.clone())
    }

    pub(super) fn work(&self) -> Work {
        let ([a_part, b_part, out_part], c) = (self.parts, &self.c.layout);
        let [input, output] = [self.types.0, self.types.1].map(|dtype| dtype.size() as f64);
        let b = self.b.as_ref().map_or(0.0, |b| live_elements(&b.layout, b_part));
        let old = if self.beta.parse() == Ok(0.0) { 0.0 } else { live_elements(c, out_part) };
        Work {
            read: input * (live_elements(&self.a.layout, a_part) + b) + output * old,
            written: output * live_elements(c, out_part.filter(|_| self.rest == Rest::Keep)),
            operations: Work::per_term(self.types.0) * c.len() as f64 * self.k() as f64,
        }
    }
}

trait Typed {
    fn plan(&self, job: &MatmulJob, planner: &Planner, tuning: &Tuning) -> trihip::Result<Plan>;
    fn load(&self, job: &MatmulJob, stream: &Stream) -> trihip::Result<Box<dyn Loaded>>;
}

#[derive(Clone, Copy)]
struct Settings<A: Multiplicand, C> {
    alpha: A::Scalar,
    beta: A::Scalar,
    parts: [Option<Triangle>; 3],
    rest: Rest<C>,
    conj: [bool; 2],
    real_diagonal: bool,
}

/// The operation and its reference have the same options.
macro_rules! configured {
    ($matmul:path, $a:expr, $b:expr, $c:expr, $settings:expr) => {{
        let Settings { alpha, beta, parts: [a, b, out], rest, conj, real_diagonal } = $settings;
        let product = $matmul(conj_if!(conj[0], $a), conj_if!(conj[1], $b), $c);
        let product = product.alpha(alpha).beta(beta).a_part(a).b_part(b).out_part(out).rest(rest);
        if real_diagonal { product.real_diagonal() } else { product }
    }};
}

impl<A: Multiplicand<Scalar: Sample>, C: Sample> Settings<A, C> {
    fn new(job: &MatmulJob) -> Result<Self> {
        Ok(Self {
            alpha: Sample::parse("--alpha", &job.alpha)?,
            beta: Sample::parse("--beta", &job.beta)?,
            parts: job.parts,
            rest: parse_rest(&job.rest)?,
            conj: job.conj,
            real_diagonal: job.real_diagonal,
        })
    }
}

impl<A, C> Typed for Settings<A, C>
where
    A: Multiplicand<Scalar: Sample> + Sample,
    C: ProductOf<A> + Sample,
{
    fn plan(&self, job: &MatmulJob, planner: &Planner, tuning: &Tuning) -> trihip::Result<Plan> {
        let (a, b) = (View::<A>::placeholder(&job.a.layout)?, View::placeholder(job.b_layout())?);
        let c = ViewMut::placeholder(&job.c.layout)?;
        planned!(tuned!(configured!(trihip::matmul, a, b, c, *self), tuning), planner)
    }

    fn load(&self, job: &MatmulJob, stream: &Stream) -> trihip::Result<Box<dyn Loaded>> {
        let [a_read, b_read, c_live] = job
            .parts
            .map(|part| move |row, column| part.is_none_or(|part| part.reads(row, column)));
        let (reads_old, keeps) = (self.beta != Sample::from_f64(0.0), self.rest == Rest::Keep);
        // A dead half that is kept holds data, or a stray write of NaN would not show.
        let c_matters = |row, column| if c_live(row, column) { reads_old } else { keeps };
        let a_matters = |row, column| a_read(row, column) || job.b.is_none() && b_read(column, row);
        let factors = Factors { k: job.k(), gram: job.b.is_none() };
        let exact = job.pattern == Pattern::SmallIntegers;
        let b = |b| match exact {
            true => Array::from_fn(stream, b, move |index| factors.b(index), &b_read),
            false => Array::new(stream, b, (job.pattern, 2), &b_read),
        };
        Ok(Box::new(LoadedMatmul {
            settings: *self,
            slack: job.slack(stream.device()),
            a: match exact {
                true => Array::from_fn(stream, &job.a, move |index| factors.a(index), &a_matters)?,
                false => Array::new(stream, &job.a, (job.pattern, 1), &a_matters)?,
            },
            b: job.b.as_ref().map(b).transpose()?,
            c: Array::new(stream, &job.c, (job.pattern, 3), &c_matters)?,
        }))
    }
}

struct LoadedMatmul<A: Multiplicand + Sample, C: Sample> {
    settings: Settings<A, C>,
    slack: f64,
    a: Array<A>,
    b: Option<Array<A>>,
    c: Array<C>,
}

impl<A: Multiplicand + Sample, C: ProductOf<A> + Sample> LoadedMatmul<A, C> {
    fn operation(&mut self) -> trihip::Result<Matmul<'_, A, C>> {
        let b = self.b.as_ref().map_or_else(|| Ok(self.a.view()?.transpose()), Array::view)?;
        Ok(configured!(trihip::matmul, self.a.view()?, b, self.c.view_mut()?, self.settings))
    }
}

impl<A: Multiplicand + Sample, C: ProductOf<A> + Sample> Loaded for LoadedMatmul<A, C> {
    fn kernels(&mut self, device: &Device) -> trihip::Result<Vec<&'static str>> {
        self.operation()?.kernels(device)
    }

    fn run(&mut self, stream: &Stream, tuning: &Tuning) -> trihip::Result<Plan> {
        tuned!(self.operation()?, tuning).run(stream)
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        let b =
            self.b.as_ref().map_or_else(|| Ok(self.a.original()?.transpose()), Array::original)?;
        let (a, c) = (self.a.original()?, self.c.original()?);
        let product = configured!(reference::matmul, a, b, c, self.settings);
        self.c.verify(stream, coverage, &product.slack(self.slack).expected()?)
    }

    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.c.reset(stream, coverage)
    }

    fn addresses(&self) -> Vec<usize> {
        vec![self.a.address(), self.b.as_ref().unwrap_or(&self.a).address(), self.c.address()]
    }
}

//! A product with made-up operands.

use anyhow::{Result, bail};
use bytemuck::Pod;
use trihip::DType::{self, *};
use trihip::{Complex, Device, DynView, DynViewMut, Element, Layout, Matmul, Multiplicand};
use trihip::{ProductOf, Rest, Stream, Triangle, Value, bf16, f16, reference};

use super::exact::Factors;
use crate::blas;
use crate::job::{
    Array, Coverage, Job, Launch, Loaded, Oracle, Pattern, Placement, Scalar, Verdict, Work,
    conj_if, erased, launchable, live_elements, map_fill, parse_rest,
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

type MakeOracle = fn(&LoadedMatmul) -> trihip::Result<Box<dyn Oracle + '_>>;

macro_rules! product_types {
    ($($input:ident $output:ident => $A:ty, $C:ty;)*) => {
        pub const PRODUCT_TYPES: &[(DType, DType)] = &[$(($input, $output)),*];

        /// For each of those pairs, the type of alpha and beta, and the reference.
        const TYPED: &[(DType, MakeOracle)] =
            &[$((<<$A as Multiplicand>::Scalar>::DTYPE, LoadedMatmul::oracle::<$A, $C>)),*];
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
    /// On views with no memory.
    pub fn product(&self) -> Result<Matmul<'static, Value, Value>> {
        let (settings, (input, output)) = (Settings::of(self)?, self.types);
        let b = DynView::placeholder_as(input, self.b_layout())?;
        Ok(settings.product(self.a.view(input)?, b, self.c.view_mut(output)?))
    }

    /// The same on exact data, unless it is exact already. Any alpha or beta but 0 and 1 gives way to
    /// one that keeps the sums exact and small.
    fn exact(&self) -> Option<Self> {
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
}

launchable!(Matmul<'_, Value, Value>);

impl Job for MatmulJob {
    fn placeholder(&self) -> Result<Box<dyn Launch>> {
        Ok(Box::new(self.product()?))
    }

    fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let (settings, (input, output)) = (Settings::of(self)?, self.types);
        let [a_read, b_read, c_live] = self
            .parts
            .map(|part| move |row, column| part.is_none_or(|part| part.reads(row, column)));
        let (reads_old, keeps) = (settings.beta.number() != 0.0.into(), self.rest == Rest::Keep);
        // A dead half that is kept holds data, or a stray write of NaN would not show.
        let c_matters = |row, column| if c_live(row, column) { reads_old } else { keeps };
        let a_matters =
            |row, column| a_read(row, column) || self.b.is_none() && b_read(column, row);
        let factors = Factors { dtype: input, k: self.k(), gram: self.b.is_none() };
        let exact = self.pattern == Pattern::SmallIntegers;
        let b = |b| match exact {
            true => Array::from_fn(stream, input, b, move |index| factors.b(index), &b_read),
            false => Array::new(stream, input, b, (self.pattern, 2), &b_read),
        };
        Ok(Box::new(LoadedMatmul {
            settings,
            slack: self.slack(stream.device()),
            a: match exact {
                true => Array::from_fn(
                    stream,
                    input,
                    &self.a,
                    move |index| factors.a(index),
                    &a_matters,
                )?,
                false => Array::new(stream, input, &self.a, (self.pattern, 1), &a_matters)?,
            },
            b: self.b.as_ref().map(b).transpose()?,
            c: Array::new(stream, output, &self.c, (self.pattern, 3), &c_matters)?,
        }))
    }

    fn load_exact(&self, stream: &Stream) -> Result<Option<Box<dyn Loaded>>> {
        self.exact().map(|job| job.load(stream)).transpose()
    }

    fn peers(&self, addresses: &[usize]) -> Option<Vec<blas::Routine>> {
        Some(super::peer::product(self, addresses)?.routines())
    }

    fn work(&self) -> Work {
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

#[derive(Clone, Copy)]
struct Settings {
    alpha: Scalar,
    beta: Scalar,
    parts: [Option<Triangle>; 3],
    rest: Rest<Scalar>,
    conj: [bool; 2],
    real_diagonal: bool,
    oracle: MakeOracle,
}

/// The operation and its reference have the same options. `$convert` gives each its scalars.
macro_rules! configured {
    ($matmul:path, $a:expr, $b:expr, $c:expr, $settings:expr, $convert:path) => {{
        let Settings { alpha, beta, parts: [a, b, out], rest, conj, real_diagonal, .. } = $settings;
        let product = $matmul(conj_if!(conj[0], $a), conj_if!(conj[1], $b), $c);
        let product = product.alpha($convert(alpha)).beta($convert(beta));
        let product = product.a_part(a).b_part(b).out_part(out).rest(map_fill(rest, $convert));
        if real_diagonal { product.real_diagonal() } else { product }
    }};
}

impl Settings {
    fn of(job: &MatmulJob) -> Result<Self> {
        let (input, output) = job.types;
        let Some(index) = PRODUCT_TYPES.iter().position(|&types| types == job.types) else {
            let known: Vec<_> = PRODUCT_TYPES.iter().map(|(a, c)| format!("{a} to {c}")).collect();
            bail!("the types are {input} to {output}, but matmul takes {}", known.join(", "))
        };
        let (scalar, oracle) = TYPED[index];
        Ok(Self {
            alpha: Scalar::parse(scalar, "--alpha", &job.alpha)?,
            beta: Scalar::parse(scalar, "--beta", &job.beta)?,
            parts: job.parts,
            rest: parse_rest(output, &job.rest)?,
            conj: job.conj,
            real_diagonal: job.real_diagonal,
            oracle,
        })
    }

    fn product<'a>(
        self,
        a: DynView<'a>,
        b: DynView<'a>,
        c: DynViewMut<'a>,
    ) -> Matmul<'a, Value, Value> {
        configured!(trihip::matmul, a, b, c, self, Scalar::value)
    }
}

struct LoadedMatmul {
    settings: Settings,
    slack: f64,
    a: Array,
    b: Option<Array>,
    c: Array,
}

impl LoadedMatmul {
    fn oracle<A, C>(&self) -> trihip::Result<Box<dyn Oracle + '_>>
    where
        A: Multiplicand<Scalar: Pod> + Element + Pod,
        C: ProductOf<A> + Element + Pod,
    {
        let (a, c) = (self.a.original::<A>()?, self.c.original::<C>()?);
        let b = match &self.b {
            Some(b) => b.original()?,
            None => a.clone().transpose(),
        };
        let product = configured!(reference::matmul, a, b, c, self.settings, Scalar::get);
        product.slack(self.slack).expected().map(erased)
    }
}

impl Loaded for LoadedMatmul {
    fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>> {
        let b = self.b.as_ref().map_or_else(|| Ok(self.a.view()?.transpose()), Array::view)?;
        Ok(Box::new(self.settings.product(self.a.view()?, b, self.c.view_mut()?)))
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        self.c.verify(stream, coverage, &*(self.settings.oracle)(self)?)
    }

    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.c.reset(stream, coverage)
    }

    fn addresses(&self) -> Vec<usize> {
        vec![self.a.address(), self.b.as_ref().unwrap_or(&self.a).address(), self.c.address()]
    }
}

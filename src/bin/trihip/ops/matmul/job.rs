//! A product with made-up operands.

use anyhow::Result;
use trihip::{DType, Device, DynView, DynViewMut, Element, Layout, Matmul, Multiplicand};
use trihip::{ProductOf, Rest, Stream, Triangle, Value, reference};

use super::exact::ExactOperands;
pub use super::types::{OTHER_TYPES, PRODUCT_TYPES};
use super::types::{exact_scalars, rdna_slack, type_index, with_product_types};
use crate::blas;
use crate::job::{
    Array, Coverage, Job, Launch, Loaded, Oracle, Pattern, Placement, Plain, Scalar, Verdict, Work,
    conj_if, elements_where, erased, launchable, map_fill, parse_rest,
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
    /// Their lowest and highest live diagonals.
    pub bands: [[i64; 2]; 3],
    /// Of the rows and of the columns, in the type of C.
    pub scales: [Option<Placement>; 2],
    pub addend: Option<Placement>,
    pub rest: Rest<String>,
    /// Of A and B.
    pub conj: [bool; 2],
    pub real_diagonal: bool,
    pub pattern: Pattern,
}

pub const NO_BAND: [i64; 2] = [i64::MIN, i64::MAX];

type MakeOracle = fn(&LoadedMatmul) -> trihip::Result<Box<dyn Oracle + '_>>;

macro_rules! typed {
    ($($input:ident $output:ident => $A:ty, $C:ty;)*) => {
        /// For each pair of types, the type of alpha and beta, and the reference.
        const TYPED: &[(DType, MakeOracle)] =
            &[$((<<$A as Multiplicand>::Scalar>::DTYPE, LoadedMatmul::oracle::<$A, $C>)),*];
    };
}

with_product_types!(typed);

impl MatmulJob {
    /// On views with no memory.
    pub fn product(&self) -> Result<Matmul<'static, Value, Value>> {
        let (settings, (input, output)) = (Settings::of(self)?, self.types);
        let b = DynView::placeholder_as(input, self.b_layout())?;
        let extras = try_each(self.extras(), |own| own.view(output))?;
        Ok(settings.product(self.a.view(input)?, b, self.c.view_mut(output)?, extras))
    }

    /// The row scale, the column scale and the addend.
    fn extras(&self) -> [Option<&Placement>; 3] {
        [&self.scales[0], &self.scales[1], &self.addend].map(Option::as_ref)
    }

    /// The same on exact data, unless it is exact already.
    fn exact(&self) -> Option<Self> {
        let [alpha, beta] = exact_scalars(self.types, [&self.alpha, &self.beta])?;
        let exact = || Self { alpha, beta, pattern: Pattern::SmallIntegers, ..self.clone() };
        (self.pattern == Pattern::Random).then(exact)
    }

    /// Whether the value stored at an element of A, B or C counts.
    fn reads(&self, operand: usize, row: usize, column: usize) -> bool {
        let [lowest, highest] = self.bands[operand];
        (lowest..=highest).contains(&(column as i64 - row as i64))
            && self.parts[operand].is_none_or(|part| part.reads(row, column))
    }

    fn live_elements(&self, operand: usize, layout: &Layout) -> f64 {
        match (self.parts[operand], self.bands[operand]) {
            (None, NO_BAND) => layout.len() as f64,
            _ => elements_where(layout, |row, column| self.reads(operand, row, column)),
        }
    }

    /// Whether it has no band, scale or addend, as a BLAS routine has none.
    pub fn is_blas(&self) -> bool {
        self.bands == [NO_BAND; 3] && self.extras().iter().all(Option::is_none)
    }

    fn k(&self) -> usize {
        self.a.layout.shape().last().copied().unwrap_or(0)
    }

    /// The sums of a Gram product that do not telescope grow as the root of K.
    fn slack(&self, device: &Device) -> f64 {
        let growth = if self.b.is_none() { (self.k() as f64).sqrt() } else { 1.0 };
        rdna_slack(device, self.types.0, self.k()) * growth
    }

    pub fn b_layout(&self) -> Layout {
        self.b.as_ref().map_or_else(|| self.a.layout.clone().transpose(), |b| b.layout.clone())
    }
}

fn try_each<T, U, E>(
    extras: [Option<T>; 3],
    convert: impl Fn(T) -> Result<U, E>,
) -> Result<[Option<U>; 3], E> {
    let [rows, columns, addend] = extras.map(|own| own.map(&convert).transpose());
    Ok([rows?, columns?, addend?])
}

launchable!(Matmul<'_, Value, Value>);

impl Job for MatmulJob {
    fn placeholder(&self) -> Result<Box<dyn Launch>> {
        Ok(Box::new(self.product()?))
    }

    fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let (settings, (input, output)) = (Settings::of(self)?, self.types);
        let [a_read, b_read, c_live] =
            [0, 1, 2].map(|operand| move |row, column| self.reads(operand, row, column));
        let (adds, keeps) = (settings.beta.number() != 0.0.into(), self.rest == Rest::Keep);
        let reads_old = adds && self.addend.is_none();
        // A dead half that is kept holds data, or a stray write of NaN would not show.
        let c_matters = |row, column| if c_live(row, column) { reads_old } else { keeps };
        let a_matters =
            |row, column| a_read(row, column) || self.b.is_none() && b_read(column, row);
        let operands = ExactOperands { dtype: input, k: self.k(), gram: self.b.is_none() };
        let exact = self.pattern == Pattern::SmallIntegers;
        let b = |b| match exact {
            true => Array::from_fn(stream, input, b, move |index| operands.b(index), &b_read),
            false => Array::new(stream, input, b, (self.pattern, 2), &b_read),
        };
        let [rows, columns] = [0, 1].map(|side| {
            let load = |scale| {
                Array::new(stream, output, scale, (self.pattern, 4 + side as u64), &|_, _| true)
            };
            self.scales[side].as_ref().map(load).transpose()
        });
        let addend = self.addend.as_ref().map(|own| {
            // One that is broadcast has no dead elements of its own.
            let broadcast = own.layout.shape() != self.c.layout.shape();
            let matters = |row, column| adds && (broadcast || c_live(row, column));
            Array::new(stream, output, own, (self.pattern, 6), &matters)
        });
        Ok(Box::new(LoadedMatmul {
            extras: [rows?, columns?, addend.transpose()?],
            settings,
            slack: self.slack(stream.device()),
            a: match exact {
                true => Array::from_fn(
                    stream,
                    input,
                    &self.a,
                    move |index| operands.a(index),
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
        let (c, computed) = (&self.c.layout, self.live_elements(2, &self.c.layout));
        let [input, output] = [self.types.0, self.types.1].map(|dtype| dtype.size() as f64);
        let b = self.b.as_ref().map_or(0.0, |b| self.live_elements(1, &b.layout));
        let old = if self.beta.parse() == Ok(0.0) { 0.0 } else { computed };
        Work {
            read: input * (self.live_elements(0, &self.a.layout) + b) + output * old,
            written: output * if self.rest == Rest::Keep { computed } else { c.len() as f64 },
            operations: Work::per_term(self.types.0) * c.len() as f64 * self.k() as f64,
        }
    }
}

#[derive(Clone, Copy)]
struct Settings {
    alpha: Scalar,
    beta: Scalar,
    parts: [Option<Triangle>; 3],
    bands: [[i64; 2]; 3],
    rest: Rest<Scalar>,
    conj: [bool; 2],
    real_diagonal: bool,
    oracle: MakeOracle,
}

/// The operation and its reference have the same options. `$convert` gives each its scalars.
macro_rules! configured {
    ($matmul:path, $a:expr, $b:expr, $c:expr, $extras:expr, $settings:expr, $convert:path) => {{
        let Settings { alpha, beta, parts: [a, b, out], rest, conj, real_diagonal, .. } = $settings;
        let product = $matmul(conj_if!(conj[0], $a), conj_if!(conj[1], $b), $c);
        let product = product.alpha($convert(alpha)).beta($convert(beta));
        let product = product.a_part(a).b_part(b).out_part(out).rest(map_fill(rest, $convert));
        let [a, b, out] = $settings.bands.map(|[lowest, highest]| lowest..=highest);
        let mut product = product.a_band(a).b_band(b).out_band(out);
        let [rows, columns, addend] = $extras;
        if let Some(scale) = rows {
            product = product.row_scale(scale);
        }
        if let Some(scale) = columns {
            product = product.column_scale(scale);
        }
        if let Some(addend) = addend {
            product = product.addend(addend);
        }
        if real_diagonal { product.real_diagonal() } else { product }
    }};
}

impl Settings {
    fn of(job: &MatmulJob) -> Result<Self> {
        let (scalar, oracle) = TYPED[type_index(job.types)?];
        Ok(Self {
            alpha: Scalar::parse(scalar, "--alpha", &job.alpha)?,
            beta: Scalar::parse(scalar, "--beta", &job.beta)?,
            parts: job.parts,
            bands: job.bands,
            rest: parse_rest(job.types.1, &job.rest)?,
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
        extras: [Option<DynView<'a>>; 3],
    ) -> Matmul<'a, Value, Value> {
        configured!(trihip::matmul, a, b, c, extras, self, Scalar::value)
    }
}

struct LoadedMatmul {
    settings: Settings,
    slack: f64,
    a: Array,
    b: Option<Array>,
    c: Array,
    /// The row scale, the column scale and the addend.
    extras: [Option<Array>; 3],
}

impl LoadedMatmul {
    fn oracle<A, C>(&self) -> trihip::Result<Box<dyn Oracle + '_>>
    where
        A: Multiplicand<Scalar: Plain> + Plain,
        C: ProductOf<A> + Plain,
    {
        let (a, c) = (self.a.original::<A>()?, self.c.original::<C>()?);
        let b = match &self.b {
            Some(b) => b.original()?,
            None => a.clone().transpose(),
        };
        let extras = try_each(self.extras.each_ref().map(Option::as_ref), Array::original::<C>)?;
        let product = configured!(reference::matmul, a, b, c, extras, self.settings, Scalar::get);
        product.slack(self.slack).expected().map(erased)
    }
}

impl Loaded for LoadedMatmul {
    fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>> {
        let b = self.b.as_ref().map_or_else(|| Ok(self.a.view()?.transpose()), Array::view)?;
        let extras = try_each(self.extras.each_ref().map(Option::as_ref), Array::view)?;
        Ok(Box::new(self.settings.product(self.a.view()?, b, self.c.view_mut()?, extras)))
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

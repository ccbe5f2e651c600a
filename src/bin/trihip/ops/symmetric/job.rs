//! symm, hemm, syr2k or her2k with made-up operands.

use anyhow::Result;
use trihip::{DType, DynView, DynViewMut, Element, Multiplicand, ProductOf, Rest, Stream};
use trihip::{Triangle, Value, reference};

use crate::blas::{self, Operand};
use crate::job::{
    Array, Coverage, Job, Launch, Loaded, Oracle, Pattern, Placement, Plain, Scalar, Verdict, Work,
    conj_if, erased, launchable, live_elements, map_fill, parse_rest,
};
use crate::ops::matmul::{exact_scalars, rdna_slack, type_index, with_product_types};

#[derive(Clone, Copy, Debug)]
pub enum Form<Fill> {
    Symm { left: bool },
    Syr2k(Rest<Fill>),
}

#[derive(Clone, Debug)]
pub struct SymmetricJob {
    /// Of A and B, and of C.
    pub types: (DType, DType),
    pub a: Placement,
    pub b: Placement,
    pub c: Placement,
    pub addend: Option<Placement>,
    pub alpha: String,
    pub beta: String,
    pub form: Form<String>,
    /// Of symm's A, or of syr2k's C.
    pub part: Triangle,
    pub hermitian: bool,
    /// Of A and B.
    pub conj: [bool; 2],
    pub pattern: Pattern,
}

type MakeOracle = fn(&LoadedSymmetric) -> trihip::Result<Box<dyn Oracle + '_>>;

macro_rules! typed {
    ($($input:ident $output:ident => $A:ty, $C:ty;)*) => {
        /// For each of a product's pairs of types, the type of alpha and beta, and the reference.
        const TYPED: &[(DType, MakeOracle)] =
            &[$((<<$A as Multiplicand>::Scalar>::DTYPE, LoadedSymmetric::oracle::<$A, $C>)),*];
    };
}

with_product_types!(typed);

launchable!(trihip::Symm<'_, Value, Value>);
launchable!(trihip::Syr2k<'_, Value, Value>);

impl SymmetricJob {
    /// The parts of A and of C, which are dense if they have none.
    fn parts(&self) -> [Option<Triangle>; 2] {
        match self.form {
            Form::Symm { .. } => [Some(self.part), None],
            Form::Syr2k(_) => [None, Some(self.part)],
        }
    }

    fn keeps_rest(&self) -> bool {
        matches!(self.form, Form::Symm { .. } | Form::Syr2k(Rest::Keep))
    }

    /// The columns of A.
    fn k(&self) -> usize {
        self.a.layout.shape().last().copied().unwrap_or(0)
    }
}

impl Job for SymmetricJob {
    fn placeholder(&self) -> Result<Box<dyn Launch>> {
        let (settings, (input, output)) = (Settings::of(self)?, self.types);
        let addend = self.addend.as_ref().map(|own| own.view(output)).transpose()?;
        Ok(settings.launch(
            [self.a.view(input)?, self.b.view(input)?],
            self.c.view_mut(output)?,
            addend,
        ))
    }

    fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let (settings, (input, output)) = (Settings::of(self)?, self.types);
        let [a_read, c_live] = self
            .parts()
            .map(|part| move |row, column| part.is_none_or(|part| part.reads(row, column)));
        let reads_old = settings.beta.number() != 0.0.into() && self.addend.is_none();
        // A dead half that is kept holds data, or a stray write of NaN would not show.
        let c_matters =
            |row, column| if c_live(row, column) { reads_old } else { self.keeps_rest() };
        let addend = |own| Array::new(stream, output, own, (self.pattern, 4), &|_, _| true);
        let is_doubled = matches!(self.form, Form::Syr2k(_));
        let terms = self.k() << usize::from(is_doubled);
        Ok(Box::new(LoadedSymmetric {
            settings,
            // Its sums do not telescope, and so grow as the root of their length.
            slack: rdna_slack(stream.device(), input, terms) * (terms as f64).sqrt(),
            a: Array::new(stream, input, &self.a, (self.pattern, 1), &a_read)?,
            b: Array::new(stream, input, &self.b, (self.pattern, 2), &|_, _| true)?,
            c: Array::new(stream, output, &self.c, (self.pattern, 3), &c_matters)?,
            addend: self.addend.as_ref().map(addend).transpose()?,
        }))
    }

    /// Sums of small whole numbers are exact, so a 16-bit result that was rounded twice shows.
    fn load_exact(&self, stream: &Stream) -> Result<Option<Box<dyn Loaded>>> {
        let scalars = exact_scalars(self.types, [&self.alpha, &self.beta]);
        let job = scalars.filter(|_| self.pattern == Pattern::Random).map(|[alpha, beta]| Self {
            alpha,
            beta,
            pattern: Pattern::SmallIntegers,
            ..self.clone()
        });
        job.map(|job| job.load(stream)).transpose()
    }

    fn peers(&self, addresses: &[usize]) -> Option<Vec<blas::Routine>> {
        let ((input, output), [a, b, c]) = (self.types, addresses.try_into().ok()?);
        let [a_part, c_part] = self.parts();
        let product = blas::Symmetric {
            operands: [
                Operand::new(input, &self.a.layout, a, a_part)?,
                Operand::new(input, &self.b.layout, b, None)?,
                Operand::new(output, &self.c.layout, c, c_part).filter(Operand::is_row_major)?,
            ],
            scalars: [self.alpha.parse().ok()?, self.beta.parse().ok()?],
            hermitian: self.hermitian && input.is_complex(),
            has_extras: self.addend.is_some() || !self.keeps_rest() || self.conj != [false; 2],
        };
        Some(match self.form {
            Form::Symm { left } => product.symm(left),
            Form::Syr2k(_) => product.syr2k(),
        })
    }

    fn work(&self) -> Work {
        let ([a_part, c_part], c) = (self.parts(), &self.c.layout);
        let [input, output] = [self.types.0, self.types.1].map(|dtype| dtype.size() as f64);
        let computed = live_elements(c, c_part);
        let old = if self.beta.parse() == Ok(0.0) { 0.0 } else { computed };
        Work {
            read: input * (live_elements(&self.a.layout, a_part) + self.b.layout.len() as f64)
                + output * old,
            written: output * if self.keeps_rest() { computed } else { c.len() as f64 },
            // syr2k's two halves of products are as much work as one dense product.
            operations: Work::per_term(self.types.0) * c.len() as f64 * self.k() as f64,
        }
    }
}

#[derive(Clone, Copy)]
struct Settings {
    alpha: Scalar,
    beta: Scalar,
    form: Form<Scalar>,
    part: Triangle,
    hermitian: bool,
    conj: [bool; 2],
    oracle: MakeOracle,
}

/// The operations and their references have the same options. `$convert` gives each its scalars.
macro_rules! configured {
    ($symmetric:path, $hermitian:path, $operands:expr, $settings:expr, $convert:path) => {{
        let ((a, b, c, addend), Settings { alpha, beta, part, conj, .. }) = ($operands, $settings);
        let function = if $settings.hermitian { $hermitian } else { $symmetric };
        let product = function(part, conj_if!(conj[0], a), conj_if!(conj[1], b), c);
        let product = product.alpha($convert(alpha)).beta($convert(beta));
        match addend {
            Some(addend) => product.addend(addend),
            None => product,
        }
    }};
}

impl Settings {
    fn of(job: &SymmetricJob) -> Result<Self> {
        let (scalar, oracle) = TYPED[type_index(job.types)?];
        Ok(Self {
            alpha: Scalar::parse(scalar, "--alpha", &job.alpha)?,
            beta: Scalar::parse(scalar, "--beta", &job.beta)?,
            form: match &job.form {
                &Form::Symm { left } => Form::Symm { left },
                Form::Syr2k(rest) => Form::Syr2k(parse_rest(job.types.1, rest)?),
            },
            part: job.part,
            hermitian: job.hermitian,
            conj: job.conj,
            oracle,
        })
    }

    fn launch<'a>(
        self,
        [a, b]: [DynView<'a>; 2],
        c: DynViewMut<'a>,
        addend: Option<DynView<'a>>,
    ) -> Box<dyn Launch + 'a> {
        let operands = (a, b, c, addend);
        match self.form {
            Form::Symm { left } => Box::new(
                configured!(trihip::symm, trihip::hemm, operands, self, Scalar::value).left(left),
            ),
            Form::Syr2k(rest) => {
                let update =
                    configured!(trihip::syr2k, trihip::her2k, operands, self, Scalar::value);
                Box::new(update.rest(map_fill(rest, Scalar::value)))
            }
        }
    }
}

struct LoadedSymmetric {
    settings: Settings,
    slack: f64,
    a: Array,
    b: Array,
    c: Array,
    addend: Option<Array>,
}

impl LoadedSymmetric {
    fn oracle<A, C>(&self) -> trihip::Result<Box<dyn Oracle + '_>>
    where
        A: Multiplicand<Scalar: Plain> + Plain,
        C: ProductOf<A> + Plain,
    {
        use reference::{hemm, her2k, symm, syr2k};
        let addend = self.addend.as_ref().map(Array::original::<C>).transpose()?;
        let operands =
            (self.a.original::<A>()?, self.b.original()?, self.c.original::<C>()?, addend);
        let expected = match self.settings.form {
            Form::Symm { left } => {
                let product = configured!(symm, hemm, operands, self.settings, Scalar::get);
                product.left(left).slack(self.slack).expected()
            }
            Form::Syr2k(rest) => {
                let update = configured!(syr2k, her2k, operands, self.settings, Scalar::get);
                update.rest(map_fill(rest, Scalar::get)).slack(self.slack).expected()
            }
        };
        expected.map(erased)
    }
}

impl Loaded for LoadedSymmetric {
    fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>> {
        let addend = self.addend.as_ref().map(Array::view).transpose()?;
        Ok(self.settings.launch([self.a.view()?, self.b.view()?], self.c.view_mut()?, addend))
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        self.c.verify(stream, coverage, &*(self.settings.oracle)(self)?)
    }

    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.c.reset(stream, coverage)
    }

    fn addresses(&self) -> Vec<usize> {
        vec![self.a.address(), self.b.address(), self.c.address()]
    }
}

//! Plans symm, hemm, syr2k and her2k, which have no kernels of their own.
//!
//! Each is a sum of two products, and there are two ways to make it:
//!
//! - **In passes.** One product writes C, and the next adds to it. That needs no workspace.
//! - **From a copy.** The operands are rearranged in the workspace, so that one product does it all.
//!
//! Both do the same multiplications. One product does them faster than two, so the copy is made unless
//! it would be much of the work. A C that is narrower than its sums would be rounded in each pass, and
//! so is always made from a copy.

mod derived;
mod rank_2k;
mod symm;

use num_complex::Complex;

use super::batch::Batch;
use super::matmul::{self, Scalars, Settings};
use super::workspace::Request;
use super::{Launch, Operand, Options, Target, Workspace, mask};
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};
use crate::types::triangle::{Rest, Triangle};
use crate::types::value::Value;

/// A launch takes as long as moving about this many bytes: 4 microseconds at 2 TB/s.
const LAUNCH_BYTES: f64 = 8e6;
/// The most that a copy takes where passes would do, so that operands which fill a card are not
/// doubled.
const MAX_OPTIONAL_BYTES: u64 = 4 << 30;

#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// `part` is the stored half of A, which is on the left of B or on its right.
    Symm { right: bool },
    /// `part` is the half of C that is computed.
    Rank2k { rest: Rest<[u32; 4]> },
}

pub(crate) struct Problem<'a> {
    pub a: Operand<'a>,
    pub b: Operand<'a>,
    pub c: Operand<'a>,
    pub addend: Option<Operand<'a>>,
    /// These two are bits of the accumulator's type.
    pub alpha: [u32; 4],
    pub beta: [u32; 4],
    pub part: Triangle,
    /// Only for complex types.
    pub hermitian: bool,
    pub form: Form,
}

#[derive(Clone, Copy)]
enum Method {
    Passes,
    /// At this address. A plan that is only looked at has none.
    Copy(Option<usize>),
}

/// What a copy would take.
struct Copying {
    bytes: u64,
    purpose: &'static str,
    /// Whether it should be faster than passes.
    wins: bool,
}

#[allow(clippy::large_enum_variant)] // Each is planned as soon as it is made.
enum Step<'a> {
    Copy(mask::Problem<'a>),
    Product(matmul::Problem<'a>),
    /// A product too slight to be given a workspace, or the caller's choice of kernel.
    Slight(matmul::Problem<'a>),
}

type Visit<'v> = &'v mut dyn FnMut(Step) -> Result<()>;

impl Problem<'_> {
    /// Those that can do each of its products.
    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        self.check()?;
        let method = if self.needs_copy() { Method::Copy(None) } else { Method::Passes };
        let mut common: Option<Vec<_>> = None;
        self.steps(method, &mut |step| {
            if let Step::Product(product) = step {
                let own = product.candidates(target)?;
                // A product with nothing to write has no kernels, and takes any name.
                if !own.is_empty() {
                    common.get_or_insert_with(|| own.clone()).retain(|name| own.contains(name));
                }
            }
            Ok(())
        })?;
        Ok(common.unwrap_or_default())
    }

    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        self.check()?;
        let is_required = self.needs_copy();
        let copying = match is_required {
            true => Some(self.copying()?),
            // A forced kernel is one that takes the operands as they are.
            false if options.kernel.is_some() || self.is_trivial() => None,
            false => self.copying().ok().filter(|it| it.wins && it.bytes <= MAX_OPTIONAL_BYTES),
        };
        let method = |address| copying.as_ref().map_or(Method::Passes, |_| Method::Copy(address));
        let (unlent, inner_bytes) = self.launch(method(None), None, target, options)?;
        let own_bytes = copying.as_ref().map_or(0, |copying| copying.bytes);
        if own_bytes + inner_bytes == 0 {
            return Ok(unlent);
        }

        let purpose = copying.as_ref().map_or("pack, or split K", |copying| copying.purpose);
        let mut request = Request::new(own_bytes + inner_bytes, purpose);
        if is_required {
            request = request.required("a 16-bit result would be rounded twice");
        }
        let mut launch = match options.workspace {
            Some(workspace) => {
                let address = request.grant(workspace)?;
                // A placeholder's address is zero.
                let method = method(Some(address as usize).filter(|&address| address != 0));
                let inner = Workspace::at(address + own_bytes, inner_bytes);
                self.launch(method, Some(inner), target, options)?.0
            }
            None if copying.is_some() && !is_required => {
                self.launch(Method::Passes, None, target, options)?.0
            }
            None => unlent,
        };
        launch.plan.workspace = Some(request);
        Ok(launch)
    }

    /// Also gives the most workspace that one of its products can use. They take turns with `inner`.
    fn launch(
        &self,
        method: Method,
        inner: Option<Workspace>,
        target: &Target,
        options: &Options,
    ) -> Result<(Launch, u64)> {
        let plain = Options { workspace: None, ..options.unforced() };
        let options = Options { workspace: inner, ..options.clone() };
        let (mut launches, mut shown, mut bytes) = (Vec::with_capacity(2), None, 0);
        self.steps(method, &mut |step| {
            let launch = match step {
                Step::Copy(copy) => copy.plan(target, &plain)?,
                Step::Slight(product) => product.plan(target, &plain)?,
                Step::Product(product) => {
                    let launch = product.plan(target, &options)?;
                    bytes = bytes.max(launch.plan.workspace_bytes() as u64);
                    if !launch.plan.is_empty() {
                        shown.get_or_insert(launches.len());
                    }
                    launch
                }
            };
            launches.extend((!launch.plan.is_empty()).then_some(launch));
            Ok(())
        })?;
        // If no product writes anything, nothing else need run.
        let Some(shown) = shown else { return Ok((Launch::nothing(), 0)) };
        let launch = match launches.len() {
            1 => launches.remove(0),
            _ => Launch::sequence(launches, shown),
        };
        Ok((launch, bytes))
    }

    /// What the products cannot check once they read a copy, or would blame on the wrong operand.
    fn check(&self) -> Result<()> {
        matmul::check_types([&self.a, &self.b, &self.c])?;
        let own_axes = match self.form {
            Form::Symm { right } => self.check_symm(right)?,
            Form::Rank2k { .. } => self.check_rank_2k()?,
        };
        Batch::new([(&self.a, 2), (&self.b, own_axes), (&self.c, own_axes)])?;
        self.c.check_apart_from(&self.a)?;
        self.c.check_apart_from(&self.b)
    }

    /// Whether there is nothing to sum, so that no pass rounds what another has.
    fn is_trivial(&self) -> bool {
        self.a.layout.is_empty() || self.c.layout.is_empty()
    }

    fn needs_copy(&self) -> bool {
        matches!(self.c.dtype, DType::F16 | DType::BF16) && !self.is_trivial()
    }

    fn copying(&self) -> Result<Copying> {
        match self.form {
            Form::Symm { right } => self.mirroring(right),
            Form::Rank2k { .. } => self.joining(),
        }
    }

    fn steps(&self, method: Method, visit: Visit) -> Result<()> {
        let mut outcome = match (self.form, method) {
            (Form::Symm { right }, Method::Passes) => self.symm_in_passes(right, visit),
            (Form::Symm { right }, Method::Copy(at)) => self.symm_from_mirror(right, at, visit),
            (Form::Rank2k { rest }, Method::Passes) => self.rank_2k_in_passes(rest, visit),
            (Form::Rank2k { rest }, Method::Copy(at)) => self.rank_2k_joined(rest, at, visit),
        };
        // The products know the caller's part by another name.
        if let Err(Error::Argument { name: name @ "out_part", .. }) = &mut outcome {
            *name = "the part";
        }
        outcome
    }

    /// The dense product that gives C its first value, from its old one or the addend.
    fn first<'p>(&'p self, [a, b]: [Operand<'p>; 2]) -> matmul::Problem<'p> {
        let scalars = Scalars::new([self.alpha, self.beta], self.a.dtype.sum_type());
        matmul::Problem { addend: self.addend, ..dense([a, b, self.c], scalars) }
    }

    /// For a complex type.
    fn complex_alpha(&self) -> Complex<f64> {
        match self.a.dtype {
            DType::Complex64 => {
                let [re, im, ..] = self.alpha.map(f32::from_bits);
                Complex::new(re.into(), im.into())
            }
            _ => bytemuck::cast(self.alpha),
        }
    }
}

fn dense(operands: [Operand; 3], scalars: Scalars) -> matmul::Problem {
    let ([a, b, c], settings) = (operands, Settings::dense(scalars));
    matmul::Problem { a, b, c, scales: [None; 2], addend: None, settings }
}

/// The dense product that adds `alpha` times itself to C.
fn adding(operands: [Operand; 3], alpha: [u32; 4]) -> matmul::Problem {
    let sum = operands[0].dtype.sum_type();
    dense(operands, Scalars::new([alpha, bits(Value::Int(1), sum)], sum))
}

fn bits(value: Value, dtype: DType) -> [u32; 4] {
    value.bits(dtype).expect("it is one, or is made from a value of this type")
}

/// About the bytes in an operand's elements.
fn bytes_of(operand: &Operand) -> f64 {
    operand.layout.len() as f64 * operand.dtype.size() as f64
}

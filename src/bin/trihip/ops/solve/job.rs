//! A solve or an inverse with made-up operands.

use std::ops::Range;

use anyhow::{Result, ensure};
use bytemuck::Pod;
use trihip::DType::{self, *};
use trihip::reference::{self, Input};
use trihip::{DynView, DynViewMut, Element, Layout, Solvable, Stream, Triangle, Value};

use super::exact::Equations;
use crate::blas;
use crate::job::{
    Array, Coverage, Elements, Generate, Job, Launch, Loaded, Oracle, Pattern, Placement, Scalar,
    Verdict, Work, by_index, conj_if, erased, generated, launchable, live_elements,
};

pub const SOLVE_TYPES: [DType; 6] = [F16, BF16, F32, F64, Complex64, Complex128];

#[derive(Clone, Debug)]
pub struct SolveJob {
    pub dtype: DType,
    pub system: System,
    pub a: Placement,
    /// `None` in place, and for an inverse.
    pub b: Option<Placement>,
    pub x: Placement,
    /// How large A's other elements are beside its diagonal: about 1 is well-conditioned.
    pub gain: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct System {
    pub part: Triangle,
    pub right: bool,
    pub inverts: bool,
    /// Of A and of B.
    pub conj: [bool; 2],
}

/// The instance of a generic function for one of [`SOLVE_TYPES`].
macro_rules! by_type {
    ($dtype:expr, $function:ident) => {
        match $dtype {
            trihip::DType::F16 => $function::<trihip::f16>,
            trihip::DType::BF16 => $function::<trihip::bf16>,
            trihip::DType::F32 => $function::<f32>,
            trihip::DType::F64 => $function::<f64>,
            trihip::DType::Complex64 => $function::<trihip::Complex<f32>>,
            _ => $function::<trihip::Complex<f64>>,
        }
    };
}

pub(crate) use by_type;

launchable!(trihip::Solve<'_, Value>);

impl SolveJob {
    fn side(&self) -> usize {
        self.a.layout.shape().last().copied().unwrap_or(0)
    }
}

impl Job for SolveJob {
    fn placeholder(&self) -> Result<Box<dyn Launch>> {
        let dtype = self.dtype;
        let solvable = SOLVE_TYPES.contains(&dtype);
        ensure!(solvable, "the type is {dtype}, but a solve takes floating-point types");
        let b = self.b.as_ref().map(|b| b.view(dtype)).transpose()?;
        Ok(self.system.launch(self.a.view(dtype)?, b, self.x.view_mut(dtype)?))
    }

    fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let (system, in_place) = (self.system, self.b.is_none() && !self.system.inverts);
        let regular = Pattern::Regular { side: self.side(), gain: self.gain };
        let data = |placement, matters| {
            Array::new(stream, self.dtype, placement, (Pattern::Random, 2), &|_, _| matters)
        };
        Ok(Box::new(LoadedSolve {
            system,
            a: Array::new(stream, self.dtype, &self.a, (regular, 1), &|row, column| {
                system.part.reads(row, column)
            })?,
            b: self.b.as_ref().map(|b| data(b, true)).transpose()?,
            x: data(&self.x, in_place)?,
            known: None,
        }))
    }

    fn load_exact(&self, stream: &Stream) -> Result<Option<Box<dyn Loaded>>> {
        let (system, in_place) = (self.system, self.b.is_none() && !self.system.inverts);
        // Whether it has an element of its own for each of `len`.
        let is_whole = |layout: &Layout, len| {
            let mut axes = layout.shape().iter().zip(layout.strides());
            layout.len() == len && axes.all(|(&size, &stride)| size == 1 || stride != 0)
        };
        let (side, x) = (self.side(), &self.x.layout);
        let matrices: usize = x.shape().iter().rev().skip(2).product();
        let shares_a = !is_whole(&self.a.layout, matrices * side * side);
        let equations = Equations { dtype: self.dtype, system, side, shares_a };
        let sides = |placement, conj, matters| {
            Array::from_fn(
                stream,
                self.dtype,
                placement,
                move |index| equations.b(index, conj),
                &|_, _| matters,
            )
        };
        // A B that repeats its elements cannot be made to suit X, so it is then laid out as X is.
        let b = self.b.as_ref().map(|b| if is_whole(&b.layout, x.len()) { b } else { &self.x });
        let a_matters = |row, column| system.part.reads(row, column);
        Ok(Some(Box::new(LoadedSolve {
            system,
            a: Array::from_fn(
                stream,
                self.dtype,
                &self.a,
                move |index| equations.a(index),
                &a_matters,
            )?,
            b: b.map(|b| sides(b, system.conj[1], true)).transpose()?,
            x: sides(&self.x, false, in_place)?,
            known: Some(equations),
        })))
    }

    fn work(&self) -> Work {
        let (size, x) = (self.dtype.size() as f64, self.x.layout.len() as f64);
        let b = if self.system.inverts { 0.0 } else { x };
        Work {
            read: size * (live_elements(&self.a.layout, Some(self.system.part)) + b),
            written: size * x,
            operations: Work::per_term(self.dtype) * x * self.side() as f64,
        }
    }

    fn peers(&self, addresses: &[usize]) -> Option<Vec<blas::Routine>> {
        let (&[a, b, x], System { part, right, inverts, conj }) = (addresses, self.system) else {
            return None;
        };
        let operand = |at: &Placement, address, part| {
            blas::Operand::new(self.dtype, &at.layout, address, part)
        };
        let (a, x) = (operand(&self.a, a, Some(part))?, operand(&self.x, x, None)?);
        let b = match &self.b {
            Some(own) => Some(operand(own, b, None).filter(|_| own.layout == self.x.layout)?),
            None => None,
        };
        Some(blas::Solve { a, b, x, right, inverts, conjugates: conj != [false; 2] }.routines())
    }
}

impl System {
    pub fn launch<'a>(
        self,
        a: DynView<'a>,
        b: Option<DynView<'a>>,
        x: DynViewMut<'a>,
    ) -> Box<dyn Launch + 'a> {
        let a = conj_if!(self.conj[0], a);
        let solve = match b {
            Some(b) => trihip::solve_triangular(self.part, a, conj_if!(self.conj[1], b), x),
            None if self.inverts => trihip::inverse(self.part, a, x),
            None => trihip::solve_triangular_in_place(self.part, a, x),
        };
        Box::new(solve.left(!self.right))
    }

    /// What B must have been, if X lies in `buffer` as `layout` says.
    pub fn right_sides<'a>(
        self,
        a: &'a Array,
        buffer: &'a [u8],
        layout: &Layout,
    ) -> trihip::Result<Box<dyn Oracle + 'a>> {
        by_type!(a.dtype(), multiplied_back)(self, a, buffer, layout)
    }
}

fn multiplied_back<'a, T: Solvable + Element + Pod>(
    System { part, right, conj, .. }: System,
    a: &'a Array,
    buffer: &'a [u8],
    layout: &Layout,
) -> trihip::Result<Box<dyn Oracle + 'a>> {
    let system = reference::solve_triangular(part, conj_if!(conj[0], a.original::<T>()?));
    system.left(!right).right_sides(Input::new(bytemuck::cast_slice(buffer), layout)?).map(erased)
}

/// These values, with either sign of zero.
pub fn equal_to<'a>(
    dtype: DType,
    values: &'a Generate,
    layout: &Layout,
) -> trihip::Result<Box<dyn Oracle + 'a>> {
    by_type!(dtype, by_value)(values, layout)
}

/// A mask would compare their bits, so this is `1 * C` plus a product with no terms.
fn by_value<'a, T: Solvable<Scalar: Element + Pod> + Element + Pod>(
    values: &'a Generate,
    layout: &Layout,
) -> trihip::Result<Box<dyn Oracle + 'a>> {
    let [rows, columns] = [2, 1].map(|back| layout.shape()[layout.shape().len() - back]);
    let (a, b) = (Input::<T>::new(&[], [rows, 0])?, Input::new(&[], [0, columns])?);
    let dtype = <T::Scalar as Element>::DTYPE;
    let one = Scalar::new(dtype, &Elements::from_fn(dtype, 1, &mut |_| 1.0.into()));
    reference::matmul(a, b, generated::<T>(&**values, layout)?)
        .beta(one.get())
        .expected()
        .map(erased)
}

struct LoadedSolve {
    system: System,
    a: Array,
    b: Option<Array>,
    x: Array,
    /// On exact data X is known, and is compared in place of the residual.
    known: Option<Equations>,
}

impl LoadedSolve {
    /// B's elements at these row-major positions of X.
    fn right_sides(&self, piece: Range<usize>) -> trihip::Result<Elements> {
        let (dtype, shape) = (self.x.dtype(), self.x.layout().shape());
        if self.system.inverts {
            let side = shape[shape.len() - 1];
            let one = |index: usize| f64::from(index % side == index / side % side);
            return Ok(Elements::from_fn(dtype, piece.len(), &mut |i| one(piece.start + i).into()));
        }
        let b = self.b.as_ref().unwrap_or(&self.x);
        let values = b.original_piece(&b.layout().clone().broadcast_to(shape)?, piece.clone());
        if !(dtype.is_complex() && self.b.is_some() && self.system.conj[1]) {
            return Ok(values);
        }
        let at = |i| Scalar::new(dtype, &values[i * dtype.size()..][..dtype.size()]).number();
        Ok(Elements::from_fn(dtype, piece.len(), &mut |i| at(i).conj()))
    }
}

impl Loaded for LoadedSolve {
    fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>> {
        let b = self.b.as_ref().map(Array::view).transpose()?;
        Ok(self.system.launch(self.a.view()?, b, self.x.view_mut()?))
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        let dtype = self.x.dtype();
        if let Some(equations) = self.known {
            let layout = Layout::row_major(self.x.layout().shape())?;
            let x = by_index(dtype, &layout, move |index| equations.x(index));
            return self.x.verify(stream, coverage, &*equal_to(dtype, &x, &layout)?);
        }
        self.x.verify_whole(stream, coverage, &|_, x, piece| {
            let oracle = self.system.right_sides(&self.a, x, self.x.layout())?;
            oracle.compare_piece(dtype, piece.start, &self.right_sides(piece)?)
        })
    }

    /// Each unknown depends on all those before it, so a sample will not do.
    fn reset(&mut self, stream: &Stream, _: Coverage) -> trihip::Result<()> {
        self.x.reset(stream, Coverage::All)
    }

    fn addresses(&self) -> Vec<usize> {
        vec![self.a.address(), self.b.as_ref().unwrap_or(&self.x).address(), self.x.address()]
    }
}
